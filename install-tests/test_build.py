"""`sprofile build`, on projects that know nothing of sprof."""

from harness import AWKWARD, MAKEFILE, OPTIMIZING, PROFILING, UserTest


class Build(UserTest):
    def setUp(self):
        super().setUp()
        self.write("Makefile", MAKEFILE)

    def test_flags_reach_the_compiler_however_it_is_named(self):
        self.sh("printf '#!/bin/sh\\nexec clang-22 \"$@\"' > my-cc; chmod +x my-cc")
        for command in (
            "make",
            "make CC=cc",
            "make CC=clang",
            "make CC=./my-cc",
            'make CC="$(command -v clang-22)"',
            "clang-22 -O2 main.c steps.c -o app",
            "python3 -c \"import subprocess as s; s.run('cc -O2 main.c steps.c -o app'.split())\"",
        ):
            with self.subTest(command):
                self.sh(f"make clean; {OPTIMIZING} {command}")
                self.assert_ran(Plain=2)
                self.assert_works("app")

    def test_flags_reach_a_compiler_that_is_started_with_a_list(self):
        words = '"cc", "-O2", "main.c", "steps.c", "-o", "app", (char *)0'
        for call in (
            f'execlp("cc", {words})',
            f"execl(argv[1], {words})",
            f"execle(argv[1], {words}, environment)",
        ):
            with self.subTest(call):
                main = f"int main(int argc, char **argv, char **environment) {{ return {call}; }}"
                self.write("start.c", f"#include <unistd.h>\n{main}\n")
                self.sh(f"clang-22 start.c -o start; {OPTIMIZING} ./start $(command -v cc)")
                self.assert_ran(Plain=2)

    def test_the_command_may_be_quoted_or_have_variables_or_an_odd_path(self):
        self.sh("mkdir 'a=b c'; ln -s $(command -v make) 'a=b c'")
        for command in "'make -B && true'", "LDFLAGS='-s -lm' make -B", "'./a=b c/make' -B":
            with self.subTest(command):
                self.sh(f"{OPTIMIZING} {command}")
                self.assert_ran(Plain=2)

    def test_flags_are_on_the_command_line_of_the_users_compiler(self):
        self.write("spy", '#!/bin/sh\necho "$@" >> seen\nexec clang-22 "$@"')
        self.sh(f"chmod +x spy; CC=./spy {OPTIMIZING} make")
        self.assert_ran(Plain=2)
        self.assertEqual(self.read("seen").count(b"-sprof-mode=improved"), 2)

    def test_lto(self):
        for flags, phases in {
            "CFLAGS='-O2 -flto=thin' LDFLAGS=-flto=thin": {"ThinPreLink": 2, "ThinPostLink": 2},
            "CFLAGS='-O2 -flto' LDFLAGS=-fuse-ld=lld": {"FullPreLink": 2, "FullPostLink": 1},
            "CFLAGS='-O2 -flto=thin'": {"ThinPreLink": 2, "ThinPostLink": 2},
        }.items():
            with self.subTest(flags):
                self.sh(f"make clean; {PROFILING} make {flags}; {OPTIMIZING} make {flags}")
                self.assert_ran(**phases)
                self.assert_works("app")

    def test_lto_that_only_an_archive_shows(self):
        steps = "cc -O2 -flto=thin -c steps.c && llvm-ar-22 rc steps.a steps.o"
        self.sh(f"{OPTIMIZING} '{steps} && cc -O2 -fuse-ld=lld main.c steps.a -o app'")
        self.assert_ran(Plain=1, ThinPreLink=1, ThinPostLink=1)

    def test_response_files_and_strict_warnings(self):
        self.write("extra.S", "nop\n")
        self.write("compile", "-O2 -Werror\r\n-c main.c 'steps.c'\r\n")
        self.write("link", "-Werror main.o steps.o extra.o -Wl,-z,noexecstack -s -o app")
        script = "sh -ec 'cc @compile; cc -Werror -c extra.S; cc @link'"
        self.sh(f"{PROFILING} {script}")
        self.assertIn(b".debug_line", self.read("app"))
        self.sh(f"{OPTIMIZING} {script}")
        self.assert_ran(Plain=2)
        self.assertNotIn(b".symtab", self.read("app"))

    def test_the_build_for_profiling_keeps_its_lines_against_all_odds(self):
        self.sh(f"{PROFILING} sh -c 'make CFLAGS=-g0 LDFLAGS=-Wl,-s && strip app'")
        self.assertIn(b".debug_line", self.read("app"))
        self.sh(f"make clean; {PROFILING} sh -c 'make && install -s app installed'")
        self.assertIn(b".debug_line", self.read("installed"))

    def test_debug_information_is_the_users_choice(self):
        self.sh(f"{OPTIMIZING} make")
        self.assertTrue(self.is_hot("steps.o"))
        self.assertNotIn(b".debug_", self.read("steps.o"))
        for goal in PROFILING, OPTIMIZING:
            self.sh(f"make clean; {goal} make CFLAGS='-O2 -g'")
            self.assertIn("DW_TAG_variable", self.sh("llvm-dwarfdump app"))

    def test_a_report_of_stack_usage_keeps_its_lines(self):
        self.sh(f"{OPTIMIZING} make CFLAGS='-O2 -fstack-usage'")
        self.assertTrue(self.is_hot("steps.o"))
        self.assertRegex(self.read("steps.su"), rb"^steps\.c:\d+:")

    def test_static_functions_get_unique_names_where_they_can(self):
        self.write("export.h", "#define EXPORT(f) int api(void) __attribute__((alias(#f)))\n")
        self.write("api.c", '#include "export.h"\nstatic int f(void) { return 1; }\nEXPORT(f);\n')
        output = self.sh(f"{PROFILING} make MORE='aliases.o api.o'")
        self.assertNotIn("error", output)
        self.assertIn(b".__uniq.", self.read("steps.o"))
        self.assert_works("app")

    def test_a_change_of_flags_or_profile_rebuilds(self):
        self.sh(f"{PROFILING} make; {OPTIMIZING} make")
        self.assert_ran(Plain=2)
        self.sh(f"rm main.o; {OPTIMIZING} make")
        self.assert_ran(Plain=1)
        for change in self.change_plugin, self.change_profile:
            change()
            self.sh(f"{OPTIMIZING} make")
            self.assert_ran(Plain=2)
        self.assertFalse(self.is_hot("steps.o"))

    def test_a_failed_build_shows_its_error_and_goes_on_where_it_stopped(self):
        self.write("more.c", "broken")
        output = self.sh(f"{OPTIMIZING} make MORE=more.o", status=2)
        self.assertRegex(output, "(?s)more.c:1:1: error.*the build failed")
        self.write("more.c", "int more;")
        self.sh(f"{OPTIMIZING} make MORE=more.o")
        self.assert_ran(Plain=1)

    def test_a_build_that_compiles_nothing_is_refused(self):
        question = "echo 'int x;' > q.c; cc -c q.c; rm q.c q.o"
        output = self.sh(f'{OPTIMIZING} sh -c "{question}"', status=2)
        self.assertRegex(output, "(?s)compiled nothing.*--clean")

    def test_the_share_that_was_applied_is_told_and_can_be_a_gate(self):
        self.assertRegex(self.sh(f"{OPTIMIZING} make"), r"50\.\d% of the profile's counts were")
        self.change_profile()
        gate = "sprofile build --profile app.prof --fail-under 40 -- make"
        for _ in "when it compiles", "when it has nothing to do":
            self.assertIn("which is under 40%", self.sh(gate, status=1))
        self.write("app.prof", "other:100:1\n 1: 100\n")
        for _ in "when it compiles", "when it has nothing to do":
            self.assertIn("none of the counts", self.sh(f"{OPTIMIZING} make", status=1))

    def test_gcc_is_refused_and_the_remedy_works(self):
        for command in f"{PROFILING} make CC=gcc", f"CC=gcc {PROFILING} make":
            self.assertRegex(self.sh(command, status=2), "gcc.* is not clang: sprof needs clang 19")
        self.sh(f"{OPTIMIZING} make CC=clang-22")
        self.assert_ran(Plain=2)
        self.sh("sprofile build --replace-gcc --profile app.prof -- make clean app CC=gcc")
        self.assert_ran(Plain=2)

    def test_stale_code_is_refused(self):
        for library, made in {
            "steps.o": "clang-22 -O2 -c steps.c",
            "-L. -lsteps": "gcc -O2 -c steps.c; ar rc libsteps.a steps.o; rm steps.o",
            "./libshared.so": "clang-22 -O2 -shared -fpic steps.c -o libshared.so",
            "-flto=thin thin.a": "clang-22 -flto=thin -c steps.c; llvm-ar-22 rcT thin.a steps.o",
        }.items():
            with self.subTest(library):
                command = f"-- cc -O2 main.c {library} -o app"
                output = self.sh(f"{made}; sprofile build {command}", status=2)
                self.assertRegex(output, "(?s)used stale code.*--clean.*--prebuilt")
                self.sh(f"sprofile build --prebuilt . {command}")

    def test_a_stale_member_of_a_static_library_is_refused(self):
        self.sh("clang-22 -O2 -c steps.c -o ../steps.o")
        output = self.sh(
            f"{PROFILING} sh -c 'make main.o; ar rc all.a main.o ../steps.o'", status=2
        )
        self.assertRegex(output, "stale code.*\n  all.a\n")

    def test_precompiled_headers(self):
        self.write("all.h", "#include <stdio.h>\n")
        for cc, phase in ("cc -O2", "Plain"), ("cc -O2 -flto -fuse-ld=lld", "FullPreLink"):
            script = (
                f"{cc} -x c-header all.h -o all.pch; {cc} -include-pch all.pch -c main.c steps.c"
            )
            self.sh(f"{PROFILING} sh -ec '{script}'; {OPTIMIZING} sh -ec '{script}'")
            self.assert_ran(**{phase: 2})

    def test_a_library_without_source_is_not_stale(self):
        self.sh("gcc -c steps.c; ar rc libsteps.a steps.o; rm steps.[co]")
        self.sh(f"{OPTIMIZING} cc -O2 main.c libsteps.a -o app")

    def test_moved_objects_are_current_until_the_flags_change(self):
        self.write("Makefile", MAKEFILE + "%.o: %.c\n\t$(CC) -O2 -c $< -o $@.new && mv $@.new $@\n")
        self.sh(f"{PROFILING} make; rm main.o; {PROFILING} make; {OPTIMIZING} make")
        self.assert_ran(Plain=2)

    def test_ccache_sees_the_flags(self):
        self.env |= {"CCACHE_DIR": str(self.home / "ccache"), "CCACHE_CONFIGPATH": "/dev/null"}
        self.sh("mkdir links; ln -s $(command -v ccache) links/clang-22")
        for compiler in "'ccache cc'", "$PWD/links/clang-22":
            command = f"{OPTIMIZING} make clean app CC={compiler}"
            self.change_plugin()
            self.sh(command)
            self.assert_ran(Plain=2)
            self.sh(command)
            self.assert_ran()
            self.assert_optimized("app")

    def test_reports_are_whole_even_with_a_warm_ccache(self):
        self.env |= {"CCACHE_DIR": str(self.home / "ccache"), "CCACHE_CONFIGPATH": "/dev/null"}
        command = "sprofile build --profile app.prof --report r -- make clean app CC='ccache cc'"
        for loss, compiles in ("true", 2), ("rm -r r", 0), ("rm -r r ../cache", 2):
            self.sh(f"{loss}; {command}")
            self.assert_ran(**({"Plain": compiles} if compiles else {}))
            self.sh("sprofile report r --fail-under 50")

    def test_a_folder_that_was_configured_without_sprof(self):
        self.write("CMakeLists.txt", "project(app C)\nadd_executable(app main.c steps.c)")
        self.sh("cmake -B build -G Ninja -DCMAKE_C_COMPILER=clang-22 -DCMAKE_BUILD_TYPE=Release")
        self.sh(f"{PROFILING} ninja -C build; {OPTIMIZING} ninja -C build")
        self.assert_ran(Plain=2)

    def test_awkward_paths_give_the_same_program(self):
        self.sh(f"{OPTIMIZING} make")
        expected = self.read("app")
        self.enter(AWKWARD)
        self.install(f"prefix {AWKWARD}")
        self.write("Makefile", MAKEFILE)
        self.env["TMPDIR"] = self.env["XDG_CACHE_HOME"] = str(self.folder)
        self.sh(f"{OPTIMIZING} make")
        self.assert_ran(Plain=2)
        self.assertEqual(self.read("app"), expected)
