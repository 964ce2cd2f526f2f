"""`sprofile doctor`, `flags`, `completions` and `man`."""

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
        self.sh(r"cp app.prof $'a\nb'; cp app.prof $'\xff'; ln -s ../prefix/lib 'a b'")
        for arguments, complaint in {
            "--profile .": "not a regular file",
            r"--profile $'a\nb'": "control characters",
            r"--profile $'\xff'": "not UTF-8",
            "--profile probe.prof --kind line": "of the kind 'probe'",
            "--report reports": "--profile",
            "--source-root a=b": "contains '='",
            "--for rustc --profile probe.prof": "no pseudo probes",
            "--for rustc --profile app.prof --mode improved": "cannot pass options",
            "--for rustc --profile app.prof --plugin 'a b/libsprof.so'": "would split",
        }.items():
            with self.subTest(arguments):
                self.assertIn(complaint, self.sh(f"sprofile flags {arguments}", status=2))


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
