//! Runs the stages that lead from counts to a profile.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use sprof_profile::Hints;
use sprof_writer::{Build, Draft, Name, Note};

use crate::binaries::{Binaries, BinaryId};
use crate::binary::{self, FunctionId, Unfit};
use crate::counts::Counts;
use crate::coverage::{Accountant, LeftOut};
use crate::kind::Kind;
use crate::profile::activity::{self, Activities};
use crate::profile::attribute::{Attribution, Attributor, Loss};
use crate::profile::preinline::{Preinliner, PreinlinerError};
use crate::profile::{hints, unsampled};
use crate::source::{Request, SourceMap};
use crate::warning::Warning;

/// Smaller shares of the counts may be lost without a warning.
const NOTABLE_SHARE: f64 = 0.01;

pub struct Profile {
    pub kind: Kind,
    pub draft: Draft,
    pub note: Note,
    /// The largest share comes first.
    pub left_out: Vec<LeftOut>,
    /// Why the profile is empty, if a longer run would not help.
    pub obstacle: Option<String>,
    pub warnings: Vec<Warning>,
}

struct Symbolized {
    kind: Kind,
    draft: Draft,
    builds: BTreeSet<Build>,
    hints: Hints,
    /// The binaries that have samples, and yet give none to the profile.
    rejected: BTreeMap<BinaryId, Unfit>,
    losses: BTreeMap<(BinaryId, FunctionId), Loss>,
    warnings: Vec<Warning>,
}

pub struct Symbolizer {
    kind: Option<Kind>,
    debug_folders: Vec<PathBuf>,
    preinliner: Option<Preinliner>,
}

impl Symbolizer {
    /// Without a `kind`, the profile is probe-based if a sampled binary has probes. Only a
    /// pre-inlined one needs `llvm-profgen`, whose path may be given.
    pub fn new(
        kind: Option<Kind>,
        debug_folders: &[PathBuf],
        profgen: Option<&Path>,
    ) -> Result<Self, PreinlinerError> {
        let preinliner = (kind == Some(Kind::Preinlined)).then(|| Preinliner::find(profgen));
        Ok(Self { kind, debug_folders: debug_folders.into(), preinliner: preinliner.transpose()? })
    }

    pub fn run(&self, counts: &Counts, binaries: &Binaries) -> Profile {
        let Symbolized { kind, draft, builds, hints, rejected, losses, warnings } =
            self.symbolize(counts, binaries);
        let accountant = Accountant { counts, binaries, rejected: &rejected, losses: &losses };
        let (coverage, left_out) = (accountant.coverage(), accountant.left_out());
        let obstacle = match accountant.has_fit_binary() {
            _ if !draft.functions.is_empty() => None,
            false => Some(lack_of_fit_binary(&left_out)),
            true => warnings.first().map(Warning::to_string),
        };
        let Counts { samples, sampling_error, .. } = *counts;
        let note = Note { samples, sampling_error, unit: 1, builds, coverage, hints };
        Profile { kind, draft, note, left_out, obstacle, warnings }
    }

    fn symbolize(&self, counts: &Counts, binaries: &Binaries) -> Symbolized {
        let activities = activity::gather(counts, binaries);
        let mut sampled = activities.keys().filter_map(|(routine, _)| binaries.profiled(routine.0));
        let usual = if sampled.any(|binary| binary.has_probes) { Kind::Probe } else { Kind::Line };
        let kind = self.kind.unwrap_or(usual);
        let (maps, rejected) = self.read_maps(kind, &activities, binaries);
        let (draft, builds, losses, warnings) = Default::default();
        let hints = hints::find(counts, &maps);
        let mut result = Symbolized { kind, draft, builds, hints, rejected, losses, warnings };

        let attributor = Attributor { maps: &maps, contexts: &counts.contexts, kind };
        let weight = activities.values().map(|activity| activity.weight as f64).sum();
        let mut drafts = Vec::new();
        for (&id, map) in &maps {
            let attribution = attributor.attribute(id, &activities);
            result.warnings.extend(warnings_of(map, &attribution, weight));
            result
                .losses
                .extend(attribution.losses(map).map(|(function, it)| ((id, function), it)));
            if !attribution.draft.functions.is_empty() {
                let digest = map.code.segments.digest(map.code.contents.bytes());
                result.builds.insert(Build::new(&map.binary.file.path, digest));
                drafts.push((map, attribution.draft));
            }
        }
        if let Some(preinliner) = &self.preinliner {
            preinline(preinliner, &mut drafts, &mut result);
        }
        let clashes = drafts.into_iter().flat_map(|(_, draft)| result.draft.merge(draft));
        let clashes = BTreeSet::from_iter(clashes);
        if !clashes.is_empty() {
            result.warnings.push(Warning::Namesakes(texts(&clashes)));
        }
        // A short recording misses functions that matter.
        if counts.chance_error <= Note::GOOD_ERROR {
            result.draft.symbols = unsampled_symbols(&maps, &activities, &result.draft);
        }
        result
    }

