//! Finds the marks in programs, libraries, archives, objects and bitcode.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use memchr::memmem;
use object::elf::{self, FileHeader32, FileHeader64};
use object::read::archive::ArchiveFile;
use object::read::elf::{FileHeader, NoteIterator, ProgramHeader, SectionHeader, Sym};
use object::{Endianness, ReadCache, ReadRef};

use crate::mark::{BITCODE_PREFIX, OWNER};
use crate::{Mark, Stamp, VERSION};

const BITCODE_MAGIC: &[u8] = b"BC\xc0\xde";

const C_EXTENSIONS: [&str; 9] = ["c", "C", "cc", "CC", "cp", "cpp", "cxx", "c++", "cppm"];
/// The compiler and the C library link these into every program.
const START_UP_SOURCES: [&str; 6] =
    ["abi-note.c", "crtbegin.c", "crtend.c", "crtstuff.c", "elf-init.c", "static-reloc.c"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    /// An executable or a shared library.
    Linked,
    Object,
    Bitcode,
    Archive,
}

/// A whole file, or one member of an archive.
#[derive(Debug)]
pub struct Part {
    /// Empty unless it is a member.
    pub name: PathBuf,
    pub is_bitcode: bool,
    pub marks: Vec<Mark>,
    /// The C and C++ files that its symbol table names, without their folders.
    pub sources: Vec<PathBuf>,
}

#[derive(Debug)]
pub struct Contents {
    pub kind: FileKind,
    pub parts: Vec<Part>,
}

impl Contents {
    /// Returns nothing for a file that holds no compiled code.
    pub fn read(path: &Path) -> io::Result<Option<Self>> {
        // Opening a pipe could wait for ever, and reading it would rob another program.
        if !fs::metadata(path)?.is_file() {
            return Ok(None);
        }
        let data = &ReadCache::new(File::open(path)?);
        if let Ok(archive) = ArchiveFile::parse(data) {
            let parts = members(&archive, data, path)?;
            return Ok(Some(Self { kind: FileKind::Archive, parts }));
        }
        Ok(read_part(data)?.map(|(kind, part)| Self { kind, parts: vec![part] }))
    }

    pub fn marks(&self) -> impl Iterator<Item = Mark> {
        self.parts.iter().flat_map(|part| part.marks.iter().copied())
    }

    pub fn has(&self, is_wanted: impl Fn(Stamp) -> bool) -> bool {
        self.marks().any(|mark| is_wanted(mark.stamp))
    }

    /// How many modules are known to lack a mark. A program tells only while it has its symbols.
    pub fn unmarked_modules(&self) -> usize {
        let of_part = |part: &Part| {
            part.sources.len().max(part.is_bitcode.into()).saturating_sub(part.marks.len())
        };
        self.parts.iter().map(of_part).sum()
    }
}

fn damaged(error: impl ToString) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, error.to_string())
}

fn members<'d>(
    archive: &ArchiveFile<'d, &'d ReadCache<File>>,
    data: &'d ReadCache<File>,
    path: &Path,
) -> io::Result<Vec<Part>> {
    let mut parts = Vec::new();
    for member in archive.members() {
        let member = member.map_err(damaged)?;
        let name = PathBuf::from(OsStr::from_bytes(member.name()));
        let part = if member.is_thin() {
            read_part(&ReadCache::new(File::open(path.with_file_name("").join(&name))?))?
        } else {
            let (offset, size) = member.file_range();
            read_part(data.range(offset, size))?
        };
        parts.extend(part.map(|(_, part)| Part { name, ..part }));
    }
    Ok(parts)
}

