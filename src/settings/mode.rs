//! `-sprof-mode`, resolved into the named improvements that the passes read.

use sprof_matching::repair;
use sprof_report::Mode;

use super::forwarded::text_option;
use crate::llvm::options;

const MODE: &str = "sprof-mode";
const ADJUSTMENTS: &str = "sprof-improvements";

pub(super) fn register_options() {
    options::register_text(
        MODE,
        "exact|improved",
        "Repeat LLVM's results exactly (the default), or improve on them",
    );
    options::register_text(
        ADJUSTMENTS,
        "[no-]name,...",
        "Turn single improvements on or off, whatever the mode",
    );
}

/// The ways in which results may depart from LLVM's. The exact mode has none.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Improvements {
    /// Keep the ratios of counts that do not fit 32 bits.
    pub scale_large_counts: bool,
    /// Tell probes apart by their function and their whole inline stack.
    pub full_probe_key: bool,
    /// Give each inlined copy of a duplicated call only its share of the callee's blocks.
    pub scale_inlined_probes: bool,
    /// Infer flow with the solver that scales, and not with the one that repeats LLVM's choices.
    pub scalable_inference: bool,
    /// Where the samples leave a choice, that solver follows the static estimate of a branch.
    pub static_prior: bool,
    /// That solver allows for sampling error, which is relatively larger in a small count.
    pub weigh_evidence: bool,
    /// A branch that has samples gets their weights, also if the source says what to expect.
    pub overrule_hints: bool,
    /// A line-based profile gets the block layout that LLVM keeps for the more precise kinds.
    pub ext_tsp_layout: bool,
    /// An intrinsic that becomes machine code, such as `memcpy`, takes the count of its line.
    pub weigh_intrinsics: bool,
    /// A call is promoted only so that it runs the same definition as before.
    pub safe_promotion: bool,
    /// Later passes treat the counts as they do an instrumented profile's.
    pub trust_counts: bool,
    /// The loader inlines only small callees without loops. LLVM's inliner optimizes a callee
    /// before it judges it.
    pub inline_small_callees: bool,
    /// The entry count is the one from which LLVM derives the counts that were sampled.
    pub calibrate_entry_counts: bool,
    /// The headers of a loop with several, as in an interpreter's dispatch, get their counts.
    pub weigh_irreducible_loops: bool,
    /// The register allocator would rather spill on a cold path than save a register in every call.
    pub spare_saved_registers: bool,
    /// The loops of a function that was never sampled are optimized for speed all the same.
    pub warm_unsampled_loops: bool,
    /// The ext-TSP layout tries to split only short chains of blocks.
    pub quick_layout: bool,
    /// The object gets no tables of probes. No mode does this, since it rules out recording the
    /// optimized program by its probes.
    pub omit_probe_sections: bool,
    /// Source locations that are there for the profile alone go once it has been applied. No mode
    /// does this, since any later pass might want them too.
    pub omit_line_tracking: bool,
    pub repairs: repair::Scope,
}

impl Improvements {
    fn switches(&mut self) -> Vec<(&'static str, &mut bool)> {
        vec![
            ("scale-large-counts", &mut self.scale_large_counts),
            ("full-probe-key", &mut self.full_probe_key),
            ("scale-inlined-probes", &mut self.scale_inlined_probes),
            ("match-copies", &mut self.repairs.copies),
            ("match-split-code", &mut self.repairs.split_code),
            ("match-source-paths", &mut self.repairs.source_paths),
            ("match-source-names", &mut self.repairs.source_names),
            ("match-folded", &mut self.repairs.folded),
            ("match-renames", &mut self.repairs.renames),
            ("align-moved-code", &mut self.repairs.moves),
            ("gather-inlined-samples", &mut self.repairs.inlined_elsewhere),
            ("weigh-intrinsics", &mut self.weigh_intrinsics),
            ("safe-promotion", &mut self.safe_promotion),
            ("scalable-inference", &mut self.scalable_inference),
            ("static-prior", &mut self.static_prior),
            ("weigh-evidence", &mut self.weigh_evidence),
            ("overrule-hints", &mut self.overrule_hints),
            ("ext-tsp-layout", &mut self.ext_tsp_layout),
            ("trust-counts", &mut self.trust_counts),
            ("inline-small-callees", &mut self.inline_small_callees),
            ("calibrate-entry-counts", &mut self.calibrate_entry_counts),
            ("weigh-irreducible-loops", &mut self.weigh_irreducible_loops),
            ("spare-saved-registers", &mut self.spare_saved_registers),
            ("warm-unsampled-loops", &mut self.warm_unsampled_loops),
            ("quick-layout", &mut self.quick_layout),
            ("omit-probe-sections", &mut self.omit_probe_sections),
            ("omit-line-tracking", &mut self.omit_line_tracking),
        ]
    }

    /// Fails with a message for the user.
    pub fn resolve() -> Result<Self, String> {
        let mut improvements = Self::default();
        match text(MODE).as_str() {
            "" | "exact" => {}
            "improved" => {
                improvements.switches().into_iter().for_each(|(_, switch)| *switch = true);
                improvements.repairs.renames = options::switch("salvage-unused-profile", true);
                improvements.omit_probe_sections = false;
                improvements.omit_line_tracking = false;
            }
            other => {
                return Err(format!("-{MODE} is '{other}', but must be 'exact' or 'improved'"));
            }
        }
        let mut switches = improvements.switches();
        for word in text(ADJUSTMENTS).split(',').map(str::trim).filter(|word| !word.is_empty()) {
            let name = word.strip_prefix("no-").unwrap_or(word);
            let Some((_, switch)) = switches.iter_mut().find(|(known, _)| *known == name) else {
                let known: Vec<_> = switches.iter().map(|&(name, _)| name).collect();
                return Err(format!(
                    "-{ADJUSTMENTS} has '{word}', but knows only {}",
                    known.join(", ")
                ));
            };
            **switch = name == word;
        }
        Ok(improvements)
    }

    pub fn mode(self) -> Mode {
        if self == Self::default() { Mode::Exact } else { Mode::Improved }
    }
}

fn text(option: &str) -> String {
    text_option(option).to_string_lossy().into_owned()
}
