//! Times a thread: lets it go for a moment, and finds how far along its trace it has got.

use std::time::Duration;

use crate::lookahead::{Lookahead, Subject};
use crate::pace::{Cache, Plan, Trial};
use crate::proc::Thread;
use crate::replay::{Limit, Step};
use crate::tracer::Tracer;

/// Enough to recognize a place in a trace.
const GLANCE: (usize, Duration) = (128, Duration::from_micros(300));
const HINDSIGHT: (usize, Duration) = (1 << 17, Duration::from_micros(1000));
/// Enough to get past the pages that a sample has touched.
const COOLING_RUN: Duration = Duration::from_micros(100);

/// `trace` is what the held thread is about to run.
pub fn run(
    tracer: &mut Tracer,
    lookahead: &mut Lookahead,
    thread: Thread,
    trace: &[Step],
    Plan { run, cache }: Plan,
) -> Option<Trial> {
    let start = match cache {
        Cache::Warm => None,
        Cache::Cold => Some(
            tracer
                .run_briefly(thread, COOLING_RUN)
                .and_then(|regs| lookahead.subject(thread, &regs))?,
        ),
    };
    let (regs, time) = tracer.run_timed(thread, run)?;
    let end = lookahead.subject(thread, &regs)?;

    // A replay after the run cannot have warmed the cache for it. If the run has changed the
    // memory that steers it, the traces will not match, and the trial has no result.
    let hindsight = start.map(|start| trace_of(lookahead, &start, HINDSIGHT));
    let trace = hindsight.as_deref().unwrap_or(trace);
    let progress = place_in(trace, lookahead, &end).map(|it| lookahead.instructions(&trace[..it]));
    Some(Trial { cache, time, progress, length: lookahead.instructions(trace) })
}

/// The step of `trace` that the subject is in.
fn place_in(trace: &[Step], lookahead: &mut Lookahead, subject: &Subject) -> Option<usize> {
    // The first step starts within a block, where the trace has none.
    let glance = trace_of(lookahead, subject, GLANCE);
    Some(locate(trace, glance.get(1..)?)?.saturating_sub(1))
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
    (steps, time): (usize, Duration),
) -> Vec<Step> {
    let mut trace = Vec::new();
    lookahead.replay(subject, &mut Limit::new(steps, time), &mut trace);
    trace
}

#[cfg(test)]
mod tests {
    use super::*;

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
