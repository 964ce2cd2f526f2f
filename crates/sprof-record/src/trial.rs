//! Times a thread: lets it go for a moment, and finds how far along its trace it has got.

use std::time::Duration;

use crate::lookahead::{Lookahead, Subject};
use crate::pace::{self, Cache, Trial};
use crate::proc::Thread;
use crate::replay::{Limit, Step};
use crate::tracer::Tracer;

/// Enough to recognize a place in a trace.
const GLANCE: (usize, Duration) = (256, Duration::from_micros(150));
const HINDSIGHT: (usize, Duration) = (1 << 17, Duration::from_micros(300));
/// Enough to get past the pages that a sample has touched.
const COOLING_RUN: Duration = Duration::from_micros(100);

/// `trace` is what the held thread is about to run.
pub fn run(
    tracer: &mut Tracer,
    lookahead: &mut Lookahead,
    thread: Thread,
    trace: &[Step],
    (run, cache): (Duration, Cache),
) -> Option<Trial> {
    let mut start = None;
    if cache == Cache::Cold {
        let (regs, _) = tracer.run_briefly(thread, COOLING_RUN)?;
        start = Some(lookahead.subject(thread, &regs)?);
    }
    let (regs, time) = tracer.run_briefly(thread, run)?;
    let end = lookahead.subject(thread, &regs)?;

    // A replay after the run cannot have warmed the cache for it. If the run has changed the
    // memory that steers it, the traces will not match, and the trial has no result.
    let hindsight = start.map(|start| trace_of(lookahead, &start, HINDSIGHT));
    let glance = trace_of(lookahead, &end, GLANCE);
    tracer.release(thread);

    let trace = hindsight.as_deref().unwrap_or(trace);
    // The first step starts within a block, where the trace has none.
    let place = glance.get(1..).and_then(|later| pace::locate(trace, later));
    let progress = place.map(|place| lookahead.instructions(&trace[..place.saturating_sub(1)]));
    Some(Trial { cache, time, progress, length: lookahead.instructions(trace) })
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
