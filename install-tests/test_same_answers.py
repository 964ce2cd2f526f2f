"""What builds plainly builds with sprof, and the program gives the same answers."""

from harness import UserTest

FOLDING = "-Wl,--icf=all"


class SameAnswers(UserTest):
    def setUp(self):
        super().setUp()
        self.enter("answers", template="answers")

    def test_recursions_go_as_deep(self):
        build = "clang-22 -O2 recursion.c descend.c"
        self.sh(f"sprofile optimize --build '{build} -o app' --train './app 30 100000'")
        self.assert_ran(Plain=2)
        deep = "ulimit -S -s 8192 -c 0; ./{} 30000 1"
        expected = self.sh(f"{build} -o plain; {deep.format('plain')}")
        self.assertEqual(self.sh(deep.format("app")), expected)

    def test_the_plugin_alone_does_not_promote_a_call_to_a_folded_twin(self):
        build = "clang++-22 -O2 -gline-tables-only -fdebug-info-for-profiling twins.cpp"
        self.sh(f"{build} -o profiled; sprofile record -o app.prof -- ./profiled train")
        build += " -ffunction-sections -fuse-ld=lld -Wl,--icf=safe -fprofile-sample-use=app.prof"
        self.sh(f"{build} -fpass-plugin={self.plugin} -o app")
        self.assert_ran(Plain=1)
        self.assertEqual(self.sh("./app"), self.sh("./profiled"))
        self.assertNotEqual(self.sh(f"{build} -o app; ./app"), self.sh("./profiled"), "LLVM's")

    def write_handlers(self):
        """Once the profile has moved the hot function away, only the empty one is left."""
        for name, factor in ("first", 3), ("second", 5):
            hot = f"unsigned {name}(unsigned n) {{ return {factor} * n + 1; }}"
            self.write(f"{name}.c", f"void on_{name}(void) {{}}\n{hot}\n")

    def test_a_linker_folds_no_more_than_in_the_plain_build(self):
        self.write_handlers()
        sources, objects = "handlers.c first.c second.c", "handlers.o first.o second.o"
        self.sh(f"sprofile optimize --build 'cc -O2 {sources}' --train './a.out train'")
        for build in (
            f"clang-22 -O2 -fuse-ld=lld {FOLDING} {sources}",
            f"clang-22 -O2 -c {sources} && clang-22 -fuse-ld=lld {FOLDING} {objects}",
            f"clang-22 -O2 -c {sources} && clang-22 -fuse-ld=gold {FOLDING} {objects}",
        ):
            with self.subTest(build):
                self.assertEqual(self.sh(f"{build}; ./a.out"), "distinct\n")
                self.sh(f"sprofile build '{build}'")
                self.assertEqual(self.sh("./a.out"), "distinct\n")
                self.sh(f"sprofile build --profile default.prof '{build}'")
                self.assert_ran(Plain=3)
                self.assertEqual(self.sh("./a.out"), "distinct\n")

    def test_a_build_with_function_sections_keeps_its_folding(self):
        self.write_handlers()
        self.write("app.prof", "first:9000:9000\n 0: 9000\n")
        build = "cc -O2 -ffunction-sections -c first.c second.c"
        link = f"cc -O2 -ffunction-sections -fuse-ld=lld {FOLDING} handlers.c first.o second.o"
        self.sh(f"sprofile build --profile app.prof '{build} && {link}'")
        self.assert_ran(Plain=3)
        self.assertTrue(self.is_hot("first.o"))
        self.assertEqual(self.sh("./a.out"), "folded\n")

    def test_probes_add_no_warning_about_a_loop_pragma(self):
        strict = "clang-22 -O2 -Werror -fopenmp-simd -shared -fpic pragmas.c -o pragmas.so"
        self.assertIn("not vectorized", self.sh(f"{strict} -fpseudo-probe-for-profiling", status=1))
        lto = "-flto=thin -fuse-ld=lld -Wl,--fatal-warnings"
        for command in (
            f"{strict} $(sprofile flags --kind probe)",
            f"sprofile build -- {strict} -Werror=pass-failed",
            f"sprofile build -- {strict} {lto}",
        ):
            with self.subTest(command):
                self.assertNotIn("warning", self.sh(command))
                self.assertIn(b".pseudo_probe", self.read("pragmas.so"))
