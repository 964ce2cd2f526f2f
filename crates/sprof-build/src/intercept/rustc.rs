//! Runs rustc for a build. The [`unit`] says what a command compiles, and the [`host`] what its
//! compiler accepts.

mod host;
mod run;
mod unit;

pub use run::run;
