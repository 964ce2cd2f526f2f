//! One probe in the IR.

use sprof_profile::probe::{CallProbe, Factor};

use crate::llvm::{Bodies, Call, DebugLocation, Instruction, Module};
use crate::settings::ProbeRemoval;

/// The named metadata that lists each function's GUID and the checksum of its control flow.
pub const DESCRIPTORS: &str = "llvm.pseudo_probe_desc";

/// The operands of `llvm.pseudoprobe`.
const GUID_OPERAND: u32 = 0;
const ID_OPERAND: u32 = 1;
const FACTOR_OPERAND: u32 = 3;

#[derive(Clone, Copy)]
pub struct Probe<'b, 'ir> {
    pub call: Call<'b, 'ir>,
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

impl<'b, 'ir> Probe<'b, 'ir> {
    pub fn of(instruction: Instruction<'b, 'ir>) -> Option<Self> {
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

    /// Makes a block probe count for a share of what it did, and returns how to undo that.
    pub fn scale(self, share: Factor) -> Option<SavedFactor> {
        let operand =
            self.call.integer_argument(FACTOR_OPERAND).filter(|_| self.is_block_probe())?;
        self.call
            .set_integer_argument(FACTOR_OPERAND, Factor(self.factor.0 * share.0).to_operand());
        Some(SavedFactor(operand))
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

pub struct SavedFactor(u64);

impl SavedFactor {
    pub fn restore(self, probe: Call) {
        probe.set_integer_argument(FACTOR_OPERAND, self.0);
    }
}

fn call_probe<'ir>(call: Call<'_, 'ir>) -> Option<(DebugLocation<'ir>, CallProbe)> {
    let location = call.location()?;
    Some((location, CallProbe::from_discriminator(location.position().discriminator)?))
}

pub fn remove<'ir>(module: Module<'ir>, bodies: &mut Bodies<'ir>, removal: ProbeRemoval) {
    remove_block_probes(module, bodies);
    if removal == ProbeRemoval::All {
        remove_call_probes(module, bodies);
        module.erase_named_metadata(DESCRIPTORS);
    }
}

fn remove_block_probes<'ir>(module: Module<'ir>, bodies: &mut Bodies<'ir>) {
    for function in module.functions() {
        bodies.erase_calls(function, |call| call.is_block_probe());
    }
}

fn remove_call_probes<'ir>(module: Module<'ir>, bodies: &Bodies<'ir>) {
    for call in module.functions().flat_map(|function| bodies.of(function).calls()) {
        if let Some((location, probe)) = call_probe(call) {
            call.set_location(location.with_discriminator(probe.base_discriminator()));
        }
    }
}
