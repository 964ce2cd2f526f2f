//! Starts a program as if the recorder were not in between.

mod fork;
mod inheritance;
pub mod program;
pub mod signals;
