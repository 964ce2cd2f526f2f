"""`sprofile optimize`, with each build system."""

import json
import os
import re

from harness import AWKWARD, MAKEFILE, UserTest, recipe

WORK = "300000"
MAKE = f"sprofile optimize --build make --train './app {WORK}'"


class Optimize(UserTest):
    def setUp(self):
        super().setUp()
        self.write("Makefile", MAKEFILE)

    def follow_with_reports(self, heading, program):
        script = recipe(heading, "docs/optimizing.md")["sh"].replace("typical-input", WORK)
        self.sh(script.replace("optimize", "optimize --report reports"))
        self.assert_ran(Plain=2)
        self.assert_works(program)
        report = json.loads(self.sh("sprofile report reports --json"))
        self.assertEqual(report["mode"], "improved")
        self.assertGreater(report["applied_percent"], 50)
        self.assertLess(sum(it["percent"] for it in report["losses"] if not it["normal"]), 2)
        self.assertIn(report["functions"][0]["name"], ("step", "steps"))
        self.assertEqual(report["recoveries"], [])

    def test_readme(self):
        self.enter(AWKWARD)
        self.write("Makefile", MAKEFILE)
        script = recipe("Optimize your own program", "README.md")["sh"].splitlines()[0]
        output = self.sh(script.replace("typical-input", WORK))
        self.assert_ran(Plain=2)
        rows = {line[:14].strip(): line[14:] for line in output.splitlines()}
        self.assertIn(b"steps", self.read(rows["Report page"]))
        self.assertRegex(rows["Applied"], "% of the profile's counts")
        self.assertTrue(self.read(rows["Profile"]).startswith(b"\x84\xe4\xd0\xb1"), "extbinary")

        optimized = self.read("app")
        self.assertEqual(rows["Optimized"], "app")
        self.sh(rows["Later builds"])
        self.assert_ran()
        self.sh(f"make clean; {rows['Later builds']}")
        self.assert_ran(Plain=2)
        self.assertEqual(self.read("app"), optimized)

    def test_the_headline_leaves_out_code_that_sprof_did_not_compile(self):
        loop = "void NAME(void) {\n  for (volatile int i = 0; i < 1 << 29; i++)\n    ;\n}\n"
        self.write("theirs.c", loop.replace("NAME", "theirs"))
        ours = loop.replace("NAME", "ours") + loop.replace("NAME", "idle")
        self.write("ours.c", ours + "void theirs(void);\nint main(void) { ours(), theirs(); }\n")
        self.sh("clang-22 -O2 -shared -fPIC theirs.c -o ../libtheirs.so")
        build = "cc -O2 ours.c $PWD/../libtheirs.so -o app"
        output = self.sh(
            f"sprofile optimize --build '{build}' --train ./app --report r"
            " --prebuilt ../libtheirs.so --fail-under 90 --fail-under-time 5"
        )
        (optimized,) = re.findall(r"^(.*)% of the training's CPU time is in opt", output, re.M)
        (left_out,) = re.findall(r"([\d.]+)% in libtheirs.so, which was not built", output)
        self.assertTrue(0.2 < float(optimized) / float(left_out) < 5, output)
        self.assertRegex(output, r"ours.c: \d+ of \d+ lines, such as idle")
        self.sh("sprofile report r --fail-under-time 90", status=1)

    def test_make(self):
        self.follow_with_reports("With Make", "app")

    def test_cmake_with_a_shared_library(self):
        self.write(
            "CMakeLists.txt",
            "cmake_minimum_required(VERSION 3.20)\nproject(app C)\n"
            "include(CheckIncludeFile)\ncheck_include_file(stdio.h HAS_IT)\n"
            "add_library(steps SHARED steps.c)\nadd_executable(app main.c)\n"
            "target_link_libraries(app steps)",
        )
        self.follow_with_reports("With CMake", "build/app")
        self.assertEqual(list(self.folder.glob("reports/CMake*")), [])
        self.assertNotIn(b"sprof-cc", self.read("build/CMakeCache.txt"))

    def test_meson(self):
        self.env["CCACHE_DIR"] = str(self.home / "ccache")  # Meson finds ccache by itself.
        self.write("meson.build", "project('app', 'c')\nexecutable('app', 'main.c', 'steps.c')")
        self.follow_with_reports("With Meson", "build/app")

    def test_autotools_with_libtool(self):
        self.write(
            "configure.ac",
            "AC_INIT([app], [1])\nAM_INIT_AUTOMAKE([foreign])\nAC_PROG_CC\n"
            "LT_INIT([disable-static])\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n",
        )
        self.write(
            "Makefile.am",
            "lib_LTLIBRARIES = libsteps.la\nlibsteps_la_SOURCES = steps.c\n"
            "bin_PROGRAMS = app\napp_SOURCES = main.c\napp_LDADD = libsteps.la\n",
        )
        self.sh("rm Makefile; autoreconf --install")
        self.follow_with_reports("With Autotools", "app")

    def test_static_functions_of_one_name_keep_their_own_samples(self):
        body = "static __attribute__((noinline)) int work(int n) {\n  while (n--)\n    sink++;\n"
        for name in "hot", "cold":
            source = f"static volatile int sink;\n{body}  return sink;\n}}\n"
            self.write(f"{name}.c", f"{source}int {name}(int n) {{ return work(n); }}\n")
        calls = "for (int i = 0; i < 1 << 25; i++)\n    n > 1 ? cold(n) : hot(n);"
        self.write("both.c", f"int hot(int), cold(int);\nint main(int n) {{\n  {calls}\n}}\n")
        build = "cc -w -O2 -c $PWD/hot.c $PWD/cold.c both.c && cc hot.o cold.o both.o -o app"
        self.sh(f"sprofile optimize --build '{build}' --train ./app")
        self.assertTrue(self.is_hot("hot.o"))
        self.assertFalse(self.is_hot("cold.o"))
        self.assertNotIn(b".__uniq.", self.read("app"))

    def test_a_failed_step_is_named_and_keeps_the_old_profile(self):
        self.write("default.prof", "old")
        for options, status, complaint in (
            ("--build false --train true", 2, "the build for profiling failed"),
            (f"--build make --train './app {WORK}; false'", 2, "the training run failed"),
            ("--build make --train true", 2, "the training run failed"),
            (
                f"--build 'test ! -e x && make' --train './app {WORK} > x'",
                2,
                "optimized build failed",
            ),
            (f"--build make --train './app {WORK}' --measure false", 2, "the measurement failed"),
            ("--build make --train true -o .", 2, "is a folder"),
            ("--build false --train true --report Makefile", 2, "cannot write reports"),
            ("--build false --train true --measure ' '", 2, "expected a shell command"),
            ("--build make --train 'sleep 0.1'", 2, "only the system's own programs"),
            ("--build false --train true --slowdown 1", 2, "from 1.01 to 10"),
        ):
            with self.subTest(options):
                self.assertIn(complaint, self.sh(f"sprofile optimize {options}", status))
                self.assertEqual(self.read("default.prof"), b"old")

    def test_the_profile_never_replaces_the_program(self):
        self.assertIn("is a program", self.sh(f"{MAKE} -o app", status=2))
        self.assertIn("is a program", self.sh(f"make; {MAKE} -o app", status=2))
        self.assert_works("app")

    def test_fail_under(self):
        build = "if test -e trained; then sed -i s/steps/other/ *.c; fi; make"
        command = f"sprofile optimize --build '{build}' --train './app {WORK} > trained'"
        command += " --mode safe --fail-under 50"
        self.assertIn("were applied, which is under 50%", self.sh(command, status=1))
        self.assertFalse((self.folder / "default.prof").exists())
        self.sh("make --question main.o", status=1)

    def test_after_an_interrupt_a_plain_build_gives_the_plain_program(self):
        plain = self.sh("make -s CC=clang-22; cksum app; make -s clean; ls -A")
        self.env["TMPDIR"] = str(self.home / "tmp")
        self.sh("mkdir $TMPDIR")
        wait, train = "touch waiting; sleep 200", f"--train './app {WORK}'"
        for options, send in (
            (f"--build 'make; {wait}' {train}", os.killpg),
            (f"--build make --train './app {WORK}; {wait}'", os.kill),
            (f"--build 'make; if sprofile inspect app; then {wait}; fi' {train}", os.kill),
            (f"--build make {train} --measure '{wait}'", os.killpg),
        ):
            with self.subTest(options):
                self.interrupt(f"sprofile optimize {options}", send)
                after = "make -s CC=clang-22; cksum app; make -s clean; ls -A"
                self.assertEqual(self.sh(after), plain)
                self.assertEqual(list(self.home.glob("cache/**/.sprof-s*")), [])
                self.assertEqual(list(self.home.glob("tmp/*")), [])

    def test_several_trainings_and_the_settings(self):
        trainings = f"--train './app {WORK}; touch first' --train 'rm first'"
        output = self.sh(
            f"sprofile optimize --build make {trainings} --improvements no-quick-layout"
        )
        self.assert_ran(Plain=2)
        self.assertFalse((self.folder / "first").exists())
        (later,) = re.findall("^Later builds +(.*no-quick-layout.*)", output, re.M)
        self.assertIn("up to date: ", self.sh(later))
        self.sh("sprofile build --profile default.prof -- make")
        self.assert_ran(Plain=2)

    def test_it_has_the_options_that_the_recorder_advises(self):
        self.sh(f"{MAKE} --binary app --debug-dir . --slowdown 3")
        self.assert_ran(Plain=2)

    def test_what_the_training_compiles_does_not_stay_built_for_profiling(self):
        self.write("Makefile", f"{MAKEFILE}check: main.o steps.o\n\t$(CC) $^ -o $@\n")
        self.sh(f"sprofile optimize --build make --train 'make check && ./check {WORK}'")
        self.assert_optimized("app", "default.prof")
        self.assertFalse((self.folder / "check").exists())

    def test_a_program_of_the_project_that_the_build_does_not_make_is_named(self):
        self.sh("clang-22 -O2 main.c steps.c -o other")
        command = f"sprofile optimize --build make --train './app {WORK}; ./other {WORK}'"
        self.assertRegex(self.sh(command, status=2), "did not compile with sprof:\n  other\n")
        self.sh(f"{command} --prebuilt other")

    def test_a_file_in_a_prebuilt_folder_is_optimized_until_the_user_replaces_it(self):
        rules = "app: main.o lib/steps.o\n\t$(CC) $^ -o $@\nlib/%.o: %.c\n\t$(CC) -O2 -c $< -o $@\n"
        self.write("Makefile", rules)
        command = f"sprofile optimize --build 'make CFLAGS=-O2' --train './app {WORK}'"
        self.sh(f"mkdir lib; {command} --prebuilt lib")
        self.assert_optimized("app", "default.prof")

        self.sh("clang-22 -O1 -c steps.c -o lib/steps.o")
        replacement = self.read("lib/steps.o")
        self.sh(f"{command} --prebuilt lib")
        self.assertEqual(self.read("lib/steps.o"), replacement)

    def test_a_build_in_a_folder_that_it_removes(self):
        build = "d=$(mktemp -d) && cp *.c Makefile $d && make -C $d && cp $d/app . && rm -r $d"
        self.sh(f"sprofile optimize --build '{build}' --train './app {WORK}' --fail-under 90")
        self.assert_optimized("app", "default.prof")

    def test_two_commands_in_one_folder_take_turns(self):
        build = "mkdir busy && cc -O2 main.c steps.c -o {0} && sleep 0.3 && rmdir busy"
        command = f"sprofile optimize -o {{0}}.prof --build '{build}' --train './{{0}} {WORK}'"
        output = self.sh(f"{command.format('one')} & {command.format('two')}; wait $!")
        self.assertIn("waiting for the other", output)
        for name in "one", "two":
            self.assert_optimized(name, f"{name}.prof")
