//! Keeps a profile from adding large variables to the stack frames of a possible recursion.

use std::ffi::CStr;

use rustc_hash::FxHashMap;
use sprof_inlining::stack::{self, Frame, LEAST_ALLOWANCE};
use sprof_matching::Linkage;

use crate::llvm::{Bodies, Body, Function, Module};

pub const FRAME_TOO_LARGE: &CStr =
    c"the callee's stack frame is too large for a possible recursion";

/// What each function's frame may take, judged by the module as it was when the guard was made.
pub struct StackGuard {
    /// By name, because LLVM's passes replace functions while the guard is in use.
    allowances: FxHashMap<Box<[u8]>, u64>,
}

impl StackGuard {
    pub fn new<'ir>(module: Module<'ir>, bodies: &Bodies<'ir>) -> Self {
        let functions: Vec<_> = module.functions().filter(|it| it.is_defined()).collect();
        let positions = functions.iter().copied().zip(0..).collect();
        let frames: Vec<_> =
            functions.iter().map(|&it| describe(bodies.of(it), &positions)).collect();
        let named =
            functions.iter().map(|it| Box::<[u8]>::from(it.name())).zip(stack::allowances(&frames));
        Self { allowances: named.filter(|(name, _)| !name.is_empty()).collect() }
    }

    /// Whether `callee` is too large to be inlined for no other reason than the profile.
    pub fn forbids(&self, caller: Function, callee: Function) -> bool {
        let allowance = self.allowances.get(caller.name()).copied().unwrap_or(LEAST_ALLOWANCE);
        allowance != u64::MAX && callee.frame_size() > allowance
    }
}

fn describe<'ir>(body: Body<'_, 'ir>, positions: &FxHashMap<Function<'ir>, usize>) -> Frame {
    let function = body.function();
    let is_local = function.linkage() == Linkage::Local;
    let is_exported = !is_local && function.name() != b"main";
    let mut frame = Frame {
        bytes: function.frame_size(),
        callees: Vec::new(),
        calls_out: function.is_interposable(),
        is_called_from_outside: is_exported || function.is_address_taken(),
        is_local,
    };
    for callee in body.calls().map(|call| call.callee()) {
        match callee.and_then(|callee| positions.get(&callee)) {
            Some(&position) => frame.callees.push(position),
            None => {
                frame.calls_out |=
                    !callee.is_some_and(|it| it.never_calls_back() || it.never_returns())
            }
        }
    }
    frame
}
