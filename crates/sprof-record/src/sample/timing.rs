//! Times a thread: lets it go for a moment, and finds how far along its trace it has got.

use std::time::Duration;

use sprof_weigh::{Cache, Plan, Trial};

use super::lookahead::{Lookahead, Subject};
use crate::stop::tracer::Tracer;
use crate::x86_64::replay::{Limit, Registers, Step};

/// Enough to recognize a place in a trace.
const GLANCE: (usize, Duration) = (128, Duration::from_micros(300));
const HINDSIGHT: (usize, Duration) = (1 << 17, Duration::from_micros(1000));
/// Enough to get past the pages that a sample has touched.
const COOLING_RUN: Duration = Duration::from_micros(100);

/// `trace` is what the held thread is about to run.
pub fn run(
    tracer: &mut Tracer,
    lookahead: &mut Lookahead,
    subject: &Subject,
    trace: &[Step],
    Plan { run, cache }: Plan,
) -> Option<Trial> {
    let start = match cache {
        Cache::Warm => None,
        Cache::Cold => Some(subject.registers(tracer.run_briefly(subject.thread, COOLING_RUN)?)?),
    };
    let (state, time) = tracer.run_timed(subject.thread, run)?;
    let end = subject.registers(state)?;

    // A replay after the run cannot have warmed the cache for it. If the run has changed the
    // memory that steers it, the traces will not match, and the trial has no result.
    let hindsight = start.map(|start| trace_of(lookahead, subject, &start, HINDSIGHT));
    let trace = hindsight.as_deref().unwrap_or(trace);
    // The first step starts within a block, where the trace has none.
    let glance = trace_of(lookahead, subject, &end, GLANCE);
    let place = glance.get(1..).and_then(|later| locate(trace, later));
    let progress = place.map(|place| lookahead.instructions(&trace[..place.saturating_sub(1)]));
    Some(Trial { cache, time, progress, length: lookahead.instructions(trace) })
}

/// Where `later` starts in `trace`, if it fits in just one place.
fn locate(trace: &[Step], later: &[Step]) -> Option<usize> {
    let first = later.first()?;
    let mut places = (0..trace.len())
        .filter(|&place| trace[place] == *first)
        .filter(|&place| trace[place..].iter().zip(later).all(|(a, b)| a == b));
    places.next().filter(|_| places.next().is_none())
}

fn trace_of(
    lookahead: &mut Lookahead,
    subject: &Subject,
    start: &Registers,
    (steps, time): (usize, Duration),
) -> Vec<Step> {
    let mut trace = Vec::new();
    lookahead.replay(subject, start, &mut Limit::new(steps, time), &mut trace);
    trace
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_place_that_is_certain_is_found() {
        let steps = |digests: &[u32]| -> Vec<Step> {
            digests.iter().map(|&digest| Step { digest, ..Step::default() }).collect()
        };
        let trace = steps(&[1, 2, 3, 1, 2, 4, 5]);
        assert_eq!(locate(&trace, &steps(&[1, 2, 4])), Some(3));
        assert_eq!(locate(&trace, &steps(&[4, 5, 6])), Some(5), "runs over the end");
        assert_eq!(locate(&trace, &steps(&[1, 2])), None);
        assert_eq!(locate(&trace, &steps(&[2, 5])), None);
    }
}
