//! The memory that translated code lives in and works on.
//!
//! The arena lies in the lowest 2 GiB, so that code can address all of it without a register:
//! while it runs, all sixteen hold the guest's values, the stack pointer included.

#![allow(unsafe_code)]

mod faults;

use std::io;
use std::num::NonZeroUsize;
use std::ptr::NonNull;

use nix::sys::mman::{MapFlags, ProtFlags, mmap_anonymous, munmap};
use rustc_hash::FxHashSet;

use super::assembler::{Assembler, CodeAddress};
use super::gates::{Landmarks, write_gates};
use super::state::{
    LOG_LENGTH, PAGE_SIZE, PAGE_TABLE_LENGTH, PageEntry, Registers, STUCK, SYSTEM_CALL, State,
    UNKNOWN_TARGET, VECTOR_COMPONENTS, VECTOR_STATE_SIZE, XSAVE_COMPONENTS,
};
use super::trace::Step;

/// For each of the two kinds of code.
const CODE_SIZE: u32 = 48 << 20;
/// More than the translation of any block takes.
const CODE_RESERVE: u32 = 64 << 10;
const ARENA_SIZE: usize = size_of::<State>() + 2 * CODE_SIZE as usize;

const XSAVE_MXCSR: usize = 24;
const DEFAULT_MXCSR: u32 = 0x1f80;
const ARITHMETIC_FLAGS: u64 = 0x8d5;

pub enum Exit {
    /// At an instruction that cannot be replayed, or that faulted.
    Stuck,
    SystemCall,
    UnknownTarget(u64),
    Numbered(usize),
}

pub struct Arena {
    state: NonNull<State>,
    pub landmarks: Landmarks,
    /// The next free addresses, for code that usually runs and for code that rarely does.
    free: [CodeAddress; 2],
    known_targets: FxHashSet<u16>,
}

// SAFETY: the arena owns its mapping, and `load` prepares each thread that is to run code in it.
unsafe impl Send for Arena {}

impl Arena {
    pub fn new() -> io::Result<Self> {
        if !is_x86_feature_detected!("xsave") {
            return Err(io::Error::other("the processor lacks the xsave instruction"));
        }
        let size = const { NonZeroUsize::new(ARENA_SIZE).unwrap() };
        let access = ProtFlags::PROT_READ | ProtFlags::PROT_WRITE | ProtFlags::PROT_EXEC;
        let flags = MapFlags::MAP_PRIVATE | MapFlags::MAP_32BIT | MapFlags::MAP_NORESERVE;
        // SAFETY: a new mapping at an address of the kernel's choice disturbs nothing.
        let state = unsafe { mmap_anonymous(None, size, access, flags) }?.cast::<State>();
        let landmarks = Landmarks { state: state.as_ptr() as u32, ..Landmarks::default() };
        let mut arena =
            Self { state, landmarks, free: [0; 2], known_targets: FxHashSet::default() };
        arena.discard_code();
        faults::install_handler()?;

        let unknown_target = arena.landmarks.unknown_target;
        let state = arena.state();
        state.targets.fill(unknown_target);
        state.host_vector[XSAVE_MXCSR..][..4].copy_from_slice(&DEFAULT_MXCSR.to_le_bytes());
        (0..PAGE_TABLE_LENGTH).for_each(|slot| arena.forget_page((slot * PAGE_SIZE) as u64));
        Ok(arena)
    }

    fn state(&mut self) -> &mut State {
        // SAFETY: the mapping starts with a `State`, for which all bits are valid. Translated
        // code runs only within `enter`, which also takes `self` exclusively.
        unsafe { self.state.as_mut() }
    }

    /// Has to come before `enter`, on the same thread.
    pub fn load(&mut self, registers: &Registers) {
        let code = self.code_start();
        faults::guard_this_thread(code..code + 2 * CODE_SIZE, self.landmarks.stuck);
        let state = self.state();
        state.general = registers.general;
        state.flags = registers.flags & ARITHMETIC_FLAGS;
        state.fs_base = registers.fs_base;
        state.vector = registers.vector;
        state.vector[XSAVE_COMPONENTS] &= VECTOR_COMPONENTS as u8;
        state.vector[XSAVE_COMPONENTS + 1..][..63].fill(0);
    }

    pub fn general(&mut self) -> &mut [u64; 16] {
        &mut self.state().general
    }

