//! Tells what came of one build, and judges it by the share of the profile that it applied.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use sprof_build::project::Built;
use sprof_report::sums::folder;
use sprof_report::sums::summary::Summary;

use crate::options::Goal;
use crate::report;
use crate::terminal::{self, BAD, GOOD, share};

/// Recovered counts are applied, but from this percentage on the user should know of their age.
const NOTABLE_RECOVERY: f64 = 1.0;

/// `what` names the build or its programs.
pub fn conclude(
    goal: &Goal,
    built: &Built,
    what: &str,
    is_quiet: bool,
) -> anyhow::Result<ExitCode> {
    if let Some((kept, wanted)) = built.reports.as_ref().zip(goal.report.as_ref()) {
        publish_reports(kept, wanted)?;
    }
    let is_idle = built.compilers.is_empty();
    let succeed = |message: &str| {
        if !is_quiet {
            terminal::remark(GOOD, if is_idle { "up to date" } else { "built" }, message);
        }
        Ok(ExitCode::SUCCESS)
    };
    let Some(profile) = &goal.profile else { return succeed(what) };
    // An editor runs this at every save, and the sums of a large build take seconds.
    let reports = built.reports.as_ref().filter(|_| !is_idle || goal.gate.is_set());
    let summary = reports.and_then(|it| report::add_up(it, None).ok());
    let summary = summary.as_ref();
    let objection = if !built.has_samples && summary.is_none_or(|it| it.fates.applied() == 0) {
        Some(format!(
            "none of the counts of {} were applied: is it the profile of this program?",
            profile.display()
        ))
    } else {
        goal.gate.objection(summary)?
    };
    let Some(objection) = objection else {
        return succeed(&format!("{what}{}", describe(summary, is_idle)));
    };
    terminal::remark(BAD, "failed", &objection);
    Ok(ExitCode::FAILURE)
}

fn describe(summary: Option<&Summary>, is_idle: bool) -> String {
    let Some(summary) = summary else {
        let hint = "; some objects were reused, so it takes --report to tell the share applied";
        return if is_idle { "" } else { hint }.into();
    };
    let (percent, claim) = summary.headline();
    let applied =
        summary.training.as_ref().map(|_| format!(", and {}", summary.describe_applied()));
    let recovered = summary.percent(summary.fates.recovered());
    let ageing = (recovered >= NOTABLE_RECOVERY)
        .then(|| format!("; {} of the counts are of code that has changed", share(recovered)));
    let details = String::from_iter(applied.into_iter().chain(ageing));
    format!("; {} {claim}{details}", share(percent))
}

pub fn publish_reports(kept: &[PathBuf], wanted: &Path) -> anyhow::Result<()> {
    folder::mirror(kept, wanted)
        .with_context(|| format!("cannot write reports to {}", wanted.display()))
}
