//! Every option that the passes obey, resolved once per run into plain values.
//!
//! LLVM's options keep their names and meaning. Several defaults depend on the kind of
//! profile, so [`Inputs`] is read before the profile is and [`Settings`] after.

mod forwarded;
mod mode;

use std::path::{Path, PathBuf};

use sprof_algorithms::inference;
use sprof_policy::replay;
use sprof_profile::{ReadOptions, Traits};

pub use self::mode::Improvements;
use crate::llvm::options::{self, flag};
use crate::llvm::{LoaderRequest, Phase};

const VERIFY_PROBES: &str = "sprof-verify-probes";
const REPORT: &str = "sprof-report";
const TRIGGER_PANIC: &str = "sprof-trigger-panic";

pub fn register_options() {
    // Another copy of the plugin may have been loaded from another path.
    if options::exists(VERIFY_PROBES) {
        return;
    }
    mode::register_options();
    options::register_text(
        REPORT,
        "folder",
        "Write a report on what became of the samples to this folder",
    );
    options::register_switch(
        VERIFY_PROBES,
        "After each pass, report the pseudo probes whose summed factor changed",
    );
    options::register_switch(TRIGGER_PANIC, "Fail as a bug in sprof would, for tests");
}

pub fn trigger_panic() -> bool {
    flag(TRIGGER_PANIC).get()
}

pub fn verify_probes() -> bool {
    flag(VERIFY_PROBES).get()
}

pub fn update_probes() -> bool {
    flag("update-pseudo-probe").get()
}

/// What is known before the profile is read.
pub struct Inputs {
    pub profile: PathBuf,
    pub read_options: ReadOptions,
    pub remapping: Option<PathBuf>,
    pub replay: Option<(PathBuf, replay::Options)>,
    pub report_folder: Option<PathBuf>,
    pub improvements: Improvements,
}

impl Inputs {
    pub fn resolve(request: &LoaderRequest, improvements: Improvements) -> Self {
        let given = |path: PathBuf| (!path.as_os_str().is_empty()).then_some(path);
        let path = |from_pipeline: &Path, name| {
            given(from_pipeline.to_owned()).unwrap_or_else(|| flag(name).get())
        };
        let replay_options = || replay::Options {
            scope: flag("sample-profile-inline-replay-scope").get(),
            fallback: flag("sample-profile-inline-replay-fallback").get(),
            format: flag("sample-profile-inline-replay-format").get(),
        };
        Self {
            profile: path(request.profile_file, "sample-profile-file"),
            read_options: ReadOptions {
                flow_sensitive: flag("profile-isfs").get(),
                skip_flat: request.phase == Phase::ThinPostLink,
                contextless_summary: flag("profile-summary-contextless").explicit(),
                symbol_list_cutoff: flag("profile-symbol-list-cutoff").get(),
            },
            remapping: given(path(request.remapping_file, "sample-profile-remapping-file")),
            replay: given(flag("sample-profile-inline-replay").get())
                .map(|path| (path, replay_options())),
            report_folder: given(forwarded::text_option(REPORT)),
            improvements,
        }
    }
}

pub struct Settings {
    pub phase: Phase,
    pub improvements: Improvements,
    /// Fold every inlined instance into its function's own samples.
    pub flatten: bool,
    /// The largest cutoff that the summary must have an entry for.
    pub summary_cutoff: i32,
    pub remove_probes: bool,
    pub order: Order,
    pub annotation: Annotation,
    pub inlining: Inlining,
    pub promotion: Promotion,
    pub staleness: Staleness,
    pub warnings: Warnings,
}

/// The order in which functions take their turn.
#[derive(Clone, Copy)]
pub enum Order {
    Module { profiled_graph_ignored: bool },
    StaticCallGraph,
    ProfiledCallGraph { sort_cycles: bool },
}

pub struct Annotation {
    /// A function without samples never ran.
    pub accurate: bool,
    /// The same, for functions in the profile's symbol list.
    pub accurate_for_listed: bool,
    /// A block without samples never ran.
    pub blocks_accurate: bool,
    pub overwrite_weights: bool,
    pub raw_discriminators: bool,
    pub solver: Solver,
}

/// How the counts of sampled blocks spread to all blocks and edges.
pub enum Solver {
    Propagation { max_sweeps: u32 },
    Inference(inference::Options),
}

