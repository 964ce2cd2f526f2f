//! Traces threads for a moment, and lets them go as they were.
//!
//! A thread is traced only while it is sampled. So signals, forks and all that sleeps are as they
//! would be without a recorder. The program gets no breakpoints and no changes to its memory, and
//! there is no state to restore. When the tracing thread ends, in whatever way, Linux lets all its
//! threads go.

use std::ffi::c_int;
use std::io;
use std::time::{Duration, Instant};

use nix::libc;
use nix::sys::ptrace::{self, Options};
use nix::unistd::Pid;
use rustc_hash::FxHashMap;

use super::reaper::Reaper;
use crate::linux::alarm::{Alarm, Bell};
use crate::linux::memory::Memory;
use crate::linux::proc::Thread;
use crate::linux::sys::{self, Resume};
use crate::x86_64::registers::{SystemCall, ThreadState};

/// A thread that takes longer to stop is deep in the kernel, and not worth the wait.
const STOP_PATIENCE: Duration = Duration::from_millis(100);
/// How long a thread that is still busy may take to reach or to leave a system call.
const CALL_PATIENCE: Duration = Duration::from_millis(50);
/// How often to look whether that thread has fallen asleep instead.
const SLEEP_CHECK: Duration = Duration::from_micros(300);

/// The stops that the tracer asks for, as they show in a wait status.
const INTERRUPT_STOP: c_int = libc::SIGTRAP | libc::PTRACE_EVENT_STOP << 8;
const SYSTEM_CALL_STOP: c_int = libc::SIGTRAP | 0x80;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stop {
    /// By an alarm or an interrupt.
    Requested,
    SystemCall,
    /// For a signal of the program's own.
    Signal(c_int),
    JobControl,
}

#[derive(Clone, Copy)]
enum State {
    /// It runs, and may be let go at any time.
    Loose,
    /// It was interrupted, and is not let go before it has been seen to stop.
    Stopping {
        since: Instant,
    },
    Held,
}

struct Traced {
    state: State,
    /// The signal of its alarms, if it can have any.
    signal: Option<c_int>,
}

pub struct Tracer<'a> {
    threads: FxHashMap<Thread, Traced>,
    pub(super) reaper: &'a Reaper,
    /// Whether a thread has ended while it was traced.
    has_lost_one: bool,
}

impl<'a> Tracer<'a> {
    pub fn new(reaper: &'a Reaper) -> Self {
        Self { threads: FxHashMap::default(), reaper, has_lost_one: false }
    }

    /// Begins to trace a thread, which runs on.
    pub(super) fn seize(&mut self, thread: Thread, signal: Option<c_int>) -> bool {
        let is_seized = !self.traces(thread)
            && ptrace::seize(thread.id, Options::PTRACE_O_TRACESYSGOOD).is_ok();
        if is_seized {
            self.threads.insert(thread, Traced { state: State::Loose, signal });
        }
        is_seized
    }

    pub(super) fn traces(&self, thread: Thread) -> bool {
        self.threads.contains_key(&thread)
    }

    pub(super) fn set_alarm(&self, thread: Thread, period: Duration) -> Option<Alarm> {
        Alarm::set(thread.id, period, self.bell(thread)?).ok()
    }

    pub fn has_alarms(&self, thread: Thread) -> bool {
        self.bell(thread).is_some()
    }

    fn bell(&self, thread: Thread) -> Option<Bell> {
        Some(Bell::of_thread(thread.id, self.threads.get(&thread)?.signal?))
    }

    /// Stops a thread wherever it is, so the caller has to know that to be user code.
    pub(super) fn interrupt(&mut self, thread: Thread) -> Option<ThreadState> {
        self.request_stop(thread);
        self.wait_for(thread, Stop::Requested, STOP_PATIENCE)
    }

    fn request_stop(&mut self, thread: Thread) {
        let _ = ptrace::interrupt(thread.id);
        self.set_state(thread, State::Stopping { since: Instant::now() });
    }

    /// Holds the thread if its alarm has stopped it.
    pub(super) fn take_stop(&mut self, thread: Thread) -> Option<ThreadState> {
        self.wait_for(thread, Stop::Requested, Duration::ZERO)
    }

    fn set_state(&mut self, thread: Thread, state: State) {
        self.threads.entry(thread).and_modify(|traced| traced.state = state);
    }

