"""`cargo sprof`, on a workspace with a library, a build script and a procedural macro."""

import json
import os
import re
from pathlib import Path

from harness import AWKWARD, PROGRAM_OUTPUT, UserTest, recipe

WORK = "4000000"
DYLIB = '[lib]\ncrate-type = ["dylib"]\n'
NATIVE_LIBRARY = """fn main() {
    let out = std::env::var("OUT_DIR").unwrap();
    let arguments = ["-shared", "-xc", "/dev/null", "-o", &format!("{out}/libnative.so")];
    std::process::Command::new("cc").args(arguments).status().unwrap();
    println!("cargo:rustc-link-search=native={out}");
    println!("cargo:rustc-link-arg=-Wl,--no-as-needed,-lnative");
}"""


def longer_in(build):
    """Return a workload that has many times more to do in one of the builds."""
    return f"case $(command -v app) in */sprof/{build}/*) app 100000;; *) app 10;; esac"


class CargoSprof(UserTest):
    def setUp(self):
        super().setUp()
        self.require_rustc()
        self.env = {k: v for k, v in self.env.items() if not k.startswith("CARGO_PROFILE_")}
        self.enter("workspace", template="workspace")

    def optimize(self, options):
        """Return the optimized program."""
        self.output = output = self.sh(f"cargo sprof optimize {options}")
        self.phases = set(re.findall(r"\(phase (\w+)\)", self.log.read_text()))
        if "--tests" not in options:
            self.assertNotRegex(self.log.read_text(), "annotating (limit|build_script)")
        report = json.loads(self.sh("cargo sprof report --json --fail-under 50"))
        self.assertEqual(report["mode"], "improved")
        self.assertIn("steps", report["functions"][0]["name"])
        (program,) = re.findall("^Optimized +(.*)", output, re.M)
        self.assert_works(program)
        self.sh(f"sprofile inspect {program}")
        return program

    def mangling(self, program):
        return re.findall(r" (_R|_ZN)\S*3app4main", self.sh(f"llvm-nm {program}"))[0]

    def test_the_program_is_what_cargo_would_ship(self):
        self.enter(AWKWARD.replace("\\", ""), template="workspace")
        self.install("a b,c")
        self.sh("cargo build --release")
        listing = "find target/release -type f -printf '%p %T@\\n' | sort"
        before = self.sh(listing)
        program = self.optimize(f"--measure '{longer_in('plain')}' -- {WORK}")
        self.assertEqual(self.sh(listing), before)
        self.assertNotRegex(self.sh(f"llvm-readelf -S {program}"), "debug_info|pseudo_probe")
        self.assertIn("probe-based", self.sh("cargo sprof report"))
        self.assertLess(len(self.read(program)), 1.1 * len(self.read("target/release/app")))
        self.assertEqual(self.mangling(program), self.mangling("target/release/app"))

        optimized = self.read(program)
        self.sh("cp default.prof ..")
        self.enter("elsewhere", template="workspace")
        self.sh("cargo sprof build --profile ../default.prof")
        self.assertEqual(self.read(program), optimized)

    def test_a_slower_build_fails_and_keeps_the_old_profile(self):
        self.write("default.prof", "old")
        command = f"cargo sprof optimize --side-by-side --measure '{longer_in('optimized')}'"
        output = self.sh(f"{command} -- {WORK}", status=1)
        self.assertIn("sprof: annotating collatz", self.log.read_text())
        self.assertRegex(output, "(?s)% more time.*side by side.*the refused one is")
        self.assertNotRegex(output, "(?m)^Optimized")
        self.assertEqual(self.read("default.prof"), b"old")

    def test_a_profile_keeps_the_mangling_that_it_was_recorded_with(self):
        self.env["RUSTFLAGS"] = "--cfg users_flag -Csymbol-mangling-version=v0"
        program = self.optimize(f"--kind line -- {WORK}")
        del self.env["RUSTFLAGS"]
        self.sh("rm -r target; cargo sprof build --profile default.prof")
        self.assertEqual(self.mangling(program), "_R")
        self.sh("cargo sprof report --fail-under 50")

    def test_after_an_interrupt_the_next_run_gives_the_whole_result(self):
        wait = f"touch {self.folder}/waiting; sleep 200"
        self.write("spy", f'#!/bin/sh\ncase "$*" in *main.rs*$WAIT_AT*) {wait};; esac\nexec "$@"')
        self.sh("chmod +x spy; echo 'rustc-wrapper = \"./spy\"' >> .cargo/config.toml")
        self.write("default.prof", "old")
        for step, options, send in (
            ("sprof/profiling", f"-- {WORK}", os.killpg),
            ("never", "--train 'touch waiting; sleep 200'", os.killpg),
            ("sprof/optimized", f"-- {WORK}", os.kill),
        ):
            with self.subTest(step):
                self.env["WAIT_AT"] = step
                self.interrupt(f"cargo sprof optimize {options}", send)
                self.assertEqual(self.read("default.prof"), b"old")
        self.assertFalse((self.folder / "target/release").exists())
        self.env["WAIT_AT"] = "never"
        self.optimize(f"-- {WORK}")

    def test_a_benchmark_trains_with_thin_lto(self):
        self.env["CARGO_PROFILE_RELEASE_LTO"] = "thin"
        self.optimize("--bench sum")
        self.assertNotIn("profile is not used", self.output)
        self.assertIn("ThinPostLink", self.phases)

    def test_a_test_trains_in_the_environment_that_cargo_gives_it(self):
        self.sh("printf '[env]\\nLIMIT = \"5\"\\n' >> .cargo/config.toml")
        check = (
            'assert!(std::env::var("LIMIT").is_ok() && std::env::var("CARGO_PKG_NAME").is_ok());'
        )
        test = self.read("app/tests/long.rs").decode()
        self.write("app/tests/long.rs", test.replace("{", "{" + check, 1))
        self.optimize("--test long")

    def test_run_and_test_use_the_optimized_build_with_cargos_options(self):
        options = "--target-dir elsewhere --config 'build.target=\"host-tuple\"'"
        self.sh(f"cargo sprof record {options} -- {WORK}")
        messages = self.sh(
            f"cargo sprof build {options} --profile default.prof -q --message-format json"
        )
        programs = [json.loads(line).get("executable") for line in messages.splitlines()]
        (program,) = filter(None, programs)
        self.assertIn("/elsewhere/sprof/optimized/", program)
        self.assertEqual(self.sh(f"cargo sprof run {options} -q -- 1000"), PROGRAM_OUTPUT)
        self.assert_ran()
        output = self.sh(f"cargo sprof test {options} --test long")
        self.assertIn("1 passed", output)
        (test,) = re.findall(r"Running .*\((.*)\)", output)
        self.assert_optimized(f"{test} {program}", "default.prof")
        self.assertFalse((self.folder / "target").exists())

    def test_the_training_finds_shared_libraries(self):
        self.env["RUSTFLAGS"] = "--cfg users_flag -Cprefer-dynamic"
        self.write("collatz/Cargo.toml", f"{self.read('collatz/Cargo.toml').decode()}{DYLIB}")
        self.write("app/build.rs", NATIVE_LIBRARY)
        output = self.sh(f"cargo sprof optimize --output=-a.prof -- {WORK}")
        needed = self.sh("llvm-readelf -d target/sprof/optimized/*/release/app")
        for library in ("libcollatz.so", "libnative.so", "libstd-"):
            self.assertIn(library, needed)
        self.sh(re.findall("^Later builds +(.*)", output, re.M)[0])
        self.sh("cargo sprof report --fail-under 50")

    def test_a_script_finds_the_libraries_that_cargo_puts_beside_the_program(self):
        self.optimize(f"--train 'echo $LD_LIBRARY_PATH > seen; app {WORK}'")
        folders = [Path(it).name for it in self.read("seen").decode().strip().split(":")]
        self.assertLessEqual({"release", "deps"}, set(folders))

    def test_all_tests_train_beside_a_procedural_macro(self):
        self.optimize("--workspace --tests")

    def test_a_script_trains_with_fat_lto_and_the_users_wrapper(self):
        self.write("spy", f'#!/bin/sh\necho "$@" >> {self.folder}/seen\nexec "$@"')
        self.sh("chmod +x spy; echo 'rustc-wrapper = \"./spy\"' >> .cargo/config.toml")
        self.env["CARGO_PROFILE_RELEASE_LTO"] = "fat"
        self.optimize(f"--train 'app {WORK}'")
        self.assertIn("FullPostLink", self.phases)
        self.assertRegex(self.read("seen"), b"--crate-name app .*sprof/optimized")

    def test_single_steps_rebuild_when_the_profile_changes(self):
        self.sh(
            recipe("Cargo workspaces", "docs/optimizing.md")["sh"].replace("typical-input", WORK)
        )
        build = "cargo sprof build --profile default.prof"
        self.sh(build)
        self.assert_ran()
        self.write("default.prof", "other:1:1\n 1: 1\n")
        self.assertNotIn("Compiling limit", self.sh(build, status=1))
        self.assertIn("sprof: annotating collatz", self.log.read_text())
        self.sh("cargo sprof report --fail-under 50", status=1)

    def test_mistakes_are_explained(self):
        for arguments, complaint in {
            "report": "no reports yet",
            "optimize -p collatz": "no program to run",
            "optimize --train target/release/app": "without a folder",
            "optimize --profile release": "--cargo-profile release",
            "build --profile release": "--cargo-profile release",
            "run": "run `cargo sprof optimize` first",
            "optimize -- not-a-number": "the training run failed",
        }.items():
            with self.subTest(arguments):
                self.assertIn(complaint, self.sh(f"cargo sprof {arguments}", status=2))
