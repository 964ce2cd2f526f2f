//! Learns how fast the program runs, to turn shares of its time into numbers of executions.
//!
//! Stops fall evenly over time, so slow code gets more samples for each instruction that it
//! runs. To undo that, a thread is now and then let go for a moment after its sample, and stopped
//! again. Its new place in the trace tells how many instructions that moment was worth. Where a
//! `loop_counter` can tell, no such trial is needed.

use std::collections::{BTreeMap, VecDeque};
use std::ops::RangeInclusive;
use std::time::Duration;

use crate::halves::{GROUPS, Groups, Replicated};
use crate::loop_counter::{Distance, LoopCounter, TOP_SPEED};
use crate::observation::{Cache, Observation, Phase, Trace, Trial};

/// In instructions a nanosecond, for code whose data is in the cache.
const USUAL_SPEED: f64 = 6.0;
/// What code waits for each page that it does not use all the time.
const NANOSECONDS_PER_PAGE: f64 = 150.0;
/// For how many nanoseconds of measurement the expected speed counts.
const EXPECTED_WEIGHT: f64 = 10_000.0;
/// A phase that is expected to be slower than this waits for memory, and gets cold trials.
const MEMORY_BOUND_SPEED: f64 = 0.25;

/// How far the speed in one trial strays from that of its phase, as a logarithm.
const TRIAL_NOISE: f64 = 0.5;
/// Every trial starts with cold branch predictors and instruction caches. That slows code with so
/// many sites or more by about `COLD_START`, and by amounts that differ more between its phases
/// than their speeds do. These logarithms were fitted to exact counts of three real programs.
const LARGE_CODE_SITES: f64 = 200.0;
const COLD_START: f64 = 0.45;
const DOUBT_OF_LARGE_CODE: f64 = 2.0;

/// A phase is timed at every sample until it has this many results, or has had `EAGER_TRIALS`.
const EAGER_RESULTS: usize = 8;
const EAGER_TRIALS: u32 = 50;
const SAMPLES_PER_TRIAL: u32 = 6;
/// A phase keeps only its latest timings.
const MAX_TIMINGS: usize = 256;
/// Bounds the memory for those of threads that have ended.
const MAX_COUNTERS: usize = 1024;

const SHORTEST_RUN: Duration = Duration::from_micros(10);
const LONGEST_RUN: Duration = Duration::from_micros(500);
/// A trial that takes longer was disturbed.
const LONGEST_TRIAL: Duration = Duration::from_micros(800);
/// Of a trial's time, this many microseconds may go to starting and stopping the thread.
const OVERHEADS: RangeInclusive<u32> = 0..=50;
const USUAL_OVERHEAD: f64 = 10_000.0;

/// A first guess at how long a trace takes, given the unusual pages that it touches.
pub fn expected_nanoseconds(instructions: u64, pages: usize) -> f64 {
    instructions as f64 / USUAL_SPEED + pages as f64 * NANOSECONDS_PER_PAGE
}

/// How a trial is to be made.
#[derive(Clone, Copy)]
pub struct Plan {
    pub run: Duration,
    pub cache: Cache,
}

pub type Corrections = BTreeMap<Phase, Correction>;

#[derive(Clone, Copy, Debug)]
pub struct Correction {
    /// How many times faster the phase runs than `expected_nanoseconds` says.
    pub factor: f64,
    /// From 0 if that was measured, to 1 if it is only what is common to all phases.
    pub doubt: f64,
}

#[derive(Clone, Default)]
struct Record {
    samples: u32,
    /// The sums of the sizes of the phase's traces.
    instructions: u64,
    pages: usize,
    sites: usize,
    /// The processor time that its samples stand for, and what loop counters tell of that
    /// in each group of samples.
    time: Duration,
    metered: [Distance; GROUPS],
    trials: u32,
    run: Option<Duration>,
    timings: VecDeque<Timing>,
}

/// A trial in which the thread moved along its trace.
#[derive(Clone)]
struct Timing {
    group: usize,
    cache: Cache,
    nanoseconds: f64,
    instructions: f64,
    /// Long ones tell the speed, and short ones the overhead.
    is_long: bool,
}

#[derive(Default)]
pub struct Speeds {
    phases: BTreeMap<Phase, Record>,
    /// By thread.
    counters: BTreeMap<i32, (Phase, LoopCounter)>,
}

