//! Weighs recordings whose true counts are known. They were made on a machine with eight jobs for
//! each processor, of programs in `crates/sprofile/tests/record/programs`:
//!
//!     sprofile record -o app.prof --journal longer.json ./unequal longer apart 10000000
//!     sprofile record -o app.prof --journal steady-long.json --slowdown 1.3 ./steady 480

use std::collections::BTreeMap;
use std::fs::File;
use std::io::BufReader;

use flate2::read::GzDecoder;
use sprof_weigh::{Estimate, Journal, Weigher};

/// Of each function of `unequal`.
const CALLS: f64 = 1e7;

struct Weighed {
    journal: Journal,
    estimate: Estimate,
}

fn stored(name: &str) -> Journal {
    let path = format!("{}/tests/stored/{name}.json.gz", env!("CARGO_MANIFEST_DIR"));
    serde_json::from_reader(BufReader::new(GzDecoder::new(File::open(path).unwrap()))).unwrap()
}

impl Weighed {
    fn of(journal: Journal) -> Self {
        let mut weigher = Weigher::default();
        journal.observations.iter().for_each(|observation| _ = weigher.add(observation.clone()));
        Self { estimate: weigher.finish(|site| journal.addresses[site.0 as usize]), journal }
    }

    fn calls(&self, function: &str) -> f64 {
        let entries = self.journal.entries.iter().filter(|(_, symbol)| symbol == function);
        entries.map(|(site, _)| self.estimate.executions[site.0 as usize]).sum()
    }

    fn shares(&self) -> BTreeMap<u64, f64> {
        let (total, mut shares) = (self.estimate.executions.iter().sum::<f64>(), BTreeMap::new());
        for (&address, executions) in self.journal.addresses.iter().zip(&self.estimate.executions) {
            *shares.entry(address).or_default() += executions / total;
        }
        shares
    }
}

#[track_caller]
fn assert_near(value: f64, truth: f64, factor: f64) {
    assert!((truth / factor..=truth * factor).contains(&value), "{value} for {truth}");
}

#[test]
fn equally_called_functions_get_equal_counts_whatever_they_cost() {
    for dear in ["longer", "slower", "farther"] {
        let weighed = Weighed::of(stored(dear));
        assert_near(weighed.calls(dear), CALLS, 1.1);
        assert_near(weighed.calls("cheap"), weighed.calls(dear), 1.25);
    }
}

#[test]
fn counts_estimate_executions_whatever_the_length_and_the_slowdown() {
    for (name, calls) in [("steady-short", 60e6), ("steady-long", 480e6)] {
        assert_near(Weighed::of(stored(name)).calls("step"), calls, 1.1);
    }
}

#[test]
fn two_recordings_differ_by_no_more_than_their_errors_allow() {
    let [first, second] = ["longer", "longer-again"].map(|name| Weighed::of(stored(name)));
    let others = second.shares();
    let common = |(address, share): (u64, f64)| share.min(*others.get(&address).unwrap_or(&0.0));
    let difference = 1.0 - first.shares().into_iter().map(common).sum::<f64>();
    let allowed = first.estimate.error.bound.hypot(second.estimate.error.bound);
    assert!(difference <= allowed && allowed < 0.1, "{difference} {allowed}");
}

#[test]
fn the_error_tells_of_a_phase_whose_speed_is_in_doubt() {
    let error = |name| Weighed::of(stored(name)).estimate.error.bound;
    assert!(error("slower") > 5.0 * error("steady-long"));
}
