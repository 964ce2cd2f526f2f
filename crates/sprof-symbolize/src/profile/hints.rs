//! Names what the recorder found out about single instructions by the probes that lead to them.

use std::collections::{BTreeMap, BTreeSet};

use sprof_profile::{Guid, Hints, Lengths, ProbeName};

use crate::binaries::{BinaryId, Place};
use crate::counts::{Counts, Site};
use crate::source::SourceMap;
use crate::source::body::Body;

/// Fewer calls say too little about their lengths.
const FEWEST_CALLS: u64 = 32;

type Maps<'m, 'a> = &'m BTreeMap<BinaryId, SourceMap<'a>>;

/// A line-based profile gets none.
pub fn find(counts: &Counts, maps: Maps) -> Hints {
    Hints { misses: misses(counts, maps), lengths: lengths(counts, maps) }
}

fn misses(counts: &Counts, maps: Maps) -> BTreeSet<ProbeName> {
    let probes = |site: &Site| {
        let branch = counts.missed_branches.get(&Place { address: site.last, ..site.start })?;
        Some(body_at(*branch, maps)?.block_probes_for(site.start.address..=site.last))
    };
    let probes = counts.sites.iter().filter_map(|(site, _)| probes(site)).flatten();
    probes.map(|(name, id)| (Guid::of(name), id)).collect()
}

/// LLVM gives no probe to a call that it makes of an intrinsic. That tells the memory operations
/// from most other calls of a library, whose third argument need not be a length. The rest, such
/// as `pow`, can blur the lengths of an operation that follows the same probe.
fn lengths(counts: &Counts, maps: Maps) -> BTreeMap<ProbeName, Lengths> {
    let mut sums = BTreeMap::<ProbeName, Lengths>::new();
    for (&call, lengths) in &counts.library_calls {
        let probes = body_at(call, maps).map(|body| body.probes_before_bare_call(call.address));
        for (name, id) in probes.into_iter().flatten() {
            sums.entry((Guid::of(&name), id)).or_default().add(lengths);
        }
    }
    sums.retain(|_, lengths| lengths.calls >= FEWEST_CALLS && !lengths.short.is_empty());
    sums
}

fn body_at<'m>(place: Place, maps: Maps<'m, '_>) -> Option<&'m Body> {
    let map = maps.get(&place.binary)?;
    map.sole_body(map.binary.functions.at(place.address)?)
}
