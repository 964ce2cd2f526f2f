//! The share of the training's CPU time that is in optimized code, and the code that it missed.

use serde_json::json;
use sprof_report::Cause::*;
use sprof_report::Fate::{self, *};
use sprof_report::{Defined, Report, SourceFile};

use crate::scratch::{Scratch, assert_has, function, report};

const COVERAGE: &str = r#"
# sprof.coverage.v1 {"status":"profiled","seconds":1.0,"binary":"app"}
# sprof.coverage.v1 {"status":"no-flags","seconds":0.75,"binary":"app","functions":["deflate"]}
# sprof.coverage.v1 {"status":"kernel","seconds":0.25}"#;
const RECORDING: &str = "# sprof.recording.v1 samples=900 error=0.08 unit=1";

fn write_profile(scratch: &Scratch, count: u64, coverage: &str) -> String {
    scratch.write("a.prof", format!("f:{count}:1\n 1: {count}{coverage}\n{RECORDING}\n"))
}

/// A build whose profile has 100 counts with these fates.
fn build(coverage: &str, counts: &[(u64, Fate)]) -> Scratch {
    let scratch = Scratch::new();
    let mut report = report(100, vec![function("f", 1, counts)]);
    report.profile.path = write_profile(&scratch, 100, coverage);
    let shown = scratch.text(&["show", "a.prof"]);
    let fingerprint = shown.lines().find_map(|line| line.strip_prefix("Fingerprint"));
    report.profile.fingerprint = fingerprint.unwrap().trim().to_owned();
    scratch.save("r/a.json", &report);
    scratch
}

#[test]
fn the_headline_counts_the_time_that_the_profile_leaves_out() {
    let scratch = build(COVERAGE, &[(90, Applied), (10, Lost(NoInstruction))]);
    let text = scratch.text(&["report", "r"]);
    assert!(text.starts_with("50.0% of the training's CPU time is in optimized code.\n"), "{text}");
    assert_has(
        &text,
        &[
            "37.5%  in code of app that sprof did not compile, such as deflate\n",
            "Fix: Unless it is assembly",
            "12.5%  in the kernel\n",
            "90.0% of the profile's counts were applied.",
            "100 counts\n",
            "900 samples in 2.0 s of CPU time",
        ],
    );
}

#[test]
fn lost_counts_take_their_share_of_the_time() {
    for (counts, optimized, lost) in [
        ([(60, Applied), (40, Lost(Renamed))], 30.0, 20.0),
        ([(60, Lost(NoInstruction)), (40, Lost(Renamed))], 0.0, 50.0),
    ] {
        let json = build(COVERAGE, &counts).json(&["report", "r"]);
        assert_eq!(json["optimized_percent"], optimized);
        let parts = json["training"]["left_out"].as_array().unwrap();
        assert_eq!(parts.iter().find(|it| it["status"] == "profiled").unwrap()["percent"], lost);
        let left_out: f64 = parts.iter().map(|it| it["percent"].as_f64().unwrap()).sum();
        assert_eq!(optimized + left_out, 100.0);
    }
}

#[test]
fn each_share_has_its_own_gate() {
    let scratch = build(COVERAGE, &[(100, Applied)]);
    let gate = |option| scratch.run(&["report", "r", option]);
    assert_eq!([gate("--fail-under=100").status, gate("--fail-under-time=50").status], [0, 0]);
    let run = gate("--fail-under-time=51");
    let message =
        "failed: 50% of the training's CPU time is in optimized code, which is under 51%\n";
    assert_eq!((run.status, run.err.as_str()), (1, message));
}

#[test]
fn without_the_times_of_this_very_profile_nothing_is_claimed() {
    let (older, replaced) = (build("", &[(100, Applied)]), build(COVERAGE, &[(100, Applied)]));
    write_profile(&replaced, 200, COVERAGE);
    for scratch in [older, replaced] {
        let text = scratch.text(&["report", "r"]);
        assert!(text.starts_with("100.0% of the profile's counts were applied.\n"), "{text}");
        assert_eq!(scratch.json(&["report", "r"])["optimized_percent"], json!(null));
        let run = scratch.run(&["report", "r", "--fail-under-time=1"]);
        assert!(run.status == 2 && run.err.contains("does not record it"), "{}", run.err);
    }
}

#[test]
fn a_wrapper_is_trained_by_the_counts_of_its_inlined_callee() {
    let mut callee = function("callee", 1, &[(9, Applied)]);
    callee.bodies[0].within = Some("wrapper".to_owned());
    let wrapper =
        Defined { size: 2, profiled_as: vec!["wrapper".to_owned()], ..Defined::default() };
    let sources = vec![SourceFile { file: "/p/a.c".to_owned(), functions: vec![wrapper] }];
    let scratch = Scratch::new();
    scratch.save("r/a.json", &Report { sources, ..report(9, vec![callee]) });
    let untrained = &scratch.json(&["report", "r"])["untrained"];
    assert_eq!([&untrained["lines"], &untrained["project_lines"]], [0, 2]);
}

#[test]
fn a_function_of_a_header_is_trained_if_any_module_has_its_counts() {
    let defined = |name: &str, line, size, is_profiled: bool| {
        let profiled_as = Vec::from_iter(is_profiled.then(|| name.to_owned()));
        Defined { name: name.to_owned(), line, size, profiled_as }
    };
    let file = |file: &str, functions| SourceFile { file: file.to_owned(), functions };
    let one = vec![
        file("/p/src/a.c", vec![defined("small", 1, 2, false), defined("large", 9, 30, true)]),
        file("/p/src/../lib/b.h", vec![defined("f", 1, 5, false), defined("g", 7, 3, false)]),
    ];
    let other = vec![file("/p/lib/b.h", vec![defined("f", 1, 5, true), defined("g", 7, 3, false)])];
    let scratch = Scratch::new();
    scratch.save("r/a.json", &Report { sources: one, ..report(9, vec![]) });
    let functions = vec![function("f", 1, &[(9, Applied)])];
    scratch.save("r/b.json", &Report { sources: other, ..report(9, functions) });
    assert_has(
        &scratch.text(&["report", "r"]),
        &[
            "87.5% of the project's 40 lines",
            "  src/a.c  32 of 32 lines, such as large, small\n  lib/b.h  3 of 8 lines, such as g\n",
        ],
    );
}
