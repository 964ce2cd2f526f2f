//! Turns counts by address into a profile of functions, lines and probes.
//!
//! It knows ELF, DWARF and pseudo probes, and nothing of processes. [`Binaries`] opens the files
//! that ran, and [`Counts`] tells how often each of their blocks did. For each `binary`, `source`
//! finds the line or the probe of every instruction, and `profile` adds the counts up by those.
//! The [`Symbolizer`] runs both, and works out the `coverage`.

mod binaries;
mod binary;
mod context;
mod counts;
mod coverage;
mod kind;
mod profile;
mod source;
mod symbolizer;
pub mod traffic;
mod warning;

pub use binaries::{Binaries, BinaryId, Entry, Place};
pub use binary::{FunctionId, Functions, HeldFile, Segments, Unfit, Window};
pub use context::{CallSite, ContextId, Contexts, Routine};
pub use counts::{Counts, Edge, Site, Spent, Transfer};
pub use coverage::LeftOut;
pub use kind::Kind;
pub use profile::preinline::PreinlinerError;
pub use symbolizer::{Profile, Symbolizer};
pub use warning::Warning;
