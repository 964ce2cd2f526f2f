//! LLVM's stale profile matching, which fits a profile to source code that has been edited.
//!
//! Calls survive most edits, so they serve as *anchors*: those of a function are aligned with
//! those in its profile, as a diff aligns lines. The other locations move along with them.

mod anchors;
mod call_graph;
mod placement;
mod rules;
mod statistics;
mod sums;
#[cfg(test)]
mod tests;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use sprof_algorithms::diff;
use sprof_profile::{Error, Guid, Header, Location, Name, Profile, ProfileFile, Samples};

use self::anchors::{Anchor, IrLocations};
pub use self::call_graph::RenameOptions;
use self::call_graph::Renames;
use self::placement::Placement;
pub use self::rules::Rules;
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
    pub rules: Rules,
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
    excuse_weak: bool,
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
    let weak = survey.functions.iter().filter(|function| excuse_weak && function.is_weak);
    let excused = FxHashSet::from_iter(weak.map(|function| Guid::of(function.canonical)));
    let is_stale = |it: &Header| {
        let guid = it.name.guid();
        Some(survey.checksum(|| guid)? != it.checksum && !excused.contains(&guid))
    };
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
    let is_in_limit = |it: &RenameOptions| {
        it.max_functions.is_none_or(|limit| survey.functions.len() < limit as usize)
    };
    let options = Options { match_renames: options.match_renames.filter(is_in_limit), ..options };
    binding.follow(options.rules);
    let mut matcher = StaleMatcher {
        survey,
        code,
        options,
        renames: Renames::new(
            file,
            (survey, code),
            (binding, profile),
            (options.match_renames, options.rules),
        ),
        placements: IndexMap::default(),
        call_sites: CallSites::default(),
        checksum_mismatches: Vec::new(),
    };
    callers_first.iter().for_each(|&function| matcher.match_function(function));
    let StaleMatcher { renames, placements, call_sites, checksum_mismatches, .. } = matcher;
    let renamed = renames.finish()?;

    bind(survey, binding, renamed.clone(), &placements, options.rules);
    if options.match_renames.is_some() && options.rules.renames_reach_records {
        binding.read_more(profile, &Vec::from_iter(renamed.iter().map(|&(_, name)| name)))?;
    }
    let renamed = options.match_renames.map(|_| &renamed[..]);
    let statistics = (options.statistics)
        .then(|| statistics::gather(survey, binding, profile, &call_sites, renamed));
    Ok(Findings { checksum_mismatches, statistics })
}

/// By the name of the samples that they apply to.
type Placements<'a> = IndexMap<Name<'a>, (FunctionId, Placement), FxBuildHasher>;

fn bind<'a>(
    survey: &Survey<'a>,
    binding: &mut Binding<'a>,
    mut renamed: Vec<(FunctionId, &'a [u8])>,
    placements: &Placements<'a>,
    rules: Rules,
) {
    // Quirk: of two functions that match one old name, a hash table mostly picks the later.
    if !rules.first_rename_wins {
        renamed.reverse();
    }
    for (id, old_name) in renamed {
        let found = unchanged(survey[id].symbol, Name::Text(old_name));
        let locations = placements.get(&found.profile_name).and_then(|(_, it)| it.to_map());
        binding.add(id, Match { name_change: NameChange::Renamed, locations, ..found });
    }
    for (&name, (id, placement)) in placements {
        if let locations @ Some(_) = placement.to_map() {
            let symbol = binding.canonical(survey[*id].symbol);
            binding.add(*id, Match { locations, ..unchanged(symbol, name) });
        }
    }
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
    placements: Placements<'a>,
    call_sites: CallSites<'a>,
    checksum_mismatches: Vec<FunctionId>,
}

impl<'a> StaleMatcher<'_, 'a> {
    fn match_function(&mut self, id: FunctionId) {
        let Some(samples) = self.renames.record_to_match(id) else { return };
        let &Samples { name: record_name, checksum, .. } = self.renames.samples(samples);
        let has_moved = self.options.match_locations && self.may_have_moved(id, checksum);
        let needs_diff = has_moved || (self.options.diff_callers && self.renames.are_possible());
        if !needs_diff && !self.options.statistics {
            return;
        }

        let locations = IrLocations::new(self.code.call_sites(id));
        let present = locations.anchors();
        let profiled = anchors::in_profile(self.renames.samples(samples));
        let partners = needs_diff.then(|| self.align(&present, &profiled)).flatten();
        let (binding, rules) = (self.renames.binding(), self.options.rules);
        let symbol = binding.canonical(self.survey[id].symbol);
        // Quirk: filed under its present name, a renamed function's placement is never used.
        let name =
            if rules.moves_follow_renames { record_name } else { binding.traits().name(symbol) };
        let placement = has_moved.then(|| {
            let (_, placement) =
                self.placements.entry(name).or_insert((id, Placement::new(rules.later_move_wins)));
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
        if self.options.rules.copies_contested_records && self.renames.are_possible() {
            let old_callees =
                FxHashMap::from_iter(pairs.iter().map(|&(x, y)| (x, profiled[y].callee)));
            for (x, anchor) in present.iter().enumerate() {
                self.renames.settle(anchor.callee, old_callees.get(&x).copied());
            }
        }
        Some(pairs.into_iter().map(|(x, y)| (present[x].location, profiled[y].location)).collect())
    }
}
