//! What a recorder learns from one sample, as plain data that can be stored.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// A kind of work. Traces of one phase are taken to run at the same speed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Phase(pub u32);

/// A block of code as it was reached. The recorder numbers them from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SiteId(pub u32);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Observation {
    pub thread: i32,
    /// The CPU time that the sample stands for.
    pub time: Duration,
    /// The thread's CPU time since its last sample, unless it was seen in the kernel since.
    pub interval: Option<Duration>,
    /// The share of the machine's other processors that were busy.
    pub load: f64,
    pub trace: Trace,
    pub registers: Registers,
    pub trial: Option<Trial>,
    /// How often the counted part of the trace came to each site.
    pub visits: Vec<(SiteId, u32)>,
    /// That part's share of the trace's instructions.
    pub counted: f64,
    /// The sites of the rest, which are known only to have run.
    pub glimpsed: Vec<SiteId>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Trace {
    pub phase: Phase,
    pub instructions: u64,
    /// How many pages it touched that most traces do not.
    pub pages: usize,
}

/// The general registers at the two ends of a trace.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Registers {
    pub before: Vec<u64>,
    pub after: Vec<u64>,
}

/// A replay brings the pages that it reads into the cache, which flatters a trial after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cache {
    Warm,
    Cold,
}

/// A moment for which the thread was let go, to see how far along its trace it would get.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Trial {
    pub cache: Cache,
    /// The CPU time that the thread got.
    pub time: Duration,
    /// How many instructions it ran, unless it has left the trace.
    pub progress: Option<u64>,
    /// How many instructions the trace has.
    pub length: u64,
}

/// All that a recording has observed, so that it can be weighed again.
#[derive(Default, Serialize, Deserialize)]
pub struct Journal {
    pub observations: Vec<Observation>,
    /// The address of each site's block.
    pub addresses: Vec<u64>,
    /// The sites at which a function is entered, with its symbol.
    pub entries: Vec<(SiteId, String)>,
}
