//! A workspace on its way through the steps, and what it runs as its training.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, bail, ensure};
use clap::ValueHint;
use sprof_hosts::Llvm;
use sprof_measure::{Schedule, Side, Trial};

use super::place::{Place, Products, Program};
use super::selection::Selection;
use super::workspace::Workspace;
use crate::child::{self, command_line};
use crate::flags::request::Request;
use crate::pipeline::steps::Subject;
use crate::terminal;

#[derive(clap::Args)]
pub struct Training {
    /// Train with this shell command, which finds the built programs on its PATH
    #[arg(long, value_name = "CMD", value_hint = ValueHint::CommandString, value_parser = terminal::parse_script, conflicts_with = "arguments")]
    train: Option<String>,

    /// For the training: the chosen benchmarks, tests or example, or else the program
    #[arg(last = true, value_name = "ARGS")]
    arguments: Vec<String>,

    #[command(flatten)]
    selection: Selection,
}

/// Refuses a command that would run the user's own build, whichever of ours is meant.
pub fn check_script(script: &str) -> anyhow::Result<()> {
    ensure!(
        !script.contains("target/release/"),
        "`{script}` names target/release, which sprof leaves alone: \
         give the program's name without a folder"
    );
    Ok(())
}

struct Build {
    place: Place,
    programs: Vec<Program>,
    library_folders: BTreeSet<PathBuf>,
}

impl Build {
    fn program_folders(&self) -> BTreeSet<&Path> {
        self.programs.iter().filter_map(|it| it.executable.parent()).collect()
    }

    /// Lets `command` find the programs, by their names or through Cargo, and their libraries.
    fn admit(&self, command: &mut Command) -> anyhow::Result<()> {
        child::search_first(command, "PATH", self.program_folders())?;
        child::search_first(command, "LD_LIBRARY_PATH", &self.library_folders)?;
        self.place.admit(command);
        Ok(())
    }
}

pub struct Trainee<'a> {
    training: &'a Training,
    workspace: Workspace,
    profiling: Option<Build>,
    plain: Option<Build>,
    optimized: Option<Build>,
    shipped: Vec<PathBuf>,
}

impl<'a> Trainee<'a> {
    pub fn new(training: &'a Training) -> anyhow::Result<Self> {
        training.train.as_deref().map(check_script).transpose()?;
        let workspace = Workspace::find(&training.selection)?;
        Ok(Self {
            training,
            workspace,
            profiling: None,
            plain: None,
            optimized: None,
            shipped: Vec::new(),
        })
    }

    /// The shell command of the training.
    fn script(&self, build: &Build) -> anyhow::Result<String> {
        if let Some(script) = &self.training.train {
            return Ok(script.clone());
        }
        let selection = &self.training.selection;
        let arguments = command_line(&self.training.arguments);
        if !selection.has_benchmarks() && !selection.has_tests() {
            let program = self.sole_program(&build.programs)?;
            return Ok(format!("{} {arguments}", command_line([&program.executable])));
        }
        // Each runs as it would under `cargo test` or `cargo bench`.
        let run = |program: &Program| {
            let package = command_line(program.manifest_path.parent());
            let is_benchmark = !selection.has_tests() || program.target.kind == ["bench"];
            let mode = if is_benchmark { "--bench" } else { "" };
            let program = command_line([&program.executable]);
            format!("cd {package} && CARGO_MANIFEST_DIR={package} {program} {arguments} {mode}")
        };
        // The tests of a procedural macro are not profiled, and need the compiler's libraries.
        let trains = |it: &&Program| it.profile.test && it.target.kind != ["proc-macro"];
        let runs: Vec<_> = build.programs.iter().filter(trains).map(run).collect();
        ensure!(!runs.is_empty(), "there is no such test or benchmark");
        Ok(runs.join(" && "))
    }

