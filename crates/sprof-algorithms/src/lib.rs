//! The graph and sequence algorithms of sample-based PGO, on plain data.
//!
//! Those that LLVM has too give the result that LLVM gives, ties included. Where an algorithm takes
//! a shortcut, its comment says why the result stays the same.

pub mod cfg;
pub mod diff;
pub mod hammock;
pub mod heap;
pub mod inference;
pub mod lengths;
pub mod loops;
pub mod order;
pub mod propagation;

mod circulation;
mod lists;
#[cfg(test)]
mod testing;
