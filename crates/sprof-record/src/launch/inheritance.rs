//! What this process got from its parent, and the program has to get in its place.

#![allow(unsafe_code)]

use std::ffi::c_int;
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use nix::libc;
use nix::sys::signal::SigSet;

use crate::linux::sys;
use crate::stop::quiet_signal::RESERVED;

const SIGNALS: std::ops::RangeInclusive<c_int> = 1..=64;
const TIMERS: [c_int; 3] = [libc::ITIMER_REAL, libc::ITIMER_VIRTUAL, libc::ITIMER_PROF];

/// Bit 0 is for signal 1.
static IGNORED_SIGNALS: AtomicU64 = AtomicU64::new(0);
static CLOSED_STREAMS: [AtomicBool; 3] = [const { AtomicBool::new(false) }; 3];

/// Runs before Rust's runtime, which ignores `SIGPIPE` and opens closed standard streams.
#[used]
#[unsafe(link_section = ".init_array")]
static AT_START: extern "C" fn() = look_around;

extern "C" fn look_around() {
    for signal in SIGNALS {
        // SAFETY: zeros are a valid action, and the call only fills it in.
        let handler = unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, ptr::null(), &mut action);
            action.sa_sigaction
        };
        IGNORED_SIGNALS.fetch_or(u64::from(handler == libc::SIG_IGN) << (signal - 1), Relaxed);
    }
    for (stream, is_closed) in (0..).zip(&CLOSED_STREAMS) {
        // SAFETY: the call only asks.
        is_closed.store(unsafe { libc::fcntl(stream, libc::F_GETFD) } < 0, Relaxed);
    }
}

/// Whether the parent had the signal ignored, as `nohup` does.
pub fn was_ignored(signal: c_int) -> bool {
    IGNORED_SIGNALS.load(Relaxed) >> (signal - 1) & 1 == 1
}

pub struct Inheritance {
    mask: SigSet,
    /// These outlast `exec`, but not `fork`. Each is an `itimerval`.
    timers: [[i64; 4]; 3],
    has_alarms: bool,
}

impl Inheritance {
    /// Stops this process's timers, which were meant for the program.
    pub fn take(mask: SigSet, has_alarms: bool) -> Self {
        Self { mask, timers: TIMERS.map(|timer| swap_timer(timer, [0; 4])), has_alarms }
    }

    /// For a child that is about to start the program. It makes only calls that are safe there.
    pub fn bestow(&self) {
        SIGNALS.for_each(|signal| sys::set_ignored(signal, was_ignored(signal)));
        // Alarms can then use a signal that no program can name. `posix_spawn` does the same.
        if self.has_alarms {
            sys::ignore_reserved(RESERVED[0]);
        }
        for (timer, setting) in TIMERS.into_iter().zip(self.timers) {
            swap_timer(timer, setting);
        }
        for (stream, _) in (0..).zip(&CLOSED_STREAMS).filter(|(_, closed)| closed.load(Relaxed)) {
            // SAFETY: the child uses its standard streams no more.
            unsafe { libc::close(stream) };
        }
        let _ = self.mask.thread_set_mask();
    }
}

fn swap_timer(timer: c_int, setting: [i64; 4]) -> [i64; 4] {
    let mut earlier = [0; 4];
    // SAFETY: both arrays have the size and the alignment of an `itimerval`.
    unsafe { libc::syscall(libc::SYS_setitimer, timer, setting.as_ptr(), earlier.as_mut_ptr()) };
    earlier
}
