//! The note by which an object or a program says how sprof built it.
//!
//! The plugin leaves a [`Mark`] in each module that it compiles: the [`Stamp`] that the build asked
//! for, and what came of it. A mark is an allocated ELF note, so linkers, compiler caches and
//! `strip` all keep it, and a program has one for each of its modules. It holds no path.
//!
//! Users keep these files, so a change of the text needs a new [`VERSION`].

mod mark;
#[cfg(feature = "read")]
mod read;
mod stamp;

pub use mark::{Mark, Outcome, VERSION};
#[cfg(feature = "read")]
pub use read::{Contents, FileKind, Part};
pub use stamp::Stamp;
