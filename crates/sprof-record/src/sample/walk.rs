//! Follows a trace through the profiled binaries, and counts its visits to each site.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};
use sprof_symbolize::{
    Binaries, CallSite, ContextId, Contexts, Edge, Place, Routine, Site, Transfer,
};
use sprof_weigh::SiteId;

use super::call_stack::CallStack;
use super::layout::Layout;
use crate::x86_64::replay::{Block, BlockId, Ending, Step};

const CACHE_LENGTH: usize = 1 << 14;

/// A trace, with what is needed to understand it.
pub struct Sample<'a> {
    pub trace: &'a [Step],
    pub blocks: &'a [Block],
    pub layout: &'a Layout,
    pub binaries: &'a Binaries,
    /// The return addresses on the stack at the start, innermost first.
    pub callers: &'a [u64],
}

/// Where one of the replayer's blocks lies.
#[derive(Clone, Copy)]
enum Home {
    /// Outside the functions of the profiled binaries.
    Outside,
    /// In a jump to another binary, which counts as a part of the call.
    Stub,
    Function {
        routine: Routine,
        bias: u64,
        is_entry: bool,
    },
}

impl Home {
    fn of(sample: &Sample, address: u64) -> Self {
        let home = sample.layout.place(address).and_then(|place| {
            let functions = &sample.binaries.profiled(place.binary)?.functions;
            let Some(function) = functions.at(place.address) else {
                return functions.is_stub(place.address).then_some(Self::Stub);
            };
            Some(Self::Function {
                routine: (place.binary, function),
                bias: address.wrapping_sub(place.address),
                is_entry: functions[function].entry() == place.address,
            })
        });
        home.unwrap_or(Self::Outside)
    }

    fn place(self, address: u64) -> Option<Place> {
        let Self::Function { routine, bias, .. } = self else { return None };
        Some(Place { binary: routine.0, address: address.wrapping_sub(bias) })
    }

    fn call_site(self, end: u64) -> Option<CallSite> {
        let Self::Function { routine, bias, .. } = self else { return None };
        Some(CallSite { caller: routine, end: end.wrapping_sub(bias) })
    }
}

/// A step of the trace, in the context that it ran in.
type Position = (BlockId, ContextId);

pub struct Walker {
    with_contexts: bool,
    pub contexts: Contexts,
    pub sites: Vec<Site>,
    site_ids: FxHashMap<Site, SiteId>,
    homes: Vec<Option<Home>>,
    /// Most pairs of steps were seen lately, and need no search.
    cache: Vec<Option<((u64, u64), SiteId)>>,
    /// The visits of each site in the current trace, and the sites that have some.
    visits: Vec<u32>,
    visited: Vec<SiteId>,
}

impl Walker {
    pub fn new(with_contexts: bool) -> Self {
        Self {
            with_contexts,
            contexts: Contexts::default(),
            sites: Vec::new(),
            site_ids: FxHashMap::default(),
            homes: Vec::new(),
            cache: vec![None; CACHE_LENGTH],
            visits: Vec::new(),
            visited: Vec::new(),
        }
    }

    /// For when the replayer gives its blocks' ids to others.
    pub fn forget_blocks(&mut self) {
        self.homes.clear();
        self.cache.fill(None);
    }

    /// How often the trace came to each site.
    pub fn walk(&mut self, sample: &Sample) -> Vec<(SiteId, u32)> {
        self.homes.resize(sample.blocks.len(), None);
        let mut stack = CallStack::default();
        for &address in sample.callers.iter().rev() {
            let site = Home::of(sample, address.wrapping_sub(1)).call_site(address);
            stack.call(&mut self.contexts, address, site);
        }
        // The thread stopped somewhere within the first block, so that one does not count.
        let mut previous: Option<Position> = None;
        for &Step { block, .. } in sample.trace {
            let home = self.home(sample, block);
            if matches!(home, Home::Stub) {
                continue;
            }
            if let Some(previous) = previous {
                if self.with_contexts {
                    self.follow(sample, &mut stack, previous.0, block);
                }
                if matches!(home, Home::Function { .. }) {
                    self.visit(sample, [previous, (block, stack.context)]);
                }
            }
            previous = Some((block, stack.context));
        }
        let take = |site: SiteId| (site, std::mem::take(&mut self.visits[site.0 as usize]));
        self.visited.drain(..).map(take).collect()
    }

