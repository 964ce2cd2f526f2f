//! Adds the counts of machine code up by the functions, lines, probes and contexts of the source.

pub mod activity;
pub mod attribute;
mod callers;
mod contexts;
pub mod hints;
pub mod preinline;
mod tool;
pub mod unsampled;
