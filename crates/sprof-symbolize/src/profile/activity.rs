//! Sorts the counts of a recording by function and calling context.

use std::collections::BTreeMap;

use crate::binaries::{Binaries, Place};
use crate::context::{ContextId, Routine};
use crate::counts::{Counts, Edge, Transfer, whole};

/// What a function did in one context.
#[derive(Default)]
pub struct Activity {
    /// At each address where the count changes, by how much.
    changes: BTreeMap<u64, i128>,
    /// The sum of the blocks' counts.
    pub weight: u64,
    /// The calls and tail calls that it made.
    pub calls: Vec<(Edge, Routine, u64)>,
    /// The calls that it got, which have no edge if they came from outside the profiled binaries.
    pub entries: Vec<(Option<Edge>, u64)>,
}

impl Activity {
    /// Returns a function that tells how often an address ran.
    pub fn executions(&self) -> impl Fn(u64) -> u64 {
        let levels = self.changes.iter().scan(0, |level, (&address, change)| {
            *level += change;
            Some((address, *level as u64))
        });
        let levels = Vec::from_iter(levels);
        move |address| {
            levels[..levels.partition_point(|it| it.0 <= address)].last().map_or(0, |it| it.1)
        }
    }
}

pub type Activities = BTreeMap<(Routine, ContextId), Activity>;

pub fn gather(counts: &Counts, binaries: &Binaries) -> Activities {
    let routine = |place: Place| {
        let functions = &binaries.profiled(place.binary)?.functions;
        let function = functions.at(place.address)?;
        Some(((place.binary, function), functions[function].entry()))
    };
    let mut activities = Activities::new();
    for &(site, count) in &counts.sites {
        let (count, Some((function, entry))) = (whole(count), routine(site.start)) else {
            continue;
        };
        let activity = activities.entry((function, site.context)).or_default();
        *activity.changes.entry(site.start.address).or_default() += i128::from(count);
        *activity.changes.entry(site.last + 1).or_default() -= i128::from(count);
        activity.weight += count;

        let caller = site.edge.and_then(|edge| Some((edge, routine(edge.source)?.0)));
        // A function may start with the head of a loop.
        let is_loop = caller
            .is_some_and(|(edge, caller)| caller == function && edge.transfer == Transfer::Direct);
        if site.start.address == entry && !is_loop {
            activity.entries.push((site.edge, count));
            if let Some((edge, caller)) = caller {
                activities
                    .entry((caller, edge.context))
                    .or_default()
                    .calls
                    .push((edge, function, count));
            }
        }
    }
    activities
}
