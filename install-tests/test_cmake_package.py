"""`sprof_profiling` and `sprof_optimize`."""

import json
import os
import re

from harness import UserTest

APP = "add_executable(app main.c steps.c)\n"
OPTIMIZED_APP = APP + "sprof_optimize(app PROFILE app.prof)"
STEPS_OBJECT = "build/CMakeFiles/app.dir/steps.c.o"
BUILD = "cmake --build build"


class CMakePackage(UserTest):
    def configure(self, body, options="", status=0):
        self.write(
            "CMakeLists.txt",
            "cmake_minimum_required(VERSION 3.20)\nproject(app C)\n"
            f"find_package(sprof 0.1 REQUIRED)\n{body}\n",
        )
        defaults = "-DCMAKE_C_COMPILER=clang-22 -DCMAKE_BUILD_TYPE=Release -DCMAKE_C_FLAGS=-Werror"
        return " ".join(self.sh(f"cmake -B build {defaults} {options}", status).split())

    def build(self, body, options=""):
        self.configure(body, options)
        self.sh(BUILD)
        self.assert_works("build/app")

    def check_rebuilds(self, generator):
        self.build(OPTIMIZED_APP, f"-G '{generator}'")
        self.assertTrue(self.is_hot(STEPS_OBJECT))
        self.sh(f"touch app.prof; {BUILD}")
        self.assert_ran()

        self.change_profile()
        self.sh(BUILD)
        self.assert_ran(Plain=2)
        self.assertFalse(self.is_hot(STEPS_OBJECT))

        self.change_plugin()
        self.sh(BUILD)
        self.assert_ran(Plain=2)

        # An upgrade, from a package that was made long ago.
        upgrade = self.home / "upgrade"
        upgrade.write_bytes(self.plugin.read_bytes() + b"\0")
        os.utime(upgrade, (1e9, 1e9))
        upgrade.replace(self.plugin)
        self.sh(BUILD)
        self.assert_ran(Plain=2)

    def test_make_rebuilds_on_change(self):
        self.check_rebuilds("Unix Makefiles")

    def test_ninja_rebuilds_on_change(self):
        self.check_rebuilds("Ninja")

    def test_lto_that_is_turned_on_later(self):
        self.build(
            f"{OPTIMIZED_APP}\nset_property(TARGET app PROPERTY INTERPROCEDURAL_OPTIMIZATION ON)"
        )
        self.assert_ran(ThinPreLink=2, ThinPostLink=2)

    def test_full_lto(self):
        self.build(OPTIMIZED_APP, "-DCMAKE_C_FLAGS=-flto=full")
        self.assert_ran(FullPreLink=2, FullPostLink=1)

    def test_static_library_passes_link_flags_on(self):
        self.build(
            "add_library(steps STATIC steps.c)\nsprof_optimize(steps PROFILE app.prof)\n"
            "add_executable(app main.c)\ntarget_link_libraries(app steps)",
            "-DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON",
        )
        self.assert_ran(ThinPreLink=1, ThinPostLink=2)

    def test_cxx_and_assembly_in_a_multi_config_build(self):
        self.write("more.cpp", "int more() { return 1; }\n")
        self.write("empty.S", "")
        self.configure(
            "enable_language(CXX ASM)\nadd_executable(app main.c steps.c more.cpp empty.S)\n"
            "sprof_optimize(app PROFILE app.prof MODE exact)",
            "-G 'Ninja Multi-Config' -DCMAKE_CXX_COMPILER=clang++-22",
        )
        self.sh(f"{BUILD} --config Release")
        self.assert_ran(Plain=3)
        self.assert_works("build/Release/app")

    def test_mode_and_report_reach_compiler_and_linker(self):
        self.build(
            APP + 'sprof_optimize(app PROFILE app.prof MODE safe REPORT "my, reports")',
            "-DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON",
        )
        files = (self.folder / "build/my, reports").glob("*.json")
        reports = [json.loads(file.read_text()) for file in files]
        self.assertEqual(
            {(report["phase"], report["mode"]) for report in reports},
            {("thinlto-pre-link", "safe"), ("thinlto-post-link", "safe")},
        )

    def test_default_mode_and_report_with_saved_temporaries(self):
        self.build(
            APP + "sprof_optimize(app PROFILE app.prof REPORT reports)",
            "-DCMAKE_C_FLAGS=-save-temps",
        )
        self.assertIn('"mode": "improved"', self.sh("sprofile report build/reports --json"))

    def test_static_functions_may_be_named_by_their_symbols(self):
        self.build("add_executable(app main.c steps.c aliases.c)\nsprof_profiling(app)")
        self.assertIn(b".__uniq.", self.read("build/app"))

    def test_unity_builds_give_static_functions_one_name(self):
        targets = "set(CMAKE_UNITY_BUILD ON)\n" + APP + "sprof_profiling(app)"
        self.build(targets)
        self.assertNotIn(b"__uniq", self.read("build/app"))
        self.build(targets.replace("ON", "OFF"))
        self.assertIn(b"__uniq", self.read("build/app"))

    def test_probes(self):
        self.build(APP + "sprof_profiling(app KIND probe)")
        self.assert_ran()
        self.assertIn(b".pseudo_probe_desc", self.read("build/app"))
        self.build(APP + "sprof_optimize(app PROFILE probe.prof)")
        self.assert_ran(Plain=2)
        self.assertTrue(self.is_hot(STEPS_OBJECT))

    def test_debug_information_is_added_but_not_reduced(self):
        for build_type, has_variables in ("Release", False), ("RelWithDebInfo", True):
            self.build(OPTIMIZED_APP, f"-DCMAKE_BUILD_TYPE={build_type}")
            dwarf = self.sh("llvm-dwarfdump build/app")
            self.assertIn("DW_TAG_subprogram", dwarf)
            self.assertEqual("DW_TAG_variable" in dwarf, has_variables)

    def test_static_functions_have_one_name_in_every_checkout(self):
        def unique_name(checkout, options=""):
            self.enter(checkout)
            self.build(APP + "sprof_profiling(app)", options)
            return re.findall(rb"step\w*\.__uniq\.\d+", self.read("build/app"))[0]

        name = unique_name("one")
        self.assertEqual(name, unique_name("two"))
        self.assertNotEqual(name, unique_name("three", "-DSPROF_SOURCE_ROOT="))

    def test_awkward_paths_stay_text(self):
        name = "a b,c 'd' <e> #f & (é) %g"
        self.install(name)
        self.sh(f'mv app.prof "{name}.prof"')
        for generator in "Unix Makefiles", "Ninja":
            self.sh("rm -rf build")
            self.build(
                APP + f'sprof_optimize(app PROFILE "{name}.prof" MODE safe REPORT "{name}")',
                f"-G '{generator}' -DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON",
            )
            self.assert_ran(ThinPreLink=2, ThinPostLink=2)
            self.assertEqual(len(list((self.folder / "build" / name).glob("*.json"))), 4)
            self.change_plugin()
            self.sh(BUILD)
            self.assert_ran(ThinPreLink=2, ThinPostLink=2)

    def test_mistakes_are_refused_at_configure_time(self):
        for arguments, complaint in {
            "app": "name the profile",
            "other PROFILE app.prof": "no target 'other'",
            "app PROFILE": "PROFILE needs a value",
            "app PROFILE app.prof FAST": "unknown arguments: FAST",
            "app PROFILE missing.prof": "missing.prof: No such file",
            "app PROFILE main.c": "sample profile",
            "app PROFILE app.prof KIND probe": "of the kind 'line'",
            "app PROFILE app.prof MODE fast": "exact, safe, improved",
            "app PROFILE app.prof IMPROVEMENTS quick-layout no-such": "has 'no-such'",
            **{f"app PROFILE [=[a{c}b]=]": f"contains '{c}'" for c in ';[]\\$"'},
        }.items():
            with self.subTest(arguments):
                output = self.configure(f"{APP}sprof_optimize({arguments})", status=1)
                self.assertIn(complaint, output)

    def test_unfit_compiler_is_refused_at_configure_time(self):
        for body in OPTIMIZED_APP, APP + "sprof_profiling(app)":
            output = self.configure(body, "-DCMAKE_C_COMPILER=gcc", status=1)
            self.assertIn("is not clang: sprof needs clang 19", output)
