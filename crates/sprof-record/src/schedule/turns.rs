//! Samples the threads that are running, and tells what that cost the program.

use std::io;
use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use sprof_symbolize::Spent;

use super::pauses::Pauses;
use super::sleepers::Sleepers;
use super::threads::{Claim, Follow, Threads};
use crate::linux::alarm::Alarm;
use crate::linux::clock;
use crate::linux::proc::{self, Thread};
use crate::sample::sampler::{Candidate, Sampler, Stop};
use crate::stop::by_alarm::{self, Habit, Outcome, Watch};
use crate::stop::by_tick::{Tick, Ticks};
use crate::stop::tracer::Tracer;
use crate::x86_64::registers::ThreadState;

/// A sample that takes longer has waited for the kernel, or the recorder itself was suspended.
const LONGEST_SAMPLE: Duration = Duration::from_millis(50);
/// With more runnable threads than this for each processor, a trial would mostly wait its turn.
const CROWD_PER_PROCESSOR: usize = 4;
/// The time of a missed sample goes to the next, unless so much, and so many pauses, have piled up.
const LONGEST_MISS: Duration = Duration::from_millis(200);
const MOST_MISSED_PAUSES: u32 = 20;

pub struct Turns {
    pub threads: Threads,
    pub sampler: Sampler,
    /// Missing if the system forbids alarms.
    pub idle_alarm: Option<Alarm>,
    sleepers: Sleepers,
    ticks: Ticks,
    pauses: Pauses,
    processors: usize,
    /// Whether the current turn has a young thread, which gets a shorter pause.
    is_hurried: bool,
    /// The time from the end of the last turn to the start of the current one.
    pause: Duration,
    last_end: Instant,
    pub next_start: Instant,
    /// The processor time that all turns took.
    pub cost: Duration,
}

impl Turns {
    pub fn new(
        threads: Threads,
        sampler: Sampler,
        idle_alarm: Option<Alarm>,
        slowdown: f64,
    ) -> Self {
        Self {
            threads,
            sampler,
            idle_alarm,
            sleepers: Sleepers::default(),
            ticks: Ticks::default(),
            pauses: Pauses::new(slowdown),
            processors: std::thread::available_parallelism().map_or(1, NonZeroUsize::get),
            is_hurried: false,
            pause: Duration::ZERO,
            last_end: Instant::now(),
            next_start: Instant::now(),
            cost: Duration::ZERO,
        }
    }

    pub fn take(&mut self, tracer: &mut Tracer) {
        let cost_before = clock::thread_time();
        self.sampler.tidy_up();
        let mut candidates = self.survey();
        candidates.retain(|it| !self.sleepers.has(it.thread));
        let survey_cost = clock::thread_time() - cost_before;
        let youngest = candidates.iter().map(|it| self.threads.age(it.thread)).min();
        self.is_hurried = youngest.is_some_and(|age| self.pauses.hurried(age).is_some());
        let hold = match self.idle_alarm {
            Some(_) => self.sample_by_alarm(tracer, candidates),
            None => self.sample_by_tick(tracer, &candidates),
        };
        self.last_end = Instant::now();
        self.next_start =
            self.last_end + self.pause_after(cost_before, survey_cost + hold, youngest);
    }

    /// Samples a thread whose alarm has rung between turns, and puts the next turn off for that.
    pub fn attend_to_sleeper(&mut self, tracer: &mut Tracer) {
        let cost_before = clock::thread_time();
        if let Some((Candidate { thread, image, .. }, watch)) = self.sleepers.take_rung()
            && let Ok(candidate) = self.sampler.prepare(thread, image)
        {
            let (mut hold, without_alarm) =
                self.sample_batch(tracer, &[candidate], vec![Ok(watch)]);
            hold += self.sample_by_tick(tracer, &without_alarm);
            let pause = self.pause_after(cost_before, hold, Some(Duration::MAX));
            self.next_start = self.next_start.max(Instant::now()) + pause;
        }
    }

