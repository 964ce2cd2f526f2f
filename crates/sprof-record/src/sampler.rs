//! Takes a sample of a held thread, and adds it to the recording.

use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

use iced_x86::Register::RAX;
use nix::libc::{self, user_regs_struct as Regs};

use crate::binaries::{Binaries, BinaryId};
use crate::census::Running;
use crate::clock;
use crate::counts::Counts;
use crate::lookahead::{Lookahead, Subject};
use crate::odometer::Reading;
use crate::pace::{self, Pace};
use crate::phase::Phase;
use crate::proc::{Memory, Thread};
use crate::replay::{Ending, Limit, Step};
use crate::tally::Tally;
use crate::tracer::{Tracer, registers};
use crate::trial;
use crate::unwind::Unwinder;
use crate::walk::{Sample, Walker};

const SAMPLE_STEPS: usize = 1 << 17;
/// Most of a short replay goes to copying pages, and its trace is over too soon for a trial. But
/// a low slowdown is asked for where pauses hurt, so it gets the shorter of these, and so does a
/// hurried sample.
const REPLAY_TIMES: [Duration; 2] = [Duration::from_micros(500), Duration::from_micros(2000)];
/// How many system calls a trace may span.
const SAMPLE_SYSTEM_CALLS: usize = 4;
/// One in so many stops that fall in a system call is followed by a replay.
const CALL_STOPS_PER_REPLAY: u64 = 8;
/// A thread that is traced during these would lose privileges, or find a tracer in its way.
const UNFOLLOWED_CALLS: [i64; 5] =
    [libc::SYS_execve, libc::SYS_execveat, libc::SYS_ptrace, libc::SYS_exit, libc::SYS_exit_group];

/// A thread that has just been stopped.
pub struct Stop {
    pub thread: Thread,
    pub regs: Regs,
    /// The processor time that the sample stands for.
    pub time: Duration,
    /// The processor time since the thread's last sample, which not every kernel tells.
    pub interval: Option<Duration>,
    /// For how long the sample may wait for system calls that sleep.
    pub patience: Duration,
    /// Whether the next sample is to follow soon.
    pub is_hurried: bool,
    /// Whether the thread, once let go, would wait long for a processor.
    pub is_crowded: bool,
}

pub struct Sampler {
    lookahead: Lookahead,
    unwinder: Option<Unwinder>,
    walker: Walker,
    replay_time: Duration,
    trace: Vec<Step>,
    pace: Pace,
    tally: Tally,
    stops_in_calls: u64,
    /// The stops that gave a trace through a profiled binary.
    pub samples: u64,
    /// The time that the program spent in each binary. Generated code has none.
    times: BTreeMap<Option<BinaryId>, Duration>,
}

pub struct Harvest {
    pub binaries: Binaries,
    pub counts: Counts,
    pub times: BTreeMap<Option<BinaryId>, Duration>,
}

impl Sampler {
    pub fn new(binaries: Binaries, with_contexts: bool, slowdown: f64) -> io::Result<Self> {
        let [shortest, longest] = REPLAY_TIMES;
        Ok(Self {
            lookahead: Lookahead::new(binaries)?,
            unwinder: with_contexts.then(Unwinder::default),
            walker: Walker::new(with_contexts),
            replay_time: longest.mul_f64(4.0 * (slowdown - 1.0)).clamp(shortest, longest),
            trace: Vec::new(),
            pace: Pace::default(),
            tally: Tally::default(),
            stops_in_calls: 0,
            samples: 0,
            times: BTreeMap::new(),
        })
    }

    /// Whether the thread's process has a profiled binary. No other is ever stopped.
    pub fn wants(&mut self, running: Running) -> bool {
        self.lookahead.layout(running.thread, running.image).has_profiled_binary
    }

    /// Notes time that went to a process without a profiled binary.
    pub fn pass_over(&mut self, running: Running, time: Duration) {
        let layout = self.lookahead.layout(running.thread, running.image);
        if let Some(mapping) = layout.mapping(running.image.start_of_code()) {
            *self.times.entry(mapping.binary).or_default() += time;
        }
    }

    /// Does the chores for which no thread needs to be held.
    pub fn tidy_up(&mut self) {
        if self.lookahead.replayer.make_room() {
            self.walker.forget_blocks();
        }
        if self.tally.is_due_to_settle() {
            self.tally.settle(&self.pace.corrections());
        }
    }

