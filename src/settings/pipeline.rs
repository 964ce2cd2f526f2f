//! What the plugin changes in a pipeline besides the two passes. No profile has been read yet.

use sprof_settings::{Improvements, Mode, Setting};

use super::{forwarded, mode};
use crate::llvm::options;

pub(super) const INSERT_PROBES: &str = "sprof-insert-probes";

pub struct Pipeline {
    pub insert_probes: bool,
    /// The probes will reach the object, whose tables cannot describe rustc's own inlining.
    pub detach_probes: bool,
    /// The probes are then gone before the first passes, which they would keep from merging blocks.
    pub load_before_cleanup: bool,
    /// LLVM holds this back only so that the profile fits again in the link.
    pub unroll_before_link: bool,
    /// A loop that took few turns in the training may take many on other data.
    pub unroll_peeled_loops: bool,
    pub inline_short_copies: bool,
    pub hedge_weights: bool,
    /// A function without code has the address of the next, so a promoted call would take one for
    /// the other. It may lose its code only after the promotion.
    pub fill_empty_functions: bool,
    pub advise_inliner: bool,
    pub inline_twice: bool,
    pub recount_loops: bool,
}

impl Pipeline {
    pub fn resolve(uses_profile: bool) -> Self {
        // The loader reports a bad option, since it has a module to report it on.
        let improvements = mode::improvements().ok().filter(|_| uses_profile);
        let improvements = improvements.unwrap_or(Improvements::of_mode(Mode::Exact));
        let inline_twice = improvements[Setting::KeepPlainInlining] && !has_other_advisor();
        Self {
            insert_probes: inserts_probes(),
            detach_probes: inserts_probes() && !improvements[Setting::OmitProbeSections],
            load_before_cleanup: improvements[Setting::OmitProbeSections],
            unroll_before_link: improvements[Setting::AnnotateOnce],
            unroll_peeled_loops: improvements[Setting::WarmUnsampledLoops],
            inline_short_copies: improvements[Setting::InlineShortCopies],
            hedge_weights: improvements[Setting::HedgeWeights],
            fill_empty_functions: improvements[Setting::SafePromotion],
            advise_inliner: inline_twice
                || (improvements[Setting::BoundStackGrowth] && !has_other_advisor()),
            inline_twice,
            recount_loops: improvements[Setting::RecountLoops],
        }
    }
}

pub fn inserts_probes() -> bool {
    forwarded::switch(INSERT_PROBES)
}

/// LLVM would ignore the advisor that the user asks for, if a plugin has one.
fn has_other_advisor() -> bool {
    ["cgscc-inline-replay", "enable-ml-inliner"].into_iter().any(options::is_given)
}
