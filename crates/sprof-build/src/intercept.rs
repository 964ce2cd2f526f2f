//! Gets flags into every compile and link of a build that knows nothing of sprof.
//!
//! A [`session`] has the build's processes load `preload.c`, or find the scripts of [`shims`].
//! Either starts the [`wrapper`] in the place of each [`tool`]. The wrapper reads the session's
//! [`plan`], runs [`clang`] or [`rustc`] with more flags, and notes the outcome in the [`journal`].

mod clang;
mod compilers;
mod copying;
pub(crate) mod journal;
mod plan;
mod rustc;
pub(crate) mod session;
mod shims;
mod target;
mod tool;
pub mod wrapper;

pub(crate) use compilers::Compilers;
pub use session::{Entry, Session};
