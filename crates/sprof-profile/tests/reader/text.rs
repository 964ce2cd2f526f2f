//! Text that is accepted, tidy or not.

use std::io::Write;

use sprof_profile::{Location, ProfileFile, ReadOptions, SummaryEntry, Traits};

use crate::support::*;

const CLEAN: &str = "\
main:700:5
 1: 100
 2.1: 40 bar:10 foo:30
 3: baz:500
  1: 200
  2: qux:300
   1: 300
  !CFGChecksum: 77
 4: foo:60
  1: 60
 !CFGChecksum: 12345
 !Attributes: 2
other:9:9
 1: 9
";

#[test]
fn clean_text_is_read_as_written() {
    assert_eq!(tidy(CLEAN), CLEAN);
    let traits = Traits { probe_based: true, pre_inlined: true, ..Traits::default() };
    assert_eq!(open(CLEAN).traits(), traits);
}

#[test]
fn untidy_text_gives_the_clean_result() {
    for untidy in [
        format!("\u{feff}{CLEAN}"),
        format!("\u{feff}# comment\r\n{CLEAN}"),
        format!("  \n\t\n  # comment\n{CLEAN}"),
        CLEAN.replace("other", "\u{feff}other"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', " \t \n"),
        CLEAN.replace('\n', "\n\n   \n# a\n \t# b\n"),
        CLEAN.replace(": ", ":"),
        CLEAN.replace(": ", ":\t"),
        CLEAN.replace(':', ":  "),
        CLEAN.replace(" bar:10 ", "\tbar:10   "),
        CLEAN.replace(" 1: 100", "     1: 100"),
        CLEAN.replace(" 3: baz", "  3: baz"),
        CLEAN.trim_end().to_owned(),
    ] {
        let file = open(&untidy);
        let mut profile = file.load_all().unwrap();
        assert_eq!(print(&mut profile), CLEAN, "{untidy:?}");
        assert_eq!((file.summary(), file.traits()), (open(CLEAN).summary(), open(CLEAN).traits()));
        assert_eq!(profile.take_warnings(), [""; 0]);
    }
}

#[test]
fn wide_indentation_is_fine_where_it_cannot_mislead() {
    let wide = "f:3:0\n  1: 1\n  2: g:2\n    1: 2\nh:1:0\n    1: 1\n    !CFGChecksum: 4\n";
    assert_eq!(tidy(wide), "f:3:0\n 1: 1\n 2: g:2\n  1: 2\nh:1:0\n 1: 1\n !CFGChecksum: 4\n");
    assert!(open(wide).traits().probe_based);
}

#[test]
fn names_may_hold_spaces_colons_and_any_bytes() {
    let text = "int a::f(int, char):9:1\n 1: 9 a::g(long long):4 x:y:5\n 2: b::h<1, 2>():3\n";
    assert_eq!(tidy(text), text);
    let file = open(b"\xe9t\xe9:1:1\n");
    assert!(file.load_all().unwrap().top_level(sprof_profile::Name::Text(b"\xe9t\xe9")).is_some());
    assert_eq!(tidy(":1:2\n 70000.1: 3\n"), ":1:2\n 70000.1: 3\n");
}

#[test]
fn repeats_add_up_except_within_a_line() {
    let text = "f:5:1\n 2: 1 a:1 b:1 a:7\n 1: g:2\n  1: 2\n 2: 1 a:1\n 1: g:3\n  1: 3\n\
                f:5:1\n 1: g:1\n  0: 1\n";
    assert_eq!(tidy(text), "f:10:2\n 2: 2 a:8 b:1\n 1: g:6\n  0: 1\n  1: 5\n");
}

#[test]
fn every_metadata_line_assigns_the_attributes() {
    assert_eq!(tidy("f:1:1\n !Attributes: 2\n !CFGChecksum: 3\n"), "f:1:1\n !CFGChecksum: 3\n");
    assert_eq!(tidy("f:1:1\n !Attributes: 2\nf:0:0\n"), "f:1:1\n !Attributes: 2\n");
    assert_eq!(tidy("f:1:1\n !CFGChecksum: 3\n !CFGChecksum: 0\n"), "f:1:1\n !CFGChecksum: 3\n");
    assert!(!open("f:1:1\n 1: g:1\n  !CFGChecksum: 3\n").traits().probe_based);
}

#[test]
fn vtable_lines_leave_no_trace() {
    let file = open("f:1:1\n 1: vtables _ZTV1A:3  _ZTV1B:4\n 2: vtables \n");
    let mut profile = file.load_all().unwrap();
    assert_eq!(print(&mut profile), "f:1:1\n");
    assert_eq!(profile.names(), [name("f")]);
}

#[test]
fn contexts_have_signed_offsets() {
    let file = open("[a:-1 @ b:2.3 @ c @ d:4294967295 @ e]:1:1\n");
    let contexts = file.load_all().unwrap().contexts();
    let locations: Vec<_> = contexts[0].callers.iter().map(|frame| frame.location).collect();
    let zero = Location::default();
    assert_eq!(locations, [Location::new(u32::MAX, 0), Location::new(2, 3), zero, zero]);
    assert_eq!(file.load_all().unwrap().top_level(name("e")), None);
}

#[test]
fn flow_sensitive_discriminators_are_masked_and_collide() {
    let text = "f:9:0\n 1.1: 1\n 1.257: 2 a:2\n 2.256: g:2\n  1: 2\n 2: g:4\n  1: 4\n";
    let file = open_with(text, ReadOptions { flow_sensitive: true, ..ReadOptions::default() });
    assert_eq!(print(&mut file.load_all().unwrap()), "f:9:0\n 1.1: 3 a:2\n 2: g:6\n  1: 6\n");
}

#[test]
fn flat_profiles_can_be_skipped() {
    let text = "f:7:7\n 1: 7 h:7\n 2: i:0\ng:2:2\n 1: 2\nf:1:1\n !Flat\n";
    assert_eq!(open(text).summary().num_functions, 2);
    let file = open_with(text, ReadOptions { skip_flat: true, ..ReadOptions::default() });
    let mut profile = file.load_all().unwrap();
    assert_eq!((profile.top_level(name("f")), profile.flattened(name("i"))), (None, None));
    assert_eq!(profile.names(), [name("g")]);
    assert!(profile.top_level(name("g")).is_some());
    assert_eq!(file.summary().total_count, 2);
}

#[test]
fn the_summary_takes_equal_counts_together() {
    let file = open(
        "f:0:4\n 1: 45\n 2: 45\n 3: 0\n 4: g:0\n  1: 10\n 5: h:0\n  1: 999\n  !Attributes: 4\n",
    );
    let summary = file.summary();
    assert_eq!((summary.total_count, summary.max_count, summary.num_counts), (100, 45, 4));
    assert_eq!(summary.entries[9], SummaryEntry { cutoff: 900_000, min_count: 45, num_counts: 2 });
    assert_eq!(summary.entries[10], SummaryEntry { cutoff: 950_000, min_count: 10, num_counts: 3 });
}

#[test]
fn contexts_are_merged_for_the_summary_unless_told_otherwise() {
    let text = "[a:1 @ f]:3:3\n 1: 3\n[f]:4:4\n 1: 4\n";
    assert_eq!(open(text).summary().max_count, 7);
    let options = ReadOptions { contextless_summary: Some(false), ..ReadOptions::default() };
    assert_eq!(open_with(text, options).summary().max_count, 4);
}

#[test]
fn a_cut_is_reported_only_on_clear_evidence() {
    let warns = |text: &str| !open(text).load_all().unwrap().take_warnings().is_empty();
    assert!(warns("f:1500:1\n 1: 1000\n 2: 50"));
    assert!(warns("f:9:1\n 1: 9\ng:1500:1\n 1: h:1500\n  1: 15"));
    assert!(!warns("f:1500:1\n 1: 1000\n 2: 50\n"));
    assert!(!warns("f:1500:1\n 1: 1000\n 2: 500"));
    assert!(!warns("f:1500:1\n 1: 1000\n 2: 70"));
    assert!(!warns("f:99:1\n 1: 9\ng:1500:1\n 1: 15"));

    let many: String = (0..20).map(|index| format!("f{index}:2:1\n 1: 2\n")).collect();
    assert!(warns(&format!("{many}g:90:1\n 1: 7 h:1")));
    assert!(!warns(many.trim_end()));
}

#[test]
fn lines_may_straddle_reads() {
    let long = "n".repeat(400_000);
    let body: String = (0..60_000).map(|offset| format!(" {offset}: {offset}\n")).collect();
    let text = format!("f:1:1\n{body}{long}:1:1\n 1: 1 {long}:1\n");
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(text.replace('\n', "\r\n").as_bytes()).unwrap();
    let file = ProfileFile::open(file.path(), &ReadOptions::default()).unwrap();
    assert!(print(&mut file.load_all().unwrap()) == text);
}
