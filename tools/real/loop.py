"""Record and optimize a small program with the clang of the LLVM under test, in each profile kind.

With --cargo, do so with the rustc on the path instead, whose LLVM the plugin has to be for.
"""

import json
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from tools import takeover, toolchain
from tools.toolchain import ROOT, llvm, run

C_PROGRAM = ROOT / "install-tests/program"
BUILD = "$CC -O2 -flto=thin -c main.c steps.c && $CC -O2 -flto=thin -fuse-ld=lld *.o -o app"
WORK = "2000000"
ANSWER = "59431\n"
"""What the program prints without an argument."""
LEAST_APPLIED_PERCENT = 50

MANIFEST = '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n[workspace]\n'
RUST_PROGRAM = """\
#[inline(never)]
fn steps(mut n: u64) -> u64 {
    let mut count = 0;
    while n > 1 {
        n = if n % 2 == 0 { std::hint::black_box(n / 2) } else { 3 * n + 1 };
        count += 1;
    }
    count
}

fn main() {
    let limit = std::env::args().nth(1).map_or(1000, |it| it.parse().unwrap());
    println!("{}", (1..limit).map(steps).sum::<u64>());
}
"""


@dataclass(frozen=True)
class Project:
    folder: Path
    plugin: Path

    @property
    def log(self) -> Path:
        return self.folder / "sprof.log"

    def sprofile(self, *arguments: str) -> str:
        env = {"CC": llvm("clang"), "CXX": llvm("clang++"), "SPROF_PLUGIN": str(self.plugin)}
        env |= {"CARGO_TARGET_DIR": str(self.folder / "target"), "SPROF_LOG_FILE": str(self.log)}
        command: list[str | Path] = [self.plugin.with_name("sprofile"), *arguments]
        return run(command, self.folder, env | takeover.LOGGING).stdout

    def judge(self, name: str, program: Path) -> bool:
        """Judge the build that wrote the reports, and clear away its traces."""
        report = json.loads(self.sprofile("report", "reports", "--json"))
        applied, runs = report["applied_percent"], takeover.loader_runs(self.log.read_text())
        is_right = run([program]).stdout == ANSWER
        print(
            f"{name:10} {runs} loader runs in {report['mode']} mode applied {applied:.1f}% "
            f"of the samples; the answer is {'right' if is_right else 'WRONG'}",
            flush=True,
        )
        shutil.rmtree(self.folder / "reports")
        self.log.unlink()
        return is_right and runs > 0 and bool(applied >= LEAST_APPLIED_PERCENT)


def in_one_command(project: Project, kind: str) -> bool:
    commands = [f"--build={BUILD}", f"--train=./app {WORK}"]
    project.sprofile("optimize", f"--kind={kind}", "--report=reports", *commands)
    return project.judge(kind, project.folder / "app")


def step_by_step(project: Project, kind: str) -> bool:
    build = ["--", "sh", "-c", BUILD]
    project.sprofile("build", "--kind=probe", *build)
    project.sprofile("record", f"--kind={kind}", "--output=new.prof", "--", "./app", WORK)
    project.sprofile("build", "--profile=new.prof", "--report=reports", *build)
    return project.judge(kind, project.folder / "app")


def with_clang(project: Project) -> bool:
    shutil.copytree(C_PROGRAM, project.folder, dirs_exist_ok=True)
    verdicts = [in_one_command(project, kind) for kind in ("line", "probe")]
    verdicts += [step_by_step(project, kind) for kind in ("cs", "preinlined")]
    return all(verdicts)


def with_cargo(project: Project) -> bool:
    (project.folder / "src").mkdir()
    (project.folder / "src/main.rs").write_text(RUST_PROGRAM)
    (project.folder / "Cargo.toml").write_text(MANIFEST)
    project.sprofile("cargo", "optimize", "--report=reports", "--", WORK)
    (program,) = project.folder.glob("target/sprof/optimized/*/release/app")
    return project.judge(run(["rustc", "--version"]).stdout.split(" (")[0], program)


def main() -> bool:
    parser = toolchain.argument_parser(__doc__)
    parser.add_argument("--cargo", action="store_true", help="optimize a Rust program")
    args = parser.parse_args()
    takeover.require_takeover(args.plugin)
    with tempfile.TemporaryDirectory() as folder:
        return (with_cargo if args.cargo else with_clang)(Project(Path(folder), args.plugin))


if __name__ == "__main__":
    toolchain.exit_with(main)
