//! What a recording knows of the machine code: how often each block and each edge ran.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::time::Duration;

use sprof_profile::Lengths;

use crate::binaries::{BinaryId, Place};
use crate::context::{ContextId, Contexts};

/// A block of a profiled binary, as it was reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Site {
    pub context: ContextId,
    pub start: Place,
    /// The address of the block's last instruction.
    pub last: u64,
    /// Missing if control came from outside the profiled binaries.
    pub edge: Option<Edge>,
}

/// The instruction that led to a block: a call, a return, a jump, or one that fell through.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Edge {
    pub context: ContextId,
    pub source: Place,
    /// The address after the instruction.
    pub end: u64,
    pub transfer: Transfer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Transfer {
    /// A direct jump, or none at all.
    Direct,
    /// A call, a return, an indirect jump or a system call.
    Other,
}

/// Where CPU time went.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Spent {
    /// At an instruction of a profiled binary.
    At(Place),
    /// Somewhere in another binary.
    In(BinaryId),
    Generated,
    Kernel,
    /// In a thread of this executable that could not be stopped.
    NotStopped(BinaryId),
}

impl Spent {
    pub(crate) fn binary(self) -> Option<BinaryId> {
        match self {
            Self::At(Place { binary, .. }) | Self::In(binary) | Self::NotStopped(binary) => {
                Some(binary)
            }
            Self::Generated | Self::Kernel => None,
        }
    }
}

pub struct Counts {
    /// The estimated executions of each site, in the order of the sites.
    pub sites: Vec<(Site, f64)>,
    pub contexts: Contexts,
    pub times: BTreeMap<Spent, Duration>,
    /// The conditional branches that a predictor often misses.
    pub missed_branches: BTreeSet<Place>,
    /// The third arguments of each call that leaves the profiled binaries.
    pub library_calls: BTreeMap<Place, Lengths>,
    /// How many samples fell in the profiled binaries.
    pub samples: u64,
    /// The share of the blocks' counts that chance alone puts in the wrong place, on average.
    pub chance_error: f64,
    /// The share that may be in the wrong place for all reasons that vary between runs.
    pub sampling_error: f64,
}

/// Code that was seen to run never gets a count of 0.
pub(crate) fn whole(count: f64) -> u64 {
    (count.round() as u64).max(1)
}

impl Counts {
    /// Writes a binary's blocks and taken branches as `llvm-profgen --unsymbolized-profile` reads
    /// them, with addresses as linked.
    pub fn write_unsymbolized(&self, binary: BinaryId, out: &mut dyn Write) -> io::Result<()> {
        let [mut blocks, mut branches]: [BTreeMap<_, u64>; 2] = Default::default();
        for &(site, count) in self.sites.iter().filter(|(site, _)| site.start.binary == binary) {
            let start = site.start.address;
            *blocks.entry((start, site.last)).or_default() += whole(count);
            if let Some(edge) = site.edge.filter(|edge| edge.source.binary == binary)
                && (edge.transfer != Transfer::Direct || edge.end != start)
            {
                *branches.entry((edge.source.address, start)).or_default() += whole(count);
            }
        }
        for (table, separator) in [(blocks, "-"), (branches, "->")] {
            writeln!(out, "{}", table.len())?;
            for ((from, to), count) in table {
                writeln!(out, "{from:x}{separator}{to:x}:{count}")?;
            }
        }
        Ok(())
    }
}
