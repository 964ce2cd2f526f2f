//! Chooses the signal by which an alarm stops a thread.
//!
//! The tracer takes that signal away before the program sees it. But the tracer may be killed
//! first, so it has to be one whose delivery would do nothing.

use std::ffi::c_int;

use nix::libc;
use procfs::process::Status;

/// The C library keeps these two for its threads, and lets no program block or catch them. Its
/// handlers ignore a signal that another of its threads has not asked for.
pub const RESERVED: [c_int; 2] = [32, 33];
/// These are ignored by default. They are the second choice, since one would stay pending, where
/// the program could see it, if the thread blocked it just then.
const IGNORED_BY_DEFAULT: [c_int; 2] = [libc::SIGURG, libc::SIGWINCH];
/// If no more signals can be queued, the kernel sends `SIGIO` in place of a reserved one.
const QUEUE_MARGIN: u64 = 256;

pub fn choose(status: &Status) -> Option<c_int> {
    let (queued, most) = status.sigq;
    Settings {
        blocked: status.sigblk,
        ignored: status.sigign,
        caught: status.sigcgt,
        can_queue: queued + QUEUE_MARGIN < most,
        is_confined: status.seccomp != Some(0),
    }
    .choose()
}

/// In each set, bit 0 is for signal 1.
#[derive(Clone, Copy)]
struct Settings {
    blocked: u64,
    ignored: u64,
    caught: u64,
    can_queue: bool,
    /// A seccomp filter may forbid the call with which a handler returns.
    is_confined: bool,
}

impl Settings {
    fn choose(self) -> Option<c_int> {
        let has = |set: u64, signal: c_int| set >> (signal - 1) & 1 == 1;
        let reserved = RESERVED.into_iter().filter(|_| self.can_queue);
        let ignored = reserved.clone().filter(|&signal| has(self.ignored, signal));
        let handled = reserved.filter(|&signal| has(self.caught, signal) && !self.is_confined);
        let others = IGNORED_BY_DEFAULT.into_iter().filter(|&signal| !has(self.caught, signal));
        ignored.chain(handled).chain(others).find(|&signal| !has(self.blocked, signal))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_signal_is_chosen_that_the_program_could_notice() {
        let [urgent, first, second] = [libc::SIGURG, 32, 33].map(|signal| 1 << (signal - 1));
        let plain =
            Settings { blocked: 0, ignored: 0, caught: 0, can_queue: true, is_confined: false };
        let all_blocked = Settings { blocked: !(first | second), ..plain };
        for (settings, signal) in [
            (plain, Some(libc::SIGURG)),
            (Settings { caught: urgent, ..plain }, Some(libc::SIGWINCH)),
            (all_blocked, None),
            (Settings { ignored: first, caught: second, ..all_blocked }, Some(32)),
            (Settings { ignored: first, can_queue: false, ..all_blocked }, None),
            (Settings { caught: second, ..all_blocked }, Some(33)),
            (Settings { caught: second, is_confined: true, ..all_blocked }, None),
        ] {
            assert_eq!(settings.choose(), signal);
        }
    }
}
