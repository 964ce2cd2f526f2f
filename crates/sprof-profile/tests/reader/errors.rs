//! Text that is refused, and files that are not sample profiles.

use std::path::Path;

use sprof_profile::{Diagnostic, ProfileFile, ReadOptions, limits};

use crate::support::*;

const UNRECOGNIZED: &str = "Could not open profile: Unrecognized sample profile encoding format";
const HEADER: &str = "Expected 'mangled_name:NUM:NUM', found ";
const BODY: &str = "Expected 'NUM[.NUM]: NUM[ mangled_name:NUM]*', found ";
const VTABLES: &str = "Expected 'vtables [mangled_vtable:NUM]+', found ";
const METADATA: &str = "Cannot parse metadata: ";

#[test]
fn bad_lines_get_a_number_and_a_cause() {
    for (line, complaint, hint) in [
        ("g:1", HEADER, "NAME:TOTAL:HEAD"),
        ("7", HEADER, "body line"),
        ("5:6", HEADER, "body line"),
        ("g:1:18446744073709551616", HEADER, "largest count"),
        ("\t1: 10", HEADER, "tab"),
        ("[:2:1", HEADER, "']'"),
        ("[]:2:1", HEADER, "frames"),
        ("[a:3@b]:2:1", HEADER, "frames"),
        ("[g]:2:1", "Found context and plain profiles mixed: ", "separate files"),
        (" \t1: 10", BODY, "tab"),
        (" 1", BODY, "OFFSET:"),
        (" 1:", BODY, "count"),
        (" 1: -4", BODY, "unsigned"),
        (" 1: 1e6", BODY, "decimal"),
        (" 1.x: 4", BODY, "DISCRIMINATOR"),
        (" 65536: 4", BODY, "65535"),
        (" 1: 4 # hot", BODY, "comment"),
        (" 1: 4 # see g:3", BODY, "comment"),
        (" 1: g:4 # at 12:30", BODY, "comment"),
        ("g:4:1 # at 12:30:45", HEADER, "comment"),
        (" 1: 4 \r 2: 5", BODY, "carriage return"),
        (" 1: g:4\r  1: 4", BODY, "carriage return"),
        (" 1:\u{a0}4", BODY, "no-break"),
        (" 1: 4 g", BODY, "NAME:COUNT"),
        (" 1: 4 :3", BODY, "NAME:COUNT"),
        (" 1: g:x", BODY, "NAME:TOTAL"),
        (" 1: vtables a", VTABLES, "NAME:COUNT"),
        (" 1: vtables a:1 a:2", VTABLES, "twice"),
        (" !Checksum: 1", METADATA, "!CFGChecksum"),
        (" !Attributes: 4294967296", METADATA, "!Attributes"),
    ] {
        let text = format!("f:1:1\r\n\r\n# comment\r\n{line}\r\n");
        assert_fails(text, 4, &format!("{complaint}{line}"), hint);
    }
}

#[test]
fn misplaced_lines_get_a_number_and_a_cause() {
    let after = "Found non-metadata after metadata:  1: 1";
    assert_fails("f:1:1\n !Flat\n 1: 1\n", 3, after, "comes last");
    assert_fails("f:1:1\n 1: g:1\n  !Flat\n", 3, &format!("{METADATA}  !Flat"), "whole function");
    assert_fails("f:1:1\n 1: 1\0\0\0", 2, &format!("{BODY} 1: 1"), "NUL");
    for doubled in ["f:3:0\n  1: g:2\n    1: 2\n  2: 1\n", "f:3:0\n  0: 1\n  1: g:2\n  2: 1\n"] {
        assert_fails(doubled, 4, "Ambiguous indentation:   2: 1", "one space");
    }
}

#[test]
fn a_bad_line_is_followed_by_the_failure_of_the_read() {
    let message = "profile reading failed: Malformed sample profile data".to_owned();
    let diagnostics = try_open("f:1:1\n x\n").unwrap_err().diagnostics();
    assert_eq!(diagnostics[1..], [Diagnostic { line: 0, message }]);
}

