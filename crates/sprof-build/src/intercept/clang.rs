//! Runs a C or C++ compiler for a build.
//!
//! The [`invocation`] says what a command does, and [`host`] whether sprof can run in its compiler.
//! [`rewriting`] then adapts the command to the build's request.

mod folding;
mod host;
mod invocation;
mod response_files;
mod rewriting;
mod run;
mod stripping;

pub use run::run;
