//! The stamp of one module, and the two forms in which it is stored.

use std::fmt;

use crate::Stamp;

/// The type of the ELF note.
pub const VERSION: u32 = 1;
/// The owner of the ELF note.
pub(crate) const OWNER: &str = "sprof";
/// What precedes a mark in a bitcode file. It holds the version too.
pub(crate) const BITCODE_PREFIX: &str = "sprof.stamp.1=";

/// What the compiler did with a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    /// It was compiled at `-O0`, where no profile helps.
    Unoptimized,
    /// It was optimized, and no function of it got samples.
    Unsampled,
    Sampled,
}

impl Outcome {
    const ALL: [Self; 3] = [Self::Unoptimized, Self::Unsampled, Self::Sampled];

    fn sign(self) -> &'static str {
        match self {
            Self::Unoptimized => "0",
            Self::Unsampled => "-",
            Self::Sampled => "+",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mark {
    pub stamp: Stamp,
    pub outcome: Outcome,
    /// A hash that tells it from other modules, since a linker's `--icf` folds equal notes.
    pub module: u32,
}

impl Mark {
    /// Reads what `Display` writes.
    pub fn parse(text: &[u8]) -> Option<Self> {
        let mut fields = str::from_utf8(text).ok()?.rsplitn(3, ':');
        let module = u32::from_str_radix(fields.next()?, 16).ok()?;
        let sign = fields.next()?;
        let outcome = Outcome::ALL.into_iter().find(|it| it.sign() == sign)?;
        Some(Self { stamp: Stamp::parse(fields.next()?)?, outcome, module })
    }

    /// The directives that put the note into an object. Unlike a variable, they are out of the
    /// reach of the optimizer and of sanitizers.
    pub fn assembly(self) -> String {
        let text = self.to_string();
        format!(
            ".pushsection .note.sprof,\"a\",%note\n\
             .p2align 2\n\
             .long {}, {}, {VERSION}\n\
             .asciz \"{OWNER}\"\n\
             .p2align 2\n\
             .ascii \"{text}\"\n\
             .p2align 2\n\
             .popsection\n",
            OWNER.len() + 1,
            text.len(),
        )
    }

    /// A string for the module's metadata. Bitcode stores those as plain bytes, so a reader finds
    /// the mark without LLVM.
    pub fn metadata(self) -> String {
        format!("{BITCODE_PREFIX}{self};")
    }
}

impl fmt::Display for Mark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{:x}", self.stamp, self.outcome.sign(), self.module)
    }
}

#[cfg(test)]
mod tests {
    use sprof_settings::Mode;

    use super::*;

    #[test]
    fn marks_of_version_1_are_still_read() {
        let optimized = Stamp::Optimized { mode: Mode::Improved, profile: 0xabc, settings: 0x1f };
        for (text, stamp, outcome) in [
            ("profiling:probe:-:2a", Stamp::Profiling { probes: true }, Outcome::Unsampled),
            ("profiling:line:0:2a", Stamp::Profiling { probes: false }, Outcome::Unoptimized),
            ("improved:0000000000000abc:1f:+:2a", optimized, Outcome::Sampled),
        ] {
            let mark = Mark { stamp, outcome, module: 42 };
            assert_eq!(Mark::parse(text.as_bytes()), Some(mark));
            assert_eq!(mark.to_string(), text);
        }
    }

    #[test]
    fn other_text_is_no_mark() {
        for text in ["", "profiling:probe", "fast:0:0:+:2a", "safe:xyz:0:+:2a", "safe:0:0:?:2a"] {
            assert_eq!(Mark::parse(text.as_bytes()), None, "{text}");
        }
    }
}
