//! Times two commands against each other, and says no more than the timings support.
//!
//! An untimed rehearsal of each command fills the caches, and shows which programs it uses and
//! which [`Clock`] suits it. Rounds of timed runs follow, by a [`Schedule`], and give a [`Ratio`].
//! A command may also be the load on a [`Server`], whose processor time then counts.

mod activity;
mod comparison;
mod input;
pub mod processes;
mod programs;
mod ratio;
mod rounds;
mod run;
mod server;

pub use comparison::{Comparison, SamePrograms, compare};
pub use input::{Input, MissingInput};
pub use ratio::{Ratio, Verdict};
pub use rounds::Schedule;
pub use run::{Clock, Side, Trial};
pub use server::{Controls, Server};
