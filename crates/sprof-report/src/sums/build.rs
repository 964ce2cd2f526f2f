//! Joins the reports of one build, so that each sample counts once.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::SystemTime;

use crate::format::{
    self as file, CallSite, Cause, Decision, Fate, Mode, Phase, Profile, Record, Report, Source,
};
use rustc_hash::FxHashMap;
use sprof_profile::{Guid, Location};

use super::untrained::Inventory;
use crate::figures::counted;
use crate::names;

/// An inline function is compiled in many modules, and seldom differently.
const COMPILATIONS_KEPT_PER_PHASE: usize = 4;

pub struct Build {
    pub profile: Profile,
    /// The number of reports from each phase.
    pub phases: BTreeMap<Phase, u64>,
    pub modes: BTreeMap<Mode, u64>,
    pub seconds: f64,
    pub last_written: SystemTime,
    pub functions: FxHashMap<Guid, Function>,
    pub inventory: Inventory,
    /// Two names under which one source file was compiled.
    compiled_twice: Option<[String; 2]>,
}

#[derive(Default)]
pub struct Function {
    /// The symbol, if any report has it, and otherwise the GUID in decimal.
    pub name: String,
    pub definition: Option<Definition>,
    pub bodies: FxHashMap<u64, Body>,
    pub compilations: Vec<Compilation>,
    pub imports: BTreeSet<String>,
    /// Whether any module defines it under the name that the profile has.
    pub keeps_its_name: bool,
}

/// What the module that made the best use of a function's samples knows about it.
pub struct Definition {
    pub module: String,
    pub source: Option<Source>,
    pub present_name: Option<String>,
    best_fate: Option<Fate>,
}

#[derive(Default)]
pub struct Body {
    pub within: Option<String>,
    pub call: Option<CallSite>,
    /// Sorted by location.
    pub records: Vec<Outcome>,
}

#[derive(Clone, Copy)]
pub struct Outcome {
    pub location: Location,
    pub count: u64,
    /// 0 if unknown.
    pub line: u32,
    pub fate: Fate,
}

/// The decisions about one function's calls, and where they were made.
pub struct Compilation {
    pub module: String,
    pub phase: Phase,
    /// How many other modules decided the same.
    pub repeats: u64,
    pub decisions: Vec<Decision>,
}

impl Build {
    pub fn new(profile: Profile) -> Self {
        Self {
            profile,
            phases: BTreeMap::new(),
            modes: BTreeMap::new(),
            seconds: 0.0,
            last_written: SystemTime::UNIX_EPOCH,
            functions: FxHashMap::default(),
            inventory: Inventory::default(),
            compiled_twice: None,
        }
    }

    pub fn reports(&self) -> u64 {
        self.phases.values().sum()
    }

    pub fn add(&mut self, report: Report, written: SystemTime) {
        let Report { module, phase, mode, seconds, functions, sources, .. } = report;
        self.inventory.add(sources);
        *self.phases.entry(phase).or_default() += 1;
        *self.modes.entry(mode).or_default() += 1;
        self.seconds += seconds;
        self.last_written = self.last_written.max(written);
        for listed in functions {
            let function = self.functions.entry(names::guid(&listed.name)).or_default();
            if self.compiled_twice.is_none() {
                self.compiled_twice = function.other_spelling(&listed, &module);
            }
            function.add(listed, &module, phase);
        }
    }

    /// An earlier build's reports can hide losses, since the least fate of a record wins.
    pub fn signs_of_leftovers(&self) -> Vec<String> {
        let mut signs = Vec::new();
        if let Some([one, other]) = &self.compiled_twice {
            signs.push(format!("one source file was compiled both as {one} and as {other}"));
        }
        if let Some((mode, count)) = self.modes.first_key_value().filter(|_| self.modes.len() > 1) {
            let all = counted(self.reports(), "report");
            signs.push(format!("only {count} of {all} are from {mode} mode"));
        }
        let has = |phase| self.phases.contains_key(&phase);
        let has_link = has(Phase::ThinltoPostLink) || has(Phase::LtoPostLink);
        if has_link && has(Phase::None) && !has(Phase::ThinltoPreLink) && !has(Phase::LtoPreLink) {
            signs
                .push("there are reports of a link with LTO, but every compile was without".into());
        }
        let advice = "if the folder holds reports of an earlier build, empty it and rebuild";
        signs.iter().map(|sign| format!("{sign}; {advice}")).collect()
    }
}