    fn resume(&mut self, thread: Thread, how: Resume) {
        sys::resume(thread.id, how, 0);
        self.set_state(thread, State::Loose);
    }

    /// Holds the thread if its next stop is the `awaited` one and comes in time.
    fn wait_for(
        &mut self,
        thread: Thread,
        awaited: Stop,
        patience: Duration,
    ) -> Option<ThreadState> {
        let (deadline, news) = (Instant::now() + patience, sys::signal_set(libc::SIGCHLD));
        loop {
            if let Some(stop) = self.poll(thread) {
                let state = ThreadState::of(thread.id).filter(|_| stop == awaited);
                match state {
                    Some(_) => self.set_state(thread, State::Held),
                    None => self.let_go(thread, stop),
                }
                return state;
            }
            let left = deadline.checked_duration_since(Instant::now());
            sys::wait_for_signal(&news, left.filter(|_| self.traces(thread))?);
        }
    }

    /// The same for a thread that may take its time, as long as it does not sleep.
    fn wait_while_busy(&mut self, thread: Thread, awaited: Stop) -> Option<ThreadState> {
        let began = Instant::now();
        loop {
            let state = self.wait_for(thread, awaited, SLEEP_CHECK.max(began.elapsed() / 4));
            let is_busy = || thread.stat().is_some_and(|stat| matches!(stat.state, 'R' | 't'));
            if state.is_some()
                || !self.traces(thread)
                || began.elapsed() > CALL_PATIENCE
                || !is_busy()
            {
                return state;
            }
        }
    }

