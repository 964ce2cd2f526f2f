//! The least shares that a build must reach, for a check in CI.

use anyhow::Context;
use sprof_report::sums::summary::Summary;

use crate::terminal::{self, rounded_down};

#[derive(clap::Args)]
pub struct Gate {
    /// Exit with status 1 if a smaller share of the profile's counts was applied
    #[arg(long, value_name = "PERCENT", value_parser = terminal::parse_percent)]
    fail_under: Option<f64>,

    /// Exit with status 1 if a smaller share of the training's CPU time is in optimized code
    #[arg(long, value_name = "PERCENT", value_parser = terminal::parse_percent)]
    fail_under_time: Option<f64>,
}

impl Gate {
    pub fn is_set(&self) -> bool {
        self.fail_under.is_some() || self.fail_under_time.is_some()
    }

    /// Says which limits were missed, if any. A build without a `summary` has applied nothing.
    pub fn objection(&self, summary: Option<&Summary>) -> anyhow::Result<Option<String>> {
        let missed = |percent: f64, least: f64, what: &str| {
            (percent < least).then(|| {
                format!("{}% of the {what}, which is under {least}%", rounded_down(percent))
            })
        };
        let mut misses = Vec::new();
        if let Some(least) = self.fail_under_time {
            let optimized = summary.map_or(Ok(0.0), optimized_percent)?;
            misses.extend(missed(optimized, least, "training's CPU time is in optimized code"));
        }
        if let Some(least) = self.fail_under {
            let applied = summary.map_or(0.0, Summary::applied_percent);
            misses.extend(missed(applied, least, "counts were applied"));
        }
        Ok((!misses.is_empty()).then(|| misses.join(", and ")))
    }
}

fn optimized_percent(summary: &Summary) -> anyhow::Result<f64> {
    summary.training.as_ref().map(|it| it.optimized_percent).with_context(|| {
        format!(
            "--fail-under-time needs the training's CPU time, but {} does not record it, is gone, \
             or was replaced after the build\nnote: record the profile with `sprofile record` or \
             `sprofile optimize`, or use --fail-under",
            summary.build.profile.path
        )
    })
}
