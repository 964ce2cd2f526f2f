//! Finds out what a stopped thread will do next, without touching it.
//!
//! The thread's code is translated block by block and runs in this process, on copies of the
//! thread's registers and of the pages that it reads. Nothing is ever written back, so a mistake
//! here can spoil a sample but not the program. The processor does the arithmetic, which covers
//! every vector extension; the translation only redirects memory operands and branches.

mod arena;
mod assembler;
mod classify;
mod decode;
mod gates;
mod memory;
mod state;
#[cfg(test)]
mod tests;
mod translate;

use std::io;
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::clock::{self, Allowance};
use arena::Arena;
use assembler::CodeAddress;
use classify::Repeat;
pub use memory::Source;
use memory::{PAGE_SIZE, Pages};
pub use state::VECTOR_STATE_SIZE;
use translate::{Exit, Translation, Translator};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct BlockId(u32);

impl BlockId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone)]
pub struct Registers {
    /// In the order of their encoding.
    pub general: [u64; 16],
    pub rip: u64,
    pub flags: u64,
    pub fs_base: u64,
    /// In the standard format of `xsave`.
    pub vector: [u8; VECTOR_STATE_SIZE],
}

/// The entry into a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Step {
    pub block: BlockId,
    /// A digest of the general registers, which tells one turn of a loop from another.
    pub digest: u32,
}

/// Instructions that run in a row.
#[derive(Clone, Copy, Debug)]
pub struct Block {
    pub start: u64,
    /// The address of the last instruction.
    pub last: u64,
    pub end: u64,
    pub instructions: u32,
    pub ending: Ending,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Call,
    Return,
    SystemCall,
    Other,
}

/// Equal for processes that have the same code at the same addresses, which share translations.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct LayoutId(pub usize);

/// The process that a replay reads.
pub struct Guest<'a> {
    pub memory: &'a dyn Source,
    pub layout: LayoutId,
    /// Whether an address holds code that does not change.
    pub is_code: &'a dyn Fn(u64) -> bool,
}

pub struct Limit {
    /// The length that the trace may reach.
    pub steps: usize,
    /// The translation of new code is not charged to this.
    pub time: Allowance,
}

pub struct Replayer {
    arena: Arena,
    translator: Translator,
    translations: FxHashMap<(LayoutId, u64), Translation>,
    pages: Pages,
    layout: LayoutId,
}

impl Replayer {
    pub fn new() -> io::Result<Self> {
        Ok(Self {
            arena: Arena::new()?,
            translator: Translator::default(),
            translations: FxHashMap::default(),
            pages: Pages::new(),
            layout: LayoutId::default(),
        })
    }

    /// The blocks that steps refer to. An id keeps its meaning until `make_room` takes it.
    pub fn blocks(&self) -> &[Block] {
        &self.translator.blocks
    }

    /// How many pages the last replay touched.
    pub fn pages_touched(&self) -> usize {
        self.pages.len()
    }

    /// Appends to `trace` the blocks that a thread in this state is about to run.
    ///
    /// The trace ends at the limit, or earlier at something that only the real thread can do,
    /// such as a system call.
    pub fn run(
        &mut self,
        guest: &Guest,
        start: &Registers,
        limit: &mut Limit,
        trace: &mut Vec<Step>,
    ) {
        self.pages.clear(&mut self.arena);
        if std::mem::replace(&mut self.layout, guest.layout) != guest.layout {
            self.arena.forget_targets();
        }
        self.arena.load(start);
        let Limit { steps, time } = limit;
        let mut next = self.translation(guest, start.rip, time).map(|to| to.entry);
        while let Some(entry) = next {
            let exit = self.arena.enter(entry, steps.saturating_sub(trace.len()), trace);
            if trace.len() >= *steps || time.is_spent() {
                break;
            }
            next = self.serve(guest, exit, time);
        }
    }

    /// Forgets all blocks if no more can be translated, and returns whether it did.
    pub fn make_room(&mut self) -> bool {
        let is_full = !self.arena.has_room();
        if is_full {
            self.arena.discard_code();
            self.translator = Translator::default();
            self.translations.clear();
        }
        is_full
    }

