//! Which modules use each other.

use petgraph::algo::tarjan_scc;
use petgraph::graphmap::DiGraphMap;

use crate::modules::{Crate, Mention, ModuleId};
use crate::resolve::resolve;

/// The first place at which `user` names something that `used` defines.
pub struct Use<'c> {
    pub user: ModuleId,
    pub used: ModuleId,
    pub mention: &'c Mention,
}

/// A largest set of modules that all reach each other, and the uses among them.
pub struct Circle<'c> {
    pub members: Vec<ModuleId>,
    pub uses: Vec<Use<'c>>,
}

pub fn circles(modules: &Crate) -> Vec<Circle<'_>> {
    let mut graph = DiGraphMap::<_, _>::new();
    for Use { user, used, mention } in modules.ids().flat_map(|user| uses(modules, user)) {
        if user != used && !graph.contains_edge(user, used) {
            graph.add_edge(user, used, mention);
        }
    }
    let mut components = tarjan_scc(&graph);
    components.retain(|members| members.len() > 1);
    components.iter_mut().for_each(|members| members.sort());
    components.sort();

    let circle = |members: Vec<ModuleId>| {
        let edges = members.iter().flat_map(|&member| graph.edges(member));
        let inner = edges.filter(|(_, used, _)| members.contains(used));
        let uses = inner.map(|(user, used, &mention)| Use { user, used, mention }).collect();
        Circle { members, uses }
    };
    components.into_iter().map(circle).collect()
}

fn uses(modules: &Crate, user: ModuleId) -> impl Iterator<Item = Use<'_>> {
    let named = modules[user].mentions.iter().filter_map(move |mention| {
        Some(Use { user, used: resolve(modules, user, &mention.path).item_of?, mention })
    });
    // A glob may bring in a trait that is never named. A module that only re-exports has none.
    let globbed = modules[user].globs.iter().filter_map(move |mention| {
        let meaning = resolve(modules, user, &mention.path);
        let source = meaning.module.filter(|&source| !modules[source].items.is_empty());
        Some(Use { user, used: source.or(meaning.item_of)?, mention })
    });
    named.chain(globbed)
}
