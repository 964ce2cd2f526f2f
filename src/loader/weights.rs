//! Reads each block's count from the profile, and derives the counts that are missing.

use inkwell::values::InstructionOpcode;
use rustc_hash::FxHashMap;
use sprof_algorithms::cfg::{BlockId, Cfg, Terminator, Weights};
use sprof_algorithms::inference::{self, Evidence};
use sprof_algorithms::propagation::{self, Structure};
use sprof_profile::Location;

use super::coverage::Coverage;
use super::function::Turn;
use super::lookup::{self, Lookup};
use crate::llvm::{Block, DebugLocation, Function, Instruction};
use crate::probes::Probe;
use crate::settings::Solver;

/// A function's control flow as plain data, with the counts that were sampled.
pub struct FlowGraph<'a> {
    pub blocks: Vec<Block<'a>>,
    pub cfg: Cfg,
    ids: FxHashMap<Block<'a>, BlockId>,
    sampled: Vec<Option<u64>>,
}

impl<'a> FlowGraph<'a> {
    pub fn sample(
        turn: Turn<'_, 'a>,
        lookup: &mut Lookup<'_, 'a>,
        coverage: &mut Coverage<'_, 'a>,
    ) -> Self {
        let blocks: Vec<_> = turn.function.blocks().collect();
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
        let mut scales = Scales { turn, lookup, coverage, previous: None };
        let sampled = blocks.iter().map(|&block| scales.weigh_block(block)).collect();
        Self { blocks, cfg, ids, sampled }
    }

    pub fn has_samples(&self) -> bool {
        self.sampled.iter().any(Option::is_some)
    }

    pub fn zero_weights(&self) -> Weights {
        Weights::zero(&self.cfg)
    }

    /// Returns the weights of all blocks and edges, and the function's entry count.
    pub fn solve(&self, turn: Turn<'_, 'a>, head: u64) -> (Weights, u64) {
        // A function with samples has run, whatever its head count says.
        let entries = match turn.loader.settings.improvements.scale_large_counts {
            // The very largest count would mean "unknown".
            true => head.min(u64::MAX - 2) + 1,
            false => head.wrapping_add(1),
        };
        match &turn.loader.settings.annotation.solver {
            Solver::Propagation { max_sweeps } => {
                let structure = self.structure(turn.function);
                (
                    propagation::propagate(
                        &self.cfg,
                        &structure,
                        &self.sampled,
                        entries,
                        *max_sweeps,
                    ),
                    entries,
                )
            }
            Solver::Inference(options) => {
                let weights = self.infer(turn, options);
                let inferred = weights.block(BlockId(0));
                (weights, if inferred > 0 { inferred } else { entries })
            }
        }
    }

    fn infer(&self, turn: Turn<'_, 'a>, options: &inference::Options) -> Weights {
        let improvements = turn.loader.settings.improvements;
        if !improvements.scalable_inference {
            return inference::infer(&self.cfg, &self.sampled, options);
        }
        let expected = improvements.static_prior.then(|| turn.function.branch_probabilities());
        let evidence = Evidence {
            sampled: &self.sampled,
            expected: expected.as_deref(),
            is_noisy: improvements.weigh_evidence,
        };
        inference::fit(&self.cfg, evidence, options)
    }

    fn structure(&self, function: Function<'a>) -> Structure {
        let id = |block: Option<Block<'a>>| block.map(|block| self.ids[&block]);
        let (immediate_dominator, immediate_post_dominator, loop_header) = function
            .block_relatives()
            .map(|r| (id(r.dominator), id(r.post_dominator), id(r.loop_header)))
            .collect();
        Structure { immediate_dominator, immediate_post_dominator, loop_header }
    }
}

/// Weighs instructions.
struct Scales<'w, 's, 'c, 'a> {
    turn: Turn<'w, 'a>,
    lookup: &'w mut Lookup<'c, 'a>,
    coverage: &'w mut Coverage<'s, 'a>,
    /// Neighbours tend to share a location, and then a count.
    previous: Option<(DebugLocation<'a>, Option<u64>)>,
}

impl<'a> Scales<'_, '_, '_, 'a> {
    /// Sampling misses instructions but does not invent them, so the largest count is best.
    fn weigh_block(&mut self, block: Block<'a>) -> Option<u64> {
        if self.turn.loader.traits.probe_based {
            block.instructions().filter_map(|i| self.weigh_probe(Probe::of(i)?)).max()
        } else {
            block.instructions().filter_map(|i| self.weigh_line(i)).max()
        }
    }

    fn weigh_line(&mut self, instruction: Instruction<'a>) -> Option<u64> {
        let location = instruction.location()?;
        // These carry the lines of other blocks, or become no machine code.
        if matches!(instruction.opcode(), InstructionOpcode::Br | InstructionOpcode::Phi) {
            return None;
        }
        if let Some(call) = instruction.as_call() {
            if call.is_intrinsic() {
                return None;
            }
            // Its samples went to the instance, and if it were hot it would have been inlined.
            let nested = !self.turn.loader.traits.context_sensitive;
            if nested && !call.is_indirect() && self.lookup.instance(call).is_some() {
                return Some(0);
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

    fn line_count(
        &mut self,
        instruction: Instruction<'a>,
        location: DebugLocation<'a>,
    ) -> Option<u64> {
        let position = location.position();
        let owner = self.lookup.owner(location, position)?;
        let line = lookup::line_location(
            position,
            self.turn.loader.settings.annotation.raw_discriminators,
        );
        let count = self.lookup.count(owner, line, position.line)?;
        self.coverage.use_line(instruction, owner, line, count);
        Some(count)
    }

    fn weigh_probe(&mut self, probe: Probe<'a>) -> Option<u64> {
        let (owner, line) =
            match probe.call.location().map(|location| (location, location.position())) {
                Some((location, position)) => {
                    (self.lookup.owner(location, position)?, position.line)
                }
                None => (self.lookup.root, 0),
            };
        let count = self.lookup.count(
            owner,
            Location { offset: probe.id, discriminator: probe.discriminator() },
            line,
        )?;
        self.coverage.use_probe(probe, owner, count);
        Some(probe.factor.scale(count))
    }
}
