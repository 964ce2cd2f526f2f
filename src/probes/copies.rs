//! Which probes of a function are copies of one another.

use rustc_hash::FxHashMap;
use sprof_profile::Guid;

use super::Probe;
use crate::llvm::{DebugLocation, Position};

/// Shared by the copies of one probe in one inline context.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct CopyKey {
    id: u32,
    context: u64,
}

/// Computes keys, hashing each inline frame once.
#[derive(Default)]
pub struct CopyKeys<'ir> {
    contexts: FxHashMap<DebugLocation<'ir>, u64>,
}

impl<'ir> CopyKeys<'ir> {
    pub fn of(&mut self, probe: Probe<'ir>) -> CopyKey {
        let inlined_at = probe.call.location().and_then(|location| location.position().inlined_at);
        CopyKey { id: probe.id, context: self.context(inlined_at) }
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
            context = extend(context, frame);
            self.contexts.insert(call, context);
        }
        context
    }
}

/// Quirk: the exclusive or forgets order and cancels pairs, and the callee takes no part.
/// Calls at 3:9 and 9:3, or two callees inlined at one place, pass for one context.
fn extend(context: u64, frame: Position) -> u64 {
    let decimal = |number: u32| Guid::of(number.to_string().as_bytes()).0;
    context ^ decimal(frame.line) ^ decimal(frame.column) ^ Guid::of(frame.subprogram.symbol()).0
}
