//! The order in which functions are annotated, by the profiled call graph.
//!
//! Callers go first, so that what they do not inline reaches a callee's samples in time.

use std::borrow::Cow;

use rustc_hash::FxHashSet;
use sprof_algorithms::order::{self, Edge, NodeId};
use sprof_matching::{Binding, FunctionId, Survey};
use sprof_profile::{Name, Samples};

use crate::module_samples::{Layout, ModuleSamples};

struct Graph<'g, 'a> {
    node_count: usize,
    edges: &'g [Edge],
    name: &'g dyn Fn(NodeId) -> Name<'a>,
    find: &'g dyn Fn(Name<'a>) -> Option<NodeId>,
    /// Records that are not the file's, and whose calls are not among the edges yet.
    copies: Vec<&'g Samples<'a>>,
}

/// With `sort_cycles`, the members of a cycle follow its hottest calls.
pub fn top_down<'a>(
    samples: &ModuleSamples<'a>,
    survey: &Survey<'a>,
    sort_cycles: bool,
) -> Vec<FunctionId> {
    let binding = samples.binding;
    match &samples.layout {
        Layout::Contexts(tree) => {
            let edges =
                &tree.call_edges(samples.store(), |it, call| binding.locate_again(it, call));
            let (name, find) = (&|node| tree.function_name(node), &|name| tree.find_function(name));
            let graph =
                Graph { node_count: tree.function_count(), edges, name, find, copies: Vec::new() };
            graph.top_down(binding, survey, sort_cycles)
        }
        Layout::Nested => {
            let calls = samples.profile.call_graph();
            let (name, find) = (&|node| calls.name(node), &|name| calls.find(name));
            let copies = binding.copies().map(|id| &samples.store()[id]).collect();
            let graph =
                Graph { node_count: calls.node_count(), edges: calls.edges(), name, find, copies };
            graph.top_down(binding, survey, sort_cycles)
        }
    }
}

impl<'a> Graph<'_, 'a> {
    /// Quirk: the order is one of names. A function is left out if no name stands for it, and
    /// comes twice if two do.
    fn top_down(
        &self,
        binding: &Binding<'a>,
        survey: &Survey<'a>,
        sort_cycles: bool,
    ) -> Vec<FunctionId> {
        let eligible = survey.functions.iter().filter(|function| function.is_eligible);
        let own_names =
            FxHashSet::from_iter(eligible.map(|it| binding.name(binding.symbol_of(it))));

        // Functions that the profile does not mention join its graph as nodes without edges.
        let (mut added, mut wanted, mut edges) = (Vec::new(), Vec::new(), Cow::from(self.edges));
        for (name, _) in binding.functions().filter(|&(_, id)| survey[id].is_eligible) {
            if let Some(node) = (self.find)(name) {
                wanted.push(node);
            } else if own_names.contains(&name) {
                wanted.push(NodeId((self.node_count + added.len()) as u32));
                added.push(name);
            } else {
                continue;
            }
            // A function comes before all that its pieces and twins call.
            let shares =
                binding.matches().for_profile_name(name).into_iter().flat_map(|it| &it.shares);
            for callee in shares.filter_map(|&(share, _)| (self.find)(share)) {
                edges.to_mut().push(Edge {
                    caller: wanted[wanted.len() - 1],
                    callee,
                    weight: u64::MAX,
                });
            }
        }
        for copy in &self.copies {
            let caller = (self.find)(copy.name).unwrap_or_else(|| {
                let index = added.iter().position(|&name| name == copy.name).unwrap_or(added.len());
                added.extend((index == added.len()).then_some(copy.name));
                NodeId((self.node_count + index) as u32)
            });
            edges.to_mut().extend(copy.targets().iter().filter_map(|target| {
                Some(Edge { caller, callee: (self.find)(target.name)?, weight: target.count })
            }));
        }
        let name = |node: NodeId| match (node.0 as usize).checked_sub(self.node_count) {
            Some(index) => added[index],
            None => (self.name)(node),
        };
        let (node_count, by_name) = (self.node_count + added.len(), |a, b| name(a).cmp(&name(b)));
        let nodes = order::top_down(node_count, &edges, &wanted, by_name, sort_cycles);
        nodes.into_iter().filter_map(|node| binding.function(name(node))).collect()
    }
}
