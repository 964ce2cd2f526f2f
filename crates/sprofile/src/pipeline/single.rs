//! Tells what came of one build, and judges it by the share of the profile that it applied.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use sprof_build::project::Built;
use sprof_report::sums::folder;

use crate::options::Goal;
use crate::report;
use crate::terminal::{self, BAD, GOOD, share};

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
    let reports = built.reports.as_ref().filter(|_| !is_idle || goal.fail_under.is_some());
    let summary = reports.and_then(|it| report::add_up(it, None).ok());
    let applied = summary.map(|summary| summary.applied_percent());
    let objection = match (applied, goal.fail_under) {
        _ if !built.has_samples && applied.is_none_or(|it| it == 0.0) => format!(
            "none of the samples of {} were applied: is it the profile of this program?",
            profile.display()
        ),
        (_, Some(least)) if applied.unwrap_or_default() < least => {
            let applied = terminal::rounded_down(applied.unwrap_or_default());
            format!("{applied}% of the samples were applied, which is under {least}%")
        }
        _ => return succeed(&format!("{what}{}", describe(applied, is_idle))),
    };
    terminal::remark(BAD, "failed", &objection);
    Ok(ExitCode::FAILURE)
}

fn describe(applied: Option<f64>, is_idle: bool) -> String {
    match applied {
        Some(percent) => format!("; {} of its samples were applied", share(percent)),
        None if is_idle => String::new(),
        None => "; some objects were reused, so it takes --report to tell the share applied".into(),
    }
}

pub fn publish_reports(kept: &[PathBuf], wanted: &Path) -> anyhow::Result<()> {
    folder::mirror(kept, wanted)
        .with_context(|| format!("cannot write reports to {}", wanted.display()))
}
