//! The ways in which sprof may depart from LLVM's results.
//!
//! Each is a [`Setting`], and the table in `table.rs` has all that is known about it. A [`Mode`]
//! is only a name for a set of them. The plugin and the commands share this crate, so that they
//! agree on names and defaults.

mod improvements;
mod mode;
mod table;

pub use improvements::{Improvements, UnknownSetting};
pub use mode::{Mode, UnknownMode};
pub use table::{Group, Setting};
