//! Times a thread: lets it go for a moment, and finds how far along its trace it has got.

use std::time::Duration;

use nix::unistd::Pid;

use super::{Sampler, sample_limit};
use crate::clock::Allowance;
use crate::pace::{self, Cache, Phase, Trial};
use crate::replay::{Limit, Step};
use crate::subject::Subject;
use crate::tracer::Tracer;

/// Enough to recognize a place in a trace.
const GLANCE_STEPS: usize = 256;
const GLANCE_TIME: Duration = Duration::from_micros(150);
/// Enough to get past the pages that a sample has touched.
const COOLING_RUN: Duration = Duration::from_micros(100);

impl Sampler<'_> {
    /// Resumes the thread that was just sampled, after a trial if one is due.
    pub(super) fn resume_with_trial(&mut self, tracer: &mut Tracer, tid: Pid, phase: Phase) {
        let Some((run, cache)) = self.pace.due_trial(phase) else { return tracer.resume(tid) };
        let mut start = None;
        if cache == Cache::Cold {
            let Some((regs, _)) = tracer.run_briefly(tid, COOLING_RUN) else { return };
            start = Subject::new(tracer, &mut self.layouts, tid, &regs);
        }
        let Some((regs, time)) = tracer.run_briefly(tid, run) else { return };

        // A replay after the run cannot have warmed the cache for it. If the run has changed the
        // memory that steers it, the traces will not match, and the trial has no result.
        let hindsight = start.map(|start| self.trace_of(&start, sample_limit()));
        let limit = Limit { steps: GLANCE_STEPS, time: Allowance::new(GLANCE_TIME) };
        let end = Subject::new(tracer, &mut self.layouts, tid, &regs);
        let glance = end.map(|end| self.trace_of(&end, limit)).unwrap_or_default();
        tracer.resume(tid);

        let trace = match cache {
            Cache::Warm => &self.trace,
            Cache::Cold => hindsight.as_deref().unwrap_or_default(),
        };
        // The first step starts within a block, where the trace has none.
        let place = glance.get(1..).and_then(|later| pace::locate(trace, later));
        let progress = place.map(|place| self.instructions(&trace[..place.saturating_sub(1)]));
        let length = self.instructions(trace);
        self.pace.on_trial(phase, Trial { cache, time, progress, length });
    }

    fn trace_of(&mut self, subject: &Subject, mut limit: Limit) -> Vec<Step> {
        let mut trace = Vec::new();
        subject.replay(&mut self.replayer, &mut limit, &mut trace);
        trace
    }
}
