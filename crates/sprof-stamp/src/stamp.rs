//! What a build is for, in a few words.

use std::fmt;

use serde::{Deserialize, Serialize};
use sprof_settings::Mode;

/// Equal for two builds that ask the same of the compiler, wherever their files lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Stamp {
    Profiling {
        /// Samples will be tied to pseudo probes, and not to lines.
        probes: bool,
    },
    Optimized {
        mode: Mode,
        /// A hash of the profile's contents.
        profile: u64,
        /// A hash of the settings that depart from the mode.
        settings: u32,
    },
}

impl Stamp {
    pub fn is_for_profiling(self) -> bool {
        matches!(self, Self::Profiling { .. })
    }

    /// Reads what `Display` writes.
    pub fn parse(text: &str) -> Option<Self> {
        match Vec::from_iter(text.split(':'))[..] {
            ["profiling", "line"] => Some(Self::Profiling { probes: false }),
            ["profiling", "probe"] => Some(Self::Profiling { probes: true }),
            [mode, profile, settings] => Some(Self::Optimized {
                mode: mode.parse().ok()?,
                profile: u64::from_str_radix(profile, 16).ok()?,
                settings: u32::from_str_radix(settings, 16).ok()?,
            }),
            _ => None,
        }
    }
}

impl fmt::Display for Stamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Profiling { probes: false } => f.write_str("profiling:line"),
            Self::Profiling { probes: true } => f.write_str("profiling:probe"),
            Self::Optimized { mode, profile, settings } => {
                write!(f, "{mode}:{profile:016x}:{settings:x}")
            }
        }
    }
}
