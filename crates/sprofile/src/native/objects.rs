//! Looks into objects, archives and shared libraries, to tell where their code came from.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use object::read::archive::ArchiveFile;
use object::{Object, ObjectSymbol, SymbolKind};
use xxhash_rust::xxh3::xxh3_64;

use crate::intercept::invocation::is_source;

/// An object, whether in an archive or not, or a whole shared library.
pub struct Unit {
    pub hash: u64,
    /// The names of its C and C++ sources, without folder or extension.
    pub sources: Vec<String>,
}

pub fn hash(file: &Path) -> Option<u64> {
    fs::read(file).ok().map(|bytes| xxh3_64(&bytes))
}

/// A file that is gone or of another kind has no sources.
pub fn units(file: &Path) -> Vec<Unit> {
    let bytes = fs::read(file).unwrap_or_default();
    let Ok(archive) = ArchiveFile::parse(&*bytes) else { return vec![unit(file, &bytes)] };
    let members = archive.members().map_while(Result::ok);
    let unit_of = |member: object::read::archive::ArchiveMember| {
        let name = Path::new(OsStr::from_bytes(member.name()));
        if member.is_thin() {
            Some(unit(name, &fs::read(file.parent()?.join(name)).ok()?))
        } else {
            Some(unit(name, member.data(&*bytes).ok()?))
        }
    };
    members.filter_map(unit_of).collect()
}

fn unit(name: &Path, bytes: &[u8]) -> Unit {
    let sources = match object::File::parse(bytes) {
        Ok(file) => {
            let files = file.symbols().filter(|symbol| symbol.kind() == SymbolKind::File);
            let files = files.filter_map(|symbol| symbol.name().ok()).map(Path::new);
            // Every shared library has this start-up code of gcc's.
            files.filter(|it| is_source(it)).map(stem).filter(|it| it != "crtstuff").collect()
        }
        // Bitcode does not give its source away so easily. Automake puts `target-` before a name.
        Err(_) if bytes.starts_with(b"BC\xc0\xde") => {
            let stem = stem(name);
            vec![stem.split_once("_la-").map_or(&*stem, |(_, source)| source).to_owned()]
        }
        Err(_) => Vec::new(),
    };
    Unit { hash: xxh3_64(bytes), sources }
}

/// `a` for both `lib/a.c` and `a.c.o`.
pub fn stem(file: &Path) -> String {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    name.split('.').next().unwrap_or_default().to_owned()
}
