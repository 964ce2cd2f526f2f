//! An open profile file.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use crate::name_table::{NameSet, NameTable};
use crate::profile::Loaded;
use crate::read::{self, SectionIndex, SymbolList};
use crate::table::Table;
use crate::{Error, Guid, Name, Profile, Summary, Traits};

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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Text,
    RawBinary,
    ExtensibleBinary,
    Gcc,
}

/// A checked and indexed profile file. It never changes, so threads can share it.
pub struct ProfileFile {
    pub(crate) format: Format,
    pub(crate) traits: Traits,
    pub(crate) summary: Summary,
    pub(crate) names: NameTable,
    pub(crate) symbols: SymbolList,
    pub(crate) contents: Contents,
    pub(crate) warnings: Vec<String>,
}

pub(crate) enum Contents {
    /// Every profile was decoded when the file was opened.
    Decoded(Arc<Loaded>),
    /// Each module decodes what it needs.
    Indexed(SectionIndex),
}

impl ProfileFile {
    /// Opens a file in any format. It may be a pipe, and `-` means standard input.
    pub fn open(path: &Path, options: &ReadOptions) -> Result<Self, Error> {
        read::path(path, options)
    }

    pub fn from_bytes(bytes: Vec<u8>, options: &ReadOptions) -> Result<Self, Error> {
        read::bytes(bytes, options)
    }

    pub(crate) fn decoded(
        format: Format,
        traits: Traits,
        summary: Summary,
        names: NameTable,
        table: Table,
    ) -> Self {
        let (symbols, contents) = (SymbolList::default(), Contents::Decoded(Loaded::new(table)));
        Self { format, traits, summary, names, symbols, contents, warnings: Vec::new() }
    }

    pub fn format(&self) -> Format {
        self.format
    }

    pub fn traits(&self) -> Traits {
        self.traits
    }

    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    /// Whether the file lists the symbols of the profiled binary.
    pub fn has_symbol_list(&self) -> bool {
        self.symbols.is_present()
    }

    pub fn lists_symbol(&self, symbol: &[u8]) -> bool {
        self.symbols.contains(symbol)
    }

    /// Whether `name` is in the file's name table. Only LLVM's binary formats have one.
    pub fn in_name_table(&self, name: Name<'_>) -> bool {
        matches!(self.format, Format::RawBinary | Format::ExtensibleBinary)
            && self.names.contains(name)
    }

    /// Every name in the file, whether or not a module would load it.
    pub fn names(&self) -> impl Iterator<Item = Name<'_>> {
        self.names.iter()
    }

    /// Whether `name` is among [`names`](Self::names).
    pub fn mentions(&self, name: Name<'_>) -> bool {
        self.names.contains(name)
    }

    /// The file's own spelling of `name`, if it has it.
    pub fn find(&self, name: Name<'_>) -> Option<Name<'_>> {
        self.names.find(name).map(|id| self.names.get(id))
    }

    /// Equal for copies of one profile, and different once it has been recorded anew.
    pub fn fingerprint(&self) -> u64 {
        let Summary { total_count, max_count, num_counts, num_functions, .. } = self.summary;
        let entries = self.summary.entries.iter().flat_map(|it| [it.min_count, it.num_counts]);
        let words = [total_count, max_count, num_counts, num_functions].into_iter().chain(entries);
        Guid::of(&Vec::from_iter(words.flat_map(u64::to_le_bytes))).0
    }

    /// The view of a module whose functions have the canonical names `wanted`.
    ///
    /// Pass `equivalent` when there is a remapping file.
    pub fn load<'p>(
        &'p self,
        wanted: &[&[u8]],
        equivalent: Option<Equivalence<'_>>,
    ) -> Result<Profile<'p>, Error> {
        self.load_names(wanted.iter().copied().map(Name::Text), equivalent)
    }

    /// Like [`load`](Self::load), for names of which some may be hashed.
    pub fn load_names<'p, 'n>(
        &'p self,
        wanted: impl IntoIterator<Item = Name<'n>>,
        equivalent: Option<Equivalence<'_>>,
    ) -> Result<Profile<'p>, Error> {
        self.view(|index, warnings| {
            let mut ids = NameSet::new(&self.names);
            for id in wanted.into_iter().filter_map(|name| self.names.find(name)) {
                ids.insert(id);
            }
            index.load(&self.names, &ids, equivalent.filter(|_| !self.traits.md5), warnings)
        })
    }

    /// A view of every profile.
    pub fn load_all(&self) -> Result<Profile<'_>, Error> {
        self.view(|index, warnings| index.load_all(&self.names, warnings))
    }

    fn view(
        &self,
        decode: impl FnOnce(&SectionIndex, &mut Vec<String>) -> Result<Table, Error>,
    ) -> Result<Profile<'_>, Error> {
        let mut warnings = self.warnings.clone();
        let loaded = match &self.contents {
            Contents::Decoded(loaded) => Arc::clone(loaded),
            Contents::Indexed(index) => Loaded::new(decode(index, &mut warnings)?),
        };
        Ok(Profile::new(self, loaded, warnings))
    }
}

impl fmt::Debug for ProfileFile {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("ProfileFile");
        fields.field("format", &self.format).field("traits", &self.traits).finish_non_exhaustive()
    }
}
