//! The signals that the recorder gets.

use std::ffi::c_int;
use std::io;
use std::time::Duration;

use nix::libc;
use nix::sys::signal::{SigSet, SigmaskHow, Signal};
use nix::unistd::Pid;

use super::inheritance;
use crate::linux::sys::{self, Received};

pub const ENDING_SIGNALS: [c_int; 3] = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP];
pub const SUSPENDING_SIGNALS: [c_int; 3] = [libc::SIGTSTP, libc::SIGTTIN, libc::SIGTTOU];
/// These tell of the recorder's own faults and limits.
const OWN_SIGNALS: [Signal; 6] = [
    Signal::SIGSEGV,
    Signal::SIGBUS,
    Signal::SIGFPE,
    Signal::SIGILL,
    Signal::SIGXCPU,
    Signal::SIGXFSZ,
];

/// Whether the signal asks for an end, as Ctrl-C does.
pub fn is_interruption(signal: c_int) -> bool {
    ENDING_SIGNALS.contains(&signal) && !inheritance::was_ignored(signal)
}

/// While this lives, signals wait to be taken. So none can end or suspend the recorder while that
/// holds a thread of the program.
pub struct HeldSignals {
    held: SigSet,
    pub earlier_mask: SigSet,
}

impl HeldSignals {
    pub fn new() -> io::Result<Self> {
        let mut held = SigSet::all();
        OWN_SIGNALS.into_iter().for_each(|signal| held.remove(signal));
        // A tracer that ignores this would not hear of stops.
        sys::set_ignored(libc::SIGCHLD, false);
        Ok(Self { held, earlier_mask: held.thread_swap_mask(SigmaskHow::SIG_BLOCK)? })
    }

    pub fn take(&self, timeout: Duration) -> Option<Received> {
        sys::wait_for_signal(&self.held, timeout)
    }
}

impl Drop for HeldSignals {
    fn drop(&mut self) {
        // A Ctrl-C that ended the program must not end the recorder too.
        while self.take(Duration::ZERO).is_some() {}
        let _ = self.earlier_mask.thread_set_mask();
    }
}

/// Stops this process, as Ctrl-Z would have.
pub fn suspend() {
    sys::send_signal(Pid::this(), libc::SIGSTOP);
}

/// Ends this process with the signal that ended the program, but leaves no second core dump.
pub fn die_of(signal: c_int) {
    let _ = nix::sys::prctl::set_dumpable(false);
    sys::set_ignored(signal, false);
    let _ = sys::signal_set(signal).thread_unblock();
    sys::send_signal(Pid::this(), signal);
}
