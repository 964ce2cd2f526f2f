//! The executable or shared library that is to be profiled.

use std::fs;
use std::hash::BuildHasher;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use gimli::{DebugAbbrev, DebugInfo, LittleEndian};
use object::read::elf::ElfFile64;
use object::{
    Architecture, CompressionFormat, Object, ObjectSection, ObjectSegment, ObjectSymbol,
    SegmentFlags, SymbolKind,
};
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::procfs::Mapping;
use crate::{Error, Kind};

pub struct Binary {
    pub path: PathBuf,
    inode: u64,
    /// Of the file's contents.
    digest: u64,
    has_probes: bool,
    has_first_lines: bool,
    function_entries: FxHashSet<u64>,
    pub segments: Segments,
}

impl Binary {
    pub fn open(path: &Path) -> Result<Self, Error> {
        let unreadable = |source| Error::Read { path: path.into(), source };
        let inode = fs::metadata(path).map_err(unreadable)?.ino();
        let bytes = fs::read(path).map_err(unreadable)?;
        let file = ElfFile64::parse(&*bytes)
            .ok()
            .filter(|file: &ElfFile64| file.architecture() == Architecture::X86_64)
            .ok_or_else(|| Error::NotABinary(path.into()))?;
        let has = |section| file.section_by_name(section).is_some();
        let has_probes = has(".pseudo_probe") && has(".pseudo_probe_desc");
        if !has_probes && !has(".debug_line") {
            return Err(Error::NoLineTables(path.into()));
        }
        let functions = file.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text);
        Ok(Self {
            path: fs::canonicalize(path).map_err(unreadable)?,
            inode,
            digest: FxBuildHasher.hash_one(&bytes),
            has_probes,
            has_first_lines: has_first_lines(&file).unwrap_or(true),
            function_entries: functions.map(|symbol| symbol.address()).collect(),
            segments: Segments::of(&file),
        })
    }

    /// Checks that the binary can give that kind of profile, or picks the one that suits it.
    pub fn choose_kind(&self, wanted: Option<Kind>) -> Result<Kind, Error> {
        match (wanted, self.has_probes) {
            (None, true) => Ok(Kind::Probe),
            (None | Some(Kind::Line), _) if self.has_first_lines => Ok(Kind::Line),
            (None | Some(Kind::Line), _) => Err(Error::NoFirstLines(self.path.clone())),
            (Some(kind), true) => Ok(kind),
            (Some(_), false) => Err(Error::NoProbes(self.path.clone())),
        }
    }

    /// The recorded addresses would mean other code in a binary that was built anew.
    pub fn check_unchanged(&self) -> Result<(), Error> {
        match fs::read(&self.path) {
            Ok(bytes) if FxBuildHasher.hash_one(&bytes) == self.digest => Ok(()),
            _ => Err(Error::BinaryChanged(self.path.clone())),
        }
    }

    pub fn is_function_entry(&self, address: u64) -> bool {
        self.function_entries.contains(&address)
    }

    /// Layered file systems report other inodes here than to `stat`, and links have other paths.
    pub fn is_mapped_by(&self, mapping: &Mapping) -> bool {
        let is_link = || {
            let [theirs, ours] = [&mapping.path, &self.path].map(fs::metadata);
            matches!((theirs, ours), (Ok(theirs), Ok(ours)) if theirs.dev() == ours.dev())
        };
        mapping.path == self.path || (mapping.inode == self.inode && is_link())
    }
}

/// Whether any function has its first line in the debug information, as a profile counts lines
/// from there. Returns nothing if that information is compressed, elsewhere or unreadable.
fn has_first_lines(file: &ElfFile64) -> Option<bool> {
    let section = |name| {
        let contents = file.section_by_name(name)?.compressed_data().ok()?;
        (contents.format == CompressionFormat::None).then_some(contents.data)
    };
    let abbreviations = DebugAbbrev::new(section(".debug_abbrev")?, LittleEndian);
    let mut units = DebugInfo::new(section(".debug_info")?, LittleEndian).units();
    while let Some(unit) = units.next().ok()? {
        let abbreviations = unit.abbreviations(&abbreviations).ok()?;
        let mut entries = unit.entries(&abbreviations);
        while let Some((_, entry)) = entries.next_dfs().ok()? {
            let has = |attribute| matches!(entry.attr(attribute), Ok(Some(_)));
            if has(gimli::DW_AT_dwo_name) || has(gimli::DW_AT_GNU_dwo_name) {
                return None;
            }
            // Even bare line tables have the lines of the declarations that calls refer to.
            let has_line = has(gimli::DW_AT_decl_line) || has(gimli::DW_AT_specification);
            if entry.tag() == gimli::DW_TAG_subprogram && has_line && !has(gimli::DW_AT_declaration)
            {
                return Some(true);
            }
        }
    }
    Some(false)
}

/// Where the code of an ELF file lies in the file, and at which addresses it was linked.
pub struct Segments(Vec<Segment>);

struct Segment {
    offset: u64,
    size: u64,
    address: u64,
}

impl Segments {
    pub fn of(file: &ElfFile64) -> Self {
        let is_code = |flags| matches!(flags, SegmentFlags::Elf { p_flags } if p_flags & object::elf::PF_X != 0);
        let segments = file.segments().filter(|segment| is_code(segment.flags())).map(|segment| {
            let (offset, size) = segment.file_range();
            Segment { offset, size, address: segment.address() }
        });
        Self(segments.collect())
    }

    /// What to subtract from an address in `mapping` to get the one that the linker gave it.
    pub fn bias(&self, mapping: &Mapping) -> Option<u64> {
        let mapped_end = mapping.offset.saturating_add(mapping.end - mapping.start);
        let segment = self.0.iter().find(|segment| {
            segment.offset < mapped_end
                && mapping.offset < segment.offset.saturating_add(segment.size)
        })?;
        let file_start = mapping.start.wrapping_sub(mapping.offset);
        Some(file_start.wrapping_add(segment.offset).wrapping_sub(segment.address))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bias_holds_for_a_segment_that_starts_within_a_page() {
        let segments = Segments(vec![Segment { offset: 0x1640, size: 0x3000, address: 0x2640 }]);
        let at = |start, offset| {
            let path = PathBuf::new();
            segments.bias(&Mapping { start, end: start + 0x1000, offset, inode: 1, path })
        };
        assert_eq!(at(0x7000_2000, 0x1000), Some(0x7000_0000));
        assert_eq!(at(0x7000_4000, 0x3000), Some(0x7000_0000));
        assert_eq!(at(0x2000, 0x1000), Some(0));
        assert_eq!(at(0x7000_0000, 0), None);
    }
}
