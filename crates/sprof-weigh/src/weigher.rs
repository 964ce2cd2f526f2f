//! Takes observations one by one, and gives the estimate at the end.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::error::{self, Conditions, Error};
use crate::halves::{GROUPS, Replicated};
use crate::observation::{Observation, Phase, SiteId, Trace};
use crate::speed::{self, Plan, Speeds};
use crate::sums::Sums;

#[derive(Default)]
pub struct Weigher {
    speeds: Speeds,
    sums: Sums,
    /// Those that visited a site.
    samples: u64,
    /// The sum over those.
    load: f64,
}

/// A sample that has been added.
pub struct Weighed {
    visits: Vec<(SiteId, u32)>,
    phase: Phase,
    group: usize,
    /// How long the visits are expected to take.
    nanoseconds: f64,
}

pub struct Estimate {
    /// Of each site.
    pub executions: Vec<f64>,
    pub error: Error,
}

impl Weigher {
    /// Returns a plan if the sample that has this trace is to have a trial.
    pub fn due_trial(&self, trace: Trace) -> Option<Plan> {
        self.speeds.due_trial(trace)
    }

    pub fn add(&mut self, observation: Observation) -> Weighed {
        let group = self.samples as usize % GROUPS;
        self.speeds.add(&observation, group);
        let Observation { time, load, trace, visits, counted, glimpsed, .. } = observation;
        if !visits.is_empty() {
            self.samples += 1;
            self.load += load;
        }
        glimpsed.into_iter().for_each(|site| self.sums.add_once(site));
        let nanoseconds = counted * speed::expected_nanoseconds(trace.instructions, trace.pages);
        let weighed = Weighed { visits, phase: trace.phase, group, nanoseconds };
        self.prolong(&weighed, time);
        weighed
    }

    /// Has a sample stand for more time. It is still one sample, and so is no further evidence.
    pub fn prolong(&mut self, sample: &Weighed, time: Duration) {
        let Weighed { visits, phase, group, nanoseconds } = sample;
        self.sums.add(visits, *phase, *group, time.as_nanos() as f64 / nanoseconds);
    }

    /// Keeps the memory of a long recording flat. Now and then, this takes a while.
    pub fn tidy_up(&mut self) {
        if self.sums.is_due_to_settle() {
            self.sums.settle(&self.speeds.corrections());
        }
    }

    /// `block` tells which sites are the same code.
    pub fn finish<B: Ord>(mut self, block: impl Fn(SiteId) -> B) -> Estimate {
        self.sums.settle(&self.speeds.corrections());
        let (samples, exposure) = (self.samples, self.sums.exposure());
        let conditions = Conditions { samples, exposure, load: self.load / samples.max(1) as f64 };
        let sites = self.sums.into_settled();
        let mut blocks = BTreeMap::<B, Replicated<f64>>::new();
        for (id, site) in (0..).zip(&sites) {
            let sums = blocks.entry(block(SiteId(id))).or_default();
            sums.iter_mut().zip(site.iter()).for_each(|(sum, executions)| *sum += executions);
        }
        Estimate {
            executions: sites.iter().map(|site| site.whole).collect(),
            error: error::estimate(&Vec::from_iter(blocks.into_values()), &conditions),
        }
    }
}
