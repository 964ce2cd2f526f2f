//! The recorder's own processor time, which means the same on an idle and on a busy machine.

use std::time::{Duration, Instant};

use nix::time::ClockId;

pub fn thread_time() -> Duration {
    ClockId::CLOCK_THREAD_CPUTIME_ID.now().map_or(Duration::ZERO, Duration::from)
}

/// An amount of processor time that is cheap to ask about.
pub struct Allowance {
    end: Duration,
    /// Processor time takes a system call to read, but it cannot run out before this.
    earliest_end: Instant,
}

impl Allowance {
    pub fn new(time: Duration) -> Self {
        Self { end: thread_time() + time, earliest_end: Instant::now() + time }
    }

    pub fn extend(&mut self, time: Duration) {
        self.end += time;
    }

    pub fn is_spent(&mut self) -> bool {
        let now = Instant::now();
        if now < self.earliest_end {
            return false;
        }
        let left = self.end.saturating_sub(thread_time());
        self.earliest_end = now + left;
        left.is_zero()
    }
}
