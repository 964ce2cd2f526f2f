//! Finds the samples that belong to an instruction, by following its inline stack.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use sprof_policy::contexts::ContextId;
use sprof_policy::probe::CallProbe;
use sprof_profile::{Location, Samples, SamplesId, Store, Target, Traits};

use super::catalog::Catalog;
use super::report::Use;
use super::symbols::canonical_symbol;
use crate::llvm::{Call, DebugLocation, Function, Position, Subprogram};
use crate::probes::Probe;

/// Profiles have 16 bits for a line offset.
pub fn line_location(position: Position, raw_discriminator: bool) -> Location {
    Location {
        offset: position.line_offset & 0xffff,
        discriminator: if raw_discriminator {
            position.discriminator
        } else {
            position.base_discriminator
        },
    }
}

/// How the profile identifies a call, whether or not it has been inlined.
pub fn call_location(position: Position, traits: Traits, raw_discriminator: bool) -> Location {
    if traits.probe_based {
        Location { offset: CallProbe::id_in(position.discriminator), discriminator: 0 }
    } else {
        line_location(position, raw_discriminator)
    }
}

/// The call in the function's own source that inlined code stems from, and its callee.
pub fn outermost_inlined_call(
    location: DebugLocation<'_>,
    traits: Traits,
) -> Option<(Location, &[u8])> {
    let (body, call) = location.frames().zip(location.frames().skip(1)).last()?;
    Some((call_location(call, traits, traits.flow_sensitive), body.subprogram.symbol()))
}

/// The part of the profile for one body, be it the function's own or an inlined one.
#[derive(Clone, Copy)]
enum Scope {
    Nested(SamplesId),
    Context(ContextId),
}

/// The callees that the profile has seen inlined at an indirect call.
#[derive(Default)]
pub struct Targets {
    /// The most called first.
    pub instances: Vec<SamplesId>,
    /// All calls made there.
    pub total: u64,
}

/// The lookups of one function's turn.
pub struct Lookup<'c, 'a> {
    pub catalog: &'c mut Catalog<'a>,
    pub root: SamplesId,
    traits: Traits,
    /// By the call that a body was inlined at, and the function that it came from.
    scopes: FxHashMap<(Option<DebugLocation<'a>>, Subprogram<'a>), Option<Scope>>,
    /// Quirk: a location keeps the answer that it got during inlining, even once a
    /// recursive call has added to the function's own samples.
    call_scopes: FxHashMap<DebugLocation<'a>, Option<Scope>>,
    root_has_grown: bool,
}

impl<'c, 'a> Lookup<'c, 'a> {
    pub fn new(catalog: &'c mut Catalog<'a>, root: SamplesId) -> Self {
        Self {
            traits: catalog.traits(),
            catalog,
            root,
            scopes: FxHashMap::default(),
            call_scopes: FxHashMap::default(),
            root_has_grown: false,
        }
    }

