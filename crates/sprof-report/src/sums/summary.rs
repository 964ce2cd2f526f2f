//! The figures of a build: by fate, by cause, by function and by line.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::format::{Cause, Fate, Mode, Phase, Source};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use sprof_matching::rust_symbol::Mangling;
use sprof_profile::Guid;

use super::absent::Absent;
use super::build::{self, Body, Build, Compilation};
use super::places::{self, Place};
use super::training::{self, Shortfall, Training};
use super::untrained::Untrained;
use super::{absent, causes};
use crate::figures::{counted, percent, share};
use crate::names;

/// A loss below this share of the profile is listed without advice.
const MINOR_PERCENT: f64 = 1.0;
const WERE_APPLIED: &str = "of the profile's counts were applied";

/// Counts by what became of them.
#[derive(Clone, Default)]
pub struct Fates(BTreeMap<Fate, u64>);

impl Fates {
    fn add(&mut self, fate: Fate, samples: u64) {
        if samples > 0 {
            let sum = self.0.entry(fate).or_default();
            *sum = sum.saturating_add(samples);
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (Fate, u64)> {
        self.0.iter().map(|(&fate, &samples)| (fate, samples))
    }

    fn sum(&self, is_counted: impl Fn(Fate) -> bool) -> u64 {
        let counted = self.iter().filter(|&(fate, _)| is_counted(fate));
        counted.fold(0, |sum, (_, samples)| sum.saturating_add(samples))
    }

    pub fn of(&self, fate: Fate) -> u64 {
        self.0.get(&fate).copied().unwrap_or(0)
    }

    pub fn total(&self) -> u64 {
        self.sum(|_| true)
    }

    /// Includes the recovered counts.
    pub fn applied(&self) -> u64 {
        self.sum(|fate| !matches!(fate, Fate::Lost(_)))
    }

    pub fn recovered(&self) -> u64 {
        self.sum(|fate| matches!(fate, Fate::Recovered(_)))
    }

    pub fn lost_avoidably(&self) -> u64 {
        self.sum(|fate| matches!(fate, Fate::Lost(cause) if !causes::is_normal(cause)))
    }

    /// The largest first, but normal losses after all others.
    pub fn losses(&self) -> Vec<(Cause, u64)> {
        self.ranked(Fate::Lost)
    }

    pub fn recoveries(&self) -> Vec<(Cause, u64)> {
        self.ranked(Fate::Recovered)
    }

    fn ranked(&self, kind: fn(Cause) -> Fate) -> Vec<(Cause, u64)> {
        let of_kind = self.iter().filter_map(|(fate, samples)| match fate {
            Fate::Lost(cause) | Fate::Recovered(cause) if fate == kind(cause) => {
                Some((cause, samples))
            }
            _ => None,
        });
        let mut ranked: Vec<_> = of_kind.collect();
        ranked.sort_by_key(|&(cause, samples)| (causes::is_normal(cause), Reverse(samples)));
        ranked
    }
}

impl FromIterator<(Fate, u64)> for Fates {
    fn from_iter<I: IntoIterator<Item = (Fate, u64)>>(samples: I) -> Self {
        let mut fates = Self::default();
        samples.into_iter().for_each(|(fate, samples)| fates.add(fate, samples));
        fates
    }
}

pub struct Function {
    pub symbol: String,
    /// Demangled, without parameters.
    pub name: String,
    pub present_symbol: Option<String>,
    pub module: Option<String>,
    pub source: Option<Source>,
    pub fates: Fates,
    pub compilations: Vec<Compilation>,
    pub imports: BTreeSet<String>,
    bodies: FxHashMap<u64, Body>,
    /// The offset that stands for line 0.
    line_zero: Option<u32>,
    /// Known only for a line-based profile, whose offsets start there.
    first_line: Option<u32>,
}

impl Function {
    fn new(joined: build::Function, absent: Option<&Absent>, probe_based: bool) -> Self {
        let build::Function { name, definition, bodies, mut compilations, imports, .. } = joined;
        let records = bodies.values().flat_map(|body| &body.records);
        let mut fates: Fates = records.clone().map(|record| (record.fate, record.count)).collect();
        absent.into_iter().for_each(|it| fates.add(Fate::Lost(it.cause()), it.samples));
        compilations.sort_by_key(|compilation| compilation.phase);
        let (module, source, present_symbol) = definition
            .map_or_else(Default::default, |it| (Some(it.module), it.source, it.present_name));
        let (name, symbol) = (names::short(&name), name);
        let first_line = source.as_ref().filter(|_| !probe_based).map(|source| source.line);
        let line_zero = first_line.and_then(|first_line| places::line_zero(first_line, records));
        Self {
            symbol,
            name,
            present_symbol,
            module,
            source,
            fates,
            compilations,
            imports,
            bodies,
            line_zero,
            first_line,
        }
    }

    /// The present name, if it reads differently.
    pub fn new_name(&self) -> Option<String> {
        let present = self.present_symbol.as_deref()?;
        let signature = names::signature(present);
        if signature == names::signature(&self.symbol) {
            return None;
        }
        Some(Some(names::short(present)).filter(|name| *name != self.name).unwrap_or(signature))
    }

    pub fn places(&self) -> BTreeMap<Place, Fates> {
        let mut places = BTreeMap::<_, Fates>::new();
        for record in self.bodies.values().flat_map(|body| &body.records) {
            let place = Place::of(record, self.line_zero);
            places.entry(place).or_default().add(record.fate, record.count);
        }
        places
    }

    pub(super) fn bodies(&self) -> impl Iterator<Item = &Body> {
        self.bodies.values()
    }

    pub(super) fn is_line_zero(&self, offset: u32) -> bool {
        self.line_zero.or(self.first_line.map(places::offset_of_line_zero)) == Some(offset)
    }

    /// The last line that has counts, or 0.
    pub fn last_line(&self) -> u32 {
        self.bodies().flat_map(|body| &body.records).map(|record| record.line).max().unwrap_or(0)
    }

    fn on_line_zero(&self) -> impl Iterator<Item = (Fate, u64)> {
        let records = self.bodies.values().flat_map(|body| &body.records);
        let there = records.filter(|record| Some(record.location.offset) == self.line_zero);
        there.map(|record| (record.fate, record.count))
    }

    /// The counts under each outermost caller, the most first. `None` is the function itself.
    pub fn callers(&self) -> Vec<(Option<&str>, Fates)> {
        let mut callers = BTreeMap::<_, Fates>::new();
        for body in self.bodies.values() {
            for record in &body.records {
                callers.entry(body.within.as_deref()).or_default().add(record.fate, record.count);
            }
        }
        let mut callers = Vec::from_iter(callers);
        callers.sort_by_key(|(_, fates)| Reverse(fates.total()));
        callers
    }
}

pub struct Summary {
    /// Its functions have moved to `functions`.
    pub build: Build,
    pub warnings: Vec<String>,
    pub fates: Fates,
    /// The part of [`Cause::NoInstruction`] that is on line 0.
    pub lost_on_line_zero: u64,
    /// The hottest first.
    pub functions: Vec<Function>,
    /// Known only for a profile from `sprofile record` that is still where the build found it.
    pub training: Option<Training>,
    pub untrained: Option<Untrained>,
    by_guid: FxHashMap<Guid, usize>,
}

/// Finds a function by its name in the profile, or else by a present name that only it has.
fn index_by_guid(functions: &[Function]) -> FxHashMap<Guid, usize> {
    let mut present = FxHashMap::default();
    for (index, function) in functions.iter().enumerate() {
        if let Some(symbol) = &function.present_symbol {
            present.entry(names::guid(symbol)).and_modify(|it| *it = None).or_insert(Some(index));
        }
    }
    let present = present.into_iter().filter_map(|(guid, index)| Some((guid, index?)));
    present.chain(functions.iter().map(|it| names::guid(&it.symbol)).zip(0..)).collect()
}

/// A thin wrapper may have no counts of its own, but only those of the calls inlined into it.
fn functions_that_ran(functions: &[Function]) -> FxHashSet<Guid> {
    let counted = functions.iter().filter(|it| it.fates.total() > 0).map(|it| &it.symbol);
    let callers = functions.iter().flat_map(Function::bodies).filter_map(|it| it.within.as_ref());
    FxHashSet::from_iter(counted.chain(callers)).into_iter().map(|it| names::guid(it)).collect()
}

/// Normal losses lie in functions that were optimized by their other counts, if any were applied.
fn shortfall(fates: &Fates) -> Shortfall {
    let share = |counts| percent(counts, fates.total()) / 100.0;
    let precompiled = share(fates.of(Fate::Lost(Cause::Precompiled)));
    let lost = if fates.applied() == 0 { 1.0 - precompiled } else { share(fates.lost_avoidably()) };
    Shortfall { lost, precompiled }
}

impl Summary {
    pub fn new(mut build: Build, warnings: Vec<String>) -> Self {
        build.functions.values_mut().for_each(build::Function::forget_hashes_of_copies);
        let bodies = build.functions.values().flat_map(|function| function.bodies.values());
        let records = bodies.flat_map(|body| &body.records);
        let mut fates: Fates = records.map(|record| (record.fate, record.count)).collect();
        let unlisted = build.profile.samples.saturating_sub(fates.total());
        let absent = (unlisted > 0).then(|| absent::find(&build)).flatten().unwrap_or_default();
        let precompiled = absent.values().filter(|it| it.cause() == Cause::Precompiled);
        let precompiled = precompiled.fold(0, |sum: u64, it| sum.saturating_add(it.samples));
        fates.add(Fate::Lost(Cause::Precompiled), precompiled);
        fates.add(Fate::Lost(Cause::NotInBuild), unlisted.saturating_sub(precompiled));

        let mut joined = std::mem::take(&mut build.functions);
        for (&guid, function) in &absent {
            joined.entry(guid).or_insert_with(|| build::Function {
                name: function.name.clone(),
                ..Default::default()
            });
        }
        let mut functions: Vec<_> = joined
            .into_par_iter()
            .map(|(guid, it)| Function::new(it, absent.get(&guid), build.profile.probe_based))
            .collect();
        functions.sort_by_cached_key(|it| (Reverse(it.fates.total()), it.symbol.clone()));
        let by_guid = index_by_guid(&functions);
        let on_line_zero: Fates = functions.iter().flat_map(Function::on_line_zero).collect();
        let lost_on_line_zero = on_line_zero.of(Fate::Lost(Cause::NoInstruction));
        let training =
            training::read_note(&build.profile).map(|note| Training::new(&note, shortfall(&fates)));
        let ran = functions_that_ran(&functions);
        let untrained = build.inventory.untrained(|name| ran.contains(&names::guid(name)));
        Self { build, warnings, fates, lost_on_line_zero, functions, training, untrained, by_guid }
    }

    pub fn percent(&self, samples: u64) -> f64 {
        percent(samples, self.fates.total())
    }

    pub fn applied_percent(&self) -> f64 {
        self.percent(self.fates.applied())
    }

    pub fn is_minor(&self, samples: u64) -> bool {
        self.percent(samples) < MINOR_PERCENT
    }

    pub fn index_of(&self, symbol: &str) -> Option<usize> {
        self.by_guid.get(&names::guid(symbol)).copied()
    }

    /// Demangles a symbol. A GUID gets the name that any module knew for it.
    pub fn name_of(&self, symbol: &str) -> String {
        self.index_of(symbol)
            .map_or_else(|| names::short(symbol), |it| self.functions[it].name.clone())
    }

    /// The functions with counts of this fate, the most first.
    pub fn functions_with(&self, fate: Fate) -> Vec<(&Function, u64)> {
        let all = self.functions.iter().map(|function| (function, function.fates.of(fate)));
        let mut found: Vec<_> = all.filter(|&(_, samples)| samples > 0).collect();
        found.sort_by_key(|&(_, samples)| Reverse(samples));
        found
    }

    pub fn suggests_improved_mode(&self, cause: Cause) -> bool {
        self.build.modes.keys().any(|&mode| mode != Mode::Improved)
            && causes::improved_mode_helps(cause)
    }

    /// Whether most of the counts of this loss are in Rust code.
    fn is_lost_in_rust(&self, cause: Cause) -> bool {
        let is_rust = |it: &&Function| {
            Mangling::of(it.symbol.as_bytes()).is_some()
                || it.source.as_ref().is_some_and(|source| source.file.ends_with(".rs"))
        };
        let lost = self.functions.iter().filter(is_rust).map(|it| it.fates.of(Fate::Lost(cause)));
        lost.fold(0, u64::saturating_add) > self.fates.of(Fate::Lost(cause)) / 2
    }

    pub fn remedy(&self, cause: Cause) -> String {
        let for_cargo = causes::remedy_in_cargo(cause).filter(|_| self.is_lost_in_rust(cause));
        let remedy = for_cargo.unwrap_or(causes::remedy(cause));
        if self.suggests_improved_mode(cause) {
            format!("{remedy} {}", causes::IMPROVED_MODE)
        } else {
            remedy.to_owned()
        }
    }

    /// The figure that matters most, and the rest of its sentence.
    pub fn headline(&self) -> (f64, &'static str) {
        match &self.training {
            Some(it) => (it.optimized_percent, "of the training's CPU time is in optimized code"),
            None => (self.applied_percent(), WERE_APPLIED),
        }
    }

    pub fn describe_applied(&self) -> String {
        format!("{} {WERE_APPLIED}", share(self.applied_percent()))
    }

    /// The share of what [`Self::headline`] measures that the user can still gain.
    pub fn curable_percent(&self) -> f64 {
        let lost = self.fates.lost_avoidably();
        match &self.training {
            Some(training) => training.curable_percent(),
            None if self.is_minor(lost) => 0.0,
            None => self.percent(lost),
        }
    }

    /// The one sentence on the counts that a reader in a hurry needs.
    pub fn verdict(&self) -> String {
        let avoidable = self.fates.lost_avoidably();
        let losses = self.fates.losses();
        match losses.first() {
            _ if self.fates.total() == 0 => "The profile has no counts. Record it again.".into(),
            None => "No counts were lost.".into(),
            Some(_) if self.is_minor(avoidable) => "No loss of counts needs fixing.".into(),
            Some(&(cause, _)) => format!(
                "{} were lost to causes that can be fixed. The largest: {}.",
                share(self.percent(avoidable)),
                causes::title(cause)
            ),
        }
    }

    pub fn mode(&self) -> &'static str {
        match Vec::from_iter(self.build.modes.keys())[..] {
            [mode] => mode.name(),
            _ => "mixed",
        }
    }

    pub fn describe_profile(&self) -> String {
        let profile = &self.build.profile;
        let kind = if profile.probe_based { "probe-based" } else { "line-based" };
        let contexts = if profile.context_sensitive { ", context-sensitive" } else { "" };
        format!("{kind}{contexts}, {}", counted(self.fates.total(), "count"))
    }

    pub fn describe_training(&self) -> String {
        match &self.training {
            Some(it) => {
                format!("{} in {:.1} s of CPU time", counted(it.samples, "sample"), it.cpu_seconds)
            }
            None => "unknown, as the profile does not record it or has been replaced".into(),
        }
    }

    pub fn describe_build(&self) -> String {
        let build = &self.build;
        let phases: Vec<_> = (build.phases.iter())
            .filter_map(|(&phase, reports)| Some(format!("{reports} {}", phase_name(phase)?)))
            .collect();
        let phases =
            if phases.is_empty() { String::new() } else { format!(" ({})", phases.join(", ")) };
        let reports = counted(build.reports(), "report");
        format!("{reports}{phases}, {} mode, {:.2} s in the loader", self.mode(), build.seconds)
    }

    pub fn describe_place(&self, place: Place) -> String {
        match place {
            Place::Line(line) => line.to_string(),
            Place::Offset(id) if self.build.profile.probe_based => format!("probe {id}"),
            Place::Offset(offset) => format!("{:+}", places::signed(offset)),
            Place::LineZero(_) => "0".to_owned(),
        }
    }
}

pub fn phase_name(phase: Phase) -> Option<&'static str> {
    match phase {
        Phase::None => None,
        Phase::ThinltoPreLink => Some("ThinLTO pre-link"),
        Phase::ThinltoPostLink => Some("ThinLTO post-link"),
        Phase::LtoPreLink => Some("LTO pre-link"),
        Phase::LtoPostLink => Some("LTO post-link"),
    }
}
