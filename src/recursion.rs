//! What inlining must know about the recursions that a module has, or might be part of.

use std::cell::RefCell;
use std::ffi::CStr;
use std::iter::repeat;

use rustc_hash::FxHashMap;
use sprof_inlining::stack::{self, Frame, LEAST_ALLOWANCE};
use sprof_matching::Linkage;

use crate::llvm::{Bodies, Body, Function, Module};

pub const FRAME_TOO_LARGE: &CStr =
    c"the callee's stack frame is too large for a possible recursion";

/// A larger cycle cannot be inlined into one function anyway.
const LARGEST_CYCLE: usize = 16;

/// The key is a name, because LLVM's passes replace functions while the map is in use.
type ByName<T> = FxHashMap<Box<[u8]>, T>;

/// The defined functions of a module, and a frame for each.
pub struct CallGraph<'ir> {
    functions: Vec<Function<'ir>>,
    frames: Vec<Frame>,
}

impl<'ir> CallGraph<'ir> {
    pub fn of(module: Module<'ir>, bodies: &Bodies<'ir>) -> Self {
        let mut graph = Self::without_sizes(module, bodies);
        for (frame, function) in graph.frames.iter_mut().zip(&graph.functions) {
            frame.bytes = function.frame_size();
        }
        graph
    }

    /// For code that LLVM has not simplified yet. Its frames have variables that will not last, and
    /// those must not raise what a function is allowed.
    pub fn without_sizes(module: Module<'ir>, bodies: &Bodies<'ir>) -> Self {
        let functions: Vec<_> = module.functions().filter(|it| it.is_defined()).collect();
        let positions = functions.iter().copied().zip(0..).collect();
        let frames = functions.iter().map(|&it| describe(bodies.of(it), &positions)).collect();
        Self { functions, frames }
    }

    fn by_name<T>(&self, values: impl Iterator<Item = (usize, T)>) -> ByName<T> {
        let named = values.map(|(position, value)| (self.functions[position].name(), value));
        named.filter(|(name, _)| !name.is_empty()).map(|(name, it)| (name.into(), it)).collect()
    }
}

/// The functions that a pointer may lead to. Only a call of one of these can have been promoted.
pub struct PointerTargets(ByName<bool>);

impl PointerTargets {
    pub fn new(graph: &CallGraph) -> Self {
        Self(graph.by_name(graph.functions.iter().map(|it| it.is_address_taken()).enumerate()))
    }

    pub fn may_have(&self, function: Function) -> bool {
        self.0.get(function.name()).copied().unwrap_or(true)
    }
}

/// The small groups of functions that call each other.
pub struct Cycles(ByName<usize>);

impl Cycles {
    pub fn new(graph: &CallGraph) -> Self {
        let cycles = stack::cycles(&graph.frames, LARGEST_CYCLE).into_iter().enumerate();
        Self(graph.by_name(cycles.flat_map(|(id, members)| members.into_iter().zip(repeat(id)))))
    }

    pub fn join(&self, caller: Function, callee: Function) -> bool {
        self.0.get(caller.name()).is_some_and(|cycle| self.0.get(callee.name()) == Some(cycle))
    }
}

/// Keeps a profile from adding large variables to the stack frames of a possible recursion.
pub struct StackGuard {
    allowances: ByName<u64>,
    /// Measuring a frame takes a walk of its function, which may have thousands of callers.
    frame_sizes: RefCell<ByName<u64>>,
}

impl StackGuard {
    pub fn new(graph: &CallGraph) -> Self {
        let allowances = graph.by_name(stack::allowances(&graph.frames).into_iter().enumerate());
        Self { allowances, frame_sizes: RefCell::default() }
    }

    /// The function's frame may be about to grow.
    pub fn note_caller(&self, caller: Function) {
        self.frame_sizes.borrow_mut().remove(caller.name());
    }

    fn frame_size(&self, function: Function) -> u64 {
        let mut known = self.frame_sizes.borrow_mut();
        match function.name() {
            b"" => function.frame_size(),
            name => *known.entry(name.into()).or_insert_with(|| function.frame_size()),
        }
    }

    /// Whether `callee` is too large to be inlined for no other reason than the profile.
    pub fn forbids(&self, caller: Function, callee: Function) -> bool {
        let allowance = self.allowances.get(caller.name()).copied().unwrap_or(LEAST_ALLOWANCE);
        self.note_caller(caller);
        allowance != u64::MAX && self.frame_size(callee) > allowance
    }
}

fn describe<'ir>(body: Body<'_, 'ir>, positions: &FxHashMap<Function<'ir>, usize>) -> Frame {
    let function = body.function();
    let is_local = function.linkage() == Linkage::Local;
    let is_exported = !is_local && function.name() != b"main";
    let mut frame = Frame {
        bytes: 0,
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
