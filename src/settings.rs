//! Every option that the passes obey, resolved once per run into plain values.
//!
//! LLVM's options keep their names and meaning. Several defaults depend on the kind of
//! profile, so [`Inputs`] is read before the profile is and [`Settings`] after.

mod forwarded;
mod host;
mod mode;
mod pipeline;
mod stale;
mod stamp;
pub mod steering;

use std::path::{Path, PathBuf};

use sprof_algorithms::heap::Ties;
use sprof_algorithms::inference;
use sprof_inlining::replay;
use sprof_matching::repair;
use sprof_profile::{ReadOptions, Traits};
use sprof_samples::{NameHash, NotInlined};
use sprof_settings::{Improvements, Setting};

use self::host::HOST;
pub use self::mode::improvements;
pub use self::pipeline::{Pipeline, inserts_probes};
pub use self::stale::{StaleMatching, StaleRefusal};
pub use self::stamp::stamp;
use crate::llvm::host::{string_hash, uses_libcxx};
use crate::llvm::options::{self, flag, switch};
use crate::llvm::{LoaderRequest, Phase};

const VERIFY_PROBES: &str = "sprof-verify-probes";
const REPORT: &str = "sprof-report";
const TRIGGER_PANIC: &str = "sprof-trigger-panic";

/// The most instructions of a callee that is small, before it has been optimized.
const SMALL_CALLEE: usize = 40;

pub fn register_options() {
    // Another copy of the plugin may have been loaded from another path.
    if options::exists(VERIFY_PROBES) {
        return;
    }
    mode::register_options();
    stamp::register_option();
    options::register_text(
        REPORT,
        "folder",
        "Write a report on what became of the counts to this folder",
    );
    options::register_switch(
        VERIFY_PROBES,
        "After each pass, report the pseudo probes whose summed factor changed",
    );
    options::register_switch(
        pipeline::INSERT_PROBES,
        "Insert pseudo probes, in a host without a flag for them",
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
    pub repairs: repair::Scope,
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
            repairs: mode::repairs(improvements),
        }
    }
}

pub struct Settings {
    /// Fold every inlined instance into its function's own samples.
    pub flatten: bool,
    /// The largest cutoff that the summary must have an entry for.
    pub summary_cutoff: i32,
    pub finishing: Finishing,
    /// rustc's own inlining is still in the locations of the probes, and must be looked past.
    pub folds_frames: bool,
    pub bound_stack_growth: bool,
    /// The code may still be as the front end wrote it.
    pub precedes_cleanup: bool,
    /// Orders the callees of a context, unless their GUIDs do.
    pub context_hash: Option<NameHash>,
    pub raw_discriminators: bool,
    pub weighing: Weighing,
    pub stale: StaleMatching,
    pub order: Order,
    pub accuracy: Accuracy,
    pub inlining: Inlining,
    pub not_inlined: NotInlined,
    pub solving: Solving,
    pub annotation: Annotation,
    pub warnings: Warnings,
}

