//! Every setting, with its name, its group, the modes that have it and what it requires.

use crate::Mode;

/// What a setting is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Group {
    /// The program gives the plain build's answers.
    Answers,
    /// The program is no slower than the plain build, also on work that the training missed.
    NoSlower,
    /// Samples find their code after the source or the build has changed.
    Matching,
    /// The counts of blocks come closer to the true ones.
    Counts,
    /// LLVM's later passes make more of the counts.
    Speed,
    /// The build takes less time.
    BuildTime,
}

struct Row {
    name: &'static str,
    group: Group,
    /// The first mode that has the setting. Without one, only the commands turn it on.
    since: Option<Mode>,
    requires: Option<Setting>,
}

macro_rules! settings {
    ($(
        $(#[$doc:meta])*
        $setting:ident $name:literal in $group:ident
            $(, since $mode:ident)? $(, requires $required:ident)?;
    )*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Setting {
            $($(#[$doc])* $setting,)*
        }

        impl Setting {
            pub const ALL: &[Self] = &[$(Self::$setting),*];
        }

        const TABLE: &[Row] = &[$(Row {
            name: $name,
            group: Group::$group,
            since: optional!($(Mode::$mode)?),
            requires: optional!($(Setting::$required)?),
        }),*];
    };
}

macro_rules! optional {
    () => {
        None
    };
    ($value:expr) => {
        Some($value)
    };
}

settings! {
    /// A call is promoted only so that it runs the same definition as before.
    SafePromotion "safe-promotion" in Answers, since Safe;
    /// Counts that do not fit 32 bits keep their ratios.
    ScaleLargeCounts "scale-large-counts" in Answers, since Safe;
    /// The profile does not add large variables to the stack frames of a possible recursion.
    BoundStackGrowth "bound-stack-growth" in Answers, since Safe;

    /// Probes are removed as soon as the profile has been applied, so no pass ever sees one.
    OmitProbeSections "omit-probe-sections" in NoSlower, since Improved;
    /// With LTO, the compile applies the profile and the link does not do so again.
    AnnotateOnce "annotate-once" in NoSlower, since Improved;
    /// Code without samples is optimized for speed, as in the plain build.
    WarmUnsampledLoops "warm-unsampled-loops" in NoSlower, since Improved;
    /// Every call that the plain build inlines is inlined, whatever its count.
    KeepPlainInlining "keep-plain-inlining" in NoSlower, since Improved;
    /// The code generator supposes that an unsampled arm can run, and a short loop run long.
    HedgeWeights "hedge-weights" in NoSlower, since Improved;

    /// A function is paired with its original, or with its only profiled copy.
    MatchCopies "match-copies" in Matching, since Improved;
    /// Symbols are not cut at their first dot, and the pieces of a function add to its samples.
    MatchSplitCode "match-split-code" in Matching, since Improved;
    /// Static functions are found again after their source path has changed.
    MatchSourcePaths "match-source-paths" in Matching, since Improved;
    /// Functions are paired by their name in the source, whatever the build adds to it.
    MatchSourceNames "match-source-names" in Matching, since Improved;
    /// A function that the linker folded into a twin gets the twin's samples.
    MatchFolded "match-folded" in Matching, since Improved;
    /// A renamed function is paired when its code and its callers leave no doubt.
    MatchRenames "match-renames" in Matching, since Improved;
    /// Samples follow lines and calls that have moved within their function.
    AlignMovedCode "align-moved-code" in Matching, since Improved;
    /// A function gets the call-site samples that no caller in its module can use.
    GatherInlinedSamples "gather-inlined-samples" in Matching, since Improved;

    /// Probes are told apart by their function and their whole inline stack.
    FullProbeKey "full-probe-key" in Counts, since Improved;
    /// Each inlined copy of a duplicated call gets only its share of the callee's counts.
    ScaleInlinedProbes "scale-inlined-probes" in Counts, since Improved;
    /// An intrinsic that becomes machine code, such as `memcpy`, takes the count of its line.
    WeighIntrinsics "weigh-intrinsics" in Counts, since Improved;
    /// Flow is inferred by the solver that scales, not by the one that repeats LLVM's choices.
    ScalableInference "scalable-inference" in Counts, since Improved;
    /// Where the samples leave a choice, that solver follows the static estimate of a branch.
    StaticPrior "static-prior" in Counts, since Improved, requires ScalableInference;
    /// That solver allows for sampling error, which is relatively larger in a small count.
    WeighEvidence "weigh-evidence" in Counts, since Improved, requires ScalableInference;
    /// A branch that has samples gets their weights, even if the source says what to expect.
    OverruleHints "overrule-hints" in Counts, since Improved;
    /// The entry count is the one from which LLVM derives the counts that were sampled.
    CalibrateEntryCounts "calibrate-entry-counts" in Counts, since Improved;
    /// A loop gets back the turns that were sampled, after inlining has given it guessed exits.
    RecountLoops "recount-loops" in Counts, since Improved, requires KeepPlainInlining;

    /// A line-based profile gets the block layout that LLVM keeps for the more precise kinds.
    ExtTspLayout "ext-tsp-layout" in Speed, since Improved;
    /// Later passes treat the counts as they do an instrumented profile's.
    TrustCounts "trust-counts" in Speed, since Improved;
    /// The loader inlines only small callees without loops. It leaves the rest to LLVM's inliner,
    /// which optimizes a callee before it judges it.
    InlineSmallCallees "inline-small-callees" in Speed, since Improved;
    /// The register allocator would rather spill on a cold path than save a register in every call.
    SpareSavedRegisters "spare-saved-registers" in Speed, since Improved;
    /// A choice that the recorder found hard to predict becomes a conditional move where it can.
    MarkUnpredictable "mark-unpredictable" in Speed, since Improved;
    /// A hot `memcpy`, `memmove` or `memset` makes no call for the short lengths that it mostly has.
    InlineShortCopies "inline-short-copies" in Speed, since Improved;
    /// Machine code is ordered and split as the profile's layout says, if it has one.
    ApplyLayout "apply-layout" in Speed, since Improved;
    /// Each block of machine code gets a label in a table, so that a layout can be recorded.
    LabelBlocks "label-blocks" in Speed;

    /// The ext-TSP layout tries to split only short chains of blocks.
    QuickLayout "quick-layout" in BuildTime, since Improved;
    /// The frequencies of blocks in a loop with several headers are refined only a few times.
    QuickFrequencies "quick-frequencies" in BuildTime, since Improved;
    /// A ThinLTO link does not optimize large functions of other modules that no sampled call leads to.
    TrimImports "trim-imports" in BuildTime, since Improved, requires AnnotateOnce;
    /// Source locations that are there for the profile alone go once it has been applied. No mode
    /// does this, because a later pass of the user's own might read them.
    OmitLineTracking "omit-line-tracking" in BuildTime;
}

impl Setting {
    fn row(self) -> &'static Row {
        &TABLE[self as usize]
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|setting| setting.name() == name)
    }

    pub fn name(self) -> &'static str {
        self.row().name
    }

    pub fn group(self) -> Group {
        self.row().group
    }

    pub fn is_default_in(self, mode: Mode) -> bool {
        self.row().since.is_some_and(|since| since <= mode)
    }

    /// The setting without which this one would do nothing.
    pub fn requires(self) -> Option<Self> {
        self.row().requires
    }
}
