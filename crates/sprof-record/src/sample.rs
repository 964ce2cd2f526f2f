//! Takes a sample of a held thread.
//!
//! The `sampler` has the `lookahead` replay what the thread is about to run. A `walk` of that trace
//! counts the blocks, at the places that the `layout` gives them. Now and then, the `timing` of a
//! short real run tells how fast the trace's `phase` is. Among the program's `habits` are the
//! lengths that it copies, and the branches that a `predictor` finds hard to foresee.

mod call_stack;
mod habits;
pub mod layout;
mod lookahead;
mod phase;
mod predictor;
mod remapped;
pub mod sampler;
mod timing;
mod walk;
