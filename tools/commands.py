"""The command line that `scripts/bench` and `scripts/compare` share.

A subcommand is a module with a docstring, a `main(args)` that returns whether its checks held, and
optionally an `add_options(parser)`. Besides its own options, `args` has `plugin`, the `sprofile`
beside it, `jobs`, and a `pool` of that many threads.
"""

import argparse
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import ModuleType

from tools.takeover import require_takeover
from tools.toolchain import TARGET, add_jobs_option


def dispatch(name: str, commands: Mapping[str, ModuleType]) -> bool:
    parser = argparse.ArgumentParser(name)
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for command, module in commands.items():
        text, layout = module.__doc__ or "", argparse.RawDescriptionHelpFormatter
        own = subparsers.add_parser(
            command, help=text.partition("\n")[0], description=text, formatter_class=layout
        )
        plugin = TARGET / "release/libsprof.so"
        own.add_argument("--plugin", type=Path, default=plugin, help="default: the release build")
        add_jobs_option(own)
        own.set_defaults(main=module.main)
        if hasattr(module, "add_options"):
            module.add_options(own)
    args = parser.parse_args()
    args.plugin = args.plugin.resolve()
    args.sprofile = args.plugin.with_name("sprofile")
    require_takeover(args.plugin)
    with ThreadPoolExecutor(args.jobs) as args.pool:
        return bool(args.main(args))
