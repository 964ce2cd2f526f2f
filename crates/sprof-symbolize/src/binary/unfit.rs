//! Why a binary is left out of a profile.

use std::path::PathBuf;

use sprof_writer::Status;

/// Each message follows the binary's name, and ends with the remedy where there is one.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unfit {
    #[error("cannot be read: {0}")]
    Unreadable(String),

    #[error(
        "has neither line tables nor pseudo probes; build it with the flags that `sprofile flags` \
         prints, such as -gline-tables-only, and keep its debug information"
    )]
    NoLineTables,

    #[error(
        "is stripped, and no debug file {0:?} of this build was found; \
         put that beside it, or name its folder with --debug-dir"
    )]
    NoDebugFile(PathBuf),

    #[error(
        "has line tables, but they do not tell where functions start; build it with all the flags \
         that `sprofile flags` prints, such as -fdebug-info-for-profiling"
    )]
    NoFirstLines,

    #[error(
        "has no pseudo probes, which this kind of profile needs; \
         build it with -fpseudo-probe-for-profiling, or use `--kind line`"
    )]
    NoProbes,

    #[error(
        "has no labelled blocks, which a layout needs; build it with the profile and \
         `--improvements label-blocks`, by a compiler with LLVM 21 or later"
    )]
    NoLabels,

    #[error("has no symbol table; do not strip it, or keep a debug file")]
    NoSymbols,

    #[error("belongs to the system; if it has a debug file, --binary profiles it")]
    System,

    #[error("is not among the files named with --binary")]
    NotChosen,
}

impl Unfit {
    pub(crate) fn status(&self) -> Status {
        match self {
            Self::Unreadable(_) => Status::Unreadable,
            Self::NoLineTables => Status::NoLineTables,
            Self::NoDebugFile(_) => Status::NoDebugFile,
            Self::NoFirstLines => Status::NoFirstLines,
            Self::NoProbes | Self::NoLabels => Status::NoProbes,
            Self::NoSymbols => Status::NoSymbols,
            Self::System => Status::System,
            Self::NotChosen => Status::NotChosen,
        }
    }
}

impl From<std::io::Error> for Unfit {
    fn from(error: std::io::Error) -> Self {
        Self::Unreadable(error.to_string())
    }
}
