//! Runs Cargo in the folder of one kind of build, and learns what it made there.

use std::collections::BTreeSet;
use std::env;
use std::ffi::OsString;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::Context;
use serde::Deserialize;

use super::selection;
use crate::child;

pub fn cargo(subcommand: &str) -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    command.arg(subcommand);
    command
}

/// The folder of one kind of build, and the environment that sends Cargo there.
pub struct Place {
    pub folder: PathBuf,
    pub variables: Vec<(&'static str, OsString)>,
}

/// An executable, as Cargo's messages describe it.
#[derive(Deserialize)]
pub struct Program {
    pub executable: PathBuf,
    pub manifest_path: PathBuf,
    pub target: Target,
    pub profile: Profile,
}

#[derive(Deserialize)]
pub struct Target {
    pub name: String,
    pub kind: Vec<String>,
}

#[derive(Deserialize)]
pub struct Profile {
    /// The program is a test or a benchmark.
    pub test: bool,
}

/// The messages of Cargo that matter here.
#[derive(Deserialize)]
#[serde(untagged)]
enum Message {
    Program(Program),
    Library { filenames: Vec<PathBuf> },
    BuildScript { linked_paths: Vec<String> },
}

pub struct Products {
    /// In the order of their paths.
    pub programs: Vec<Program>,
    /// Where the shared libraries of the build lie, if it has any.
    pub library_folders: BTreeSet<PathBuf>,
}

impl Program {
    pub fn shown_path(&self) -> &Path {
        let here = env::current_dir().unwrap_or_default();
        self.executable.strip_prefix(here).unwrap_or(&self.executable)
    }
}

impl Place {
    pub fn admit(&self, command: &mut Command) {
        command.envs(self.variables.iter().cloned());
    }

    /// Takes the options of `cargo sprof build`.
    pub fn build(&self, options: &[String]) -> anyhow::Result<Products> {
        let mut command = cargo("build");
        command.args(selection::for_cargo(options)).arg("--message-format=json-render-diagnostics");
        self.admit(&mut command);
        let mut cargo = child::start(command.stdout(Stdio::piped()))?;
        let messages = BufReader::new(cargo.stdout.take().context("cargo has no output")?);
        let lines = messages.split(b'\n').map_while(Result::ok);
        let products = self.gather(lines.filter_map(|line| serde_json::from_slice(&line).ok()));
        child::finish(cargo).map(|()| products)
    }

    /// The folders are those that `cargo run` would search.
    fn gather(&self, messages: impl Iterator<Item = Message>) -> Products {
        let (mut programs, mut library_folders) = (Vec::new(), BTreeSet::new());
        for message in messages {
            match message {
                Message::Program(program) => {
                    library_folders.extend(output_folders(&program.executable));
                    programs.push(program);
                }
                Message::Library { filenames } => {
                    let shared =
                        filenames.iter().filter(|it| it.extension() == Some("so".as_ref()));
                    library_folders.extend(shared.flat_map(|it| output_folders(it)));
                }
                Message::BuildScript { linked_paths } => {
                    // A path may start with its kind, as in `native=`.
                    let paths = linked_paths.iter().filter_map(|it| Some(&it[it.find('/')?..]));
                    let own = paths.map(PathBuf::from).filter(|it| it.starts_with(&self.folder));
                    library_folders.extend(own);
                }
            }
        }
        programs.sort_by(|a, b| a.executable.cmp(&b.executable));
        Products { programs, library_folders }
    }
}

/// The folder of the Cargo profile that `file` was built for, and its `deps`.
fn output_folders(file: &Path) -> impl Iterator<Item = PathBuf> {
    let profile = file.ancestors().skip(1).take(2).find(|it| it.join("deps").is_dir());
    profile.into_iter().flat_map(|it| [it.to_owned(), it.join("deps")])
}
