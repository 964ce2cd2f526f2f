//! Runs the user's commands, and lets Ctrl-C end them in good order.

use std::collections::BTreeSet;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{self, Child, Command, ExitCode, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;
use std::{env, fmt, thread};

use anyhow::Context;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use once_cell::sync::Lazy;
use procfs::process::{Process, all_processes};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

/// How long the processes of a build get to act on a signal.
const GRACE: Duration = Duration::from_millis(250);

/// The signal that asked this process to end, or 0.
static RECEIVED: Lazy<Arc<AtomicUsize>> = Lazy::new(Arc::default);

/// The error of work that a signal cut short.
#[derive(Debug)]
pub struct Interrupted(i32);

impl fmt::Display for Interrupted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("interrupted")
    }
}

impl std::error::Error for Interrupted {}

/// Runs `work`, in which a signal becomes an error so that it can tidy up. The process then ends by
/// that signal, which is how a shell knows to stop its script.
pub fn with_tidy_interrupts(
    work: impl FnOnce() -> anyhow::Result<ExitCode>,
) -> anyhow::Result<ExitCode> {
    catch_signals().context("cannot catch signals")?;
    let outcome = work();
    if let Err(Interrupted(signal)) = check_for_interrupt() {
        signal_hook::low_level::emulate_default_handler(signal)?;
    }
    outcome
}

fn catch_signals() -> anyhow::Result<()> {
    // Under `nohup`, the children too must go on ignoring the signal.
    let ignored = Process::myself()?.status()?.sigign;
    let is_heeded = |signal: &i32| ignored & (1 << (signal - 1)) == 0;
    let caught: Vec<_> = [SIGINT, SIGTERM, SIGHUP].into_iter().filter(is_heeded).collect();
    for &signal in &caught {
        signal_hook::flag::register_usize(signal, Arc::clone(&RECEIVED), signal as usize)?;
    }
    let mut signals = Signals::new(caught)?;
    thread::spawn(move || {
        for signal in signals.forever().filter_map(|number| Signal::try_from(number).ok()) {
            // A terminal signals the children itself, but `kill` may have named only us.
            thread::sleep(GRACE);
            for process in descendants() {
                // It may have ended meanwhile.
                let _ = kill(Pid::from_raw(process), signal);
            }
        }
    });
    Ok(())
}

fn descendants() -> BTreeSet<i32> {
    let processes = all_processes().into_iter().flatten().filter_map(|it| it.ok()?.stat().ok());
    let parents: Vec<_> = processes.map(|stat| (stat.pid, stat.ppid)).collect();
    let (mut found, mut pending) = (BTreeSet::new(), vec![process::id() as i32]);
    while let Some(parent) = pending.pop() {
        let children = parents.iter().filter(|it| it.1 == parent).map(|it| it.0);
        pending.extend(children.filter(|&child| found.insert(child)));
    }
    found
}

pub fn check_for_interrupt() -> Result<(), Interrupted> {
    match RECEIVED.load(Ordering::SeqCst) {
        0 => Ok(()),
        signal => Err(Interrupted(signal as i32)),
    }
}

/// Puts folders in front of those that a variable such as `PATH` lists.
pub fn search_first(
    command: &mut Command,
    variable: &str,
    folders: impl IntoIterator<Item = impl Into<PathBuf>>,
) -> anyhow::Result<()> {
    let own = command.get_envs().find(|(name, _)| *name == variable);
    let others = own.map_or_else(|| env::var_os(variable), |(_, value)| value.map(Into::into));
    let others = others.filter(|it| !it.is_empty());
    let all = folders.into_iter().map(Into::into).chain(others.iter().flat_map(env::split_paths));
    command.env(variable, env::join_paths(all)?);
    Ok(())
}

pub fn start(command: &mut Command) -> anyhow::Result<Child> {
    check_for_interrupt()?;
    command.spawn().with_context(|| format!("cannot run {}", command.get_program().display()))
}

/// Fails unless the child succeeds.
pub fn finish(mut child: Child) -> anyhow::Result<()> {
    let status = child.wait()?;
    // A shell may end before the compilers that it started have removed their files.
    check_for_interrupt().inspect_err(|_| thread::sleep(GRACE))?;
    anyhow::ensure!(status.success(), "its command ended with {status}");
    Ok(())
}

pub fn run(command: &mut Command) -> anyhow::Result<()> {
    finish(start(command)?)
}

/// Returns only if the command cannot be started.
pub fn replace_with(command: &mut Command) -> anyhow::Result<ExitCode> {
    Err(command.exec()).with_context(|| format!("cannot run {}", command.get_program().display()))
}

/// As a shell would give it.
pub fn exit_code(status: ExitStatus) -> ExitCode {
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    ExitCode::from(code.unwrap_or(1) as u8)
}
