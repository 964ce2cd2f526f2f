//! Stops a thread, and moves it on in small steps.

use std::time::{Duration, Instant};

use nix::libc::{self, user_regs_struct as Regs};
use nix::sys::ptrace;
use nix::unistd::Pid;

use super::events::{Served, Stop};
use super::registers::{is_64_bit, will_restart};
use super::sys::{self, Resume};
use super::{STOP_PATIENCE, Tracer};
use crate::procfs;

/// How long sampling may wait for a thread that is still busy to reach or to leave a system call.
const CALL_PATIENCE: Duration = Duration::from_millis(50);
/// How often to look whether that thread has fallen asleep instead.
const CALL_CHECK: Duration = Duration::from_micros(300);

impl Tracer<'_> {
    /// Stops a thread, unless something else happens to it first. `resume` has to follow.
    pub fn stop(&mut self, tid: Pid) -> Option<Regs> {
        ptrace::interrupt(tid).ok()?;
        self.await_stop(tid)
    }

    fn await_stop(&mut self, tid: Pid) -> Option<Regs> {
        let deadline = Instant::now() + STOP_PATIENCE;
        while !self.has_ended() && Instant::now() < deadline {
            match self.serve_one(deadline, Some((tid, Stop::Interrupt))) {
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

    /// Lets a stopped thread go through its next system call, and returns it stopped, as `stop`
    /// does. If the call blocks or is disturbed, the thread just runs on.
    pub fn run_through_system_call(&mut self, tid: Pid) -> Option<Regs> {
        self.run_to_system_call_stop(tid)?;
        self.run_to_system_call_stop(tid)?;
        // The signal behind such a result has a stop of its own, which is the place for a repair.
        let is_complete =
            |regs: &Regs| regs.rax as i64 != -libc::EINTR as i64 && !will_restart(regs);
        let regs = ptrace::getregs(tid).ok().filter(is_complete);
        if regs.is_none() {
            sys::resume(tid, Resume::Freely, 0);
        }
        regs
    }

    fn run_to_system_call_stop(&mut self, tid: Pid) -> Option<()> {
        sys::resume(tid, Resume::ToSystemCall, 0);
        let deadline = Instant::now() + CALL_PATIENCE;
        let (mut check, mut is_busy) = (Instant::now() + CALL_CHECK, true);
        while !self.has_ended() && Instant::now() < deadline {
            match self.serve_one(check, Some((tid, Stop::SystemCall))) {
                Served::Held => return Some(()),
                Served::Missed => break,
                Served::Other if !is_busy => break,
                Served::Other if Instant::now() < check => {}
                // A thread that has just reached the stop looks asleep too, hence one more round.
                Served::Other => {
                    is_busy = procfs::is_runnable(tid);
                    check = Instant::now() + if is_busy { CALL_CHECK } else { Duration::ZERO };
                }
            }
        }
        None
    }
}
