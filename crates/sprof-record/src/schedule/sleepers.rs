//! Keeps the alarms of threads that fell asleep before those rang.
//!
//! A server may work in bursts that are far shorter than the pause between turns. An alarm counts
//! only its thread's own time, so it finds such a thread at work.

use std::collections::VecDeque;

use crate::linux::proc::Thread;
use crate::sample::sampler::Candidate;
use crate::stop::by_alarm::Watch;

/// Each is polled whenever the recorder wakes. The oldest make room, as their threads may have ended.
const MAX_SLEEPERS: usize = 16;

#[derive(Default)]
pub struct Sleepers(VecDeque<(Candidate, Watch)>);

impl Sleepers {
    pub fn add(&mut self, candidate: Candidate, watch: Watch) {
        self.0.truncate(MAX_SLEEPERS - 1);
        self.0.push_front((candidate, watch));
    }

    pub fn has(&self, thread: Thread) -> bool {
        self.0.iter().any(|(candidate, _)| candidate.thread == thread)
    }

    pub fn take_rung(&mut self) -> Option<(Candidate, Watch)> {
        let index = self.0.iter_mut().position(|(_, watch)| watch.has_rung())?;
        self.0.remove(index)
    }
}
