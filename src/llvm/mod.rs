//! A safe view of the host's LLVM. All of the plugin's `unsafe` code is in here.
//!
//! The lifetime `'ir` is one run of a pass. Within it, functions, their names and debug
//! metadata stay put, since our passes never delete or rename them. Instructions are the
//! exception: as in inkwell, a handle must not be used once [`Analyses::inline`] or
//! [`Instruction::erase`] has deleted its instruction.

#![allow(unsafe_code)]

mod analyses;
mod debug_info;
mod ffi;
mod function;
mod inlining;
mod instruction;
pub mod mangling;
mod module;
pub mod options;
mod plugin;
mod remarks;

pub use analyses::{Analyses, Thresholds};
pub use debug_info::{DebugLocation, Position, Subprogram};
pub use ffi::Phase;
pub use function::{Block, Function};
pub use inlining::{CostAnalysis, InlineCost};
pub use instruction::{Call, Instruction};
pub use module::{Module, Severity};
pub use plugin::LoaderRequest;
pub use remarks::{Remark, RemarkEmitter};
