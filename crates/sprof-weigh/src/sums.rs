//! Adds the visits of traces up to estimates of how often each site ran.

use std::collections::BTreeMap;

use crate::halves::{GROUPS, Groups, Replicated};
use crate::observation::{Phase, SiteId};
use crate::speed::Corrections;

/// How many sums may wait for the final correction of their phase.
const MAX_UNSETTLED: usize = 1 << 18;

#[derive(Default)]
pub struct Sums {
    /// In executions.
    settled: Vec<Replicated<f64>>,
    /// In executions at the expected speed, for each group of samples.
    unsettled: BTreeMap<(Phase, SiteId), [f64; GROUPS]>,
    /// The executions that would move to other sites with the weights of doubtful phases.
    exposed: f64,
}

impl Sums {
    /// Adds each visit `weight` times, which the correction of the phase is to multiply.
    pub fn add(&mut self, visits: &[(SiteId, u32)], phase: Phase, group: usize, weight: f64) {
        for &(site, count) in visits {
            self.unsettled.entry((phase, site)).or_default()[group] += f64::from(count) * weight;
        }
    }

    /// Adds an execution that stands only for itself.
    pub fn add_once(&mut self, site: SiteId) {
        self.settled(site).whole += 1.0;
    }

    fn settled(&mut self, SiteId(index): SiteId) -> &mut Replicated<f64> {
        self.settled.resize(self.settled.len().max(index as usize + 1), Replicated::default());
        &mut self.settled[index as usize]
    }

    pub fn is_due_to_settle(&self) -> bool {
        self.unsettled.len() > MAX_UNSETTLED
    }

    pub fn settle(&mut self, corrections: &Replicated<Corrections>) {
        self.exposed += self.exposed_executions(&corrections.whole);
        let selections = Replicated::of(|groups: Groups| groups);
        for ((phase, site), sums) in std::mem::take(&mut self.unsettled) {
            let parts = selections.iter().zip(corrections.iter());
            for (sum, (groups, corrections)) in self.settled(site).iter_mut().zip(parts) {
                *sum += groups.sum(&sums) * corrections[&phase].factor;
            }
        }
    }

    /// A phase's weight matters as far as its sites are not those of the whole program.
    fn exposed_executions(&self, corrections: &Corrections) -> f64 {
        let executions = self.unsettled.iter().map(|(&(phase, site), sums)| {
            (phase, site, Groups::ALL.sum(sums) * corrections[&phase].factor)
        });
        let (mut of_phase, mut of_site) = (BTreeMap::<_, f64>::new(), BTreeMap::<_, f64>::new());
        for (phase, site, count) in executions.clone() {
            *of_phase.entry(phase).or_default() += count;
            *of_site.entry(site).or_default() += count;
        }
        let total = of_phase.values().sum::<f64>().max(f64::MIN_POSITIVE);
        let excesses = executions.map(|(phase, site, count)| {
            let typical = of_phase[&phase] * of_site[&site] / total;
            (count - typical).max(0.0) * corrections[&phase].doubt
        });
        excesses.sum()
    }

    /// The share of the settled executions that is exposed to the weights of doubtful phases.
    pub fn exposure(&self) -> f64 {
        self.exposed / self.settled.iter().map(|site| site.whole).sum::<f64>().max(1.0)
    }

    pub fn into_settled(self) -> Vec<Replicated<f64>> {
        self.settled
    }
}
