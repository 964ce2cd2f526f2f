"""Build one generated program, plainly or through `sprofile build` as `optimize` does."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tools import takeover
from tools.answers import outlines
from tools.toolchain import Command, llvm, quoted, run

_SECONDS = 300
_KINDS = {
    "line": ("-fdebug-info-for-profiling", "add-discriminators", outlines.by_lines),
    "probe": ("-fpseudo-probe-for-profiling", "pseudo-probe", outlines.by_probes),
}
"""For each kind of profile, the flag and the pass that mark its locations, and their reader."""


@dataclass(frozen=True)
class Build:
    folder: Path
    compiler: list[str]
    link_flags: list[str]
    sources: list[str]
    """The shared library comes last."""

    def make(self, name: str, wrapper: Command = (), flags: Sequence[str] = ()) -> str:
        """Return the log, and leave a script that builds the same again."""
        script = "".join(f"{quoted(it)}\n" for it in self._commands(name, flags))
        (self.folder / f"{name}.sh").write_text(quoted([*wrapper, "sh", "-ec", script]) + "\n")
        # sprofile keeps a record of each folder that it builds in, which should go with the case.
        variables = takeover.LOGGING | {"XDG_CACHE_HOME": str(self.folder / "cache")}
        return run(["sh", f"{name}.sh"], self.folder, variables, _SECONDS).stderr

    def answers(self, name: str) -> dict[str, str]:
        """Return what each scene printed, unless it crashed."""
        words = run([f"./{name}"], self.folder, timeout=_SECONDS).stdout.split()
        return dict(zip(words[::2], words[1::2], strict=True))

    def outlines(self, kind: str) -> dict[str, outlines.Outline]:
        flag, marker, read = _KINDS[kind]
        front_end = ["-gline-tables-only", flag, "-Xclang=-disable-llvm-passes", "-emit-llvm"]
        run([*self.compiler, *front_end, "-fno-lto", "-c", *self.sources], self.folder)
        functions: dict[str, outlines.Outline] = {}
        for source in self.sources:
            opt = [llvm("opt"), f"-passes={marker}", "-S", f"{Path(source).stem}.bc"]
            functions |= read(run(opt, self.folder).stdout)
        return functions

    def _commands(self, name: str, flags: Sequence[str]) -> list[Command]:
        *own, library = (f"{Path(source).stem}.o" for source in self.sources)
        compiler = [*self.compiler, *flags]
        link = [*compiler, *self.link_flags]
        return [
            [*compiler, "-c", *self.sources[:-1]],
            [*compiler, "-fPIC", "-c", self.sources[-1]],
            [*link, "-shared", library, "-o", f"{name}.so"],
            [*link, *own, f"./{name}.so", "-lm", "-o", name],
        ]