pub struct Inlining {
    pub enabled: bool,
    pub prioritized: bool,
    /// Inline cold calls too, if they are cheap.
    pub by_size: bool,
    pub allow_recursion: bool,
    pub obey_preinliner: bool,
    /// Credit the callee with the samples of a call that is not inlined again.
    pub merge_leftovers: bool,
    pub hot_threshold: i32,
    pub cold_threshold: i32,
    pub growth_limit: u32,
    pub min_size_limit: u32,
    pub max_size_limit: u32,
    pub phase_in_remarks: bool,
}

pub struct Promotion {
    /// Per call, for promotions and for value-profile pairs alike.
    pub max_targets: u32,
    /// The percentage of a call's count that a target needs...
    pub min_share: u32,
    /// ...once this many targets have been inlined.
    pub exempt_targets: u32,
}

pub struct Staleness {
    pub ignore_checksums: bool,
    pub match_locations: bool,
    pub match_renames: bool,
    pub max_anchors: u32,
    pub rename_similarity: u32,
    pub rename_min_blocks: u32,
    pub rename_min_anchors: u32,
    pub rename_loads_profiles: bool,
    pub report: bool,
    pub persist: bool,
    pub error_hot_cutoff: u32,
    pub error_min_functions: u32,
    pub error_percent: u32,
}

pub struct Warnings {
    pub missing_debug_info: bool,
    pub min_record_coverage: u32,
    pub min_sample_coverage: u32,
}

/// Such profiles are precise enough for flow inference and the prioritized inliner.
fn is_precise(traits: Traits) -> bool {
    traits.context_sensitive || traits.pre_inlined || traits.probe_based
}

/// A switch that some kinds of profile turn on by default.
fn switch(name: &str, default: bool) -> bool {
    flag(name).explicit().unwrap_or(default)
}

/// Sets the defaults that passes after ours read, for the rest of the process, as LLVM does.
pub fn steer_later_passes(traits: Traits, improvements: Improvements) {
    if is_precise(traits) {
        flag("use-iterative-bfi-inference").switch_on_by_default();
        flag("sample-profile-use-profi").switch_on_by_default();
    }
    if is_precise(traits) || improvements.ext_tsp_layout {
        flag("enable-ext-tsp-block-placement").switch_on_by_default();
    }
}

impl Settings {
    pub fn resolve(request: &LoaderRequest, traits: Traits, improvements: Improvements) -> Self {
        let order = Order::resolve();
        let cutoff = |name| flag(name).get::<i32>();
        Self {
            phase: request.phase,
            improvements,
            flatten: request.unoptimized,
            summary_cutoff: cutoff("profile-summary-cutoff-hot")
                .max(cutoff("profile-summary-cutoff-cold")),
            remove_probes: traits.probe_based && flag("sample-profile-remove-probe").get(),
            order,
            annotation: Annotation::resolve(traits),
            inlining: Inlining::resolve(request, traits, order),
            promotion: Promotion {
                max_targets: flag("sample-profile-icp-max-prom").get(),
                min_share: flag("sample-profile-icp-relative-hotness").get(),
                exempt_targets: flag("sample-profile-icp-relative-hotness-skip").get(),
            },
            staleness: Staleness::resolve(traits, improvements),
            warnings: Warnings {
                missing_debug_info: !flag("no-warn-sample-unused").get::<bool>(),
                min_record_coverage: flag("sample-profile-check-record-coverage").get(),
                min_sample_coverage: flag("sample-profile-check-sample-coverage").get(),
            },
        }
    }
}

impl Order {
    fn resolve() -> Self {
        match (flag("sample-profile-top-down-load").get(), flag("use-profiled-call-graph").get()) {
            (false, profiled_graph_ignored) => Self::Module { profiled_graph_ignored },
            (true, false) => Self::StaticCallGraph,
            (true, true) => {
                Self::ProfiledCallGraph { sort_cycles: flag("sort-profiled-scc-member").get() }
            }
        }
    }
}

