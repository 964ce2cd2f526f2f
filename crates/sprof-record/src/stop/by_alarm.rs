//! Stops threads with alarms, which the kernel rings only in user code.
//!
//! Each thread gets two. The first rings for the recorder, and tells whether the thread is in user
//! code at all. Only then is it traced, as tracing lets even an ignored signal disturb a system
//! call. The second rings for the thread itself, whose signal makes it stop for its tracer.

use std::io;
use std::ops::Range;
use std::time::{Duration, Instant};

use nix::libc;

use super::quiet_signal;
use super::tracer::Tracer;
use crate::linux::alarm::{Alarm, Bell};
use crate::linux::proc::Thread;
use crate::linux::sys;
use crate::x86_64::registers::ThreadState;

/// The periods of the alarms, in microseconds. The first is long next to the delay of an
/// interrupt, so that its first period can be told from its second.
const WATCHING_PERIODS: Range<u64> = 80..140;
/// A thread that works in bursts is often found just as it wakes. Its alarm has to span several
/// bursts, or it would always ring at the start of one.
const WATCHING_PERIODS_FOR_BURSTS: Range<u64> = 80..1200;
/// While the recorder attends to a crowd, it takes the processor from the threads that it watches.
/// That alone keeps one in the kernel for up to so many periods.
const JOSTLED_PERIODS: u32 = 2;
const STOPPING_PERIODS: Range<u64> = 10..40;
/// A thread that runs for so long without its second alarm has gone into a long call.
const LONGEST_STOPPING: Duration = Duration::from_micros(250);
/// How often to look for threads that have fallen asleep, or are in the kernel.
const CHECK: Duration = Duration::from_micros(400);
/// For how long threads may all be waiting for a processor.
const PATIENCE: Duration = Duration::from_millis(100);

/// The first alarm of a thread, which it does not notice, and may keep through any sleep.
pub struct Watch {
    alarm: Alarm,
    period: Duration,
    /// So many periods may end in the kernel without telling that the thread's own work is there.
    excused: u32,
    has_rung: bool,
}

/// What a thread is known to do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Habit {
    Unknown,
    WorksInBursts,
    /// Its last trace had no system call, and it is watched together with others.
    ComputesInCrowd,
}

impl Watch {
    pub fn begin(thread: Thread, habit: Habit) -> io::Result<Self> {
        let (periods, excused) = match habit {
            Habit::Unknown => (WATCHING_PERIODS, 0),
            Habit::WorksInBursts => (WATCHING_PERIODS_FOR_BURSTS, 0),
            Habit::ComputesInCrowd => (WATCHING_PERIODS, JOSTLED_PERIODS),
        };
        let period = Duration::from_micros(fastrand::u64(periods));
        let alarm = Alarm::set_watched(thread.id, period, Bell::of_this_process(libc::SIGCHLD))?;
        Ok(Self { alarm, period, excused, has_rung: false })
    }

    pub fn has_rung(&mut self) -> bool {
        self.has_rung |= self.alarm.has_rung();
        self.has_rung
    }

    /// Only the first period counts, so that samples divide as the thread's time does.
    /// If that ended in the kernel, returns the CPU time that the thread has had since.
    fn time_since_kernel(&self) -> Option<Duration> {
        let elapsed = self.alarm.elapsed();
        let silence = self.alarm.rang_after().unwrap_or(elapsed);
        (silence >= (2 + self.excused) * self.period).then(|| elapsed.saturating_sub(self.period))
    }
}

pub enum Outcome {
    /// `Tracer::release` has to follow.
    Held(Box<ThreadState>),
    /// It was in the kernel, so much of its CPU time ago.
    InKernel { ago: Duration },
    /// It fell asleep before its first alarm, which may yet ring.
    Asleep(Watch),
    /// It was in user code, but fell asleep or ended, or something else happened to it first.
    Missed,
    /// It may not have an alarm, or it has no signal to spare.
    NoAlarm,
}

