//! Stops threads for a moment, and lets them go as they were.
//!
//! A thread is traced only while it is sampled. So signals, forks and all that sleeps are as they
//! would be without a recorder. The program gets no breakpoints, no signals of ours and no changes
//! to its memory. When the tracing thread ends, in whatever way, Linux lets all its threads go.

mod crowd;
pub mod registers;
mod transfer;

use std::ffi::c_int;
use std::io;
use std::time::{Duration, Instant};

use nix::libc::{self, user_regs_struct as Regs};
use nix::sys::ptrace::{self, Options};
use nix::unistd::Pid;
use rustc_hash::FxHashMap;

use crate::proc::{self, Memory, Thread};
use crate::sys::{self, Resume};
pub use crowd::Crowd;
use registers::{
    ERESTARTNOHAND, is_64_bit, is_entering_call, system_call, was_interrupted, will_restart,
};

/// A thread that takes longer to stop is deep in the kernel, and not worth the wait.
const STOP_PATIENCE: Duration = Duration::from_millis(100);
/// How long a thread that is still busy may take to reach or to leave a system call.
const CALL_PATIENCE: Duration = Duration::from_millis(50);
/// How often to look whether that thread has fallen asleep instead.
const CALL_CHECK: Duration = Duration::from_micros(300);
/// How long the end of a recording waits for a transfer to be finished.
const FINAL_PATIENCE: Duration = Duration::from_secs(10);

/// The stops that the tracer asks for, as they show in a wait status.
const INTERRUPT_STOP: c_int = libc::SIGTRAP | libc::PTRACE_EVENT_STOP << 8;
const SYSTEM_CALL_STOP: c_int = libc::SIGTRAP | 0x80;

enum State {
    /// It was asked to stop. That disturbs a system call, so it cannot be let go before.
    Stopping {
        since: Instant,
    },
    Held,
    /// It runs on to its next system call, and may be let go at any time.
    Loose,
    /// It makes a call for the rest of a transfer. `result` is what the program is to see so far.
    Finishing {
        result: Box<Regs>,
    },
}

pub struct Tracer<'a> {
    threads: FxHashMap<Thread, State>,
    crowd: &'a Crowd,
    /// Whether a thread has ended while it was traced.
    has_lost_one: bool,
    /// For how long the tracer has waited for threads that slept of their own accord.
    pub idle_time: Duration,
}

impl<'a> Tracer<'a> {
    pub fn new(crowd: &'a Crowd) -> Self {
        Self {
            threads: FxHashMap::default(),
            crowd,
            has_lost_one: false,
            idle_time: Duration::ZERO,
        }
    }

    /// Stops a thread, unless something else happens to it first. `release` has to follow.
    pub fn stop(&mut self, thread: Thread) -> Option<Regs> {
        self.seize(thread).then(|| self.await_stop(thread))?
    }

    /// Stops all the threads at once, which frees their processors.
    pub fn stop_all(&mut self, threads: &[Thread]) -> Vec<Option<Regs>> {
        self.crowd.set(threads);
        let seized = Vec::from_iter(threads.iter().map(|&it| is_runnable(it) && self.seize(it)));
        self.crowd.set(&[]);
        let stop = |(&thread, is_seized): (_, bool)| is_seized.then(|| self.await_stop(thread))?;
        threads.iter().zip(seized).map(stop).collect()
    }

    fn seize(&mut self, thread: Thread) -> bool {
        let is_seized = !self.threads.contains_key(&thread)
            && ptrace::seize(thread.id, Options::PTRACE_O_TRACESYSGOOD).is_ok();
        if is_seized {
            self.interrupt(thread);
        }
        is_seized
    }

    fn interrupt(&mut self, thread: Thread) {
        let _ = ptrace::interrupt(thread.id);
        self.threads.insert(thread, State::Stopping { since: Instant::now() });
    }

    fn await_stop(&mut self, thread: Thread) -> Option<Regs> {
        let regs = self.wait_for(thread, INTERRUPT_STOP, STOP_PATIENCE).filter(is_64_bit);
        if regs.is_none() {
            self.release(thread);
        }
        regs
    }

    /// Holds the thread if its next stop is the `awaited` one and comes in time.
    fn wait_for(&mut self, thread: Thread, awaited: c_int, patience: Duration) -> Option<Regs> {
        let (deadline, news) = (Instant::now() + patience, sys::signal_set(libc::SIGCHLD));
        loop {
            match self.poll(thread) {
                Some(stop) if stop == awaited => {
                    self.threads.insert(thread, State::Held);
                    return ptrace::getregs(thread.id).ok();
                }
                Some(stop) => {
                    self.on_stop(thread, stop);
                    return None;
                }
                None if !self.threads.contains_key(&thread) => return None,
                None => {
                    sys::wait_for_signal(&news, deadline.checked_duration_since(Instant::now())?)
                }
            };
        }
    }