impl Annotation {
    fn resolve(traits: Traits) -> Self {
        Self {
            accurate: flag("profile-sample-accurate").get(),
            accurate_for_listed: flag("profile-accurate-for-symsinlist").get(),
            blocks_accurate: flag("profile-sample-block-accurate").get(),
            overwrite_weights: flag("overwrite-existing-weights").get(),
            raw_discriminators: flag("enable-fs-discriminator").get(),
            solver: Solver::resolve(traits),
        }
    }
}

impl Solver {
    fn resolve(traits: Traits) -> Self {
        if !switch("sample-profile-use-profi", is_precise(traits)) {
            return Self::Propagation {
                max_sweeps: flag("sample-profile-max-propagate-iterations").get(),
            };
        }
        Self::Inference(inference::Options {
            even_flow_distribution: flag("sample-profile-even-flow-distribution").get(),
            rebalance_unknown: flag("sample-profile-rebalance-unknown").get(),
            join_islands: flag("sample-profile-join-islands").get(),
            cost_block_inc: flag("sample-profile-profi-cost-block-inc").get(),
            cost_block_dec: flag("sample-profile-profi-cost-block-dec").get(),
            cost_entry_inc: flag("sample-profile-profi-cost-block-entry-inc").get(),
            cost_entry_dec: flag("sample-profile-profi-cost-block-entry-dec").get(),
            cost_zero_inc: flag("sample-profile-profi-cost-block-zero-inc").get(),
            cost_unknown_inc: flag("sample-profile-profi-cost-block-unknown-inc").get(),
        })
    }
}

impl Inlining {
    fn resolve(request: &LoaderRequest, traits: Traits, order: Order) -> Self {
        let precise = is_precise(traits);
        // Nested instances were inlined once already, so their total size is known to be sane.
        let unlimited = precise && !traits.context_sensitive;
        let size_limit = |name| match flag(name).explicit::<i32>() {
            None if unlimited => u32::MAX,
            _ => flag(name).get::<i32>().cast_unsigned(),
        };
        Self {
            enabled: !switch("disable-sample-loader-inlining", request.unoptimized),
            prioritized: switch("sample-profile-prioritized-inline", precise),
            by_size: switch("sample-profile-inline-size", precise),
            allow_recursion: switch("sample-profile-recursive-inline", precise),
            obey_preinliner: switch("sample-profile-use-preinliner", traits.pre_inlined),
            // In module order, the callee may have had its turn by the time of the merge.
            merge_leftovers: !matches!(order, Order::Module { .. })
                && flag("sample-profile-merge-inlinee").get(),
            hot_threshold: flag("sample-profile-hot-inline-threshold").get(),
            cold_threshold: flag("sample-profile-cold-inline-threshold").get(),
            growth_limit: flag("sample-profile-inline-growth-limit").get::<i32>().cast_unsigned(),
            min_size_limit: size_limit("sample-profile-inline-limit-min"),
            max_size_limit: size_limit("sample-profile-inline-limit-max"),
            phase_in_remarks: flag("annotate-sample-profile-inline-phase").get(),
        }
    }
}

impl Staleness {
    fn resolve(traits: Traits, improvements: Improvements) -> Self {
        // Repaired samples fit already, and LLVM's way of matching would move them again.
        let is_repaired = improvements.repairs.moves;
        let salvage = switch("salvage-stale-profile", traits.probe_based);
        Self {
            ignore_checksums: salvage || is_repaired,
            match_locations: salvage && !is_repaired,
            match_renames: switch("salvage-unused-profile", traits.probe_based) && !is_repaired,
            max_anchors: flag("salvage-stale-profile-max-callsites").get(),
            rename_similarity: flag("func-profile-similarity-threshold").get(),
            rename_min_blocks: flag("min-func-count-for-cg-matching").get(),
            rename_min_anchors: flag("min-call-count-for-cg-matching").get(),
            rename_loads_profiles: flag("load-func-profile-for-cg-matching").get(),
            report: flag("report-profile-staleness").get(),
            persist: flag("persist-profile-staleness").get(),
            error_hot_cutoff: flag("hot-func-cutoff-for-staleness-error").get(),
            error_min_functions: flag("min-functions-for-staleness-error").get(),
            // The misspelling is LLVM's.
            error_percent: flag("precent-mismatch-for-staleness-error").get(),
        }
    }

    pub fn wants_statistics(&self) -> bool {
        self.report || self.persist
    }
}
