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
/// With fewer looks, one wait for the disk in a command's first run would choose the clock.
const LEAST_LOOKS: u32 = 50;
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
    /// The processor time that the kernel gave for the runs as a whole.
    counted: f64,
}

impl Activity {
    /// Adds one more run of the command, and returns when that has ended.
    pub fn watch(&mut self, run: Run) -> anyhow::Result<()> {
        let root = run.process().as_raw();
        loop {
            // A look reads the processes one by one, so it misses the work when a child ends and
            // wakes its parent meanwhile. The second look finds the parent.
            let is_runnable = self.look(root) || self.look(root);
            self.looks += 1;
            if run.has_ended()? {
                self.counted += run.finish()?.cpu;
                return Ok(());
            }
            self.idle_looks += u32::from(!is_runnable);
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

    /// Gives `None` until the command has been watched for long enough to tell.
    pub fn clock(&self) -> Option<Clock> {
        let waits = f64::from(self.idle_looks) > MOST_WAITING * f64::from(self.looks);
        let seen: f64 = self.seconds.values().sum();
        let is_incomplete = seen > (1.0 + MOST_UNCOUNTED) * self.counted;
        let clock = if waits || is_incomplete { Clock::Elapsed } else { Clock::Cpu };
        (self.looks >= LEAST_LOOKS).then_some(clock)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn processor_time_suits_only_a_command_that_computes_and_waits_for_its_children() {
        let clock = |idle_looks, counted| {
            let seconds = [(1, 0.1), (2, 0.9)].into();
            Activity { looks: 100, idle_looks, seconds, counted }.clock()
        };
        assert_eq!(clock(3, 1.02), Some(Clock::Cpu));
        assert_eq!(clock(30, 1.02), Some(Clock::Elapsed));
        assert_eq!(clock(3, 0.1), Some(Clock::Elapsed));
    }

    #[test]
    fn one_wait_in_a_short_run_does_not_choose_the_clock() {
        assert_eq!(Activity { looks: 3, idle_looks: 1, ..Activity::default() }.clock(), None);
    }
}
