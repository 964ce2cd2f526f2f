//! Names the branches that a predictor often misses by the probes that lead to them.

use std::collections::BTreeMap;

use sprof_profile::{Guid, Misses};

use crate::binaries::{BinaryId, Place};
use crate::counts::{Counts, Site};
use crate::source::SourceMap;

/// A line-based profile gets none.
pub fn find(counts: &Counts, maps: &BTreeMap<BinaryId, SourceMap>) -> Misses {
    let is_missed =
        |site: &&Site| counts.missed_branches.contains(&Place { address: site.last, ..site.start });
    let probes = |site: &Site| {
        let map = maps.get(&site.start.binary)?;
        let body = map.sole_body(map.binary.functions.at(site.last)?)?;
        Some(body.block_probes_for(site.start.address..=site.last))
    };
    let sites = counts.sites.iter().map(|(site, _)| site).filter(is_missed);
    Misses(sites.filter_map(probes).flatten().map(|(name, id)| (Guid::of(name), id)).collect())
}
