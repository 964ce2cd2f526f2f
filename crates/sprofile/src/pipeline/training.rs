//! Runs the training under the recorder, and sees which programs it runs.
//!
//! The recorder is another process, because it must have its signals and its children to itself.

use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use anyhow::{Context, ensure};
use clap::ValueHint;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use procfs::process::{MMPermissions, MMapPath, Process};
use sprof_build::{child, shell};
use sprof_measure::{Controls, Server, processes};

use super::subject::{Stage, Subject};
use crate::terminal;

const WATCH_INTERVAL: Duration = Duration::from_millis(20);
/// The recorder notices the end of a training well within this time.
const TIME_TO_NOTICE: Duration = Duration::from_secs(1);

/// Runs each argument as a shell command, and leaves the file `$0` once it is done.
const RUN_EACH: &str = r#"trap ': > "$0"' EXIT; for script do sh -c "$script" || exit; done"#;
/// Starts a server, and ends when its own input does.
const HOLD_SERVER: &str = r#"sh -c "$1" < /dev/null & read -r _; : > "$0""#;

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// A shell command that gives the built programs a few seconds of typical work. May be given
    /// several times
    #[arg(long, value_name = "CMD", value_hint = ValueHint::CommandString, value_parser = terminal::parse_script)]
    pub train: Vec<String>,

    /// A shell command that starts a server. Only that is then recorded and timed, and --train and
    /// --measure are the load on it
    #[arg(long, value_name = "CMD", requires = "train", value_hint = ValueHint::CommandString, value_parser = terminal::parse_script)]
    pub serve: Option<String>,

    /// A shell command that succeeds once the server is ready [default: wait until it listens]
    #[arg(long, value_name = "CMD", requires = "serve", value_hint = ValueHint::CommandString, value_parser = terminal::parse_script)]
    ready: Option<String>,

    /// A shell command that stops the server [default: send it SIGTERM]
    #[arg(long, value_name = "CMD", requires = "serve", value_hint = ValueHint::CommandString, value_parser = terminal::parse_script)]
    stop: Option<String>,

    /// About how many times slower the training may run; more gives more samples [default: 2]
    #[arg(long, value_name = "FACTOR", value_parser = terminal::parse_slowdown)]
    slowdown: Option<f64>,

    /// Profile only this executable or shared library; may be repeated [default: all that can be]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    binary: Vec<PathBuf>,

    /// Also look for debug files and .dwo files in this folder; may be repeated
    #[arg(long, value_name = "FOLDER", value_hint = ValueHint::DirPath)]
    debug_dir: Vec<PathBuf>,
}

pub fn command(subject: &impl Subject, stage: Stage, script: &str) -> anyhow::Result<Command> {
    let mut command = shell::command(script);
    subject.admit(stage, &mut command).map(|()| command)
}

impl Options {
    pub fn scripts(&self, subject: &impl Subject) -> anyhow::Result<Vec<String>> {
        if self.train.is_empty() { subject.own_training() } else { Ok(self.train.clone()) }
    }

    /// All of the training as one shell command.
    pub fn whole_script(&self, subject: &impl Subject) -> anyhow::Result<String> {
        let alone = |script: &String| shell::command_line(["sh", "-c", script]);
        Ok(match &self.scripts(subject)?[..] {
            [only] => only.clone(),
            several => Vec::from_iter(several.iter().map(alone)).join(" && "),
        })
    }

    pub fn controls(&self, subject: &impl Subject, stage: Stage) -> anyhow::Result<Controls> {
        let command =
            |it: &Option<String>| it.as_ref().map(|it| command(subject, stage, it)).transpose();
        Ok(Controls { ready: command(&self.ready)?, stop: command(&self.stop)? })
    }

    /// Writes the `profile`, and returns the programs and libraries that were seen running.
    pub fn record(
        &self,
        subject: &impl Subject,
        profile: &Path,
    ) -> anyhow::Result<BTreeSet<PathBuf>> {
        sprof_files::ignore_absence(fs::remove_file(profile))?;
        let ran = self.run(subject, Stage::Training, profile)?;
        ensure!(
            profile.is_file(),
            "it gave no samples\nHave it run a program of this build, for a second or more."
        );
        Ok(ran)
    }

    /// Adds the layout of the optimized build to the `profile`.
    pub fn record_layout(&self, subject: &impl Subject, profile: &Path) -> anyhow::Result<()> {
        self.run(subject, Stage::Layout, profile).map(drop)
    }

