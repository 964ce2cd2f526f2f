//! Runs in the place of a compiler, a launcher such as ccache, or another [`Tool`].

use std::env;
use std::ffi::OsString;
use std::fs::File;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::bail;
use nix::unistd::{AccessFlags, access};

use super::journal::Writer;
pub use super::plan::WRAPPER as NAME;
use super::plan::{Plan, SPARE_PROFILE};
use super::tool::{Call, Tool};
use super::{clang, copying, rustc};
use crate::child;

/// `words` are the program that the build asked for, and its arguments from the zeroth on.
pub fn run(session: &Path, words: &[OsString]) -> anyhow::Result<ExitCode> {
    let [program, called, arguments @ ..] = words else {
        bail!("{NAME} is for sprofile's own use")
    };
    let journal = Writer::open(session);
    let mut plan = Plan::read(session)?;
    keep_within_reach(&mut plan);
    let mut unchanged = Command::new(program);
    unchanged.arg0(called).args(arguments);

    let call = Call::new(&plan, program, called, arguments);
    let status = match call.as_ref().map(|call| (call, call.tool)) {
        Some((call, Tool::Compiler)) => clang::run(call, &journal, &mut unchanged)?,
        Some((call, Tool::Rustc)) => rustc::run(call, &journal)?,
        Some((call, Tool::Strip)) => copying::strip(call, &journal)?,
        Some((call, Tool::Copier)) => copying::observe(call, &journal).map(|()| None)?,
        Some((_, Tool::Cargo)) => {
            confine_compilers_to_host(&plan, &mut unchanged);
            None
        }
        None => None,
    };
    status.map_or_else(|| child::replace_with(&mut unchanged), Ok)
}

/// A build that has dropped its privileges may be shut out of the user's folders.
fn keep_within_reach(plan: &mut Plan) {
    let Some(optimization) = plan.request.as_mut().and_then(|it| it.optimization.as_mut()) else {
        return;
    };
    optimization.report.take_if(|folder| access(&**folder, AccessFlags::W_OK).is_err());
    let spare = plan.folder.join(SPARE_PROFILE);
    if File::open(&optimization.profile).is_err() && spare.is_file() {
        optimization.profile = spare.to_string_lossy().into_owned();
    }
}

/// Build scripts would take a `CC` for every target, though only the host's headers come with the
/// clang that the session has chosen. They take `HOST_CC` only for the host.
fn confine_compilers_to_host(plan: &Plan, cargo: &mut Command) {
    for name in &plan.added_variables {
        let for_host = format!("HOST_{name}");
        if let Some(compiler) = env::var_os(name).filter(|_| env::var_os(&for_host).is_none()) {
            cargo.env(for_host, compiler);
        }
        cargo.env_remove(name);
    }
}
