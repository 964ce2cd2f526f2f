//! Gives each record that concerns the module its fate.

use std::collections::BTreeMap;

use bstr::ByteSlice;
use rustc_hash::FxHashMap;
use sprof_policy::repair::{NameChange, Repair};
use sprof_profile::{Attributes, Error, Location, Name, Samples, SamplesId, Store};
use sprof_report::{Body, Cause, Fate, Record, Source};

use super::{BodyId, Run, Use, absolute};
use crate::llvm::Function;
use crate::loader::symbols::{canonical_name, canonical_symbol, is_eligible};

pub fn functions(run: &Run) -> Result<Vec<sprof_report::Function>, Error> {
    let mut ledger = Ledger::new(run);
    let mut names: Vec<_> =
        ledger.present.iter().filter(|(_, f)| f.is_defined()).map(|(&name, _)| name).collect();
    names.sort();
    let mut profile = run.file.load_names(names.iter().copied(), None)?;

    if run.file.traits().context_sensitive {
        for context in profile.contexts() {
            let leaf = profile.store[context.samples].name;
            let id = BodyId::context(&context, leaf);
            // The other contexts are the business of the modules that define their functions.
            if names.binary_search(&leaf).is_ok() || run.journal.uses(id, leaf).is_some() {
                let within = context.callers.first().map(|frame| frame.name);
                ledger.enter_tree(&profile.store, context.samples, id, within);
            }
        }
    }
    for name in names {
        if let Some(root) = profile.top_level(name) {
            ledger.enter_tree(&profile.store, root, BodyId::top_level(name), None);
        }
    }
    ledger.enter_inlinings();
    Ok(ledger.entries.into_values().collect())
}

struct Ledger<'r, 'a> {
    run: &'r Run<'r, 'a>,
    /// The module's functions, under the names that the profile has, or probably has, for them.
    present: FxHashMap<Name<'a>, Function<'a>>,
    entries: BTreeMap<Name<'a>, sprof_report::Function>,
}

/// A body that is waiting to be entered.
struct Visit<'a> {
    samples: SamplesId,
    id: BodyId,
    within: Option<Name<'a>>,
    /// What kept its caller, or the call, from being found.
    inherited: Option<Cause>,
}

impl<'r, 'a> Ledger<'r, 'a> {
    fn new(run: &'r Run<'r, 'a>) -> Self {
        let mut ledger = Self { run, present: FxHashMap::default(), entries: BTreeMap::new() };
        let (defined, declared): (Vec<_>, Vec<_>) =
            run.module.functions().partition(|f| f.is_defined());
        for function in defined.into_iter().chain(declared) {
            ledger.present.entry(ledger.name_of(function)).or_insert(function);
        }
        ledger
    }

    fn name_of(&self, function: Function<'a>) -> Name<'a> {
        let symbol = canonical_name(function, self.run.naming.traits);
        self.run
            .drift
            .for_symbol(symbol)
            .map_or_else(|| self.run.naming.name(symbol), |repair| repair.profile_name)
    }

    fn spell(&self, name: Name<'a>) -> String {
        let own = || {
            self.present
                .get(&name)
                .map(|&function| canonical_name(function, self.run.naming.traits))
        };
        match name.text().or_else(own) {
            Some(text) => text.to_str_lossy().into_owned(),
            None => name.guid().0.to_string(),
        }
    }

    fn entry(&mut self, name: Name<'a>) -> &mut sprof_report::Function {
        if !self.entries.contains_key(&name) {
            let renamed = self
                .run
                .drift
                .for_profile_name(name)
                .filter(|it| it.name_change != NameChange::None);
            let subprogram =
                self.present.get(&name).filter(|it| it.is_defined()).and_then(|it| it.subprogram());
            let entry = sprof_report::Function {
                name: self.spell(name),
                present_name: renamed.map(|repair| repair.symbol.to_str_lossy().into_owned()),
                source: subprogram.map(|it| Source { file: absolute(&it.path()), line: it.line() }),
                ..Default::default()
            };
            self.entries.insert(name, entry);
        }
        self.entries.entry(name).or_default()
    }

    fn enter_inlinings(&mut self) {
        for inlining in &self.run.journal.inlinings {
            let imports = inlining.imports.iter().map(|&name| self.spell(name)).collect();
            let entry = self.entry(self.name_of(inlining.function));
            (entry.decisions, entry.imports) = (inlining.decisions.clone(), imports);
        }
    }

    fn enter_tree(
        &mut self,
        store: &Store<'a>,
        root: SamplesId,
        id: BodyId,
        within: Option<Name<'a>>,
    ) {
        let mut pending = vec![Visit { samples: root, id, within, inherited: self.run.obstacle }];
        while let Some(visit) = pending.pop() {
            let samples = &store[visit.samples];
            let judge = self.judge(samples.name, &visit);
            self.enter_body(samples, &visit, &judge);
            // The summary leaves out what also stands in its function's own samples.
            let is_counted =
                |id: SamplesId| !store[id].attributes.contains(Attributes::DUPLICATED_INTO_BASE);
            pending.extend(
                samples.instances().iter().rev().filter(|it| is_counted(it.samples)).map(|it| {
                    Visit {
                        samples: it.samples,
                        id: visit.id.child(it.location, it.name),
                        within: visit.within.or(Some(samples.name)),
                        inherited: judge.obstacle_at(it.location),
                    }
                }),
            );
        }
    }

    fn enter_body(&mut self, samples: &Samples<'a>, visit: &Visit<'a>, judge: &Judge) {
        if samples.records().iter().all(|record| record.count == 0) {
            return;
        }
        let within = visit.within.map(|name| self.spell(name));
        let entry = self.entry(samples.name);
        let first_line = entry.source.as_ref().map(|source| source.line);
        let mut records = Vec::new();
        for &sprof_profile::Record { location, count } in
            samples.records().iter().filter(|record| record.count > 0)
        {
            let fate = judge.fate(location);
            entry.samples = entry.samples.saturating_add(count);
            let tally = match fate {
                Fate::Applied | Fate::Recovered(_) => &mut entry.applied,
                Fate::Lost(cause) => entry.lost.entry(cause).or_default(),
            };
            *tally = tally.saturating_add(count);
            let line = judge.line(location, first_line).unwrap_or(0);
            records.push(Record(location.offset, location.discriminator, count, line, fate));
        }
        entry.bodies.push(Body { id: visit.id.0, within, records });
    }

    fn judge(&self, name: Name<'a>, visit: &Visit<'a>) -> Judge<'r> {
        let run = self.run;
        let (drift, applied) =
            (run.drift.for_profile_name(name), run.naming.repairs.for_profile_name(name));
        // The loader annotates such a function, but no pass will look at the counts.
        let is_in_vain = self.present.get(&name).is_some_and(|it| it.is_never_optimized());
        let uses = run.journal.uses(visit.id, name).filter(|_| !is_in_vain).ok_or_else(|| {
            let unrepaired_name =
                drift.and_then(name_cause).filter(|_| applied.and_then(name_cause).is_none());
            visit
                .inherited
                .or(unrepaired_name)
                .unwrap_or_else(|| self.why_unvisited(name, visit, drift))
        });
        Judge { uses, drift, applied, probe_based: run.naming.traits.probe_based }
    }