#[derive(Clone, Copy)]
pub struct Finishing {
    pub remove_probes: Option<ProbeRemoval>,
    /// No later run of the loader, as in a link, is to annotate the functions again.
    pub is_final: bool,
    /// A ThinLTO link will promote calls, and must know which bodies it has imported.
    pub mark_inline_definitions: bool,
    /// A ThinLTO link will trim its imports, and must know which bodies are not among them.
    pub mark_own_copies: bool,
    pub trim_imports: bool,
    /// Source locations go after the annotation, unless something else is known to need them.
    pub remove_locations: bool,
    /// Later passes treat the counts as those of an instrumented profile.
    pub as_instrumented: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ProbeRemoval {
    OfBlocks,
    /// Those of blocks and calls, and the descriptors.
    All,
}

#[derive(Clone, Copy)]
pub struct Weighing {
    pub intrinsics: bool,
    /// A call with call-site samples that stays a call counts as their entries. Otherwise it is 0.
    pub calls_by_entries: bool,
    /// A probe in an inlined body without samples counts 0. Otherwise it is unknown.
    pub unsampled_probes_are_cold: bool,
    /// A probe that most of a function's merged copies had lost has an unknown count.
    pub ignores_fragments: bool,
}

/// The order in which functions are annotated.
#[derive(Clone, Copy)]
pub enum Order {
    Module { profiled_graph_ignored: bool },
    StaticCallGraph,
    ProfiledCallGraph { sort_cycles: bool },
}

/// Whether a function without samples never ran.
#[derive(Clone, Copy)]
pub struct Accuracy {
    pub full: bool,
    /// Only if it is in the profile's symbol list.
    pub for_listed_symbols: bool,
    /// Even such a listed function is not cold, since another workload may need it.
    pub listed_is_unknown: bool,
}

pub struct Annotation {
    /// A block without samples never ran.
    pub blocks_accurate: bool,
    /// Existing weights go, even where there are no samples to replace them.
    pub overwrite_weights: bool,
    /// Existing weights go where the samples contradict them.
    pub overrule_hints: bool,
    /// Propagation leaves an edge at 0 when it knows nothing, so none may look impossible.
    pub zero_is_unknown: bool,
    /// No edge may look impossible to later passes, since another workload may take it.
    pub zero_is_rare: bool,
    pub scale_large_counts: bool,
    pub calibrate_entry_count: bool,
    pub marks_unpredictable: bool,
    pub notes_lengths: bool,
    pub promotion: Promotion,
}

pub struct Solving {
    pub solver: Solver,
    pub saturate_entry_count: bool,
}

/// How the counts of sampled blocks spread to all blocks and edges.
pub enum Solver {
    Propagation { max_sweeps: u32 },
    Inference(inference::Options),
    ScalableInference { options: inference::Options, static_prior: bool, is_noisy: bool },
}

pub struct Inlining {
    pub enabled: bool,
    pub prioritized: bool,
    /// Which of two equal candidates the prioritized inliner takes first.
    pub ties: Ties,
    /// Inline cold calls too, if they are cheap.
    pub by_size: bool,
    /// Larger callees, and those with a loop, are left to LLVM's inliner.
    pub max_callee_size: Option<usize>,
    pub allow_recursion: bool,
    pub obey_preinliner: bool,
    /// Calls of functions in other modules, and indirect calls, are left to the ThinLTO back end.
    pub before_thin_link: bool,
    pub scale_inlined_probes: bool,
    /// The call-site samples of an indirect call's targets are merged too, if they stay calls.
    pub merge_indirect_targets: bool,
    pub hot_threshold: i32,
    pub cold_threshold: i32,
    pub growth_limit: u32,
    pub min_size_limit: u32,
    pub max_size_limit: u32,
    pub phase_in_remarks: Option<Phase>,
    pub promotion: Promotion,
}

#[derive(Clone, Copy)]
pub struct Promotion {
    /// Per call, for promotions and for value-profile pairs alike.
    pub max_targets: u32,
    /// The percentage of a call's count that a target needs...
    pub min_share: u32,
    /// ...once this many targets have been inlined.
    pub exempt_targets: u32,
    pub safe_promotion: bool,
    /// The module has the bodies that ThinLTO has imported.
    pub after_import: bool,
}

pub struct Warnings {
    pub missing_debug_info: bool,
    pub min_record_coverage: u32,
    pub min_sample_coverage: u32,
}

impl Settings {
    pub fn resolve(request: &LoaderRequest, traits: Traits, improvements: Improvements) -> Self {
        let (order, solver) = (Order::resolve(), Solver::resolve(traits, improvements));
        let inlining = Inlining::resolve(request, traits, improvements);
        let cutoff = |name| flag::<i32>(name).get();
        let is_flow_sensitive = flag("enable-fs-discriminator").get();
        // In module order, the callee may have been annotated by the time of the merge.
        let merges =
            !matches!(order, Order::Module { .. }) && flag("sample-profile-merge-inlinee").get();
        Self {
            flatten: request.unoptimized,
            summary_cutoff: cutoff("profile-summary-cutoff-hot")
                .max(cutoff("profile-summary-cutoff-cold")),
            finishing: Finishing::resolve(request.phase, traits, improvements),
            folds_frames: pipeline::inserts_probes() && improvements[Setting::OmitProbeSections],
            bound_stack_growth: improvements[Setting::BoundStackGrowth],
            precedes_cleanup: traits.probe_based && improvements[Setting::OmitProbeSections],
            context_hash: HOST.orders_contexts_by_string_hash.then_some(string_hash),
            raw_discriminators: is_flow_sensitive,
            weighing: Weighing {
                intrinsics: improvements[Setting::WeighIntrinsics],
                calls_by_entries: improvements[Setting::InlineSmallCallees],
                unsampled_probes_are_cold: HOST.unsampled_probes_are_cold,
                ignores_fragments: traits.probe_based && improvements[Setting::WeighEvidence],
            },
            stale: StaleMatching::resolve(request.phase, traits, improvements),
            order,
            accuracy: Accuracy {
                full: flag("profile-sample-accurate").get(),
                for_listed_symbols: flag("profile-accurate-for-symsinlist").get(),
                listed_is_unknown: improvements[Setting::WarmUnsampledLoops],
            },
            not_inlined: if merges { NotInlined::Merge } else { NotInlined::CountCalls },
            annotation: Annotation::resolve(
                request.phase,
                &solver,
                &inlining.promotion,
                improvements,
            ),
            inlining,
            solving: Solving {
                solver,
                saturate_entry_count: improvements[Setting::ScaleLargeCounts],
            },
            warnings: Warnings {
                missing_debug_info: !flag::<bool>("no-warn-sample-unused").get(),
                min_record_coverage: flag("sample-profile-check-record-coverage").get(),
                min_sample_coverage: flag("sample-profile-check-sample-coverage").get(),
            },
        }
    }
}

impl Finishing {
    fn resolve(phase: Phase, traits: Traits, improvements: Improvements) -> Self {
        let is_final = improvements[Setting::AnnotateOnce];
        let is_last_loader = is_final || !phase.is_pre_link();
        let remove_probes = if improvements[Setting::OmitProbeSections] && is_last_loader {
            Some(ProbeRemoval::All)
        } else if traits.probe_based && flag("sample-profile-remove-probe").get() {
            Some(if HOST.removes_all_probes { ProbeRemoval::All } else { ProbeRemoval::OfBlocks })
        } else {
            None
        };
        Self {
            remove_probes,
            is_final,
            mark_inline_definitions: phase == Phase::ThinPreLink
                && improvements[Setting::SafePromotion],
            mark_own_copies: phase == Phase::ThinPreLink && improvements[Setting::TrimImports],
            trim_imports: phase == Phase::ThinPostLink && improvements[Setting::TrimImports],
            // The code generator applies a flow-sensitive profile once more.
            remove_locations: improvements[Setting::OmitLineTracking]
                && is_last_loader
                && !flag::<bool>("enable-fs-discriminator").get(),
            as_instrumented: improvements[Setting::TrustCounts] && is_last_loader,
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
    fn resolve(
        phase: Phase,
        solver: &Solver,
        promotion: &Promotion,
        improvements: Improvements,
    ) -> Self {
        Self {
            blocks_accurate: flag("profile-sample-block-accurate").get(),
            overwrite_weights: flag("overwrite-existing-weights").get(),
            // Quirk: a `__builtin_expect` outranks the samples. The weights that a link finds are
            // kept in any case, since the compile that wrote them saw the code as it was written.
            overrule_hints: improvements[Setting::OverruleHints] && !phase.is_post_link(),
            zero_is_unknown: matches!(solver, Solver::Propagation { .. }),
            zero_is_rare: improvements[Setting::WarmUnsampledLoops],
            scale_large_counts: improvements[Setting::ScaleLargeCounts],
            marks_unpredictable: improvements[Setting::MarkUnpredictable],
            notes_lengths: improvements[Setting::InlineShortCopies],
            calibrate_entry_count: improvements[Setting::CalibrateEntryCounts],
            promotion: *promotion,
        }
    }
}

impl Solver {
    fn resolve(traits: Traits, improvements: Improvements) -> Self {
        if !switch("sample-profile-use-profi", traits.is_precise()) {
            return Self::Propagation {
                max_sweeps: flag("sample-profile-max-propagate-iterations").get(),
            };
        }
        let options = inference::Options {
            even_flow_distribution: flag("sample-profile-even-flow-distribution").get(),
            rebalance_unknown: flag("sample-profile-rebalance-unknown").get(),
            join_islands: flag("sample-profile-join-islands").get(),
            cost_block_inc: flag("sample-profile-profi-cost-block-inc").get(),
            cost_block_dec: flag("sample-profile-profi-cost-block-dec").get(),
            cost_entry_inc: flag("sample-profile-profi-cost-block-entry-inc").get(),
            cost_entry_dec: flag("sample-profile-profi-cost-block-entry-dec").get(),
            cost_zero_inc: flag("sample-profile-profi-cost-block-zero-inc").get(),
            cost_unknown_inc: flag("sample-profile-profi-cost-block-unknown-inc").get(),
        };
        let (static_prior, is_noisy) =
            (improvements[Setting::StaticPrior], improvements[Setting::WeighEvidence]);
        match improvements[Setting::ScalableInference] {
            true => Self::ScalableInference { options, static_prior, is_noisy },
            false => Self::Inference(options),
        }
    }
}

impl Inlining {
    fn resolve(request: &LoaderRequest, traits: Traits, improvements: Improvements) -> Self {
        let precise = traits.is_precise();
        // Nested instances were inlined once already, so their total size is known to be sane.
        let unlimited = precise && !traits.context_sensitive;
        let size_limit = |name| match flag::<i32>(name).explicit() {
            None if unlimited => u32::MAX,
            _ => flag::<i32>(name).get().cast_unsigned(),
        };
        Self {
            enabled: !switch("disable-sample-loader-inlining", request.unoptimized),
            prioritized: switch("sample-profile-prioritized-inline", precise),
            ties: if uses_libcxx() { Ties::Libcxx } else { Ties::Libstdcxx },
            by_size: switch("sample-profile-inline-size", precise),
            max_callee_size: improvements[Setting::InlineSmallCallees].then_some(SMALL_CALLEE),
            allow_recursion: switch("sample-profile-recursive-inline", precise),
            obey_preinliner: switch("sample-profile-use-preinliner", traits.pre_inlined),
            before_thin_link: request.phase == Phase::ThinPreLink,
            scale_inlined_probes: improvements[Setting::ScaleInlinedProbes],
            merge_indirect_targets: improvements[Setting::GatherInlinedSamples]
                && (request.phase != Phase::ThinPreLink || improvements[Setting::AnnotateOnce]),
            hot_threshold: flag("sample-profile-hot-inline-threshold").get(),
            cold_threshold: flag("sample-profile-cold-inline-threshold").get(),
            growth_limit: flag::<i32>("sample-profile-inline-growth-limit").get().cast_unsigned(),
            min_size_limit: size_limit("sample-profile-inline-limit-min"),
            max_size_limit: size_limit("sample-profile-inline-limit-max"),
            phase_in_remarks: flag::<bool>("annotate-sample-profile-inline-phase")
                .get()
                .then_some(request.phase),
            promotion: Promotion {
                max_targets: flag("sample-profile-icp-max-prom").get(),
                min_share: flag("sample-profile-icp-relative-hotness").get(),
                exempt_targets: flag("sample-profile-icp-relative-hotness-skip").get(),
                safe_promotion: improvements[Setting::SafePromotion],
                after_import: request.phase == Phase::ThinPostLink,
            },
        }
    }
}
