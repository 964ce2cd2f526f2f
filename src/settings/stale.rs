//! The options of LLVM's stale profile matching.

use sprof_matching::stale::{self, RenameOptions};
use sprof_profile::Traits;
use sprof_settings::{Improvements, Setting};

use super::host::HOST;
use crate::llvm::Phase;
use crate::llvm::options::{flag, switch};

pub struct StaleMatching {
    /// A function is annotated even if its probes have another checksum.
    pub ignore_checksums: bool,
    pub options: stale::Options,
    pub report: bool,
    pub persist: bool,
    pub refusal: Option<StaleRefusal>,
}

/// A profile is an error if `percent` of the hot functions have another checksum.
#[derive(Clone, Copy)]
pub struct StaleRefusal {
    pub hot_cutoff: u32,
    pub min_functions: u32,
    pub percent: u32,
    /// A weak function may have been profiled in another definition, and so does not count.
    pub excuses_weak: bool,
}

impl StaleMatching {
    pub(super) fn resolve(phase: Phase, traits: Traits, improvements: Improvements) -> Self {
        // Aligned samples fit already, and LLVM's way of matching would move them again.
        let is_aligned = improvements[Setting::AlignMovedCode];
        let salvage = switch("salvage-stale-profile", traits.probe_based);
        let renames_by_default = HOST.probes_match_renames && traits.probe_based && !is_aligned;
        let match_renames = switch("salvage-unused-profile", renames_by_default);
        let (report, persist) =
            (flag("report-profile-staleness").get(), flag("persist-profile-staleness").get());
        let options = stale::Options {
            match_locations: salvage && !is_aligned,
            match_renames: match_renames.then(|| RenameOptions {
                similarity: flag("func-profile-similarity-threshold").get(),
                min_blocks: flag("min-func-count-for-cg-matching").get(),
                min_anchors: flag("min-call-count-for-cg-matching").get(),
                read_candidates: HOST.can_read_candidates
                    && flag("load-func-profile-for-cg-matching").get(),
                max_functions: (HOST.can_limit_renames)
                    .then(|| flag("salvage-unused-profile-max-functions").get()),
                before_thin_link: phase == Phase::ThinPreLink,
            }),
            diff_callers: if is_aligned { match_renames } else { salvage },
            max_anchors: flag("salvage-stale-profile-max-callsites").get(),
            statistics: report || persist,
            rules: HOST.stale,
        };
        // The misspelling is LLVM's.
        let percent = flag("precent-mismatch-for-staleness-error");
        // Alignment is made for such a profile, so it is refused only on request.
        let refuses = traits.probe_based && (!is_aligned || percent.explicit().is_some());
        let refusal = refuses.then(|| StaleRefusal {
            hot_cutoff: flag("hot-func-cutoff-for-staleness-error").get(),
            min_functions: flag("min-functions-for-staleness-error").get(),
            percent: percent.get(),
            excuses_weak: HOST.excuses_weak_functions,
        });
        Self { ignore_checksums: salvage || is_aligned, options, report, persist, refusal }
    }
}
