//! Stops threads with alarms, which the kernel rings only in user code.
//!
//! Each thread gets two. The first rings for the recorder, and tells whether the thread is in user
//! code at all. Only then is it traced, as tracing lets even an ignored signal disturb a system
//! call. The second rings for the thread itself, whose signal makes it stop for its tracer.

use std::ops::Range;
use std::time::{Duration, Instant};

use nix::libc;
use nix::unistd::gettid;

use super::quiet_signal;
use super::tracer::Tracer;
use crate::linux::alarm::{Alarm, Bell};
use crate::linux::proc::{self, Thread};
use crate::linux::sys;
use crate::x86_64::registers::ThreadState;

/// The periods of the two alarms, in microseconds. The first is long next to the delay of an
/// interrupt, so that its first period can be told from its second.
const WATCHING_PERIODS: Range<u64> = 60..120;
const STOPPING_PERIODS: Range<u64> = 10..40;
/// A thread that runs for so long without its second alarm has gone into a long call.
const LONGEST_STOPPING: Duration = Duration::from_micros(250);
/// How often to look for threads that have fallen asleep, or are in the kernel.
const CHECK: Duration = Duration::from_micros(400);
/// For how long a lone thread is watched through its sleeps, since a server may work in bursts.
const SLEEP_PATIENCE: Duration = Duration::from_millis(2);
/// For how long threads may all be waiting for a processor.
const PATIENCE: Duration = Duration::from_millis(100);

pub enum Outcome {
    /// `Tracer::release` has to follow.
    Held(Box<ThreadState>),
    InKernel,
    /// It fell asleep or ended, or something else happened to it first.
    Missed,
    /// It may not have an alarm, or it has no signal to spare.
    NoAlarm,
}

enum Attempt {
    Watching { alarm: Alarm, period: Duration },
    Stopping(Alarm),
    Over(Outcome),
}

/// Each thread that stops frees a processor for the next, so this works for any number.
pub fn stop(tracer: &mut Tracer, threads: &[Thread]) -> Vec<Outcome> {
    let mut attempts = Vec::from_iter(threads.iter().map(|&thread| Attempt::watch(thread)));
    let open =
        |attempts: &[Attempt]| attempts.iter().filter(|it| !matches!(it, Attempt::Over(_))).count();
    let (mut left, mut last_progress) = (open(&attempts), Instant::now());
    tracer.reaper.set(threads);
    while left > 0 && last_progress.elapsed() < PATIENCE {
        let is_quiet = sys::wait_for_signal(&sys::signal_set(libc::SIGCHLD), CHECK).is_none();
        let may_sleep = threads.len() == 1 && last_progress.elapsed() < SLEEP_PATIENCE;
        for (attempt, &thread) in attempts.iter_mut().zip(threads) {
            if let Some(next) = attempt.next(tracer, thread) {
                *attempt = next;
            } else if is_quiet && attempt.minds_sleep(may_sleep) && !thread.is_runnable() {
                *attempt = Attempt::Over(Outcome::Missed);
            }
        }
        if std::mem::replace(&mut left, open(&attempts)) > left {
            last_progress = Instant::now();
        }
    }
    tracer.reaper.set(&[]);
    attempts.into_iter().map(Attempt::into_outcome).collect()
}

impl Attempt {
    fn watch(thread: Thread) -> Self {
        let period = Duration::from_micros(fastrand::u64(WATCHING_PERIODS));
        let bell = Bell { thread: gettid(), signal: libc::SIGCHLD };
        match Alarm::set_watched(thread.id, period, bell) {
            Ok(alarm) => Self::Watching { alarm, period },
            Err(error) if error.raw_os_error() == Some(libc::ESRCH) => Self::Over(Outcome::Missed),
            Err(_) => Self::Over(Outcome::NoAlarm),
        }
    }

    fn next(&self, tracer: &mut Tracer, thread: Thread) -> Option<Self> {
        match self {
            // Only the first period counts, so that samples divide as the thread's time does.
            Self::Watching { alarm, period } => match (alarm.has_rung(), alarm.elapsed()) {
                (_, elapsed) if elapsed >= 2 * *period => Some(Self::Over(Outcome::InKernel)),
                (has_rung, _) => has_rung.then(|| Self::begin_stop(tracer, thread)),
            },
            Self::Stopping(alarm) => {
                let is_late = || alarm.elapsed() > LONGEST_STOPPING;
                match tracer.take_stop(thread) {
                    Some(state) => Some(Self::Over(Outcome::Held(state.into()))),
                    None => {
                        (!tracer.traces(thread) || is_late()).then_some(Self::Over(Outcome::Missed))
                    }
                }
            }
            Self::Over(_) => None,
        }
    }

    fn begin_stop(tracer: &mut Tracer, thread: Thread) -> Self {
        let Some(status) = proc::status(thread.id) else { return Self::Over(Outcome::Missed) };
        let Some(signal) = quiet_signal::choose(&status) else {
            return Self::Over(Outcome::NoAlarm);
        };
        let period = Duration::from_micros(fastrand::u64(STOPPING_PERIODS));
        let is_traced = status.state.starts_with('R') && tracer.seize(thread, Some(signal));
        let alarm = is_traced.then(|| tracer.set_alarm(thread, period)).flatten();
        alarm.map_or(Self::Over(Outcome::Missed), Self::Stopping)
    }

    /// A thread must not stay traced while it sleeps.
    fn minds_sleep(&self, may_sleep: bool) -> bool {
        match self {
            Self::Watching { .. } => !may_sleep,
            Self::Stopping(_) => true,
            Self::Over(_) => false,
        }
    }

    fn into_outcome(self) -> Outcome {
        if let Self::Over(outcome) = self { outcome } else { Outcome::Missed }
    }
}
