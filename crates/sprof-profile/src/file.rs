//! An open profile file.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use crate::flatten::Decoded;
use crate::name_table::NameSet;
use crate::read::FileInfo;
use crate::read::extensible::index::{Discriminators, SectionIndex};
use crate::read::open::{self, Contents};
use crate::table::Table;
use crate::{Equivalence, Error, Format, Guid, Name, Profile, ReadOptions, Summary, Traits};

/// A checked and indexed profile file. It never changes, so threads can share it.
pub struct ProfileFile {
    info: FileInfo,
    contents: Contents,
}

impl ProfileFile {
    /// Opens a file in any format. It may be a pipe, and `-` means standard input.
    pub fn open(path: &Path, options: &ReadOptions) -> Result<Self, Error> {
        open::path(path, options).map(|(info, contents)| Self { info, contents })
    }

    pub fn from_bytes(bytes: Vec<u8>, options: &ReadOptions) -> Result<Self, Error> {
        open::in_memory(bytes.into(), None, options).map(|(info, contents)| Self { info, contents })
    }

    pub fn format(&self) -> Format {
        match self.contents {
            Contents::Decoded(format, _) => format,
            Contents::Indexed(_) => Format::ExtensibleBinary,
        }
    }

    pub fn traits(&self) -> Traits {
        self.info.traits
    }

    pub fn summary(&self) -> &Summary {
        &self.info.summary
    }

    /// Whether the file has counts of vtables, which are checked and then left out.
    pub fn has_vtables(&self) -> bool {
        self.info.has_vtables
    }

    /// The data that sprof keeps in a section or in comments, which LLVM skips.
    pub fn own_lines(&self) -> &[u8] {
        &self.info.own_lines
    }

    /// Whether the file lists the symbols of the profiled binary.
    pub fn has_symbol_list(&self) -> bool {
        matches!(&self.contents, Contents::Indexed(index) if index.symbols.is_present())
    }

    pub fn listed_symbols(&self) -> impl Iterator<Item = &[u8]> {
        let list = match &self.contents {
            Contents::Indexed(index) => Some(index.symbols.iter()),
            Contents::Decoded(..) => None,
        };
        list.into_iter().flatten()
    }

    pub fn lists_symbol(&self, symbol: &[u8]) -> bool {
        matches!(&self.contents, Contents::Indexed(index) if index.symbols.contains(symbol))
    }

    /// Whether `name` is in the file's name table. Only LLVM's binary formats have one.
    pub fn in_name_table(&self, name: Name<'_>) -> bool {
        matches!(self.format(), Format::RawBinary | Format::ExtensibleBinary)
            && self.info.names.contains(name)
    }

    /// Every name in the file, whether or not a module would load it.
    pub fn names(&self) -> impl Iterator<Item = Name<'_>> {
        self.info.names.iter()
    }

    /// Whether `name` is among [`names`](Self::names).
    pub fn mentions(&self, name: Name<'_>) -> bool {
        self.info.names.contains(name)
    }

    /// The file's own spelling of `name`, if it has it.
    pub fn find(&self, name: Name<'_>) -> Option<Name<'_>> {
        self.info.names.find(name).map(|id| self.info.names.get(id))
    }

    /// Equal for copies of one profile, and different once it has been recorded anew.
    pub fn fingerprint(&self) -> u64 {
        let Summary { total_count, max_count, num_counts, num_functions, .. } = self.info.summary;
        let entries = self.info.summary.entries.iter().flat_map(|it| [it.min_count, it.num_counts]);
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
            let mut ids = NameSet::new(&self.info.names);
            for id in wanted.into_iter().filter_map(|name| self.info.names.find(name)) {
                ids.insert(id);
            }
            index.load(
                &self.info.names,
                &ids,
                equivalent.filter(|_| !self.info.traits.md5),
                warnings,
            )
        })
    }

    /// A view of every profile.
    pub fn load_all(&self) -> Result<Profile<'_>, Error> {
        self.view(|index, warnings| {
            index.load_all(&self.info.names, Discriminators::OfTheIr, warnings)
        })
    }

    /// Like [`load_all`](Self::load_all), but for a profile that is to be written again. An
    /// extensible binary file keeps all the bits of its flow-sensitive discriminators.
    pub fn load_whole(&self) -> Result<Profile<'_>, Error> {
        self.view(|index, warnings| {
            index.load_all(&self.info.names, Discriminators::Whole, warnings)
        })
    }

    fn view(
        &self,
        decode: impl FnOnce(&SectionIndex, &mut Vec<String>) -> Result<Table, Error>,
    ) -> Result<Profile<'_>, Error> {
        let mut warnings = self.info.warnings.clone();
        let (decoded, index) = match &self.contents {
            Contents::Decoded(_, decoded) => (Arc::clone(decoded), None),
            Contents::Indexed(index) => {
                (Decoded::new(decode(index, &mut warnings)?), Some(&**index))
            }
        };
        Ok(Profile::new(&self.info, index, decoded, warnings))
    }
}

impl fmt::Debug for ProfileFile {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("ProfileFile");
        fields
            .field("format", &self.format())
            .field("traits", &self.info.traits)
            .finish_non_exhaustive()
    }
}
