//! One run of one command, and the time that it took.

use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use anyhow::{Context, ensure};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use nix::sys::wait::{Id, WaitPidFlag, WaitStatus, waitid};
use nix::unistd::Pid;

use crate::input::{Input, Marker};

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
    /// The programs and shared libraries that it is meant to test, or the folders that hold them.
    pub programs: Vec<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clock {
    /// The processor time of the command and its children, to which other work adds little.
    Cpu,
    /// For a command that waits, or that has its work done by a process which it does not wait for.
    Elapsed,
}

/// In seconds.
#[derive(Clone, Copy)]
pub(crate) struct Times {
    pub cpu: f64,
    pub elapsed: f64,
}

impl Times {
    pub fn by(self, clock: Clock) -> f64 {
        match clock {
            Clock::Cpu => self.cpu,
            Clock::Elapsed => self.elapsed,
        }
    }
}

pub(crate) struct Run {
    child: Child,
    started: Instant,
    marker: Option<Marker>,
}

impl Run {
    pub fn start(mut command: Command, input: &Input) -> anyhow::Result<Self> {
        let marker = input.feed(&mut command).context("cannot repeat standard input")?;
        let started = Instant::now();
        let child = command.stdout(Stdio::null()).spawn();
        let child =
            child.with_context(|| format!("cannot run {}", command.get_program().display()))?;
        Ok(Self { child, started, marker })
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
        Ok(Times { cpu, elapsed })
    }
}

/// The kernel adds a child's processor time to one sum as it is reaped, so threads take turns.
fn reap(child: &mut Child) -> anyhow::Result<(ExitStatus, f64)> {
    static TURN: Mutex<()> = Mutex::new(());
    let microseconds = || {
        let usage = getrusage(UsageWho::RUSAGE_CHILDREN);
        usage.map(|it| (it.user_time() + it.system_time()).num_microseconds())
    };
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let before = microseconds()?;
    let status = child.wait()?;
    // A time of 0 would have no ratio.
    Ok((status, (microseconds()? - before).max(1) as f64 / 1e6))
}