    /// Does what translated code came out for, and returns where it goes on.
    fn serve(
        &mut self,
        guest: &Guest,
        exit: arena::Exit,
        time: &mut Allowance,
    ) -> Option<CodeAddress> {
        let exit = match exit {
            arena::Exit::Stuck => return None,
            arena::Exit::UnknownTarget(target) => {
                let translation = self.translation(guest, target, time)?;
                self.arena.remember_target(target, translation.checked_entry);
                return Some(translation.entry);
            }
            arena::Exit::Numbered(number) => self.translator.exits[number],
        };
        match exit {
            Exit::LogFull { resume } => Some(resume),
            Exit::Unlinked { target, jump_end } => {
                let entry = self.translation(guest, target, time)?.entry;
                self.arena.redirect(jump_end, entry);
                Some(entry)
            }
            Exit::PageMissing { pointer, size, resume } => {
                let address = self.arena.missing_address();
                let copy = self.pages.get(guest.memory, &mut self.arena, address, size)?;
                self.arena.general()[pointer.number()] = copy.as_mut_ptr() as u64;
                Some(resume)
            }
            Exit::Repeat { operation, resume } => self.repeat(guest, operation).map(|()| resume),
        }
    }

    fn translation(
        &mut self,
        guest: &Guest,
        address: u64,
        time: &mut Allowance,
    ) -> Option<Translation> {
        if let Some(&known) = self.translations.get(&(guest.layout, address)) {
            return Some(known);
        }
        if !(guest.is_code)(address) || !self.arena.has_room() {
            return None;
        }
        let began = clock::thread_time();
        let mut bytes = [0; decode::MAX_BLOCK_BYTES];
        let length = guest.memory.read(address, &mut bytes);
        // The process has died, which must not mar the translations that others share with it.
        if length == 0 {
            return None;
        }
        let translation = self.translator.translate(&mut self.arena, address, &bytes[..length]);
        self.translations.insert((guest.layout, address), translation);
        // Otherwise traces would tend to end just where they reach code that rarely runs.
        time.extend(clock::thread_time() - began);
        Some(translation)
    }

    /// Carries out `rep movs` or `rep stos`.
    fn repeat(&mut self, guest: &Guest, operation: Repeat) -> Option<()> {
        use iced_x86::Register::{RAX, RCX, RDI, RSI};
        let [value, count, source, target] =
            [RAX, RCX, RSI, RDI].map(|register| self.arena.general()[register.number()]);
        let length = count.checked_mul(operation.element_size as u64)?;
        let source_range = source..source.checked_add(length)?;
        let target_end = target.checked_add(length)?;
        // Such a copy reads its own output, so that copying by pages would give another result.
        if operation.copies && source_range.contains(&target) {
            return None;
        }
        let mut buffer = [0; PAGE_SIZE];
        if !operation.copies {
            let element = &value.to_le_bytes()[..operation.element_size];
            buffer.chunks_mut(element.len()).for_each(|chunk| chunk.copy_from_slice(element));
        }
        for Range { start, end } in pieces(length) {
            let piece = &mut buffer[..(end - start) as usize];
            let Self { pages, arena, .. } = self;
            if operation.copies {
                piece.copy_from_slice(pages.get(
                    guest.memory,
                    arena,
                    source + start,
                    piece.len(),
                )?);
            }
            pages.get(guest.memory, arena, target + start, piece.len())?.copy_from_slice(piece);
        }
        let general = self.arena.general();
        general[RCX.number()] = 0;
        general[RDI.number()] = target_end;
        if operation.copies {
            general[RSI.number()] = source_range.end;
        }
        Some(())
    }
}

fn pieces(length: u64) -> impl Iterator<Item = Range<u64>> {
    (0..length)
        .step_by(PAGE_SIZE)
        .map(move |start| start..start + (length - start).min(PAGE_SIZE as u64))
}
