//! A workspace on its way through the steps, and what it runs as its training.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, bail, ensure};
use cargo_metadata::Artifact;
use sprof_build::project::{Built, Lock, Place};
use sprof_build::request::{Plugin, Request};
use sprof_build::shell::command_line;
use sprof_build::{child, shown, toolchain};
use sprof_measure::{Schedule, Side};

use super::artifacts::Artifacts;
use super::selection::{self, Selection};
use super::workspace::{Action, Folder, Workspace};
use crate::options::PluginOption;
use crate::pipeline::steps::Recording;
use crate::pipeline::subject::{Stage, Subject};
use crate::terminal;

#[derive(clap::Args)]
pub struct Training {
    /// For the training: the chosen benchmarks, tests or example, or else the program. A command in
    /// --train finds the built programs on its PATH instead
    #[arg(last = true, value_name = "ARGS", conflicts_with = "train")]
    arguments: Vec<String>,

    /// Is Cargo's word for --cargo-profile, but people type it
    #[arg(long, hide = true)]
    profile: Option<String>,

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
    folder: Folder,
    artifacts: Artifacts,
}

pub struct Trainee<'a> {
    training: &'a Training,
    plugin: &'a PluginOption,
    workspace: Workspace,
    /// Where a program finds the standard library, if it links that dynamically.
    standard_library: Option<PathBuf>,
    profiling: Option<Build>,
    plain: Option<Build>,
    optimized: Option<Build>,
    shipped: Vec<PathBuf>,
}

impl<'a> Trainee<'a> {
    /// Locks the workspace for the length of the `steps`.
    pub fn with(
        training: &'a Training,
        recording: &'a Recording,
        steps: impl FnOnce(&mut Self, &Plugin) -> anyhow::Result<ExitCode>,
    ) -> anyhow::Result<ExitCode> {
        if let Some(name) = &training.profile {
            return Err(selection::mistaken_profile(name));
        }
        let scripts = recording.training.train.iter().chain(&recording.training.serve);
        scripts.map(String::as_str).try_for_each(check_script)?;
        let target = training.selection.target.as_deref();
        let workspace = Workspace::find(&training.selection.location, target)?;
        let plugin = recording.plugin.likely(workspace.llvm)?;
        child::with_tidy_interrupts(|| {
            let _lock = Lock::take(&Place::private(&workspace.folder)?.root, terminal::notify)?;
            let mut trainee = Self {
                training,
                plugin: &recording.plugin,
                workspace,
                standard_library: standard_library(target),
                profiling: None,
                plain: None,
                optimized: None,
                shipped: Vec::new(),
            };
            steps(&mut trainee, &plugin)
        })
    }

    fn build_of(&self, stage: Stage) -> anyhow::Result<&Build> {
        let build = match stage {
            Stage::Training => &self.profiling,
            Stage::Trial(Side::Baseline, _) => &self.plain,
            Stage::Layout | Stage::Trial(Side::Candidate, _) => &self.optimized,
        };
        build.as_ref().context("nothing is built")
    }

    fn sole_program<'p>(&self, programs: &[&'p Artifact]) -> anyhow::Result<&'p Artifact> {
        let those = |wanted: &dyn Fn(&Artifact) -> bool| {
            Vec::from_iter(programs.iter().copied().filter(|it| wanted(it)))
        };
        let choices = [
            those(&|it| it.target.is_example()),
            those(&|it| self.workspace.is_default_run(it)),
            those(&|_| true),
        ];
        match choices.iter().find(|choice| !choice.is_empty()).map(Vec::as_slice) {
            Some([program]) => Ok(program),
            Some(several) => {
                let names = command_line(several.iter().map(|it| &it.target.name));
                bail!("there are several programs ({names}): choose with --bin, or use --train")
            }
            None => {
                bail!("there is no program to run: choose --bench, --test, --example or --train")
            }
        }
    }
}

fn standard_library(target: Option<&str>) -> Option<PathBuf> {
    let mut rustc = Command::new(toolchain::default_rustc());
    rustc.arg("--print=target-libdir").args(target.map(|it| format!("--target={it}")));
    toolchain::output_of(&mut rustc).ok().map(|folder| folder.trim_end().into())
}

