//! Pseudo probes: markers that tie samples to blocks and calls without using line numbers.

mod copies;
mod descriptors;
mod update;
mod verify;

pub use descriptors::Descriptors;
use sprof_policy::probe::{CallProbe, Factor};
pub use update::update_factors;
pub use verify::Verifier;

use crate::llvm::{Call, DebugLocation, Instruction, Module};

/// The operands of `llvm.pseudoprobe`.
const GUID_OPERAND: u32 = 0;
const ID_OPERAND: u32 = 1;
const FACTOR_OPERAND: u32 = 3;

#[derive(Clone, Copy)]
pub struct Probe<'ir> {
    pub call: Call<'ir>,
    pub id: u32,
    pub factor: Factor,
    carrier: Carrier<'ir>,
}

#[derive(Clone, Copy)]
enum Carrier<'ir> {
    /// A call of the intrinsic, which stands for its block.
    Block,
    /// An ordinary call, with the probe in its debug location.
    Call(DebugLocation<'ir>, CallProbe),
}

impl<'ir> Probe<'ir> {
    pub fn of(instruction: Instruction<'ir>) -> Option<Self> {
        let call = instruction.as_call()?;
        if call.is_block_probe() {
            let id = call.integer_argument(ID_OPERAND)? as u32;
            let factor = Factor::from_operand(call.integer_argument(FACTOR_OPERAND)?);
            return Some(Self { call, id, factor, carrier: Carrier::Block });
        }
        if call.is_intrinsic() {
            return None;
        }
        let (location, probe) = call_probe(call)?;
        Some(Self {
            call,
            id: probe.id(),
            factor: probe.factor(),
            carrier: Carrier::Call(location, probe),
        })
    }

    /// Makes a block probe count for a share of what it did, until the guard is dropped.
    pub fn scale_for_now(self, share: Factor) -> Option<Scaled<'ir>> {
        let operand =
            self.call.integer_argument(FACTOR_OPERAND).filter(|_| self.is_block_probe())?;
        self.call
            .set_integer_argument(FACTOR_OPERAND, Factor(self.factor.0 * share.0).to_operand());
        Some(Scaled { probe: self.call, operand })
    }

    pub fn is_block_probe(self) -> bool {
        matches!(self.carrier, Carrier::Block)
    }

    /// Tells apart copies that have samples of their own. A call's discriminator is its probe.
    pub fn discriminator(self) -> u32 {
        let location = self.call.location().filter(|_| self.is_block_probe());
        location.map_or(0, |location| location.position().discriminator)
    }

    pub fn set_factor(self, factor: Factor) {
        match self.carrier {
            Carrier::Call(location, probe) => {
                self.call
                    .set_location(location.with_discriminator(probe.discriminator_with(factor)));
            }
            Carrier::Block => {
                // Quirk: LLVM replaces the old factor by value, so also where it is an id or GUID.
                let old = self.call.integer_argument(FACTOR_OPERAND);
                for operand in [GUID_OPERAND, ID_OPERAND, FACTOR_OPERAND] {
                    if self.call.integer_argument(operand) == old {
                        self.call.set_integer_argument(operand, factor.to_operand());
                    }
                }
            }
        }
    }
}

pub struct Scaled<'ir> {
    probe: Call<'ir>,
    operand: u64,
}

impl Drop for Scaled<'_> {
    fn drop(&mut self) {
        self.probe.set_integer_argument(FACTOR_OPERAND, self.operand);
    }
}

fn call_probe(call: Call) -> Option<(DebugLocation, CallProbe)> {
    let location = call.location()?;
    Some((location, CallProbe::from_discriminator(location.position().discriminator)?))
}

/// Strips the module of its probes and their descriptors.
pub fn remove_all(module: Module) {
    let instructions = module.functions().flat_map(|function| function.instructions());
    for call in instructions.filter_map(Instruction::as_call) {
        if call.is_block_probe() {
            call.erase();
        } else if let Some((location, probe)) = call_probe(call) {
            call.set_location(location.with_discriminator(probe.base_discriminator()));
        }
    }
    module.erase_named_metadata(descriptors::METADATA);
}
