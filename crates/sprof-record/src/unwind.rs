//! Finds the callers of a stopped thread in `.eh_frame`, so that no frame pointers are needed.

use std::fs;
use std::path::{Path, PathBuf};

use gimli::{
    BaseAddresses, CfaRule, EhFrame, EhFrameHdr, LittleEndian, RegisterRule, UnwindContext,
    UnwindSection, X86_64,
};
use object::read::elf::ElfFile64;
use object::{Object, ObjectSection};
use rustc_hash::FxHashMap;

use crate::binary::Segments;
use crate::layout::Layout;
use crate::replay::{Registers, Source};

const MAX_DEPTH: usize = 64;

#[derive(Default)]
pub struct Unwinder {
    tables: FxHashMap<PathBuf, Option<Tables>>,
    context: Box<UnwindContext<usize>>,
}

#[derive(Clone, Copy)]
struct Frame {
    /// An address within the instruction that the frame is at.
    address: u64,
    rsp: u64,
    rbp: u64,
}

impl Unwinder {
    /// The return addresses, innermost first, as far as they can be found.
    pub fn callers(&mut self, memory: &dyn Source, layout: &Layout, at: &Registers) -> Vec<u64> {
        use iced_x86::Register::{RBP, RSP};
        let [rsp, rbp] = [RSP, RBP].map(|register| at.general[register.number()]);
        let innermost = Frame { address: at.rip, rsp, rbp };
        std::iter::successors(Some(innermost), |frame| self.caller(memory, layout, frame))
            .skip(1)
            .take(MAX_DEPTH)
            .map(|frame| frame.address + 1)
            .collect()
    }

    fn caller(&mut self, memory: &dyn Source, layout: &Layout, frame: &Frame) -> Option<Frame> {
        let mapping = layout.mapping(frame.address)?;
        let tables = self.tables.entry(mapping.path.clone());
        let tables = tables.or_insert_with(|| Tables::read(&mapping.path)).as_ref()?;
        let address = frame.address.wrapping_sub(tables.segments.bias(mapping)?);

        let index = EhFrameHdr::new(&tables.index, LittleEndian).parse(&tables.bases, 8).ok()?;
        let frames = EhFrame::new(&tables.frames, LittleEndian);
        let (bases, context) = (&tables.bases, &mut self.context);
        let table = index.table()?;
        let row = table
            .unwind_info_for_address(&frames, bases, context, address, EhFrame::cie_from_offset)
            .ok()?;
        let rsp = match *row.cfa() {
            CfaRule::RegisterAndOffset { register: X86_64::RSP, offset } => {
                frame.rsp.checked_add_signed(offset)?
            }
            CfaRule::RegisterAndOffset { register: X86_64::RBP, offset } => {
                frame.rbp.checked_add_signed(offset)?
            }
            _ => return None,
        };
        let saved = |register| match row.register(register) {
            RegisterRule::Offset(offset) => memory.word(rsp.checked_add_signed(offset)?),
            _ => None,
        };
        let address = saved(X86_64::RA)?.checked_sub(1)?;
        Some(Frame { address, rsp, rbp: saved(X86_64::RBP).unwrap_or(frame.rbp) })
    }
}

struct Tables {
    segments: Segments,
    bases: BaseAddresses,
    index: Vec<u8>,
    frames: Vec<u8>,
}

impl Tables {
    fn read(path: &Path) -> Option<Self> {
        let bytes = fs::read(path).ok()?;
        let file = ElfFile64::parse(&*bytes).ok()?;
        let index = file.section_by_name(".eh_frame_hdr")?;
        let frames = file.section_by_name(".eh_frame")?;
        Some(Self {
            segments: Segments::of(&file),
            bases: BaseAddresses::default()
                .set_eh_frame_hdr(index.address())
                .set_eh_frame(frames.address()),
            index: index.data().ok()?.to_vec(),
            frames: frames.data().ok()?.to_vec(),
        })
    }
}
