//! `sprofile optimize`: takes a C or C++ project through every step.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::Context;
use clap::ValueHint;
use sprof_hosts::Llvm;

use crate::flags::request::Request;
use crate::native::project::{self, Build, Project, Reuse};
use crate::native::snapshot::Snapshot;
use crate::pipeline::steps::{self, Side, Subject};
use crate::{child, terminal, toolchain};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  sprofile optimize --build 'make clean all' --train './app typical-input'
  sprofile optimize --build 'cmake -B build -DCMAKE_BUILD_TYPE=Release && cmake --build build' \\
    --train 'build/app typical-input' --measure 'build/app other-input'")]
pub struct Args {
    /// The shell command that builds the project
    #[arg(long, value_name = "CMD", value_hint = ValueHint::CommandString, value_parser = terminal::parse_script)]
    build: String,

    /// A shell command that gives the built programs a few seconds of typical work
    #[arg(long, value_name = "CMD", value_hint = ValueHint::CommandString, value_parser = terminal::parse_script)]
    train: String,

    #[command(flatten)]
    steps: steps::Options,

    #[command(flatten)]
    project: project::Options,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let project = Project::here(&args.project)?;
    let mut subject = Native { args: &args, project, latest: None, plain: None, optimized: None };
    steps::optimize(&mut subject, &args.steps)
}

/// All builds share one place, so a measurement needs snapshots of them.
struct Native<'a> {
    args: &'a Args,
    project: Project,
    latest: Option<Build>,
    plain: Option<Snapshot>,
    optimized: Option<Snapshot>,
}

impl Native<'_> {
    fn put_in_place(&self, side: Side) -> anyhow::Result<()> {
        match (side, &self.plain, &self.optimized) {
            (Side::Plain, Some(plain), Some(optimized)) => plain.restore_over(optimized),
            (Side::Optimized, Some(plain), Some(optimized)) => optimized.restore_over(plain),
            _ => Ok(()),
        }
    }
}

impl Subject for Native<'_> {
    fn llvm(&self) -> Option<Llvm> {
        toolchain::llvm_of_cc()
    }

    fn folder(&self) -> &Path {
        self.project.folder()
    }

    fn build(&mut self, request: Option<&Request>) -> anyhow::Result<()> {
        let build =
            self.project.build(&mut child::shell(&self.args.build), request, Reuse::Nothing)?;
        let snapshot = || Snapshot::take(self.project.programs(&build)?, self.project.folder());
        match request {
            None => self.plain = Some(snapshot()?),
            Some(_) if self.plain.is_some() => self.optimized = Some(snapshot()?),
            Some(_) => {}
        }
        self.latest = Some(build);
        Ok(())
    }

    fn train(&mut self, recorder: &mut Command) -> anyhow::Result<()> {
        // A command such as `make check` compiles as well.
        let build = self.latest.as_ref().context("nothing is built")?;
        build.admit(recorder);
        let trained = child::run(recorder.args(["sh", "-c", &self.args.train]));
        self.project.take_note(build).and(trained)
    }

    fn trial(&mut self, side: Side, script: Option<&str>) -> anyhow::Result<Command> {
        self.put_in_place(side)?;
        Ok(child::shell(script.unwrap_or(&self.args.train)))
    }

    fn conclude(&mut self, succeeded: bool) -> anyhow::Result<()> {
        let restored = self.put_in_place(Side::Optimized);
        if !succeeded {
            self.project.withdraw();
        }
        restored
    }

    fn programs(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    fn command_for_later_builds(&self, profile: &Path) -> String {
        let mut words =
            vec![Path::new("sprofile"), "build".as_ref(), "--profile".as_ref(), profile];
        words.extend(
            self.args.project.prebuilt.iter().flat_map(|it| ["--prebuilt".as_ref(), &**it]),
        );
        let script = self.args.build.trim();
        let is_simple = script.split(' ').all(|word| child::quoted(word) == word);
        let command =
            if is_simple { script.into() } else { child::command_line(["sh", "-c", script]) };
        format!("{} -- {command}", child::command_line(words))
    }
}
