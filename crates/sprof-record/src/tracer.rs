//! Starts the program and keeps it running as if it were not traced, but for brief stops.
//!
//! The program gets no breakpoints, no signals of ours and no changes to its memory. When the
//! tracing thread ends, in whatever way, Linux lets all remaining threads run on.

mod repair;
mod signals;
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

use nix::libc::{self, user_regs_struct as Regs};
use nix::sys::ptrace::{self, Options};
use nix::sys::signal::{self, Signal};
use nix::sys::wait::waitpid;
use nix::unistd::Pid;

use crate::replay::Registers;
use crate::{Error, procfs};
use repair::Repair;
use signals::{ENDING_SIGNALS, Relay, SUSPENDING_SIGNALS};
pub use signals::{HeldSignals, die_of};
use sys::{HeldChild, Received, Resume};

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

    /// Stops a thread, unless something else happens to it first. `resume` has to follow.
    pub fn stop(&mut self, tid: Pid) -> Option<Regs> {
        ptrace::interrupt(tid).ok()?;
        self.await_stop(tid)
    }

    fn await_stop(&mut self, tid: Pid) -> Option<Regs> {
        let deadline = Instant::now() + STOP_PATIENCE;
        while !self.has_ended() && Instant::now() < deadline {
            match self.serve_one(deadline, Some(tid)) {
                Served::Held => {
                    let regs = ptrace::getregs(tid).ok().filter(is_64_bit);
                    if regs.is_none() {
                        self.resume(tid);
                    }
                    return regs;
                }
                Served::Missed => break,
                Served::Other => {}
            }
        }
        None
    }

    /// Lets a stopped thread go for about that long, and returns it stopped, as `stop` does, with
    /// the processor time that it got.
    pub fn run_briefly(&mut self, tid: Pid, run: Duration) -> Option<(Regs, Duration)> {
        let time = || procfs::processor_time(tid).unwrap_or_default();
        // First it only goes through the motions, whose cost swings with the machine's load.
        let at_first = time();
        let _ = ptrace::interrupt(tid);
        self.resume(tid);
        self.await_stop(tid)?;
        let after_motions = time();

        self.resume(tid);
        std::thread::sleep(run);
        let regs = self.stop(tid)?;
        let motions = after_motions.saturating_sub(at_first);
        Some((regs, time().saturating_sub(after_motions + motions)))
    }

    pub fn resume(&mut self, tid: Pid) {
        self.pass_on(tid, 0);
    }

    /// The processor time that a stopped thread has had since the last call.
    pub fn claim_time(&mut self, tid: Pid) -> Option<Duration> {
        let total = procfs::processor_time(tid)?;
        let claimed = std::mem::replace(&mut self.threads.get_mut(&tid)?.time_claimed, total);
        Some(total.saturating_sub(claimed))
    }

    /// Deals with one event, or waits for one.
    fn serve_one(&mut self, deadline: Instant, awaited: Option<Pid>) -> Served {
        let Some((tid, status)) = sys::poll_threads() else {
            for signal in self.relay.take_due() {
                self.signal_program(signal);
            }
            let timeout = deadline.saturating_duration_since(Instant::now());
            if let Some(received) = self.signals.take(timeout) {
                self.on_own_signal(received);
            }
            return Served::Other;
        };
        let is_plain_stop = status >> 8 == libc::SIGTRAP | libc::PTRACE_EVENT_STOP << 8;
        if awaited == Some(tid) && is_plain_stop {
            return Served::Held;
        }
        self.on_status(tid, status);
        if awaited == Some(tid) { Served::Missed } else { Served::Other }
    }

    fn on_status(&mut self, tid: Pid, status: c_int) {
        if !libc::WIFSTOPPED(status) {
            self.threads.remove(&tid);
            if tid == self.child.pid {
                self.status = Some(ExitStatus::from_raw(status));
            }
            return;
        }
        self.generations += 1;
        let (generation, may_go_on) = (self.generations, !self.has_ended());
        let new_thread = || Thread { generation, ..Thread::default() };
        let thread = self.threads.entry(tid).or_insert_with(new_thread);
        let (event, signal) = (status >> 16, libc::WSTOPSIG(status));
        if signal == libc::SIGTRAP | 0x80 {
            thread.repair.on_system_call(tid, may_go_on);
            return sys::resume(tid, thread.repair.resumption(), 0);
        }
        thread.repair.suspend(tid);
        match event {
            0 => self.on_program_signal(tid, signal),
            libc::PTRACE_EVENT_STOP => self.on_job_control(tid, signal != libc::SIGTRAP),
            libc::PTRACE_EVENT_EXEC => {
                // The thread that called `exec` has taken the id of its process.
                let former = ptrace::getevent(tid).map_or(tid, |id| Pid::from_raw(id as i32));
                let time_claimed = procfs::processor_time(tid).unwrap_or_default();
                self.threads.remove(&former);
                self.ended.push((former, Duration::ZERO));
                self.threads.insert(tid, Thread { time_claimed, ..new_thread() });
                sys::resume(tid, Resume::Freely, 0);
            }
            libc::PTRACE_EVENT_EXIT => {
                let left = self.claim_time(tid).unwrap_or_default();
                self.ended.push((tid, left));
                sys::resume(tid, Resume::Freely, 0);
            }
            _ => sys::resume(tid, Resume::Freely, 0),
        }
    }

    /// Resumes a thread with a signal, or without for 0.
    fn pass_on(&mut self, tid: Pid, signal: c_int) {
        let may_go_on = !self.has_ended();
        let repair = &mut self.threads.entry(tid).or_default().repair;
        let is_harmless = || signal != libc::SIGPIPE && !procfs::has_handler(tid, signal);
        repair.begin(tid, || may_go_on && (signal == 0 || is_harmless()));
        sys::resume(tid, repair.resumption(), signal);
    }

    fn on_job_control(&mut self, tid: Pid, is_suspended: bool) {
        match is_suspended {
            true => sys::resume(tid, Resume::Stopped, 0),
            false => self.resume(tid),
        }
        if tid == self.child.pid {
            self.program_is_suspended = is_suspended;
            self.follow_suspension();
        }
    }

    fn on_program_signal(&mut self, tid: Pid, signal: c_int) {
        if HeldSignals::is_relayed(signal)
            && self.image(tid).is_some_and(|Image(process, _)| process == self.child.pid)
            && let Some(received) = ptrace::getsiginfo(tid).ok().as_ref().and_then(Received::of)
        {
            self.relay.on_delivery(received);
        }
        self.pass_on(tid, signal);
    }

    fn signal_program(&self, signal: Signal) {
        if !self.has_ended() {
            let _ = signal::kill(self.child.pid, signal);
        }
    }

    fn on_own_signal(&mut self, received @ Received { signal, sender }: Received) {
        if signal == Signal::SIGCHLD {
            return;
        }
        // One that the program sends is meant for its own group, or for its parent.
        if !sender.is_some_and(|sender| self.threads.contains_key(&sender)) {
            // The terminal signals the whole group, but of a hang-up only the session's leader.
            let went_to_group = sender.is_none() && signal != Signal::SIGHUP;
            if !went_to_group && !procfs::is_pending(self.child.pid, signal as c_int) {
                self.relay.on_own(received);
            }
            self.interrupted |= ENDING_SIGNALS.contains(&signal);
        }
        self.asked_to_suspend |= SUSPENDING_SIGNALS.contains(&signal);
        self.asked_to_suspend &= signal != Signal::SIGCONT;
        self.follow_suspension();
    }

    /// After Ctrl-Z the shell waits for the recorder to stop, but the program has to go first.
    fn follow_suspension(&mut self) {
        if self.asked_to_suspend && self.program_is_suspended {
            self.asked_to_suspend = false;
            let _ = signal::raise(Signal::SIGSTOP);
        }
    }
}

enum Served {
    /// The awaited thread has stopped as asked.
    Held,
    /// Something else happened to the awaited thread.
    Missed,
    Other,
}

fn is_64_bit(regs: &Regs) -> bool {
    const USER_CODE_SEGMENT: u64 = 0x33;
    regs.cs == USER_CODE_SEGMENT
}

/// The system call that the thread is coming out of.
pub fn system_call(regs: &Regs) -> Option<i64> {
    Some(regs.orig_rax as i64).filter(|&call| call >= 0)
}

pub fn will_restart(regs: &Regs) -> bool {
    system_call(regs).is_some() && (-516..=-512).contains(&(regs.rax as i64))
}

/// Completes the registers of a stopped thread.
pub fn registers(tid: Pid, regs: &Regs) -> Option<Registers> {
    let Regs {
        rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15, ..
    } = *regs;
    Some(Registers {
        general: [rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15],
        rip: regs.rip,
        flags: regs.eflags,
        fs_base: regs.fs_base,
        vector: sys::vector_state(tid).ok()?,
    })
}
