"""Stamps, and `sprofile inspect`."""

from harness import MAKEFILE, OPTIMIZING, PROFILING, UserTest


class Inspect(UserTest):
    def setUp(self):
        super().setUp()
        self.write("Makefile", MAKEFILE)

    def test_a_stamp_survives_the_way_to_a_shipped_file(self):
        for flags, afterwards in (
            ("-ffunction-sections -Wl,--gc-sections", "strip app"),
            ("-fuse-ld=lld -Wl,--gc-sections,--icf=all", "llvm-strip-22 --strip-sections app"),
            ("-fuse-ld=gold -static -s", "true"),
            ("-flto=thin", "llvm-strip-22 app"),
            ("-flto -fsanitize=address", "true"),
        ):
            with self.subTest(flags):
                self.sh(f"{OPTIMIZING} cc -O2 {flags} main.c steps.c -o app; {afterwards}")
                self.assertIn("2 of 2 modules optimized", self.sh("sprofile inspect app"))

    def test_objects_bitcode_and_archives(self):
        self.sh(f"{OPTIMIZING} sh -c 'make main.o && make steps.o CFLAGS=\"-O2 -flto=thin\"'")
        self.sh("llvm-ar-22 rc all.a main.o steps.o; llvm-ar-22 rcT thin.a main.o steps.o")
        self.assert_optimized("main.o steps.o all.a thin.a .")
        self.sh("clang-22 -c aliases.c; llvm-ar-22 r all.a aliases.o")
        self.assertRegex(self.sh("sprofile inspect all.a", 1), "partly.*\n  2 of 3 modules")
        self.sh("sprofile inspect all.a --fail-under 60")

    def test_only_optimized_files_pass(self):
        for build, verdict in {
            "make": "not built by sprof",
            f"{PROFILING} make": "built for profiling",
            f"{OPTIMIZING} make; rm main.o; make": "partly optimized",
            f"{OPTIMIZING} make CFLAGS=-O0 || true": "not optimized",
        }.items():
            with self.subTest(verdict):
                self.sh(f"make clean; {build}")
                self.assertIn(f"app: {verdict}\n", self.sh("sprofile inspect app", status=1))

    def test_the_profile_can_be_checked(self):
        self.sh(f"{OPTIMIZING} make")
        self.assert_optimized("app")
        self.change_profile()
        self.assertIn("another profile", self.sh("sprofile inspect --profile app.prof app", 1))

    def test_flags_stamp_too_except_in_exact_mode(self):
        for mode, status in ("improved", 0), ("exact", 1):
            self.sh(f"clang-22 -O2 $(sprofile flags --profile app.prof --mode {mode}) -c steps.c")
            self.assert_ran(Plain=1)
            self.sh("sprofile inspect steps.o", status)

    def test_other_files_are_errors(self):
        self.sh(f"{OPTIMIZING} make; head -c 1000 app > short; mkdir empty; mkfifo pipe")
        for file in "main.c", "absent", "short", "empty", "pipe":
            with self.subTest(file):
                self.assertRegex(self.sh(f"sprofile inspect app {file}", 2), f"^error: .*{file}")

    def test_a_recorded_command_line_is_the_builds_own(self):
        command = "clang-22 -O2 -g -ffile-compilation-dir=. -frecord-gcc-switches"
        command += " -grecord-gcc-switches main.c steps.c -o app"
        self.sh(f"{OPTIMIZING} {command}")
        first = self.read("app")
        self.enter("elsewhere")
        self.sh(f"{OPTIMIZING} {command}")
        self.assert_ran(Plain=2)
        self.assertIn(b"-ffile-compilation-dir=.", first)
        self.assertEqual(self.read("app"), first)
