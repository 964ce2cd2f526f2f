//! The kinds of profile.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Line,
    Probe,
    ContextSensitive,
    Preinlined,
    /// The counts of an optimized program's own blocks, which are added to its profile.
    Layout,
}

impl Kind {
    pub fn has_contexts(self) -> bool {
        matches!(self, Self::ContextSensitive | Self::Preinlined)
    }
}
