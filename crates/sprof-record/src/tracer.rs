//! Starts the program and keeps it running as if it were not traced, but for brief stops.
//!
//! The program gets no breakpoints, no signals of ours and no changes to its memory. When the
//! tracing thread ends, in whatever way, Linux lets all remaining threads run on.

mod events;
pub mod registers;
mod repair;
mod signals;
mod stops;
mod sys;

use std::collections::BTreeMap;
use std::ffi::{CString, OsString, c_int};
use std::io;
use std::ops::Bound::{Excluded, Unbounded};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use nix::sys::ptrace::{self, Options};
use nix::sys::signal::{self, Signal};
use nix::sys::wait::waitpid;
use nix::unistd::Pid;

use crate::{Error, procfs};
use repair::Repair;
use signals::{ENDING_SIGNALS, Relay};
pub use signals::{HeldSignals, die_of};
use sys::HeldChild;
pub use sys::read_own_memory;

/// A thread that takes longer to stop is deep in the kernel, and not worth the wait.
const STOP_PATIENCE: Duration = Duration::from_millis(200);
/// Bounds the search for a runnable thread in a program with thousands of idle ones.
const THREADS_PER_SEARCH: usize = 64;

/// A process between two calls of `exec`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Image(Pid, u64);

#[derive(Default)]
struct Thread {
    repair: Repair,
    process: Option<Pid>,
    /// Tells this program from the earlier ones of the process, and from those of its id.
    generation: u64,
    time_claimed: Duration,
}

pub struct Outcome {
    pub status: ExitStatus,
    /// Whether the user asked for the end, as with Ctrl-C.
    pub interrupted: bool,
}

pub struct Tracer<'a> {
    signals: &'a HeldSignals,
    relay: Relay,
    child: HeldChild,
    threads: BTreeMap<Pid, Thread>,
    generations: u64,
    last_chosen: Pid,
    /// The threads that have ended, each with the processor time that was left to claim.
    pub ended: Vec<(Pid, Duration)>,
    status: Option<ExitStatus>,
    interrupted: bool,
    program_is_suspended: bool,
    asked_to_suspend: bool,
}

impl<'a> Tracer<'a> {
    pub fn launch(
        program: &Path,
        command: &[OsString],
        signals: &'a HeldSignals,
    ) -> Result<Self, Error> {
        let cannot_start = |source| Error::Start { program: program.into(), source };
        let fork = || {
            let arguments = command.iter().map(|argument| CString::new(argument.as_bytes()));
            let arguments: Vec<_> = arguments.collect::<Result<_, _>>()?;
            let program = CString::new(program.as_os_str().as_bytes())?;
            HeldChild::fork(&program, &arguments, &signals.earlier_mask)
        };
        let mut child = fork().map_err(cannot_start)?;
        let pid = child.pid;
        let options = Options::PTRACE_O_TRACECLONE
            | Options::PTRACE_O_TRACEFORK
            | Options::PTRACE_O_TRACEVFORK
            | Options::PTRACE_O_TRACEEXEC
            | Options::PTRACE_O_TRACEEXIT
            | Options::PTRACE_O_TRACESYSGOOD;
        if let Err(errno) = ptrace::seize(pid, options).and_then(|()| procfs::check_access(pid)) {
            let _ = signal::kill(pid, Signal::SIGKILL);
            let _ = waitpid(pid, None);
            return Err(Error::TracingForbidden(errno.into()));
        }
        child.release().map_err(cannot_start)?;
        Ok(Self {
            signals,
            relay: Relay::default(),
            child,
            threads: BTreeMap::new(),
            generations: 0,
            last_chosen: pid,
            ended: Vec::new(),
            status: None,
            interrupted: false,
            program_is_suspended: false,
            asked_to_suspend: false,
        })
    }

    pub fn has_ended(&self) -> bool {
        self.status.is_some()
    }

    /// Waits for the program to end. Processes that outlive it are left to run.
    pub fn finish(mut self) -> io::Result<Outcome> {
        let status = loop {
            match self.status {
                Some(status) => break status,
                None => self.serve_for(STOP_PATIENCE),
            }
        };
        let is_borrowed = |thread: &Thread| matches!(thread.repair, Repair::Transfer { .. });
        for (&tid, _) in self.threads.iter().filter(|(_, thread)| is_borrowed(thread)) {
            let _ = ptrace::interrupt(tid);
        }
        let deadline = Instant::now() + STOP_PATIENCE;
        while self.threads.values().any(is_borrowed) && Instant::now() < deadline {
            self.serve_one(deadline, None);
        }
        while let Some(received) = self.signals.take(Duration::ZERO) {
            self.interrupted |= ENDING_SIGNALS.contains(&received.signal);
        }
        let is_crash = |number| ENDING_SIGNALS.iter().all(|&signal| signal as c_int != number);
        let interrupted = self.interrupted && !status.signal().is_some_and(is_crash);
        let outcome = Outcome { status, interrupted };
        self.child.failure().map_or(Ok(outcome), Err)
    }

    /// Lets the program run for that long, or until it ends.
    pub fn serve_for(&mut self, time: Duration) {
        let deadline = Instant::now() + time;
        loop {
            self.serve_one(deadline, None);
            if self.has_ended() || Instant::now() >= deadline {
                return;
            }
        }
    }

    /// Picks the runnable threads in turn. Those that sleep are never disturbed.
    pub fn next_runnable(&mut self, mut wanted: impl FnMut(Pid, Image) -> bool) -> Option<Pid> {
        let later = self.threads.range((Excluded(self.last_chosen), Unbounded));
        let in_turn = later.chain(self.threads.range(..=self.last_chosen));
        let candidates: Vec<Pid> = in_turn.map(|(&tid, _)| tid).take(THREADS_PER_SEARCH).collect();
        candidates.into_iter().find(|&tid| {
            self.last_chosen = tid;
            matches!(self.threads[&tid].repair, Repair::None)
                && procfs::is_runnable(tid)
                && self.image(tid).is_some_and(|image| wanted(tid, image))
        })
    }

    pub fn image(&mut self, tid: Pid) -> Option<Image> {
        let thread = self.threads.get_mut(&tid)?;
        thread.process = thread.process.or_else(|| procfs::process_of(tid));
        let process = thread.process?;
        Some(Image(process, self.threads.get(&process)?.generation))
    }

    /// The processor time that a stopped thread has had since the last call.
    pub fn claim_time(&mut self, tid: Pid) -> Option<Duration> {
        let total = procfs::processor_time(tid)?;
        let claimed = std::mem::replace(&mut self.threads.get_mut(&tid)?.time_claimed, total);
        Some(total.saturating_sub(claimed))
    }
}
