//! A server that is started for a load, and stopped after it.
//!
//! It may stay in the foreground, become a daemon or fork workers. This process adopts orphans, so
//! the server is simply all of its descendants that were not there before.

use std::collections::BTreeSet;
use std::process::{self, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use nix::sys::prctl::set_child_subreaper;
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, waitpid};
use nix::unistd::Pid;
use procfs::net::TcpState;
use procfs::process::{FDTarget, Process};

use crate::processes;

const INTERVAL: Duration = Duration::from_millis(10);
const TIME_TO_START: Duration = Duration::from_secs(120);
const TIME_TO_STOP: Duration = Duration::from_secs(20);

#[derive(Default)]
pub struct Controls {
    /// Succeeds once the server can take load. Without it, a socket that it listens on says so.
    pub ready: Option<Command>,
    /// Asks the server to end. Without it, SIGTERM does.
    pub stop: Option<Command>,
}

pub struct Server {
    controls: Controls,
    earlier: BTreeSet<i32>,
    /// Tells the new processes that are no part of it, such as a recorder's.
    is_bystander: Box<dyn Fn(&Process) -> bool>,
}

impl Server {
    /// Returns once it is ready.
    pub fn start(mut command: Command, controls: Controls) -> anyhow::Result<Self> {
        let mut server = Self::expect(controls, |_| false)?;
        // It is reaped by its id, as the daemons are that it leaves.
        drop(
            command
                .stdin(Stdio::null())
                .stdout(Stdio::null())
                .spawn()
                .context("cannot start it")?,
        );
        server.await_readiness()?;
        Ok(server)
    }

    /// For a server that the caller is about to start in its own way.
    pub fn expect(
        controls: Controls,
        is_bystander: impl Fn(&Process) -> bool + 'static,
    ) -> anyhow::Result<Self> {
        set_child_subreaper(true).context("cannot adopt daemons")?;
        let earlier = processes::below(process::id() as i32, &BTreeSet::new());
        let earlier = earlier.iter().map(Process::pid).collect();
        Ok(Self { controls, earlier, is_bystander: Box::new(is_bystander) })
    }

    /// Whether it has a process yet, alive or not.
    pub fn has_begun(&self) -> bool {
        self.processes().next().is_some()
    }

    pub fn await_readiness(&mut self) -> anyhow::Result<()> {
        let deadline = Instant::now() + TIME_TO_START;
        // While it turns into a daemon, one look may miss both the parent and the child.
        let mut misses = 0;
        while !self.is_ready()? {
            misses = if self.living().is_empty() { misses + 1 } else { 0 };
            ensure!(misses < 10, "the server ended before it was ready");
            ensure!(Instant::now() < deadline, "the server was not ready after {TIME_TO_START:?}");
            thread::sleep(INTERVAL);
        }
        Ok(())
    }

    fn is_ready(&mut self) -> anyhow::Result<bool> {
        let Some(probe) = &mut self.controls.ready else {
            return Ok(self.living().iter().any(listens));
        };
        Ok(probe
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .status()?
            .success())
    }

    /// Returns the seconds of processor time that all its processes took.
    pub fn stop(mut self) -> anyhow::Result<f64> {
        let request = self.controls.stop.as_mut().map(|it| it.stdout(Stdio::null()).status());
        let status = request.transpose()?;
        ensure!(status.is_none_or(|it| it.success()), "the command to stop the server failed");
        let before = processes::reaped_microseconds()?;
        let has_ended = self.end(status.is_none().then_some(Signal::SIGTERM));
        ensure!(
            has_ended,
            "the server was still running {TIME_TO_STOP:?} after it was asked to end"
        );
        // A time of 0 would have no ratio.
        Ok((processes::reaped_microseconds()? - before).max(1) as f64 / 1e6)
    }

    /// Returns whether it has ended in time.
    fn end(&self, signal: Option<Signal>) -> bool {
        let (deadline, mut signalled) = (Instant::now() + TIME_TO_STOP, BTreeSet::new());
        loop {
            let living = self.living();
            // Workers are left to their master, which would otherwise replace them.
            let ids = BTreeSet::from_iter(living.iter().map(Process::pid));
            let is_shell =
                |id| Process::new(id).and_then(|it| it.stat()).is_ok_and(|it| it.comm == "sh");
            for stat in living.iter().filter_map(|process| process.stat().ok()) {
                let is_head = !ids.contains(&stat.ppid) || is_shell(stat.ppid);
                if is_head && signalled.insert(stat.pid) {
                    // It may have ended meanwhile.
                    let _ = kill(Pid::from_raw(stat.pid), signal);
                }
            }
            for process in self.processes() {
                // This fails for those that have another parent, which then counts their time.
                let _ = waitpid(Pid::from_raw(process.pid()), Some(WaitPidFlag::WNOHANG));
            }
            if living.is_empty() || Instant::now() >= deadline {
                return living.is_empty();
            }
            thread::sleep(INTERVAL);
        }
    }

    fn processes(&self) -> impl Iterator<Item = Process> {
        let new = processes::below(process::id() as i32, &self.earlier);
        new.into_iter().filter(|process| !(self.is_bystander)(process))
    }

    fn living(&self) -> Vec<Process> {
        let is_alive =
            |it: &Process| it.stat().is_ok_and(|it| it.state != 'Z' || it.num_threads > 1);
        self.processes().filter(is_alive).collect()
    }
}

/// A failure must not leave the server running.
impl Drop for Server {
    fn drop(&mut self) {
        if !self.end(Some(Signal::SIGTERM)) {
            self.end(Some(Signal::SIGKILL));
        }
    }
}

/// Whether a process has a socket on which others can reach it.
fn listens(process: &Process) -> bool {
    let socket = |target| if let FDTarget::Socket(inode) = target { Some(inode) } else { None };
    let files = process.fd().into_iter().flatten().flatten();
    let own = BTreeSet::from_iter(files.filter_map(|file| socket(file.target)));
    if own.is_empty() {
        return false;
    }
    let tcp = process.tcp().into_iter().chain(process.tcp6()).flatten();
    let udp = process.udp().into_iter().chain(process.udp6()).flatten();
    let local = process.unix().into_iter().flatten();
    (tcp.filter(|it| it.state == TcpState::Listen).map(|it| it.inode))
        .chain(udp.filter(|it| it.remote_address.port() == 0).map(|it| it.inode))
        .chain(local.filter(|it| it.path.is_some()).map(|it| it.inode))
        .any(|inode| own.contains(&inode))
}