impl Function {
    fn add(&mut self, listed: file::Function, module: &str, phase: Phase) {
        let file::Function { name, present_name, source, bodies, decisions, imports, .. } = listed;
        if self.name.is_empty() || names::is_hashed(&self.name) {
            self.name = name;
        }
        self.keeps_its_name |= source.is_some() && present_name.is_none();
        if source.is_some() || present_name.is_some() {
            let records = bodies.iter().flat_map(|body| &body.records);
            let best_fate = records.map(|&Record(.., fate)| fate).min();
            self.define(Definition { module: module.to_owned(), source, present_name, best_fate });
        }
        self.bodies.reserve(bodies.len().saturating_sub(self.bodies.len()));
        for body in bodies {
            self.bodies.entry(body.id).or_default().add(body);
        }
        if !decisions.is_empty() {
            self.add_decisions(decisions, module, phase);
        }
        self.imports.extend(imports);
    }

    /// Each crate has its own copy of a generic function, with its own hash, and one copy may take the
    /// counts of another. No crate's hash has changed if the profiled copy is still in the build.
    pub fn forget_hashes_of_copies(&mut self) {
        let records = self.bodies.values_mut().flat_map(|body| &mut body.records);
        let recovered = |it: &&mut Outcome| it.fate == Fate::Recovered(Cause::CrateHash);
        for record in records.filter(|_| self.keeps_its_name).filter(recovered) {
            record.fate = Fate::Applied;
            self.definition.iter_mut().for_each(|it| it.present_name = None);
        }
    }

    fn define(&mut self, new: Definition) {
        let merit = |it: &Definition| it.best_fate.map(Reverse);
        if self.definition.as_ref().is_none_or(|old| merit(&new) > merit(old)) {
            self.definition = Some(new);
        }
    }

    fn add_decisions(&mut self, decisions: Vec<Decision>, module: &str, phase: Phase) {
        let mut kept = 0;
        for known in self.compilations.iter_mut().filter(|known| known.phase == phase) {
            if known.decisions == decisions {
                known.repeats += 1;
                return;
            }
            kept += 1;
        }
        if kept < COMPILATIONS_KEPT_PER_PHASE {
            let module = module.to_owned();
            self.compilations.push(Compilation { module, phase, repeats: 0, decisions });
        }
    }

    /// Notices a function of one file that has the profile's name in just one of two modules.
    fn other_spelling(&self, listed: &file::Function, module: &str) -> Option<[String; 2]> {
        let known = self.definition.as_ref()?;
        let (known_file, file) = (&known.source.as_ref()?.file, &listed.source.as_ref()?.file);
        let is_twin = known.present_name.is_some() != listed.present_name.is_some()
            && known.module != module
            && Path::new(known_file) == Path::new(file)
            && Path::new(&known.module).file_name() == Path::new(module).file_name();
        is_twin.then(|| [known.module.clone(), module.to_owned()])
    }
}

impl Body {
    fn add(&mut self, listed: file::Body) {
        self.within = self.within.take().or(listed.within);
        self.call = self.call.take().or(listed.call);
        self.records.reserve_exact(listed.records.len());
        self.records.extend(listed.records.into_iter().map(
            |Record(offset, discriminator, count, line, fate)| Outcome {
                location: Location::new(offset, discriminator),
                count,
                line,
                fate,
            },
        ));
        self.records.sort_by_key(|record| (record.location, record.fate));
        self.records.dedup_by(|later, least| {
            let is_repeat = later.location == least.location;
            if is_repeat && least.line == 0 {
                least.line = later.line;
            }
            is_repeat
        });
    }
}