#[test]
fn sums_must_not_overflow() {
    let max = u64::MAX;
    for text in [
        format!("f:{max}:0\nf:1:0\n"),
        format!("f:0:0\n 1: {max}\n 1: 1\n"),
        format!("f:0:0\n 1: 0 g:{max}\nf:0:0\n 1: 0 g:1\n"),
        format!("g:0:0\n 1: f:{max}\n 1: f:1\n"),
        format!("f:0:0\n 1: vtables v:{max}\nf:0:0\n 1: vtables v:1\n"),
    ] {
        assert_fails(text, 0, "profile reading failed: Counter overflow", "of f add up");
    }
    assert_eq!(open(format!("f:{max}:{max}\n 1: {max}\n 2: 2\n")).summary().total_count, 1);
}

#[test]
fn other_files_are_named_for_what_they_are() {
    let cases: [(&[u8], &str); 20] = [
        (b"", "empty"),
        (b"# nothing\n\n", "only blank lines and comments"),
        (b"\x1f\x8b\x08\0", "gunzip"),
        (b"\x28\xb5\x2f\xfd", "unzstd"),
        (b"PERFILE2h\0\0\0", "llvm-profgen"),
        (
            b"app  4242  5081.274893:     250000 cpu-clock:u:  401136 main+0x16 (/app)\n",
            "--perfscript",
        ),
        (b"\t4006ac\n 0x4006ac/0x40068b/P/-/-/0  0x40069b/0x40069d/M/-/-/0\n", "--perfscript"),
        (b"PERF_RECORD_MMAP2 7/7: [0x400000(0x1000) @ 0 00:1d 5 1]: r-xp /app\n", "--perfscript"),
        (b"\x48\x01\x0a\x04\x08\x01\x10\x02", "default.pgo"),
        // The same, in a stored block of a gzip stream.
        (
            b"\x1f\x8b\x08\0\0\0\0\0\x04\xff\0\x08\0\xf7\xff\x48\x01\x0a\x04\x08\x01\x10\x02",
            "default.pgo",
        ),
        (b"\xfflprofi\x81\x0c\0", "-fprofile-use"),
        (b"\x81rforpl\xff\x0a\0", "llvm-profdata merge"),
        (b"\xff\xfef\0:\0", "UTF-16"),
        (b"f\0:\x001\0", "UTF-16"),
        (b"\x84\xe4\xd0", "truncated"),
        (b"\x82\xe4\xd0\xb1\xf4\xc9\x94\xa8\x53g", "encoding that LLVM no longer reads"),
        (b"f:1:1\r 1: 1\r", "carriage return"),
        (b"\n f:1:1\n", "line 2: the line is indented"),
        (b"f:18446744073709551616:1\n", "largest count"),
        (b"{\"json\": true}", "UTF-8 text, LLVM's extensible or raw binary"),
    ];
    for (bytes, hint) in cases {
        assert_fails(bytes, 0, UNRECOGNIZED, hint);
    }
}

#[test]
fn unreadable_paths_get_the_systems_words() {
    let first_line = |path: &Path| {
        let error = ProfileFile::open(path, &ReadOptions::default()).unwrap_err();
        error.to_string().lines().next().unwrap().to_owned()
    };
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(first_line(folder.path()), "Could not open profile: Is a directory");
    let missing = folder.path().join("missing");
    assert_eq!(first_line(&missing), "Could not open profile: No such file or directory");
}

#[test]
fn an_endless_line_is_refused() {
    let line = vec![b'x'; limits::LINE_LENGTH + 1];
    assert_fails(line, 0, "profile reading failed: Too much profile data", "in one line");
}

#[test]
fn the_first_bad_line_of_a_long_file_is_the_one_reported() {
    let good = "f:2:1\n\n 1: 2 g:2\n".repeat(30_000);
    let (misplaced, malformed) = (" !Flat\n 2: 5\n", " 3: 5 g\n");
    let found = "Found non-metadata after metadata:  2: 5";
    assert_fails([&good, misplaced, malformed].concat(), 90_002, found, "comes last");
    let found = "Expected 'NUM[.NUM]: NUM[ mangled_name:NUM]*', found  3: 5 g";
    assert_fails([&good, malformed, misplaced].concat(), 90_001, found, "call targets");
}