    fn why_unvisited(&self, name: Name<'a>, visit: &Visit<'a>, drift: Option<&Repair>) -> Cause {
        let traits = self.run.naming.traits;
        let Some(&function) = self.present.get(&name).filter(|function| function.is_defined())
        else {
            return Cause::OtherModule;
        };
        let is_nested = visit.within.is_some() && !traits.context_sensitive;
        // Inlined code and contexts are found by the name in the debug information, which
        // clang cuts short unless it is told that the information is for profiling.
        let is_findable = function.subprogram().is_some_and(|it| {
            !(is_nested || traits.context_sensitive)
                || canonical_symbol(it.symbol(), traits)
                    == canonical_symbol(function.name(), traits)
        });
        match () {
            () if !is_eligible(function) || function.is_never_optimized() => Cause::NotOptimized,
            () if !is_findable => Cause::NoDebugInfo,
            () if drift.is_some_and(|repair| repair.checksum_changed) => Cause::ChecksumChanged,
            () if is_nested => Cause::NotInlined,
            () => Cause::NotOptimized,
        }
    }
}

fn name_cause(repair: &Repair) -> Option<Cause> {
    match repair.name_change {
        NameChange::None => None,
        NameChange::SourcePath => Some(Cause::SourcePath),
        NameChange::Suffix | NameChange::Renamed => Some(Cause::Renamed),
    }
}

/// Decides the fates in one body.
struct Judge<'r> {
    /// Or why nothing looked into the body.
    uses: Result<&'r FxHashMap<Location, Use>, Cause>,
    drift: Option<&'r Repair<'r>>,
    applied: Option<&'r Repair<'r>>,
    probe_based: bool,
}

impl Judge<'_> {
    fn edit_cause(&self) -> Cause {
        if self.probe_based { Cause::ChecksumChanged } else { Cause::LinesMoved }
    }

    fn is_displaced(&self, location: Location) -> bool {
        self.drift
            .and_then(|repair| repair.moves.as_ref())
            .is_some_and(|moves| moves.displaces(location))
    }

    /// Where a repair has put the record, if one has.
    fn repaired(&self, location: Location) -> Option<Location> {
        self.applied?.moves.as_ref().map(|moves| moves.apply(location))
    }

    fn use_of(&self, location: Location) -> Option<Use> {
        self.uses.ok()?.get(&self.repaired(location).unwrap_or(location)).copied()
    }

    fn obstacle_at(&self, call: Location) -> Option<Cause> {
        let is_astray = self.is_displaced(call) && self.repaired(call).is_none();
        self.uses.err().or(is_astray.then(|| self.edit_cause()))
    }

    fn fate(&self, location: Location) -> Fate {
        if let Err(cause) = self.uses {
            return Fate::Lost(cause);
        }
        let is_displaced = self.is_displaced(location);
        let is_edited = is_displaced || self.drift.is_some_and(|repair| repair.checksum_changed);
        let Some(found) = self.use_of(location) else {
            return Fate::Lost(if is_edited { self.edit_cause() } else { Cause::NoInstruction });
        };
        if is_displaced && !found.is_relocated && self.repaired(location).is_none() {
            // The count went to whatever code has taken its line.
            return Fate::Lost(self.edit_cause());
        }
        let edit = (is_edited || found.is_relocated).then(|| self.edit_cause());
        self.applied.and_then(name_cause).or(edit).map_or(Fate::Applied, Fate::Recovered)
    }

    fn line(&self, location: Location, first_line: Option<u32>) -> Option<u32> {
        if self.probe_based {
            return self.use_of(location).map(|found| found.line);
        }
        let moves = self.drift.and_then(|repair| repair.moves.as_ref());
        let offset = moves
            .filter(|moves| moves.displaces(location))
            .map_or(location, |moves| moves.apply(location))
            .offset;
        first_line?.checked_add_signed(u16::try_from(offset).ok()?.cast_signed().into())
    }
}
