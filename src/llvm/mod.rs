//! A safe view of the host's LLVM. Apart from the entry points, all `unsafe` code is in here.
//!
//! The lifetime `'ir` is one run of a pass. Within it, functions, their names and debug
//! metadata stay put, since our passes never delete or rename them. Blocks and instructions last
//! only for `'b`, a borrow of [`Bodies`].

#![allow(unsafe_code)]

mod analyses;
mod body;
mod builder;
mod debug_info;
mod editor;
pub mod ffi;
mod frequencies;
mod function;
pub mod host;
mod inlining;
mod instruction;
mod machine;
pub mod mangling;
mod memory;
mod module;
pub mod options;
mod remarks;
mod request;
mod stamping;

pub use analyses::{Analyses, Thresholds};
pub use body::{Block, Bodies, Body};
pub use builder::PassBuilder;
pub use debug_info::{DebugLocation, Position, Subprogram};
pub use editor::{CallEditor, CallId};
pub use ffi::Phase;
pub use function::Function;
pub use inlining::{CostAnalysis, InlineCost, InlineRule, PlainCosts};
pub use instruction::{Call, Instruction};
pub use machine::{MachineCode, MachineHooks, MachineTraits};
pub use memory::MemoryOperation;
pub use module::{Module, Severity};
pub use remarks::{Remark, RemarkEmitter};
pub use request::LoaderRequest;