    fn run(
        &self,
        subject: &impl Subject,
        stage: Stage,
        profile: &Path,
    ) -> anyhow::Result<BTreeSet<PathBuf>> {
        let sign_of_end = subject.folder().join("training-ended");
        sprof_files::ignore_absence(fs::remove_file(&sign_of_end))?;
        let mut recorder = self.recorder(stage, profile)?;
        subject.admit(stage, &mut recorder)?;
        let mut watch = Watch { sign_of_end: &sign_of_end, ran: BTreeSet::new() };
        let recorder = match &self.serve {
            Some(start) => {
                recorder.arg(HOLD_SERVER).arg(&sign_of_end).arg(start);
                self.load_server(subject, stage, &mut recorder, &mut watch)?
            }
            None => {
                child::start(recorder.arg(RUN_EACH).arg(&sign_of_end).args(self.scripts(subject)?))?
            }
        };
        watch.until_end_of(recorder).map(|()| watch.ran)
    }

    /// It awaits a script for the shell, and that script's arguments.
    fn recorder(&self, stage: Stage, profile: &Path) -> anyhow::Result<Command> {
        let mut command =
            Command::new(env::current_exe().context("cannot tell where sprofile is")?);
        command.args(["record", "--brief", "--format=extbinary", "-o"]).arg(profile);
        command.args(matches!(stage, Stage::Layout).then_some("--kind=layout"));
        command.args(self.slowdown.map(|factor| format!("--slowdown={factor}")));
        for (option, paths) in [("--binary", &self.binary), ("--debug-dir", &self.debug_dir)] {
            command.args(paths.iter().flat_map(|path| [option.into(), Path::new(".").join(path)]));
        }
        command.args(["--", "sh", "-c"]);
        Ok(command)
    }

    /// Returns the recorder, whose server has ended.
    fn load_server(
        &self,
        subject: &impl Subject,
        stage: Stage,
        recorder: &mut Command,
        watch: &mut Watch,
    ) -> anyhow::Result<Child> {
        let (sign, this) = (watch.sign_of_end.to_owned(), env::current_exe().ok());
        let is_of_recorder = move |process: &Process| {
            let words = fs::read(format!("/proc/{}/cmdline", process.pid())).unwrap_or_default();
            words.split(|&byte| byte == 0).any(|word| word == sign.as_os_str().as_bytes())
                || process.exe().ok() == this
        };
        let mut server = Server::expect(self.controls(subject, stage)?, is_of_recorder)?;
        let mut recorder = child::start(recorder.stdin(Stdio::piped()))?;
        while !server.has_begun() && recorder.try_wait()?.is_none() {
            thread::sleep(WATCH_INTERVAL);
        }
        let load = |script: &String| {
            let mut client = child::start(&mut command(subject, stage, script)?)?;
            while client.try_wait()?.is_none() {
                watch.look();
            }
            child::finish(client)
        };
        let outcome = server.await_readiness().and_then(|()| self.train.iter().try_for_each(load));
        let outcome = outcome.and_then(|()| server.stop());
        drop(recorder.stdin.take());
        if outcome.is_err() {
            recorder.wait()?;
        }
        outcome.map(|_| recorder)
    }
}

struct Watch<'a> {
    sign_of_end: &'a Path,
    ran: BTreeSet<PathBuf>,
}

impl Watch<'_> {
    fn until_end_of(&mut self, mut recorder: Child) -> anyhow::Result<()> {
        let (id, mut ended) = (recorder.id() as i32, None);
        while recorder.try_wait()?.is_none() {
            self.look();
            ended = ended.or_else(|| self.sign_of_end.exists().then(Instant::now));
            // The recorder would follow a daemon that the training has left. It may have inherited
            // an ignored SIGINT, as any job that a script starts in the background does.
            if ended.is_some_and(|it| it.elapsed() > TIME_TO_NOTICE) && is_recording(id) {
                kill(Pid::from_raw(id), Signal::SIGTERM)?;
                ended = None;
            }
        }
        child::finish(recorder)
    }

    /// Notes the files that this command's processes have mapped as code, and waits a moment.
    fn look(&mut self) {
        for process in processes::below(std::process::id() as i32, &BTreeSet::new()) {
            let maps = process.maps().into_iter().flatten();
            for map in maps.filter(|map| map.perms.contains(MMPermissions::EXECUTE)) {
                if let MMapPath::Path(file) = map.pathname {
                    self.ran.insert(file);
                }
            }
        }
        thread::sleep(WATCH_INTERVAL);
    }
}

/// The recorder holds signals back for as long as it records. Afterwards one would end it.
fn is_recording(recorder: i32) -> bool {
    let status = Process::new(recorder).and_then(|process| process.status());
    status.is_ok_and(|it| (it.sigblk | it.sigcgt) & (1 << (Signal::SIGTERM as i32 - 1)) != 0)
}
