"""Turn a seed into input files and the arguments for `opt`."""

from pathlib import Path

from tools.differential import host, names
from tools.differential.dice import Dice
from tools.differential.encoding import write_profile
from tools.differential.history import choose_history
from tools.differential.ir import module_text
from tools.differential.plan import Plan, Probes, choose_plan
from tools.differential.probes import adopt_probes
from tools.differential.program_generator import generate_program
from tools.differential.replay import replay_text
from tools.differential.sampling import sample_program
from tools.toolchain import llvm, run

MODULE, REMAPPING, REPLAY = "case.ll", "case.remap", "case.replay"
REMARKS = "remarks.yaml"
REMARK_PASSES = "sample-profile|pgo-icall-prom|misexpect"
TIME_LIMIT = 20
"""In seconds, for one run of `opt`."""


def write_case(seed: int, folder: Path) -> list[str]:
    """Write the inputs into `folder`, and return the arguments that `opt` takes there."""
    dice = Dice(seed)
    plan = choose_plan(dice)
    program = generate_program(dice, plan)
    (folder / MODULE).write_text(host.spelling_of(module_text(program)))
    if plan.probes is Probes.INSERTED:
        instrument = [llvm("opt"), "-passes=pseudo-probe", "-S", MODULE]
        adopt_probes(program, run(instrument, folder, timeout=TIME_LIMIT).stdout)
    samples = sample_program(dice, plan, program, choose_history(dice, plan, program))
    profile = write_profile(dice, plan, program, samples, folder)

    # A pipeline takes its files from its own options, and else from those of the pass.
    through_pipeline = plan.standard_pipeline and "sample-profile" not in plan.passes
    prefix = "" if through_pipeline and dice.chance(0.8) else "sample-"
    arguments = [MODULE, "-S", f"-passes={plan.passes}", f"-{prefix}profile-file={profile}"]
    if plan.remapped:
        (folder / REMAPPING).write_text(names.REMAPPING)
        arguments.append(f"-{prefix}profile-remapping-file={REMAPPING}")
    if plan.replayed:
        (folder / REPLAY).write_text(replay_text(dice, plan, program))
        arguments.append(f"-sample-profile-inline-replay={REPLAY}")
    arguments += [f"-{name}={value}" for name, value in plan.flags.items()]
    return arguments + _output_options(dice, plan)


def _output_options(dice: Dice, plan: Plan) -> list[str]:
    options = []
    if dice.chance(0.8):
        options += [f"-pass-remarks-output={REMARKS}", f"-pass-remarks-filter={REMARK_PASSES}"]
    if dice.chance(0.15):
        options += [f"-pass-remarks={REMARK_PASSES}", f"-pass-remarks-analysis={REMARK_PASSES}"]
    if options and dice.chance(0.3):
        options.append("-pass-remarks-with-hotness")
    if not plan.standard_pipeline and dice.chance(0.2) and plan.probes is not Probes.INSERTED:
        # Later passes walk use lists, so their order reaches the object code. LLVM inserts
        # probes in the order of their blocks' addresses, which loading a plugin changes.
        options.append("-preserve-ll-uselistorder")
    return options
