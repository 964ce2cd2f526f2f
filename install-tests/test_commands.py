"""`sprofile doctor`, `flags`, `completions` and `man`."""

import hashlib
import json
import re

from harness import UserTest


class Doctor(UserTest):
    def diagnosis(self, compiler_script):
        self.write("cc", f"#!/bin/bash\n{compiler_script}\n")
        return self.sh("chmod +x cc; sprofile doctor ./cc", status=1)

    def test_healthy(self):
        for command in "sprofile doctor", "CC='env clang++-22' sprofile doctor":
            verdicts = [line.split()[0] for line in self.sh(command).splitlines()]
            self.assertEqual(verdicts, ["ok"] * 4)

    def test_rustc(self):
        self.require_rustc()
        self.install("a b,c")
        self.assertRegex(self.sh("sprofile doctor rustc"), "ok +compile +sprof ran in rustc")
        self.write("rustc-old", "#!/bin/sh\nrustc -vV | sed 's/version: 22/version: 18/'")
        found = self.sh("chmod +x rustc-old; sprofile doctor ./rustc-old", status=1)
        self.assertRegex(found, r"FAILED +compiler .*with LLVM 18\..*needs one with LLVM 19")

    def test_no_compiler(self):
        self.assertRegex(self.sh("sprofile doctor ./none", 1), "FAILED +compiler +cannot run")

    def test_other_release(self):
        found = self.diagnosis("clang-22 \"$@\" | sed 's/major__ 22/major__ 18/'")
        self.assertRegex(found, r"FAILED +compiler .*clang 18\..*needs clang 19")

    def test_compiler_that_drops_the_plugin(self):
        found = self.diagnosis('clang-22 "${@/-fpass-plugin=*/-w}"')
        self.assertRegex(found, "(?s)FAILED +compile .*did not run")

    def test_linker_that_drops_the_plugin(self):
        found = self.diagnosis('clang-22 "${@/*--load-pass-plugin=*/-w}"')
        self.assertRegex(found, "ok +compile .*\nFAILED +link .*did not run")

    def test_compiler_that_exports_nothing(self):
        """As one without plugin support does, it leaves the plugin's imports undefined."""
        self.write("import.c", "extern int absent;\nint *address = &absent;\n")
        self.sh("clang-22 -shared -fpic import.c -o import.so")
        found = self.sh("sprofile doctor --plugin import.so", 1)
        self.assertRegex(found, "(?s)FAILED +compile .*undefined symbol.*without plugin support")

    def test_no_linker(self):
        found = self.diagnosis('clang-22 "${@/-fuse-ld=lld/-fuse-ld=none}"')
        self.assertRegex(found, "(?s)FAILED +link .*need lld 22")

    def test_damaged_plugin(self):
        self.plugin.write_text("damaged")
        self.assertRegex(self.sh("sprofile doctor", 1), "(?s)FAILED +compile .*unable to load")

    def test_plugin_elsewhere(self):
        self.plugin.rename(self.folder / "moved.so")
        self.assertRegex(self.sh("sprofile doctor", 1), "FAILED +plugin .*SPROF_PLUGIN")
        self.sh("sprofile doctor --plugin moved.so; SPROF_PLUGIN=moved.so sprofile doctor")


