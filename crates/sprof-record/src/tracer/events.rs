//! Answers what happens to the traced threads, and the signals that the recorder gets.

use std::ffi::c_int;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use nix::libc;
use nix::sys::ptrace;
use nix::sys::signal::{self, Signal};
use nix::unistd::Pid;

use super::repair::Repair;
use super::signals::{ENDING_SIGNALS, HeldSignals, SUSPENDING_SIGNALS};
use super::sys::{self, Received, Resume};
use super::{Image, Thread, Tracer};
use crate::procfs;

/// The stops that the tracer asks for, as they show in the upper bits of a wait status.
#[derive(Clone, Copy)]
#[repr(i32)]
pub(super) enum Stop {
    Interrupt = libc::SIGTRAP | libc::PTRACE_EVENT_STOP << 8,
    /// On the way into one, or out of it.
    SystemCall = libc::SIGTRAP | 0x80,
}

pub(super) enum Served {
    /// The awaited thread has stopped as asked.
    Held,
    /// Something else happened to the awaited thread.
    Missed,
    Other,
}

impl Tracer<'_> {
    /// Deals with one event, or waits for one.
    pub(super) fn serve_one(&mut self, deadline: Instant, awaited: Option<(Pid, Stop)>) -> Served {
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
        let awaited = awaited.filter(|&(thread, _)| thread == tid);
        if awaited.is_some_and(|(_, stop)| status >> 8 == stop as c_int) {
            return Served::Held;
        }
        self.on_status(tid, status);
        if awaited.is_some() { Served::Missed } else { Served::Other }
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
        if signal == Stop::SystemCall as c_int {
            // A sample has given up waiting for this stop. It may have swallowed a later interrupt,
            // whose own stop is needed to repair the call.
            if matches!(thread.repair, Repair::None) {
                let _ = ptrace::interrupt(tid);
            }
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
    pub(super) fn pass_on(&mut self, tid: Pid, signal: c_int) {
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