    fn read_maps<'a>(
        &self,
        kind: Kind,
        activities: &Activities,
        binaries: &'a Binaries,
    ) -> (BTreeMap<BinaryId, SourceMap<'a>>, BTreeMap<BinaryId, Unfit>) {
        let mut sampled = BTreeMap::<BinaryId, BTreeSet<FunctionId>>::new();
        for &((binary, function), _) in activities.keys() {
            sampled.entry(binary).or_default().insert(function);
        }
        let sampled = sampled.iter().filter_map(|(&id, it)| Some((id, binaries.profiled(id)?, it)));
        let needs_callees = sampled.clone().any(|(_, binary, functions)| {
            functions.iter().any(|&id| binary.functions[id].has_aliases())
        });
        let request = Request { kind, debug_folders: &self.debug_folders, needs_callees };
        let (mut maps, mut rejected) = (BTreeMap::new(), BTreeMap::new());
        for (id, binary, functions) in sampled {
            let read = |()| Ok(SourceMap::read(binary, functions, &request)?);
            match binary.suits(Some(kind)).and_then(read) {
                Ok(map) => maps.extend([(id, map)]),
                Err(reason) => rejected.extend([(id, reason)]),
            }
        }
        (maps, rejected)
    }
}

/// Blames the user's own busiest binary, and never the shell or the tools around it.
fn lack_of_fit_binary(left_out: &[LeftOut]) -> String {
    let mut binaries = left_out.iter().filter_map(|it| it.binary.as_ref());
    // `sprofile optimize` preloads this library.
    let is_ours = |path: &Path| path.ends_with("sprof-preload.so");
    match binaries.find(|(path, _)| !binary::is_in_system(path) && !is_ours(path)) {
        Some((path, reason)) => format!("{path:?} {reason}"),
        None => "only the system's own programs were seen running\n\
                 Run one that was built for profiling, by its path, and for a second or more."
            .to_owned(),
    }
}

fn unsampled_symbols(
    maps: &BTreeMap<BinaryId, SourceMap>,
    activities: &Activities,
    draft: &Draft,
) -> BTreeSet<Name> {
    let sampled = &BTreeSet::from_iter(activities.keys().map(|(routine, _)| *routine));
    let symbols = maps.iter().flat_map(|(&binary, map)| {
        map.binary.functions.iter().flat_map(move |(id, function)| {
            function.symbols.iter().map(move |it| (&**it, sampled.contains(&(binary, id))))
        })
    });
    // A function has also run if only its inlined copies have.
    unsampled::list(symbols.chain(draft.sampled_names().into_iter().map(|name| (&**name, true))))
}

/// What of a binary's counts is not in its profile. `weight` is the sum of all counts.
fn warnings_of(map: &SourceMap, attribution: &Attribution, weight: f64) -> Vec<Warning> {
    let (binary, mut warnings) = (&map.binary.file.path, Vec::new());
    let notable = |count: u64| Some(count as f64 / weight).filter(|&share| share >= NOTABLE_SHARE);
    if !map.missing_files.is_empty() {
        warnings
            .push(Warning::MissingDwo { binary: binary.clone(), files: map.missing_files.clone() });
    } else if let Some(share) = notable(attribution.undescribed) {
        warnings.push(Warning::Undescribed { binary: binary.clone(), share });
    }
    let ambiguous = &attribution.ambiguous;
    if let Some(share) = notable(ambiguous.values().sum())
        && let Some((symbols, _)) = ambiguous.iter().max_by_key(|(_, count)| **count)
    {
        warnings.push(Warning::Folded { binary: binary.clone(), share, symbols: texts(symbols) });
    }
    warnings
}

/// A long recording is not lost to a failure of the tool: the contexts are a profile too.
fn preinline(preinliner: &Preinliner, drafts: &mut [(&SourceMap, Draft)], result: &mut Symbolized) {
    let outcomes = drafts.iter().map(|(map, draft)| preinliner.run(map.binary, draft));
    match outcomes.collect::<Result<Vec<_>, _>>() {
        Ok(outcomes) => {
            for ((_, draft), (nested, messages)) in drafts.iter_mut().zip(outcomes) {
                *draft = nested;
                result.warnings.extend(messages.lines().map(|line| Warning::Profgen(line.into())));
            }
        }
        Err(reason) => {
            result.kind = Kind::ContextSensitive;
            result.warnings.push(Warning::NotPreinlined(reason));
        }
    }
}

fn texts<'a>(names: impl IntoIterator<Item = &'a Name>) -> Vec<String> {
    names.into_iter().map(|name| String::from_utf8_lossy(name).into_owned()).collect()
}
