//! The ways in which LLVM's stale profile matching has changed from version to version.

#[derive(Clone, Copy, Default)]
pub struct Rules {
    /// A renamed function gets the record of its old name. Otherwise only its calls find their
    /// call-site samples.
    pub renames_reach_records: bool,
    /// The reader is asked for more records even if it has them all, which with a remapping file
    /// doubles every count. Each such read restores the attributes.
    pub always_reads_again: bool,
    /// A called function is taken for an unused one with the same base name, whatever its code.
    pub base_name_suffices: bool,
    /// Similarity is the share of the old anchors that remain, and not that of old and new alike.
    pub similarity_ignores_new_calls: bool,
    /// Even without a call, a new function is paired with the only name that has its base name.
    pub pairs_unique_base_names: bool,
    /// A record that is read as a candidate for a rename is added to the flattened sums.
    pub flattens_candidates: bool,
    /// A name with a probe descriptor is no candidate, except before a thin link.
    pub probed_names_are_in_use: bool,
    /// If several callees match one old name, all but the first get a copy of its samples.
    pub copies_contested_records: bool,
    /// Of the functions that match one old name, it stands for the first and not for the last.
    pub first_rename_wins: bool,
    /// Moved locations are filed under the record's name, and so apply to a renamed function.
    pub moves_follow_renames: bool,
    /// A location that is placed twice keeps the second place.
    pub later_move_wins: bool,
}
