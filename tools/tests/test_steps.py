"""A check that is skipped says so, and fails in CI."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from tools.toolchain import ROOT, SKIPPED


def run(script, **variables):
    environment = {"PATH": os.environ["PATH"], **variables}
    command = ["bash", "-euc", f"source scripts/steps.bash; {script}; finish"]
    return subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)


class Steps(unittest.TestCase):
    def test_success_is_quiet(self):
        done = run("step one true", CI="true")
        self.assertEqual((done.returncode, done.stderr), (0, ""))

    def test_a_failure_does_not_stop_later_steps(self):
        done = run("step one false; step two true")
        self.assertEqual((done.returncode, done.stderr), (1, "FAILED: one\n"))
        self.assertIn("s: two", done.stdout)

    def test_a_skip_is_listed_and_fails_only_in_ci(self):
        for variables, status in (({}, 0), ({"CI": "true"}, 1)):
            done = run("step one skip 'no tool'", **variables)
            self.assertEqual(done.returncode, status)
            self.assertIn("skipped: no tool", done.stdout)
            self.assertNotIn("passed", done.stdout)
            self.assertRegex(done.stderr, "^SKIPPED.*: one\n")

    def test_a_skip_reaches_the_outer_script(self):
        done = run("step outer bash -c 'source scripts/steps.bash; step inner skip why; finish'")
        self.assertEqual(done.returncode, 0)
        self.assertRegex(done.stderr, "^SKIPPED.*: inner\nSKIPPED.*: outer\n$")


class UnitTests(unittest.TestCase):
    def test_the_status_tells_what_became_of_the_tests(self):
        methods = {
            "def test(self): pass": 0,
            "def test(self): self.fail()": 1,
            "pass": 2,
            "def test(self): self.skipTest('why')": SKIPPED,
        }
        for method, status in methods.items():
            with self.subTest(method), tempfile.TemporaryDirectory() as folder:
                source = f"import unittest\nclass T(unittest.TestCase):\n {method}\n"
                Path(folder, "test_it.py").write_text(source)
                command = ["python3", "-m", "tools.unittests", folder]
                done = subprocess.run(command, cwd=ROOT, capture_output=True)
                self.assertEqual(done.returncode, status)