    /// Returns the thread's stop if it has one, and forgets it if it has ended.
    fn poll(&mut self, thread: Thread) -> Option<c_int> {
        match sys::peek(Some(thread.id)) {
            Ok(None) => None,
            Ok(Some(change)) if !change.is_end() => {
                (change.code == libc::CLD_TRAPPED).then_some(change.status)
            }
            ended => {
                // The end of a process is for its parent to take, which may be the recorder.
                if let Ok(Some(change)) = ended
                    && thread.stat().is_some_and(|it| {
                        thread.id != thread.process || it.ppid != Pid::this().as_raw()
                    })
                {
                    sys::acknowledge(change);
                }
                self.threads.remove(&thread);
                self.has_lost_one = true;
                None
            }
        }
    }

    /// Lets a held thread go for about that long, and returns it held outside a system call.
    pub fn run_briefly(&mut self, thread: Thread, run: Duration) -> Option<Regs> {
        sys::resume(thread.id, Resume::Traced, 0);
        std::thread::sleep(run);
        self.interrupt(thread);
        self.await_stop(thread).filter(|regs| system_call(regs).is_none())
    }

    /// Like `run_briefly`, but also returns the processor time that the thread got.
    pub fn run_timed(&mut self, thread: Thread, run: Duration) -> Option<(Regs, Duration)> {
        let time = || Duration::from_nanos(thread.schedule().map_or(0, |it| it.sum_exec_runtime));
        // First it only goes through the motions, whose cost swings with the machine's load.
        let at_first = time();
        self.interrupt(thread);
        sys::resume(thread.id, Resume::Traced, 0);
        self.await_stop(thread)?;
        let after_motions = time();
        let regs = self.run_briefly(thread, run)?;
        let motions = after_motions.saturating_sub(at_first);
        Some((regs, time().saturating_sub(after_motions + motions)))
    }

    /// Lets a held thread go through its next system call, and returns it held. If the call is
    /// disturbed, or sleeps for longer than the `patience` that is left, the thread runs on.
    pub fn run_through_system_call(
        &mut self,
        thread: Thread,
        patience: &mut Duration,
    ) -> Option<Regs> {
        self.run_to_system_call_stop(thread, patience)?;
        let regs = self.run_to_system_call_stop(thread, patience)?;
        let is_disturbed = was_interrupted(&regs)
            || will_restart(&regs)
            || transfer::rest(thread.id, &regs).is_some();
        (!is_disturbed).then_some(regs)
    }

    fn run_to_system_call_stop(&mut self, thread: Thread, patience: &mut Duration) -> Option<Regs> {
        sys::resume(thread.id, Resume::ToSystemCall, 0);
        self.threads.insert(thread, State::Loose);
        let deadline = Instant::now() + CALL_PATIENCE;
        let mut check = CALL_CHECK;
        while matches!(self.threads.get(&thread), Some(State::Loose)) && Instant::now() < deadline {
            if let Some(regs) = self.wait_for(thread, SYSTEM_CALL_STOP, check) {
                return Some(regs);
            }
            if thread.stat()?.state == 'S' {
                self.idle_time += check;
                *patience = patience.checked_sub(check)?;
                check = CALL_CHECK.min(*patience + Duration::from_nanos(1));
            }
        }
        None
    }

    /// Lets the thread go, if it is held.
    pub fn release(&mut self, thread: Thread) {
        if let Some(State::Held) = self.threads.get(&thread) {
            self.let_go(thread, ptrace::getregs(thread.id).ok(), 0);
        }
    }

    /// Undoes what tracing did to the thread's system call, and resumes it with `signal`.
    fn let_go(&mut self, thread: Thread, regs: Option<Regs>, signal: c_int) {
        let regs = regs.filter(is_64_bit);
        // Only `close` has done its work when it fails so.
        if let Some(regs) =
            regs.filter(|it| was_interrupted(it) && system_call(it) != Some(libc::SYS_close))
        {
            let _ = ptrace::setregs(thread.id, Regs { rax: ERESTARTNOHAND as u64, ..regs });
        } else if let Some(regs) = regs
            && let Some(rest) = transfer::rest(thread.id, &regs)
            && !is_caught(thread, signal)
            && ptrace::setregs(thread.id, rest).is_ok()
        {
            sys::resume(thread.id, Resume::ToSystemCall, signal);
            self.threads.insert(thread, State::Finishing { result: Box::new(regs) });
            return;
        }
        self.has_lost_one |= !sys::resume(thread.id, Resume::Untraced, signal);
        self.threads.remove(&thread);
    }

