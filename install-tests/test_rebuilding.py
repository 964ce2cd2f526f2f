"""A build compiles again exactly what has another stamp, and harms no file of the user's."""

import os
import signal

from harness import MAKEFILE, OPTIMIZING, PROFILING, TRAINING, UserTest

OPTIMIZE = f"sprofile optimize --train '{TRAINING}'"
ONE_STEP = "all: app tool\napp tool: %: main.c steps.c\n\t$(CC) -O2 $^ -o $@\n"
NINJA = """\
rule compile
  command = clang-22 -O2 -c $in -o $out
  restat = 1
rule link
  command = clang-22 $in -o $out
build main.o: compile main.c
build steps.o: compile steps.c
build app: link main.o steps.o
"""
HIDDEN_STEPS = """\
all: app plugin.stamp
app: main.c steps.c
\t$(CC) -O2 $^ -o $@.new && mv $@.new $@
plugin.stamp: steps.c
\t$(CC) -O2 -shared -fpic $^ -o plugin.so && touch $@
"""
# As in PostgreSQL, the link depends on a list of the objects, and a missing one is not remade.
SECONDARY = """\
CFLAGS = -O2
.SECONDARY:
all: app
app: objects.txt
\t$(CC) $$(cat $<) -o $@
objects.txt: main.o steps.o
\techo $^ >$@
"""


