use std::io;
use std::path::PathBuf;
use std::process::ExitStatus;

/// Each message ends with the remedy, where there is one.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0:?} is not an executable file, nor a command on the PATH")]
    NoProgram(PathBuf),

    #[error("cannot read {path:?}")]
    Read { path: PathBuf, source: io::Error },

    #[error(
        "{0:?} is not an x86-64 ELF binary\n\
         If it is a script that starts the program to profile, name that with --binary."
    )]
    NotABinary(PathBuf),

    #[error(
        "{0:?} has neither line tables nor pseudo probes\n\
         Build it with the flags that `sprofile flags` prints, such as -gline-tables-only \
         (rustc: `-Cdebuginfo=1`), and do not strip it.\n\
         If it only starts the program to profile, name that with --binary."
    )]
    NoLineTables(PathBuf),

    #[error(
        "{0:?} has line tables, but they do not tell where functions start\n\
         Build it with all the flags that `sprofile flags` prints, such as \
         -fdebug-info-for-profiling (rustc: `-Cdebuginfo=1`)."
    )]
    NoFirstLines(PathBuf),

    #[error(
        "{0:?} has no pseudo probes, which this kind of profile needs\n\
         Build it with `-fpseudo-probe-for-profiling`, or use `--kind line`."
    )]
    NoProbes(PathBuf),

    #[error(
        "{0:?} was not found\n\
         Install LLVM 22's tools (Debian: llvm-22), or give the path of llvm-profgen with --profgen."
    )]
    NoProfgen(PathBuf),

    #[error("cannot start {program:?}")]
    Start { program: PathBuf, source: io::Error },

    #[error(
        "this system forbids tracing the program: {0}\n\
         In a container, allow ptrace and process_vm_readv (Docker: --cap-add=SYS_PTRACE).\n\
         Elsewhere, set the sysctl kernel.yama.ptrace_scope to 1 or 0.\n\
         Recording also fails under a debugger or strace, as a process has only one tracer."
    )]
    TracingForbidden(io::Error),

    #[error(
        "cannot set up the recorder: {0}\n\
         It needs memory that is both writable and executable, which SELinux calls execmem."
    )]
    Setup(io::Error),

    #[error(
        "{0:?} was changed or removed while it was recorded\n\
         Build it first, and record a command that only runs it."
    )]
    BinaryChanged(PathBuf),

    #[error("cannot write scratch files in {folder:?}; set TMPDIR to a folder with room")]
    Scratch { folder: PathBuf, source: io::Error },

    #[error("{program:?} made no profile ({status})\n{messages}")]
    ProfgenFailed { program: PathBuf, status: ExitStatus, messages: String },
}