    /// Returns the thread's stop if it has one, and forgets it if it has ended.
    fn poll(&mut self, thread: Thread) -> Option<Stop> {
        match sys::peek(Some(thread.id)) {
            Ok(None) => None,
            Ok(Some(change)) if !change.is_end() => {
                (change.code == libc::CLD_TRAPPED).then(|| self.classify(thread, change.status))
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

    fn classify(&self, thread: Thread, status: c_int) -> Stop {
        let is_alarm = || {
            self.threads.get(&thread).is_some_and(|traced| traced.signal == Some(status))
                && ptrace::getsiginfo(thread.id).is_ok_and(|it| Bell::is_code_of_alarm(it.si_code))
        };
        match status {
            INTERRUPT_STOP => Stop::Requested,
            SYSTEM_CALL_STOP => Stop::SystemCall,
            _ if is_alarm() => Stop::Requested,
            1..=64 => Stop::Signal(status),
            _ => Stop::JobControl,
        }
    }

    /// Lets a held thread go for about that long, and returns it held outside a system call. The
    /// caller has to expect no call within that time.
    pub fn run_briefly(&mut self, thread: Thread, run: Duration) -> Option<ThreadState> {
        let state = if let Some(_alarm) = self.set_alarm(thread, run) {
            self.resume(thread, Resume::Traced);
            self.wait_while_busy(thread, Stop::Requested)
        } else {
            self.run_and_interrupt(thread, run)
        };
        state.filter(|state| state.system_call().is_none())
    }

    /// If the thread does come to a call, it stops before that, and is not interrupted. It is sent
    /// on at once, as a kill of the recorder would disturb the call while it waits there.
    fn run_and_interrupt(&mut self, thread: Thread, run: Duration) -> Option<ThreadState> {
        self.resume(thread, Resume::ToSystemCall);
        let (deadline, news) = (Instant::now() + run, sys::signal_set(libc::SIGCHLD));
        loop {
            let left = deadline.checked_duration_since(Instant::now());
            if let Some(stop) = self.poll(thread) {
                self.let_go(thread, stop);
                return None;
            }
            let Some(left) = left else { return self.interrupt(thread) };
            sys::wait_for_signal(&news, left);
        }
    }

    /// Like `run_briefly`, but also returns the processor time that the thread got.
    pub fn run_timed(&mut self, thread: Thread, run: Duration) -> Option<(ThreadState, Duration)> {
        let time = || Duration::from_nanos(thread.schedule().map_or(0, |it| it.sum_exec_runtime));
        // First it only goes through the motions, whose cost swings with the machine's load. It
        // stops again before it reaches user code.
        let at_first = time();
        self.request_stop(thread);
        sys::resume(thread.id, Resume::Traced, 0);
        self.wait_for(thread, Stop::Requested, STOP_PATIENCE)?;
        let after_motions = time();
        let state = self.run_briefly(thread, run)?;
        let motions = after_motions.saturating_sub(at_first);
        Some((state, time().saturating_sub(after_motions + motions)))
    }

    /// Lets a held thread run through the `expected` call, which returns to `next` and has to be
    /// undisturbable. Returns it held, unless it has gone another way and runs on.
    pub fn run_through(
        &mut self,
        thread: Thread,
        expected: SystemCall,
        next: u64,
    ) -> Option<ThreadState> {
        let Some(bell) = self.bell(thread) else { return self.step_through(thread, expected) };
        let _alarm = Alarm::set_at(thread.id, next, bell).ok()?;
        self.resume(thread, Resume::Traced);
        self.wait_while_busy(thread, Stop::Requested)
    }

    /// Without an alarm, the thread has to stop on its way into the call too.
    fn step_through(&mut self, thread: Thread, expected: SystemCall) -> Option<ThreadState> {
        self.resume(thread, Resume::ToSystemCall);
        let entry = self.wait_while_busy(thread, Stop::SystemCall)?;
        // Another thread, or the clock, may have led this one another way than its replay.
        if !entry.system_call().is_some_and(|call| call.is_like(expected)) {
            self.resume(thread, Resume::Traced);
            return None;
        }
        self.resume(thread, Resume::ToSystemCall);
        self.wait_while_busy(thread, Stop::SystemCall).filter(|exit| !exit.was_disturbed())
    }

    /// Lets the thread go, if it is held.
    pub fn release(&mut self, thread: Thread) {
        if let Some(Traced { state: State::Held, .. }) = self.threads.get(&thread) {
            self.let_go(thread, Stop::Requested);
        }
    }

    fn let_go(&mut self, thread: Thread, stop: Stop) {
        let state = ThreadState::of(thread.id);
        // To detach from a thread is to wake it as a signal does, which would disturb its call.
        if stop == Stop::SystemCall && state.is_some_and(ThreadState::is_entering_call) {
            return match self.threads.get(&thread).map(|traced| traced.state) {
                Some(State::Stopping { .. }) => _ = sys::resume(thread.id, Resume::ToSystemCall, 0),
                _ => self.resume(thread, Resume::Traced),
            };
        }
        // A last resort, for the rare signal that is ignored but comes while the thread is traced,
        // and for a stop after a tick that has come too late.
        if let Some(state) = state.filter(|it| stop != Stop::JobControl && it.was_disturbed()) {
            state.repeat_call(thread.id);
        }
        let signal = if let Stop::Signal(signal) = stop { signal } else { 0 };
        self.has_lost_one |= !sys::resume(thread.id, Resume::Untraced, signal);
        self.threads.remove(&thread);
    }

    /// Looks after the threads that samples have left behind.
    pub fn serve(&mut self) {
        for thread in Vec::from_iter(self.threads.keys().copied()) {
            if let Some(stop) = self.poll(thread) {
                self.let_go(thread, stop);
            } else if let Some(Traced { state: State::Stopping { since }, .. }) =
                self.threads.get(&thread)
                && since.elapsed() > STOP_PATIENCE
            {
                self.set_state(thread, State::Loose);
            }
        }
    }

    /// Whether the tracing thread has to end, which is the only way to let go of a thread without
    /// stopping it.
    pub fn should_end(&self) -> bool {
        self.has_lost_one || !self.threads.is_empty()
    }

    /// Waits until all threads may be let go.
    pub fn finish(mut self) {
        self.serve();
        while self.threads.values().any(|traced| !matches!(traced.state, State::Loose)) {
            sys::wait_for_signal(&sys::signal_set(libc::SIGCHLD), SLEEP_CHECK);
            self.serve();
        }
    }
}

/// Checks that the thread can be traced and its memory read, which sandboxes forbid separately.
pub fn check_access(thread: Thread) -> io::Result<()> {
    // The end of the tracing thread lets go of it, and it never notices.
    let seize = std::thread::spawn(move || ptrace::seize(thread.id, Options::empty()));
    seize.join().expect("the thread does not panic")?;
    Memory::open(thread, &[]).map(drop)
}
