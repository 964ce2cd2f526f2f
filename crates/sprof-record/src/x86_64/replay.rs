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
mod gather;
mod generated;
mod memory;
mod state;
#[cfg(test)]
mod tests;
mod trace;
mod translate;
mod vectors;

use std::io;
use std::ops::Range;
use std::time::Duration;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::linux::clock::{self, Allowance};
use crate::linux::memory::{PAGE_SIZE, Source};
use arena::Arena;
use assembler::CodeAddress;
use classify::Repeat;
use gather::Gather;
use generated::GeneratedCode;
use memory::{Padded, Pages};
pub use state::{Registers, VECTOR_STATE_SIZE};
pub use trace::{Block, BlockId, Ending, Step};
use translate::{Exit, Translation, Translator};
use vectors::Vectors;

/// Each new process has its code at other addresses, and needs translations of its own.
const MAX_LAYOUTS: usize = 8;
/// So many blocks take a few megabytes.
const FEW_BLOCKS: usize = 1 << 14;

/// Equal for processes that have the same code at the same addresses, which share translations.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct LayoutId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Code {
    /// It stays as it is for as long as the layout does.
    Fixed,
    /// The program may change it at any time, as a just-in-time compiler does.
    Generated,
}

/// The process that a replay reads.
pub struct Guest<'a> {
    pub memory: &'a dyn Source,
    pub layout: LayoutId,
    pub code_at: &'a dyn Fn(u64) -> Option<Code>,
}

pub struct Limit {
    /// The length that the trace may reach.
    pub steps: usize,
    /// The translation of new code is not charged to this.
    pub time: Allowance,
}

impl Limit {
    pub fn new(steps: usize, time: Duration) -> Self {
        Self { steps, time: Allowance::new(time) }
    }
}

/// Why a replay is over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// It has used up its steps, its time or its room.
    Limit,
    SystemCall,
    /// It has come to something else that only the real thread can do.
    Obstacle,
}

pub struct Replayer {
    arena: Arena,
    translator: Translator,
    translations: FxHashMap<(LayoutId, u64), Translation>,
    generated: GeneratedCode,
    pages: Pages,
    layout: LayoutId,
    /// All that have translations.
    layouts: FxHashSet<LayoutId>,
}

impl Replayer {
    pub fn new() -> io::Result<Self> {
        Ok(Self {
            arena: Arena::new()?,
            translator: Translator::default(),
            translations: FxHashMap::default(),
            generated: GeneratedCode::default(),
            pages: Pages::new(),
            layout: LayoutId::default(),
            layouts: FxHashSet::default(),
        })
    }

    /// The blocks that steps refer to. An id keeps its meaning until `make_room` takes it.
    pub fn blocks(&self) -> &[Block] {
        &self.translator.blocks
    }

    /// How many pages the last replay touched that most replays do not.
    pub fn unusual_pages(&self) -> usize {
        self.pages.unusual()
    }

    /// The general registers at the end of the last replay.
    pub fn general(&mut self) -> [u64; 16] {
        *self.arena.general()
    }

    /// Appends to `trace` the blocks that a thread in this state is about to run.
    pub fn run(
        &mut self,
        guest: &Guest,
        start: &Registers,
        limit: &mut Limit,
        trace: &mut Vec<Step>,
    ) -> End {
        self.pages.clear(&mut self.arena);
        self.generated.distrust(&mut self.arena);
        if std::mem::replace(&mut self.layout, guest.layout) != guest.layout {
            self.arena.forget_targets();
            self.layouts.insert(guest.layout);
        }
        let is_long = limit.steps > state::LOG_LENGTH;
        if is_long {
            self.pages.prefetch(guest.memory);
        }
        self.arena.load(start);
        let end = self.run_from(guest, start.rip, limit, trace);
        if is_long {
            self.pages.remember_use();
        }
        end
    }

    /// Goes on with a replay that has ended at a system call, as if that had given `result`.
    pub fn run_after_call(
        &mut self,
        guest: &Guest,
        result: u64,
        limit: &mut Limit,
        trace: &mut Vec<Step>,
    ) -> End {
        let Some(last) = trace.last() else { return End::Obstacle };
        self.arena.general()[iced_x86::Register::RAX.number()] = result;
        self.run_from(guest, self.blocks()[last.block.index()].end, limit, trace)
    }

