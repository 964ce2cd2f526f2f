//! Estimates how often code ran, from traces that were sampled evenly over time.
//!
//! Slow code gets more samples for each instruction that it runs, but a compiler wants numbers of
//! executions. So a [`Weigher`] learns the `speed` of each phase of the program, from timed trials
//! and from a `loop_counter`, and weighs the `sums` of the phase by it. It does the same for
//! `halves` of the evidence, whose disagreement tells the `error`.
//!
//! All of it is arithmetic on [`Observation`]s, so it is tested on stored ones.

mod error;
mod halves;
mod loop_counter;
mod observation;
mod speed;
mod sums;
mod weigher;

pub use error::Error;
pub use observation::{Cache, Journal, Observation, Phase, Registers, SiteId, Trace, Trial};
pub use speed::Plan;
pub use weigher::{Estimate, Weighed, Weigher};
