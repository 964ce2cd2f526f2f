//! Calling contexts: the chains of calls within the profiled binaries that lead to a block.

use rustc_hash::FxHashMap;

use crate::binaries::{BinaryId, Place};
use crate::binary::FunctionId;

/// Past this many known calls, a new one is admitted only with a chance.
const FREE_CALLS: usize = 8192;
/// With each so many more, the chance halves. So a context that is hot still gets in at any
/// time, while memory grows only with the logarithm of the recording's length.
const CALLS_PER_HALVING: usize = 512;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ContextId(pub u32);

impl ContextId {
    /// No caller is known.
    pub const ROOT: Self = Self(0);
}

pub type Routine = (BinaryId, FunctionId);

/// A call or a tail call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CallSite {
    pub caller: Routine,
    /// The address after the instruction, as linked.
    pub end: u64,
}

impl CallSite {
    pub fn place(self) -> Place {
        Place { binary: self.caller.0, address: self.end }
    }
}

#[derive(Default)]
pub struct Contexts {
    /// The parent and the innermost call of each context but the root.
    nodes: Vec<(ContextId, CallSite)>,
    children: FxHashMap<(ContextId, CallSite), ContextId>,
    random: fastrand::Rng,
}

impl Contexts {
    /// The context after a call. A function that recurs counts as being in its first round, since
    /// a recursive program would otherwise have new contexts without end.
    pub fn call(&mut self, caller: ContextId, site: CallSite) -> ContextId {
        if let Some(&known) = self.children.get(&(caller, site)) {
            return known;
        }
        let halvings = self.children.len().saturating_sub(FREE_CALLS) / CALLS_PER_HALVING;
        if (self.random.u64(..).trailing_zeros() as usize) < halvings {
            return self.child(ContextId::ROOT, site);
        }
        let first_round = self.chain(caller).find(|(_, earlier)| earlier.caller == site.caller);
        let callee = self.child(first_round.map_or(caller, |(context, _)| context), site);
        self.children.insert((caller, site), callee);
        callee
    }

    fn child(&mut self, parent: ContextId, site: CallSite) -> ContextId {
        *self.children.entry((parent, site)).or_insert_with(|| {
            self.nodes.push((parent, site));
            ContextId(self.nodes.len() as u32)
        })
    }

    /// Innermost first.
    pub fn calls(&self, context: ContextId) -> impl Iterator<Item = CallSite> {
        self.chain(context).map(|(_, site)| site)
    }

    /// Each call, with the context in which it was made.
    fn chain(&self, mut context: ContextId) -> impl Iterator<Item = (ContextId, CallSite)> {
        std::iter::from_fn(move || {
            let node = self.nodes[context.0.checked_sub(1)? as usize];
            context = node.0;
            Some(node)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::binary::Functions;

    /// Function `n` has the addresses from `100 n` on.
    fn site(end: u64) -> CallSite {
        let functions = Functions::new((0..40).map(|n| (&b"f"[..], 100 * n..100 * n + 100)));
        CallSite { caller: (BinaryId::default(), functions.at(end).unwrap()), end }
    }

    #[test]
    fn endless_new_paths_take_little_memory_and_leave_room_for_a_hot_one() {
        let mut contexts = Contexts { random: fastrand::Rng::with_seed(1), ..Contexts::default() };
        let (mut random, sites) =
            (fastrand::Rng::with_seed(2), Vec::from_iter((0..3900).map(site)));
        for _ in 0..20_000 {
            let path = (0..10).map(|_| sites[random.usize(..sites.len())]);
            path.fold(ContextId::ROOT, |context, site| contexts.call(context, site));
        }
        assert!(contexts.children.len() < 2 * FREE_CALLS + sites.len());
        let (outer, inner) = (contexts.call(ContextId::ROOT, site(3950)), site(5));
        let hot = (0..1 << 20).map(|_| contexts.call(outer, inner)).last().unwrap();
        assert_eq!(contexts.calls(hot).count(), 2);
    }
}
