//! A clock that runs with a thread, and rings only while that is outside the kernel.
//!
//! It is a software event of `perf_event_open`, so it needs no performance counters. Its timer
//! interrupts the thread after each period. If the thread was in the kernel then, nothing happens.
//! Otherwise the kernel sends a signal before the thread runs its next instruction. The alarm is
//! only an open file, so it ends with the recorder.

#![allow(unsafe_code)]

use std::ffi::{c_int, c_long};
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, AsRawFd, FromRawFd};
use std::time::Duration;

use memmap2::{MmapOptions, MmapRaw};
use nix::errno::Errno;
use nix::libc;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::unistd::Pid;
use perf_event_open_sys::bindings::{self, perf_event_attr};
use perf_event_open_sys::{ioctls, perf_event_open};

use super::memory::PAGE_SIZE;

// From `asm-generic/fcntl.h` and `asm-generic/siginfo.h`.
const F_SETSIG: c_int = 10;
const F_SETOWN_EX: c_int = 15;
const F_OWNER_TID: c_int = 0;
const F_OWNER_PID: c_int = 1;
const POLL_CODES: std::ops::RangeInclusive<c_int> = 1..=6;

/// The signal that an alarm sends, and who gets it.
#[derive(Clone, Copy)]
pub struct Bell {
    /// A `struct f_owner_ex`.
    owner: [c_int; 2],
    signal: c_int,
}

impl Bell {
    pub fn of_thread(thread: Pid, signal: c_int) -> Self {
        Self { owner: [F_OWNER_TID, thread.as_raw()], signal }
    }

    pub fn of_this_process(signal: c_int) -> Self {
        Self { owner: [F_OWNER_PID, Pid::this().as_raw()], signal }
    }

    /// Whether a signal with this `si_code` comes from a file. No process can send such a one.
    pub fn is_code_of_alarm(code: c_int) -> bool {
        POLL_CODES.contains(&code)
    }
}

pub struct Alarm {
    file: File,
    /// Without a buffer, `poll` does not tell whether the alarm has rung.
    buffer: Option<MmapRaw>,
}

impl Alarm {
    /// An alarm that never rings, and so tells whether the system allows any. While one exists,
    /// the kernel keeps its hooks in the scheduler, which take milliseconds to set up.
    pub fn idle() -> io::Result<Self> {
        Self::open(Pid::from_raw(0), clock(Duration::from_secs(1)))
    }

    /// Rings once, at the end of the first `period` of the thread's CPU time that ends in user code.
    pub fn set(thread: Pid, period: Duration, bell: Bell) -> io::Result<Self> {
        Self::open(thread, clock(period))?.start(bell)
    }

    /// The same, for an alarm that is to be asked whether it has rung.
    pub fn set_watched(thread: Pid, period: Duration, bell: Bell) -> io::Result<Self> {
        let sample_type = bindings::PERF_SAMPLE_READ.into();
        let mut alarm = Self::open(thread, perf_event_attr { sample_type, ..clock(period) })?;
        alarm.buffer = Some(MmapOptions::new().len(2 * PAGE_SIZE).map_raw(&alarm.file)?);
        alarm.start(bell)
    }

    /// Rings once, when the thread comes to the instruction at `address`. This takes one of the
    /// processor's debug registers, and changes no code.
    pub fn set_at(thread: Pid, address: u64, bell: Bell) -> io::Result<Self> {
        let mut event =
            perf_event_attr { type_: bindings::PERF_TYPE_BREAKPOINT, ..Default::default() };
        event.sample_period = 1;
        event.bp_type = bindings::HW_BREAKPOINT_X;
        event.bp_addr = address;
        event.bp_len = size_of::<c_long>() as u64;
        Self::open(thread, event)?.start(bell)
    }

