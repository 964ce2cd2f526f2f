//! `sprofile build`: runs a project's own build, for profiling or with a profile.

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Context;
use clap::ValueHint;
use sprof_build::intercept::Session;
use sprof_build::project::{Order, Place, Project};
use sprof_build::{child, shell, toolchain};

use crate::options::{Goal, ProjectOptions};
use crate::pipeline::single;
use crate::terminal;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  sprofile build -- make -j8
  sprofile record -o app.prof -- ./app typical-input
  sprofile build --profile app.prof -- make -j8
  sprofile build --profile app.prof -- cargo install --path .")]
pub struct Args {
    #[command(flatten)]
    goal: Goal,

    #[command(flatten)]
    project: ProjectOptions,

    /// The project's build command, in words or as one shell command
    #[arg(required = true, trailing_var_arg = true, value_hint = ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let request = args.goal.request(toolchain::llvm_of_cc())?;
    let script = shell::script(&args.command);
    let mut run = |session: &Session| {
        let mut command = shell::command(&script);
        session.admit(&mut command);
        child::run(&mut command)
    };
    child::with_tidy_interrupts(|| {
        let options = args.project.with(&args.goal.plugin);
        let mut project = Project::open(Place::here()?, options, terminal::notify)?;
        let order = Order {
            // `optimize --build` has the same words, so it is known as the same command.
            name: &args.command.join(" ".as_ref()),
            run: &mut run,
            request: Some(&request),
            needs_reports: args.goal.needs_reports(),
            is_tentative: false,
            follows_snapshot: false,
        };
        let built = project.build(order).context("the build failed")?;
        single::conclude(&args.goal, &built, &args.goal.to_string(), false)
    })
}
