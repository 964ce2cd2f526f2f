//! Gives each record that concerns the module its fate.

use std::collections::BTreeMap;
use std::path::{self, Path};

use bstr::ByteSlice;
use rustc_hash::{FxHashMap, FxHashSet};
use sprof_matching::{Binding, FunctionId, Match, Matches, NameChange, Survey};
use sprof_profile::{Attributes, Error, Location, Name, ProfileFile, Samples, SamplesId, Store};
use sprof_report::{Body, CallSite, Cause, Decision, Fate, Record, Source, SourceFile};
use sprof_samples::scattered::{self, Scattered};
use sprof_samples::{BodyId, Journal};

use super::fates::{BodyFates, name_cause};
use super::sources::Sources;
use crate::llvm::{Bodies, Function};
use crate::loader::survey::{Functions, is_eligible};

/// What the stages of a finished run have to tell.
pub struct Run<'r, 'a> {
    pub file: &'a ProfileFile,
    pub survey: &'r Survey<'a>,
    pub functions: &'r Functions<'a>,
    pub bodies: &'r Bodies<'a>,
    pub binding: &'r Binding<'a>,
    /// All that is known of how the source has changed, whether it was acted on or not.
    pub drift: &'r Matches<'a>,
    pub journal: &'r Journal,
    pub inlinings: &'r [Inlining<'a>],
    /// Why the whole module went without annotation, if it did.
    pub obstacle: Option<Cause>,
}

/// The inliner's work on one function.
pub struct Inlining<'a> {
    pub function: FunctionId,
    pub decisions: Vec<Decision>,
    pub imports: Vec<Name<'a>>,
}

pub fn absolute(path: &Path) -> String {
    path::absolute(path).as_deref().unwrap_or(path).to_string_lossy().into_owned()
}

pub struct Ledger<'r, 'a> {
    run: &'r Run<'r, 'a>,
    /// The module's functions, under the names that the profile has, or probably has, for them.
    present: FxHashMap<Name<'a>, FunctionId>,
    entries: BTreeMap<Name<'a>, sprof_report::Function>,
    entered: FxHashSet<BodyId>,
}

/// A body that is waiting to be entered.
struct Visit<'a> {
    samples: SamplesId,
    id: BodyId,
    within: Option<Name<'a>>,
    /// What kept its caller, or the call, from being found.
    inherited: Option<Cause>,
    call: Option<Call<'a>>,
}

/// Where an instance lies in the body of its caller.
struct Call<'a> {
    caller: Name<'a>,
    location: Location,
    line: u32,
    caller_is_lost: bool,
}

impl<'a> Visit<'a> {
    fn new(samples: SamplesId, id: BodyId, within: Option<Name<'a>>) -> Self {
        Self { samples, id, within, inherited: None, call: None }
    }
}

/// The match that concerns a name of the profile, and how that name differs from the function's.
fn concerning<'m, 'a>(
    matches: &'m Matches<'a>,
    name: Name<'a>,
) -> Option<(&'m Match<'a>, NameChange)> {
    let own = matches.for_profile_name(name).map(|found| (found, found.name_change));
    matches.sharing(name).or(own)
}

/// Whether a match that overcame `cause` shows a change in the project. sprof gives static functions
/// unique names only in the build for profiling, so their plain names show none.
fn is_news(cause: Cause, found: Option<&Match>) -> bool {
    cause != Cause::SourcePath || found.is_some_and(|it| it.symbol.contains_str(".__uniq."))
}

impl<'r, 'a> Ledger<'r, 'a> {
    pub fn fill(run: &'r Run<'r, 'a>) -> Result<Self, Error> {
        let mut ledger = Self::new(run);
        let mut names = Vec::from_iter(ledger.present.keys().copied());
        names.retain(|&name| ledger.definition(name).is_some());
        names.sort();
        let wanted = names.iter().chain(run.binding.matches().inliners()).copied();
        let mut profile = run.file.load_names(wanted, None)?;

        if run.file.traits().context_sensitive {
            for context in profile.contexts() {
                let leaf = profile.store[context.samples].name;
                let id = BodyId::context(&context, leaf);
                // The other contexts are the business of the modules that define their functions.
                if names.binary_search(&leaf).is_ok() || run.journal.uses(id, leaf).is_some() {
                    let within = context.callers.first().map(|frame| frame.name);
                    ledger.enter_tree(&profile.store, Visit::new(context.samples, id, within));
                }
            }
        }
        for name in names {
            if let Some(root) = profile.top_level(name) {
                ledger.enter_tree(&profile.store, Visit::new(root, BodyId::top_level(name), None));
            }
        }
        for Scattered { samples, id, within, .. } in
            scattered::find(&mut profile, run.binding, run.survey)
        {
            ledger.enter_tree(&profile.store, Visit::new(samples, id, within));
        }
        ledger.enter_inlinings();
        Ok(ledger)
    }

