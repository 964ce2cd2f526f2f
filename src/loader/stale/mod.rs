//! Fits a profile to source code that has been edited since.
//!
//! Calls survive most edits, so the calls of a function are aligned with those in its
//! profile, as a diff aligns lines. The other locations move along with them.

mod anchors;
mod renames;
mod statistics;

use rustc_hash::FxHashMap;
use sprof_algorithms::diff;
use sprof_policy::relocation::Relocation;
use sprof_profile::{Location, Name, SamplesId};

use self::anchors::{Anchor, Landmarks};
use self::renames::Renames;
use self::statistics::CallSites;
use super::catalog::Catalog;
use super::diagnostics::{self, Failure};
use super::symbols::{canonical_name, canonical_symbol};
use super::{Loader, order};
use crate::llvm::{Function, Phase};
use crate::probes::Descriptors;

/// A profile that misfits most of the hot code would do more harm than good.
pub fn reject_if_mostly_stale<'a>(
    loader: &Loader<'a>,
    catalog: &mut Catalog<'a>,
) -> Result<(), Failure> {
    if !loader.traits.probe_based {
        return Ok(());
    }
    let settings = &loader.settings.staleness;
    let (mut hot, mut mismatched) = (0u64, 0u64);
    for header in catalog
        .headers(|header| loader.analyses.is_hot_at_cutoff(settings.error_hot_cutoff, header.total))
    {
        if let Some(checksum) = loader.descriptors.checksum(header.name.guid()) {
            hot += 1;
            mismatched += u64::from(checksum != header.checksum);
        }
    }
    if hot >= settings.error_min_functions.into()
        && mismatched * 100 >= hot * u64::from(settings.error_percent)
    {
        return Err(diagnostics::mostly_stale(loader.module, mismatched, hot));
    }
    Ok(())
}

/// Teaches the catalog and the symbols where code has moved and what was renamed.
pub fn salvage<'a>(loader: &mut Loader<'a>, catalog: &mut Catalog<'a>) -> Result<(), Failure> {
    let settings = &loader.settings.staleness;
    if !settings.match_locations && !settings.wants_statistics() {
        return Ok(());
    }
    let mut matcher = Matcher {
        renames: Renames::new(loader, catalog),
        loader,
        catalog,
        relocations: FxHashMap::default(),
        call_sites: CallSites::default(),
    };
    // Callers go first, since a rename is discovered at a call of the renamed function.
    for function in order::by_static_call_graph(loader) {
        matcher.match_function(function);
    }
    let Matcher { renames, relocations, call_sites, .. } = matcher;

    let renamed = renames.finish()?;
    for &(function, old_name) in &renamed {
        loader.symbols.rename(function, old_name);
        catalog.add_old_name(function, old_name);
    }
    catalog.load_more(&Vec::from_iter(renamed.iter().map(|&(_, old_name)| old_name)))?;
    catalog.relocations.install(relocations);
    if loader.settings.staleness.wants_statistics() {
        statistics::publish(loader, catalog, &call_sites, &renamed);
    }
    Ok(())
}

struct Matcher<'m, 'a> {
    loader: &'m Loader<'a>,
    catalog: &'m mut Catalog<'a>,
    renames: Renames<'a>,
    relocations: FxHashMap<Name<'a>, Relocation>,
    call_sites: CallSites<'a>,
}

impl<'a> Matcher<'_, 'a> {
    fn match_function(&mut self, function: Function<'a>) {
        let (loader, traits) = (self.loader, self.loader.traits);
        let settings = &loader.settings.staleness;
        let Some(samples) = self.samples_to_match(function) else { return };
        let has_moved = settings.match_locations && self.may_have_moved(function, samples);
        let seeks_renames = settings.match_locations && self.renames.are_possible();
        if !has_moved && !seeks_renames && !settings.wants_statistics() {
            return;
        }

        let landmarks = Landmarks::of(function, traits);
        let profiled = anchors::in_profile(&self.catalog.store()[samples]);
        // Quirk: it is filed under the present name, so a renamed function's is never used.
        let name = traits.name(canonical_symbol(function.name(), traits));
        let partners = (has_moved || seeks_renames)
            .then(|| self.align(&landmarks.anchors(), &profiled))
            .flatten();
        let relocation = has_moved.then(|| self.relocations.entry(name).or_default());
        let relocation = relocation.map(|relocation| {
            if let Some(partners) = partners {
                relocation.extend(
                    landmarks
                        .locations()
                        .map(|location| (location, partners.get(&location).copied())),
                );
            }
            &*relocation
        });
        if settings.wants_statistics() {
            self.call_sites.classify(name, &landmarks, &profiled, relocation);
        }
    }

    /// All instances of the function summed, since any one of them may lack some calls.
    fn samples_to_match(&mut self, function: Function<'a>) -> Option<SamplesId> {
        let traits = self.loader.traits;
        let own = self.catalog.profile.flattened(traits.name(canonical_name(function, traits)));
        own.or_else(|| self.renames.samples_under_old_name(self.loader, self.catalog, function))
    }

    /// Only probes come with a checksum that could tell that nothing has.
    fn may_have_moved(&self, function: Function<'a>, samples: SamplesId) -> bool {
        let loader = self.loader;
        if !loader.traits.probe_based {
            return true;
        }
        let checksum = self.catalog.store()[samples].checksum;
        let is_stale =
            !loader.descriptors.accept(function, canonical_name(function, loader.traits), checksum);
        if is_stale && loader.settings.phase == Phase::ThinPreLink {
            Descriptors::mark_mismatch(function);
        }
        is_stale
    }

    /// The profile's location for each call that could be matched.
    fn align(
        &mut self,
        present: &[Anchor<'a>],
        profiled: &[Anchor<'a>],
    ) -> Option<FxHashMap<Location, Location>> {
        let allowed = 1..=self.loader.settings.staleness.max_anchors as usize;
        if !allowed.contains(&present.len()) || !allowed.contains(&profiled.len()) {
            return None;
        }
        let (left, right) = anchors::number_callees(present, profiled);
        let new: Vec<_> =
            present.iter().map(|anchor| self.renames.new_function(anchor.callee)).collect();
        let unused: Vec<_> = profiled
            .iter()
            .map(|anchor| renames::unused_name(self.loader, anchor.callee))
            .collect();
        let pairs = diff::common_subsequence(present.len(), profiled.len(), |x, y| {
            left[x] == right[y]
                || new[x].zip(unused[y]).is_some_and(|(function, old_name)| {
                    self.renames.test(self.loader, self.catalog, function, old_name)
                })
        });
        Some(pairs.into_iter().map(|(x, y)| (present[x].location, profiled[y].location)).collect())
    }
}
