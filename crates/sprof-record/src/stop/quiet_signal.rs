//! Chooses the signal by which an alarm stops a thread.
//!
//! The tracer takes that signal away before the program sees it. But the tracer may be killed
//! first, so it has to be one whose delivery would do nothing.

use std::ffi::c_int;

use nix::libc;

use crate::linux::proc::Signals;

/// The C library keeps these two for its threads, and lets no program block or catch them. Its
/// handlers ignore a signal that another of its threads has not asked for.
pub const RESERVED: [c_int; 2] = [32, 33];
/// These are ignored by default. They are the second choice, since one would stay pending, where
/// the program could see it, if the thread blocked it just then.
const IGNORED_BY_DEFAULT: [c_int; 2] = [libc::SIGURG, libc::SIGWINCH];
/// If no more signals can be queued, the kernel sends `SIGIO` in place of a reserved one.
const QUEUE_MARGIN: u64 = 256;

pub fn choose(signals: Signals) -> Option<c_int> {
    let has = |set: u64, signal: c_int| set >> (signal - 1) & 1 == 1;
    let reserved = RESERVED.into_iter().filter(|_| signals.room_in_queue > QUEUE_MARGIN);
    let ignored = reserved.clone().filter(|&signal| has(signals.ignored, signal));
    // A seccomp filter may forbid the call with which a handler returns.
    let handled = reserved.filter(|&signal| has(signals.caught, signal) && !signals.is_confined);
    let others = IGNORED_BY_DEFAULT.into_iter().filter(|&signal| !has(signals.caught, signal));
    ignored.chain(handled).chain(others).find(|&signal| !has(signals.blocked, signal))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_signal_is_chosen_that_the_program_could_notice() {
        let [urgent, first, second] = [libc::SIGURG, 32, 33].map(|signal| 1 << (signal - 1));
        let plain = Signals { room_in_queue: 1000, ..Signals::default() };
        let all_blocked = Signals { blocked: !(first | second), ..plain };
        for (settings, signal) in [
            (plain, Some(libc::SIGURG)),
            (Signals { caught: urgent, ..plain }, Some(libc::SIGWINCH)),
            (all_blocked, None),
            (Signals { ignored: first, caught: second, ..all_blocked }, Some(32)),
            (Signals { ignored: first, room_in_queue: 0, ..all_blocked }, None),
            (Signals { caught: second, ..all_blocked }, Some(33)),
            (Signals { caught: second, is_confined: true, ..all_blocked }, None),
        ] {
            assert_eq!(choose(settings), signal);
        }
    }
}