impl Speeds {
    pub fn add(&mut self, observation: &Observation, group: usize) {
        let Observation { trace, time, visits, trial, .. } = observation;
        let distance = self.read_counter(observation);
        let record = self.phases.entry(trace.phase).or_default();
        record.add_trace(*trace);
        record.sites += visits.len();
        record.time += *time;
        record.metered[group] += distance.unwrap_or_default();
        if let Some(trial) = *trial {
            record.add_trial(trial);
        }
    }

    /// A counter is followed for as long as its thread stays in one phase, and out of the kernel.
    fn read_counter(&mut self, observation: &Observation) -> Option<Distance> {
        let Observation { thread, trace, registers, interval, .. } = observation;
        if self.counters.len() > MAX_COUNTERS {
            self.counters.clear();
        }
        let earlier = self.counters.remove(thread);
        let earlier = earlier.filter(|(phase, _)| *phase == trace.phase && interval.is_some());
        let mut counter = earlier.map(|(_, counter)| counter).unwrap_or_default();
        let distance = counter.read(registers, trace.instructions, interval.unwrap_or_default());
        self.counters.insert(*thread, (trace.phase, counter));
        distance
    }

    pub fn due_trial(&self, trace: Trace) -> Option<Plan> {
        let mut first = Record::default();
        first.add_trace(trace);
        let record = self.phases.get(&trace.phase).unwrap_or(&first);
        let is_new = record.trials < EAGER_TRIALS && record.results().count() < EAGER_RESULTS;
        let is_due = is_new || record.samples.is_multiple_of(SAMPLES_PER_TRIAL);
        let shortest = if record.is_next_trial_long() { 0.7 } else { 0.0 };
        let run = record.run().mul_f64(shortest + 0.3 * fastrand::f64());
        (is_due && record.metered_speed().is_none()).then_some(Plan { run, cache: record.cache() })
    }

    pub fn corrections(&self) -> Replicated<Corrections> {
        let overhead = self.overhead();
        Replicated::of(|groups| {
            let phases = self.phases.iter().map(|(&phase, record)| (phase, record.only(groups)));
            Self { phases: phases.collect(), ..Self::default() }.corrections_given(overhead)
        })
    }

    /// Trials cannot rank the phases of large code, so those share one figure. Every phase is drawn
    /// towards that, unless it differs by more than its doubt.
    fn corrections_given(&self, overhead: f64) -> Corrections {
        let logarithm = |record: &Record| (record.speed(overhead) / record.expected_speed()).ln();
        let common = self.mean(logarithm, |record| record.size() + 0.01);
        let doubt_of_common = DOUBT_OF_LARGE_CODE / 2.0 * self.mean(Record::size, |_| 1.0);
        let correction = |record: &Record| {
            let (gap, doubt) = (logarithm(record) - common, record.doubt(doubt_of_common));
            let trust = gap.powi(2) / (gap.powi(2) + doubt.powi(2)).max(f64::MIN_POSITIVE);
            Correction { factor: (common + gap * trust).exp(), doubt: doubt.min(1.0) }
        };
        self.phases.iter().map(|(&phase, record)| (phase, correction(record))).collect()
    }

    /// Over the phases, each of which also weighs as much as its time.
    fn mean(&self, value: impl Fn(&Record) -> f64, weight: impl Fn(&Record) -> f64) -> f64 {
        let weight = |record: &Record| weight(record) * record.time.as_secs_f64().max(1e-9);
        let sum: f64 = self.phases.values().map(|record| weight(record) * value(record)).sum();
        sum / self.phases.values().map(weight).sum::<f64>()
    }

    /// The nanoseconds that, taken off each trial, best leave times in proportion to progress.
    fn overhead(&self) -> f64 {
        let misfit = |overhead: f64| {
            let of_trials: f64 = self.phases.values().map(|record| record.misfit(overhead)).sum();
            of_trials + (overhead - USUAL_OVERHEAD).abs() / 4.0
        };
        let candidates = OVERHEADS.map(|microseconds| f64::from(microseconds) * 1e3);
        let fits = candidates.map(|overhead| (misfit(overhead), overhead));
        fits.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(USUAL_OVERHEAD, |(_, overhead)| overhead)
    }
}

