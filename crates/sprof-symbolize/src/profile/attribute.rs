//! Credits the counts of machine code to the functions of the source.

use std::collections::BTreeMap;

use sprof_matching::rust_symbol::is_of_standard_library;
use sprof_writer::{Context, Draft, Name, Status};

use super::activity::{Activities, Activity};
use super::{callers, contexts};
use crate::binaries::{BinaryId, Place};
use crate::binary::{FunctionId, is_same_function};
use crate::context::{ContextId, Contexts, Routine};
use crate::counts::{Edge, whole};
use crate::kind::Kind;
use crate::source::SourceMap;
use crate::source::body::{Body, ENTRY_PROBE};

/// The profile of one binary.
#[derive(Default)]
pub struct Attribution {
    pub draft: Draft,
    /// The counts of its functions that have no lines or probes. Those of Rust's standard library
    /// are not among them, since it comes compiled and no flag would help.
    pub undescribed: u64,
    /// The counts of folded code whose callers do not tell which function ran, by its symbols.
    pub ambiguous: BTreeMap<Vec<Name>, u64>,
    /// For each function that ran, all its counts, and those of them that are left out.
    weights: BTreeMap<FunctionId, (u64, u64)>,
}

/// The part of a function's counts that the profile leaves out.
#[derive(Clone, Copy)]
pub struct Loss {
    pub status: Status,
    pub share: f64,
}

impl Attribution {
    pub fn losses(&self, map: &SourceMap) -> impl Iterator<Item = (FunctionId, Loss)> {
        let lossy = self.weights.iter().filter(|(_, (_, lost))| *lost > 0);
        lossy.map(|(&id, &(all, lost))| {
            (id, Loss { status: cause_of_loss(map, id), share: lost as f64 / all as f64 })
        })
    }
}

fn cause_of_loss(map: &SourceMap, function: FunctionId) -> Status {
    if map.is_folded(function) {
        Status::Folded
    } else if map.binary.functions[function].symbols.iter().any(|it| is_of_standard_library(it)) {
        Status::StandardLibrary
    } else if map.missing_files.is_empty() {
        Status::NoFlags
    } else {
        Status::NoDwo
    }
}

pub struct Attributor<'a> {
    pub maps: &'a BTreeMap<BinaryId, SourceMap<'a>>,
    pub contexts: &'a Contexts,
    pub kind: Kind,
}

impl Attributor<'_> {
    pub fn attribute(&self, binary: BinaryId, activities: &Activities) -> Attribution {
        let (map, mut result) = (&self.maps[&binary], Attribution::default());
        result.draft.flow_sensitive = map.flow_sensitive;
        result.draft.context_sensitive = self.kind.has_contexts();
        for (&(routine, context), activity) in
            activities.iter().filter(|(key, _)| key.0.0 == binary)
        {
            let shares = self.shares(routine, context, activity);
            let rest = 1.0 - shares.iter().map(|(_, share)| share).sum::<f64>();
            let rest = (activity.weight as f64 * rest) as u64;
            let symbols = &map.binary.functions[routine.1].symbols;
            match cause_of_loss(map, routine.1) {
                Status::Folded => *result.ambiguous.entry(symbols.clone()).or_default() += rest,
                Status::StandardLibrary => {}
                _ => result.undescribed += rest,
            }
            let (all, lost) = result.weights.entry(routine.1).or_default();
            (*all, *lost) = (*all + activity.weight, *lost + rest);
            for (body, share) in shares {
                let mut samples = self.samples(body, activity);
                samples.scale(share);
                let callers = callers::chain(map, routine, self.contexts.calls(context));
                let context = Context { callers, function: body.name().clone() };
                if self.kind.has_contexts() {
                    contexts::add(&mut result.draft, context, samples);
                } else if samples.total > 0 {
                    result.draft.add(context, samples);
                }
            }
        }
        if self.kind.has_contexts() {
            contexts::merge_cold(&mut result.draft);
        }
        result
    }

    /// The functions that ran as this code, each with its share of the calls.
    fn shares(
        &self,
        routine: Routine,
        context: ContextId,
        activity: &Activity,
    ) -> Vec<(&Body, f64)> {
        let map = &self.maps[&routine.0];
        if let Some(body) = map.sole_body(routine.1) {
            return vec![(body, 1.0)];
        }
        if activity.entries.is_empty() {
            let site = self.contexts.calls(context).next();
            let twin = site.and_then(|site| self.named_twin(routine, None, site.place()));
            return Vec::from_iter(twin.map(|twin| (twin, 1.0)));
        }
        let total = activity.entries.iter().map(|(_, count)| count).sum::<u64>() as f64;
        let mut shares = BTreeMap::new();
        for &(edge, count) in &activity.entries {
            if let Some(twin) = edge.and_then(|edge| self.target(edge, routine)) {
                shares.entry(twin.name()).or_insert((twin, 0.0)).1 += count as f64 / total;
            }
        }
        shares.into_values().collect()
    }

    /// The function that a call went to, if that is certain. A pointer to code with several names
    /// does not tell which one the program meant.
    fn target(&self, edge: Edge, callee: Routine) -> Option<&Body> {
        let map = self.maps.get(&callee.0)?;
        if !map.is_folded(callee.1) && !map.binary.functions[callee.1].has_aliases() {
            return map.sole_body(callee.1);
        }
        self.named_twin(
            callee,
            Some(edge.source.address),
            Place { address: edge.end, ..edge.source },
        )
    }

    /// The one of the callee's bodies that the debug information names for the call.
    fn named_twin(&self, callee: Routine, start: Option<u64>, end: Place) -> Option<&Body> {
        let name = self.maps.get(&end.binary)?.callee(start, end.address)?;
        self.maps[&callee.0]
            .bodies(callee.1)
            .iter()
            .find(|body| is_same_function(body.name(), name))
    }

    fn samples(&self, body: &Body, activity: &Activity) -> sprof_writer::Samples {
        let calls = activity.calls.iter().filter_map(|&(edge, callee, count)| {
            Some((edge.source.address, self.target(edge, callee)?.name().clone(), count))
        });
        let mut samples = body.samples(activity.executions(), &Vec::from_iter(calls));
        samples.head = match samples.records.get(&ENTRY_PROBE) {
            _ if self.kind == Kind::Line || body.points.is_empty() => {
                activity.entries.iter().map(|(_, count)| count).sum()
            }
            entry => entry.map_or(0, |record| record.count),
        };
        // A twin whose lines are lost still has its number of calls.
        if body.points.is_empty() && body.was_folded {
            samples.total = whole(samples.head as f64);
        }
        samples
    }
}