    fn open(thread: Pid, mut event: perf_event_attr) -> io::Result<Self> {
        event.size = bindings::PERF_ATTR_SIZE_VER1;
        event.wakeup_events = 1;
        event.set_disabled(1);
        event.set_exclude_kernel(1);
        event.set_exclude_hv(1);
        let (any_processor, no_group, flags) = (-1, -1, bindings::PERF_FLAG_FD_CLOEXEC.into());
        // SAFETY: the kernel reads no more than `event.size`, and gives us a file of our own.
        unsafe {
            let file = perf_event_open(&mut event, thread.as_raw(), any_processor, no_group, flags);
            Ok(Self { file: File::from_raw_fd(Errno::result(file)?), buffer: None })
        }
    }

    fn start(self, bell: Bell) -> io::Result<Self> {
        let file = self.file.as_raw_fd();
        // SAFETY: `owner` has the layout of `f_owner_ex`, and the other calls take no pointers.
        unsafe {
            Errno::result(libc::fcntl(file, F_SETSIG, bell.signal))?;
            Errno::result(libc::fcntl(file, F_SETOWN_EX, bell.owner.as_ptr()))?;
            Errno::result(libc::fcntl(file, libc::F_SETFL, libc::O_ASYNC))?;
            Errno::result(ioctls::REFRESH(file, 1))?;
        }
        Ok(self)
    }

    /// Only for a watched alarm. It is true once after it has rung, and once its thread has ended.
    pub fn has_rung(&self) -> bool {
        let mut files = [PollFd::new(self.file.as_fd(), PollFlags::POLLIN)];
        poll(&mut files, PollTimeout::ZERO) == Ok(1)
    }

    /// Only for a watched alarm: the CPU time that the thread had had when it rang.
    pub fn rang_after(&self) -> Option<Duration> {
        // The second page starts with the only record, which is a header and the clock's count.
        let offset = PAGE_SIZE + size_of::<bindings::perf_event_header>();
        let count = self.buffer.as_ref()?.as_ptr().wrapping_add(offset).cast::<u64>();
        // SAFETY: the word is aligned, and within the mapping. It is 0 until the kernel writes it.
        Some(Duration::from_nanos(unsafe { count.read_volatile() })).filter(|it| !it.is_zero())
    }

    /// The CPU time that the thread has had, up to now or until the kernel turned the alarm off. On
    /// a virtual machine, that can be 100 µs after it rang.
    pub fn elapsed(&self) -> Duration {
        let mut count = [0; size_of::<u64>()];
        let _ = (&self.file).read_exact(&mut count);
        Duration::from_nanos(u64::from_ne_bytes(count))
    }
}

/// Counts a thread's CPU time. Unlike `/proc`, it can still be read once the thread has ended.
pub struct Stopwatch {
    alarm: Alarm,
    last_reading: Duration,
}

impl Stopwatch {
    pub fn start(thread: Pid) -> io::Result<Self> {
        let alarm = Alarm::open(thread, silent_clock())?;
        // SAFETY: the call takes no pointers.
        Errno::result(unsafe { ioctls::ENABLE(alarm.file.as_raw_fd(), 0) })?;
        Ok(Self { alarm, last_reading: Duration::ZERO })
    }

    /// Leaves the end of the last lap to the next one.
    pub fn rewind(&mut self, time: Duration) {
        self.last_reading = self.last_reading.saturating_sub(time);
    }

    /// The time since the last lap.
    pub fn lap(&mut self) -> Duration {
        let reading = self.alarm.elapsed();
        reading.saturating_sub(std::mem::replace(&mut self.last_reading, reading))
    }
}

/// Counts a thread's CPU time, and never rings.
fn silent_clock() -> perf_event_attr {
    let (type_, config) = (bindings::PERF_TYPE_SOFTWARE, bindings::PERF_COUNT_SW_TASK_CLOCK.into());
    perf_event_attr { type_, config, ..Default::default() }
}

fn clock(period: Duration) -> perf_event_attr {
    let mut event = silent_clock();
    // With a period of 0, it would never ring.
    event.sample_period = (period.as_nanos() as u64).max(1);
    event
}