    fn run_from(
        &mut self,
        guest: &Guest,
        address: u64,
        limit: &mut Limit,
        trace: &mut Vec<Step>,
    ) -> End {
        let Limit { steps, time } = limit;
        let mut next = self.translation(guest, address, time).map(|to| to.entry);
        while let Some(entry) = next {
            let exit = self.arena.enter(entry, steps.saturating_sub(trace.len()), trace);
            if trace.len() >= *steps || time.is_spent() {
                return End::Limit;
            }
            next = match exit {
                arena::Exit::Stuck => None,
                arena::Exit::SystemCall => return End::SystemCall,
                arena::Exit::UnknownTarget(target) => self.find_target(guest, target, time),
                arena::Exit::Numbered(number) => {
                    self.serve(guest, self.translator.exits[number], time)
                }
            };
        }
        let is_full = self.pages.is_full() || !self.arena.has_room();
        if is_full || time.is_spent() { End::Limit } else { End::Obstacle }
    }

    /// Forgets all blocks if no more can be translated, or if most are likely to be of processes
    /// that have ended. Returns whether it did.
    pub fn make_room(&mut self) -> bool {
        let is_cluttered = self.layouts.len() > MAX_LAYOUTS && self.blocks().len() > FEW_BLOCKS;
        let is_full = is_cluttered || !self.arena.has_room();
        if is_full {
            self.arena.discard_code();
            self.translator = Translator::default();
            self.translations.clear();
            self.layouts.clear();
            self.generated = GeneratedCode::default();
        }
        is_full
    }

    fn find_target(
        &mut self,
        guest: &Guest,
        target: u64,
        time: &mut Allowance,
    ) -> Option<CodeAddress> {
        let translation = self.translation(guest, target, time)?;
        self.arena.remember_target(target, translation.checked_entry);
        Some(translation.entry)
    }

    /// Does what translated code came out for, and returns where it goes on.
    fn serve(&mut self, guest: &Guest, exit: Exit, time: &mut Allowance) -> Option<CodeAddress> {
        match exit {
            Exit::LogFull { resume } => Some(resume),
            Exit::Unlinked { target, jump_end, stub } => {
                let entry = self.translation(guest, target, time)?.entry;
                self.generated.on_link(target, jump_end, stub);
                self.arena.redirect(jump_end, entry);
                Some(entry)
            }
            Exit::PageMissing { pointer, size, is_masked, resume } => {
                let address = self.arena.missing_address();
                let memory = if is_masked { &Padded(guest.memory) } else { guest.memory };
                let copy = self.pages.get(memory, &mut self.arena, address, size)?;
                self.arena.general()[pointer.number()] = copy.as_mut_ptr() as u64;
                Some(resume)
            }
            Exit::Gather { operation, resume } => self.gather(guest, operation).map(|()| resume),
            Exit::Repeat { operation, resume } => {
                self.repeat(guest, operation, time).map(|()| resume)
            }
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
        if let Some(checked) = self.generated.checked(address) {
            return Some(checked);
        }
        let code = (guest.code_at)(address).filter(|_| self.arena.has_room())?;
        let began = clock::thread_time();
        let mut bytes = [0; decode::MAX_BLOCK_BYTES];
        let length = guest.memory.read(address, &mut bytes);
        // The process has died, which must not mar the translations that others share with it.
        let bytes = Some(&bytes[..length]).filter(|bytes| !bytes.is_empty())?;
        let mut translate = || self.translator.translate(&mut self.arena, address, bytes);
        let translation = match code {
            Code::Fixed => *self.translations.entry((guest.layout, address)).or_insert(translate()),
            Code::Generated => self.generated.check(address, bytes, translate),
        };
        // Otherwise traces would tend to end just where they reach code that rarely runs.
        time.extend(clock::thread_time() - began);
        Some(translation)
    }

    fn gather(&mut self, guest: &Guest, operation: Gather) -> Option<()> {
        let Self { pages, arena, .. } = self;
        let (general, mut image) = (*arena.general(), *arena.vector());
        operation.run(general, &mut Vectors::new(&mut image), |address, element| {
            let copy = pages.get(guest.memory, arena, address, element.len())?;
            match operation.is_scatter {
                true => copy.copy_from_slice(element),
                false => element.copy_from_slice(copy),
            }
            Some(())
        })?;
        *arena.vector() = image;
        Some(())
    }

    /// Carries out `rep movs` or `rep stos`, which may be for megabytes, while there is time.
    fn repeat(&mut self, guest: &Guest, operation: Repeat, time: &mut Allowance) -> Option<()> {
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
            if time.is_spent() {
                return None;
            }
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
