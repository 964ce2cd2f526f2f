//! The values of `-sprof-mode`.

use std::str::FromStr;
use std::{error, fmt};

use serde::{Deserialize, Serialize};

/// Each mode has all the settings of those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    Exact,
    Safe,
    Improved,
}

impl Mode {
    pub const ALL: [Self; 3] = [Self::Exact, Self::Safe, Self::Improved];
    /// What the plugin does when it is given no option.
    pub const OF_PLUGIN: Self = Self::Safe;
    /// What the commands and the CMake package ask of it.
    pub const OF_COMMANDS: Self = Self::Improved;

    pub fn name(self) -> &'static str {
        match self {
            Self::Exact => "exact",
            Self::Safe => "safe",
            Self::Improved => "improved",
        }
    }

    /// One line for a command's help.
    pub fn summary(self) -> &'static str {
        match self {
            Self::Exact => "The same bytes as LLVM's own pass, with its faults",
            Self::Safe => "LLVM's results, except where they can change an answer or overflow",
            Self::Improved => "Differ from LLVM wherever that is better",
        }
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Mode {
    type Err = UnknownMode;

    fn from_str(name: &str) -> Result<Self, UnknownMode> {
        Self::ALL.into_iter().find(|it| it.name() == name).ok_or_else(|| UnknownMode(name.into()))
    }
}

#[derive(Debug)]
pub struct UnknownMode(String);

impl fmt::Display for UnknownMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [first, second, third] = Mode::ALL;
        write!(f, "is '{}', but must be '{first}', '{second}' or '{third}'", self.0)
    }
}

impl error::Error for UnknownMode {}
