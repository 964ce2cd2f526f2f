//! Where each process has its code, and which binaries that comes from.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;
use std::{fs, io};

use nix::unistd::Pid;
use procfs::process::{MMPermissions, MMapPath, MemoryMap, Stat};
use rustc_hash::FxHashMap;
use sprof_symbolize::{Binaries, BinaryId, HeldFile, Place, Window};

use super::remapped::{self, Hint};
use crate::linux::memory::Memory;
use crate::linux::mounts::Mounts;
use crate::linux::proc::{self, Thread};
use crate::linux::vdso;
use crate::x86_64::replay::{Code, LayoutId};
use crate::x86_64::unwind::Module;

/// A layout is trusted for this many times as long as it took to read, which bounds that cost.
const LIFETIME: u32 = 20;
/// Bounds the memory for the layouts of processes that have ended.
const MAX_LAYOUTS: usize = 512;
/// A linker that aligns segments to huge pages leaves up to this much between them.
const LARGEST_GAP: u64 = 4 << 20;

/// A process between two calls of `exec`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Image(Pid, [u64; 3]);

impl Image {
    pub fn new(thread: Thread, stat: &Stat) -> Self {
        Self(thread.process, [stat.startcode, stat.endcode, stat.startstack])
    }

    /// An address in the executable.
    fn start_of_code(self) -> u64 {
        self.1[0]
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Mapping {
    pub window: Window,
    pub code: Code,
    pub binary: Option<BinaryId>,
    /// The distance from where the binary was linked.
    pub bias: Option<u64>,
}

pub struct Layout {
    pub id: LayoutId,
    pub vdso: Option<u64>,
    pub has_profiled_binary: bool,
    /// In ascending order.
    pub mappings: Vec<Mapping>,
    /// The mappings whose pages come from a device or from a FUSE server.
    pub guarded: Vec<Range<u64>>,
    /// The executable ones, of which the above was made.
    maps: Vec<MemoryMap>,
}

impl Layout {
    pub fn mapping(&self, address: u64) -> Option<&Mapping> {
        let index = self.mappings.partition_point(|it| it.window.addresses.end <= address);
        self.mappings.get(index).filter(|it| it.window.addresses.start <= address)
    }

    pub fn executable(&self, image: Image) -> Option<BinaryId> {
        self.mapping(image.start_of_code())?.binary
    }

    pub fn modules(&self) -> impl Iterator<Item = Module> {
        self.mappings.iter().filter_map(|it| {
            Some(Module {
                binary: it.binary?,
                bias: it.bias?,
                addresses: it.window.addresses.clone(),
            })
        })
    }

    pub fn place(&self, address: u64) -> Option<Place> {
        let mapping = self.mapping(address)?;
        Some(Place { binary: mapping.binary?, address: address.wrapping_sub(mapping.bias?) })
    }
}

#[derive(Default)]
pub struct Layouts {
    recent: FxHashMap<Image, (Instant, Arc<Layout>)>,
    ids: FxHashMap<Vec<Mapping>, LayoutId>,
    next_id: usize,
    pub mounts: Mounts,
}

impl Layouts {
    pub fn get(&mut self, thread: Thread, image: Image, binaries: &mut Binaries) -> Arc<Layout> {
        let (began, earlier) = (Instant::now(), self.recent.get(&image));
        if let Some((_, layout)) = earlier.filter(|(expiry, _)| began < *expiry) {
            return Arc::clone(layout);
        }
        let maps = proc::maps(thread.id);
        let guarded = maps.iter().filter(|map| is_guarded(thread, map, &mut self.mounts));
        let guarded = Vec::from_iter(guarded.map(addresses));
        let expiry = began + began.elapsed() * LIFETIME;
        let layout = match earlier {
            Some((_, layout))
                if layout.guarded == guarded && layout.maps.iter().eq(executable(&maps)) =>
            {
                Arc::clone(layout)
            }
            _ => Arc::new(self.build(&Process { thread, image, maps, guarded }, binaries)),
        };
        self.recent.insert(image, (expiry, Arc::clone(&layout)));
        layout
    }

    fn build(&mut self, process: &Process, binaries: &mut Binaries) -> Layout {
        if self.recent.len().max(self.ids.len()) >= MAX_LAYOUTS {
            self.recent.clear();
            self.ids.clear();
        }
        let mappings = process.mappings(binaries);
        // Generated code comes and goes, and its translations are checked at each use.
        let lasting = mappings.iter().filter(|it| it.code == Code::Fixed || it.bias.is_some());
        self.next_id += 1;
        let is_profiled = |it: &Mapping| it.binary.and_then(|id| binaries.profiled(id)).is_some();
        Layout {
            id: *self.ids.entry(lasting.cloned().collect()).or_insert(LayoutId(self.next_id)),
            vdso: vdso::find(&process.maps),
            has_profiled_binary: mappings.iter().any(is_profiled),
            mappings,
            guarded: process.guarded.clone(),
            maps: executable(&process.maps).cloned().collect(),
        }
    }

    /// For a process that turns out to run code that its layout lacks.
    pub fn forget(&mut self, image: Image) {
        self.recent.remove(&image);
    }
}

fn executable(maps: &[MemoryMap]) -> impl Iterator<Item = &MemoryMap> {
    maps.iter().filter(|map| map.perms.contains(MMPermissions::EXECUTE))
}

fn addresses(map: &MemoryMap) -> Range<u64> {
    map.address.0..map.address.1
}

fn window(map: &MemoryMap) -> Window {
    Window { addresses: addresses(map), offset: map.offset }
}

fn is_guarded(thread: Thread, map: &MemoryMap, mounts: &mut Mounts) -> bool {
    let MMapPath::Path(path) = &map.pathname else { return false };
    let starts = |starts: &[&str]| starts.iter().any(|it| path.to_string_lossy().starts_with(it));
    let is_device =
        starts(&["/dev/", "/sys/", "anon_inode:"]) && !starts(&["/dev/shm/", "/dev/zero"]);
    is_device || mounts.is_fuse(thread.id, (map.dev.0 as u32, map.dev.1 as u32))
}

/// What `/proc` tells of a process at one moment.
struct Process {
    thread: Thread,
    image: Image,
    maps: Vec<MemoryMap>,
    guarded: Vec<Range<u64>>,
}

impl Process {
    fn mappings(&self, binaries: &mut Binaries) -> Vec<Mapping> {
        let files = Vec::from_iter(
            executable(&self.maps)
                .map(|map| (map, self.open(map).map(|(path, file)| binaries.meet(&path, file)))),
        );
        let mapping = |&(map, file): &(&MemoryMap, Option<BinaryId>)| {
            let of_file =
                Vec::from_iter(files.iter().filter(|it| it.1 == file).map(|it| window(it.0)));
            let segments = file.and_then(|id| binaries[id].segments.as_ref());
            let bias = segments.and_then(|it| it.bias(&window(map), &Vec::from_iter(&of_file)));
            let origin = file.zip(bias).or_else(|| self.original_of(map, binaries));
            let binary = origin.map(|(binary, _)| binary).or(file);
            let is_fixed = (binary.is_some() || map.pathname == MMapPath::Vdso)
                && !map.perms.contains(MMPermissions::WRITE);
            let code = if is_fixed { Code::Fixed } else { Code::Generated };
            Mapping { window: window(map), code, binary, bias: origin.map(|(_, bias)| bias) }
        };
        files.iter().map(mapping).collect()
    }

    /// The file of a private mapping, with its path.
    fn open(&self, map: &MemoryMap) -> Option<(PathBuf, io::Result<HeldFile>)> {
        let MMapPath::Path(shown) = &map.pathname else { return None };
        let (id, (start, end)) = (self.thread.id, map.address);
        let link = PathBuf::from(format!("/proc/{id}/map_files/{start:x}-{end:x}"));
        map.perms.contains(MMPermissions::PRIVATE).then(|| {
            // The link has the path's own bytes, which need not be UTF-8.
            let path = fs::read_link(&link).unwrap_or_else(|_| shown.clone());
            let file = open_mapped(id, &link, &path);
            (path, file)
        })
    }

    /// The binary whose code the mapping is a copy of, and its bias. That is the executable, or a
    /// binary whose other segments lie next to the mapping.
    fn original_of(&self, map: &MemoryMap, binaries: &mut Binaries) -> Option<(BinaryId, u64)> {
        if matches!(map.pathname, MMapPath::Vdso | MMapPath::Vsyscall) {
            return None;
        }
        let (copy, start) = (addresses(map), self.image.start_of_code());
        let (before, after) =
            self.maps.split_at(self.maps.partition_point(|it| it.address < map.address));
        let is_file = |other: &&MemoryMap| other.inode != 0 && other.inode != map.inode;
        let neighbours = [
            before
                .iter()
                .rfind(is_file)
                .filter(|it| copy.start.saturating_sub(it.address.1) <= LARGEST_GAP),
            after
                .iter()
                .find(is_file)
                .filter(|it| it.address.0.saturating_sub(copy.end) <= LARGEST_GAP),
        ];
        let neighbours = neighbours
            .into_iter()
            .flatten()
            .filter_map(|it| Some((self.open(it)?.1.ok()?, Hint::Window(window(it)))));
        let executable = copy.contains(&start).then(|| proc::executable(self.thread.id)).flatten();
        let executable = executable.and_then(|path| open_mapped(self.thread.id, &path, &path).ok());
        let candidates =
            executable.map(|file| (file, Hint::StartOfCode(start))).into_iter().chain(neighbours);
        let is_binary = |file: &HeldFile| file.contents().is_ok_and(|it| it.elf().is_ok());
        candidates.filter(|(file, _)| is_binary(file)).find_map(|(file, hint)| {
            let memory = Memory::open(self.thread, &self.guarded).ok()?;
            let id = binaries.meet(&file.path.clone(), Ok(file));
            Some((id, remapped::bias(&binaries[id], &hint, &copy, &memory)?))
        })
    }
}

/// The process may be in a container, and its file may have been replaced since it started.
fn open_mapped(id: Pid, link: &Path, path: &Path) -> io::Result<HeldFile> {
    let below_root = path.strip_prefix("/").unwrap_or(path);
    let within = Path::new(&format!("/proc/{id}/root")).join(below_root);
    let file = HeldFile::open(&within).or_else(|error| match proc::executable(id) {
        Some(executable) if executable == path => {
            HeldFile::open(format!("/proc/{id}/exe").as_ref())
        }
        // This takes a privilege.
        _ => HeldFile::open(link).map_err(|_| error),
    })?;
    Ok(file.known_as(if path.exists() || !within.exists() { path.into() } else { within }))
}
