"""Each compiler gets the plugin for its own LLVM, here clang 19 beside clang 22."""

import shutil

from harness import MAKEFILE, UserTest, recipe

from tools.toolchain import ROOT

NO_PLUGIN = r"(?s)no plugin for LLVM 19.*llvm-19-dev"


class SideBySide(UserTest):
    def setUp(self):
        super().setUp()
        self.older = self.prefix / "lib/libsprof-19.so"
        if not (self.older.is_file() and shutil.which("clang-19")):
            self.skipTest("run `LLVM_CONFIG=llvm-config-19 scripts/setup build`")

    def plugin_of(self, command):
        flags = self.sh(f"{command} --profile app.prof --format lines").splitlines()
        (flag,) = (it for it in flags if it.startswith(("-fpass-plugin=", "-Zllvm-plugins=")))
        return flag.rpartition("/")[2]

    def test_flags(self):
        self.write("rustc-19", "#!/bin/sh\nrustc \"$@\" | sed '/^LLVM/s/ [0-9]*\\./ 19./'")
        self.sh('chmod +x rustc-19; mkdir only-19; ln -s "$(which clang-19)" only-19/clang')
        for command, plugin in {
            "sprofile flags": "libsprof.so",
            "sprofile flags --llvm 19": "libsprof-19.so",
            "CC='env clang-19' sprofile flags": "libsprof-19.so",
            "CC=clang-19 sprofile flags --llvm 22": "libsprof.so",
            "CC=gcc sprofile flags": "libsprof.so",
            f"PATH=$PWD/only-19:{self.prefix}/bin sprofile flags": "libsprof-19.so",
            f"CC=clang-22 sprofile flags --plugin {self.older}": "libsprof-19.so",
            "RUSTC=./rustc-19 sprofile flags --for rustc": "libsprof-19.so",
        }.items():
            with self.subTest(command):
                self.assertEqual(self.plugin_of(command), plugin)

    def test_plugins_are_built_only_for_compilers_that_are_present(self):
        self.sh("mkdir few; ln -s $(which cmake make uname llvm-config-{19,22} clang-19) few")
        configure = f"PATH=$PWD/few cmake -S {ROOT} -B build -DCARGO=cargo"
        self.assertIn("Plugins for LLVM: 19\n", self.sh(f"unset LLVM_CONFIG RUSTC; {configure}"))

    def test_recipe(self):
        self.follow("Another version")
        self.assert_ran(Plain=2)
        self.assert_works("app")

    def test_one_command(self):
        self.write("Makefile", MAKEFILE)
        self.sh("CC=clang-19 sprofile optimize --build 'make clean all' --train './app 300000'")
        self.assert_ran(Plain=2)
        self.assertIn(b"clang version 19", self.read("steps.o"))

    def test_compiler_that_the_build_names(self):
        self.write("Makefile", MAKEFILE)
        for compiler in "clang-19", "$(llvm-config-19 --bindir)/clang":
            flags = "CFLAGS='-O2 -flto=thin'"
            self.sh(f"sprofile build --profile app.prof -- make clean all CC={compiler} {flags}")
            self.assert_ran(ThinPreLink=2, ThinPostLink=2)
            self.assert_works("app")

    def test_a_link_by_another_lld_gets_no_plugin_without_lto(self):
        self.require_rustc()
        self.write("tool.rs", "fn main() {}")
        build = "cc -O2 main.c steps.c -o app && rustc tool.rs"
        self.sh(f"CC=clang-19 sprofile build --profile app.prof '{build}'")
        self.assert_ran(Plain=2)

    def test_cmake(self):
        blocks = recipe("CMake")
        self.write("CMakeLists.txt", blocks["cmake"] + 'message("plugin: ${sprof_PLUGIN}")\n')
        output = self.sh(blocks["sh"].replace("clang-22", "clang-19"))
        self.assertIn(f"plugin: {self.older}\n", output)
        self.assertTrue(self.is_hot("build/CMakeFiles/app.dir/steps.c.o"))
        self.assert_ran(Plain=2)

    def test_missing_plugin(self):
        self.older.unlink()
        self.assertRegex(self.sh("sprofile doctor clang-19", 1), NO_PLUGIN)
        self.assertRegex(self.sh("sprofile flags --profile app.prof --llvm 19", 2), NO_PLUGIN)
        # This shows before anything is built.
        output = self.sh("CC=clang-19 sprofile optimize --build 'touch built' --train true", 2)
        self.assertRegex(output, NO_PLUGIN)
        self.assertFalse((self.folder / "built").exists())
        output = self.sh(f"clang-19 -O2 -fpass-plugin={self.plugin} -c steps.c", 1)
        self.assertRegex(output, r"(?s)loaded into LLVM 19.*llvm-19-dev")
