//! One run of rustc, from its command to the journal.

use std::env;
use std::fs::File;
use std::io::{self, Write};
use std::process::{Command, ExitCode};

use super::host::{Host, Unlocking};
use super::unit::{KEEP_BITCODE, Unit};
use crate::child;
use crate::intercept::journal::{Job, Remark, Treatment, Writer};
use crate::intercept::plan::BUILD_VARIABLE;
use crate::intercept::target;
use crate::intercept::tool::Call;
use crate::request::{Request, rustc};

pub fn run(call: &Call, journal: &Writer) -> anyhow::Result<Option<ExitCode>> {
    let unit = Unit::parse(call.arguments);
    let (treatment, flagged) = match &call.plan.request {
        _ if unit.is_query() || unit.is_exempt() => (Treatment::Exempt, None),
        None => (Treatment::Flagged, None),
        Some(request) => match Host::of(call, request) {
            Ok(host) => (Treatment::Flagged, Some((request, host))),
            Err(reason) => (Treatment::Unfit(reason), None),
        },
    };
    if !unit.is_query() {
        let mut job = Job::new(call.program, treatment, &unit.outputs());
        job.family = Some(target::family(unit.target.as_deref()));
        journal.start(job.reading(unit.source.as_slice(), &unit.dependencies))?;
    }
    // Outside the session, rustc links with the `cc` that it always has.
    let Some((request, host)) = flagged else {
        // A crate without optimization gets no other flag, but LTO needs the bitcode of all.
        let adds_lto =
            !unit.is_query() && call.plan.request.as_ref().is_some_and(Request::adds_lto);
        let mut command = call.command();
        command.args(call.arguments).args(adds_lto.then_some(KEEP_BITCODE));
        return child::replace_with(&mut command).map(Some);
    };
    if host.unlocking == Unlocking::Variable {
        journal.remark(Remark::Bootstrapped(call.program.display().to_string()))?;
    }

    let status = child::start(&mut command(call, &unit, request, host)?)?.wait()?;
    if status.success() {
        tie_to_build(&unit)?;
        journal.linked(&unit.outputs(), request.stamp())?;
    } else {
        journal.failed()?;
    }
    Ok(Some(child::exit_code(status)))
}

fn command(call: &Call, unit: &Unit, request: &Request, host: Host) -> anyhow::Result<Command> {
    let request = request.clone().with_plugin(host.plugin);
    let mut request = target::confine_reports(request, &target::family(unit.target.as_deref()));
    let plugin_folder = rustc::detach_plugin_folder(&mut request);
    // sccache does not pass a preloaded library on, and overlooks a changed profile.
    let mut command = call.bare_command();
    command.args(call.arguments).args(rustc::flags(&request, &host.spelling)?);
    command.args(unit.debug_flags(request.fit.kind, request.optimizes()));
    if request.adds_lto() {
        command.args(unit.lto_flags());
    }
    if !unit.has_mangling {
        command.args(host.mangling_flags);
    }
    host.unlocking.apply(call, &mut command);
    if let Some(folder) = plugin_folder {
        child::search_first(&mut command, "LD_LIBRARY_PATH", [folder])?;
    }
    Ok(command)
}

/// Tells Cargo that the crate depends on a variable which only this kind of build has. A plain
/// `cargo build` then compiles the crate anew.
fn tie_to_build(unit: &Unit) -> io::Result<()> {
    let is_of_cargo = env::var_os("CARGO_PKG_NAME").is_some();
    let file = unit.dependency_file().filter(|file| is_of_cargo && file.is_file());
    let (Some(file), Ok(build)) = (file, env::var(BUILD_VARIABLE)) else { return Ok(()) };
    writeln!(File::options().append(true).open(file)?, "\n# env-dep:{BUILD_VARIABLE}={build}")
}
