//! Adds traces up to estimates of how often each block of the profiled binary ran.

use rustc_hash::FxHashMap;

use crate::binary::Binary;
use crate::context::{CallStack, ContextId, Contexts};
use crate::layout::Layout;
use crate::pace::Phase;
use crate::replay::{Block, Ending, Step};

/// A block of the profiled binary as it was reached, with addresses as linked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Site {
    pub context: ContextId,
    pub start: u64,
    pub last: u64,
    /// For the first block of a function, the branch within the binary that led to it.
    pub source: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct SiteId(u32);

/// What the tally knows of one of the replayer's blocks, laid out for a quick visit.
#[derive(Clone, Copy)]
struct Known {
    /// From the block's address in the process to that as linked, for a block of the binary.
    bias: Option<u64>,
    is_entry: bool,
    /// Most visits are like the one before, and need no search.
    recent: Option<(ContextId, Option<u64>, SiteId)>,
}

pub struct Tally {
    with_contexts: bool,
    pub contexts: Contexts,
    known: Vec<Option<Known>>,
    sites: Vec<Site>,
    site_ids: FxHashMap<Site, SiteId>,
    /// The visits of each site in the current trace, and the sites that have some.
    visits: Vec<u32>,
    visited: Vec<SiteId>,
    totals: FxHashMap<Option<Phase>, FxHashMap<SiteId, f64>>,
}

/// A trace, with what is needed to understand it.
pub struct Sample<'a> {
    pub trace: &'a [Step],
    pub blocks: &'a [Block],
    pub layout: &'a Layout,
    /// The return addresses on the stack at the start, innermost first.
    pub callers: &'a [u64],
}

/// How often one trace came to each site.
pub struct Visits(Vec<(SiteId, u32)>);

impl Visits {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Tally {
    pub fn new(with_contexts: bool) -> Self {
        Self {
            with_contexts,
            contexts: Contexts::default(),
            known: Vec::new(),
            sites: Vec::new(),
            site_ids: FxHashMap::default(),
            visits: Vec::new(),
            visited: Vec::new(),
            totals: FxHashMap::default(),
        }
    }

    /// For when the replayer gives its blocks' ids to others.
    pub fn forget_blocks(&mut self) {
        self.known.clear();
    }

    pub fn count(&mut self, binary: &Binary, sample: &Sample) -> Visits {
        self.walk(binary, sample);
        let take = |site: SiteId| (site, std::mem::take(&mut self.visits[site.0 as usize]));
        Visits(self.visited.drain(..).map(take).collect())
    }

    /// Adds each visit `weight` times, which the speed of the phase multiplies if there is one.
    pub fn add(&mut self, visits: &Visits, phase: Option<Phase>, weight: f64) {
        let totals = self.totals.entry(phase).or_default();
        for &(site, count) in &visits.0 {
            *totals.entry(site).or_default() += f64::from(count) * weight;
        }
    }

    fn walk(&mut self, binary: &Binary, &Sample { trace, blocks, layout, callers }: &Sample) {
        self.known.resize(blocks.len(), None);
        let mut stack = CallStack::default();
        for &address in callers.iter().rev() {
            stack.call(&mut self.contexts, address, layout.in_binary(address));
        }
        let (mut source, mut returning) = (None, false);
        for (position, step) in trace.iter().enumerate() {
            let block = &blocks[step.block.index()];
            let known = self.known[step.block.index()].get_or_insert_with(|| {
                let start = layout.in_binary(block.start);
                Known {
                    bias: start.map(|start| block.start.wrapping_sub(start)),
                    is_entry: start.is_some_and(|start| binary.is_function_entry(start)),
                    recent: None,
                }
            });
            let (bias, is_entry) = (known.bias, known.is_entry);
            let linked = |address: u64| bias.map(|bias| address.wrapping_sub(bias));
            if returning {
                stack.return_to(block.start);
            }
            // The thread stopped somewhere within the first block, which a time slice favours.
            if let Some((start, last)) = linked(block.start).zip(linked(block.last))
                && position > 0
            {
                let source = source.filter(|_| is_entry);
                self.visit(step, Site { context: stack.context(), start, last, source });
            }
            source = linked(block.last);
            if self.with_contexts {
                returning = block.ending == Ending::Return;
                if block.ending == Ending::Call {
                    stack.call(&mut self.contexts, block.end, linked(block.end));
                }
            }
        }
    }

    fn visit(&mut self, step: &Step, site: Site) {
        let Some(known) = &mut self.known[step.block.index()] else { return };
        let id = match known.recent {
            Some((context, source, id)) if (context, source) == (site.context, site.source) => id,
            _ => {
                let id = *self.site_ids.entry(site).or_insert_with(|| {
                    self.sites.push(site);
                    self.visits.push(0);
                    SiteId(self.sites.len() as u32 - 1)
                });
                known.recent = Some((site.context, site.source, id));
                id
            }
        };
        let visits = &mut self.visits[id.0 as usize];
        if *visits == 0 {
            self.visited.push(id);
        }
        *visits += 1;
    }

    /// The estimated executions of each site, in the order of the sites.
    pub fn executions(&self, speeds: &FxHashMap<Phase, f64>) -> Vec<(Site, f64)> {
        let mut executions: Vec<_> = self.sites.iter().map(|&site| (site, 0.0)).collect();
        for (phase, totals) in &self.totals {
            let speed = phase.map_or(1.0, |phase| speeds[&phase]);
            for (site, total) in totals {
                executions[site.0 as usize].1 += total * speed;
            }
        }
        executions.sort_unstable_by_key(|&(site, _)| site);
        executions
    }
}
