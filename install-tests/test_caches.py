"""Caches serve an unchanged build, and nothing once the profile or the plugin has changed.

A cache replays standard error, so only the log file shows whether a compiler ran.
"""

from harness import UserTest, free_port, recipe


class Caches(UserTest):
    def setUp(self):
        super().setUp()
        port = free_port()
        self.write("empty.conf", "")
        self.env |= {
            "CCACHE_DIR": str(self.home / "ccache"),
            "CCACHE_CONFIGPATH": str(self.folder / "empty.conf"),
            "SCCACHE_DIR": str(self.home / "sccache"),
            "SCCACHE_CONF": str(self.folder / "empty.conf"),
            "SCCACHE_SERVER_PORT": str(port),
        }
        self.serve(["sccache"], port, {"SCCACHE_START_SERVER": "1", "SCCACHE_NO_DAEMON": "1"})

    def assert_cached_until_changed(self, script, **phases):
        for change in (lambda: None), self.change_plugin, self.change_profile:
            change()
            self.sh(script)
            self.assert_ran(**phases)
            self.sh(script)
            self.assert_ran()

    def test_recipe(self):
        self.assert_cached_until_changed(recipe("Caches")["sh"], Plain=2)
        self.assertFalse(self.is_hot("steps.ccache.o") or self.is_hot("steps.sccache.o"))

    def test_recaching_writes_the_report_again(self):
        script = recipe("Caches")["sh"].replace("app.prof", "app.prof --report $cache-reports")
        self.sh(f"{script}\nrm -r *-reports")
        self.sh(f"export CCACHE_RECACHE=1 SCCACHE_RECACHE=1\n{script}")
        self.sh("sprofile report ccache-reports; sprofile report sccache-reports")

    def check_launcher(self, cache):
        self.env["CMAKE_C_COMPILER_LAUNCHER"] = cache
        self.follow("CMake")
        self.assert_ran(Plain=2)
        self.sh("cmake --build build --clean-first")
        self.assert_ran()
        for change in self.change_plugin, self.change_profile:
            change()
            self.sh("cmake --build build")
            self.assert_ran(Plain=2)
        self.assertFalse(self.is_hot("build/CMakeFiles/app.dir/steps.c.o"))

    def test_cmake_with_ccache(self):
        self.check_launcher("ccache")

    def test_cmake_with_sccache(self):
        self.check_launcher("sccache")

    def test_thin_lto_cache(self):
        compile_, link = recipe("ThinLTO")["sh"].splitlines()
        self.sh(compile_)
        self.assert_cached_until_changed(f"{link} -Wl,--thinlto-cache-dir=cache", ThinPostLink=2)
