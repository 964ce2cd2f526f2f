"""Rust with its C code, through the commands that ship it."""

import json
import re

from harness import UserTest, recipe

WORK = "1500000"
PROGRAM = "target/release/mixed"
NESTED_BUILD = """fn main() {
    let out = std::env::var("OUT_DIR").unwrap();
    let mut cargo = std::process::Command::new(std::env::var("CARGO").unwrap());
    cargo.args(["build", "--release", "--manifest-path=inner/Cargo.toml", "--target-dir", &out]);
    assert!(cargo.status().unwrap().success());
"""


class Shipping(UserTest):
    def setUp(self):
        super().setUp()
        self.require_rustc()
        self.env = {k: v for k, v in self.env.items() if not k.startswith("CARGO_PROFILE_")}
        self.env |= {"CARGO_INSTALL_ROOT": str(self.home / "to"), "CARGO_NET_OFFLINE": "true"}
        self.env["PATH"] += f":{self.home}/to/bin"
        self.enter("mixed", template="mixed")

    def assert_both_languages_were_applied(self, report):
        summary = json.loads(self.sh(f"{report} --json --fail-under 90 --fail-under-time 10"))
        hottest = {it["name"] for it in summary["functions"][:2]}
        self.assertEqual(hottest, {"steps", "mixed::steps_in_rust"})

    def test_cargo_install(self):
        self.sh("cargo install --path .; cp ../to/bin/mixed ../plain")
        script = recipe("With cargo install", "docs/optimizing.md")["sh"]
        self.sh(script.replace("app typical-input'", f"mixed {WORK}' --report reports"))
        self.assert_optimized("../to/bin/mixed", "default.prof")
        self.assert_both_languages_were_applied("sprofile report reports")
        self.assertEqual(self.sh("mixed"), self.sh("../plain"))
        self.assertLess(len(self.read("../to/bin/mixed")), 1.1 * len(self.read("../plain")))

    def test_an_incremental_release_build(self):
        self.env["CARGO_INCREMENTAL"] = "1"
        self.sh(f"sprofile optimize --build 'cargo install --path .' --train 'mixed {WORK}'")
        self.assert_optimized("../to/bin/mixed", "default.prof")

    def test_switching_between_plain_and_optimized_builds_leaves_nothing_stale(self):
        self.sh(f"cargo sprof record -- {WORK}")
        build = "sprofile build --profile default.prof -- cargo build --release"
        for _ in range(2):
            self.sh("cargo build --release")
            self.assertEqual(self.stamps(PROGRAM), {"plain"})
            self.assertEqual(self.sh(build).count("Finished"), 1)
            self.assertIn("sprof: annotating steps.c", self.log.read_text())
            self.assert_optimized(PROGRAM, "default.prof")
            self.assertNotIn("Compiling", self.sh(build))

    def test_c_code_that_sprof_cannot_compile_is_named_with_its_share(self):
        output = self.sh(f"CC=gcc cargo sprof optimize -- {WORK}")
        self.assertRegex(output, "gcc is not clang: sprof needs clang 19.*\n  steps.c\n")
        self.assertNotRegex(output, "sprofile flags|-fpseudo")
        for text in output, self.sh("cargo sprof report"):
            words = " ".join(text.split())
            (optimized,) = re.findall(r"([\d.]+)% of the training's CPU time is in opt", words)
            (left_out,) = re.findall(r"([\d.]+)% in code of mixed [^%]* such as steps", words)
            self.assertTrue(0.1 < float(optimized) / float(left_out) < 10, text)
            self.assertLess(float(optimized) + float(left_out), 100.2)
        self.sh(f"cargo sprof optimize -- {WORK}")
        self.assert_both_languages_were_applied("cargo sprof report")

    def test_a_build_script_may_run_cargo_and_a_library_is_named(self):
        self.sh("cargo new --lib --vcs none inner; echo '[workspace]' >> inner/Cargo.toml")
        self.sh("sed -i '/members/d' Cargo.toml")
        self.sh("printf '[lib]\\ncrate-type = [\"cdylib\"]\\n' >> Cargo.toml")
        self.sh("rm src/main.rs; touch src/lib.rs")
        self.write("build.rs", self.read("build.rs").decode().replace("fn main() {", NESTED_BUILD))
        output = self.sh("cargo sprof build")
        (library,) = re.findall(r"built: (\S*libmixed.so)", output)
        self.assertEqual(self.stamps(library), {"profiling:probe"})

    def test_the_flags_keep_the_mangling_and_the_stripping(self):
        self.sh(f"cargo build --release; cp {PROGRAM} ../plain; cargo sprof record -- {WORK}")
        flags = "sprofile flags --for rustc --format cargo --profile default.prof --report $PWD/r"
        flags = f"$({flags})$'\\x1f'--cfg=users_flag"
        self.sh(f"RUSTC_BOOTSTRAP=1 CARGO_ENCODED_RUSTFLAGS={flags} cargo build --release")
        self.sh("sprofile report r --fail-under 20")
        self.assertLess(len(self.read(PROGRAM)), 1.1 * len(self.read("../plain")))
