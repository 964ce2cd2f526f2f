//! A process that outlives this one, to put the project in order if this one is killed.
//!
//! It waits on a pipe, which the kernel closes however this process ends. Its standard output is
//! the project's lock, so the next command waits until the recovery is done.

use std::env;
use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitCode, Stdio};

use anyhow::{Context, bail};
use nix::sys::signal::SigSet;

use super::place::{Lock, Place};
use super::recovery;
use crate::Notify;

/// The guardian is `sprofile` itself, started under this name.
pub const NAME: &str = "sprof-guardian";

pub struct Guardian(Child);

impl Guardian {
    pub fn start(place: &Place, lock: &Lock) -> anyhow::Result<Self> {
        let mut command = Command::new(env::current_exe()?);
        // A time-out or a terminal ends the whole group of the build.
        command.arg0(NAME).args([&place.root, &place.state]).process_group(0);
        command.stdin(Stdio::piped()).stdout(lock.share()?);
        command.spawn().map(Self).context("cannot start a second sprofile")
    }
}

impl Drop for Guardian {
    fn drop(&mut self) {
        // If it has been killed itself, there is nothing to tell it.
        let _ = self.0.stdin.take().map(|mut pipe| pipe.write_all(b"dismissed"));
        let _ = self.0.wait();
    }
}

pub fn run(arguments: &[OsString], notify: Notify) -> anyhow::Result<ExitCode> {
    let [root, state] = arguments else { bail!("{NAME} is for sprofile's own use") };
    SigSet::all().thread_block()?;
    if io::stdin().read_to_end(&mut Vec::new())? == 0 {
        recovery::recover(&Place { root: root.into(), state: state.into() }, notify)?;
    }
    Ok(ExitCode::SUCCESS)
}
