//! Finds the parts of the debug information that `-gsplit-dwarf` leaves outside the binary.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use gimli::{Dwarf, DwarfPackageSections, DwarfSections, LittleEndian, SectionId};
use object::read::elf::ElfFile64;

use super::entries::{Entries, Reader};
use crate::binary::{HeldFile, section};

pub type Package<'a> = gimli::DwarfPackage<Reader<'a>>;

pub fn reader(section: &impl AsRef<[u8]>) -> Reader<'_> {
    Reader::new(section.as_ref(), LittleEndian)
}

fn split_section<'a>(file: &ElfFile64<'a>, id: SectionId) -> gimli::Result<Cow<'a, [u8]>> {
    let data = id.dwo_name().map(|name| section(file, name)).transpose();
    Ok(data.map_err(|_: io::Error| gimli::Error::Io)?.unwrap_or_default())
}

/// Calls `use_package` with the `.dwp` file that `llvm-dwp` made for one of `paths`, if any.
pub fn with_package<T>(paths: &[&Path], use_package: impl FnOnce(Option<&Package>) -> T) -> T {
    let open = |path: &&Path| {
        let path = PathBuf::from_iter([[path.as_os_str(), ".dwp".as_ref()].join(OsStr::new(""))]);
        HeldFile::open(&path).and_then(|file| file.contents()).ok()
    };
    let contents = paths.iter().find_map(open);
    let file = contents.as_ref().and_then(|contents| contents.elf().ok());
    let sections = file.and_then(|it| DwarfPackageSections::load(|id| split_section(&it, id)).ok());
    let empty = Reader::new(&[], LittleEndian);
    use_package(sections.as_ref().and_then(|it| it.borrow(reader, empty).ok()).as_ref())
}

/// The path of the `.dwo` file, as the compiler noted it in a skeleton unit.
pub fn noted_path(skeleton: Entries) -> Option<PathBuf> {
    let path = |text: Reader| PathBuf::from(OsStr::from_bytes(text.slice()));
    let name = skeleton.dwarf.attr_string(skeleton.unit, skeleton.unit.dwo_name().ok()??).ok()?;
    Some(skeleton.unit.comp_dir.map(path).unwrap_or_default().join(path(name)))
}

/// Calls `read` with the unit that completes `skeleton`, if the package has it, or a `.dwo` file
/// in the noted place or in one of `folders`.
pub fn with_unit<'p, 's: 'p, T>(
    skeleton: Entries<'_, 's>,
    package: Option<&Package<'p>>,
    folders: &[&Path],
    read: &mut impl FnMut(Entries) -> T,
) -> Option<T> {
    let packed = package
        .and_then(|it| it.find_cu(skeleton.unit.dwo_id?, &shared_sections(skeleton)).ok()?);
    if let Some(dwarf) = packed {
        return with_unit_in(&dwarf, skeleton, read);
    }
    let noted = noted_path(skeleton)?;
    let moved = folders.iter().filter_map(|folder| Some(folder.join(noted.file_name()?)));
    [noted.clone()].into_iter().chain(moved).find_map(|path| {
        let contents = HeldFile::open(&path).and_then(|file| file.contents()).ok()?;
        let file = contents.elf().ok()?;
        let sections = DwarfSections::load(|id| split_section(&file, id)).ok()?;
        let mut dwarf = sections.borrow(reader);
        dwarf.make_dwo(&shared_sections(skeleton));
        with_unit_in(&dwarf, skeleton, read)
    })
}

/// The sections that a split unit takes from the binary, for as long as its own are borrowed.
fn shared_sections<'short, 'long: 'short>(skeleton: Entries<'_, 'long>) -> Dwarf<Reader<'short>> {
    Dwarf {
        debug_addr: skeleton.dwarf.debug_addr,
        ranges: skeleton.dwarf.ranges,
        ..Dwarf::default()
    }
}

fn with_unit_in<T>(
    dwarf: &Dwarf<Reader>,
    skeleton: Entries,
    read: &mut impl FnMut(Entries) -> T,
) -> Option<T> {
    let mut headers = dwarf.units();
    let headers = std::iter::from_fn(|| headers.next().ok()?);
    let mut all_units = Vec::from_iter(headers.filter_map(|header| dwarf.unit(header).ok()));
    // A file from a later compile has another id.
    let index = all_units.iter().position(|unit| unit.dwo_id == skeleton.unit.dwo_id)?;
    let unit = &mut all_units[index];
    (unit.low_pc, unit.addr_base) = (skeleton.unit.low_pc, skeleton.unit.addr_base);
    if unit.header.version() < 5 {
        unit.rnglists_base = skeleton.unit.rnglists_base;
    }
    Some(read(Entries { dwarf, unit: &all_units[index], all_units: &all_units }))
}