class Rebuilding(UserTest):
    def setUp(self):
        super().setUp()
        self.write("Makefile", MAKEFILE)

    def test_with_nothing_to_do_it_succeeds_and_compiles_nothing(self):
        self.sh(f"{OPTIMIZING} make")
        for before, command in ("", "make"), ("", "make -j2"), ("rm -r ../cache", "make"):
            self.assertIn("up to date: ", self.sh(f"{before}\n{OPTIMIZING} {command}"))
            self.assert_ran()

    def test_after_an_editors_plain_build_only_its_object_is_compiled(self):
        self.sh(f"{OPTIMIZING} make")
        optimized = self.read("app")
        for loss in "", "rm -r ../cache":
            self.sh(f"rm steps.o; make; {loss}\n{OPTIMIZING} make")
            self.assert_ran(Plain=1)
            self.assertEqual(self.read("app"), optimized)

    def test_a_plain_build_may_link_what_sprof_compiled_with_lto(self):
        flags = "CC=clang-22 CFLAGS='-O2 -flto=thin' LDFLAGS='-fuse-ld=lld -Wl,--fatal-warnings'"
        self.sh(f"{OPTIMIZING} make {flags}")
        self.assert_ran(ThinPreLink=2, ThinPostLink=2)
        self.sh(f"rm main.o; make {flags}")

    def test_it_takes_over_from_a_plain_build(self):
        self.write("one-step", ONE_STEP)
        for plain, build, programs in (
            ("make", "make", "app"),
            ("make -f one-step; rm tool", "make -f one-step", "app tool"),
        ):
            with self.subTest(build):
                self.sh(f"rm -f app *.o; {plain}; {OPTIMIZING} {build}")
                self.assert_optimized(programs)

    def test_objects_that_make_takes_for_intermediate_files_are_remade(self):
        self.write("Makefile", SECONDARY)
        for before in "", "rm -r app *.o objects.txt ../cache; make":
            self.sh(f"{before}\n{OPTIMIZE} --build 'make objects.txt; make'")
            self.assert_optimized("app main.o steps.o", "default.prof")

    def test_a_shipped_object_whose_rule_cannot_run_stays_as_it_is(self):
        self.write("Makefile", MAKEFILE + "all: other.o\nother.o: other.c\n\tvendorcc -c $<\n")
        self.sh("echo 'int other(void) { return 1; }' >other.c; cc -c other.c")
        date = self.sh("stat -c %y other.o")
        self.sh(f"{OPTIMIZING} make")
        self.assertEqual(self.sh("stat -c %y other.o"), date)

    def test_an_archive_keeps_the_members_that_the_build_cannot_make(self):
        self.write("Makefile", MAKEFILE + "libsdk.a: steps.o\n\tar rcs $@ $^\n")
        self.sh("echo 'int vendor;' | cc -c -xc - -o v.o; ar rc libsdk.a v.o; rm v.o")
        self.sh(f"make all libsdk.a; {OPTIMIZING} make all libsdk.a")
        self.assertEqual(self.sh("ar t libsdk.a").split(), ["v.o", "steps.o"])

    def test_a_package_has_the_programs_of_other_commands_too(self):
        self.write(
            "Makefile", ONE_STEP + "pack: app\n\ttar cf all.tar $$(ls | grep -x 'app\\|tool')\n"
        )
        self.sh(f"{PROFILING} make tool; {OPTIMIZING} make pack")
        self.assertEqual(self.sh("tar tf all.tar").split(), ["app", "tool"])

    def test_a_program_that_the_command_has_come_to_make_is_rebuilt_with_a_new_profile(self):
        self.write("Makefile", ONE_STEP.replace("all: app tool", "all: app $(MORE)"))
        self.sh(f"make MORE=tool; {OPTIMIZING} make")
        self.change_profile()
        self.sh(f"MORE=tool {OPTIMIZING} make")
        self.assert_optimized("app tool")

    def test_sources_may_have_any_date(self):
        self.sh(f"touch -d @1 *; {PROFILING} make; {OPTIMIZING} make")
        self.assert_ran(Plain=2)

    def test_releases_and_other_build_folders_stay_as_they_are(self):
        self.sh(f"{OPTIMIZING} make; ln app app-1.0; mkdir debug; cp *.c Makefile debug")
        self.sh("make -C debug")
        describe = "stat -c '%n %i %y %a' app-1.0 debug/*; cksum app-1.0 debug/*; ls -A"
        before = self.sh(describe)
        for command in f"{PROFILING} make", f"rm -r ../cache; {OPTIMIZING} make -j1":
            self.sh(command)
            self.assertEqual(self.sh(describe), before)
        self.assert_optimized("app")

    def test_a_build_that_needs_a_program_which_it_does_not_make(self):
        self.write("Makefile", f"{MAKEFILE}all: ; ./tool\n")
        self.sh(f"clang-22 main.c steps.c -o tool; {OPTIMIZING} make")
        self.assert_optimized("app")
        self.assertNotIn("note", self.sh(f"{OPTIMIZING} make"))

    def test_a_build_that_packs_a_program_which_it_does_not_make(self):
        self.write("Makefile", f"{MAKEFILE}all: ; ls > packed\n")
        self.sh(f"clang-22 main.c steps.c -o tool; {OPTIMIZING} make")
        self.assertIn(b"tool\n", self.read("packed"))

    def test_a_hidden_step_is_named_and_cleaning_reaches_it(self):
        self.write("Makefile", HIDDEN_STEPS)
        output = self.sh(f"{OPTIMIZE} --build make", status=2)
        self.assertRegex(output, "(?s)not optimized:\n  plugin.so\n.*--clean")
        self.sh(f"{OPTIMIZE} --build make --clean 'rm -f *.stamp'")
        self.assert_optimized("app plugin.so", "default.prof")
        self.sh("sprofile build --profile default.prof --clean 'rm -f *.stamp' -- make")
        self.assert_ran()
        self.assertRegex(self.sh(f"{OPTIMIZING} make"), "as they were built:\n  plugin.so\n")

    def test_an_installed_program_ends_up_optimized(self):
        self.write(
            "Makefile", f"{MAKEFILE}install: app\n\ttest -e ../installed || cp app ../installed"
        )
        self.sh("sprofile optimize --build 'make install' --train '../installed 300000'")
        self.assert_optimized("app ../installed", "default.prof")

    def test_cmake_installs_the_optimized_program_however_soon_it_follows_the_plain_one(self):
        project = "project(app C)\nadd_executable(app main.c steps.c)\ninstall(TARGETS app)"
        self.write("CMakeLists.txt", project)
        self.sh("CC=clang-22 cmake -B b -G Ninja -DCMAKE_BUILD_TYPE=Release")
        build = "ninja -C b && touch -d @1000 b/app && cmake --install b --prefix ../to"
        self.sh(f"{PROFILING} '{build}'; {OPTIMIZING} '{build}'")
        self.assert_optimized("../to/bin/app")

    def test_after_a_failure_a_plain_build_is_plain_and_copies_are_named(self):
        self.write("build.ninja", NINJA)
        build = "ninja && install -s app ../installed"
        output = self.sh(f"sprofile optimize --build '{build}' --train false", status=2)
        self.assertRegex(output, "built for profiling, .*:\n  .*/installed\n")
        self.sh("ninja")
        self.assertEqual(self.stamps("app"), {"plain"})

    def test_after_a_kill_a_plain_build_is_plain_and_the_command_works_again(self):
        command = f"{OPTIMIZE} --build 'make; test -e go || {{ touch waiting; sleep 200; }}'"
        for send in os.killpg, os.kill:
            self.interrupt(command, send, signal.SIGKILL)
            self.sh("make")
            self.assertEqual(self.stamps("app"), {"plain"})
        self.sh(f"touch go; {command}")
        self.assert_optimized("app", "default.prof")

    def test_an_output_replaces_only_a_file_of_its_own_kind_and_keeps_its_mode(self):
        self.write("report.html", "the user's")
        self.sh(f"touch old; chmod 600 old; {OPTIMIZE} --build make -o old --report .")
        self.assertEqual(self.read("report.html"), b"the user's")
        source = self.read("main.c")
        for command in (
            f"{OPTIMIZE} --build make -o main.c",
            "sprofile record -o main.c -- ./app",
            "sprofile merge -o main.c app.prof",
            "sprofile report . --html main.c",
        ):
            with self.subTest(command):
                self.assertIn("is left as it is", self.sh(command, status=2))
                self.assertEqual(self.read("main.c"), source)
        self.sh("sprofile merge -o old app.prof; sprofile report . --html sprof-report.html")
        self.assertEqual(self.sh("stat -c %a old"), "600\n")
