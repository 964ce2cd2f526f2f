//! Adds the visits of traces up to estimates of how often each site ran.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::context::Contexts;
use crate::counts::{Counts, Site};
use crate::phase::Phase;
use crate::walk::SiteId;

/// How many sums may wait for the final correction of their phase.
const MAX_UNSETTLED: usize = 1 << 18;

/// Samples go to the two halves in turn. How far those disagree tells the sampling error.
type Halves = [f64; 2];

#[derive(Default)]
pub struct Tally {
    /// In executions.
    settled: Vec<Halves>,
    /// In executions at the expected speed.
    unsettled: FxHashMap<Phase, FxHashMap<SiteId, Halves>>,
    unsettled_sums: usize,
    weighed_samples: u64,
}

impl Tally {
    /// Adds each visit `weight` times, which the correction of the phase is to multiply.
    pub fn add(&mut self, visits: &[(SiteId, u32)], phase: Phase, weight: f64) {
        let sums = self.unsettled.entry(phase).or_default();
        let (half, sums_before) = (self.weighed_samples as usize % 2, sums.len());
        for &(site, count) in visits {
            sums.entry(site).or_default()[half] += f64::from(count) * weight;
        }
        self.unsettled_sums += sums.len() - sums_before;
        self.weighed_samples += u64::from(!visits.is_empty());
    }

    /// Adds visits that stand only for themselves.
    pub fn add_once(&mut self, visits: &[(SiteId, u32)]) {
        visits
            .iter()
            .for_each(|&(site, count)| self.add_settled(site, [f64::from(count) / 2.0; 2]));
    }

    fn add_settled(&mut self, site: SiteId, executions: Halves) {
        let index = site.0 as usize;
        self.settled.resize(self.settled.len().max(index + 1), [0.0; 2]);
        self.settled[index] = [0, 1].map(|half| self.settled[index][half] + executions[half]);
    }

    pub fn is_due_to_settle(&self) -> bool {
        self.unsettled_sums > MAX_UNSETTLED
    }

    pub fn settle(&mut self, corrections: &FxHashMap<Phase, f64>) {
        for (phase, sums) in std::mem::take(&mut self.unsettled) {
            let correction = corrections[&phase];
            sums.into_iter()
                .for_each(|(site, it)| self.add_settled(site, it.map(|it| it * correction)));
        }
        self.unsettled_sums = 0;
    }

    /// `sites` has the meaning of each id.
    pub fn into_counts(self, sites: Vec<Site>, contexts: Contexts) -> Counts {
        let mut blocks = BTreeMap::<_, Halves>::new();
        for (site, executions) in sites.iter().zip(&self.settled) {
            let sum = blocks.entry(site.start).or_default();
            *sum = [0, 1].map(|half| sum[half] + executions[half]);
        }
        let blocks = Vec::from_iter(blocks.into_values());
        let executions = self.settled.iter().map(|[first, second]| first + second);
        let mut sites: Vec<_> = sites.into_iter().zip(executions).collect();
        sites.sort_unstable_by_key(|&(site, _)| site);
        Counts { sites, contexts, sampling_error: sampling_error(&blocks, self.weighed_samples) }
    }
}

/// Two halves are expected to differ by twice as much as their sum differs from the truth.
fn sampling_error(blocks: &[Halves], samples: u64) -> f64 {
    let totals = [0, 1].map(|half| blocks.iter().map(|it| it[half]).sum::<f64>().max(1.0));
    let gaps = blocks.iter().map(|[first, second]| (first / totals[0] - second / totals[1]).abs());
    let distance = gaps.sum::<f64>() / 2.0;
    // A few samples can agree and yet all miss a part of the run. This is how large it may be.
    let unseen = 3.0 / samples as f64;
    (distance / 2.0).max(unseen).min(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_estimated_error_is_near_the_true_one() {
        let (mut random, samples) = (fastrand::Rng::with_seed(1), 20_000);
        let mut blocks = [[0.0; 2]; 400];
        (0..samples).for_each(|sample| blocks[random.usize(..400)][sample % 2] += 1.0);
        let misses = blocks.iter().map(|[a, b]| ((a + b) / samples as f64 - 1.0 / 400.0).abs());
        let ratio = sampling_error(&blocks, samples as u64) / (misses.sum::<f64>() / 2.0);
        assert!((0.85..1.15).contains(&ratio), "{ratio}");
    }

    #[test]
    fn few_samples_are_doubtful_even_if_they_agree() {
        assert_eq!(sampling_error(&[[5.0, 5.0]], 10), 0.3);
    }
}
