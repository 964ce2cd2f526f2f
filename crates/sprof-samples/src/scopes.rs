//! Finds samples by their place: in a body, or at one of its calls.

use std::cmp::Reverse;

use sprof_profile::{Instance, Location, SamplesId, Target};

use crate::contexts::{ContextId, ContextTree};
use crate::module_samples::{Layout, ModuleSamples};

/// The part of the profile for one body, be it a function's own or an inlined one.
#[derive(Clone, Copy)]
pub struct Scope(Place);

#[derive(Clone, Copy)]
enum Place {
    Nested(SamplesId),
    Context(ContextId),
}

/// The callees that have samples of their own at an indirect call.
#[derive(Default)]
pub struct Targets {
    /// The most called first.
    pub instances: Vec<SamplesId>,
    /// All calls made there.
    pub total: u64,
}

/// Quirk: sums of counts wrap round, as they do in LLVM.
pub fn wrapping_sum(counts: impl Iterator<Item = u64>) -> u64 {
    counts.fold(0, u64::wrapping_add)
}

impl<'a> ModuleSamples<'a> {
    /// Whether callees' samples lie inside their callers' records. If so, a call that has
    /// call-site samples has no count in its caller.
    pub fn is_nested(&self) -> bool {
        matches!(self.layout, Layout::Nested)
    }

    /// The scope of the function that is being annotated with `root`.
    ///
    /// Quirk: contexts go by the symbol in the debug information, not by the function's.
    pub fn own_scope(&self, root: SamplesId, symbol: impl FnOnce() -> &'a [u8]) -> Option<Scope> {
        Some(Scope(match &self.layout {
            Layout::Nested => Place::Nested(root),
            Layout::Contexts(tree) => Place::Context(tree.base(self.binding.name(symbol()))?),
        }))
    }

    /// The scope of a body that has been inlined into `outer`.
    pub fn inlined_scope(&self, outer: Scope, call: Location, callee: &'a [u8]) -> Option<Scope> {
        Some(Scope(match outer.0 {
            Place::Nested(owner) => Place::Nested(self.nested_instance(owner, call, callee)?),
            // Quirk: contexts know nothing of suffixes.
            Place::Context(context) => {
                let (tree, call) = self.call_in_context(context, call)?;
                Place::Context(tree.child(context, call, self.binding.name(callee))?)
            }
        }))
    }

    pub fn samples_in(&self, scope: Scope) -> Option<SamplesId> {
        match scope.0 {
            Place::Nested(samples) => Some(samples),
            Place::Context(context) => self.tree()?.samples(context),
        }
    }

    /// The samples that `callee` has at a call. Without a name, those of the busiest callee.
    pub fn instance(&self, scope: Scope, call: Location, callee: &'a [u8]) -> Option<SamplesId> {
        let context = match scope.0 {
            Place::Nested(owner) => return self.nested_instance(owner, call, callee),
            Place::Context(context) => context,
        };
        let (tree, call) = self.call_in_context(context, call)?;
        let total = |id: SamplesId| self.store()[id].total;
        match self.binding.canonical(callee) {
            [] => (tree.callees_at(context, call).filter(|&id| total(id) > 0))
                .min_by_key(|&id| Reverse(total(id))),
            symbol => tree.samples(tree.child(context, call, self.binding.name(symbol))?),
        }
    }

    pub fn targets(&self, scope: Scope, call: Location) -> Targets {
        let (mut instances, calls): (Vec<_>, u64) = match scope.0 {
            Place::Context(context) => match self.call_in_context(context, call) {
                Some((tree, call)) => (tree.callees_at(context, call).collect(), 0),
                None => return Targets::default(),
            },
            Place::Nested(owner) => {
                let (targets, instances) = self.calls_at(owner, call);
                let calls = wrapping_sum(targets.iter().map(|target| target.count));
                (instances.iter().map(|instance| instance.samples).collect(), calls)
            }
        };
        let store = self.store();
        instances
            .sort_by_cached_key(|&id| (Reverse(store.head_estimate(id)), store[id].name.guid()));
        let inlined_calls = wrapping_sum(instances.iter().map(|&id| store.head_estimate(id)));
        Targets { instances, total: calls.wrapping_add(inlined_calls) }
    }

    /// The targets that the profiled binary really called, and how often it ran an inlined one
    /// instead.
    pub fn called_targets(&self, owner: SamplesId, call: Location) -> (&[Target<'a>], u64) {
        let (targets, instances) = self.calls_at(owner, call);
        let nested = instances.iter().filter(|_| self.is_nested());
        (targets, wrapping_sum(nested.map(|it| self.store().head_estimate(it.samples))))
    }

    fn calls_at(&self, owner: SamplesId, call: Location) -> (&[Target<'a>], &[Instance<'a>]) {
        let samples = &self.store()[owner];
        let call = self.binding.locate(samples, call);
        call.map_or((&[], &[]), |call| (samples.targets_at(call), samples.instances_at(call)))
    }

    fn nested_instance(
        &self,
        owner: SamplesId,
        call: Location,
        callee: &'a [u8],
    ) -> Option<SamplesId> {
        let store = self.store();
        let instances = store[owner].instances_at(self.binding.locate(&store[owner], call)?);
        if instances.is_empty() {
            return None;
        }
        let symbol = self.binding.canonical(callee);
        let busiest = || instances.iter().map(|it| it.samples).max_by_key(|&id| store[id].total);
        self.binding.instance(instances, symbol).or_else(|| symbol.is_empty().then(busiest)?)
    }

    fn call_in_context(
        &self,
        context: ContextId,
        call: Location,
    ) -> Option<(&ContextTree<'a>, Location)> {
        let tree = self.tree()?;
        Some((tree, self.binding.locate_call(tree.name(context), call)?))
    }

    fn tree(&self) -> Option<&ContextTree<'a>> {
        match &self.layout {
            Layout::Nested => None,
            Layout::Contexts(tree) => Some(tree),
        }
    }
}
