"""`scripts/bench`: the measurements behind the figures of the manual."""

from tools import commands, toolchain
from tools.bench import gain, report
from tools.bench.loader import rows
from tools.bench.matching import tables
from tools.bench.record import parts
from tools.bench.weights import figures

COMMANDS = {
    "gain": gain,
    "loader": rows,
    "matching": tables,
    "weights": figures,
    "record": parts,
    "report": report,
}
toolchain.exit_with(lambda: commands.dispatch("scripts/bench", COMMANDS))
