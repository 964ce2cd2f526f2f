//! A folder in which to build programs and record them.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Output, Stdio};
use std::sync::LazyLock;
use std::{env, fs};

use tempfile::TempDir;

pub const SPROFILE: &str = env!("CARGO_BIN_EXE_sprofile");
pub const PROGRAMS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/record/programs");
pub const PROFILE: &str = "app.prof";

pub const LINES: &[&str] = &["-gline-tables-only", "-fdebug-info-for-profiling"];
pub const PROBES: &[&str] = &["-gline-tables-only", "-fpseudo-probe-for-profiling"];

static LLVM_CONFIG: LazyLock<String> =
    LazyLock::new(|| env::var("LLVM_CONFIG").unwrap_or("llvm-config-22".to_owned()));

pub fn llvm(tool: &str) -> PathBuf {
    static FOLDER: LazyLock<String> =
        LazyLock::new(|| Run::of(Command::new(&*LLVM_CONFIG).arg("--bindir")).succeeded().out);
    Path::new(FOLDER.trim_end()).join(tool)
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
        let source = format!("{PROGRAMS}/{program}.c");
        let mut clang = self.command(llvm("clang"));
        Run::of(clang.args(["-O2", "-pthread", &source, "-o", program]).args(flags)).succeeded();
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
        let mut line = String::new();
        BufReader::with_capacity(1, recorder.stdout.as_mut().unwrap())
            .read_line(&mut line)
            .unwrap();
        let program = line.trim_end().strip_prefix("ready ").expect("the program starts");
        (recorder, program.parse().unwrap())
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
