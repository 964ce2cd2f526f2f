//! The rules of the sample profile loader that need no IR, and so are tested without LLVM.

pub mod contexts;
mod lines;
pub mod probe;
pub mod relocation;
pub mod remapping;
pub mod repair;
pub mod replay;
pub mod runaway;
pub mod value_profile;

pub use lines::LineError;
