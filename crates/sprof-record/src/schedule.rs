//! Decides when to sample which thread.
//!
//! A `session` takes `turns`, with `pauses` between them. In each turn, the running `threads` get
//! a sample. Those that fall asleep first become `sleepers`, and get it when they are at work again.

mod pauses;
pub mod session;
mod sleepers;
pub mod threads;
pub mod turns;