fn read_part<'d>(data: impl ReadRef<'d>) -> io::Result<Option<(FileKind, Part)>> {
    if data.read_bytes_at(0, BITCODE_MAGIC.len() as u64) == Ok(BITCODE_MAGIC) {
        let bytes = data.len().and_then(|size| data.read_bytes_at(0, size));
        let part = read_bitcode(bytes.map_err(|()| damaged("its bitcode is cut short"))?);
        return Ok(Some((FileKind::Bitcode, part)));
    }
    match object::FileKind::parse(data) {
        Ok(object::FileKind::Elf32) => read_elf::<FileHeader32<Endianness>>(data),
        Ok(object::FileKind::Elf64) => read_elf::<FileHeader64<Endianness>>(data),
        _ => Ok(None),
    }
}

fn read_bitcode(bytes: &[u8]) -> Part {
    let mark = |start: usize| {
        let rest = &bytes[start + BITCODE_PREFIX.len()..];
        Mark::parse(&rest[..memchr::memchr(b';', rest)?])
    };
    let marks = memmem::find_iter(bytes, BITCODE_PREFIX).filter_map(mark).collect();
    Part { name: PathBuf::new(), is_bitcode: true, marks, sources: Vec::new() }
}

fn read_elf<'d, Elf: FileHeader>(data: impl ReadRef<'d>) -> io::Result<Option<(FileKind, Part)>> {
    let header = Elf::parse(data).map_err(damaged)?;
    let endian = header.endian().map_err(damaged)?;
    let kind = match header.e_type(endian) {
        elf::ET_REL => FileKind::Object,
        elf::ET_EXEC | elf::ET_DYN => FileKind::Linked,
        _ => return Ok(None),
    };
    let mut marks = Vec::new();
    for notes in note_lists(header, endian, data).map_err(damaged)? {
        take_marks(notes, endian, &mut marks)?;
    }
    let sources = sources(header, endian, data).map_err(damaged)?;
    Ok(Some((kind, Part { name: PathBuf::new(), is_bitcode: false, marks, sources })))
}

/// A program that has lost its table of sections still has its notes in segments.
fn note_lists<'d, Elf: FileHeader>(
    header: &Elf,
    endian: Elf::Endian,
    data: impl ReadRef<'d>,
) -> object::Result<Vec<NoteIterator<'d, Elf>>> {
    let sections = header.section_headers(endian, data)?;
    if sections.is_empty() {
        let segments = header.program_headers(endian, data)?.iter();
        return segments.filter_map(|it| it.notes(endian, data).transpose()).collect();
    }
    sections.iter().filter_map(|it| it.notes(endian, data).transpose()).collect()
}

fn take_marks<Elf: FileHeader>(
    mut notes: NoteIterator<Elf>,
    endian: Elf::Endian,
    marks: &mut Vec<Mark>,
) -> io::Result<()> {
    // Other tools' notes are not always well formed, and they are none of our business.
    while let Ok(Some(note)) = notes.next() {
        if note.name() != OWNER.as_bytes() {
            continue;
        }
        if note.n_type(endian) > VERSION {
            return Err(damaged("its stamps are from a later version of sprof: use that one"));
        }
        marks.push(Mark::parse(note.desc()).ok_or_else(|| damaged("a stamp is damaged"))?);
    }
    Ok(())
}

fn sources<'d, Elf: FileHeader>(
    header: &Elf,
    endian: Elf::Endian,
    data: impl ReadRef<'d>,
) -> object::Result<Vec<PathBuf>> {
    let symbols = header.sections(endian, data)?.symbols(endian, data, elf::SHT_SYMTAB)?;
    let files = symbols.iter().filter(|symbol| symbol.st_type() == elf::STT_FILE);
    let names = files.filter_map(|symbol| symbols.symbol_name(endian, symbol).ok());
    let names = names.filter_map(|name| Path::new(OsStr::from_bytes(name)).file_name());
    Ok(names.map(PathBuf::from).filter(|name| is_own_source(name)).collect())
}

fn is_own_source(name: &Path) -> bool {
    name.extension().is_some_and(|extension| C_EXTENSIONS.iter().any(|it| extension == *it))
        && !START_UP_SOURCES.iter().any(|it| name == Path::new(it))
}