    fn pause_after(
        &mut self,
        cost_before: Duration,
        hold: Duration,
        youngest: Option<Duration>,
    ) -> Duration {
        let cost = clock::thread_time() - cost_before;
        self.cost += cost;
        // The whole program may be waiting for a held thread, or for the processor that we use.
        let pause = self.pauses.after(cost.max(hold), youngest);
        // Uneven pauses cannot fall in step with a rhythm of the program's.
        pause.mul_f64(0.5 + fastrand::f64())
    }

    /// The running threads of the processes that have a profiled binary.
    fn survey(&mut self) -> Vec<Candidate> {
        let mut candidates = Vec::new();
        let running = self.threads.survey();
        self.pause = self.last_end.elapsed();
        self.attend_to_ended();
        for running in running {
            match self.sampler.prepare(running.thread, running.image) {
                Ok(candidate) => candidates.push(candidate),
                Err(executable) => {
                    let claim = self.threads.claim_time(running.thread, self.pause, Follow::Usual);
                    let time = claim.map_or(self.pauses.usual(), |it| it.time);
                    executable.into_iter().for_each(|it| self.sampler.spend(Spent::In(it), time));
                }
            }
        }
        candidates
    }

    /// The last threads of a recording end after its last turn.
    pub fn finish(&mut self) {
        self.threads.survey();
        self.attend_to_ended();
    }

    fn attend_to_ended(&mut self) {
        self.threads.ended.drain(..).for_each(|(thread, rest)| self.sampler.end(thread, rest));
    }

    /// Returns for how long threads were held.
    ///
    /// With more threads than processors, each would take long to stop, and the recorder would get
    /// only a thread's share of the time. So all are then held until all are sampled. The same goes
    /// for a young thread, which might live out its life while another has its sample.
    fn sample_by_alarm(&mut self, tracer: &mut Tracer, mut candidates: Vec<Candidate>) -> Duration {
        let is_crowd = candidates.len() > if self.is_hurried { 1 } else { self.processors };
        let (mut hold, mut without_alarm) = (Duration::ZERO, Vec::new());
        fastrand::shuffle(&mut candidates);
        for batch in candidates.chunks(if is_crowd { candidates.len() } else { 1 }) {
            let watch = |it: &Candidate| Watch::begin(it.thread, self.habit(it.thread, is_crowd));
            let (held, others) =
                self.sample_batch(tracer, batch, batch.iter().map(watch).collect());
            hold += held;
            without_alarm.extend(others);
            // A thread that was missed is still traced, and must not be for any longer.
            if tracer.should_end() {
                return hold;
            }
        }
        hold + self.sample_by_tick(tracer, &without_alarm)
    }

    fn habit(&self, thread: Thread, is_in_crowd: bool) -> Habit {
        if self.threads.has_slept(thread) {
            Habit::WorksInBursts
        } else if is_in_crowd && self.sampler.is_far_from_calls(thread) {
            Habit::ComputesInCrowd
        } else {
            Habit::Unknown
        }
    }

    /// Returns for how long threads were held, and those that cannot be stopped by an alarm.
    fn sample_batch(
        &mut self,
        tracer: &mut Tracer,
        batch: &[Candidate],
        watches: Vec<io::Result<Watch>>,
    ) -> (Duration, Vec<Candidate>) {
        let (mut hold, mut without_alarm) = (Duration::ZERO, Vec::new());
        let threads = Vec::from_iter(batch.iter().map(|it| it.thread));
        for (candidate, outcome) in batch.iter().zip(by_alarm::stop(tracer, &threads, watches)) {
            match outcome {
                Outcome::Held(state) => {
                    hold += self.sample(tracer, candidate, *state, batch.len() == 1)
                }
                Outcome::InKernel { ago } => self.on_kernel(candidate, ago),
                Outcome::Asleep(watch) => self.sleepers.add(candidate.clone(), watch),
                Outcome::Missed => self.on_miss_in_user_code(candidate),
                Outcome::NoAlarm => {
                    self.on_miss_in_user_code(candidate);
                    without_alarm.push(candidate.clone());
                }
            }
        }
        threads.iter().for_each(|&thread| tracer.release(thread));
        (hold, without_alarm)
    }

