//! Why a profile could not be read: in LLVM's words first, then with place, cause and remedy.

use std::{fmt, io};

/// A profile that cannot be used.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    reason: Reason,
    /// Whether LLVM counts the failure as one of opening rather than of reading.
    opening: bool,
    /// What LLVM's reader reports by itself, before the pass reports the failure.
    report: Option<Diagnostic>,
    notes: Vec<String>,
}

/// A compiler error, to be printed as `FILE[:LINE]: MESSAGE`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// 0 if there is none.
    pub line: u32,
    pub message: String,
}

/// The messages are LLVM's.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Reason {
    #[error("{0}")]
    System(String),
    #[error("Unrecognized sample profile encoding format")]
    Unrecognized,
    #[error("Unsupported sample profile format version")]
    UnsupportedVersion,
    #[error("Too much profile data")]
    TooLarge,
    #[error("Truncated profile data")]
    Truncated,
    #[error("Malformed sample profile data")]
    Malformed,
    #[error("Truncated function name table")]
    TruncatedNameTable,
    #[error("Illegal line offset in sample profile data")]
    IllegalLineOffset,
    #[error("Counter overflow")]
    CounterOverflow,
    #[error("Uncompress failure")]
    Uncompress,
}

impl Error {
    #[cold]
    pub(crate) fn new(reason: Reason) -> Self {
        Self(Box::new(Details { reason, opening: false, report: None, notes: Vec::new() }))
    }

    #[cold]
    pub(crate) fn past_limit(what: &str, limit: u64) -> Self {
        Self::new(Reason::TooLarge)
            .note(format!("the profile has more than {limit} {what}, which is the limit"))
            .note("check that this is the right file, or generate a smaller profile")
    }

    #[cold]
    pub(crate) fn system(error: io::Error) -> Self {
        // LLVM prints the system's text without the number that Rust appends.
        let text = error.to_string();
        let text = text.split(" (os error ").next().unwrap_or_default();
        let remedy = match error.kind() {
            io::ErrorKind::NotFound => {
                "check the path; a relative one starts from the compiler's working directory"
            }
            io::ErrorKind::IsADirectory => "name the profile itself, not its directory",
            _ => "check that the compiler can read the file",
        };
        Self::new(Reason::System(text.to_owned())).while_opening().note(remedy)
    }

    pub(crate) fn note(mut self, note: impl Into<String>) -> Self {
        self.0.notes.push(note.into());
        self
    }

    pub(crate) fn while_opening(mut self) -> Self {
        self.0.opening = true;
        self
    }

    /// Puts a diagnostic of the reader's own first.
    pub(crate) fn reported_as(mut self, line: u32, message: String) -> Self {
        self.0.report = Some(Diagnostic { line, message });
        self
    }

    /// Puts a diagnostic first that holds just the reason.
    pub(crate) fn reported(self) -> Self {
        let message = self.0.reason.to_string();
        self.reported_as(0, message)
    }

    /// The errors to emit, in order. A host may stop at the first, so that one has the notes.
    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        let Details { reason, opening, report, notes } = &*self.0;
        let stage = if *opening { "Could not open profile" } else { "profile reading failed" };
        let failure = Diagnostic { line: 0, message: format!("{stage}: {reason}") };
        let mut diagnostics: Vec<_> = report.iter().cloned().chain([failure]).collect();
        diagnostics[0].message.extend(notes.iter().flat_map(|note| ["\nnote: ", note]));
        diagnostics
    }
}

/// Prints the first diagnostic.
impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.diagnostics()[0] {
            Diagnostic { line: 0, message } => formatter.write_str(message),
            Diagnostic { line, message } => write!(formatter, "line {line}: {message}"),
        }
    }
}

impl std::error::Error for Error {}
