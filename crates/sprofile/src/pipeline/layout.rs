//! Whether a layout is worth the build and the training run that it takes.

use std::path::Path;

use anyhow::ensure;
use sprof_build::request::{Plugin, Tuning};
use sprof_hosts::Llvm;
use sprof_profile::Summary;
use sprof_settings::Setting;

use crate::profiles;

/// The millionths of all counts that make up a program's working set.
const WORKING_SET: u32 = 990_000;
/// A layout saves instruction fetches, so it pays for its second recording only where the working
/// set is large. Programs with a thousand blocks in theirs gain nothing.
const LARGE_WORKING_SET: u64 = 1500;

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum When {
    /// If the hot code is large enough to gain from it
    #[default]
    Auto,
    Always,
    Never,
}

impl When {
    /// Refuses what cannot be had before the first build.
    pub fn check(self, tuning: Tuning, plugin: &Plugin) -> anyhow::Result<()> {
        ensure!(
            !matches!(self, Self::Always) || is_possible(tuning, plugin),
            "--layout always needs a compiler with LLVM 21 or later, and the setting apply-layout"
        );
        Ok(())
    }

    pub fn applies(self, profile: &Path, tuning: Tuning, plugin: &Plugin) -> anyhow::Result<bool> {
        Ok(match self {
            Self::Auto => {
                is_possible(tuning, plugin) && is_large(profiles::open(profile)?.summary())
            }
            Self::Always => true,
            Self::Never => false,
        })
    }
}

fn is_possible(tuning: Tuning, plugin: &Plugin) -> bool {
    tuning.has(Setting::ApplyLayout) && plugin.llvm().is_some_and(Llvm::has_machine_hooks)
}

fn is_large(summary: &Summary) -> bool {
    summary.entries.iter().any(|it| it.cutoff == WORKING_SET && it.num_counts >= LARGE_WORKING_SET)
}
