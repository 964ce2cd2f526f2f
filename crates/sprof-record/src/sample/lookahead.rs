//! Finds out what a held thread will run next.

use std::io;
use std::sync::Arc;

use super::layout::{Image, Layout};
use crate::linux::memory::Memory;
use crate::linux::proc::Thread;
use crate::linux::vdso::WithClock;
use crate::x86_64::registers::{SystemCall, ThreadState};
use crate::x86_64::replay::{Code, End, Guest, Limit, Registers, Replayer, Step};

/// A held thread that is fit to be replayed.
pub struct Subject {
    pub thread: Thread,
    pub layout: Arc<Layout>,
    pub memory: WithClock<Memory>,
}

impl Subject {
    /// `layout` is that of `image`, which a call of `exec` may have ended since.
    pub fn new(thread: Thread, image: Image, layout: &Arc<Layout>) -> Option<Self> {
        let memory = Memory::open(thread, &layout.guarded).ok()?;
        let memory = WithClock { memory, vdso: layout.vdso };
        let is_current = Image::new(thread, &thread.stat()?) == image;
        is_current.then(|| Self { thread, layout: Arc::clone(layout), memory })
    }

    pub fn registers(&self, state: ThreadState) -> Option<Registers> {
        state.complete(self.thread.id)
    }

    fn as_guest<T>(&self, run: impl FnOnce(&Guest) -> T) -> T {
        let code_at = |address| -> Option<Code> { Some(self.layout.mapping(address)?.code) };
        run(&Guest { memory: &self.memory, layout: self.layout.id, code_at: &code_at })
    }
}

pub struct Lookahead {
    pub replayer: Replayer,
}

impl Lookahead {
    pub fn new() -> io::Result<Self> {
        Ok(Self { replayer: Replayer::new()? })
    }

    /// Appends to `trace` the steps of the subject from `start` on.
    pub fn replay(
        &mut self,
        subject: &Subject,
        start: &Registers,
        limit: &mut Limit,
        trace: &mut Vec<Step>,
    ) -> End {
        subject.as_guest(|guest| self.replayer.run(guest, start, limit, trace))
    }

    /// The system call at which the last replay ended.
    pub fn system_call(&mut self) -> SystemCall {
        SystemCall::about_to_be_made(self.replayer.general())
    }

    /// Goes on as if that call had given `result`.
    pub fn skip_call(
        &mut self,
        subject: &Subject,
        result: u64,
        limit: &mut Limit,
        trace: &mut Vec<Step>,
    ) -> End {
        subject.as_guest(|guest| self.replayer.run_after_call(guest, result, limit, trace))
    }

    /// The address after the last instruction of `trace`.
    pub fn end_of(&self, trace: &[Step]) -> Option<u64> {
        Some(self.replayer.blocks()[trace.last()?.block.index()].end)
    }

    pub fn instructions(&self, trace: &[Step]) -> u64 {
        let blocks = self.replayer.blocks();
        trace.iter().map(|step| u64::from(blocks[step.block.index()].instructions)).sum()
    }
}
