//! An executable or shared library, and what it offers for a profile.

mod code;
mod debug_file;
mod file;
mod functions;
mod segments;
mod unfit;

use std::path::PathBuf;

use gimli::{DebugAbbrev, DebugInfo, LittleEndian};
use object::read::elf::ElfFile64;
use object::{CompressionFormat, Object, ObjectSection};
use sprof_layout::Label;

use crate::kind::Kind;
pub use code::{Instruction, MachineCode};
pub use file::{Contents, HeldFile, Stamp, section};
pub use functions::{FunctionId, Functions, is_same_function, source_name};
pub use segments::{Segments, Window};
pub use unfit::Unfit;

/// A binary that has line tables, probes or labelled blocks.
pub struct Binary {
    pub file: HeldFile,
    /// The file that has the symbols and the debug information, if that is another.
    pub debug_file: Option<HeldFile>,
    pub functions: Functions,
    pub has_probes: bool,
    has_first_lines: bool,
}

impl Binary {
    /// Labelled blocks need neither symbols nor debug information.
    pub fn with_labels(file: HeldFile) -> Result<Self, Unfit> {
        let contents = file.contents()?;
        let elf = contents.elf()?;
        if !has(&elf, Label::SECTION) {
            return Err(Unfit::NoLabels);
        }
        let functions = Functions::of(&elf, &elf);
        Ok(Self { file, debug_file: None, functions, has_probes: false, has_first_lines: false })
    }

    /// Finds the debug file beside the binary or in `debug_folders`, if the binary is stripped.
    pub fn new(file: HeldFile, debug_folders: &[PathBuf]) -> Result<Self, Unfit> {
        let contents = file.contents()?;
        let elf = contents.elf()?;
        let is_stripped = !has(&elf, ".debug_line") || !has(&elf, ".symtab");
        let debug_file =
            is_stripped.then(|| debug_file::find(&elf, &file.path, debug_folders)).flatten();
        let debug_contents = debug_file.as_ref().unwrap_or(&file).contents()?;
        let debug = debug_contents.elf()?;

        let has_probes = [&elf, &debug].iter().any(|file| has(file, ".pseudo_probe"));
        let has_lines = has(&debug, ".debug_line");
        if !has_probes && !has_lines {
            // Distributions leave debug links in all their binaries.
            let name = debug_file::linked_name(&elf).filter(|_| !is_in_system(&file.path));
            return Err(name.map_or(Unfit::NoLineTables, Unfit::NoDebugFile));
        }
        if !has(&debug, ".symtab") {
            return Err(debug_file::linked_name(&elf).map_or(Unfit::NoSymbols, Unfit::NoDebugFile));
        }
        Ok(Self {
            functions: Functions::of(&elf, &debug),
            has_probes,
            has_first_lines: has_lines && has_first_lines(&debug).unwrap_or(true),
            file,
            debug_file,
        })
    }

    /// Checks that the binary can give that kind of profile, or any kind.
    pub fn suits(&self, kind: Option<Kind>) -> Result<(), Unfit> {
        match (kind, self.has_probes) {
            (None, true) | (Some(Kind::Layout), _) => Ok(()),
            (None | Some(Kind::Line), _) if self.has_first_lines => Ok(()),
            (None | Some(Kind::Line), _) => Err(Unfit::NoFirstLines),
            (Some(_), true) => Ok(()),
            (Some(_), false) => Err(Unfit::NoProbes),
        }
    }
}

/// Whether the path is one of those that a distribution's packages fill.
pub fn is_in_system(path: &std::path::Path) -> bool {
    let folders = ["/bin", "/sbin", "/lib", "/lib64", "/usr"];
    folders.iter().any(|folder| path.starts_with(folder))
        && !["/usr/local", "/usr/src"].iter().any(|folder| path.starts_with(folder))
}

fn has(file: &ElfFile64, section: &str) -> bool {
    file.section_by_name(section).is_some()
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
