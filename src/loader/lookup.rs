//! Finds the samples that belong to an instruction, by following its inline stack.

use rustc_hash::FxHashMap;
use sprof_profile::{Location, Name, ProbeName, SamplesId, Store, Target};
use sprof_samples::{ModuleSamples, Scope, Targets, Usage, Use};

use super::locator::Locator;
use super::survey::Functions;
use crate::llvm::{Call, DebugLocation, Function, Position, Subprogram};
use crate::probes::Probe;

/// What the lookups for one function remember from one stage to the next.
pub struct Memo<'a> {
    root: SamplesId,
    usage: Usage,
    /// By the call that a body was inlined at, and the function that it came from.
    scopes: FxHashMap<(Option<DebugLocation<'a>>, Subprogram<'a>), Option<Scope>>,
    /// Quirk: a location keeps the answer that it got during inlining, even once a
    /// recursive call has added to the function's own samples.
    call_scopes: FxHashMap<DebugLocation<'a>, Option<Scope>>,
    root_has_grown: bool,
}

impl Memo<'_> {
    pub fn new(root: SamplesId, usage: Usage) -> Self {
        let (scopes, call_scopes) = Default::default();
        Self { root, usage, scopes, call_scopes, root_has_grown: false }
    }

    pub fn note_root_has_grown(&mut self) {
        self.root_has_grown = true;
        self.scopes.clear();
    }

    pub fn into_usage(self) -> Usage {
        self.usage
    }
}

/// A read-only view of the samples, from inside one function.
pub struct Lookup<'l, 'a> {
    pub samples: &'l ModuleSamples<'a>,
    pub functions: &'l Functions<'a>,
    pub locator: Locator,
    pub memo: &'l mut Memo<'a>,
}

impl<'l, 'a> Lookup<'l, 'a> {
    pub fn store(&self) -> &'l Store<'a> {
        self.samples.store()
    }

    /// The function's own samples.
    pub fn root(&self) -> SamplesId {
        self.memo.root
    }

    pub fn is_for_report(&self) -> bool {
        self.memo.usage.keeps_lookups()
    }

    /// The function that a name of the profile stands for.
    pub fn function(&self, name: Name<'a>) -> Option<Function<'a>> {
        self.functions.named(self.samples.binding(), name)
    }

    /// The count for an instruction on the given source line.
    pub fn count(&mut self, owner: SamplesId, location: Location, line: u32) -> Option<u64> {
        let samples = &self.store()[owner];
        let place = self.samples.binding().locate(samples, location);
        let found = place.and_then(|place| Some((place, samples.count_at(place)?)));
        let used = found.map(|(place, _)| (place, Use { line, is_relocated: place != location }));
        self.memo.usage.note_lookup(owner, used);
        found.map(|(_, count)| count)
    }

    /// Whether the count is so incomplete that inference does better without it.
    pub fn is_fragment(&self, owner: SamplesId, location: Location) -> bool {
        let place = self.samples.binding().locate(&self.store()[owner], location);
        place.is_some_and(|place| self.store().is_fragment(owner, place))
    }

    /// What the profile calls the probe.
    pub fn probe_name(&mut self, probe: Probe<'_, 'a>) -> Option<ProbeName> {
        let location = probe.call.location()?;
        let samples = &self.store()[self.owner(location, self.locator.position(location))?];
        let place = self.samples.binding().locate(samples, Location::new(probe.id, 0))?;
        Some((samples.name.guid(), place.offset))
    }

    /// Notes that a call has been inlined on the strength of these samples.
    pub fn note_inlined(&mut self, instance: SamplesId, call: Option<DebugLocation<'a>>) {
        self.memo.usage.note_body(instance);
        // A context counts a call in the caller too. Inlining the call puts that count to use.
        if let Some(call) = call.filter(|_| self.is_for_report() && !self.samples.is_nested()) {
            let position = self.locator.position(call);
            if let Some(owner) =
                self.scope(call, position).and_then(|it| self.samples.samples_in(it))
            {
                self.count(owner, self.locator.call(position), position.line);
            }
        }
    }

    /// The samples of the body that a location lies in, which are about to be applied.
    pub fn owner(
        &mut self,
        location: DebugLocation<'a>,
        position: Position<'a>,
    ) -> Option<SamplesId> {
        let owner = self.samples.samples_in(self.scope(location, position)?)?;
        // The body may have been inlined before this pass, as by a pre-link compile.
        self.memo.usage.note_body(owner);
        Some(owner)
    }

    /// The samples of this call's callee, if the profile has them apart from the callee's own.
    pub fn instance(&mut self, call: Call<'_, 'a>) -> Option<SamplesId> {
        let (scope, site) = self.site(call)?;
        self.samples.instance(scope, site, call.callee().map_or(b"", Function::name))
    }

    pub fn targets(&mut self, call: Call<'_, 'a>) -> Targets {
        self.site(call).map(|(scope, site)| self.samples.targets(scope, site)).unwrap_or_default()
    }

    /// The targets that the profiled binary really called here, and how often it ran an
    /// inlined one instead.
    pub fn called_targets(&mut self, call: Call<'_, 'a>) -> Option<(&'l [Target<'a>], u64)> {
        let location = call.location().filter(|_| self.locator.can_locate(call))?;
        let position = self.locator.position(location);
        let owner = self.owner(location, position)?;
        Some(self.samples.called_targets(owner, self.locator.call(position)))
    }

    /// Quirk: contexts are searched even for a call that lacks its probe.
    fn site(&mut self, call: Call<'_, 'a>) -> Option<(Scope, Location)> {
        let is_nested = self.samples.is_nested();
        let location = call.location().filter(|_| !is_nested || self.locator.can_locate(call))?;
        let position = self.locator.position(location);
        let scope = self.scope(location, position);
        if is_nested && position.inlined_at.is_some() {
            self.memo.call_scopes.insert(location, scope);
        }
        Some((scope?, self.locator.call(position)))
    }

    fn scope(&mut self, location: DebugLocation<'a>, position: Position<'a>) -> Option<Scope> {
        let (samples, memo) = (self.samples, &mut *self.memo);
        let own_scope =
            |body: Position<'a>| samples.own_scope(memo.root, || body.subprogram.symbol());
        if position.inlined_at.is_none() && samples.is_nested() {
            return own_scope(position);
        }
        if let Some(&scope) = memo.root_has_grown.then(|| memo.call_scopes.get(&location)).flatten()
        {
            return scope;
        }

        // Climb to a body that is known already, then descend again through the new ones.
        let mut unknown = Vec::new();
        let mut body = position;
        let mut scope = loop {
            if let Some(&known) = memo.scopes.get(&(body.inlined_at, body.subprogram)) {
                break known;
            }
            let Some(call) = body.inlined_at.map(|it| self.locator.position(it)) else {
                break *memo.scopes.entry((None, body.subprogram)).or_insert(own_scope(body));
            };
            unknown.push((body, call));
            body = call;
        };
        for (body, call) in unknown.into_iter().rev() {
            // Quirk: contexts know nothing of flow-sensitive discriminators.
            let site = match samples.is_nested() {
                true => self.locator.inlined_call(call),
                false => self.locator.call(call),
            };
            scope = scope.and_then(|it| samples.inlined_scope(it, site, body.subprogram.symbol()));
            memo.scopes.insert((body.inlined_at, body.subprogram), scope);
        }
        scope
    }
}
