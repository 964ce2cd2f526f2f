"""The archives of scripts/package, made from the release build, and its check for old systems."""

import shlex
import shutil

from harness import UserTest, installation

from tools.package import archives, runtimes

OPTIMIZE = "sprofile optimize --build 'cc -O2 main.c steps.c' --train './a.out 300000'"


class Archives(UserTest):
    def check_optimizes(self, prefix):
        shutil.rmtree(self.prefix)
        self.use(self.home / prefix)
        self.sh(OPTIMIZE)
        self.assert_ran(Plain=2)
        self.assert_works("a.out")
        self.assertIn("optimize", self.sh("cargo sprof --help"))

    def test_wheel(self):
        wheel = archives.wheel(installation(), self.home)
        self.sh("python3 -m venv --without-pip '../my env'; mkdir -p ../tools/bin")
        pip = "python3 -m pip --python '../my env/bin/python'"
        self.sh(f"{pip} install --no-index {wheel}")
        # pipx and uv put only links on the path.
        self.sh("ln -sr '../my env'/bin/*sprof* ../tools/bin")
        self.check_optimizes("tools")
        self.env["CMAKE_PREFIX_PATH"] = str(self.home / "my env")
        self.follow("CMake")
        self.assert_ran(Plain=2)
        self.assertTrue((self.home / "my env/share/man/man1/sprofile.1").is_file())
        self.sh(f"{pip} uninstall --yes sprof")
        self.assertEqual(self.sh("find '../my env' -name 'libsprof*'"), "")

    def test_moved_tar_archive(self):
        self.sh(f"tar -xf {archives.tar(installation(), self.home)}; mv sprof-* '../my tools'")
        self.check_optimizes("my tools")

    def test_the_commands_alone_as_cargo_binstall_takes_them(self):
        archive = archives.for_binstall(installation(), self.home)
        self.sh(f"mkdir -p ../cargo/bin; tar -xf {archive} -C ../cargo/bin sprofile cargo-sprof")
        self.check_optimizes("cargo")
        self.assertIn(f"{self.home}/cache/sprof/plugins/", self.sh("sprofile doctor"))


class OldSystems(UserTest):
    def faults(self, source, flags=""):
        self.sh(f"echo {shlex.quote(source)} | cc -shared -fPIC -xc - {flags} -o library.so")
        return runtimes.faults(self.folder / "library.so")

    def test_old_functions_and_those_of_llvm_pass(self):
        source = "int getpid(); int LLVMIsNull(); int f() { return getpid() + LLVMIsNull(); }"
        self.assertEqual(self.faults(source), [])

    def test_what_an_old_system_lacks(self):
        for function, flags, fault in [
            ("gettid", "", "needs GLIBC_2.30"),
            ("_ZSt28__throw_bad_array_new_lengthv", "-lstdc++", "needs GLIBCXX_3.4.29"),
            ("__truncdfhf2", "-nodefaultlibs -lgcc_s", "needs GCC_12.0.0"),
            ("gettid", "-nostdlib", "needs gettid, which is neither"),
            ("getpid", "-Wl,--no-as-needed -l:libz.so.1", "needs libz.so.1"),
            ("getpid", "-Wl,-rpath,/opt/lib", "looks for libraries in /opt/lib"),
        ]:
            with self.subTest(fault):
                (found,) = self.faults(
                    f"int {function}(); int f() {{ return {function}(); }}", flags
                )
                self.assertIn(f"library.so {fault}", found)

    def test_a_library_that_is_carried_inside(self):
        self.faults("int gettid(); int f() { return gettid(); }")
        self.sh("mv library.so inner.so")
        (found,) = self.faults(r'asm(".data\n.incbin \"inner.so\"\n.text");')
        self.assertRegex(found, r"^the library at byte \d+ of library.so needs GLIBC_2.30$")
