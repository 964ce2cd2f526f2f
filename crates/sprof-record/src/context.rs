//! Calling contexts: the chains of calls within the profiled binary that lead to a block.

use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ContextId(u32);

impl ContextId {
    /// No caller is known.
    pub const ROOT: Self = Self(0);
}

#[derive(Default)]
pub struct Contexts {
    /// The parent and the innermost return address of each context but the root.
    nodes: Vec<(ContextId, u64)>,
    children: FxHashMap<(ContextId, u64), ContextId>,
}

impl Contexts {
    /// The context after a call. A recursive one leads back to the context of its first round,
    /// since a recursive program would otherwise have new contexts without end.
    pub fn call(&mut self, caller: ContextId, return_address: u64) -> ContextId {
        if let Some(&known) = self.children.get(&(caller, return_address)) {
            return known;
        }
        let first_round = self.chain(caller).find(|&(_, address)| address == return_address);
        let callee = first_round.map(|(context, _)| context).unwrap_or_else(|| {
            self.nodes.push((caller, return_address));
            ContextId(self.nodes.len() as u32)
        });
        self.children.insert((caller, return_address), callee);
        callee
    }

    /// Innermost first.
    pub fn return_addresses(&self, context: ContextId) -> impl Iterator<Item = u64> {
        self.chain(context).map(|(_, address)| address)
    }

    fn chain(&self, mut context: ContextId) -> impl Iterator<Item = (ContextId, u64)> {
        std::iter::from_fn(move || {
            let (parent, address) = self.nodes[context.0.checked_sub(1)? as usize];
            Some((std::mem::replace(&mut context, parent), address))
        })
    }
}

/// Follows the calls and returns of a trace.
#[derive(Default)]
pub struct CallStack {
    /// Each open call's return address in the process, and the context of its callee.
    frames: Vec<(u64, ContextId)>,
}

impl CallStack {
    pub fn context(&self) -> ContextId {
        self.frames.last().map_or(ContextId::ROOT, |&(_, context)| context)
    }

    /// `in_binary` is the return address as linked. A call from elsewhere starts a new chain.
    pub fn call(&mut self, contexts: &mut Contexts, return_address: u64, in_binary: Option<u64>) {
        let callee = in_binary.map(|address| contexts.call(self.context(), address));
        self.frames.push((return_address, callee.unwrap_or(ContextId::ROOT)));
    }

    /// Also drops the frames that an exception or a `longjmp` has skipped.
    pub fn return_to(&mut self, address: u64) {
        while self.frames.pop().is_some_and(|(return_address, _)| return_address != address) {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chain(contexts: &Contexts, stack: &CallStack) -> Vec<u64> {
        contexts.return_addresses(stack.context()).collect()
    }

    #[test]
    fn recursion_folds_and_unfolds() {
        let (mut contexts, mut stack) = (Contexts::default(), CallStack::default());
        for address in [1, 2, 3, 2] {
            stack.call(&mut contexts, address, Some(address));
        }
        assert_eq!(chain(&contexts, &stack), [2, 1]);
        stack.return_to(2);
        assert_eq!(chain(&contexts, &stack), [3, 2, 1]);
    }

    #[test]
    fn a_callback_starts_anew_and_skipped_frames_go() {
        let (mut contexts, mut stack) = (Contexts::default(), CallStack::default());
        for (address, in_binary) in [(1, Some(1)), (2, Some(2)), (90, None), (3, Some(3))] {
            stack.call(&mut contexts, address, in_binary);
        }
        assert_eq!(chain(&contexts, &stack), [3]);
        stack.return_to(2);
        assert_eq!(chain(&contexts, &stack), [1]);
    }
}
