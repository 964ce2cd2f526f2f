//! The readers of the four formats, and what they share. [`open`] chooses among them.

mod binary;
mod cursor;
pub mod detect;
pub mod extensible;
mod gcc;
mod mapping;
pub mod open;
mod raw;
mod text;

use crate::format::MAX_OFFSET;
use crate::name_table::NameTable;
use crate::{Error, Location, Summary, Traits, limits};

/// Says whether a name in the profile is equivalent to a wanted one under a remapping file.
pub type Equivalence<'a> = &'a dyn Fn(&[u8]) -> bool;

/// The settings that change what is read from a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReadOptions {
    /// Takes a text or raw binary file as flow-sensitive, which those formats cannot say.
    pub flow_sensitive: bool,
    /// Leaves out the profiles marked flat, as ThinLTO back ends do.
    pub skip_flat: bool,
    /// `Some(false)` computes the summary without merging the contexts of each function first.
    pub contextless_summary: Option<bool>,
    /// How many names of the symbol list count.
    pub symbol_list_cutoff: u64,
}

impl Default for ReadOptions {
    fn default() -> Self {
        Self {
            flow_sensitive: false,
            skip_flat: false,
            contextless_summary: None,
            symbol_list_cutoff: u64::MAX,
        }
    }
}

/// What every reader finds in a file, apart from the samples.
pub(crate) struct FileInfo {
    pub traits: Traits,
    pub summary: Summary,
    pub names: NameTable,
    pub has_vtables: bool,
    pub warnings: Vec<String>,
    pub own_lines: bytes::Bytes,
}

fn check_size(size: u64) -> Result<(), Error> {
    if size > limits::FILE_SIZE {
        return Err(Error::past_limit("bytes", limits::FILE_SIZE).while_opening());
    }
    Ok(())
}

/// Flow-sensitive discriminators gain bits in each back-end pass. Only the base bits exist yet
/// when the IR is annotated.
fn base_location(location: Location, flow_sensitive: bool) -> Location {
    if flow_sensitive { location.without_pass_bits() } else { location }
}
