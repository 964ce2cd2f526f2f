//! Finds out what a held thread will run next.

use std::io;
use std::sync::Arc;

use nix::libc::user_regs_struct as Regs;

use crate::binaries::Binaries;
use crate::layout::{Image, Layout, Layouts};
use crate::proc::{Memory, Thread};
use crate::replay::{Guest, Limit, Registers, Replayer, Step};
use crate::tracer::registers;
use crate::vdso::WithClock;

/// A held thread that is fit to be replayed.
pub struct Subject {
    pub thread: Thread,
    pub layout: Arc<Layout>,
    pub registers: Registers,
}

impl Subject {
    /// The same thread at a later stop.
    pub fn moved_to(&self, regs: &Regs) -> Option<Self> {
        let registers = registers::complete(self.thread.id, regs)?;
        Some(Self { thread: self.thread, layout: Arc::clone(&self.layout), registers })
    }
}

pub struct Lookahead {
    pub binaries: Binaries,
    pub replayer: Replayer,
    layouts: Layouts,
}

impl Lookahead {
    pub fn new(binaries: Binaries) -> io::Result<Self> {
        Ok(Self { binaries, replayer: Replayer::new()?, layouts: Layouts::default() })
    }

    pub fn layout(&mut self, thread: Thread, image: Image) -> Arc<Layout> {
        self.layouts.get(thread, image, &mut self.binaries)
    }

    /// Returns nothing unless the thread is about to run known code.
    pub fn subject(&mut self, thread: Thread, regs: &Regs) -> Option<Subject> {
        if registers::will_restart(regs) {
            return None;
        }
        // The process may have called `exec` since it was surveyed.
        let image = Image::new(thread, &thread.stat()?);
        let layout = self.layout(thread, image);
        if layout.mapping(regs.rip).is_none() {
            self.layouts.forget(image);
            return None;
        }
        Some(Subject { thread, layout, registers: registers::complete(thread.id, regs)? })
    }

    /// Appends the subject's next steps to `trace`.
    pub fn replay(&mut self, subject: &Subject, limit: &mut Limit, trace: &mut Vec<Step>) {
        let Subject { thread, layout, registers } = subject;
        let memory = WithClock { memory: Memory(thread.id), vdso: layout.vdso };
        let code_at = |address| layout.mapping(address).map(|mapping| mapping.code);
        let guest = Guest { memory: &memory, layout: layout.id, code_at: &code_at };
        self.replayer.run(&guest, registers, limit, trace);
    }

    pub fn instructions(&self, trace: &[Step]) -> u64 {
        let blocks = self.replayer.blocks();
        trace.iter().map(|step| u64::from(blocks[step.block.index()].instructions)).sum()
    }
}
