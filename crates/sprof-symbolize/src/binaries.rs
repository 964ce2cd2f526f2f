//! Every binary that the recorded processes run, and the choice of those to profile.

use std::io;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use crate::binary::{self, Binary, Contents, HeldFile, Segments, Stamp, Unfit};
use crate::kind::Kind;

/// Where distributions install debug files.
const SYSTEM_DEBUG_FOLDER: &str = "/usr/lib/debug";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BinaryId(u32);

/// An address as its binary was linked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Place {
    pub binary: BinaryId,
    pub address: u64,
}

pub struct Entry {
    pub path: PathBuf,
    pub segments: Option<Segments>,
    pub binary: Result<Binary, Unfit>,
}

#[derive(Default)]
pub struct Binaries {
    entries: Vec<Entry>,
    ids: FxHashMap<Result<Stamp, PathBuf>, BinaryId>,
    kind: Option<Kind>,
    debug_folders: Vec<PathBuf>,
    /// Whether the user has named all the binaries to profile.
    is_closed: bool,
}

impl Binaries {
    pub fn new(kind: Option<Kind>, debug_folders: &[PathBuf]) -> Self {
        Self { kind, debug_folders: debug_folders.into(), ..Self::default() }
    }

    /// Takes a binary that the user has named, even one of the system's.
    pub fn choose(&mut self, file: io::Result<HeldFile>) -> Result<BinaryId, Unfit> {
        let file = file?;
        let id = self.ids.get(&Ok(file.stamp)).copied();
        let id = id.unwrap_or_else(|| self.add(file, true));
        self[id].binary.as_ref().map(|_| id).map_err(Unfit::clone)
    }

    /// Leaves out all binaries but those chosen so far.
    pub fn close(&mut self) {
        self.is_closed = true;
    }

    /// Identifies the file that a process knows as `path`, and opens it if it is new.
    pub fn meet(&mut self, path: &Path, file: io::Result<HeldFile>) -> BinaryId {
        let key = file.as_ref().map(|file| file.stamp).map_err(|_| path.to_owned());
        if let Some(&id) = self.ids.get(&key) {
            return id;
        }
        match file {
            Ok(file) => self.add(file, false),
            Err(error) => self
                .push(key, Entry { path: path.into(), segments: None, binary: Err(error.into()) }),
        }
    }

    fn add(&mut self, file: HeldFile, is_chosen: bool) -> BinaryId {
        let (path, stamp) = (file.path.clone(), file.stamp);
        let segments = file.contents().and_then(|it| Ok(Segments::of(&it.elf()?))).ok();
        let binary = match is_chosen {
            false if self.is_closed => Err(Unfit::NotChosen),
            _ if self.kind == Some(Kind::Layout) => Binary::with_labels(file),
            // Their debug files are there for debugging, and they would dilute the profile.
            false if binary::is_in_system(&path) => {
                Binary::new(file, &self.debug_folders).map_err(|reason| match reason {
                    Unfit::Unreadable(_) => reason,
                    _ => Unfit::System,
                })
            }
            _ => Binary::new(
                file,
                &[&self.debug_folders[..], &[SYSTEM_DEBUG_FOLDER.into()]].concat(),
            ),
        };
        let binary = binary.and_then(|binary| binary.suits(self.kind).map(|()| binary));
        self.push(Ok(stamp), Entry { path, segments, binary })
    }

    fn push(&mut self, key: Result<Stamp, PathBuf>, entry: Entry) -> BinaryId {
        let id = BinaryId(self.entries.len() as u32);
        self.entries.push(entry);
        self.ids.insert(key, id);
        id
    }

    pub fn profiled(&self, id: BinaryId) -> Option<&Binary> {
        self[id].binary.as_ref().ok()
    }

    pub fn iter(&self) -> impl Iterator<Item = (BinaryId, &Entry)> {
        (0..).map(BinaryId).zip(&self.entries)
    }
}

impl Entry {
    /// The file, which is opened anew unless it is profiled.
    pub fn contents(&self) -> io::Result<Contents> {
        match &self.binary {
            Ok(binary) => binary.file.contents(),
            Err(_) => HeldFile::open(&self.path)?.contents(),
        }
    }
}

impl std::ops::Index<BinaryId> for Binaries {
    type Output = Entry;

    fn index(&self, id: BinaryId) -> &Entry {
        &self.entries[id.0 as usize]
    }
}
