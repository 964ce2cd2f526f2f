//! The weigh stage: reads each block's count from the profile.

use inkwell::values::InstructionOpcode;
use rustc_hash::FxHashMap;
use sprof_algorithms::cfg::{BlockId, Cfg, Terminator};
use sprof_algorithms::propagation::Structure;
use sprof_profile::Location;

use super::coverage::Coverage;
use super::locator::Locator;
use super::lookup::Lookup;
use crate::llvm::{Block, Body, DebugLocation, Instruction};
use crate::probes::Probe;
use crate::settings::Weighing;

/// A function's control flow as plain data, with the counts that were sampled.
pub struct FlowGraph<'b, 'a> {
    pub body: Body<'b, 'a>,
    pub blocks: Vec<Block<'b, 'a>>,
    pub cfg: Cfg,
    pub sampled: Vec<Option<u64>>,
    ids: FxHashMap<Block<'b, 'a>, BlockId>,
}

pub fn run<'b, 'a>(
    body: Body<'b, 'a>,
    lookup: &mut Lookup<'_, 'a>,
    coverage: &mut Coverage<'_, 'a>,
    settings: Weighing,
) -> FlowGraph<'b, 'a> {
    let blocks: Vec<_> = body.blocks().collect();
    let ids: FxHashMap<_, _> = blocks.iter().copied().zip((0..u32::MAX).map(BlockId)).collect();
    let mut cfg = Cfg::default();
    for block in &blocks {
        let terminator = match block.terminator().opcode() {
            InstructionOpcode::Invoke => Terminator::Invoke,
            InstructionOpcode::Unreachable => Terminator::Unreachable,
            _ => Terminator::Other,
        };
        cfg.push_block(terminator, block.successors().map(|successor| ids[&successor]));
    }
    let mut weigher = BlockWeigher { lookup, coverage, settings, previous: None };
    let sampled = blocks.iter().map(|&block| weigher.weigh(block)).collect();
    FlowGraph { body, blocks, cfg, sampled, ids }
}

impl<'b, 'a> FlowGraph<'b, 'a> {
    pub fn has_samples(&self) -> bool {
        self.sampled.iter().any(Option::is_some)
    }

    /// Dominators and loops, which only propagation needs.
    pub fn structure(&self) -> Structure {
        let id = |block: Option<Block<'b, 'a>>| block.map(|block| self.ids[&block]);
        let (immediate_dominator, immediate_post_dominator, loop_header) = (self.body)
            .block_relatives()
            .map(|r| (id(r.dominator), id(r.post_dominator), id(r.loop_header)))
            .collect();
        Structure { immediate_dominator, immediate_post_dominator, loop_header }
    }

    pub fn branch_probabilities(&self) -> Vec<u32> {
        self.body.branch_probabilities()
    }
}

/// The others are only notes to the optimizer, and often carry the line of another block.
fn becomes_code(intrinsic: &[u8]) -> bool {
    const NOTES: [&str; 9] = [
        "assume",
        "coro.",
        "dbg.",
        "experimental.noalias",
        "fake.",
        "invariant.",
        "lifetime.",
        "pseudoprobe",
        "stack",
    ];
    let name = intrinsic.strip_prefix(b"llvm.").unwrap_or(intrinsic);
    !NOTES.iter().any(|note| name.starts_with(note.as_bytes()))
}

struct BlockWeigher<'w, 'l, 'c, 'a> {
    lookup: &'w mut Lookup<'l, 'a>,
    coverage: &'w mut Coverage<'c, 'a>,
    settings: Weighing,
    /// Neighbouring instructions tend to share a location, and then a count.
    previous: Option<(DebugLocation<'a>, Option<u64>)>,
}

impl<'a> BlockWeigher<'_, '_, '_, 'a> {
    /// Sampling misses instructions but does not invent them, so the largest count is best.
    fn weigh(&mut self, block: Block<'_, 'a>) -> Option<u64> {
        let instructions = block.instructions();
        match self.lookup.locator {
            Locator::Probes { .. } => {
                instructions.filter_map(|it| self.weigh_probe(Probe::of(it)?)).max()
            }
            Locator::Lines { .. } => instructions.filter_map(|it| self.weigh_line(it)).max(),
        }
    }

    fn weigh_line(&mut self, instruction: Instruction<'_, 'a>) -> Option<u64> {
        let location = instruction.location()?;
        // These carry the lines of other blocks, or become no machine code.
        if instruction.is_branch() || instruction.opcode() == InstructionOpcode::Phi {
            return None;
        }
        if let Some(call) = instruction.as_call() {
            if call.is_intrinsic()
                && !(self.settings.intrinsics && becomes_code(call.called_name()))
            {
                return None;
            }
            // The call has call-site samples instead. LLVM would have inlined it if they were hot.
            if self.lookup.samples.is_nested()
                && !call.is_indirect()
                && let Some(instance) = self.lookup.instance(call)
            {
                let entries = || self.lookup.store().head_estimate(instance);
                return Some(if self.settings.calls_by_entries { entries() } else { 0 });
            }
        }
        match self.previous {
            Some((previous, count)) if previous == location => count,
            _ => {
                let count = self.line_count(instruction, location);
                self.previous = Some((location, count));
                count
            }
        }
    }

    fn line_count(&mut self, at: Instruction<'_, 'a>, location: DebugLocation<'a>) -> Option<u64> {
        let position = location.position();
        let owner = self.lookup.owner(location, position)?;
        let line = self.lookup.locator.line(position);
        let count = self.lookup.count(owner, line, position.line)?;
        self.coverage.use_line(at, owner, line, count);
        Some(count)
    }

    fn weigh_probe(&mut self, probe: Probe<'_, 'a>) -> Option<u64> {
        let (owner, line) =
            match probe.call.location().map(|it| (it, self.lookup.locator.position(it))) {
                Some((location, position)) => {
                    (self.lookup.owner(location, position), position.line)
                }
                None => (Some(self.lookup.root()), 0),
            };
        let Some(owner) = owner else {
            return self.settings.unsampled_probes_are_cold.then_some(0);
        };
        let location = Location::new(probe.id, probe.discriminator());
        let count = self.lookup.count(owner, location, line)?;
        self.coverage.use_probe(probe, owner, count);
        (!self.lookup.is_fragment(owner, location)).then(|| probe.factor.scale(count))
    }
}
