//! `sprofile merge` adds profiles up.

use std::fs;

use crate::studio::{LINES, PROBES, PROFILE, Run, SPROFILE, Studio};

fn merge(studio: &Studio, arguments: &[&str]) -> Run {
    Run::of(studio.command(SPROFILE).args(["merge", "-o", PROFILE]).args(arguments))
}

fn record_as(studio: &Studio, name: &str, arguments: &[&str]) {
    studio.record(arguments).succeeded();
    fs::rename(studio.path(PROFILE), studio.path(name)).unwrap();
}

fn with_files(files: &[(&str, &str)]) -> Studio {
    let studio = Studio::new();
    files.iter().for_each(|(name, text)| fs::write(studio.path(name), text).unwrap());
    studio
}

#[test]
fn every_kind_and_format_adds_up_as_in_llvm() {
    let studio = Studio::new();
    for (flags, kind) in
        [(LINES, "line"), (PROBES, "probe"), (PROBES, "cs"), (PROBES, "preinlined")]
    {
        studio.build("contexts", flags);
        record_as(&studio, "a", &["--kind", kind, "./contexts"]);
        record_as(&studio, "b", &["--kind", kind, "--format", "extbinary", "./contexts"]);
        let inputs = ["a", "--weighted-input=3,b"];
        let expected = studio
            .run_llvm("llvm-profdata", &[&["merge", "--sample", "--text"], &inputs[..]].concat());
        for format in ["extbinary", "text"] {
            let run = merge(&studio, &[&["--format", format], &inputs[..]].concat()).succeeded();
            assert!(!run.err.contains("build"), "{}", run.err);
            assert_eq!(studio.as_llvm_reads_it(), expected, "{kind}");
        }
        assert!(studio.read(PROFILE).contains("\n# sprof.recording.v1 samples="));
    }
}

#[test]
fn other_kinds_are_refused_and_other_builds_are_named() {
    let studio = Studio::with("contexts");
    record_as(&studio, "old", &["./contexts"]);
    studio.build("contexts", &[LINES, &["-O0"]].concat());
    record_as(&studio, "new", &["./contexts"]);
    merge(&studio, &["old", "new"]).succeeded().said(&["different builds of contexts"]);

    let merged = studio.read(PROFILE);
    fs::write(studio.path("probes"), "f:5:1\n 1: 5\n !CFGChecksum: 7\n").unwrap();
    merge(&studio, &["old", "probes"]).exited(2).said(&["line-based", "probe-based", "--kind"]);
    merge(&studio, &["old", "absent"]).exited(2).said(&["absent"]);
    merge(&studio, &["--weighted-input", "0,old"]).exited(2).said(&["a number above 0"]);
    assert_eq!(studio.read(PROFILE), merged);
}

#[test]
fn probes_of_changed_functions_are_not_mixed() {
    let hotter = "f:9:1\n 2: 9\n !CFGChecksum: 8\n";
    let studio = with_files(&[("a", "f:5:1\n 1: 5\n !CFGChecksum: 7\n"), ("b", hotter)]);
    merge(&studio, &["a", "b"]).succeeded().said(&["checksums of 1 function"]);
    assert_eq!(studio.read(PROFILE), hotter);
}

#[test]
fn a_sum_that_was_scaled_to_fit_keeps_its_weight_in_the_next() {
    let note = "# sprof.recording.v1 samples=10 error=0.1000 unit=1\n";
    let studio = with_files(&[("long", &format!("f:12000000000:8\n 1: 12000000000\n{note}"))]);
    merge(&studio, &["long"]).succeeded().said(&["--fit"]);
    merge(&studio, &["--fit", "long"]).succeeded().said(&["divided by 4"]);
    assert_eq!(studio.counts("f"), Some((3_000_000_000, 2)));
    merge(&studio, &[PROFILE, "--weighted-input", "0.5,long"]).succeeded();
    assert_eq!(studio.counts("f"), Some((18_000_000_000, 12)));
}

#[test]
fn a_difference_within_the_sampling_error_is_no_drift() {
    for (error, verdict) in [("0.15", "Record 5 times as long"), ("0.14", "drifted apart")] {
        let note = format!("# sprof.recording.v1 samples=500 error={error} unit=1\n");
        let profile = |f, g| format!("f:{f}:0\n 1: {f}\ng:{g}:0\n 1: {g}\n{note}");
        let studio = with_files(&[("old", &profile(60, 40)), ("new", &profile(40, 60))]);
        let text = Run::of(studio.command(SPROFILE).args(["diff", "old", "new"])).succeeded().out;
        assert!(text.replace('\n', " ").contains(verdict), "{text}");
    }
}

#[test]
fn hashed_names_and_the_deepest_inlining_are_merged_without_llvm() {
    let levels = (1..3000).map(|depth| format!("{:depth$}1: g:1\n", ""));
    let studio = with_files(&[
        ("a", "f:5:1\n 1: 5\n"),
        ("deep", &format!("f:1:1\n{}", String::from_iter(levels))),
    ]);
    studio.run_llvm(
        "llvm-profdata",
        &["merge", "--sample", "--extbinary", "--use-md5", "a", "-o", "hashed"],
    );
    let mut merger = studio.command(SPROFILE);
    Run::of(merger.env_clear().args(["merge", "-o", PROFILE, "a", "hashed"])).succeeded();
    assert!(studio.as_llvm_reads_it().ends_with(":10:2\n 1: 10\n"));
    merge(&studio, &["--format", "text", "hashed"]).exited(2).said(&["MD5", "--format extbinary"]);
    merge(&studio, &["--format", "extbinary", "deep", "hashed"]).succeeded();
}
