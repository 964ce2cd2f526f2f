//! Learns how fast the program runs, to turn shares of its time into numbers of executions.
//!
//! Stops fall evenly over time, so slow code gets more samples for each instruction that it
//! runs. To undo that, a thread is now and then let go for a moment after its sample, and stopped
//! again. Its new place in the trace tells how many instructions that moment was worth.

use std::ops::RangeInclusive;
use std::time::Duration;

use rustc_hash::FxHashMap;

use crate::binaries::Place;
use crate::layout::Layout;
use crate::replay::{Block, Step};

/// In instructions a nanosecond. Measurements pull a phase's speed away from this.
const USUAL_SPEED: f64 = 6.0;
/// For how many nanoseconds of measurement the usual speed counts.
const USUAL_WEIGHT: f64 = 10_000.0;
/// No processor is faster. Noise could suggest so, since the fastest code has the shortest trials.
const TOP_SPEED: f64 = 24.0;
/// Code that touches a new page every few instructions waits for memory. This guess at the wait
/// holds until trials with a cold cache tell better.
const NANOSECONDS_PER_PAGE: f64 = 40.0;
/// A phase that the guess makes slower than this gets such trials.
const MEMORY_BOUND_SPEED: f64 = 1.0;

/// A phase is timed at every sample until it has this many results, or has had `EAGER_TRIALS`.
const EAGER_RESULTS: u32 = 6;
const EAGER_TRIALS: u32 = 100;
const SAMPLES_PER_TRIAL: u32 = 16;
/// How many steps of a trace are looked at to name its phase.
const PHASE_VOTES: usize = 512;

const FIRST_RUN: Duration = Duration::from_micros(50);
const SHORTEST_RUN: Duration = Duration::from_micros(10);
const LONGEST_RUN: Duration = Duration::from_micros(300);
/// A trial that takes longer was disturbed.
const LONGEST_TRIAL: Duration = Duration::from_micros(500);
/// Of a trial's time, this many microseconds may go to starting and stopping the thread.
const OVERHEADS: RangeInclusive<u32> = 0..=40;
const USUAL_OVERHEAD: f64 = 10_000.0;

/// Traces that spend most of their steps in the same block are taken to run at the same speed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Phase(Place);

impl Phase {
    pub fn of(trace: &[Step], blocks: &[Block], layout: &Layout) -> Option<Self> {
        let mut random = fastrand::Rng::with_seed(trace.len() as u64);
        let votes = (0..PHASE_VOTES).map_while(|_| random.choice(trace));
        let mut votes: Vec<usize> = votes.map(|step| step.block.index()).collect();
        votes.sort_unstable();
        let most = votes.chunk_by(usize::eq).map(<[_]>::len).max()?;
        // The blocks of one loop are about level, and chance must not choose among them.
        let leaders = votes.chunk_by(usize::eq).filter(|votes| 3 * votes.len() >= 2 * most);
        let address = leaders.map(|votes| blocks[votes[0]].start).min()?;
        // The place in its file is the same in every process.
        Some(Self(layout.place(address).unwrap_or(Place { address, ..Place::default() })))
    }
}

/// Where `later` starts in `trace`, if it fits in just one place.
pub fn locate(trace: &[Step], later: &[Step]) -> Option<usize> {
    let first = later.first()?;
    let mut places = (0..trace.len())
        .filter(|&place| trace[place] == *first)
        .filter(|&place| trace[place..].iter().zip(later).all(|(a, b)| a == b));
    places.next().filter(|_| places.next().is_none())
}

/// A replay brings the pages that it reads into the cache, which flatters a trial after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cache {
    Warm,
    Cold,
}

pub struct Trial {
    pub cache: Cache,
    /// The processor time that the thread got.
    pub time: Duration,
    /// How many instructions it ran, unless it has left the trace.
    pub progress: Option<u64>,
    /// How many instructions the trace has.
    pub length: u64,
}

#[derive(Default)]
struct Record {
    samples: u32,
    /// The size of the phase's traces.
    instructions: u64,
    pages: usize,
    trials: u32,
    run: Option<Duration>,
    timings: Vec<Timing>,
    /// How many of those are long.
    results: u32,
}

/// A trial in which the thread moved along its trace.
struct Timing {
    cache: Cache,
    nanoseconds: f64,
    instructions: f64,
    /// Long ones tell the speed, and short ones the overhead.
    is_long: bool,
}

#[derive(Default)]
pub struct Pace {
    phases: FxHashMap<Phase, Record>,
}

impl Pace {
    pub fn on_sample(&mut self, phase: Phase, instructions: u64, pages: usize) {
        let record = self.phases.entry(phase).or_default();
        record.samples += 1;
        record.instructions += instructions;
        record.pages += pages;
    }

    /// For how long to let the thread go, if the phase's latest sample is to have a trial.
    pub fn due_trial(&self, phase: Phase) -> Option<(Duration, Cache)> {
        let record = self.phases.get(&phase)?;
        let is_new = record.results < EAGER_RESULTS && record.trials < EAGER_TRIALS;
        // Some runs have to be very short, to show the overhead.
        let run = record.run.unwrap_or(FIRST_RUN).mul_f64(fastrand::f64());
        (is_new || record.samples.is_multiple_of(SAMPLES_PER_TRIAL))
            .then_some((run, record.cache()))
    }

