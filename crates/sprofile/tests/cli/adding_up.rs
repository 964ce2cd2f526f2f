//! The figures, as `--json` gives them.

use serde_json::{Value, json};
use sprof_report::Cause::*;
use sprof_report::Fate::*;

use crate::scratch::{Scratch, VERSION_1, assert_has, function, report};

fn pairs(list: &Value, key: &str, value: &str) -> Value {
    list.as_array().unwrap().iter().map(|entry| json!([entry[key], entry[value]])).collect()
}

#[test]
fn version_1_opens_and_ranks_normal_losses_last() {
    let json = Scratch::new().json(&["report", VERSION_1]);
    assert_eq!(json["applied_percent"], 45.0);
    assert_eq!(json["recovered"], 500);
    assert_eq!(json["phases"], json!({"thinlto-pre-link": 1, "thinlto-post-link": 1}));
    assert_eq!(
        pairs(&json["losses"], "cause", "samples"),
        json!([
            ["not-in-build", 1720],
            ["source-path", 1500],
            ["renamed", 70],
            ["not-optimized", 50],
            ["no-probes", 40],
            ["no-debug-info", 30],
            ["checksum-changed", 20],
            ["lines-moved", 10],
            ["no-instruction", 2000],
            ["not-inlined", 60]
        ])
    );
}

#[test]
fn version_2_opens_with_its_causes() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/version-2");
    assert_eq!(
        pairs(&Scratch::new().json(&["report", folder])["losses"], "cause", "samples"),
        json!([
            ["cut-at-dot", 50],
            ["split", 40],
            ["renumbered", 30],
            ["crate-hash", 20],
            ["folded", 10]
        ])
    );
}

#[test]
fn version_4_opens_with_its_sources_and_lost_calls() {
    let (scratch, folder) =
        (Scratch::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/version-4"));
    let json = scratch.json(&["report", folder]);
    assert_eq!(
        pairs(&json["untrained"]["files"], "file", "functions"),
        json!([["a.c", ["unused"]]])
    );
    assert_eq!(
        pairs(&json["losses"], "cause", "samples"),
        json!([["not-inlined", 50], ["zero-total", 1]])
    );
    let story = scratch.text(&["report", folder, "--function", "caller"]);
    assert_has(&story, &["40  leaf at line 0: the profile has this call on line 0"]);
}

#[test]
fn version_3_opens_with_its_mode() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/version-3");
    let json = Scratch::new().json(&["report", folder]);
    assert_eq!((&json["mode"], &json["warnings"]), (&json!("safe"), &json!([])));
    assert_eq!(pairs(&json["functions"], "name", "applied"), json!([["steps", 51_000]]));
}

#[test]
fn each_record_counts_once_with_its_least_fate_in_any_order() {
    let one = [(1, Applied), (10, Lost(Renamed)), (100, Lost(OtherModule))];
    let other = [(1, Lost(Renamed)), (10, Recovered(Renamed)), (100, Lost(NoInstruction))];
    for (first, second) in [(one, other), (other, one)] {
        let scratch = Scratch::new();
        scratch.save("r/a.json", &report(1111, vec![function("f", 1, &first)]));
        let functions = vec![function("f", 1, &second), function("f", 2, &[(1000, Applied)])];
        scratch.save("r/b.json", &report(1111, functions));
        let json = scratch.json(&["report", "r"]);
        assert_eq!([&json["applied"], &json["recovered"]], [1011, 10]);
        assert_eq!(pairs(&json["losses"], "cause", "samples"), json!([["no-instruction", 100]]));
    }
}

#[test]
fn a_guid_and_its_name_are_one_function() {
    let scratch = Scratch::new();
    let hashed = report(5, vec![function("15822663052811949562", 1, &[(5, Lost(OtherModule))])]);
    scratch.save("r/a.json", &hashed);
    scratch.save("r/b.json", &report(5, vec![function("main", 1, &[(5, Applied)])]));
    scratch.save("r/c.json", &hashed);
    let json = scratch.json(&["report", "r"]);
    assert_eq!(pairs(&json["functions"], "name", "applied"), json!([["main", 5]]));
}

#[test]
fn the_profile_names_what_is_not_in_the_build_until_it_changes() {
    let scratch = Scratch::new();
    let mut listed = report(100, vec![function("f", 1, &[(10, Applied)])]);
    let text = "f:10:0\n 1: 10\ng:60:0\n 1: 20\n 2: f:40\n  1: 40\nh:30:0\n 1: 30\n";
    listed.profile.path = scratch.write("a.prof", text);
    scratch.save("r/a.json", &listed);
    assert_has(
        &scratch.text(&["report", "r"]),
        &["90.0%  not in this build", "60.0%  g\n", "30.0%  h\n"],
    );

    scratch.write("a.prof", "other:7:0\n 1: 7\n");
    let json = scratch.json(&["report", "r"]);
    assert_eq!(pairs(&json["functions"], "name", "samples"), json!([["f", 10]]));
    assert_eq!(json["applied_percent"], 10.0);
}

#[test]
fn extreme_counts_stay_within_bounds() {
    let huge = function("f", 1, &[(u64::MAX, Applied), (u64::MAX, Applied), (9, Lost(Renamed))]);
    for (listed, percent) in [(report(3, vec![huge]), 100.0), (report(0, vec![]), 0.0)] {
        let scratch = Scratch::new();
        scratch.save("r/a.json", &listed);
        assert_eq!(scratch.json(&["report", "r"])["applied_percent"], percent);
        scratch.text(&["report", "r", "--html", "a.html"]);
    }
}

#[test]
fn a_crate_hash_has_changed_only_if_the_profiled_name_is_gone() {
    let scratch = Scratch::new();
    let compiled = |present_name: Option<&str>, fate| {
        let mut min = function("min_1", 1, &[(9, fate)]);
        min.present_name = present_name.map(String::from);
        min.source = Some(sprof_report::Source { file: "cmp.rs".to_owned(), line: 1 });
        report(9, vec![min])
    };
    scratch.save("r/other.json", &compiled(Some("min_2"), Recovered(CrateHash)));
    assert_eq!(scratch.json(&["report", "r"])["recovered"], 9);
    scratch.save("r/own.json", &compiled(None, Applied));
    let json = scratch.json(&["report", "r"]);
    assert_eq!([&json["applied"], &json["recovered"]], [9, 0]);
}

#[test]
fn fail_under_fails_only_below_the_share() {
    let scratch = Scratch::new();
    assert_eq!(scratch.run(&["report", VERSION_1, "--fail-under", "45%"]).status, 0);
    let run = scratch.run(&["report", VERSION_1, "--json", "--fail-under", "45.01"]);
    assert_eq!(run.status, 1);
    assert_eq!(run.err, "failed: 45% of the counts were applied, which is under 45.01%\n");
    assert_eq!(serde_json::from_str::<Value>(&run.out).unwrap()["applied"], 4500);
    assert_has(&scratch.error(&["report", VERSION_1, "--fail-under", "450"]), &["from 0 to 100"]);
}

#[test]
fn one_function_comes_with_lines_and_decisions() {
    let json = Scratch::new().json(&["report", VERSION_1, "--function", "geo::area"]);
    let [area] = &json["functions"].as_array().unwrap()[..] else { panic!("{json}") };
    assert_eq!(pairs(&area["lines"], "line", "applied"), json!([[11, 1000], [14, 500]]));
    assert_eq!(area["inlining"][0]["decisions"][1]["reason"], "no definition");
}
