//! The graph and sequence algorithms of sample-based PGO, on plain data.

pub mod order;