class Flags(UserTest):
    def test_refusals(self):
        self.sh(r"cp app.prof $'a\nb'; cp app.prof $'\xff'; ln -s ../prefix/lib 'a b'; mkdir a=b")
        for arguments, complaint in {
            "--profile .": "not a regular file",
            r"--profile $'a\nb'": "control characters",
            r"--profile $'\xff'": "not UTF-8",
            "--profile probe.prof --kind line": "of the kind 'probe'",
            "--report reports": "--profile",
            "--profile app.prof --improvements no-such": "has 'no-such', but knows only",
            "--source-root a=b": "contains '='",
            "--source-root absent": "cannot use",
            "--for rustc --profile app.prof --plugin 'a b/libsprof.so'": "would split",
        }.items():
            with self.subTest(arguments):
                self.assertIn(complaint, self.sh(f"sprofile flags {arguments}", status=2))

    def test_flags_fit_the_profile(self):
        self.write("unique.prof", "_ZL1fv.__uniq.123:10:1\n 1: 10\n")
        self.write("inlined.prof", "g:10:1\n 1: _ZL1fv.__uniq.123:10\n  1: 10\n")
        self.write("flow.prof", "f:10:1\n 1.16640: 10\n")
        self.sh(
            "merge='llvm-profdata-22 merge --sample --extbinary'\n"
            "$merge unique.prof -o unique.bin; $merge --use-md5 app.prof -o app.md5\n"
            "$merge -profile-isfs flow.prof -o flow.bin; $merge app.prof -o app.bin"
        )
        telltales = "unique-internal", "pseudo-probe", "fs-discriminator", "profile-isfs"
        for arguments, expected in {
            "app.prof": [],
            "app.bin": [],
            "app.md5 --source-root .": [],
            "app.prof --names unique": ["unique-internal"],
            "unique.prof": ["unique-internal"],
            "unique.bin": ["unique-internal"],
            "inlined.prof": ["unique-internal"],
            "probe.prof": ["pseudo-probe"],
            "flow.bin": ["fs-discriminator"],
            "flow.bin --for link": ["fs-discriminator"],
            "flow.prof": ["fs-discriminator", "profile-isfs"],
        }.items():
            with self.subTest(arguments):
                flags = self.sh(f"sprofile flags --profile {arguments}")
                self.assertEqual([word for word in telltales if word in flags], expected)

    def test_flags_ask_for_what_the_commands_that_build_ask_for(self):
        option = re.compile(r"-sprof-((?:mode|improvements)=\S+)")
        for choice, mode in ("", "improved"), ("--mode safe", "safe"), ("--mode exact", "exact"):
            with self.subTest(mode):
                options = f"--profile app.prof {choice}"
                built = self.sh(f"sprofile build {options} -- clang-22 -v -O2 -c steps.c")
                self.assert_ran(Plain=1)
                asked = option.findall(self.sh(f"sprofile flags {options}"))
                self.assertEqual(asked[0], f"mode={mode}")
                self.assertEqual(asked, option.findall(built))

    def test_a_profile_with_plain_names_reaches_static_functions(self):
        self.write("plain.prof", "step:9000:1000\n 1: 1000\n 2: 500\n")
        self.sh("clang-22 -O2 $(sprofile flags --profile plain.prof --report r) -c steps.c")
        self.sh("sprofile report r --fail-under 100")

    def test_static_functions_may_be_named_by_their_symbols(self):
        for options in "", "--profile app.prof":
            self.sh(f"clang-22 -O2 $(sprofile flags {options}) main.c steps.c aliases.c -o app")

    def test_rustc_takes_the_mode_and_writes_reports(self):
        self.require_rustc()
        self.enter("a b,c %20", template="workspace/collatz")
        rustc = 'RUSTC_BOOTSTRAP=1 eval "rustc -O --crate-type=lib --emit=obj $flags src/lib.rs"'
        self.sh(f"flags=$(sprofile flags --for rustc)\n{rustc}")
        steps = self.sh("llvm-nm --format=just-symbols lib.o | grep steps").strip()
        self.write("app.prof", f"{steps}:9000:1000\n 4: 9000\n")
        options = "--profile app.prof --report r"
        self.sh(f"flags=$(sprofile flags --for rustc {options})\n{rustc}")
        report = json.loads(self.sh("sprofile report r --json"))
        self.assertEqual((report["mode"], report["applied_percent"]), ("improved", 100))

    def test_options_suit_assembly_and_a_strict_link(self):
        self.sh(
            "echo nop > extra.S\n"
            "flags=$(sprofile flags --profile app.prof --report reports)\n"
            "clang-22 -O2 -Werror $flags -c main.c steps.c extra.S\n"
            "clang-22 -O2 -Werror $flags main.o steps.o -o app"
        )
        self.assertEqual(len(list(self.folder.glob("reports/*.json"))), 2)

    def test_source_root_is_stripped_however_it_is_reached(self):
        names = self.sh(
            "mkdir -p real/build; ln -s real link; cd link/build\n"
            "echo 'static void f(void) {} void *p = f;' > ../a.c\n"
            'for file in "$(realpath ../a.c)" "$(dirname "$PWD")/a.c"; do\n'
            '  clang-22 $(sprofile flags --source-root ..) -S "$file" -o - | grep -m1 -o "uniq.*"\n'
            "done"
        )
        expected = int(hashlib.md5(b"a.c").hexdigest(), 16)
        self.assertEqual(names.count(f"uniq.{expected}"), 2)

    def test_a_closed_pipe_is_no_error(self):
        # bash reports a failure if the reader has ended before it is waited for.
        closed = "exec 3> >(true); wait $! || true"
        for command in ("flags", "man", "completions bash"):
            self.assertEqual(self.sh(f"{closed}; sprofile {command} >&3"), "")


class Manuals(UserTest):
    def test_bash_completes(self):
        offers = self.sh(
            f"source {self.prefix}/share/bash-completion/completions/sprofile\n"
            "COMP_WORDS=(sprofile flags --kind ''); COMP_CWORD=3\n"
            '_sprofile sprofile "" --kind; echo "${COMPREPLY[@]}"'
        )
        self.assertEqual(offers, "line probe\n")

    def test_pages(self):
        pages = self.prefix / "share/man/man1"
        self.assertEqual(self.sh("sprofile man"), (pages / "sprofile.1").read_text())
        self.assertIn(r"sprofile\-doctor(1)", (pages / "sprofile.1").read_text())
        self.assertIn(r"\-\-source\-root", (pages / "sprofile-flags.1").read_text())
