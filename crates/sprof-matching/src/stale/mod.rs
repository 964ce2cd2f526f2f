//! LLVM's stale profile matching, which fits a profile to source code that has been edited.
//!
//! Calls survive most edits, so they serve as *anchors*: those of a function are aligned with
//! those in its profile, as a diff aligns lines. The other locations move along with them.

mod anchors;
mod call_graph;
mod placement;
mod statistics;
#[cfg(test)]
mod tests;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use sprof_algorithms::diff;
use sprof_profile::{Error, Header, Location, Name, Profile, ProfileFile};

use self::anchors::{Anchor, IrLocations};
pub use self::call_graph::RenameOptions;
use self::call_graph::Renames;
use self::placement::Placement;
use self::statistics::CallSites;
pub use self::statistics::Statistics;
use crate::{Binding, Code, FunctionId, Match, Matcher, NameChange, Survey};

#[derive(Clone, Copy, Default)]
pub struct Options {
    pub match_locations: bool,
    /// Quirk: renames are found by the diff of a caller, so only if `diff_callers` is on too.
    pub match_renames: Option<RenameOptions>,
    pub diff_callers: bool,
    /// A function with more anchors is left alone.
    pub max_anchors: u32,
    pub statistics: bool,
}

impl Options {
    pub fn asks_for_anything(&self) -> bool {
        self.diff_callers || self.statistics
    }
}

/// What matching has to say, apart from the matches that it adds to the binding.
pub struct Findings {
    /// The functions whose probes do not fit their samples.
    pub checksum_mismatches: Vec<FunctionId>,
    pub statistics: Option<Statistics>,
}

/// Returns how many of the module's hot functions have another checksum now, and how many
/// hot functions it has.
pub fn count_stale_hot_functions<'a>(
    survey: &Survey<'a>,
    binding: &Binding<'a>,
    profile: &mut Profile<'a>,
    is_hot: impl Fn(u64) -> bool,
) -> (u64, u64) {
    let headers: Vec<_> = if binding.flattens() {
        let sums = profile.names().into_iter().filter_map(|name| {
            let id = profile.flattened(name)?;
            let sum = &profile.store[id];
            Some(Header { name, total: sum.total, checksum: sum.checksum })
        });
        sums.filter(|header| is_hot(header.total)).collect()
    } else {
        profile.headers().filter(|header| is_hot(header.total)).collect()
    };
    let is_stale = |it: &Header| Some(survey.checksum(|| it.name.guid())? != it.checksum);
    let verdicts = headers.iter().filter_map(is_stale);
    verdicts.fold((0, 0), |(stale, hot), is_stale| (stale + u64::from(is_stale), hot + 1))
}

/// Adds to the binding what has moved or been renamed, and reads the records of the latter.
///
/// Callers must come first, since a rename is discovered at a call of the renamed function.
pub fn match_functions<'a>(
    file: &'a ProfileFile,
    (survey, code): (&Survey<'a>, &dyn Code<'a>),
    callers_first: &[FunctionId],
    (binding, profile): (&mut Binding<'a>, &mut Profile<'a>),
    options: Options,
) -> Result<Findings, Error> {
    let mut matcher = StaleMatcher {
        survey,
        code,
        options,
        renames: Renames::new(file, (survey, code), (binding, profile), options.match_renames),
        placements: IndexMap::default(),
        call_sites: CallSites::default(),
        checksum_mismatches: Vec::new(),
    };
    callers_first.iter().for_each(|&function| matcher.match_function(function));
    let StaleMatcher { renames, placements, call_sites, checksum_mismatches, .. } = matcher;
    let renamed = renames.finish()?;

    // Quirk: of two functions that match one old name, LLVM's hash table mostly picks the later.
    for &(id, old_name) in renamed.iter().rev() {
        let found = unchanged(survey[id].symbol, Name::Text(old_name));
        binding.add(id, Match { name_change: NameChange::Renamed, ..found });
    }
    for (symbol, (id, placement)) in placements {
        if let locations @ Some(_) = placement.into_map() {
            binding.add(id, Match { locations, ..unchanged(symbol, file.traits().name(symbol)) });
        }
    }
    binding.read_more(profile, &Vec::from_iter(renamed.iter().map(|&(_, old_name)| old_name)))?;
    let renamed = options.match_renames.map(|_| &renamed[..]);
    let statistics = (options.statistics)
        .then(|| statistics::gather(survey, binding, profile, &call_sites, renamed));
    Ok(Findings { checksum_mismatches, statistics })
}

