//! Every way in which the passes of the supported LLVM versions differ from each other.
//!
//! The passes read these settings, and never ask for the version.
//! `docs/differences.md` has the same table.

use sprof_matching::stale::Rules;

use crate::llvm::host::BUILT_FOR;

/// What the built-in pass of one version does.
pub struct HostPass {
    /// A probe counts 0 if it lies in an inlined body without samples. Otherwise it is unknown.
    pub unsampled_probes_are_cold: bool,
    /// `-sample-profile-remove-probe` also removes the probes of calls, and the descriptors.
    pub removes_all_probes: bool,
    /// `-salvage-unused-profile` is the default for a probe-based profile.
    pub probes_match_renames: bool,
    /// There is `-load-func-profile-for-cg-matching`.
    pub can_read_candidates: bool,
    /// There is `-salvage-unused-profile-max-functions`.
    pub can_limit_renames: bool,
    /// A weak function with another checksum does not count towards refusing the profile.
    pub excuses_weak_functions: bool,
    /// The callees of a context are ordered by the C++ library's hash of their names, not by MD5.
    pub orders_contexts_by_string_hash: bool,
    pub stale: Rules,
}

pub const HOST: HostPass = HostPass {
    unsampled_probes_are_cold: !since(20),
    removes_all_probes: since(20),
    probes_match_renames: since(21),
    can_read_candidates: since(20),
    can_limit_renames: since(23),
    excuses_weak_functions: since(23),
    orders_contexts_by_string_hash: since(23),
    stale: Rules {
        renames_reach_records: since(20),
        always_reads_again: since(20) && !since(21),
        base_name_suffices: since(21),
        similarity_ignores_new_calls: since(21),
        pairs_unique_base_names: since(23),
        flattens_candidates: since(23),
        probed_names_are_in_use: since(23),
        copies_contested_records: since(23),
        first_rename_wins: since(23),
        moves_follow_renames: since(23),
        later_move_wins: since(23),
    },
};

const fn since(major: u32) -> bool {
    BUILT_FOR.0 >= major
}
