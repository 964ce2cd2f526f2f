//! Starts a program, and stands in for it towards whoever started the recorder.

use std::ffi::{CString, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;
use std::time::Duration;

use nix::libc;
use nix::unistd::{Pid, getpgid, getpgrp};

use super::fork::{HeldChild, Witness};
use super::inheritance::Inheritance;
use super::signals::{self, HeldSignals, SUSPENDING_SIGNALS};
use crate::error::Error;
use crate::linux::proc::Thread;
use crate::linux::sys::{self, Change, Received};
use crate::stop::tracer;

pub struct Program {
    pub pid: Pid,
    witness: Witness,
    pub status: Option<ExitStatus>,
    is_suspended: bool,
    asked_to_suspend: bool,
}

impl Program {
    pub fn launch(
        path: &Path,
        command: &[OsString],
        signals: &HeldSignals,
        has_alarms: bool,
    ) -> Result<Self, Error> {
        let cannot_start = |source| Error::Start { program: path.into(), source };
        // Orphans then stay our descendants, which lets us find them, and Yama lets us trace them.
        let _ = nix::sys::prctl::set_child_subreaper(true);
        let witness = Witness::fork().map_err(cannot_start)?;
        let fork = || {
            let arguments = command.iter().map(|argument| CString::new(argument.as_bytes()));
            let arguments: Vec<_> = arguments.collect::<Result<_, _>>()?;
            let path = CString::new(path.as_os_str().as_bytes())?;
            HeldChild::fork(&path, &arguments, &Inheritance::take(signals.earlier_mask, has_alarms))
        };
        let child = fork().map_err(cannot_start)?;
        let pid = child.pid();
        tracer::check_access(Thread::first_of(pid)).map_err(Error::TracingForbidden)?;
        child.release().map_err(cannot_start)?;
        Ok(Self { pid, witness, status: None, is_suspended: false, asked_to_suspend: false })
    }

    pub fn witness(&self) -> Pid {
        self.witness.pid()
    }

    /// Takes note of what has happened to the program, and reaps the orphans that have ended.
    pub fn catch_up(&mut self) {
        while let Ok(Some(change)) = sys::peek(None)
            && change.code != libc::CLD_TRAPPED
        {
            sys::acknowledge(change);
            if change.id == self.pid && self.status.is_none() {
                self.is_suspended = change.code == libc::CLD_STOPPED;
                self.status = exit_status(change);
            }
        }
        // After Ctrl-Z the shell waits for the recorder to stop, but the program has to go first.
        if self.asked_to_suspend && (self.is_suspended || self.status.is_some()) {
            self.asked_to_suspend = false;
            signals::suspend();
        }
    }

    /// Goes on standing in for the program until it ends.
    pub fn wait(mut self, signals: HeldSignals) -> ExitStatus {
        loop {
            self.catch_up();
            if let Some(status) = self.status {
                return status;
            }
            signals.take(Duration::from_secs(1)).into_iter().for_each(|it| self.relay(it));
        }
    }

    /// Passes a signal on to where it would have gone if the recorder were not in between.
    pub fn relay(&mut self, Received { signal, sender, .. }: Received) {
        if signal == libc::SIGCHLD || sender == Some(Pid::this()) {
            return;
        }
        let went_to_group = self.witness.also_got(signal);
        let has_arrived = went_to_group && getpgid(Some(self.pid)) == Ok(getpgrp());
        if sender == Some(self.pid) && !went_to_group {
            return sys::send_signal(Pid::parent(), signal);
        }
        if !has_arrived && self.status.is_none() {
            sys::send_signal(self.pid, signal);
        }
        self.asked_to_suspend |= SUSPENDING_SIGNALS.contains(&signal);
        self.asked_to_suspend &= signal != libc::SIGCONT;
    }
}

fn exit_status(change: Change) -> Option<ExitStatus> {
    const CORE_DUMPED: i32 = 0x80;
    Some(ExitStatus::from_raw(match change.code {
        libc::CLD_EXITED => change.status << 8,
        libc::CLD_KILLED => change.status,
        libc::CLD_DUMPED => change.status | CORE_DUMPED,
        _ => return None,
    }))
}
