"""`sprofile doctor`, `flags`, `completions` and `man`."""

import hashlib

from harness import UserTest


class Doctor(UserTest):
    def diagnosis(self, compiler_script):
        self.write("cc", f"#!/bin/bash\n{compiler_script}\n")
        return self.sh("chmod +x cc; sprofile doctor ./cc", status=1)

    def test_healthy(self):
        for command in "sprofile doctor", "CC='env clang++-22' sprofile doctor":
            verdicts = [line.split()[0] for line in self.sh(command).splitlines()]
            self.assertEqual(verdicts, ["ok"] * 4)

    def test_no_compiler(self):
        self.assertRegex(self.sh("sprofile doctor ./none", 1), "FAILED +compiler +cannot run")

    def test_other_release(self):
        found = self.diagnosis("clang-22 \"$@\" | sed 's/major__ 22/major__ 19/'")
        self.assertRegex(found, r"FAILED +compiler .*clang 19\..*needs clang 22")

    def test_compiler_that_drops_the_plugin(self):
        found = self.diagnosis('clang-22 "${@/-fpass-plugin=*/-w}"')
        self.assertRegex(found, "FAILED +compile .*did not run")

    def test_linker_that_drops_the_plugin(self):
        found = self.diagnosis('clang-22 "${@/*--load-pass-plugin=*/-w}"')
        self.assertRegex(found, "ok +compile .*\nFAILED +link .*did not run")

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
            "--source-root a=b": "contains '='",
            "--source-root absent": "cannot use",
            "--for rustc --profile probe.prof": "no pseudo probes",
            "--for rustc --profile app.prof --mode improved": "cannot pass options",
            "--for rustc --profile app.prof --plugin 'a b/libsprof.so'": "would split",
        }.items():
            with self.subTest(arguments):
                self.assertIn(complaint, self.sh(f"sprofile flags {arguments}", status=2))

    def test_options_suit_assembly_and_a_strict_link(self):
        self.sh(
            "echo nop > extra.S\n"
            "flags=$(sprofile flags --profile app.prof --mode improved --report reports)\n"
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
        for command in ("flags", "man", "completions bash"):
            self.assertEqual(self.sh(f"exec 3> >(true); wait $!; sprofile {command} >&3"), "")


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
