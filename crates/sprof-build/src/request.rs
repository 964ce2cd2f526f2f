//! What a build is asked to do. [`clang`] and [`rustc`] say so to each compiler.

pub mod clang;
mod fit;
mod goal;
pub mod mangling;
pub mod renaming;
pub mod rustc;
mod spelling;
mod tuning;

pub use fit::{Fit, Kind, Names};
pub use goal::{Optimization, Plugin, Request};
pub use tuning::Tuning;
