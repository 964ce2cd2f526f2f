//! The kinds of profile.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Line,
    Probe,
    ContextSensitive,
    Preinlined,
}

impl Kind {
    pub fn has_contexts(self) -> bool {
        matches!(self, Self::ContextSensitive | Self::Preinlined)
    }
}