fn unchanged<'a>(symbol: &'a [u8], profile_name: Name<'a>) -> Match<'a> {
    Match {
        symbol,
        profile_name,
        name_change: NameChange::None,
        shares: Vec::new(),
        locations: None,
        checksum_changed: false,
        is_certain: true,
        matcher: Matcher::Llvm,
    }
}

struct StaleMatcher<'m, 'a> {
    survey: &'m Survey<'a>,
    code: &'m dyn Code<'a>,
    options: Options,
    renames: Renames<'m, 'a>,
    placements: IndexMap<&'a [u8], (FunctionId, Placement), FxBuildHasher>,
    call_sites: CallSites<'a>,
    checksum_mismatches: Vec<FunctionId>,
}

impl<'a> StaleMatcher<'_, 'a> {
    fn match_function(&mut self, id: FunctionId) {
        let Some(samples) = self.renames.record_to_match(id) else { return };
        let checksum = self.renames.samples(samples).checksum;
        let has_moved = self.options.match_locations && self.may_have_moved(id, checksum);
        let needs_diff = has_moved || (self.options.diff_callers && self.renames.are_possible());
        if !needs_diff && !self.options.statistics {
            return;
        }

        let locations = IrLocations::new(self.code.call_sites(id));
        let present = locations.anchors();
        let profiled = anchors::in_profile(self.renames.samples(samples));
        let partners = needs_diff.then(|| self.align(&present, &profiled)).flatten();
        // Quirk: it is filed under the present name, so a renamed function's is never used.
        let binding = self.renames.binding();
        let symbol = binding.canonical(self.survey[id].symbol);
        let placement = has_moved.then(|| {
            let (_, placement) =
                self.placements.entry(symbol).or_insert((id, Placement::default()));
            if let Some(partners) = partners {
                placement.extend(locations.locations().map(|it| (it, partners.get(&it).copied())));
            }
            &*placement
        });
        if self.options.statistics {
            let name = binding.name(symbol);
            self.call_sites.classify(name, &present, &profiled, |location| match placement {
                Some(placement) => Some(placement.apply(location)),
                None => binding.locate_call(name, location),
            });
        }
    }

    /// Only probes come with a checksum that could tell that nothing has moved.
    fn may_have_moved(&mut self, id: FunctionId, checksum: u64) -> bool {
        if self.survey.checksums.is_none() {
            return true;
        }
        let is_stale = !self.survey.accepts_checksum(id, checksum);
        self.checksum_mismatches.extend(is_stale.then_some(id));
        is_stale
    }

    /// The profile's location for each anchor that could be matched.
    fn align(
        &mut self,
        present: &[Anchor<'a>],
        profiled: &[Anchor<'a>],
    ) -> Option<FxHashMap<Location, Location>> {
        let allowed = 1..=self.options.max_anchors as usize;
        if !allowed.contains(&present.len()) || !allowed.contains(&profiled.len()) {
            return None;
        }
        let (left, right) = anchors::number_callees(present, profiled);
        let new = Vec::from_iter(present.iter().map(|it| self.renames.new_function(it.callee)));
        let unused = Vec::from_iter(profiled.iter().map(|it| self.renames.unused_name(it.callee)));
        let pairs = diff::common_subsequence(present.len(), profiled.len(), |x, y| {
            left[x] == right[y]
                || new[x].zip(unused[y]).is_some_and(|(id, name)| self.renames.test(id, name))
        });
        Some(pairs.into_iter().map(|(x, y)| (present[x].location, profiled[y].location)).collect())
    }
}
