//! A folder in which to write inputs and run the command.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, SystemTime};

use serde_json::Value;
use sprof_report::{Body, FORMAT, Fate, Function, Mode, Phase, Profile, Record, Report, VERSION};
use tempfile::TempDir;

/// Users keep their reports, so these must always open. Never edit them.
pub const VERSION_1: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/version-1");

pub struct Scratch(TempDir);

pub struct Run {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl Scratch {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> String {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path.to_str().unwrap().to_owned()
    }

    pub fn save(&self, name: &str, report: &Report) {
        self.write(name, serde_json::to_string(report).unwrap());
    }

    pub fn backdate(&self, name: &str) {
        let earlier = SystemTime::now() - Duration::from_secs(3600);
        File::open(self.path(name)).unwrap().set_modified(earlier).unwrap();
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_sprofile"));
        command.args(arguments).current_dir(self.0.path()).env_clear();
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        let output = self.command(arguments).output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        Run { status: output.status.code().unwrap(), out, err }
    }

    #[track_caller]
    pub fn text(&self, arguments: &[&str]) -> String {
        let run = self.run(arguments);
        assert_eq!(run.status, 0, "{}", run.err);
        run.out
    }

    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.text(&[arguments, &["--json"]].concat())).unwrap()
    }

    #[track_caller]
    pub fn error(&self, arguments: &[&str]) -> String {
        let run = self.run(arguments);
        assert_eq!((run.status, run.out.as_str()), (2, ""), "{}", run.err);
        run.err
    }
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    let mut rest = text;
    for part in parts {
        rest = rest
            .split_once(part)
            .unwrap_or_else(|| panic!("no {part:?} in its place in\n{text}"))
            .1;
    }
}

pub fn report(samples: u64, functions: Vec<Function>) -> Report {
    Report {
        format: FORMAT.to_owned(),
        version: VERSION,
        module: "a.c".to_owned(),
        phase: Phase::None,
        mode: Mode::Exact,
        profile: Profile {
            path: "/gone/a.prof".to_owned(),
            fingerprint: "f1".to_owned(),
            probe_based: false,
            context_sensitive: false,
            samples,
        },
        seconds: 0.0,
        functions,
        sources: Vec::new(),
    }
}

/// A function with one body, whose records have the offsets and lines 1, 2 and so on.
pub fn function(name: &str, id: u64, counts: &[(u64, Fate)]) -> Function {
    let records = counts.iter().zip(1..).map(|(&(count, fate), at)| Record(at, 0, count, at, fate));
    let bodies = vec![Body { id, within: None, call: None, records: records.collect() }];
    Function { name: name.to_owned(), bodies, ..Function::default() }
}
