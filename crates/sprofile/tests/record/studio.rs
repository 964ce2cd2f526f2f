//! A folder in which to build programs and record them.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Output, Stdio};
use std::thread::sleep;
use std::time::Duration;
use std::{env, fs};

use once_cell::sync::Lazy;
use tempfile::TempDir;

pub const SPROFILE: &str = env!("CARGO_BIN_EXE_sprofile");
pub const PROGRAMS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/record/programs");
pub const PROFILE: &str = "app.prof";

pub const LINES: &[&str] = &["-gline-tables-only", "-fdebug-info-for-profiling"];
pub const PROBES: &[&str] = &["-gline-tables-only", "-fpseudo-probe-for-profiling"];

static LLVM_CONFIG: Lazy<String> =
    Lazy::new(|| env::var("LLVM_CONFIG").unwrap_or("llvm-config-22".to_owned()));

fn llvm(tool: &str) -> PathBuf {
    static FOLDER: Lazy<String> =
        Lazy::new(|| Run::of(Command::new(&*LLVM_CONFIG).arg("--bindir")).succeeded().out);
    Path::new(FOLDER.trim_end()).join(tool)
}

/// A negative `target` is a process group.
pub fn kill(signal: &str, target: i64) {
    Run::of(Command::new("sh").args(["-c", &format!("kill -{signal} {target}")])).succeeded();
}

/// Waits until the program says that it is ready, and returns its id.
pub fn ready_process(child: &mut Child) -> u32 {
    let mut line = String::new();
    BufReader::with_capacity(1, child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
    line.trim_end().strip_prefix("ready ").expect("the program starts").parse().unwrap()
}

#[track_caller]
pub fn wait_until(condition: impl Fn() -> bool) {
    let is_met = (0..6000).any(|_| {
        sleep(Duration::from_millis(10));
        condition()
    });
    assert!(is_met, "a minute has passed");
}

/// Returns once the process's threads have stopped or slept so many more times, or it has ended.
pub fn await_stops(process: &str, count: u64) {
    let of_thread = |status: String| -> Option<u64> {
        let field = status.split_once("\nvoluntary_ctxt_switches:")?.1.split_whitespace().next()?;
        field.parse().ok().filter(|_| !status.contains("(zombie)"))
    };
    let stops = || {
        let threads = fs::read_dir(format!("/proc/{process}/task")).ok()?.flatten();
        let statuses = threads.filter_map(|it| fs::read_to_string(it.path().join("status")).ok());
        statuses.filter_map(of_thread).reduce(u64::saturating_add)
    };
    let enough = stops().unwrap_or(0) + count;
    wait_until(|| stops().is_none_or(|stops| stops > enough));
}

pub struct Run {
    pub status: ExitStatus,
    pub out: String,
    pub err: String,
}

impl From<Output> for Run {
    fn from(Output { status, stdout, stderr }: Output) -> Self {
        let [out, err] = [stdout, stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Self { status, out, err }
    }
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap_or_else(|error| panic!("{command:?}: {error}")).into()
    }

    pub fn ending(child: Child) -> Self {
        child.wait_with_output().unwrap().into()
    }

    #[track_caller]
    pub fn succeeded(self) -> Self {
        self.exited(0)
    }

    #[track_caller]
    pub fn exited(self, code: i32) -> Self {
        assert_eq!(self.status.code(), Some(code), "{}\n{}{}", self.status, self.out, self.err);
        self
    }

    #[track_caller]
    pub fn said(self, parts: &[&str]) -> Self {
        for part in parts {
            assert!(self.err.contains(part), "no {part:?} in\n{}", self.err);
        }
        self
    }
}

pub struct Studio(TempDir);

impl Studio {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// With that program, built for a line-based profile.
    pub fn with(program: &str) -> Self {
        let studio = Self::new();
        studio.build(program, LINES);
        studio
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn build(&self, program: &str, flags: &[&str]) {
        let sources = [("clang", "c"), ("clang++", "cpp")]
            .map(|(compiler, extension)| (compiler, format!("{PROGRAMS}/{program}.{extension}")));
        let (compiler, source) = sources.iter().find(|it| Path::new(&it.1).exists()).unwrap();
        self.run_llvm(compiler, &[&["-O2", "-pthread", source, "-o", program], flags].concat());
    }

    /// Returns what the tool prints.
    #[track_caller]
    pub fn run_llvm(&self, tool: &str, arguments: &[&str]) -> String {
        Run::of(self.command(llvm(tool)).args(arguments)).succeeded().out
    }

    /// Converts the profile with LLVM's own reader, and returns the text.
    pub fn as_llvm_reads_it(&self) -> String {
        self.run_llvm("llvm-profdata", &["merge", "--sample", "--text", PROFILE])
    }

    /// In a process group of its own, so that signals to the group stay within the test.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).process_group(0).env("LLVM_CONFIG", &*LLVM_CONFIG);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn recorder(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(SPROFILE);
        command.args(["record", "-o", PROFILE]).args(arguments);
        command
    }

    pub fn record(&self, arguments: &[&str]) -> Run {
        Run::of(&mut self.recorder(arguments))
    }

    /// Returns the recorder once the program says that it is ready, and the program's id.
    pub fn start(&self, arguments: &[&str]) -> (Child, u32) {
        let mut recorder = self.recorder(arguments).spawn().unwrap();
        let program = ready_process(&mut recorder);
        (recorder, program)
    }

    /// The total and the head count of a function or context in the profile.
    pub fn counts(&self, name: &str) -> Option<(u64, u64)> {
        self.read(PROFILE).lines().find_map(|line| {
            let (total, head) = line.strip_prefix(name)?.strip_prefix(':')?.split_once(':')?;
            Some((total.parse().ok()?, head.parse().ok()?))
        })
    }

    #[track_caller]
    pub fn assert_sampled(&self, functions: &[&str]) {
        for function in functions {
            let total = self.counts(function).map(|(total, _)| total);
            assert!(total > Some(1000), "no {function} in\n{}", self.read(PROFILE));
        }
    }

    /// Checks that `numerator` was called about `ratio` times as often as `denominator`.
    #[track_caller]
    pub fn assert_calls(&self, numerator: &str, denominator: &str, ratio: f64, factor: f64) {
        let calls = |name| self.counts(name).map_or(0.0, |(_, head)| head as f64);
        let error = calls(numerator) / calls(denominator) / ratio;
        assert!(
            (1.0 / factor..=factor).contains(&error),
            "off by {error} in\n{}",
            self.read(PROFILE)
        );
    }
}
