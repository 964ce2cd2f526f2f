use std::io;
use std::path::PathBuf;

use sprof_symbolize::Unfit;

/// Each message ends with the remedy, where there is one.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0:?} is not an executable file, nor a command on the PATH")]
    NoProgram(PathBuf),

    #[error("there is no process with the id {0}")]
    NoProcess(i32),

    #[error("{path:?} {reason}")]
    UnfitBinary { path: PathBuf, reason: Unfit },

    #[error("{path:?} {reason}\nIf it only starts the code to profile, name that with --binary.")]
    UnfitProgram { path: PathBuf, reason: Unfit },

    #[error("cannot start {program:?}")]
    Start { program: PathBuf, source: io::Error },

    #[error(
        "this system forbids tracing the program: {0}\n\
         In a container, allow ptrace (Docker: --cap-add=SYS_PTRACE).\n\
         Elsewhere, set the sysctl kernel.yama.ptrace_scope to 1, or for --pid to 0.\n\
         Only root may trace another user's process.\n\
         Recording also fails under a debugger or strace, as a process has only one tracer."
    )]
    TracingForbidden(io::Error),

    #[error(
        "cannot set up the recorder: {0}\n\
         It needs memory that is both writable and executable, which SELinux calls execmem."
    )]
    Setup(io::Error),
}
