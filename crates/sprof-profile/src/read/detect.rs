//! Tells what a file is from its first bytes.

use crate::error::{Error, Reason};

/// `0x5350524F463432FF` and `0x5350524F46343204`, as ULEB128.
const RAW_MAGIC: &[u8] = b"\xff\xe5\xd0\xb1\xf4\xc9\x94\xa8\x53";
const EXTENSIBLE_MAGIC: &[u8] = b"\x84\xe4\xd0\xb1\xf4\xc9\x94\xa8\x53";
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
        _ => return None,
    };
    Some(explanation.to_owned())
}