enum Attempt {
    Watching(Watch),
    Stopping(Alarm),
    Over(Outcome),
}

/// Each thread that stops frees a processor for the next, so this works for any number.
pub fn stop(
    tracer: &mut Tracer,
    threads: &[Thread],
    watches: Vec<io::Result<Watch>>,
) -> Vec<Outcome> {
    let mut attempts = Vec::from_iter(watches.into_iter().map(Attempt::new));
    let open =
        |attempts: &[Attempt]| attempts.iter().filter(|it| !matches!(it, Attempt::Over(_))).count();
    let (mut left, mut last_progress, mut is_quiet) = (open(&attempts), Instant::now(), false);
    tracer.reaper.set(threads);
    loop {
        let advance = |(attempt, &thread): (Attempt, _)| attempt.advance(tracer, thread, is_quiet);
        attempts = attempts.into_iter().zip(threads).map(advance).collect();
        if std::mem::replace(&mut left, open(&attempts)) > left {
            last_progress = Instant::now();
        }
        if left == 0 || last_progress.elapsed() > PATIENCE {
            break;
        }
        // Threads may wait long for a processor, and only a traced one needs a close look.
        let is_tracing = attempts.iter().any(|it| matches!(it, Attempt::Stopping(_)));
        let check = if is_tracing { CHECK } else { CHECK.max(last_progress.elapsed()) };
        is_quiet = sys::wait_for_signal(&sys::signal_set(libc::SIGCHLD), check).is_none();
    }
    tracer.reaper.set(&[]);
    attempts.into_iter().map(Attempt::into_outcome).collect()
}

impl Attempt {
    fn new(watch: io::Result<Watch>) -> Self {
        match watch {
            Ok(watch) => Self::Watching(watch),
            Err(error) if error.raw_os_error() == Some(libc::ESRCH) => Self::Over(Outcome::Missed),
            Err(_) => Self::Over(Outcome::NoAlarm),
        }
    }

    /// A sleep sends no news, so it is looked for only when all `is_quiet`.
    fn advance(self, tracer: &mut Tracer, thread: Thread, is_quiet: bool) -> Self {
        let is_asleep =
            || is_quiet && !thread.stat().is_some_and(|it| matches!(it.state, 'R' | 't'));
        match self {
            Self::Watching(mut watch) => match (watch.has_rung(), watch.time_since_kernel()) {
                (_, Some(ago)) => Self::Over(Outcome::InKernel { ago }),
                (true, _) => Self::begin_stop(tracer, thread),
                _ if is_asleep() => Self::Over(Outcome::Asleep(watch)),
                _ => Self::Watching(watch),
            },
            Self::Stopping(alarm) => {
                let is_late = alarm.elapsed() > LONGEST_STOPPING || is_asleep();
                match tracer.take_stop(thread) {
                    Some(state) => Self::Over(Outcome::Held(state.into())),
                    None if is_late || !tracer.traces(thread) => Self::Over(Outcome::Missed),
                    None => Self::Stopping(alarm),
                }
            }
            over => over,
        }
    }

    fn begin_stop(tracer: &mut Tracer, thread: Thread) -> Self {
        let Some(signals) = thread.signals() else { return Self::Over(Outcome::Missed) };
        let Some(signal) = quiet_signal::choose(signals) else {
            return Self::Over(Outcome::NoAlarm);
        };
        let period = Duration::from_micros(fastrand::u64(STOPPING_PERIODS));
        let is_traced = signals.is_runnable && tracer.seize(thread, Some(signal));
        let alarm = is_traced.then(|| tracer.set_alarm(thread, period)).flatten();
        alarm.map_or(Self::Over(Outcome::Missed), Self::Stopping)
    }

    fn into_outcome(self) -> Outcome {
        match self {
            Self::Watching(watch) => Outcome::Asleep(watch),
            Self::Stopping(_) => Outcome::Missed,
            Self::Over(outcome) => outcome,
        }
    }
}
