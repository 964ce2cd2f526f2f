"""Compile and link a staged program, with LLVM's passes or with the plugin's."""

from concurrent.futures import Executor
from dataclasses import dataclass
from pathlib import Path

from tools import takeover
from tools.real.programs import Subject
from tools.toolchain import EXACT, Command, ToolError, clang_plugin_flags, llvm, quoted, run

LTO_FLAGS = {"none": (), "thin": ("-flto=thin",), "full": ("-flto=full",)}


@dataclass(frozen=True)
class Build:
    subject: Subject
    folder: Path
    plugin: Path | None = None
    lto: str = "none"
    use_profile: bool = True
    reports: Path | None = None

    @property
    def output(self) -> Path:
        loader = "plugin" if self.plugin else "built-in" if self.use_profile else "no-profile"
        return self.folder / f"{loader}-lto-{self.lto}"

    def object_file(self, source: str) -> Path:
        return self.output / Path(source).with_suffix(".o").name

    def compile_command(self, source: str) -> list[str]:
        plugin = clang_plugin_flags(self.plugin) if self.plugin else []
        plugin += [word for option in self._plugin_options() for word in ("-mllvm", option)]
        return [*self._clang(), *self.subject.flags, *plugin, "-c", source]

    def compile(self, sources: list[str], pool: Executor) -> list[Path]:
        def compile_one(source: str) -> Path:
            self._run([*self.compile_command(source), "-o", self.object_file(source)])
            return self.object_file(source)

        self.output.mkdir(exist_ok=True)
        return list(pool.map(compile_one, sources))

    def link(self, objects: list[Path], threads: int = 1) -> Path:
        binary = self.output / f"{self.subject.program.name}-{threads}"
        command: list[str | Path] = [*self._clang(), *self.subject.flags, "-fuse-ld=lld"]
        command += [*objects, "-lm", "-o", binary]
        if self.lto == "none":
            run(command, self.folder)
            return binary
        command.append(f"-Wl,--thinlto-jobs={threads}")
        if self.plugin:
            command += ["-Xlinker", f"--load-pass-plugin={self.plugin}"]
            # lld parses LLVM's options before it loads a pass plugin.
            for option in (f"-load={self.plugin}", *self._plugin_options()):
                command += ["-Xlinker", f"-mllvm={option}"]
        self._run(command)
        return binary

    def write_indexes(self, objects: list[Path]) -> None:
        """Run the serial step of distributed ThinLTO, which puts an index beside each object."""
        run(
            [*self._clang(), "-fuse-ld=lld", "-Wl,--thinlto-index-only", *objects, "-lm"],
            self.folder,
        )

    def back_end(self, bitcode: Path) -> Path:
        """Compile one module of distributed ThinLTO to machine code."""
        native = self.output / f"{bitcode.stem}.native.o"
        command = [*self.compile_command(f"-fthinlto-index={bitcode}.thinlto.bc"), "-fno-lto"]
        self._run([*command, "-xir", bitcode, "-o", native])
        return native

    def _plugin_options(self) -> list[str]:
        report = [f"-sprof-report={self.reports}"] if self.reports else []
        return [EXACT, *report] if self.plugin else []

    def report(self, *options: str | Path) -> str:
        """Return the output of `sprofile report`, from the command beside the plugin."""
        if not (self.plugin and self.reports):
            raise ToolError("this build writes no reports")
        return run([self.plugin.with_name("sprofile"), "report", self.reports, *options]).stdout

    def _clang(self) -> list[str]:
        command = [llvm(self.subject.program.compiler), *LTO_FLAGS[self.lto]]
        if self.use_profile:
            command.append(f"-fprofile-sample-use={self.subject.staged_profile}")
        return command

    def _run(self, command: Command) -> None:
        log = run(command, self.folder, takeover.LOGGING).stderr
        if not self.plugin:
            return
        if not takeover.loader_runs(log):
            raise ToolError(f"the plugin's loader did not run in {quoted(command)}")
        if (reads := takeover.profile_reads(log)) != 1:
            raise ToolError(f"the profile was read {reads} times, not once, in {quoted(command)}")


def differing(left: list[Path], right: list[Path]) -> list[str]:
    """Name the files of `right` that are not the same as their partners."""
    return [b.name for a, b in zip(left, right, strict=True) if a.read_bytes() != b.read_bytes()]