impl Subject for Trainee<'_> {
    fn folder(&self) -> &Path {
        &self.workspace.folder
    }

    fn build(&mut self, request: Option<&Request>) -> anyhow::Result<Built> {
        let selection = &self.training.selection;
        let (all, shipping) = (selection.all_options(), selection.shipping_options());
        // The build for a layout has left a lock on the optimized folder.
        self.optimized.take_if(|_| request.is_some_and(Request::optimizes));
        let mut folder = self.workspace.open(request, self.plugin)?;
        let (built, artifacts) = folder.build(Action::Build, selection, &all, request)?;
        let slot = match request.map(Request::optimizes) {
            None => &mut self.plain,
            Some(false) => &mut self.profiling,
            Some(true) => {
                // Tests and benchmarks may turn on features that the shipped programs lack.
                let again = (shipping != all)
                    .then(|| folder.build(Action::Build, selection, &shipping, request));
                let shipped = again.transpose()?.map(|(_, artifacts)| artifacts.shipped());
                self.shipped =
                    shipped.filter(|it| !it.is_empty()).unwrap_or_else(|| artifacts.shipped());
                &mut self.optimized
            }
        };
        *slot = Some(Build { folder, artifacts });
        Ok(built)
    }

    fn own_training(&self) -> anyhow::Result<Vec<String>> {
        let Training { selection, arguments, .. } = self.training;
        let script = |action, options: Vec<String>| Folder::script(action, &options, arguments);
        let tests = selection.options_for_tests().map(|it| script(Action::Test, it));
        let benchmarks = selection.options_for_benchmarks().map(|it| script(Action::Bench, it));
        if tests.is_some() || benchmarks.is_some() {
            return Ok(tests.into_iter().chain(benchmarks).collect());
        }
        let program = self.sole_program(&self.build_of(Stage::Training)?.artifacts.programs())?;
        Ok(vec![script(Action::Run, selection.options_for_running(program))])
    }

    /// A command finds the programs by their names or through Cargo, and they their libraries.
    fn admit(&self, stage: Stage, command: &mut Command) -> anyhow::Result<()> {
        let Build { folder, artifacts } = self.build_of(stage)?;
        folder.admit(command);
        let libraries = artifacts.library_folders(folder.root()).into_iter();
        child::search_first(command, "PATH", artifacts.program_folders())?;
        child::search_first(
            command,
            "LD_LIBRARY_PATH",
            libraries.chain(self.standard_library.clone()),
        )
    }

    /// The optimized programs will be in another folder, so there is nothing to follow up.
    fn review_training(&mut self, _: &BTreeSet<PathBuf>) -> anyhow::Result<()> {
        Ok(())
    }

    /// Each build has a folder of its own.
    fn check_side_by_side(&self) -> anyhow::Result<()> {
        Ok(())
    }

    /// The folders also hold what a `cargo bench` in the script builds for itself.
    fn prepare(&self, side: Side, schedule: Schedule) -> anyhow::Result<Vec<PathBuf>> {
        let Build { folder, artifacts } = self.build_of(Stage::Trial(side, schedule))?;
        let of_programs = artifacts.program_folders().into_iter().map(Path::to_owned);
        Ok(of_programs.chain(artifacts.library_folders(folder.root())).collect())
    }

    fn conclude(&mut self, _succeeded: bool) -> anyhow::Result<()> {
        Ok(())
    }

    fn left_after_refusal(&self) -> String {
        let refused = self.shipped.iter().map(|it| format!("\n{}", shown(it).display()));
        format!("your own builds are untouched; the refused one is{}", String::from_iter(refused))
    }

    fn programs(&self) -> Vec<PathBuf> {
        self.shipped.clone()
    }

    fn command_for_later_builds(&self, options: &str) -> String {
        let own = command_line(self.training.selection.options_to_repeat());
        format!("cargo sprof build {options} {own}").trim_end().to_owned()
    }
}
