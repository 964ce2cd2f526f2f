//! What kind of profile a file holds, and how it spells a module's symbols.

use memchr::{memchr, memrchr};

use crate::{Guid, Name};

/// Which compiler-made suffixes are cut from a symbol before it is looked up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SuffixPolicy {
    /// Everything from the first dot.
    All,
    /// `.llvm.N`, `.part.N` and, unless the profile keeps it, `.__uniq.N`.
    Selected,
    None,
}

impl SuffixPolicy {
    /// Interprets a function's `sample-profile-suffix-elision-policy` attribute.
    pub fn from_attribute(value: Option<&[u8]>) -> Self {
        match value {
            None | Some(b"" | b"all") => Self::All,
            Some(b"selected") => Self::Selected,
            Some(_) => Self::None,
        }
    }
}

/// The independent properties of a profile file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Traits {
    pub context_sensitive: bool,
    pub probe_based: bool,
    pub pre_inlined: bool,
    pub flow_sensitive: bool,
    pub md5: bool,
    pub keeps_uniq_suffix: bool,
}

/// The traits of a plain line-based profile.
impl Default for Traits {
    fn default() -> Self {
        Self {
            context_sensitive: false,
            probe_based: false,
            pre_inlined: false,
            flow_sensitive: false,
            md5: false,
            keeps_uniq_suffix: true,
        }
    }
}

impl Traits {
    /// Whether the profile is precise enough for flow inference and the prioritized inliner.
    pub fn is_precise(self) -> bool {
        self.context_sensitive || self.pre_inlined || self.probe_based
    }

    /// The part of `symbol` that names its profile.
    pub fn canonical(self, symbol: &[u8], policy: SuffixPolicy) -> &[u8] {
        match (policy, memchr(b'.', symbol)) {
            (SuffixPolicy::None, _) | (_, None) => symbol,
            (SuffixPolicy::All, Some(dot)) => &symbol[..dot],
            (SuffixPolicy::Selected, _) => {
                let symbol = cut_suffix(cut_suffix(symbol, b".llvm."), b".part.");
                if self.keeps_uniq_suffix { symbol } else { cut_suffix(symbol, b".__uniq.") }
            }
        }
    }

    /// Spells `symbol` as the file does. An empty symbol, which means "unknown", is never hashed.
    pub fn name(self, symbol: &[u8]) -> Name<'_> {
        if self.md5 && !symbol.is_empty() {
            Name::Hashed(Guid::of(symbol))
        } else {
            Name::Text(symbol)
        }
    }
}

/// Cuts `marker` and what follows it, if the marker ends at the symbol's last dot.
fn cut_suffix<'a>(symbol: &'a [u8], marker: &[u8]) -> &'a [u8] {
    memrchr(b'.', symbol).and_then(|dot| symbol[..=dot].strip_suffix(marker)).unwrap_or(symbol)
}
