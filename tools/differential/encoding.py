"""Store a case's profile in one of the formats that the loader reads."""

from pathlib import Path

from tools.differential import host
from tools.differential.dice import Dice
from tools.differential.gcc_format import gcc_profile
from tools.differential.plan import Plan
from tools.differential.program import Program
from tools.differential.sampling import Samples
from tools.differential.text_format import profile_text
from tools.toolchain import llvm, run

TEXT, BINARY, SYMBOLS = "case.prof", "case.bin", "symbols.txt"

EXTENSIBLE_OPTIONS = {
    "--use-md5": 0.3,
    "--compress-all-sections": 0.25,
    "--gen-partial-profile": 0.1,
    "--extbinary-write-vtable-type-prof": 0.15,
    "--sample-profile-format-version=104": 0.2,
    f"--prof-sym-list={SYMBOLS}": 0.3,
}


def write_profile(
    dice: Dice, plan: Plan, program: Program, profile: list[Samples], folder: Path
) -> str:
    """Return the name of the file to load. The text form is always there, for people to read."""
    (folder / TEXT).write_text(profile_text(dice, plan, profile))
    odds = {"text": 5.0, "extbinary": 4.0}
    if not (plan.probe_based or plan.contexts or plan.preinlined):
        odds |= {"binary": 1.5, "gcc": 0.7}
    match dice.weighted(odds):
        case "text":
            return TEXT
        case "gcc":
            (folder / BINARY).write_bytes(gcc_profile(profile))
        case "binary":
            _convert(["--binary"], folder)
        case _:
            symbols = [symbol for symbol in program.functions if dice.chance(0.7)]
            (folder / SYMBOLS).write_text("".join(f"{name}\n" for name in [*symbols, "lib3"]))
            _convert(_extensible_options(dice, plan), folder)
    return BINARY


def _extensible_options(dice: Dice, plan: Plan) -> list[str]:
    options = [it for it, rate in EXTENSIBLE_OPTIONS.items() if host.has(it) and dice.chance(rate)]
    if host.has("split-layout") and not plan.contexts and dice.chance(0.2):
        options.append("--split-layout")
    if plan.flow_sensitive and dice.chance(0.8):
        options.append("--profile-isfs")
    return ["--extbinary", *options]


def _convert(options: list[str], folder: Path) -> None:
    run([llvm("llvm-profdata"), "merge", "--sample", *options, TEXT, "-o", BINARY], folder)
