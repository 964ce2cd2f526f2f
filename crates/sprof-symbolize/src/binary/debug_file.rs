//! Finds the debug information that was stripped from a binary, in the places where gdb looks.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use object::Object;
use object::read::elf::ElfFile64;

use super::file::HeldFile;

/// The name in the binary's debug link.
pub fn linked_name(binary: &ElfFile64) -> Option<PathBuf> {
    Some(OsStr::from_bytes(binary.gnu_debuglink().ok()??.0).into())
}

/// Takes only a file of the same build.
pub fn find(binary: &ElfFile64, path: &Path, folders: &[PathBuf]) -> Option<HeldFile> {
    let mut candidates = Vec::new();
    if let Some([first, rest @ ..]) = binary.build_id().ok().flatten() {
        let rest: String = rest.iter().map(|byte| format!("{byte:02x}")).collect();
        let name = format!(".build-id/{first:02x}/{rest}.debug");
        candidates.extend(folders.iter().map(|folder| folder.join(&name)));
    }
    if let Some((name, home)) = linked_name(binary).zip(path.parent()) {
        let below = home.strip_prefix("/").unwrap_or(home);
        let others = folders.iter().flat_map(|folder| [folder.to_owned(), folder.join(below)]);
        let all = [home.to_owned(), home.join(".debug")].into_iter().chain(others);
        candidates.extend(all.map(|folder| folder.join(&name)));
    }
    let mut files = candidates.iter().filter_map(|candidate| HeldFile::open(candidate).ok());
    files.find(|file| describes(file, binary).unwrap_or(false))
}

fn describes(file: &HeldFile, binary: &ElfFile64) -> Option<bool> {
    let contents = file.contents().ok()?;
    let elf = contents.elf().ok()?;
    let is_same_build = match binary.build_id().ok()? {
        Some(id) => elf.build_id().ok()? == Some(id),
        None => binary.gnu_debuglink().ok()??.1 == crc32fast::hash(contents.bytes()),
    };
    Some(is_same_build && elf.section_by_name(".symtab").is_some())
}
