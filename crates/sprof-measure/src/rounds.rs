//! The two ways to get a pair of times that the machine's other work has affected alike.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};
use std::{panic, thread};

use anyhow::Context;
use nix::sched::{CpuSet, sched_getcpu, sched_setaffinity};
use nix::unistd::Pid;

use crate::run::Side;

/// A short command is repeated for this long, so that the two sides span the same moments.
const SHARED_SPAN: Duration = Duration::from_millis(400);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Schedule {
    /// One run at a time. This suits every command that can be repeated.
    InTurn,
    /// Both sides at once on one processor, which the kernel hands back and forth every few
    /// milliseconds. Whatever slows the machine then slows both, and cancels in the ratio.
    SideBySide,
}

impl Schedule {
    /// Gives the seconds of each side. `time` makes one run.
    pub(crate) fn round(
        self,
        number: usize,
        time: &(impl Fn(Side) -> anyhow::Result<f64> + Sync),
    ) -> anyhow::Result<[f64; 2]> {
        // The sides take turns to go first, in case that is an advantage.
        let mut order = Side::BOTH;
        order.rotate_left(number % 2);
        let mut seconds = match self {
            Self::InTurn => [time(order[0])?, time(order[1])?],
            Self::SideBySide => side_by_side(order, time)?,
        };
        seconds.rotate_left(number % 2);
        Ok(seconds)
    }
}

fn side_by_side(
    order: [Side; 2],
    time: &(impl Fn(Side) -> anyhow::Result<f64> + Sync),
) -> anyhow::Result<[f64; 2]> {
    let mut processor = CpuSet::new();
    processor.set(sched_getcpu()?)?;
    let (deadline, unfinished) = (Instant::now() + SHARED_SPAN, AtomicUsize::new(order.len()));
    let take_part = |side| {
        // This binds the calling thread alone, and the commands that it starts.
        let mean = sched_setaffinity(Pid::from_raw(0), &processor)
            .context("cannot keep to one processor")
            .and_then(|()| mean_until(deadline, || time(side)));
        unfinished.fetch_sub(1, Ordering::SeqCst);
        // A run that had the processor's caches to itself would look faster.
        while mean.is_ok() && unfinished.load(Ordering::SeqCst) > 0 {
            time(side)?;
        }
        mean
    };
    let [first, second] = thread::scope(|scope| {
        let threads = order.map(|side| scope.spawn(move || take_part(side)));
        threads.map(|thread| thread.join().unwrap_or_else(|cause| panic::resume_unwind(cause)))
    });
    Ok([first?, second?])
}

fn mean_until(deadline: Instant, time: impl Fn() -> anyhow::Result<f64>) -> anyhow::Result<f64> {
    let mut times = vec![time()?];
    while Instant::now() < deadline {
        times.push(time()?);
    }
    Ok(times.iter().sum::<f64>() / times.len() as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_side_gets_its_own_time_whichever_goes_first() {
        let time = |side| {
            thread::sleep(Duration::from_millis(10));
            Ok([1.0, 2.0][side as usize])
        };
        for schedule in [Schedule::InTurn, Schedule::SideBySide] {
            for number in 0..2 {
                assert_eq!(schedule.round(number, &time).unwrap(), [1.0, 2.0]);
            }
        }
    }

    #[test]
    fn a_side_that_fails_does_not_keep_the_other_running() {
        let time = |side| (side == Side::Baseline).then_some(1.0).context("broken");
        assert_eq!(Schedule::SideBySide.round(0, &time).unwrap_err().to_string(), "broken");
    }
}