impl Record {
    fn add_trace(&mut self, trace: Trace) {
        self.samples += 1;
        self.instructions += trace.instructions;
        self.pages += trace.pages;
    }

    /// Some runs have to be very short, to show the overhead.
    fn is_next_trial_long(&self) -> bool {
        self.trials % 4 != 3
    }

    /// Takes a result, and aims the next runs at the middle of a trace. Runs that go past its end
    /// have to be rare, as they are the fastest ones, and give no result.
    fn add_trial(&mut self, Trial { cache, time, progress, length }: Trial) {
        let is_long = self.is_next_trial_long();
        self.trials += 1;
        if time > LONGEST_TRIAL || progress == Some(0) {
            return;
        }
        if let Some(progress) = progress {
            let (nanoseconds, instructions) = (time.as_nanos() as f64, progress as f64);
            let latest = self.timings.iter().find(|timing| timing.is_long);
            let group = latest.map_or(0, |timing| (timing.group + 1) % GROUPS);
            self.timings.truncate(MAX_TIMINGS - 1);
            self.timings.push_front(Timing { group, cache, nanoseconds, instructions, is_long });
        }
        let change = match progress.map(|progress| 8 * progress / length) {
            None => 0.85,
            Some(0) if is_long => 1.4,
            Some(1 | 2) if is_long => 1.1,
            Some(_) => 1.0,
        };
        self.run = Some(self.run().mul_f64(change).clamp(SHORTEST_RUN, LONGEST_RUN));
    }

    /// The same phase, with the measurements of only some groups.
    fn only(&self, groups: Groups) -> Self {
        let mut record = self.clone();
        record.timings.retain(|timing| groups.contains(timing.group));
        let others = record.metered.iter_mut().enumerate().filter(|it| !groups.contains(it.0));
        others.for_each(|(_, distance)| *distance = Distance::default());
        record.time = self.time.mul_f64(groups.sum(&[1.0 / GROUPS as f64; GROUPS]));
        record
    }

    /// At first it is half of what a trace is expected to take.
    fn run(&self) -> Duration {
        let instructions = self.instructions as f64 / f64::from(self.samples.max(1));
        let half = Duration::from_nanos((instructions / self.expected_speed() / 2.0) as u64);
        self.run.unwrap_or(half.clamp(SHORTEST_RUN, LONGEST_RUN))
    }

    fn expected_speed(&self) -> f64 {
        self.instructions as f64 / expected_nanoseconds(self.instructions, self.pages)
    }

    /// That of the trials which count for this phase.
    fn cache(&self) -> Cache {
        if self.expected_speed() < MEMORY_BOUND_SPEED { Cache::Cold } else { Cache::Warm }
    }

    fn timings(&self) -> impl Iterator<Item = &Timing> {
        let cache = self.cache();
        self.timings.iter().filter(move |timing| timing.cache == cache)
    }

    fn results(&self) -> impl Iterator<Item = &Timing> {
        self.timings().filter(|timing| timing.is_long)
    }

    fn timed_speed(&self, overhead: f64) -> f64 {
        let net = |timing: &Timing| (timing.nanoseconds - overhead).max(timing.nanoseconds / 3.0);
        let time: f64 = self.results().map(net).sum();
        let instructions: f64 = self.results().map(|timing| timing.instructions).sum();
        (instructions + self.expected_speed() * EXPECTED_WEIGHT) / (time + EXPECTED_WEIGHT)
    }

    fn misfit(&self, overhead: f64) -> f64 {
        let speed = self.timed_speed(overhead);
        let miss = |timing: &Timing| timing.nanoseconds - overhead - timing.instructions / speed;
        self.timings().map(|timing| miss(timing).abs()).sum()
    }

    /// What loop counters tell, if they cover a fair part of the phase.
    fn metered_speed(&self) -> Option<f64> {
        let mut all = Distance::default();
        self.metered.iter().for_each(|&it| all += it);
        (4 * all.time > self.time && all.speed() < TOP_SPEED).then_some(all.speed())
    }

    fn speed(&self, overhead: f64) -> f64 {
        let timed = || self.timed_speed(overhead) * (COLD_START * self.size()).exp();
        // Noise could suggest any speed, since the fastest code has the shortest trials.
        self.metered_speed().unwrap_or_else(|| timed().min(TOP_SPEED))
    }

