//! One run of one command, and the time that it took.

use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use anyhow::{Context, ensure};
use nix::sys::wait::{Id, WaitPidFlag, WaitStatus, waitid};
use nix::unistd::Pid;

use crate::input::{Input, Marker};
use crate::processes;
use crate::server::{Controls, Server};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Baseline,
    Candidate,
}

impl Side {
    pub(crate) const BOTH: [Self; 2] = [Self::Baseline, Self::Candidate];
}

/// One side's command, ready to be run once.
pub struct Trial {
    pub command: Command,
    /// The command that starts a server for it, and how to deal with that.
    pub server: Option<(Command, Controls)>,
    /// The programs and shared libraries that it is meant to test, or the folders that hold them.
    pub programs: Vec<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clock {
    /// The processor time of the command and its children, to which other work adds little.
    Cpu,
    /// For a command that waits, or that has its work done by a process which it does not wait for.
    Elapsed,
    /// The processor time of the server that the command puts under load, from its start to its end.
    Server,
}

/// In seconds.
#[derive(Clone, Copy)]
pub(crate) struct Times {
    pub cpu: f64,
    pub elapsed: f64,
    pub of_server: f64,
}

impl Times {
    pub fn by(self, clock: Clock) -> f64 {
        match clock {
            Clock::Cpu => self.cpu,
            Clock::Elapsed => self.elapsed,
            Clock::Server => self.of_server,
        }
    }
}

pub(crate) struct Run {
    child: Child,
    started: Instant,
    marker: Option<Marker>,
    server: Option<Server>,
}

impl Run {
    pub fn start(trial: Trial, input: &Input) -> anyhow::Result<Self> {
        let Trial { mut command, server, .. } = trial;
        let server = server.map(|(start, controls)| Server::start(start, controls)).transpose()?;
        let marker = input.feed(&mut command).context("cannot repeat standard input")?;
        let started = Instant::now();
        let child = command.stdout(Stdio::null()).spawn();
        let child =
            child.with_context(|| format!("cannot run {}", command.get_program().display()))?;
        Ok(Self { child, started, marker, server })
    }

    pub fn process(&self) -> Pid {
        Pid::from_raw(self.child.id() as i32)
    }

    pub fn has_ended(&self) -> nix::Result<bool> {
        Ok(self.await_end(WaitPidFlag::WNOHANG)? != WaitStatus::StillAlive)
    }

    /// Leaves the process to be reaped later.
    fn await_end(&self, flags: WaitPidFlag) -> nix::Result<WaitStatus> {
        waitid(Id::Pid(self.process()), flags | WaitPidFlag::WEXITED | WaitPidFlag::WNOWAIT)
    }

    /// Fails unless the command had its input and succeeds.
    pub fn finish(mut self) -> anyhow::Result<Times> {
        self.await_end(WaitPidFlag::empty())?;
        let elapsed = self.started.elapsed().as_secs_f64();
        let (status, cpu) = reap(&mut self.child)?;
        self.marker.map(Marker::require_unread).transpose()?;
        ensure!(status.success(), "it ended with {status}");
        let of_server = self.server.map(Server::stop).transpose()?.unwrap_or_default();
        Ok(Times { cpu, elapsed, of_server })
    }
}

/// The kernel adds a child's processor time to one sum as it is reaped, so threads take turns.
fn reap(child: &mut Child) -> anyhow::Result<(ExitStatus, f64)> {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let before = processes::reaped_microseconds()?;
    let status = child.wait()?;
    // A time of 0 would have no ratio.
    Ok((status, (processes::reaped_microseconds()? - before).max(1) as f64 / 1e6))
}
