//! One run of a compiler, from its command to the journal.

use std::env;
use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::{Command, ExitCode, ExitStatus, Stdio};

use anyhow::Context;
use memchr::memmem;

use super::host::Host;
use super::invocation::{Invocation, Product};
use super::response_files;
use super::rewriting::Rewriting;
use crate::child;
use crate::intercept::journal::{Job, Remark, Treatment, Writer};
use crate::intercept::target;
use crate::intercept::tool::Call;
use crate::request::{Names, Request, renaming};

/// How clang says that the target of an alias or an ifunc has another symbol than was quoted.
const BROKEN_ALIAS: &str = "must point to a defined";
/// The directive that only LLVM's assembler knows.
const PROBE_DIRECTIVE: &str = ".pseudoprobe";

/// Returns nothing if the build's own command is to run, as `unchanged` has it.
pub fn run(
    call: &Call,
    journal: &Writer,
    unchanged: &mut Command,
) -> anyhow::Result<Option<ExitCode>> {
    let expanded = response_files::expand(call.arguments);
    let invocation = Invocation::parse(&expanded);
    let is_query = invocation.is_query(&env::current_dir()?);
    let request = call.plan.request.as_ref();
    let (treatment, request) = match (Host::of(call), request) {
        (Host::Script, _) => {
            // ccache would not see the flags that a wrapper further down adds.
            unchanged.envs(request.map(|_| ("CCACHE_DISABLE", "1")));
            return Ok(None);
        }
        _ if is_query || invocation.is_exempt(call.program) => (Treatment::Exempt, None),
        (_, None) => (Treatment::Flagged, None),
        (Host::Unfit(reason), _) => (Treatment::Unfit(reason), None),
        (Host::Clang(plugin), Some(it)) => {
            (Treatment::Flagged, Some(it.clone().with_plugin(plugin)))
        }
    };
    if !is_query {
        journal.start(job(call, &invocation, treatment))?;
    }
    let Some(request) = request else {
        return child::replace_with(call.command().args(call.arguments)).map(Some);
    };

    let request =
        target::confine_reports(request, &target::family(invocation.target(call.program)));
    let stamp = request.stamp();
    let status = compile(call, journal, &expanded, &invocation, request)?;
    if status.success() && invocation.product == Product::Linked {
        journal.linked(&invocation.outputs(), stamp)?;
    } else if !status.success() && invocation.stands_alone() {
        journal.failed()?;
    }
    Ok(Some(child::exit_code(status)))
}

fn job(call: &Call, invocation: &Invocation, treatment: Treatment) -> Job {
    let links = invocation.product == Product::Linked;
    let inputs = if links { invocation.link_inputs() } else { Vec::new() };
    let job = Job::new(call.program, treatment, &invocation.outputs());
    let mut job = job.reading(&invocation.sources, &inputs);
    job.family = Some(target::family(invocation.target(call.program)));
    job.has_launcher = call.has_launcher();
    job
}

/// Gives up unique names or probes, if the compiler shows that a source cannot bear them.
fn compile(
    call: &Call,
    journal: &Writer,
    expanded: &[OsString],
    invocation: &Invocation,
    mut request: Request,
) -> anyhow::Result<ExitStatus> {
    let sources = &invocation.sources;
    if request.fit.names == Names::Unique && !sources.iter().all(|it| renaming::is_safe(it)) {
        request.fit.names = Names::Plain;
    }
    let can_repeat = !sources.is_empty() && sources.iter().all(|it| it.is_file());
    let mut rewriting = Rewriting::new(call, expanded, invocation, request, journal)?;
    loop {
        let is_renamed = rewriting.request.fit.names == Names::Unique;
        let has_probes = rewriting.request.emits_probes() && !rewriting.omits_probes;
        if !can_repeat || !(is_renamed || has_probes) {
            return Ok(child::start(&mut rewriting.command(&[]))?.wait()?);
        }
        let (status, complaint) = attempt(&rewriting)?;
        let says =
            |text| !status.success() && memmem::find(&complaint, str::as_bytes(text)).is_some();
        // An alias may come from a header's macro, so only clang can tell whether there is one.
        if is_renamed && says(BROKEN_ALIAS) {
            rewriting.request.fit.names = Names::Plain;
        } else if has_probes && says(PROBE_DIRECTIVE) {
            rewriting.omits_probes = true;
            let remark = |source: &PathBuf| journal.remark(Remark::NoProbes(source.clone()));
            sources.iter().try_for_each(remark)?;
        } else {
            io::stderr().write_all(&complaint)?;
            return Ok(status);
        }
    }
}

/// Holds back the compiler's messages.
fn attempt(rewriting: &Rewriting) -> anyhow::Result<(ExitStatus, Vec<u8>)> {
    let colour = io::stderr().is_terminal().then_some("-fcolor-diagnostics");
    let mut command = rewriting.command(colour.as_slice());
    let outcome = command.stdin(Stdio::inherit()).stdout(Stdio::inherit()).output();
    let outcome =
        outcome.with_context(|| format!("cannot run {}", command.get_program().display()))?;
    Ok((outcome.status, outcome.stderr))
}
