//! `sprofile build`: runs a project's own build, for profiling or with a profile.

use std::ffi::OsString;
use std::process::{Command, ExitCode};

use anyhow::Context;
use clap::ValueHint;

use crate::flags::fit::Kind;
use crate::flags::goal::Goal;
use crate::native::project::{self, Project, Reuse};
use crate::terminal::{self, GOOD};
use crate::{child, toolchain};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  sprofile build -- make -j8
  sprofile record -o app.prof -- ./app typical-input
  sprofile build --profile app.prof -- make -j8")]
pub struct Args {
    #[command(flatten)]
    goal: Goal,

    /// What ties samples to code [default: the profile's kind, or else probe]
    #[arg(long)]
    kind: Option<Kind>,

    #[command(flatten)]
    project: project::Options,

    /// The project's build command, in words or as one shell command
    #[arg(required = true, trailing_var_arg = true, value_hint = ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let request = args.goal.request(args.kind, toolchain::llvm_of_cc())?;
    let mut project = Project::here(&args.project)?;
    let mut command = launcher(&args.command);
    child::with_tidy_interrupts(|| {
        project
            .build(&mut command, Some(&request), Reuse::SameFlags)
            .context("the build failed")?;
        terminal::remark(GOOD, "built", &args.goal.to_string());
        Ok(ExitCode::SUCCESS)
    })
}

/// The command may be a compiler, which is wrapped only when another program starts it.
fn launcher(words: &[OsString]) -> Command {
    let is_program = |word| which::which(word).is_ok();
    let mut command = match words {
        // It is in quotes, as `optimize --build` takes it.
        [script] if !is_program(script) => return child::shell(script),
        // `env` would take such a path for a variable.
        [program, ..] if program.as_encoded_bytes().contains(&b'=') && is_program(program) => {
            child::shell(r#"exec "$@""#)
        }
        _ => Command::new("env"),
    };
    command.arg("--").args(words);
    command
}