    fn sole_program<'p>(&self, programs: &'p [Program]) -> anyhow::Result<&'p Program> {
        let those =
            |wanted: &dyn Fn(&Program) -> bool| programs.iter().filter(|it| wanted(it)).collect();
        let choices: [Vec<_>; 3] = [
            those(&|it| it.target.kind == ["example"]),
            those(&|it| self.workspace.is_default_run(it)),
            those(&|_| true),
        ];
        match choices.iter().find(|choice| !choice.is_empty()).map(Vec::as_slice) {
            Some([program]) => Ok(program),
            Some(several) => {
                let names = command_line(several.iter().map(|it| &it.target.name));
                bail!("there are several programs ({names}): choose with --bin, or use --train")
            }
            None => bail!("there is no program to run: choose --bench, --test or --example"),
        }
    }
}

impl Subject for Trainee<'_> {
    fn llvm(&self) -> Option<Llvm> {
        Some(self.workspace.llvm)
    }

    fn folder(&self) -> &Path {
        self.workspace.folder()
    }

    fn build(&mut self, request: Option<&Request>) -> anyhow::Result<()> {
        let place = self.workspace.prepare(request)?;
        let selection = &self.training.selection;
        let Products { programs, mut library_folders } = place.build(&selection.all_options())?;
        library_folders.insert(self.workspace.standard_library()?);
        let build = Build { place, programs, library_folders };
        match request.map(Request::optimizes) {
            None => self.plain = Some(build),
            Some(false) => self.profiling = Some(build),
            Some(true) => {
                // Tests and benchmarks may turn on features that the shipped programs lack.
                let shipping = selection.shipping_options();
                let differs = shipping != selection.all_options();
                let shipped = differs.then(|| build.place.build(&shipping)).transpose()?;
                let shipped = shipped.map(|it| it.programs);
                let shipped =
                    shipped.as_ref().filter(|it| !it.is_empty()).unwrap_or(&build.programs);
                self.shipped = shipped.iter().map(|it| it.shown_path().to_owned()).collect();
                self.optimized = Some(build);
            }
        }
        Ok(())
    }

    fn train(&mut self, recorder: &mut Command) -> anyhow::Result<()> {
        let build = self.profiling.as_ref().context("nothing is built")?;
        build.admit(recorder)?;
        child::run(recorder.args(["sh", "-c", &self.script(build)?]))
    }

    /// Each build has a folder of its own.
    fn check_side_by_side(&self) -> anyhow::Result<()> {
        Ok(())
    }

    fn trial(&self, side: Side, script: Option<&str>, _: Schedule) -> anyhow::Result<Trial> {
        let build = match side {
            Side::Baseline => &self.plain,
            Side::Candidate => &self.optimized,
        };
        let build = build.as_ref().context("nothing is built")?;
        let mut command =
            child::shell(script.map_or_else(|| self.script(build), |it| Ok(it.into()))?);
        build.admit(&mut command)?;
        // The folders also hold what a `cargo bench` in the script builds for itself.
        let folders = build.program_folders().into_iter().map(Path::to_owned);
        let own = build.library_folders.iter().filter(|it| it.starts_with(&build.place.folder));
        Ok(Trial { command, programs: folders.chain(own.cloned()).collect() })
    }

    fn conclude(&mut self, _succeeded: bool) -> anyhow::Result<()> {
        Ok(())
    }

    fn left_after_refusal(&self) -> String {
        let refused = self.shipped.iter().map(|it| format!("\n{}", it.display()));
        format!("your own builds are untouched; the refused one is{}", String::from_iter(refused))
    }

    fn programs(&self) -> Vec<PathBuf> {
        self.shipped.clone()
    }

    fn command_for_later_builds(&self, profile: &Path) -> String {
        let start =
            ["cargo", "sprof", "build", "--profile", &profile.to_string_lossy()].map(String::from);
        command_line(start.into_iter().chain(self.training.selection.shipping_options()))
    }
}