    pub fn into_functions(self) -> Vec<sprof_report::Function> {
        self.entries.into_values().collect()
    }

    pub fn sources(&self) -> Vec<SourceFile> {
        let mut sources = Sources::default();
        for (id, _) in self.run.survey.iter().filter(|(_, function)| function.is_eligible) {
            let (function, name) = (self.run.functions[id], self.name_of(id));
            let Some(subprogram) = function.subprogram() else { continue };
            // The counts of a coroutine may all be under the names of its pieces.
            let shares =
                self.run.drift.for_profile_name(name).into_iter().flat_map(|it| &it.shares);
            let names = shares.map(|&(name, _)| name).chain([name]);
            let names = names.filter(|&name| self.run.file.mentions(name)).map(|it| self.spell(it));
            sources.add((function, self.run.bodies), absolute(&subprogram.path()), names);
        }
        sources.into_files()
    }

    fn new(run: &'r Run<'r, 'a>) -> Self {
        let mut ledger = Self {
            run,
            present: FxHashMap::default(),
            entries: BTreeMap::new(),
            entered: FxHashSet::default(),
        };
        let (defined, declared): (Vec<_>, Vec<_>) =
            run.survey.iter().partition(|(_, function)| function.is_defined());
        for (id, _) in defined.into_iter().chain(declared) {
            ledger.present.entry(ledger.name_of(id)).or_insert(id);
        }
        for found in run.drift.iter() {
            let Some(&id) = ledger.present.get(&found.profile_name) else { continue };
            found.shares.iter().for_each(|&(name, _)| _ = ledger.present.entry(name).or_insert(id));
        }
        ledger
    }