    pub fn vector(&mut self) -> &mut [u8; VECTOR_STATE_SIZE] {
        &mut self.state().vector
    }

    pub fn missing_address(&mut self) -> u64 {
        self.state().missing_address
    }

    /// Runs translated code for at most `steps` blocks, and appends those to `trace`.
    pub fn enter(&mut self, entry: CodeAddress, steps: usize, trace: &mut Vec<Step>) -> Exit {
        let room = steps.min(LOG_LENGTH);
        self.state().log_room = room as u64;
        self.state().entry = entry.into();
        // SAFETY: `write_gates` put a function of this type there. The translations that it leads
        // to hold only instructions that `classify` lets through, address no memory but the state
        // and the copies of pages, and end in `leave`, as do their faults. Every block takes a
        // step, so the log's room bounds the run.
        unsafe {
            std::mem::transmute::<usize, extern "sysv64" fn()>(self.landmarks.enter as usize)();
        }
        let state = self.state();
        trace.extend(state.log[state.log_room as usize..room].iter().rev());
        match state.exit {
            STUCK => Exit::Stuck,
            SYSTEM_CALL => Exit::SystemCall,
            UNKNOWN_TARGET => Exit::UnknownTarget(state.value),
            number => Exit::Numbered(number as usize),
        }
    }

    pub fn remember_page(&mut self, page: u64, copy: u64) {
        self.state().pages[page as usize / PAGE_SIZE % PAGE_TABLE_LENGTH] =
            PageEntry { page, copy };
    }

    pub fn forget_page(&mut self, page: u64) {
        // No address within the neighbouring page leads to this slot, so it never matches.
        self.state().pages[page as usize / PAGE_SIZE % PAGE_TABLE_LENGTH].page =
            page ^ PAGE_SIZE as u64;
    }

    pub fn remember_target(&mut self, target: u64, checked_entry: CodeAddress) {
        self.state().targets[usize::from(target as u16)] = checked_entry;
        self.known_targets.insert(target as u16);
    }

    pub fn forget_target(&mut self, target: u64) {
        self.remember_target(target, self.landmarks.unknown_target);
    }

    pub fn forget_targets(&mut self) {
        for slot in std::mem::take(&mut self.known_targets) {
            self.state().targets[usize::from(slot)] = self.landmarks.unknown_target;
        }
    }

    fn code_start(&self) -> CodeAddress {
        self.landmarks.state + size_of::<State>() as u32
    }

    pub fn has_room(&self) -> bool {
        let [hot, cold] = self.free.map(|free| free - self.code_start() + CODE_RESERVE);
        hot < CODE_SIZE && cold < 2 * CODE_SIZE
    }

    #[cfg(test)]
    pub fn use_up_room(&mut self) {
        self.free[0] = self.code_start() + CODE_SIZE;
    }

    pub fn discard_code(&mut self) {
        self.free = [self.code_start(), self.code_start() + CODE_SIZE];
        let [mut hot, cold] = self.assemblers();
        write_gates(&mut hot, &mut self.landmarks).expect("the gates are fixed code");
        self.commit([hot, cold]);
        self.forget_targets();
    }

    /// Assemblers for the code that usually runs and for the code that rarely does.
    pub fn assemblers(&self) -> [Assembler; 2] {
        self.free.map(Assembler::new)
    }

    pub fn commit(&mut self, assemblers: [Assembler; 2]) {
        self.free = assemblers.map(|assembler| {
            let (start, code) = assembler.finish();
            self.write_code(start, &code);
            start + code.len() as u32
        });
    }

    /// Points the jump that ends at `jump_end` to `target`.
    pub fn redirect(&mut self, jump_end: CodeAddress, target: CodeAddress) {
        self.write_code(jump_end - 4, &target.wrapping_sub(jump_end).to_le_bytes());
    }

    fn write_code(&mut self, address: CodeAddress, code: &[u8]) {
        let start = (address - self.landmarks.state) as usize;
        assert!(start >= size_of::<State>() && start + code.len() <= ARENA_SIZE);
        // SAFETY: the range is within the mapping, and nothing runs or borrows it now.
        unsafe {
            self.state.cast::<u8>().add(start).copy_from(NonNull::from(code).cast(), code.len())
        }
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        // SAFETY: `new` made this mapping, and nothing refers to it any more.
        let _ = unsafe { munmap(self.state.cast(), ARENA_SIZE) };
    }
}
