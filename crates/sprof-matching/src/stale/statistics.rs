//! How stale the profile is, and how much of it matching has recovered.

use rustc_hash::{FxHashMap, FxHashSet};
use sprof_profile::{Location, Name, Profile, Samples, SamplesId, Store};

use super::anchors::Anchor;
use crate::{Binding, FunctionId, Linkage, Survey};

/// Whether the IR has a call of the profile in the right place.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Fit {
    Right,
    /// Only since it was moved.
    Recovered,
    Mismatched,
}

/// The fit of each profiled call, by function.
#[derive(Default)]
pub struct CallSites<'a>(FxHashMap<Name<'a>, FxHashMap<Location, Fit>>);

impl<'a> CallSites<'a> {
    pub fn classify(
        &mut self,
        function: Name<'a>,
        present: &[Anchor<'a>],
        profiled: &[Anchor<'a>],
        locate: impl Fn(Location) -> Option<Location>,
    ) {
        let before: FxHashSet<_> =
            present.iter().map(|anchor| (anchor.location, anchor.callee)).collect();
        let after: FxHashSet<_> = present
            .iter()
            .filter_map(|anchor| Some((locate(anchor.location)?, anchor.callee)))
            .collect();
        let fits = self.0.entry(function).or_default();
        for &Anchor { location, callee } in profiled {
            let fit =
                match (before.contains(&(location, callee)), after.contains(&(location, callee))) {
                    (true, true) => Fit::Right,
                    (false, true) => Fit::Recovered,
                    (_, false) => Fit::Mismatched,
                };
            fits.entry(location).or_insert(fit);
        }
    }
}

/// A number of functions or calls, and of the samples in them.
#[derive(Clone, Copy, Default)]
struct Tally {
    count: u64,
    samples: u64,
}

impl Tally {
    fn add_samples(&mut self, samples: u64) {
        self.samples = self.samples.wrapping_add(samples);
    }
}

#[derive(Default)]
pub struct Statistics {
    /// Whether there are checksums to compare, and renames were looked for.
    has_checksums: bool,
    has_renames: bool,
    functions: Tally,
    stale: Tally,
    renamed: Tally,
    calls: u64,
    mismatched: Tally,
    recovered: Tally,
}

/// `renamed` is None unless renamed functions were looked for.
pub(super) fn gather<'a>(
    survey: &Survey<'a>,
    binding: &Binding<'a>,
    profile: &mut Profile<'a>,
    call_sites: &CallSites<'a>,
    renamed: Option<&[(FunctionId, &'a [u8])]>,
) -> Statistics {
    let (has_checksums, has_renames) = (survey.checksums.is_some(), renamed.is_some());
    let mut statistics = Statistics { has_checksums, has_renames, ..Statistics::default() };
    // Imported functions are counted in their own module, and the linker adds modules up.
    let is_own = |id: FunctionId| survey[id].linkage != Linkage::AvailableExternally;
    let renamed = renamed.unwrap_or_default();
    let old_names = FxHashSet::from_iter(renamed.iter().map(|&(_, name)| Name::Text(name)));
    statistics.renamed.count = renamed.iter().filter(|&&(id, _)| is_own(id)).count() as u64;
    for (_, function) in survey.iter().filter(|&(id, function)| function.is_eligible && is_own(id))
    {
        if let Some(root) = binding.record(profile, binding.symbol_of(function)) {
            let store = &profile.store;
            statistics.functions.count += 1;
            statistics.functions.add_samples(store[root].total);
            statistics.add_stale(survey, store, root);
            statistics.add_renamed(&old_names, store, root);
            statistics.add_calls(call_sites, store, root);
        }
    }
    statistics
}

/// Visits `root`, and the instances of all samples for which `visit` returns true.
fn descend<'a>(
    store: &Store<'a>,
    root: SamplesId,
    mut visit: impl FnMut(SamplesId, &Samples<'a>) -> bool,
) {
    let mut pending = vec![root];
    while let Some(id) = pending.pop() {
        if visit(id, &store[id]) {
            pending.extend(store[id].instances().iter().map(|instance| instance.samples));
        }
    }
}

impl Statistics {
    fn add_stale(&mut self, survey: &Survey, store: &Store, root: SamplesId) {
        descend(store, root, |id, samples| {
            let fits = survey.checksum(|| samples.name.guid()).map(|own| own == samples.checksum);
            if fits == Some(false) {
                self.stale.count += u64::from(id == root);
                self.stale.add_samples(samples.total);
            }
            fits == Some(true)
        });
    }

    fn add_renamed<'a>(
        &mut self,
        old_names: &FxHashSet<Name<'a>>,
        store: &Store<'a>,
        root: SamplesId,
    ) {
        descend(store, root, |_, samples| {
            let is_renamed = old_names.contains(&samples.name);
            if is_renamed {
                self.renamed.add_samples(samples.total);
            }
            !is_renamed
        });
    }

    fn add_calls<'a>(&mut self, call_sites: &CallSites<'a>, store: &Store<'a>, root: SamplesId) {
        for &fit in call_sites.0.get(&store[root].name).into_iter().flat_map(FxHashMap::values) {
            self.calls += 1;
            self.mismatched.count += u64::from(fit == Fit::Mismatched);
            self.recovered.count += u64::from(fit == Fit::Recovered);
        }
        let mut pending = vec![root];
        while let Some(samples) = pending.pop().map(|id| &store[id]) {
            let Some(fits) = call_sites.0.get(&samples.name).filter(|fits| !fits.is_empty()) else {
                continue;
            };
            for record in samples.records() {
                self.add_call_samples(fits.get(&record.location), record.count);
            }
            for instance in samples.instances() {
                let fit = fits.get(&instance.location);
                self.add_call_samples(fit, store[instance.samples].total);
                if fit != Some(&Fit::Mismatched) {
                    pending.push(instance.samples);
                }
            }
        }
    }

    fn add_call_samples(&mut self, fit: Option<&Fit>, samples: u64) {
        match fit {
            Some(Fit::Mismatched) => self.mismatched.add_samples(samples),
            Some(Fit::Recovered) => self.recovered.add_samples(samples),
            Some(Fit::Right) | None => {}
        }
    }

    /// In LLVM's words, which tools parse.
    pub fn report(&self) -> String {
        let Self { functions, stale, renamed, calls, mismatched, recovered, .. } = *self;
        let mut moved = Tally { count: mismatched.count + recovered.count, ..mismatched };
        moved.add_samples(recovered.samples);
        let line = |part: Tally, whole: Tally, subject: &str, fate: &str| {
            format!(
                "({}/{}) of {subject} and ({}/{}) of samples are {fate}.\n",
                part.count, whole.count, part.samples, whole.samples
            )
        };
        let mut text = String::new();
        if self.has_checksums {
            text += &line(
                stale,
                functions,
                "functions' profile are invalid",
                "discarded due to function hash mismatch",
            );
        }
        if self.has_renames {
            text += &line(
                renamed,
                functions,
                "functions' profile are matched",
                "reused by call graph matching",
            );
        }
        let all_calls = Tally { count: calls, ..functions };
        text += &line(
            moved,
            all_calls,
            "callsites' profile are invalid",
            "discarded due to callsite location mismatch",
        );
        text + &line(recovered, moved, "callsites", "recovered by stale profile matching")
    }

    /// For `!llvm.stats`.
    pub fn key_values(&self) -> Vec<(&'static str, u64)> {
        let mut pairs = Vec::new();
        if self.has_checksums {
            pairs.extend([
                ("NumStaleProfileFunc", self.stale.count),
                ("TotalProfiledFunc", self.functions.count),
                ("MismatchedFunctionSamples", self.stale.samples),
                ("TotalFunctionSamples", self.functions.samples),
            ]);
        }
        if self.has_renames {
            pairs.extend([
                ("NumCallGraphRecoveredProfiledFunc", self.renamed.count),
                ("NumCallGraphRecoveredFuncSamples", self.renamed.samples),
            ]);
        }
        pairs.extend([
            ("NumMismatchedCallsites", self.mismatched.count),
            ("NumRecoveredCallsites", self.recovered.count),
            ("TotalProfiledCallsites", self.calls),
            ("MismatchedCallsiteSamples", self.mismatched.samples),
            ("RecoveredCallsiteSamples", self.recovered.samples),
        ]);
        pairs
    }
}
