//! An ELF file that is held open, so that it can be read after its name has gone to another.

use std::borrow::Cow;
use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use memmap2::Mmap;
use object::read::elf::ElfFile64;
use object::{Architecture, Object, ObjectSection};

/// Differs between files, and between versions of a file.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Stamp([u64; 5]);

impl From<&Metadata> for Stamp {
    fn from(file: &Metadata) -> Self {
        Self([file.dev(), file.ino(), file.size(), file.mtime() as u64, file.mtime_nsec() as u64])
    }
}

pub struct HeldFile {
    pub path: PathBuf,
    pub stamp: Stamp,
    file: File,
}

impl HeldFile {
    pub fn open(path: &Path) -> io::Result<Self> {
        // Opening a pipe could wait for ever.
        if !path.metadata()?.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        let file = File::open(path)?;
        Ok(Self { path: path.into(), stamp: Stamp::from(&file.metadata()?), file })
    }

    pub fn known_as(self, path: PathBuf) -> Self {
        Self { path, ..self }
    }

    /// Fails if the file was written to, as recorded addresses would then mean other code.
    pub fn contents(&self) -> io::Result<Contents> {
        if Stamp::from(&self.file.metadata()?) != self.stamp {
            return Err(io::Error::other("it was changed while it was recorded"));
        }
        // SAFETY: the file has not changed since it was opened, and callers keep the mapping only
        // while they read it. As for any linker or debugger, it must not be cut short meanwhile.
        #[allow(unsafe_code)]
        unsafe { Mmap::map(&self.file) }.map(Contents)
    }
}

pub struct Contents(Mmap);

impl Contents {
    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn elf(&self) -> io::Result<ElfFile64<'_>> {
        let file = ElfFile64::parse(self.bytes()).ok();
        let file = file.filter(|file: &ElfFile64| file.architecture() == Architecture::X86_64);
        file.ok_or_else(|| io::Error::other("it is not an x86-64 ELF binary"))
    }
}

/// The section's data, decompressed. It is empty if there is no such section.
pub fn section<'a>(file: &ElfFile64<'a>, name: &str) -> io::Result<Cow<'a, [u8]>> {
    let data = file.section_by_name(name).map(|section| section.uncompressed_data());
    Ok(data.transpose().map_err(io::Error::other)?.unwrap_or_default())
}
