"""An optimized program takes no more instructions than the plain one, trained on the job or not."""

import re
from pathlib import Path

from harness import UserTest

MOST = 1.05
CACHEGRIND = "valgrind --tool=cachegrind --cache-sim=no --cachegrind-out-file=/dev/null"
# Only with AVX2 does a plain build vectorize a conditional store.
VECTORS = "-mavx2" if "avx2" in Path("/proc/cpuinfo").read_text().split() else ""
BUILD = f"clang-22 -O2 {VECTORS} main.c loops.c helper.cpp"
RUST_TRAINING = "zipped 400000 branchy 20000 count 1"


class NeverSlower(UserTest):
    def run_counted(self, command):
        """Return what the command printed, and its instructions."""
        output = self.sh(f"{CACHEGRIND} --log-file=counts {command}")
        (count,) = re.findall(r"I +refs: +([\d,]+)", self.read("counts").decode())
        return output, int(count.replace(",", ""))

    def assert_no_slower(self, plain, optimized, *jobs):
        for job in jobs:
            with self.subTest(job):
                expected, before = self.run_counted(f"{plain} {job}")
                answer, after = self.run_counted(f"{optimized} {job}")
                self.assertEqual(answer, expected)
                self.assertLess(after / before, MOST)

    def test_c_and_cxx(self):
        self.enter("jobs", template="jobs")
        self.sh(f"{BUILD} -o plain")
        training = "./app branchy 40000 length 200000 search 100000 masked 40000 previous 40000"
        self.sh(f"sprofile optimize --build '{BUILD} -o app' --train '{training}'")
        self.assert_ran(Plain=3)
        trained = "branchy 3000", "length 50000", "search 10000", "masked 5000", "previous 1000"
        untrained = "above 50000", "rotate 30000", "time 200000"
        self.assert_no_slower("./plain", "./app", *trained, *untrained)

    def optimize_rust(self, options=""):
        """Return the plain and the optimized program."""
        self.require_rustc()
        self.enter("jobs", template="rust-jobs")
        self.env = {k: v for k, v in self.env.items() if not k.startswith("CARGO_PROFILE_")}
        self.env["CARGO_PROFILE_RELEASE_DEBUG"] = "line-tables-only"
        self.sh("cargo build --release")
        output = self.sh(f"cargo sprof optimize {options} -- {RUST_TRAINING}")
        self.assertIn("sprof: annotating jobs", self.log.read_text())
        (optimized,) = re.findall("^Optimized +(.*)", output, re.M)
        return "target/release/jobs", optimized

    def backtrace(self, program):
        output = self.sh(f"RUST_BACKTRACE=1 {program} count 0", status=101)
        return re.findall(r"^ +at \S*src/main\.rs:(\d+)", output, re.M)

    def test_rust_with_probes(self):
        plain, optimized = self.optimize_rust()
        self.assert_no_slower(plain, optimized, "zipped 4000", "branchy 1000", "print 100000")
        with self.subTest("backtrace"):
            self.assertGreaterEqual(len(self.backtrace(plain)), 5)
            self.assertEqual(self.backtrace(optimized), self.backtrace(plain))

    def test_rust_with_lines(self):
        plain, optimized = self.optimize_rust("--kind line")
        self.assert_no_slower(plain, optimized, "zipped 4000", "branchy 1000", "print 100000")
