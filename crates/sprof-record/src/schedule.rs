//! Decides when to sample which thread.
//!
//! A `session` takes `turns`, with `pauses` between them. In each turn, the running `threads` get
//! a sample.

mod pauses;
pub mod session;
pub mod threads;
pub mod turns;
