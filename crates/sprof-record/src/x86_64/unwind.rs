//! Finds the callers of a stopped thread in `.eh_frame`, so that no frame pointers are needed.

use std::ops::Range;
use std::sync::Arc;

use framehop::x86_64::{CacheX86_64, UnwindRegsX86_64, UnwinderX86_64};
use framehop::{ExplicitModuleSectionInfo, Unwinder as _};
use iced_x86::Register::{RBP, RSP};
use object::{Object, ObjectSection};
use rustc_hash::FxHashMap;
use sprof_symbolize::{Binaries, BinaryId, Entry};

use super::replay::{LayoutId, Registers};
use crate::linux::memory::Source;

const MAX_DEPTH: usize = 128;

type Tables = ExplicitModuleSectionInfo<Arc<[u8]>>;

/// Where a process has the code of a binary.
pub struct Module {
    pub binary: BinaryId,
    pub addresses: Range<u64>,
    pub bias: u64,
}

#[derive(Default)]
pub struct Unwinder {
    tables: FxHashMap<BinaryId, Option<Tables>>,
    /// That of the process which was last unwound.
    current: Option<(LayoutId, UnwinderX86_64<Arc<[u8]>>)>,
    cache: CacheX86_64,
}

impl Unwinder {
    /// Has to come before `callers`, for each binary of the process.
    pub fn read_tables(&mut self, binary: BinaryId, binaries: &Binaries) {
        self.tables.entry(binary).or_insert_with(|| read(&binaries[binary]));
    }

    /// The return addresses, innermost first, as far as they can be found.
    pub fn callers(
        &mut self,
        memory: &dyn Source,
        layout: LayoutId,
        modules: impl Iterator<Item = Module>,
        at: &Registers,
    ) -> Vec<u64> {
        let current = self.current.take().filter(|(id, _)| *id == layout);
        let current = current.unwrap_or_else(|| (layout, self.for_modules(modules)));
        let (_, unwinder) = self.current.insert(current);

        let [rsp, rbp] = [RSP, RBP].map(|register| at.general[register.number()]);
        let mut read = |address| memory.word(address).ok_or(());
        let registers = UnwindRegsX86_64::new(at.rip, rsp, rbp);
        let mut frames = unwinder.iter_frames(at.rip, registers, &mut self.cache, &mut read);
        let addresses = std::iter::from_fn(|| Some(frames.next().ok()??.address()));
        addresses.skip(1).take(MAX_DEPTH).collect()
    }

    fn for_modules(&self, modules: impl Iterator<Item = Module>) -> UnwinderX86_64<Arc<[u8]>> {
        let mut unwinder = UnwinderX86_64::new();
        for Module { binary, addresses, bias } in modules {
            if let Some(Some(tables)) = self.tables.get(&binary) {
                unwinder.add_module(framehop::Module::new(
                    String::new(),
                    addresses,
                    bias,
                    tables.clone(),
                ));
            }
        }
        unwinder
    }
}

fn read(entry: &Entry) -> Option<Tables> {
    let contents = entry.contents().ok()?;
    let file = contents.elf().ok()?;
    let section = |name| {
        let section = file.section_by_name(name)?;
        let addresses = section.address()..section.address().checked_add(section.size())?;
        Some((addresses, Arc::from(section.data().ok()?)))
    };
    let (eh_frame_svma, eh_frame) = section(".eh_frame").unzip();
    let (eh_frame_hdr_svma, eh_frame_hdr) = section(".eh_frame_hdr").unzip();
    Some(Tables { eh_frame_svma, eh_frame, eh_frame_hdr_svma, eh_frame_hdr, ..Tables::default() })
}
