//! Where each process has its code, and where the profiled binary is among that.

use std::rc::Rc;
use std::time::{Duration, Instant};

use nix::unistd::Pid;
use rustc_hash::FxHashMap;

use crate::binary::Binary;
use crate::procfs::{self, Mapping};
use crate::replay::LayoutId;
use crate::tracer::Image;
use crate::vdso;

/// How long a library that is loaded or unloaded may go unnoticed.
const MAX_AGE: Duration = Duration::from_millis(20);

pub struct Layout {
    pub id: LayoutId,
    pub vdso: Option<u64>,
    /// In ascending order.
    mappings: Vec<Mapping>,
    /// For each mapping of the profiled binary, its distance from where it was linked.
    biases: Vec<Option<u64>>,
}

impl Layout {
    fn position(&self, address: u64) -> Option<usize> {
        let index = self.mappings.partition_point(|mapping| mapping.end <= address);
        (self.mappings.get(index)?.start <= address).then_some(index)
    }

    pub fn mapping(&self, address: u64) -> Option<&Mapping> {
        self.position(address).map(|index| &self.mappings[index])
    }

    /// The address as the profiled binary was linked, if it lies in that.
    pub fn in_binary(&self, address: u64) -> Option<u64> {
        self.biases[self.position(address)?].map(|bias| address.wrapping_sub(bias))
    }

    pub fn has_binary(&self) -> bool {
        self.biases.iter().any(Option::is_some)
    }
}

pub struct Layouts<'a> {
    binary: &'a Binary,
    recent: FxHashMap<Image, (Instant, Rc<Layout>)>,
    ids: FxHashMap<Vec<Mapping>, LayoutId>,
}

impl<'a> Layouts<'a> {
    pub fn new(binary: &'a Binary) -> Self {
        Self { binary, recent: FxHashMap::default(), ids: FxHashMap::default() }
    }

    pub fn get(&mut self, tid: Pid, image: Image) -> Rc<Layout> {
        self.recent.retain(|_, (expiry, _)| Instant::now() < *expiry);
        if let Some((_, layout)) = self.recent.get(&image) {
            return Rc::clone(layout);
        }
        let (binary, mappings) = (self.binary, procfs::code_mappings(tid));
        let bias = |mapping| binary.is_mapped_by(mapping).then(|| binary.segments.bias(mapping))?;
        let biases: Vec<_> = mappings.iter().map(bias).collect();
        let mut layout =
            Layout { id: LayoutId::default(), vdso: vdso::find(&mappings), mappings, biases };
        if layout.has_binary() {
            let new_id = LayoutId(self.ids.len());
            layout.id = *self.ids.entry(layout.mappings.clone()).or_insert(new_id);
        }
        let layout = Rc::new(layout);
        self.recent.insert(image, (Instant::now() + MAX_AGE, Rc::clone(&layout)));
        layout
    }

    /// For a process that turns out to run code that its layout lacks.
    pub fn forget(&mut self, image: Image) {
        self.recent.remove(&image);
    }
}
