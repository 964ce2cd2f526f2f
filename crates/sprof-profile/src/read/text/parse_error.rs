//! Explains a bad line.

use crate::error::{Error, Reason};
use crate::read::detect;

/// How much of a line an error repeats.
const QUOTED_BYTES: usize = 16 << 10;

#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub(super) enum ParseError {
    Line(#[from] Cause),
    Limit(#[from] Error),
}

#[derive(Clone, Copy, Debug, thiserror::Error)]
#[rustfmt::skip]
pub(super) enum Cause {
    #[error("there is a NUL byte, so the file is damaged or is not text; copy or generate it \
             again")]
    Nul,
    #[error("a carriage return stands without a line feed; save the file with LF or CRLF line \
             ends")]
    CarriageReturn,
    #[error("a comment cannot follow other text; move it to a line of its own")]
    TrailingComment,
    #[error("the indentation has a tab; indent by one space for each level")]
    TabIndentation,
    #[error("the line is indented no further than the inlined call above it, yet far enough to \
             be part of that call; indent by exactly one space for each level")]
    WideIndentation,
    #[error("the line is indented, but a profile starts with NAME:TOTAL:HEAD in the first \
             column")]
    IndentedHeader,
    #[error("a line without indentation must be NAME:TOTAL:HEAD, with unsigned decimal counts")]
    Header,
    #[error("the context opens with '[' but does not close with ']'; write it as [main:3 @ \
             callee]:TOTAL:HEAD")]
    UnclosedContext,
    #[error("a context is a list of frames joined by ' @ ', each a mangled name with an \
             optional :OFFSET[.DISCRIMINATOR], as in [main:3 @ callee]")]
    Frame,
    #[error("either every header is a context in brackets or none is; keep the two kinds of \
             profile in separate files, or write a plain NAME as [NAME]")]
    MixedContexts,
    #[error("an indented line starts with OFFSET: or OFFSET.DISCRIMINATOR:, in unsigned 32-bit \
             numbers; a function's header is not indented")]
    Location,
    #[error("the offset is above 65535; it counts lines from the start of the function")]
    LargeOffset,
    #[error("the location must be followed by an unsigned decimal count, or by NAME:TOTAL for \
             an inlined call, where NAME does not start with a digit")]
    Count,
    #[error("only call targets may follow the count, each as NAME:COUNT")]
    Target,
    #[error("an inlined call is NAME:TOTAL, with an unsigned decimal total")]
    Instance,
    #[error("each vtable is NAME:COUNT, with an unsigned decimal count")]
    Vtable,
    #[error("the line names a vtable twice; add up its counts")]
    RepeatedVtable,
    #[error("metadata is '!CFGChecksum: NUM', '!Attributes: NUM' or '!Flat'")]
    Metadata,
    #[error("!Flat applies only to a whole function; indent it by one space")]
    NestedFlat,
    #[error("metadata comes last in its function or inlined call; move this line above it")]
    AfterMetadata,
}

impl ParseError {
    /// Until a header has `started` the profile, the file as a whole is unrecognized.
    #[cold]
    pub fn into_error(self, number: u32, line: &[u8], started: bool, head: &[u8]) -> Error {
        let cause = match self {
            Self::Line(cause) => cause,
            Self::Limit(error) => {
                return error.note(format!("the limit is passed on line {number}"));
            }
        };
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        let explanation = cause.refine(line).unwrap_or_else(|| cause.to_string());
        if !started {
            return detect::unrecognized(
                head,
                format!("read as text, line {number}: {explanation}"),
            );
        }
        let quoted = line.split(|&byte| byte == 0).next().unwrap_or_default();
        let quoted = String::from_utf8_lossy(&quoted[..quoted.len().min(QUOTED_BYTES)]);
        let message = format!("{}{quoted}", cause.llvm_message(line));
        Error::new(Reason::Malformed).reported_as(number, message).note(explanation)
    }
}

impl Cause {
    /// The words before the quoted line: LLVM's, where LLVM finds fault with the line too.
    fn llvm_message(self, line: &[u8]) -> &'static str {
        match self {
            Self::WideIndentation => "Ambiguous indentation: ",
            Self::MixedContexts => "Found context and plain profiles mixed: ",
            Self::Vtable | Self::RepeatedVtable => {
                "Expected 'vtables [mangled_vtable:NUM]+', found "
            }
            Self::Metadata | Self::NestedFlat => "Cannot parse metadata: ",
            Self::AfterMetadata => "Found non-metadata after metadata: ",
            _ if line.starts_with(b" ") => "Expected 'NUM[.NUM]: NUM[ mangled_name:NUM]*', found ",
            _ => "Expected 'mangled_name:NUM:NUM', found ",
        }
    }

    /// Looks for a common mistake that explains why a line does not parse.
    fn refine(self, line: &[u8]) -> Option<String> {
        use Cause::*;
        if !matches!(self, Header | Location | Count | Target | Instance | Vtable | Metadata) {
            return None;
        }
        let line = line.trim_ascii_end();
        let is_digits = |field: &[u8]| !field.is_empty() && field.iter().all(u8::is_ascii_digit);
        let mut fields = line.split(|byte| b": \t".contains(byte));
        let first = line.split(|byte| b":.".contains(byte)).next().unwrap_or_default();
        let overflows = |field: &[u8]| String::from_utf8_lossy(field).parse::<u64>().is_err();

        let mistake = if line.windows(2).any(|pair| pair == b" #" || pair == b"\t#") {
            return Some(TrailingComment.to_string());
        } else if line.windows(2).any(|pair| pair == "\u{a0}".as_bytes()) {
            "the line has a no-break space; replace it by a plain space"
        } else if fields.any(|field| is_digits(field) && overflows(field)) {
            "a number is above 18446744073709551615, the largest count; scale the counts down"
        } else if matches!(self, Header) && (is_digits(first) || line.starts_with(b"!")) {
            "this looks like a body line; those follow a header, indented by one space"
        } else {
            return None;
        };
        Some(mistake.to_owned())
    }
}
