//! Which probes of a function are copies of one another.

use rustc_hash::FxHashMap;
use sprof_profile::Guid;
use sprof_profile::probe::CallProbe;
use sprof_settings::{Improvements, Setting};

use super::Probe;
use crate::llvm::{DebugLocation, Position, Subprogram};

/// Shared by the copies of one probe in one inline context.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct CopyKey {
    id: u32,
    context: u64,
    /// The probe's own function. Only a full key has it.
    function: Option<Guid>,
}

/// Computes keys, hashing each inline frame once.
pub struct CopyKeys<'ir> {
    full: bool,
    contexts: FxHashMap<DebugLocation<'ir>, u64>,
    functions: FxHashMap<Subprogram<'ir>, Guid>,
}

impl<'ir> CopyKeys<'ir> {
    pub fn new(improvements: Improvements) -> Self {
        Self {
            full: improvements[Setting::FullProbeKey],
            contexts: FxHashMap::default(),
            functions: FxHashMap::default(),
        }
    }

    pub fn of(&mut self, probe: Probe<'_, 'ir>) -> CopyKey {
        let position = probe.call.location().map(DebugLocation::position);
        let inlined = position.filter(|position| position.inlined_at.is_some());
        CopyKey {
            id: probe.id,
            context: self.context(inlined.and_then(|position| position.inlined_at)),
            function: inlined.filter(|_| self.full).map(|position| self.guid(position.subprogram)),
        }
    }

    fn guid(&mut self, function: Subprogram<'ir>) -> Guid {
        *self.functions.entry(function).or_insert_with(|| Guid::of(function.symbol()))
    }

    fn context(&mut self, mut next: Option<DebugLocation<'ir>>) -> u64 {
        let mut unknown = Vec::new();
        let mut context = 0;
        while let Some(call) = next {
            if let Some(&known) = self.contexts.get(&call) {
                context = known;
                break;
            }
            let frame = call.position();
            unknown.push((call, frame));
            next = frame.inlined_at;
        }
        for (call, frame) in unknown.into_iter().rev() {
            context =
                if self.full { self.extend(context, frame) } else { self.fold(context, frame) };
            self.contexts.insert(call, context);
        }
        context
    }

    /// The call's probe tells apart the calls of one macro, which share line and column.
    fn extend(&mut self, context: u64, call: Position<'ir>) -> u64 {
        let probe = CallProbe::from_discriminator(call.discriminator).map_or(0, CallProbe::id);
        let words = [
            context,
            self.guid(call.subprogram).0,
            call.line.into(),
            call.column.into(),
            probe.into(),
        ];
        Guid::of(words.map(u64::to_le_bytes).as_flattened()).0
    }

    /// Quirk: the exclusive or forgets order and cancels pairs, so that calls at 3:9 and 9:3
    /// pass for one context.
    fn fold(&mut self, context: u64, call: Position<'ir>) -> u64 {
        let decimal = |number: u32| Guid::of(number.to_string().as_bytes()).0;
        context ^ decimal(call.line) ^ decimal(call.column) ^ self.guid(call.subprogram).0
    }
}