    /// The direct branches of a trace that has been walked, each with whether it was taken.
    pub fn branches(&mut self, sample: &Sample) -> impl Iterator<Item = (Place, bool)> {
        sample.trace.windows(2).filter_map(|pair| {
            let [from, to] = [0, 1].map(|step| &sample.blocks[pair[step].block.index()]);
            let place = self.home(sample, pair[0].block).place(from.last)?;
            (from.ending == Ending::Other).then_some((place, to.start != from.end))
        })
    }

    /// The calls that lead out of the profiled binaries in such a trace, each with its third
    /// argument.
    pub fn library_calls(&mut self, sample: &Sample) -> impl Iterator<Item = (Place, u32)> {
        sample.trace.windows(2).filter_map(|pair| {
            let from = &sample.blocks[pair[0].block.index()];
            let stays = matches!(self.home(sample, pair[1].block), Home::Function { .. });
            let call = (!stays && from.ending != Ending::Return).then_some(from.last)?;
            Some((self.home(sample, pair[0].block).place(call)?, pair[1].third_argument))
        })
    }

    #[inline]
    fn home(&mut self, sample: &Sample, block: BlockId) -> Home {
        let find = || Home::of(sample, sample.blocks[block.index()].start);
        *self.homes[block.index()].get_or_insert_with(find)
    }

    /// Brings the stack up to date with the move from one block to the next.
    fn follow(&mut self, sample: &Sample, stack: &mut CallStack, from: BlockId, to: BlockId) {
        let Block { end, ending, .. } = sample.blocks[from.index()];
        let site = self.home(sample, from).call_site(end);
        match (ending, self.home(sample, to)) {
            (Ending::Call, _) => stack.call(&mut self.contexts, end, site),
            (Ending::Return, _) => stack.return_to(sample.blocks[to.index()].start),
            (_, Home::Function { routine, is_entry, .. })
                if site.is_none_or(|site| site.caller != routine) =>
            {
                match is_entry {
                    true => stack.tail_call(&mut self.contexts, site),
                    false => stack.unwind_to(routine),
                }
            }
            _ => {}
        }
    }

    #[inline]
    fn visit(&mut self, sample: &Sample, pair: [Position; 2]) {
        let pack = |(block, context): Position| (block.index() as u64) << 32 | u64::from(context.0);
        let key = (pack(pair[0]), pack(pair[1]));
        let slot = FxBuildHasher.hash_one(key) as usize % CACHE_LENGTH;
        let id = match self.cache[slot] {
            Some((cached, id)) if cached == key => id,
            _ => {
                let Some(id) = self.site_id(sample, pair) else { return };
                self.cache[slot] = Some((key, id));
                id
            }
        };
        let visits = &mut self.visits[id.0 as usize];
        if *visits == 0 {
            self.visited.push(id);
        }
        *visits += 1;
    }

    #[cold]
    fn site_id(&mut self, sample: &Sample, [from, to]: [Position; 2]) -> Option<SiteId> {
        let (source_home, home) = (self.home(sample, from.0), self.home(sample, to.0));
        let (source, block) = (sample.blocks[from.0.index()], sample.blocks[to.0.index()]);
        let edge = source_home.place(source.last).map(|place| Edge {
            context: from.1,
            source: place,
            end: place.address + (source.end - source.last),
            transfer: if source.ending == Ending::Other {
                Transfer::Direct
            } else {
                Transfer::Other
            },
        });
        let (start, last) = (home.place(block.start)?, home.place(block.last)?.address);
        let site = Site { context: to.1, start, last, edge };
        Some(*self.site_ids.entry(site).or_insert_with(|| {
            self.sites.push(site);
            self.visits.push(0);
            SiteId(self.sites.len() as u32 - 1)
        }))
    }
}
