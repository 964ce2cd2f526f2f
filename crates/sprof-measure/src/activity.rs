//! Watches a run, to tell whether its processor time stands for the time that it takes.
//!
//! Comparing that time with the elapsed time would not do: on a busy machine, a command that only
//! computes also spends most of its life off the processor. Its threads are runnable, though.

use std::collections::BTreeMap;
use std::thread;
use std::time::Duration;

use procfs::process::Process;

use crate::run::{Clock, Run};

const INTERVAL: Duration = Duration::from_millis(2);
/// A command that waits for more of its life than this is timed by the elapsed time.
const MOST_WAITING: f64 = 0.1;
/// So is one whose processor time misses more of its processes' work than this.
const MOST_UNCOUNTED: f64 = 0.1;

#[derive(Default)]
pub(crate) struct Activity {
    looks: u32,
    /// The looks at which no thread was runnable.
    idle_looks: u32,
    /// The processor time of each process, when it was last seen.
    seconds: BTreeMap<i32, f64>,
}

impl Activity {
    /// Returns when the command has ended.
    pub fn watch(run: &Run) -> nix::Result<Self> {
        let mut activity = Self::default();
        loop {
            let is_runnable = activity.look(run.process().as_raw());
            if run.has_ended()? {
                return Ok(activity);
            }
            activity.looks += 1;
            activity.idle_looks += u32::from(!is_runnable);
            thread::sleep(INTERVAL);
        }
    }

    /// Tells whether a thread of `root` or its descendants is runnable. Any may end meanwhile.
    fn look(&mut self, root: i32) -> bool {
        let (mut pending, mut is_runnable) = (vec![root], false);
        while let Some(id) = pending.pop() {
            let Ok(process) = Process::new(id) else { continue };
            if let Ok(stat) = process.stat() {
                let ticks = stat.utime + stat.stime;
                self.seconds.insert(id, ticks as f64 / procfs::ticks_per_second() as f64);
            }
            for task in process.tasks().into_iter().flatten().flatten() {
                is_runnable |= task.stat().is_ok_and(|stat| stat.state == 'R');
                pending.extend(task.children().into_iter().flatten().map(|child| child as i32));
            }
        }
        is_runnable
    }

    /// `counted` is the processor time that the kernel gave for the whole run.
    pub fn clock(&self, counted: f64) -> Clock {
        let waits = f64::from(self.idle_looks) > MOST_WAITING * f64::from(self.looks);
        let is_incomplete = self.seconds.values().sum::<f64>() > (1.0 + MOST_UNCOUNTED) * counted;
        if waits || is_incomplete { Clock::Elapsed } else { Clock::Cpu }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn processor_time_suits_only_a_command_that_computes_and_waits_for_its_children() {
        let clock = |idle_looks, counted| {
            Activity { looks: 100, idle_looks, seconds: [(1, 0.1), (2, 0.9)].into() }.clock(counted)
        };
        assert_eq!(clock(3, 1.02), Clock::Cpu);
        assert_eq!(clock(30, 1.02), Clock::Elapsed);
        assert_eq!(clock(3, 0.1), Clock::Elapsed);
    }
}