    /// Samples at most one thread, and returns for how long that was held.
    fn sample_by_tick(&mut self, tracer: &mut Tracer, candidates: &[Candidate]) -> Duration {
        let Some(chosen) = fastrand::choice(candidates) else { return Duration::ZERO };
        match self.ticks.await_next(chosen.thread) {
            Some(Tick::InKernel) => self.on_kernel(chosen, Duration::ZERO),
            None => {}
            Some(Tick::InUserCode(seat)) => {
                // The tick may have found another thread of the process than the chosen one.
                let mut found = self.survey();
                found.retain(|it| {
                    it.thread.process == chosen.thread.process
                        && self.threads.processor(it.thread) == Some(seat.processor)
                });
                if let [only] = &found[..]
                    && let Some(state) = seat.stop(tracer, only.thread)
                {
                    return self.sample(tracer, only, state, true);
                }
                found.iter().for_each(|candidate| self.on_miss_in_user_code(candidate));
            }
        }
        self.on_miss(chosen);
        Duration::ZERO
    }

    /// Returns for how long the sample held the thread.
    fn sample(
        &mut self,
        tracer: &mut Tracer,
        candidate: &Candidate,
        state: ThreadState,
        releases: bool,
    ) -> Duration {
        let (thread, began) = (candidate.thread, Instant::now());
        let (claim, deferred) = (self.claim(thread), self.threads.take_deferred(thread));
        // The recorder itself is running, and the thread is not.
        let others = proc::runnable_threads().map_or(0, |all| all.saturating_sub(1));
        let stop = Stop {
            candidate,
            state,
            time: claim.map_or(self.pause, |it| it.time) + deferred,
            interval: claim.map(|it| it.interval + deferred),
            is_hurried: self.is_hurried,
            load: (others as f64 / (self.processors - 1).max(1) as f64).min(1.0),
            is_crowded: others >= CROWD_PER_PROCESSOR * self.processors,
        };
        let mut hold = None;
        self.sampler.sample(tracer, &stop, |tracer| {
            if releases {
                tracer.release(thread);
                // On a busy machine, the thread would have waited without us too.
                let (time, waiting) = (began.elapsed(), self.threads.waiting_time(thread));
                hold = Some(time.saturating_sub(waiting.unwrap_or_default()));
            }
        });
        hold.unwrap_or_else(|| began.elapsed()).min(LONGEST_SAMPLE)
    }

    /// This outcome takes longer to learn than the others, which must not add to its weight.
    fn on_kernel(&mut self, candidate: &Candidate, ago: Duration) {
        let claim = self.claim(candidate.thread);
        let time = claim.map_or(self.pause, |it| it.time.saturating_sub(ago));
        self.threads.give_back(candidate.thread, claim.map_or(Duration::ZERO, |it| it.time - time));
        self.sampler.spend_in_kernel(candidate.thread, time);
    }

    /// The time must not go to the next outcome, which may be the kernel.
    fn on_miss_in_user_code(&mut self, candidate: &Candidate) {
        let time = self.claim(candidate.thread).map_or(Duration::ZERO, |it| it.time);
        self.threads.defer(candidate.thread, time);
        self.on_miss(candidate);
    }

    fn on_miss(&mut self, Candidate { thread, image, layout }: &Candidate) {
        let longest = LONGEST_MISS.max(self.pauses.usual() * MOST_MISSED_PAUSES);
        if self.threads.unclaimed_time(*thread) > longest
            && let Some((claim, executable)) = self.claim(*thread).zip(layout.executable(*image))
        {
            let time = claim.time + self.threads.take_deferred(*thread);
            self.sampler.spend(Spent::NotStopped(executable), time);
        }
    }

    fn claim(&mut self, thread: Thread) -> Option<Claim> {
        let follow = if self.pauses.can_hurry() { Follow::Close } else { Follow::Usual };
        self.threads.claim_time(thread, self.pause, follow)
    }
}
