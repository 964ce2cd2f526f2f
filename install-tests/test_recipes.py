"""The recipes of the manual, run as they are written."""

import re

from harness import AWKWARD, UserTest, free_port, recipe

THIN = {"ThinPreLink": 2, "ThinPostLink": 2}


def in_exact_mode(script, keep="."):
    """Have the script's flags ask for exact mode, and keep only those that match a pattern."""
    mode = "$([[ $* != *--profile* ]] || echo --mode=exact)"
    flags = f"command sprofile \"$@\" {mode} --format lines | grep -P '{keep}'"
    return f"sprofile() {{ {flags}; }}\n{script.replace(' --mode safe', '')}"


def without_plugin(script):
    """Drop the plugin and its options, which leaves LLVM's own pass to do the work."""
    return in_exact_mode(script, keep="^(?!.*(libsprof|-sprof-mode|-Xclang=-mllvm))")


class Recipes(UserTest):
    def assert_same_as_llvm(self, heading):
        self.assert_works("app")
        self.sh(in_exact_mode(recipe(heading)["sh"]))
        self.assertIn("sprof: annotating", self.log.read_text())
        ours = self.read("app")
        self.sh(without_plugin(recipe(heading)["sh"]))
        self.assert_ran()
        self.assertEqual(ours, self.read("app"))

    def test_clang(self):
        self.follow("clang")
        self.assert_ran(Plain=2)
        self.assertNotEqual(self.read("app"), self.read("app-profiled"))
        self.assert_same_as_llvm("clang")

    def test_thin_lto(self):
        self.follow("ThinLTO")
        self.assert_ran(**THIN)
        self.assert_same_as_llvm("ThinLTO")

    def test_full_lto(self):
        self.follow("Full LTO")
        self.assert_ran(FullPreLink=2, FullPostLink=1)
        self.assert_same_as_llvm("Full LTO")

    def test_awkward_paths_stay_text(self):
        self.enter(AWKWARD)
        self.install(f"prefix {AWKWARD}")
        self.follow("Paths with spaces")
        self.assert_ran(Plain=2)
        self.follow("Make")
        self.assert_ran(**THIN)
        self.assert_works("app")

    def test_cmake(self):
        self.follow("CMake")
        self.assert_ran(Plain=2)
        self.assert_works("build/app")
        self.assertTrue(self.is_hot("build/CMakeFiles/app.dir/steps.c.o"))
        self.assertFalse(self.is_hot("build/CMakeFiles/app-profiled.dir/steps.c.o"))

    def test_make(self):
        self.follow("Make")
        self.assert_ran(**THIN)
        self.assert_works("app")
        self.sh("make")
        self.assert_ran()
        for change in self.change_profile, self.change_plugin:
            change()
            self.sh("make")
            self.assert_ran(**THIN)
        self.assertIn("app.prof", self.sh("rm app.prof; make", status=2))

    def test_meson(self):
        self.enter("a b,c 'd' $e")
        self.follow("Meson")
        self.assert_ran(FullPreLink=2, FullPostLink=1)
        self.assert_works("build/app")
        self.change_profile()
        self.sh("meson compile -C build")
        self.assert_ran(FullPreLink=2, FullPostLink=1)
        self.change_plugin()
        self.sh("meson setup --reconfigure build; meson compile -C build")
        self.assert_ran(FullPreLink=2, FullPostLink=1)

    def test_cargo(self):
        self.require_rustc()
        self.enter("a b,c 'd' $e", template="workspace")
        # The recipe sets RUSTC_BOOTSTRAP and replaces the rustflags, which `app` would refuse.
        self.sh("rm app/build.rs")
        self.write("app/src/main.rs", 'fn main() { println!("{}", collatz::total(1000)) }')
        profile, optimize = recipe("Cargo")["sh"].split("# Record app.prof, then:\n")
        optimize = f"export RUSTC_BOOTSTRAP=1\n{optimize}"
        self.sh(profile)
        self.assert_ran()
        # The profile names `main` as the profiled build did, with a hash that must not change.
        (main,) = re.findall(r"\S*3app4main\S*", self.sh("llvm-nm target/release/app"))
        self.assertIn(b".debug_line", self.read("target/release/app"))
        self.write("app.prof", f"{main}:1000:1\n 1: 1000\nsteps:9000:1000\n 2: 9000\n")

        for change in (lambda: None), self.change_profile, self.change_plugin:
            change()
            self.sh(optimize)
            self.assertIn("sprof: annotating", self.log.read_text())
        self.assertIn(main, self.sh("llvm-nm target/release/app"))
        self.assert_works("target/release/app")
        self.sh(optimize)
        self.assert_ran()

    def test_distcc(self):
        port = free_port()
        worker_log = self.home / "worker.log"
        worker_log.touch()
        worker_log.chmod(0o666)
        self.write("compilers", self.sh("command -v clang-22"))
        self.serve(
            f"distccd --daemon --no-detach --log-stderr --jobs 1 --port {port} "
            "--listen 127.0.0.1 --allow 127.0.0.1".split(),
            port,
            {"SPROF_LOG_FILE": str(worker_log), "DISTCC_CMDLIST": str(self.folder / "compilers")},
        )
        self.env["DISTCC_HOSTS"] = f"127.0.0.1:{port}"
        self.env |= {"DISTCC_DIR": str(self.home), "DISTCC_FALLBACK": "0"}

        self.follow("distcc")
        self.assert_ran()
        self.assertIn("sprof: annotating steps.c", worker_log.read_text())
        self.assertTrue(self.is_hot("steps.o"))
        remote = self.read("steps.o")

        self.install("elsewhere")
        self.sh(recipe("distcc")["sh"].removeprefix("distcc "))
        self.assert_ran(Plain=1)
        self.assertEqual(remote, self.read("steps.o"))

    def test_distributed_thin_lto(self):
        self.follow("Distributed ThinLTO")
        # clang 22 loads no plugin in its back ends.
        self.assert_ran(ThinPreLink=2)
        self.assert_same_as_llvm("Distributed ThinLTO")

    def test_distributed_thin_lto_through_lld(self):
        self.follow("Distributed ThinLTO through lld")
        self.assert_ran(**THIN)
        self.assert_works("app")
        self.sh(
            "clang-22 -O2 -flto=thin $(sprofile flags --profile app.prof --for link) "
            "./main.o ./steps.o -Wl,--lto-obj-path=ordinary"
        )
        self.assertEqual(self.read("main.native1"), self.read("ordinary1"))
        self.assertEqual(self.read("steps.native1"), self.read("ordinary2"))
