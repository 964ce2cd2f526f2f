//! Reads LLVM sample profiles: text, raw binary, extensible binary and GCC AutoFDO.
//!
//! A [`ProfileFile`] is immutable, and can serve all the threads of a link. Each module takes its
//! own [`Profile`] from it, which copies the samples that the module asks for into a [`Store`],
//! where they can be edited and merged.
//!
//! ```
//! use sprof_profile::{Location, Name, ProfileFile, ReadOptions};
//!
//! let text = b"main:30:1\n 1: 10\n 2: 20 work:20\n";
//! let file = ProfileFile::from_bytes(text.to_vec(), &ReadOptions::default())?;
//! let mut profile = file.load(&[b"main"], None)?;
//! let main = profile.top_level(Name::Text(b"main")).unwrap();
//! assert_eq!(profile.store[main].count_at(Location::new(2, 0)), Some(20));
//! # Ok::<(), sprof_profile::Error>(())
//! ```

mod call_graph;
mod counts;
mod error;
mod file;
mod fingerprint;
mod flatten;
pub mod format;
mod hints;
pub mod limits;
mod name;
mod name_table;
pub mod probe;
mod profile;
mod read;
mod samples;
mod store;
mod summary;
mod table;
mod traits;
mod visit;

pub use call_graph::CallGraph;
pub use error::{Diagnostic, Error};
pub use file::ProfileFile;
pub use hints::{Hints, Lengths, ProbeName};
pub use name::{Guid, Name};
pub use profile::{Context, Frame, Header, Profile};
pub use read::detect::Format;
pub use read::extensible::{RawSection, own_section, raw_sections};
pub use read::{Equivalence, ReadOptions};
pub use samples::{Attributes, Instance, Location, Record, Samples, SamplesId, Target};
pub use store::{Merge, Store};
pub use summary::{Summary, SummaryEntry};
pub use traits::{SuffixPolicy, Traits};