    fn symbol_of(&self, id: FunctionId) -> &'a [u8] {
        self.run.drift.symbol_of(&self.run.survey[id], self.run.file.traits())
    }

    fn name_of(&self, id: FunctionId) -> Name<'a> {
        let (binding, symbol) = (self.run.binding, self.symbol_of(id));
        let renamed =
            binding.matches().for_symbol(symbol).filter(|it| it.name_change != NameChange::None);
        let found = renamed.or_else(|| self.run.drift.for_symbol(symbol));
        found.map_or_else(|| binding.name(symbol), |found| found.profile_name)
    }

    fn definition(&self, name: Name<'a>) -> Option<Function<'a>> {
        self.present.get(&name).map(|&id| self.run.functions[id]).filter(|it| it.is_defined())
    }

    fn first_line(&self, name: Name<'a>) -> Option<u32> {
        Some(self.definition(name)?.subprogram()?.line())
    }

    fn spell(&self, name: Name<'a>) -> String {
        let own = || self.present.get(&name).map(|&id| self.symbol_of(id));
        match name.text().or_else(own) {
            Some(text) => text.to_str_lossy().into_owned(),
            None => name.guid().0.to_string(),
        }
    }

    fn entry(&mut self, name: Name<'a>) -> &mut sprof_report::Function {
        if !self.entries.contains_key(&name) {
            let found = [self.run.binding.matches(), self.run.drift].map(|it| concerning(it, name));
            let renamed = found.into_iter().flatten().find(|&(_, change)| {
                !matches!(change, NameChange::None | NameChange::CutAtDot | NameChange::Folded)
            });
            let subprogram = self.definition(name).and_then(Function::subprogram);
            let entry = sprof_report::Function {
                name: self.spell(name),
                present_name: renamed.map(|(found, _)| found.symbol.to_str_lossy().into_owned()),
                source: subprogram.map(|it| Source { file: absolute(&it.path()), line: it.line() }),
                ..Default::default()
            };
            self.entries.insert(name, entry);
        }
        self.entries.entry(name).or_default()
    }

    fn enter_inlinings(&mut self) {
        for inlining in self.run.inlinings {
            let imports = inlining.imports.iter().map(|&name| self.spell(name)).collect();
            let entry = self.entry(self.name_of(inlining.function));
            (entry.decisions, entry.imports) = (inlining.decisions.clone(), imports);
        }
    }

    fn enter_tree(&mut self, store: &Store<'a>, root: Visit<'a>) {
        let mut pending = vec![Visit { inherited: self.run.obstacle, ..root }];
        while let Some(visit) = pending.pop() {
            let samples = &store[visit.samples];
            let fates = self.fates(samples, &visit);
            self.enter_body(samples, &visit, &fates);
            let first_line = self.first_line(samples.name);
            // The summary leaves out what also stands in its function's own samples.
            let is_counted =
                |id: SamplesId| !store[id].attributes.contains(Attributes::DUPLICATED_INTO_BASE);
            pending.extend(
                samples.instances().iter().rev().filter(|it| is_counted(it.samples)).map(|it| {
                    Visit {
                        samples: it.samples,
                        id: visit.id.child(it.location, it.name),
                        within: visit.within.or(Some(samples.name)),
                        inherited: fates.obstacle_at(it.location),
                        call: Some(Call {
                            caller: samples.name,
                            location: it.location,
                            line: fates.line(it.location, first_line).unwrap_or(0),
                            caller_is_lost: fates.uses.is_err(),
                        }),
                    }
                }),
            );
        }
    }

    fn enter_body(&mut self, samples: &Samples<'a>, visit: &Visit<'a>, fates: &BodyFates) {
        if samples.records().iter().all(|it| it.count == 0) || !self.entered.insert(visit.id) {
            return;
        }
        let within = visit.within.map(|name| self.spell(name));
        let is_not_inlined = matches!(fates.uses, Err(Cause::NotInlined | Cause::OtherModule));
        let call = visit.call.as_ref().filter(|_| is_not_inlined).map(|call| CallSite {
            caller: self.spell(call.caller),
            offset: call.location.offset,
            line: call.line,
            caller_is_lost: call.caller_is_lost,
        });
        let first_line = self.first_line(samples.name);
        let entry = self.entry(samples.name);
        let mut records = Vec::new();
        for &sprof_profile::Record { location, count } in
            samples.records().iter().filter(|record| record.count > 0)
        {
            let fate = fates.fate(location);
            entry.samples = entry.samples.saturating_add(count);
            let tally = match fate {
                Fate::Applied | Fate::Recovered(_) => &mut entry.applied,
                Fate::Lost(cause) => entry.lost.entry(cause).or_default(),
            };
            *tally = tally.saturating_add(count);
            let line = fates.line(location, first_line).unwrap_or(0);
            records.push(Record(location.offset, location.discriminator, count, line, fate));
        }
        entry.bodies.push(Body { id: visit.id.0, within, call, records });
    }

    fn fates(&self, samples: &Samples<'a>, visit: &Visit<'a>) -> BodyFates<'r> {
        let (run, name) = (self.run, samples.name);
        let [drift, applied] = [run.drift, run.binding.matches()].map(|it| concerning(it, name));
        let [name_change, overcome] =
            [drift, applied].map(|it| it.and_then(|(_, it)| name_cause(it)));
        // Only a function's own record is looked for under the cut name.
        let concerns = |&cause: &Cause| cause != Cause::CutAtDot || visit.within.is_none();
        let unrepaired = name_change.filter(concerns).filter(|_| overcome.is_none());
        // The loader annotates a function that is never optimized, but no pass looks at the counts.
        let is_in_vain = self.definition(name).is_some_and(Function::is_never_optimized)
            || matches!(unrepaired, Some(Cause::Folded))
            || (unrepaired == Some(Cause::Renumbered) && run.binding.function(name).is_some());
        let [drift, applied] = [drift, applied].map(|it| it.map(|(found, _)| found));
        let uses = run.journal.uses(visit.id, name).filter(|_| !is_in_vain).ok_or_else(|| {
            visit
                .inherited
                .or(unrepaired)
                .unwrap_or_else(|| self.why_unvisited(samples, visit, drift))
        });
        let overcome = overcome.filter(concerns).filter(|&cause| is_news(cause, applied));
        BodyFates { uses, drift, applied, overcome, probe_based: run.file.traits().probe_based }
    }

    fn why_unvisited(
        &self,
        samples: &Samples<'a>,
        visit: &Visit<'a>,
        drift: Option<&Match>,
    ) -> Cause {
        let (binding, traits, name) = (self.run.binding, self.run.file.traits(), samples.name);
        let is_nested = visit.within.is_some() && !traits.context_sensitive;
        let function = match self.definition(name) {
            Some(function) => function,
            // It is not even declared, so no call of it is left: its code is all there is to find.
            None if is_nested && !self.present.contains_key(&name) => return Cause::NoInstruction,
            None => return Cause::OtherModule,
        };
        // Inlined code and contexts are found by the name in the debug information, which
        // clang cuts short unless it is told that the information is for profiling.
        let is_findable = function.subprogram().is_some_and(|it| {
            !(is_nested || traits.context_sensitive)
                || binding.canonical(it.symbol()) == binding.canonical(function.name())
        });
        match () {
            () if !is_eligible(function) || function.is_never_optimized() => Cause::NotOptimized,
            () if !is_findable => Cause::NoDebugInfo,
            () if drift.is_some_and(|repair| repair.checksum_changed) => Cause::ChecksumChanged,
            () if is_nested => Cause::NotInlined,
            () if samples.total == 0 => Cause::ZeroTotal,
            // Another function's symbol was cut down to this one's, so neither got the samples.
            () if binding.function(name).is_none() => Cause::CutAtDot,
            () => Cause::NotOptimized,
        }
    }
}
