//! Gives the module the profile summary, from which all passes take their hot and cold thresholds.

use sprof_profile::ProfileFile;
use sprof_settings::Setting;

use super::diagnostics::{self, Failure};
use crate::llvm::Analyses;
use crate::settings::Inputs;

/// A summary that the module has already stays. `cutoff` is the largest that will be looked up.
pub fn install(
    analyses: Analyses,
    file: &ProfileFile,
    inputs: &Inputs,
    cutoff: i32,
) -> Result<(), Failure> {
    if analyses.has_summary() {
        return Ok(());
    }
    // Quirk: counts that add up to more than 64 bits make a summary whose cutoffs mean nothing.
    let summary =
        if inputs.improvements[Setting::ScaleLargeCounts] && file.summary().may_have_wrapped() {
            let unreadable = |error| diagnostics::unreadable_profile(&inputs.profile, &error);
            file.load_all().map_err(unreadable)?.wide_summary()
        } else {
            file.summary().clone()
        };
    diagnostics::check_summary(&summary, cutoff, &inputs.profile)?;
    analyses.set_summary(&summary);
    Ok(())
}
