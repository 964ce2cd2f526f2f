//! Gets flags into every compile and link of a build that knows nothing of sprof.
//!
//! A [`session`] has the build's processes load `preload.c`, which starts the [`wrapper`] in the
//! place of each compiler. The wrapper reads the session's [`plan`], works out what the
//! [`invocation`] does, notes that in the [`journal`], and runs the compiler with more flags.

mod folding;
pub mod invocation;
pub mod journal;
mod plan;
pub mod session;
pub mod wrapper;