    /// Takes a result, and aims the next runs at the second half of a trace.
    pub fn on_trial(&mut self, phase: Phase, Trial { cache, time, progress, length }: Trial) {
        let record = self.phases.entry(phase).or_default();
        record.trials += 1;
        if time > LONGEST_TRIAL {
            return;
        }
        let change = match progress {
            None => 0.8,
            Some(0) => 1.1,
            Some(progress) => {
                let (nanoseconds, is_long) = (time.as_nanos() as f64, 4 * progress >= length);
                let instructions = progress as f64;
                record.timings.push(Timing { cache, nanoseconds, instructions, is_long });
                record.results += u32::from(is_long);
                if 2 * progress < length { 1.3 } else { 1.0 }
            }
        };
        let run = record.run.unwrap_or(FIRST_RUN).mul_f64(change);
        record.run = Some(run.clamp(SHORTEST_RUN, LONGEST_RUN));
    }

    /// In instructions a nanosecond.
    pub fn speeds(&self) -> FxHashMap<Phase, f64> {
        let overhead = self.overhead();
        self.phases.iter().map(|(&phase, record)| (phase, record.speed(overhead))).collect()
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
    /// The speed at which the guessed wait for memory would take all the time.
    fn memory_speed(&self) -> f64 {
        self.instructions as f64 / (self.pages as f64 * NANOSECONDS_PER_PAGE)
    }

    /// That of the trials which count for this phase.
    fn cache(&self) -> Cache {
        if self.memory_speed() < MEMORY_BOUND_SPEED { Cache::Cold } else { Cache::Warm }
    }

    fn timings(&self) -> impl Iterator<Item = &Timing> {
        let cache = self.cache();
        self.timings.iter().filter(move |timing| timing.cache == cache)
    }

    fn measured_speed(&self, overhead: f64) -> f64 {
        let long = || self.timings().filter(|timing| timing.is_long);
        let time: f64 = long().map(|timing| timing.nanoseconds - overhead).sum();
        let instructions: f64 = long().map(|timing| timing.instructions).sum();
        let expected = USUAL_SPEED.min(self.memory_speed());
        (instructions + expected * USUAL_WEIGHT) / (time.max(0.0) + USUAL_WEIGHT)
    }

    fn misfit(&self, overhead: f64) -> f64 {
        let speed = self.measured_speed(overhead);
        let miss = |timing: &Timing| timing.nanoseconds - overhead - timing.instructions / speed;
        self.timings().map(|timing| miss(timing).abs()).sum()
    }

    fn speed(&self, overhead: f64) -> f64 {
        let bound = match self.cache() {
            Cache::Warm => self.memory_speed().min(TOP_SPEED),
            Cache::Cold => TOP_SPEED,
        };
        self.measured_speed(overhead).min(bound)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn phase(address: u64) -> Phase {
        Phase(Place { address, ..Place::default() })
    }

    /// Times a phase of that speed on a machine where a trial has 20 µs of overhead.
    fn simulate(pace: &mut Pace, phase: Phase, speed: f64, pages: usize) {
        let length = 400_000;
        for _ in 0..2000 {
            pace.on_sample(phase, length, pages);
            let Some((run, cache)) = pace.due_trial(phase) else { continue };
            let progress = (run.as_nanos() as f64 * speed) as u64;
            let disturbance = Duration::from_millis(u64::from(fastrand::bool()) * 3);
            let time = run + Duration::from_micros(20) + disturbance;
            let progress = Some(progress).filter(|&progress| progress < length);
            pace.on_trial(phase, Trial { cache, time, progress, length });
        }
    }

    #[test]
    fn speeds_come_out_despite_overhead_and_disturbances() {
        fastrand::seed(1);
        let mut pace = Pace::default();
        let truth = [(phase(1), 0.5), (phase(2), 3.0), (phase(3), 12.0)];
        truth.iter().for_each(|&(phase, speed)| simulate(&mut pace, phase, speed, 1));
        let speeds = pace.speeds();
        for (phase, speed) in truth {
            assert!((0.9..1.1).contains(&(speeds[&phase] / speed)), "{speeds:?}");
        }
    }

    #[test]
    fn only_cold_trials_replace_the_guess_for_code_that_waits_for_memory() {
        let (mut pace, phase) = (Pace::default(), phase(1));
        pace.on_sample(phase, 2000, 500);
        assert_eq!(pace.due_trial(phase).unwrap().1, Cache::Cold);
        let mut speed_after = |cache| {
            for (microseconds, progress) in [(60, 1000), (85, 1500)].repeat(50) {
                let (time, progress) = (Duration::from_micros(microseconds), Some(progress));
                pace.on_trial(phase, Trial { cache, time, progress, length: 2000 });
            }
            pace.speeds()[&phase]
        };
        assert_eq!(speed_after(Cache::Warm), 0.1, "four instructions a page");
        assert!((0.019..0.021).contains(&speed_after(Cache::Cold)));
    }

    #[test]
    fn a_phase_without_trials_has_the_usual_speed() {
        let mut pace = Pace::default();
        pace.on_sample(phase(1), 1000, 0);
        assert_eq!(pace.speeds()[&phase(1)], USUAL_SPEED);
    }

    #[test]
    fn only_a_place_that_is_certain_is_found() {
        let steps = |digests: &[u32]| -> Vec<Step> {
            digests.iter().map(|&digest| Step { block: Default::default(), digest }).collect()
        };
        let trace = steps(&[1, 2, 3, 1, 2, 4, 5]);
        assert_eq!(locate(&trace, &steps(&[1, 2, 4])), Some(3));
        assert_eq!(locate(&trace, &steps(&[4, 5, 6])), Some(5), "runs over the end");
        assert_eq!(locate(&trace, &steps(&[1, 2])), None);
        assert_eq!(locate(&trace, &steps(&[2, 5])), None);
    }
}
