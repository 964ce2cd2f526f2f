//! Where each process has its code, and which binaries that comes from.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;
use std::{fs, io};

use nix::unistd::Pid;
use procfs::process::{MMPermissions, MMapPath, MemoryMap, Stat};
use rustc_hash::FxHashMap;

use crate::binaries::{Binaries, BinaryId, Place};
use crate::binary::{HeldFile, Window};
use crate::proc::{self, Thread};
use crate::replay::{Code, LayoutId};

/// A layout is trusted for this many times as long as it took to read, which bounds that cost.
const LIFETIME: u32 = 20;
/// Bounds the memory for the layouts of processes that have ended.
const MAX_LAYOUTS: usize = 512;

/// A process between two calls of `exec`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Image(Pid, [u64; 3]);

impl Image {
    pub fn new(thread: Thread, stat: &Stat) -> Self {
        Self(thread.process, [stat.startcode, stat.endcode, stat.startstack])
    }

    /// An address in the executable.
    pub fn start_of_code(self) -> u64 {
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
    /// What the above was made of.
    maps: Vec<MemoryMap>,
}

impl Layout {
    pub fn mapping(&self, address: u64) -> Option<&Mapping> {
        let index = self.mappings.partition_point(|it| it.window.addresses.end <= address);
        self.mappings.get(index).filter(|it| it.window.addresses.start <= address)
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
}

impl Layouts {
    pub fn get(&mut self, thread: Thread, image: Image, binaries: &mut Binaries) -> Arc<Layout> {
        let (began, earlier) = (Instant::now(), self.recent.get(&image));
        if let Some((_, layout)) = earlier.filter(|(expiry, _)| began < *expiry) {
            return Arc::clone(layout);
        }
        let mut maps = proc::maps(thread.id);
        maps.retain(|map| map.perms.contains(MMPermissions::EXECUTE));
        let expiry = began + began.elapsed() * LIFETIME;
        let layout = match earlier {
            Some((_, layout)) if layout.maps == maps => Arc::clone(layout),
            _ => Arc::new(self.build(thread, maps, binaries)),
        };
        self.recent.insert(image, (expiry, Arc::clone(&layout)));
        layout
    }

    fn build(&mut self, thread: Thread, maps: Vec<MemoryMap>, binaries: &mut Binaries) -> Layout {
        if self.recent.len().max(self.ids.len()) >= MAX_LAYOUTS {
            self.recent.clear();
            self.ids.clear();
        }
        let unplaced: Vec<_> = maps.iter().map(|map| mapping(thread, map, binaries)).collect();
        let bias = |mapping: &Mapping| {
            let of_file = unplaced.iter().filter(|other| other.binary == mapping.binary);
            let segments = binaries[mapping.binary?].segments.as_ref()?;
            segments.bias(&mapping.window, &Vec::from_iter(of_file.map(|other| &other.window)))
        };
        let mappings =
            Vec::from_iter(unplaced.iter().map(|it| Mapping { bias: bias(it), ..it.clone() }));
        // Generated code comes and goes, and its translations are checked at each use.
        let lasting = mappings.iter().filter(|it| it.code == Code::Fixed || it.bias.is_some());
        self.next_id += 1;
        let is_profiled = |it: &Mapping| it.binary.and_then(|id| binaries.profiled(id)).is_some();
        Layout {
            id: *self.ids.entry(lasting.cloned().collect()).or_insert(LayoutId(self.next_id)),
            vdso: crate::vdso::find(&maps),
            has_profiled_binary: mappings.iter().any(is_profiled),
            mappings,
            maps,
        }
    }

    /// For a process that turns out to run code that its layout lacks.
    pub fn forget(&mut self, image: Image) {
        self.recent.remove(&image);
    }
}

fn mapping(thread: Thread, map: &MemoryMap, binaries: &mut Binaries) -> Mapping {
    let (start, end) = map.address;
    let is_private = map.perms.contains(MMPermissions::PRIVATE);
    let binary = match &map.pathname {
        MMapPath::Path(shown) if is_private => {
            let link = PathBuf::from(format!("/proc/{}/map_files/{start:x}-{end:x}", thread.id));
            // The link has the path's own bytes, which need not be UTF-8.
            let path = fs::read_link(&link).unwrap_or_else(|_| shown.clone());
            Some(binaries.meet(&path, open_mapped(thread.id, &link, &path)))
        }
        _ => None,
    };
    let is_fixed = (binary.is_some() || map.pathname == MMapPath::Vdso)
        && !map.perms.contains(MMPermissions::WRITE);
    Mapping {
        window: Window { addresses: start..end, offset: map.offset },
        code: if is_fixed { Code::Fixed } else { Code::Generated },
        binary,
        bias: None,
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
