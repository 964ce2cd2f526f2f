//! What Cargo says that it has built.

use std::collections::BTreeSet;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::Context;
use cargo_metadata::{Artifact, Message};
use sprof_build::child;

#[derive(Default)]
pub struct Artifacts {
    all: Vec<Artifact>,
    /// The folders in which build scripts ask the linker to search.
    linked_folders: BTreeSet<PathBuf>,
}

impl Artifacts {
    /// Runs a Cargo that writes its messages as JSON, which are passed on if the user `wants_json`.
    pub fn of(cargo: &mut Command, wants_json: bool) -> anyhow::Result<Self> {
        let mut cargo = child::start(cargo.stdout(Stdio::piped()))?;
        let output = BufReader::new(cargo.stdout.take().context("cargo has no output")?);
        let mut artifacts = Self::default();
        for line in output.split(b'\n').map_while(Result::ok) {
            let message = serde_json::from_slice(&line).ok();
            // A procedural macro may print too.
            if wants_json || !line.starts_with(b"{") {
                // A reader that has seen enough must not stop the build.
                let _ = io::stdout().write_all(&[&line[..], b"\n"].concat());
            }
            message.into_iter().for_each(|message| artifacts.add(message));
        }
        child::finish(cargo).map(|()| artifacts)
    }

    fn add(&mut self, message: Message) {
        match message {
            Message::CompilerArtifact(artifact) => self.all.push(artifact),
            Message::BuildScriptExecuted(script) => {
                // A path may start with its kind, as in `native=`.
                let paths = script.linked_paths.iter().map(|path| path.as_str());
                self.linked_folders.extend(paths.filter_map(|it| Some(it[it.find('/')?..].into())));
            }
            _ => {}
        }
    }

    /// In the order of their paths.
    pub fn programs(&self) -> Vec<&Artifact> {
        let mut programs = Vec::from_iter(self.all.iter().filter(|it| it.executable.is_some()));
        programs.sort_by_key(|program| &program.executable);
        programs
    }

    fn files(&self) -> impl Iterator<Item = &Path> {
        let compiled =
            self.all.iter().filter(|it| !it.target.is_proc_macro() && !it.target.is_custom_build());
        compiled.flat_map(|artifact| &artifact.filenames).map(|file| file.as_std_path())
    }

    /// The programs and libraries that Cargo has put where users take them from.
    pub fn shipped(&self) -> Vec<PathBuf> {
        let programs = self.programs().into_iter().filter_map(|it| it.executable.as_deref());
        let is_library = |file: &&Path| file.extension().is_some_and(|it| it == "so" || it == "a");
        let files = programs.map(|it| it.as_std_path()).chain(self.files().filter(is_library));
        let is_lifted = |file: &&Path| !file.parent().is_some_and(|it| it.ends_with("deps"));
        BTreeSet::from_iter(files.filter(is_lifted)).into_iter().map(Path::to_owned).collect()
    }

    pub fn program_folders(&self) -> BTreeSet<&Path> {
        let programs = self.programs().into_iter().filter_map(|it| it.executable.as_ref());
        programs.filter_map(|program| program.as_std_path().parent()).collect()
    }

    /// The folders within `root` in which `cargo run` has a program look for shared libraries.
    pub fn library_folders(&self, root: &Path) -> BTreeSet<PathBuf> {
        let profile = |file: &Path| {
            file.ancestors().skip(1).take(2).find(|it| it.join("deps").is_dir()).map(Path::to_owned)
        };
        let outputs = self.files().filter_map(profile).flat_map(|it| [it.join("deps"), it]);
        let is_within = |it: &PathBuf| it.canonicalize().is_ok_and(|it| it.starts_with(root));
        outputs.chain(self.linked_folders.iter().cloned()).filter(is_within).collect()
    }
}
