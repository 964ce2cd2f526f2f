//! Keeps the tracer from waiting for ever while it holds several threads of a process.
//!
//! A thread that calls `exec` kills the others, and waits until their tracer has reaped them.
//! Until then, an attempt to trace one more blocks. So another thread has to do the reaping.

use std::sync::Mutex;

use nix::unistd::Pid;

use crate::linux::proc::Thread;
use crate::linux::sys;

#[derive(Default)]
pub struct Reaper(Mutex<Vec<Pid>>);

impl Reaper {
    pub(super) fn set(&self, threads: &[Thread]) {
        // The end of a first thread is that of its process, which `exec` does not wait for.
        let others = threads.iter().filter(|thread| thread.id != thread.process);
        *self.0.lock().expect("no holder panics") = others.map(|thread| thread.id).collect();
    }

    pub fn reap(&self) {
        let ids = self.0.lock().expect("no holder panics").clone();
        let changes = ids.into_iter().filter_map(|id| sys::peek(Some(id)).ok()?);
        changes.filter(|change| change.is_end()).for_each(sys::acknowledge);
    }
}