    /// From 0 for a small loop to 1 for large code.
    fn size(&self) -> f64 {
        (self.sites as f64 / f64::from(self.samples) / LARGE_CODE_SITES).min(1.0)
    }

    /// How far the logarithm of `speed` may be off, next to that of the whole program.
    fn doubt(&self, doubt_of_common: f64) -> f64 {
        if self.metered_speed().is_some() {
            return 0.0;
        }
        let noise = TRIAL_NOISE / (self.results().count() as f64 + 0.25).sqrt();
        noise.hypot(DOUBT_OF_LARGE_CODE * self.size()).hypot(doubt_of_common)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn record(speeds: &mut Speeds, phase: Phase) -> &mut Record {
        speeds.phases.entry(phase).or_default()
    }

    /// Times a phase of that speed on a machine where a trial has 20 µs of overhead.
    fn simulate(speeds: &mut Speeds, phase: Phase, speed: f64) {
        let length = 400_000;
        let trace = Trace { phase, instructions: length, pages: 1 };
        for _ in 0..2000 {
            record(speeds, phase).add_trace(trace);
            let Some(Plan { run, cache }) = speeds.due_trial(trace) else { continue };
            let progress = (run.as_nanos() as f64 * speed) as u64;
            let disturbance = Duration::from_millis(u64::from(fastrand::bool()) * 3);
            let time = run + Duration::from_micros(20) + disturbance;
            let progress = Some(progress).filter(|&progress| progress < length);
            record(speeds, phase).add_trial(Trial { cache, time, progress, length });
        }
    }

    #[test]
    fn speeds_come_out_despite_overhead_and_disturbances() {
        fastrand::seed(1);
        let mut speeds = Speeds::default();
        let truth = [(Phase(1), 0.5), (Phase(2), 3.0), (Phase(3), 12.0)];
        truth.iter().for_each(|&(phase, speed)| simulate(&mut speeds, phase, speed));
        let found = speeds.corrections().whole;
        for (phase, speed) in truth {
            assert!(
                (0.9..1.1).contains(&(found[&phase].factor * USUAL_SPEED / speed)),
                "{found:?}"
            );
        }
    }

    #[test]
    fn only_cold_trials_replace_the_guess_for_code_that_waits_for_memory() {
        let (mut speeds, phase) = (Speeds::default(), Phase(1));
        let trace = Trace { phase, instructions: 2000, pages: 500 };
        assert_eq!(speeds.due_trial(trace).unwrap().cache, Cache::Cold);
        record(&mut speeds, phase).add_trace(trace);
        let mut speed_after = |cache| {
            for (microseconds, progress) in [(60, 1000), (85, 1500)].repeat(50) {
                let (time, progress) = (Duration::from_micros(microseconds), Some(progress));
                record(&mut speeds, phase).add_trial(Trial { cache, time, progress, length: 2000 });
            }
            speeds.phases[&phase].speed(speeds.overhead())
        };
        assert!((0.026..0.027).contains(&speed_after(Cache::Warm)), "four instructions a page");
        assert!((0.019..0.021).contains(&speed_after(Cache::Cold)));
    }

    #[test]
    fn a_phase_without_trials_has_the_expected_speed() {
        let (mut speeds, phase) = (Speeds::default(), Phase(1));
        record(&mut speeds, phase).add_trace(Trace { phase, instructions: 1000, pages: 0 });
        assert!((speeds.corrections().whole[&phase].factor - 1.0).abs() < 1e-9);
    }

    #[test]
    fn a_small_difference_counts_for_small_loops_but_not_for_large_code() {
        let ratio = |sites: usize| {
            fastrand::seed(1);
            let mut speeds = Speeds::default();
            for (phase, speed) in [(Phase(1), 2.0), (Phase(2), 3.0)] {
                simulate(&mut speeds, phase, speed);
                record(&mut speeds, phase).sites = 2000 * sites;
            }
            let found = speeds.corrections().whole;
            found[&Phase(2)].factor / found[&Phase(1)].factor
        };
        assert!(ratio(5) > 1.4 && ratio(5000) < 1.1, "{} {}", ratio(5), ratio(5000));
    }
}