    /// Calls `release` as soon as the thread is no longer needed.
    pub fn sample(&mut self, tracer: &mut Tracer, stop: &Stop, release: impl FnOnce(&mut Tracer)) {
        let Some(subject) = self.subject(stop) else { return release(tracer) };
        let (layout, binaries) = (&subject.layout, &self.lookahead.binaries);
        let memory = Memory(stop.thread.id);
        let callers = self
            .unwinder
            .as_mut()
            .map(|it| it.callers(&memory, layout, binaries, &subject.registers));
        let phase = self.look_ahead(tracer, stop, &subject);
        release(tracer);

        let (blocks, binaries) = (self.lookahead.replayer.blocks(), &self.lookahead.binaries);
        let callers = &callers.unwrap_or_default();
        let visits =
            self.walker.walk(&Sample { trace: &self.trace, blocks, layout, binaries, callers });
        self.samples += u64::from(!visits.is_empty());
        match phase {
            Some((phase, nanoseconds)) => {
                self.pace.on_walk(phase, visits.len());
                self.tally.add(&visits, phase, stop.time.as_nanos() as f64 / nanoseconds)
            }
            None => self.tally.add_once(&visits),
        }
    }

    fn subject(&mut self, stop: &Stop) -> Option<Subject> {
        if registers::system_call(&stop.regs).is_some() {
            self.pace.lose_track(stop.thread);
            self.stops_in_calls += 1;
            let is_due = self.stops_in_calls % CALL_STOPS_PER_REPLAY == 1;
            return is_due.then(|| self.lookahead.subject(stop.thread, &stop.regs))?;
        }
        let subject = self.lookahead.subject(stop.thread, &stop.regs)?;
        *self.times.entry(subject.layout.mapping(stop.regs.rip)?.binary).or_default() += stop.time;
        Some(subject)
    }

    /// Fills the trace, and returns its phase and its expected time if it stands for the stop's.
    fn look_ahead(
        &mut self,
        tracer: &mut Tracer,
        stop: &Stop,
        subject: &Subject,
    ) -> Option<(Phase, f64)> {
        let time = if stop.is_hurried { REPLAY_TIMES[0] } else { self.replay_time };
        let mut limit = Limit::new(SAMPLE_STEPS, time);
        self.trace.clear();
        self.lookahead.replay(subject, &mut limit, &mut self.trace);
        // Time in the kernel says nothing of the code that follows, so that counts as seen once.
        if registers::system_call(&stop.regs).is_some() {
            return None;
        }
        let is_unbroken = self.final_system_call().is_none();
        self.follow_system_calls(tracer, subject, limit, stop.patience);

        let instructions = self.lookahead.instructions(&self.trace);
        let replayer = &mut self.lookahead.replayer;
        let phase = Phase::of(&self.trace, replayer.blocks(), &subject.layout)?;
        let pages = replayer.unusual_pages();
        self.pace.on_sample(phase, instructions, pages, stop.time);
        let reading =
            Reading { before: subject.registers.general, after: replayer.general(), instructions };
        self.pace.on_reading(stop.thread, phase, &reading, stop.interval.unwrap_or(stop.time));
        if is_unbroken
            && !stop.is_crowded
            && stop.interval.is_some()
            && let Some(plan) = self.pace.due_trial(phase)
            && let Some(trial) =
                trial::run(tracer, &mut self.lookahead, stop.thread, &self.trace, plan)
        {
            self.pace.on_trial(phase, trial);
        }
        Some((phase, pace::expected_nanoseconds(instructions, pages)))
    }

    /// The address after the system call at which the trace ends.
    fn final_system_call(&self) -> Option<u64> {
        let block = self.lookahead.replayer.blocks()[self.trace.last()?.block.index()];
        (block.ending == Ending::SystemCall).then_some(block.end)
    }

    /// Has the real thread make the call that ends the trace, and replays on from there. Without
    /// this, the code that follows a system call would hardly ever be in a trace.
    fn follow_system_calls(
        &mut self,
        tracer: &mut Tracer,
        start: &Subject,
        mut limit: Limit,
        mut patience: Duration,
    ) {
        for _ in 0..SAMPLE_SYSTEM_CALLS {
            let Some(expected) = self.final_system_call() else { return };
            let call = self.lookahead.replayer.general()[RAX.number()] as i64;
            if UNFOLLOWED_CALLS.contains(&call) {
                return;
            }
            let began = clock::thread_time();
            // Another thread, or the clock, may have led this one another way.
            let regs = tracer.run_through_system_call(start.thread, &mut patience);
            let regs = regs.filter(|regs| regs.rip == expected);
            let Some(subject) = regs.and_then(|regs| start.moved_to(&regs)) else { return };
            limit.time.extend(clock::thread_time() - began);
            let length = self.trace.len();
            self.lookahead.replay(&subject, &mut limit, &mut self.trace);
            if self.trace.len() == length {
                return;
            }
        }
    }

    pub fn harvest(mut self) -> Harvest {
        self.tally.settle(&self.pace.corrections());
        let counts = self.tally.into_counts(self.walker.sites, self.walker.contexts);
        Harvest { binaries: self.lookahead.binaries, counts, times: self.times }
    }
}
