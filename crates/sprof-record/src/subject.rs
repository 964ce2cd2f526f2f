//! A stopped thread that is fit to be replayed.

use std::rc::Rc;

use nix::libc::user_regs_struct as Regs;
use nix::unistd::Pid;

use crate::layout::{Layout, Layouts};
use crate::procfs::Memory;
use crate::replay::{Guest, Limit, Registers, Replayer, Step};
use crate::tracer::{Tracer, registers};
use crate::vdso::WithClock;

pub struct Subject {
    pub tid: Pid,
    pub layout: Rc<Layout>,
    pub registers: Registers,
}

impl Subject {
    /// Returns nothing unless the thread is about to run known code, in a process of the binary.
    pub fn new(tracer: &mut Tracer, layouts: &mut Layouts, tid: Pid, regs: &Regs) -> Option<Self> {
        if registers::will_restart(regs) {
            return None;
        }
        let image = tracer.image(tid)?;
        let layout = layouts.get(tid, image);
        if layout.mapping(regs.rip).is_none() {
            layouts.forget(image);
            return None;
        }
        let registers = registers::complete(tid, regs)?;
        layout.has_binary().then_some(Self { tid, layout, registers })
    }

    pub fn replay(&self, replayer: &mut Replayer, limit: &mut Limit, trace: &mut Vec<Step>) {
        let memory = WithClock { memory: Memory(self.tid), vdso: self.layout.vdso };
        let is_code = |address| self.layout.mapping(address).is_some();
        let guest = Guest { memory: &memory, layout: self.layout.id, is_code: &is_code };
        replayer.run(&guest, &self.registers, limit, trace);
    }
}
