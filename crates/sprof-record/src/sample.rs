//! Takes a sample of a held thread.
//!
//! The `sampler` has the `lookahead` replay what the thread is about to run. A `walk` of that trace
//! counts the blocks, at the places that the `layout` gives them. Now and then, the `timing` of a
//! short real run tells how fast the trace's `phase` is. A `predictor` finds the branches that are
//! hard to foresee.

mod call_stack;
pub mod layout;
mod lookahead;
mod phase;
mod predictor;
mod remapped;
pub mod sampler;
mod timing;
mod walk;
