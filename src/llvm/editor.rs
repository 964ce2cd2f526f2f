//! Inlining and call promotion: the edits that free instructions.

use std::cell::RefCell;
use std::ffi::CStr;
use std::ptr;

use llvm_sys::prelude::LLVMValueRef;
use rustc_hash::FxHashMap;

use super::inlining::static_reason;
use super::{Analyses, Bodies, Body, Call, Function, InlineCost, Instruction, RemarkEmitter, ffi};

/// Names a call across edits. Unlike its address, it is never used for another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct CallId(u32);

#[derive(Default)]
struct TrackedCalls {
    /// None once the call has been inlined, which is the only way that an edit frees one.
    by_id: Vec<Option<LLVMValueRef>>,
    ids: FxHashMap<LLVMValueRef, CallId>,
}

/// Edits calls, and keeps track of those that have an id.
pub struct CallEditor<'e, 'ir> {
    bodies: &'e mut Bodies<'ir>,
    analyses: Analyses<'ir>,
    calls: RefCell<TrackedCalls>,
}

impl<'e, 'ir> CallEditor<'e, 'ir> {
    pub fn new(bodies: &'e mut Bodies<'ir>, analyses: Analyses<'ir>) -> Self {
        Self { bodies, analyses, calls: RefCell::default() }
    }

    pub fn body(&self, function: Function<'ir>) -> Body<'_, 'ir> {
        self.bodies.of(function)
    }

    pub fn id(&self, call: Call<'_, 'ir>) -> CallId {
        self.track(call.raw())
    }

    fn track(&self, call: LLVMValueRef) -> CallId {
        let TrackedCalls { by_id, ids } = &mut *self.calls.borrow_mut();
        *ids.entry(call).or_insert_with(|| {
            by_id.push(Some(call));
            CallId(by_id.len() as u32 - 1)
        })
    }

    pub fn call(&self, id: CallId) -> Call<'_, 'ir> {
        let call = self.calls.borrow().by_id[id.0 as usize].expect("the call is not yet inlined");
        // SAFETY: a tracked call is live, and cannot be inlined while the editor is borrowed.
        Call(unsafe { Instruction::from_raw(call) })
    }

    /// Replaces the call by the callee's body, and returns the calls in that copy.
    ///
    /// A success is announced by LLVM's standard remark, under the name `pass`.
    pub fn inline(
        &mut self,
        id: CallId,
        cost: InlineCost,
        (remarks, pass): (RemarkEmitter<'ir>, &'static CStr),
    ) -> Result<Vec<CallId>, &'static CStr> {
        let call = self.call(id);
        let callee = call.callee().ok_or(c"indirect call")?.raw();
        let location = call.location().map_or(ptr::null_mut(), |location| location.raw());
        let (block, call) = (call.block().raw(), call.raw());
        // SAFETY: managers and call are live, and no handle into a body exists.
        let (failure, copies) =
            ffi::collect(|out| unsafe { ffi::LLVMSprofInlineCall(self.analyses.raw, call, out) });
        // SAFETY: the reason comes from the inliner.
        if let Some(reason) = unsafe { static_reason(failure) } {
            return Err(reason);
        }
        let calls = self.calls.get_mut();
        calls.ids.remove(&call);
        calls.by_id[id.0 as usize] = None;
        let (pass, cost) = (pass.as_ptr(), raw_cost(cost));
        // SAFETY: the block that a call stood in survives its inlining. The location may be null.
        unsafe {
            ffi::LLVMSprofEmitInlinedRemark(remarks.raw, pass, location, block, callee, cost)
        };
        Ok(copies.into_iter().map(|copy| self.track(copy)).collect())
    }

    /// Guards a new direct call to `callee` by a test of the pointer, and returns it.
    /// The indirect call remains as the other branch, for the rest of `total`.
    pub fn promote(
        &mut self,
        id: CallId,
        callee: Function<'ir>,
        (count, total): (u64, u64),
        remarks: RemarkEmitter<'ir>,
    ) -> CallId {
        let call = self.call(id);
        assert!(call.can_promote_to(callee));
        // SAFETY: all are live, the promotion is legal, and it returns the new call.
        self.track(unsafe {
            ffi::LLVMSprofPromoteCall(remarks.raw, call.raw(), callee.raw(), count, total)
        })
    }
}

fn raw_cost(cost: InlineCost) -> ffi::InlineCost {
    let (kind, cost, threshold, reason) = match cost {
        InlineCost::Always(reason) => (ffi::CostKind::Always, 0, 0, reason.as_ptr()),
        InlineCost::Never(reason) => (ffi::CostKind::Never, 0, 0, reason.as_ptr()),
        InlineCost::Variable { cost, threshold } => {
            (ffi::CostKind::Variable, cost, threshold, ptr::null())
        }
    };
    ffi::InlineCost { kind, cost, threshold, reason }
}
