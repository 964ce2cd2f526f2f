//! Says whether a build that ended well has left what it was asked for, and what to do if not.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{anyhow, ensure};
use sprof_stamp::Stamp;

use crate::intercept::journal::{Evidence, Job, Journal, Remark, Treatment};
use crate::{Notice, list_of_files, toolchain};

const CLEAN: &str = "give the command that removes them, as in --clean 'make clean'";

pub fn require_no_stale_code(stale: &BTreeSet<PathBuf>) -> anyhow::Result<()> {
    ensure!(
        stale.is_empty(),
        "it used stale code, which it did not compile with this build's flags:{}\n\
         If it can make these files, {CLEAN}.\nTo use one as it is, name it with --prebuilt.",
        list_of_files(stale)
    );
    Ok(())
}

pub fn require_none_left_for_profiling(left: &BTreeSet<PathBuf>) -> anyhow::Result<()> {
    ensure!(
        left.is_empty(),
        "it did not replace these files, which are not optimized:{}\n\
         If it hides the steps that make them, {CLEAN}.\n\
         If the training makes them, move that step into the build.",
        list_of_files(left)
    );
    Ok(())
}

pub fn require_training_on_this_build(strangers: &[&PathBuf]) -> anyhow::Result<()> {
    ensure!(
        strangers.is_empty(),
        "it ran these programs of the project, which the build did not compile with sprof:{}\n\
         Have the build make them, or {CLEAN}.\nTo use one as it is, name it with --prebuilt.",
        list_of_files(strangers)
    );
    Ok(())
}

/// Fails unless a file has the build's `stamp`, and otherwise returns the warnings for the user.
pub fn judge(
    stamp: Option<Stamp>,
    journal: &Journal,
    evidence: Evidence,
) -> anyhow::Result<Vec<Notice>> {
    match stamp {
        None => Ok(Vec::new()),
        Some(_) if !evidence.is_stamped => Err(nothing_stamped(journal)),
        Some(stamp) => Ok(shortcomings(journal, evidence, !stamp.is_for_profiling())),
    }
}

fn nothing_stamped(journal: &Journal) -> anyhow::Error {
    let clang = toolchain::default_clang();
    let names = format!("CC={} CXX={}", clang.display(), toolchain::cxx_beside(&clang).display());
    match unfit_sources(journal).into_iter().next() {
        Some((reason, sources)) if is_rust(&sources) => anyhow!("{reason}"),
        Some((reason, _)) => anyhow!(
            "{reason}\nInstall that, and name it in the build's command, as with `make {names}`.\n\
             If the project is configured for another compiler, configure it anew in that command.\n\
             If it insists on gcc, add --replace-gcc."
        ),
        None if is_rust(&journal.compiles().flat_map(|job| &job.sources).collect()) => {
            anyhow!("it optimized no crate for Linux: choose a release build, as with --release")
        }
        None if journal.compiles().any(has_left_object) => anyhow!(
            "the compiler got sprof's flags, but left no stamp that this sprofile can read\n\
             Update the plugin and the commands together, and try `sprofile doctor`."
        ),
        None => anyhow!(
            "it compiled nothing that sprof could see\n\
             If all was up to date from a plain build, {CLEAN}.\n\
             If the build cannot load the library in LD_PRELOAD, add `--wrap-by path`.\n\
             A build in a sandbox or a container needs `sprofile flags`.\n\
             Configuring alone needs no sprofile, only {names}."
        ),
    }
}

fn has_left_object(job: &Job) -> bool {
    job.treatment == Treatment::Flagged && job.written().next().is_some()
}

fn is_rust(sources: &BTreeSet<&PathBuf>) -> bool {
    !sources.is_empty() && sources.iter().all(|it| it.extension() == Some("rs".as_ref()))
}

/// By the reason why sprof cannot run in their compiler.
fn unfit_sources(journal: &Journal) -> BTreeMap<&str, BTreeSet<&PathBuf>> {
    let mut sources = BTreeMap::<_, BTreeSet<_>>::new();
    for job in journal.compiles() {
        if let Treatment::Unfit(reason) = &job.treatment {
            sources.entry(&**reason).or_default().extend(&job.sources);
        }
    }
    sources
}

/// What went less well than it could have, in a build with a stamp.
fn shortcomings(journal: &Journal, evidence: Evidence, optimizes: bool) -> Vec<Notice> {
    let mut warnings = Vec::new();
    if !evidence.is_optimized {
        let advice = "choose a release build, or add -O2";
        warnings.push(format!("nothing was optimized, so a profile cannot help: {advice}"));
    }
    warnings.extend(unfit_sources(journal).into_iter().map(|(reason, sources)| {
        format!("{reason}, so these sources get no profile:{}", list_of_files(sources))
    }));
    let mut without_probes = Vec::new();
    for remark in &journal.remarks {
        match remark {
            Remark::NoProbes(source) => without_probes.push(source),
            Remark::OwnProfileDropped if optimizes => warnings.push(
                "the build's own profile, as of -fprofile-use, was left out in favour of this one"
                    .to_owned(),
            ),
            Remark::LinkWithoutPlugin(reason) if optimizes => {
                warnings.push(format!("a link with LTO ran without sprof: {reason}"));
            }
            Remark::Bootstrapped(rustc) => warnings.push(format!(
                "{rustc} needed RUSTC_BOOTSTRAP, so its crates may have taken it for a nightly"
            )),
            Remark::OwnProfileDropped | Remark::LinkWithoutPlugin(_) => {}
        }
    }
    if !without_probes.is_empty() {
        warnings.push(format!(
            "only clang's own assembler takes probes, so these sources get no profile:{}",
            list_of_files(without_probes)
        ));
    }
    warnings.into_iter().map(Notice::Warning).collect()
}