    pub fn store(&self) -> &Store<'a> {
        self.catalog.store()
    }

    pub fn samples(&self, id: SamplesId) -> &Samples<'a> {
        &self.store()[id]
    }

    /// The count for an instruction on the given source line.
    pub fn count(&mut self, owner: SamplesId, location: Location, line: u32) -> Option<u64> {
        let samples = self.samples(owner);
        let place = self.catalog.relocations.place(samples, location);
        let count = samples.count_at(place);
        if let Some(journal) = &mut self.catalog.journal {
            journal.note_lookup(
                owner,
                place,
                count.map(|_| Use { line, is_relocated: place != location }),
            );
        }
        count
    }

    /// A flat context counts a call in the caller too. Inlining the call puts that count to use.
    pub fn note_inlined_call(&mut self, location: DebugLocation<'a>) {
        if self.catalog.journal.is_none() || !self.traits.context_sensitive {
            return;
        }
        let position = location.position();
        if let Some(Scope::Context(context)) = self.scope(location, position)
            && let Some(owner) = self.catalog.contexts.as_ref().and_then(|it| it.samples(context))
        {
            self.count(owner, call_location(position, self.traits, false), position.line);
        }
    }

    /// The samples of the body that a location lies in, which are about to be applied.
    pub fn owner(
        &mut self,
        location: DebugLocation<'a>,
        position: Position<'a>,
    ) -> Option<SamplesId> {
        match self.scope(location, position)? {
            Scope::Nested(samples) => Some(samples),
            Scope::Context(context) => {
                // The body may have been inlined before this pass, as by a pre-link compile.
                let contexts = self.catalog.contexts.as_mut()?;
                contexts.samples(context).inspect(|&samples| contexts.mark_inlined(samples))
            }
        }
    }

    /// The samples of this call's callee, if the profile has them apart from the callee's own.
    pub fn instance(&mut self, call: Call<'a>) -> Option<SamplesId> {
        let (scope, site) = self.site(call)?;
        let callee = call.callee().map_or(&b""[..], Function::name);
        let context = match scope {
            Scope::Nested(owner) => return self.catalog.instance(owner, site, callee),
            Scope::Context(context) => context,
        };
        let contexts = self.catalog.contexts.as_ref()?;
        match canonical_symbol(callee, self.traits) {
            [] => {
                let sampled =
                    contexts.callees_at(context, site).filter(|&id| self.samples(id).total > 0);
                sampled.min_by_key(|&id| Reverse(self.samples(id).total))
            }
            symbol => {
                contexts.samples(contexts.child(context, site, self.catalog.naming.name(symbol))?)
            }
        }
    }

    pub fn targets(&mut self, call: Call<'a>) -> Targets {
        let (mut instances, calls): (Vec<_>, u64) = match self.site(call) {
            None => return Targets::default(),
            Some((Scope::Context(context), site)) => (
                self.catalog
                    .contexts
                    .iter()
                    .flat_map(|tree| tree.callees_at(context, site))
                    .collect(),
                0,
            ),
            Some((Scope::Nested(owner), site)) => {
                let (targets, instances) = self.calls_at(owner, site);
                (instances.collect(), wrapping_sum(targets.iter().map(|target| target.count)))
            }
        };
        let store = self.store();
        instances
            .sort_by_cached_key(|&id| (Reverse(store.head_estimate(id)), store[id].name.guid()));
        let inlined_calls = wrapping_sum(instances.iter().map(|&id| store.head_estimate(id)));
        Targets { instances, total: calls.wrapping_add(inlined_calls) }
    }

    /// The targets that the profiled binary really called here, and how often it ran an
    /// inlined one instead.
    pub fn called_targets(&mut self, call: Call<'a>) -> Option<(&[Target<'a>], u64)> {
        if self.traits.probe_based {
            Probe::of(*call)?;
        }
        let location = call.location()?;
        let position = location.position();
        let owner = self.owner(location, position)?;
        let (targets, instances) =
            self.calls_at(owner, call_location(position, self.traits, false));
        let nested = instances.filter(|_| !self.traits.context_sensitive);
        Some((targets, wrapping_sum(nested.map(|id| self.store().head_estimate(id)))))
    }

    fn calls_at(
        &self,
        owner: SamplesId,
        site: Location,
    ) -> (&[Target<'a>], impl Iterator<Item = SamplesId>) {
        let samples = self.samples(owner);
        let site = self.catalog.relocations.place(samples, site);
        (
            samples.targets_at(site),
            samples.instances_at(site).iter().map(|instance| instance.samples),
        )
    }

    /// Credits `callee` with an instance that was not inlined.
    pub fn merge_into_callee(&mut self, instance: SamplesId, callee: Function<'a>) {
        if self.catalog.merge_into_callee(instance, callee) == self.root {
            self.root_has_grown = true;
            self.scopes.clear();
        }
    }

    fn site(&mut self, call: Call<'a>) -> Option<(Scope, Location)> {
        let location = call.location()?;
        let position = location.position();
        let nested = !self.traits.context_sensitive;
        if nested && self.traits.probe_based {
            Probe::of(*call)?;
        }
        let scope = self.scope(location, position);
        if nested && position.inlined_at.is_some() {
            self.call_scopes.insert(location, scope);
        }
        Some((scope?, call_location(position, self.traits, false)))
    }

    fn scope(&mut self, location: DebugLocation<'a>, position: Position<'a>) -> Option<Scope> {
        if position.inlined_at.is_none() && !self.traits.context_sensitive {
            return Some(Scope::Nested(self.root));
        }
        if self.root_has_grown
            && let Some(&scope) = self.call_scopes.get(&location)
        {
            return scope;
        }

        // Climb to a body that is known already, then descend again through the new ones.
        let mut unknown = Vec::new();
        let mut body = position;
        let mut scope = loop {
            if let Some(&known) = self.scopes.get(&(body.inlined_at, body.subprogram)) {
                break known;
            }
            let Some(call) = body.inlined_at.map(DebugLocation::position) else {
                let outermost = self.outermost_scope(body.subprogram);
                self.scopes.insert((None, body.subprogram), outermost);
                break outermost;
            };
            unknown.push((body, call));
            body = call;
        };
        for (body, call) in unknown.into_iter().rev() {
            scope = scope.and_then(|outer| self.inlined_scope(outer, call, body.subprogram));
            self.scopes.insert((body.inlined_at, body.subprogram), scope);
        }
        scope
    }

    /// Quirk: contexts go by the name in the debug information, not by the function's.
    fn outermost_scope(&self, subprogram: Subprogram<'a>) -> Option<Scope> {
        match &self.catalog.contexts {
            Some(contexts) => {
                contexts.base(self.catalog.naming.name(subprogram.symbol())).map(Scope::Context)
            }
            None => Some(Scope::Nested(self.root)),
        }
    }

    fn inlined_scope(&self, outer: Scope, call: Position, callee: Subprogram<'a>) -> Option<Scope> {
        match outer {
            Scope::Nested(owner) => {
                let site = call_location(call, self.traits, self.traits.flow_sensitive);
                self.catalog.instance(owner, site, callee.symbol()).map(Scope::Nested)
            }
            // Quirk: contexts know nothing of suffixes, renames or moved calls.
            Scope::Context(context) => {
                let (site, name) = (
                    call_location(call, self.traits, false),
                    self.catalog.naming.name(callee.symbol()),
                );
                self.catalog.contexts.as_ref()?.child(context, site, name).map(Scope::Context)
            }
        }
    }
}

/// Quirk: sums of counts wrap round, as they do in LLVM.
pub fn wrapping_sum(counts: impl Iterator<Item = u64>) -> u64 {
    counts.fold(0, u64::wrapping_add)
}
