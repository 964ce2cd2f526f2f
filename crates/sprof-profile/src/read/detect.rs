//! Tells what a file is from its first bytes.

use std::io::Read;

use flate2::read::GzDecoder;
use memchr::memmem;

use crate::error::{Error, Reason};
use crate::format::MAGIC as EXTENSIBLE_MAGIC;

/// `0x5350524F463432FF`, as ULEB128.
const RAW_MAGIC: &[u8] = b"\xff\xe5\xd0\xb1\xf4\xc9\x94\xa8\x53";
const GCC_MAGIC: &[u8] = b"adcg*704\0";

const ACCEPTED: &str = "a sample profile is UTF-8 text, LLVM's extensible or raw binary format, \
                        or GCC's AutoFDO format";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Text,
    RawBinary,
    ExtensibleBinary,
    Gcc,
}

/// Text has no signature, so a file without a known signature is read as text.
pub(super) fn format(head: &[u8]) -> Format {
    match head {
        _ if head.starts_with(RAW_MAGIC) => Format::RawBinary,
        _ if head.starts_with(EXTENSIBLE_MAGIC) => Format::ExtensibleBinary,
        // LLVM's buffer ends in a NUL, so the file may end just before GCC's.
        _ if head.starts_with(GCC_MAGIC) || head == &GCC_MAGIC[..8] => Format::Gcc,
        _ => Format::Text,
    }
}

/// The error for a file that does not start like any profile. `cause` says why it is not text.
pub(super) fn unrecognized(head: &[u8], cause: String) -> Error {
    let error = Error::new(Reason::Unrecognized).while_opening();
    match mistaken_file(head) {
        Some(explanation) => error.note(explanation),
        None => error.note(cause).note(ACCEPTED),
    }
}

/// Recognizes the files that get passed for a sample profile, and says what to do instead.
fn mistaken_file(head: &[u8]) -> Option<String> {
    let compressed = |kind: &str, tool: &str| {
        format!("the file is compressed with {kind}; decompress it first, with `{tool}`")
    };
    let starts = |signatures: &[&[u8]]| signatures.iter().any(|it| head.starts_with(it));
    let explanation = match head {
        [] => "the file is empty; check the step that generates or copies it",
        _ if is_pprof(head) || starts(&[b"GO PREPROFILE"]) => {
            "this is a pprof profile, such as Go's default.pgo, which only `go build -pgo` uses; \
             it does not convert, so record the C, C++ or Rust code with `sprofile record`, \
             under another file name"
        }
        [0x1f, 0x8b, ..] => return Some(compressed("gzip", "gunzip")),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => return Some(compressed("zstd", "unzstd")),
        [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..] => return Some(compressed("bzip2", "bunzip2")),
        _ if starts(&[b"\xfd7zXZ"]) => return Some(compressed("xz", "unxz")),
        _ if starts(&[b"PK\x03\x04"]) => return Some(compressed("zip", "unzip")),
        _ if starts(&[b"PERFILE2", b"2ELIFREP"]) => {
            "this is a perf.data recording; convert it with \
             `llvm-profgen --binary=PROGRAM --perfdata=FILE --output=PROFILE`"
        }
        _ if starts(&[b"\xfflprofi\x81", b":ir\n", b":fe\n", b":csir\n", b"# IR level Instr"]) => {
            "this is an instrumentation profile; pass it with -fprofile-use, \
             not -fprofile-sample-use"
        }
        _ if starts(&[b"\x81rforpl\xff", b"\x81Rforpl\xff", b"\xfflprofr\x81"]) => {
            "this is a raw instrumentation profile; run `llvm-profdata merge` on it and pass the \
             result with -fprofile-use, not -fprofile-sample-use"
        }
        _ if starts(&[b"adcg"]) => {
            "this is GCC coverage data, or a version of GCC's AutoFDO format that LLVM does not \
             read; generate the profile with llvm-profgen or create_llvm_prof"
        }
        _ if starts(&[b"\x7fELF"]) => {
            "this is a program or an object file; pass the profile that llvm-profgen writes for it"
        }
        _ if starts(&[b"version https://git-lfs"]) => {
            "this is a Git LFS pointer; fetch the profile itself with `git lfs pull`"
        }
        [_, _, rest @ ..] if rest.starts_with(&RAW_MAGIC[2..]) => {
            "this is a binary sample profile in an encoding that LLVM no longer reads; convert it \
             with `llvm-profdata merge --sample --text` of the LLVM that wrote it"
        }
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [1..=0x7f, 0, 1..=0x7f, 0, ..] => {
            "the file is UTF-16 or UTF-32 text; save it as UTF-8"
        }
        _ if [RAW_MAGIC, EXTENSIBLE_MAGIC].iter().any(|magic| magic.starts_with(head)) => {
            "this is a binary profile truncated within its signature; copy or generate it again"
        }
        _ if is_perf_script(head) => {
            "this is the output of `perf script`; convert it with \
             `llvm-profgen --binary=PROGRAM --perfscript=FILE --output=PROFILE`"
        }
        _ => return None,
    };
    Some(explanation.to_owned())
}

/// A pprof profile is a protocol buffer, usually compressed with gzip. It has no signature, but
/// near its start it has a sample type: field 1, which holds two small numbers.
fn is_pprof(head: &[u8]) -> bool {
    const SEARCHED: usize = 64;
    let mut inflated = [0; SEARCHED];
    let length = GzDecoder::new(head).read(&mut inflated).unwrap_or(0);
    let start = if length > 0 { &inflated[..length] } else { &head[..head.len().min(SEARCHED)] };
    start.windows(6).any(|bytes| matches!(bytes, [0x0a, 4, 0x08, _, 0x10, _]))
}

/// The fields of `perf script` vary, so this looks for any of its header, a record of a mapping,
/// a branch such as `0x4006ac/0x40068b/P`, and a time such as `5081.274893:`.
fn is_perf_script(head: &[u8]) -> bool {
    let marks = ["# captured on", "PERF_RECORD_", "/0x"];
    let is_time = |word: &str| {
        let parts = word.strip_suffix(':').and_then(|time| time.split_once('.'));
        parts.is_some_and(|(seconds, fraction)| {
            fraction.len() >= 6 && [seconds, fraction].iter().all(|it| it.parse::<u64>().is_ok())
        })
    };
    let text = String::from_utf8_lossy(head);
    let first_line = text.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
    marks.iter().any(|mark| memmem::find(head, mark.as_bytes()).is_some())
        || first_line.split_whitespace().skip(1).any(is_time)
}
