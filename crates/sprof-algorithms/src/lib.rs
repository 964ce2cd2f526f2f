//! The graph and sequence algorithms of sample-based PGO, on plain data.
//!
//! All but [`inference::fit`] and [`loops`] give the result that LLVM gives, ties included. Where an
//! algorithm takes a shortcut, its comment says why the result stays the same.

pub mod cfg;
pub mod diff;
pub mod hammock;
pub mod heap;
pub mod inference;
pub mod loops;
pub mod order;
pub mod propagation;

mod circulation;
mod lists;
#[cfg(test)]
mod testing;
