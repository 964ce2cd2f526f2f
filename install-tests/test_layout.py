"""The layout of machine code by a second recording, and `--lto`."""

import re

from harness import UserTest

TRAINING = "./app 1500000"
OPTIMIZE = f"sprofile optimize --build make --train '{TRAINING}'"
UNTRAINED = "./app 2000 rare"


class Layout(UserTest):
    def setUp(self):
        super().setUp()
        self.enter("branchy", "branchy")
        self.expected = self.sh(f"make -s CC=clang CXX=clang++; {UNTRAINED}; rm app *.o *.a")

    def cold_parts(self, program="app"):
        return re.findall(r"(\S+)\.cold$", self.sh(f"nm {program}"), re.M)

    def assert_laid_out(self, *functions):
        self.assertEqual(self.sh(UNTRAINED), self.expected)
        self.assertLessEqual({*functions}, {*self.cold_parts()})
        self.assertNotIn(b".sprof.blocks", self.read("app"))
        self.assert_optimized("app", "default.prof")

    def test_split_functions_unwind_and_a_later_build_is_the_same(self):
        self.assertIn("step 5 of 5", self.sh(f"{OPTIMIZE} --layout always"))
        self.assert_laid_out("_Z4stepjb", "interpret")
        symbols = self.sh("nm -n app").split()
        self.assertLess(symbols.index("interpret"), symbols.index("_start"), "hot code is first")

        laid_out = self.read("app")
        self.sh("rm app *.o *.a; sprofile build --profile default.prof -- make")
        self.assertEqual(self.read("app"), laid_out)
        self.sh("llvm-profdata show --sample default.prof")

        self.sh("sed -i 's/^next:/  if (sink == 4000000000u) __builtin_trap();\\n&/' interpret.c")
        output = self.sh("sprofile build --profile default.prof -- make")
        self.assertIn("of the counts are of code that has changed", output)
        self.assert_laid_out("_Z4stepjb")
        self.assertNotIn("interpret", self.cold_parts(), "it has changed")

        self.sh("sprofile build --profile default.prof --improvements no-apply-layout -- make")
        self.assertEqual(self.cold_parts(), [])

    def test_gdb_walks_the_stack_from_a_cold_part(self):
        self.sh(f"sed -i 's/FLAGS = -O2/& -g/' Makefile; {OPTIMIZE} --layout always")
        commands = "-ex 'break __cxa_throw' -ex run -ex backtrace -ex up -ex 'info symbol $pc'"
        output = self.sh(f"gdb -nx -batch {commands} --args {UNTRAINED}")
        self.assertRegex(
            output, r"#1 .* step \(x=.* at main.cpp:19\n#2 .* main \(.* at main.cpp:28"
        )
        self.assertRegex(output, r"step.*\.cold.* in section")

    def test_lto_needs_no_edit_and_gets_a_layout_too(self):
        output = self.sh(f"{OPTIMIZE} --layout always --lto")
        self.assert_ran(ThinPreLink=4, ThinPostLink=4)
        self.assert_laid_out("_Z4stepjb")
        self.assertIn("--profile default.prof --lto -- make", output)
        self.sh("sprofile build --profile default.prof -- make")
        self.assert_ran(Plain=2)

    def test_lto_is_suggested_where_hot_calls_cross_files(self):
        self.write("next.c", "unsigned next(unsigned x) { return x * 5 + 1; }")
        loop = "unsigned x = 0; for (int i = 0; i < 200000000; i++) x = next(x); return !x;"
        self.write("loop.c", f"unsigned next(unsigned); int main() {{ {loop} }}")
        optimize = "sprofile optimize --build 'cc -O2 loop.c next.c -o loop' --train ./loop"
        self.assertRegex(self.sh(optimize), r"Across files +(100|99)\.\d% of the calls")
        self.assertNotIn("Across files", self.sh(f"{optimize} --lto"))
        self.assertNotRegex(self.sh("objdump -d loop"), "call.*<next>")

    def test_lto_takes_a_version_script_that_gnu_ld_takes(self):
        self.enter("plain")
        self.write("symbols", "V1 { global: steps; only_elsewhere; local: *; };")
        build = "cc -O2 -shared -fPIC -Wl,--version-script=symbols steps.c -o libsteps.so"
        self.sh(f"sprofile build --profile app.prof --lto -- {build}")
        self.assert_ran(ThinPreLink=1, ThinPostLink=1)

    def test_a_function_with_a_split_stack_stays_whole(self):
        self.sh("sed -i 's/^CFLAGS = -O2/& -fsplit-stack/' Makefile")
        self.sh(f"LDFLAGS='-fsplit-stack -fuse-ld=lld' {OPTIMIZE} --layout always")
        self.assert_laid_out("_Z4stepjb")
        self.assertNotIn("interpret", self.cold_parts())

    def test_a_landing_pad_may_be_the_first_code_of_a_cold_part(self):
        build = "--build 'c++ -O2 -g guarded.cpp thrower.cpp -o app'"
        self.sh(f"sprofile optimize --kind line --layout always {build} --train ./app")
        self.assertIn("_Z3jobl", self.cold_parts())
        self.assertEqual(self.sh("./app throw"), "caught\n")

    def test_a_small_program_takes_no_further_build(self):
        self.assertIn("step 3 of 3", self.sh(OPTIMIZE))
        self.assert_ran(Plain=2)

    def test_a_training_that_cannot_be_repeated_costs_only_the_layout(self):
        for again in "false", "./app 1":
            training = f"if mkdir once; then {TRAINING}; else {again}; fi"
            output = self.sh(
                f"rm -rf once; sprofile optimize --build make --train '{training}' --layout always"
            )
            self.assertRegex(output, "gets no (new )?layout")
            self.assert_laid_out()
            self.assertEqual(self.cold_parts(), [])

    def test_a_layout_needs_a_binary_profile(self):
        self.write("text.prof", "main:1:1\n 1: 1\n")
        for name, remedy in ("text.prof", "--format extbinary"), ("none.prof", "is no profile"):
            self.assertIn(remedy, self.sh(f"sprofile record --kind layout -o {name} true", 2))
        self.assertEqual(self.read("text.prof"), b"main:1:1\n 1: 1\n")

    def test_rust_panics_through_split_functions_with_lto(self):
        self.require_rustc()
        package = '[package]\nname = "app"\nedition = "2021"\n'
        program = '[[bin]]\nname = "app"\npath = "panics.rs"\n'
        # A crate that is not optimized has to keep its bitcode too.
        slow = '[dependencies]\nslow.path = "slow"\n[profile.release.package.slow]\nopt-level = 0\n'
        self.write("Cargo.toml", package + program + slow)
        self.sh("cargo new -q --lib --vcs none slow; echo 'extern crate slow;' >>panics.rs")
        expected = self.sh("cargo run -q --release -- 2000 rare")
        output = self.sh("cargo sprof optimize --layout always --lto -- 5000000")
        (program,) = re.findall(r"^Optimized +(.*)$", output, re.M)
        self.assertEqual(self.sh(f"{program} 2000 rare"), expected)
        self.assertRegex(" ".join(self.cold_parts(program)), "3app4step")
