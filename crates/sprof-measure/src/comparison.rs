//! The course of a measurement: a rehearsal, and then rounds until the ratio is known.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};
use std::{error, fmt};

use anyhow::ensure;

use crate::activity::Activity;
use crate::input::Input;
use crate::programs::Watch;
use crate::ratio::Ratio;
use crate::rounds::Schedule;
use crate::run::{Clock, Run, Side, Trial};

const LEAST_ROUNDS: usize = 10;
/// After the least rounds, a measurement ends when it reaches any of these three.
const MOST_ROUNDS: usize = 200;
const PATIENCE: Duration = Duration::from_secs(20);
const SMALL_ERROR: f64 = 0.005;
/// A ratio that is surely this far from 1 also ends it, since more rounds cannot change the
/// verdict. No accident of timing sets two copies of one program so far apart.
const UNMISTAKABLE: f64 = 1.5;

#[derive(Debug)]
pub struct Comparison {
    pub ratio: Ratio,
    /// The geometric mean of each [`Side`], so that the two give the ratio.
    pub seconds: [f64; 2],
    pub rounds: usize,
    pub clock: Clock,
    pub schedule: Schedule,
}

/// The error of two commands that did not use different programs.
#[derive(Debug)]
pub enum SamePrograms {
    NoneUsed,
    Identical,
}

impl fmt::Display for SamePrograms {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NoneUsed => "it runs none of the programs that are to be compared",
            Self::Identical => "the programs that it runs are the same bytes in both builds",
        })
    }
}

impl error::Error for SamePrograms {}

/// Calls `prepare` before each run, and side by side from two threads.
///
/// Commands that need [`Clock::Elapsed`] run in turn whatever the `schedule`, since each would
/// add to the other's time.
pub fn compare(
    prepare: impl Fn(Side) -> anyhow::Result<Trial> + Sync,
    input: &Input,
    schedule: Schedule,
) -> anyhow::Result<Comparison> {
    let baseline = Rehearsal::hold(|| prepare(Side::Baseline), input)?;
    let candidate = Rehearsal::hold(|| prepare(Side::Candidate), input)?;
    let differ = baseline.programs != candidate.programs;
    ensure!(differ || baseline.programs.is_empty(), SamePrograms::Identical);

    let (clock, schedule) = match (baseline.clock, candidate.clock) {
        (Clock::Cpu, Clock::Cpu) => (Clock::Cpu, schedule),
        (Clock::Server, _) => (Clock::Server, Schedule::InTurn),
        _ => (Clock::Elapsed, Schedule::InTurn),
    };
    let time = |side| Ok(Run::start(prepare(side)?, input)?.finish()?.by(clock));
    let (started, mut rounds) = (Instant::now(), Vec::new());
    while !is_enough(&rounds, started.elapsed(), differ) {
        rounds.push(schedule.round(rounds.len(), &time)?);
    }

    // Commands can depend on their side in a way that opens no program, but only a slowdown that
    // is beyond doubt shows that they do.
    let ratio = Ratio::of_rounds(&rounds);
    ensure!(differ || ratio.least > UNMISTAKABLE, SamePrograms::NoneUsed);
    let seconds = Side::BOTH.map(|side| geometric_mean(&rounds, side));
    Ok(Comparison { ratio, seconds, rounds: rounds.len(), clock, schedule })
}

/// What the first, untimed runs of a side showed.
struct Rehearsal {
    programs: BTreeSet<u64>,
    clock: Clock,
}

impl Rehearsal {
    /// A short command is repeated. That ends, since each run adds at least one look.
    fn hold(prepare: impl Fn() -> anyhow::Result<Trial>, input: &Input) -> anyhow::Result<Self> {
        let (trial, mut activity) = (prepare()?, Activity::default());
        let (watch, has_server) = (Watch::start(trial.programs.clone())?, trial.server.is_some());
        activity.watch(Run::start(trial, input)?)?;
        let programs = watch.finish();
        loop {
            match has_server.then_some(Clock::Server).or(activity.clock()) {
                Some(clock) => return Ok(Self { programs, clock }),
                None => activity.watch(Run::start(prepare()?, input)?)?,
            }
        }
    }
}

fn is_enough(rounds: &[[f64; 2]], spent: Duration, programs_differ: bool) -> bool {
    // With an odd number of rounds, one side would have gone first more often.
    if rounds.len() < LEAST_ROUNDS || rounds.len() % 2 == 1 {
        return false;
    }
    let ratio = Ratio::of_rounds(rounds);
    let is_clear = ratio.least > UNMISTAKABLE || ratio.most < UNMISTAKABLE.recip();
    let is_futile = !programs_differ && ratio.most < UNMISTAKABLE;
    let is_spent = rounds.len() >= MOST_ROUNDS || spent >= PATIENCE;
    ratio.error() <= SMALL_ERROR || is_clear || is_futile || is_spent
}

fn geometric_mean(rounds: &[[f64; 2]], side: Side) -> f64 {
    (rounds.iter().map(|round| round[side as usize].ln()).sum::<f64>() / rounds.len() as f64).exp()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounds_go_on_while_they_can_sharpen_the_verdict() {
        let ends = |pair: [[f64; 2]; 2], pairs, spent| is_enough(&pair.repeat(pairs), spent, true);
        let (steady, noisy) = ([[1.0, 1.0]; 2], [[1.0, 1.1], [1.1, 1.0]]);
        assert!(!ends(steady, 4, PATIENCE) && ends(steady, 5, Duration::ZERO));
        assert!(!ends(noisy, 5, Duration::ZERO) && ends(noisy, 5, PATIENCE));
        assert!(ends(noisy, MOST_ROUNDS / 2, Duration::ZERO));
        assert!(ends([[1.0, 3.0], [1.0, 4.0]], 5, Duration::ZERO));
    }
}