    /// Deals with a stop that no sample waits for.
    fn on_stop(&mut self, thread: Thread, stop: c_int) {
        let mut regs = ptrace::getregs(thread.id).ok();
        // Letting go at this stop would disturb the call that follows.
        if stop == SYSTEM_CALL_STOP && regs.is_some_and(|regs| is_entering_call(&regs)) {
            sys::resume(thread.id, Resume::ToSystemCall, 0);
            return;
        }
        if let Some(State::Finishing { result }) = self.threads.remove(&thread) {
            let result = with_next_part(*result, regs.filter(|_| stop == SYSTEM_CALL_STOP));
            regs = ptrace::setregs(thread.id, result).ok().map(|()| result);
        }
        match stop {
            SYSTEM_CALL_STOP | INTERRUPT_STOP => self.let_go(thread, regs, 0),
            signal @ 1..=64 => self.let_go(thread, regs, signal),
            // Job control has stopped the process. The thread joins it, and its call ends as then.
            _ => self.let_go(thread, None, 0),
        }
    }

    /// Looks after the threads that samples have left behind.
    pub fn serve(&mut self) {
        for thread in Vec::from_iter(self.threads.keys().copied()) {
            if let Some(stop) = self.poll(thread) {
                self.on_stop(thread, stop);
            } else if let Some(State::Stopping { since }) = self.threads.get(&thread)
                && since.elapsed() > STOP_PATIENCE
                // Nothing is heard of a first thread that ends before the others.
                && thread.stat().is_none_or(|stat| stat.state == 'Z')
            {
                self.threads.insert(thread, State::Loose);
            }
        }
    }

    fn is_needed(&self) -> bool {
        self.threads.values().any(|state| !matches!(state, State::Loose))
    }

    /// Whether the tracing thread should end, which is the only way to let go of a thread without
    /// stopping it.
    pub fn should_end(&self) -> bool {
        (self.has_lost_one || !self.threads.is_empty()) && !self.is_needed()
    }

    /// Waits until all threads may be let go. A transfer that takes too long is left short.
    pub fn finish(mut self) {
        self.serve_while_needed(FINAL_PATIENCE);
        for (thread, state) in &mut self.threads {
            if let State::Finishing { result } = state {
                result.orig_rax = u64::MAX;
                let _ = ptrace::interrupt(thread.id);
            }
        }
        self.serve_while_needed(FINAL_PATIENCE);
    }

    fn serve_while_needed(&mut self, patience: Duration) {
        let deadline = Instant::now() + patience;
        self.serve();
        while self.is_needed() && Instant::now() < deadline {
            sys::wait_for_signal(&sys::signal_set(libc::SIGCHLD), STOP_PATIENCE);
            self.serve();
        }
    }
}

/// Adds what a further call has moved, if that has `ended`, to the result of a transfer.
fn with_next_part(mut result: Regs, ended: Option<Regs>) -> Regs {
    match ended {
        Some(part) if part.rax as i64 > 0 => result.rax += part.rax,
        // The transfer has met its end, and must not be taken up again.
        Some(part) if !was_interrupted(&part) && !will_restart(&part) => result.orig_rax = u64::MAX,
        _ => {}
    }
    result
}

pub fn is_runnable(thread: Thread) -> bool {
    thread.stat().is_some_and(|stat| stat.state == 'R')
}

/// A signal with a handler ends a transfer by rights.
fn is_caught(thread: Thread, signal: c_int) -> bool {
    signal != 0 && proc::status(thread.id).is_none_or(|it| it.sigcgt >> (signal - 1) & 1 == 1)
}

/// Checks that the thread can be traced and its memory read, which sandboxes forbid separately.
pub fn check_access(id: Pid) -> io::Result<()> {
    // The end of the tracing thread lets go of it, and it never notices.
    let seize = std::thread::spawn(move || ptrace::seize(id, Options::empty()));
    seize.join().expect("the thread does not panic")?;
    let address = proc::maps(id).first().map_or(0, |map| map.address.0);
    match Memory(id).try_read(address, &mut [0]) {
        Ok(_) | Err(nix::errno::Errno::EFAULT) => Ok(()),
        Err(errno) => Err(errno.into()),
    }
}
