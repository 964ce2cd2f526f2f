//! The graph and sequence algorithms of sample-based PGO, on plain data.
//!
//! All but [`inference::fit`] and [`hedge`] give the result that LLVM gives, ties included. Where an
//! algorithm takes a shortcut, its comment says why the result stays the same.

pub mod cfg;
pub mod diff;
pub mod heap;
pub mod hedge;
pub mod inference;
pub mod order;
pub mod propagation;

mod circulation;
mod lists;
#[cfg(test)]
mod testing;
