//! Gathers the contexts of a function that nobody inlined into its base.

use std::ops::Bound;

use sprof_profile::{Attributes, Location, Name, SamplesId, Store};

use super::tree::{ChildKey, ContextId, ContextTree, ROOT};

/// A node whose children are being handed over to another.
struct Dissolving {
    source: ContextId,
    destination: ContextId,
    done_up_to: Bound<ChildKey>,
}

impl<'p> ContextTree<'p> {
    /// Promotes each unspent context of `name`, with all that it calls, and returns the base.
    pub fn build_base(&mut self, name: Name<'p>, store: &mut Store<'p>) -> Option<SamplesId> {
        let function = self.find_function(name)?.0 as usize;
        for index in 0..self.functions[function].contexts.len() {
            let placement = &self.placements[&self.functions[function].contexts[index]];
            if !placement.is_spent && self.nodes[placement.node].parent != ROOT {
                self.promote(placement.node, store);
            }
        }
        self.samples(self.base(name)?)
    }

    /// This ends because every step brings a node nearer to the root.
    ///
    /// Quirk: in a recursive context the destination can lie in the subtree that is being
    /// dissolved. Children are therefore found anew at each step, and samples that are merged
    /// into a node whose own have been passed on already are lost.
    fn promote(&mut self, context: ContextId, store: &mut Store<'p>) {
        let node = &self.nodes[context];
        let (old_parent, old_key) = (node.parent, self.key(node.call, node.function));

        let mut stack = Vec::from_iter(self.combine(context, ROOT, Location::default(), store));
        while let Some(top) = stack.last_mut() {
            let children = &mut self.nodes[top.source].children;
            let Some((&key, &child)) = children.range((top.done_up_to, Bound::Unbounded)).next()
            else {
                children.clear();
                stack.pop();
                continue;
            };
            top.done_up_to = Bound::Excluded(key);
            let dissolving = self.combine(child, top.destination, self.nodes[child].call, store);
            stack.extend(dissolving);
        }
        self.nodes[old_parent].children.remove(&old_key);
    }

    /// Moves `source` under `parent`, or merges its samples if that place is taken.
    fn combine(
        &mut self,
        source: ContextId,
        parent: ContextId,
        call: Location,
        store: &mut Store<'p>,
    ) -> Option<Dissolving> {
        let key = self.key(call, self.nodes[source].function);
        let destination = *self.nodes[parent].children.entry(key).or_insert(source);
        if destination == source {
            (self.nodes[source].parent, self.nodes[source].call) = (parent, call);
            self.mark_subtree_synthetic(source, store);
            return None;
        }
        if let Some(samples) = self.nodes[source].samples {
            self.add_samples(samples, destination, store);
        }
        Some(Dissolving { source, destination, done_up_to: Bound::Unbounded })
    }

    fn add_samples(&mut self, source: SamplesId, destination: ContextId, store: &mut Store<'p>) {
        let placement =
            self.placements.get_mut(&source).expect("all samples of the tree are placed");
        let sum = *self.nodes[destination].samples.get_or_insert(source);
        if sum == source {
            placement.node = destination;
        } else {
            placement.is_spent = true;
            store.merge(sum, source, |_, location| location);
            if store[source].attributes.contains(Attributes::SHOULD_BE_INLINED) {
                store[sum].attributes.insert(Attributes::SHOULD_BE_INLINED);
            }
        }
        store[sum].synthetic = true;
    }

    fn mark_subtree_synthetic(&self, top: ContextId, store: &mut Store<'p>) {
        let mut pending = vec![top];
        while let Some(id) = pending.pop() {
            let node = &self.nodes[id];
            if let Some(samples) = node.samples {
                store[samples].synthetic = true;
            }
            pending.extend(node.children.values());
        }
    }
}
