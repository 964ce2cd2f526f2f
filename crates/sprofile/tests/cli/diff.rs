//! `sprofile diff` on text profiles. The lit suite has the binary formats.

use serde_json::{Value, json};

use crate::scratch::{Scratch, assert_has};

fn profiles(old: &str, new: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("old", old);
    scratch.write("new", new);
    scratch
}

fn compare(old: &str, new: &str) -> Value {
    profiles(old, new).json(&["diff", "old", "new"])
}

#[test]
fn tells_what_gained_lost_came_and_went() {
    let scratch = profiles(
        "_Z2upv:20:0\n 1: 20\ndown:70:0\n 1: 60\n 2: 10\ngone:10:0\n 1: 10\n",
        "_Z2upv:100:0\n 1: 100\ndown:60:0\n 1: 20\n 2: 40\nfresh:40:0\n 1: 40\n",
    );
    assert_has(
        &scratch.text(&["diff", "old", "new"]),
        &[
            "40.0% overlap by location, 50.0% by function.\n",
            "Replace it.",
            "Gained",
            "20.0% →  50.0%  up\n",
            "Lost",
            "70.0% →  30.0%  down\n",
            "Came",
            "0.0% →  20.0%  fresh\n",
            "Went",
            "10.0% →   0.0%  gone\n",
        ],
    );
    assert_eq!(scratch.run(&["diff", "old", "new", "--fail-under", "40"]).status, 0);
    assert_eq!(scratch.run(&["diff", "old", "new", "--fail-under", "41"]).status, 1);
}

#[test]
fn length_inlining_and_contexts_make_no_difference() {
    let flat = "main:1:0\n 1: 1\nf:6:0\n 1: 6\n";
    let nested = "main:9:0\n 1: 3\n 2: f:6\n  1: 6\nf:12:0\n 1: 12\n";
    let contexts = "[main]:7:0\n 1: 7\n[main:2 @ f]:40:0\n 1: 40\n[f]:2:0\n 1: 2\n";
    let duplicated = "main:5:0\n 1: 1\n 2: f:4\n  1: 4\n  !Attributes: 4\nf:6:0\n 1: 6\n";
    for other in [nested, contexts, duplicated] {
        let json = compare(flat, other);
        assert_eq!(json["overlap_percent"], 100.0, "{other}");
        assert_eq!([&json["gained"], &json["lost"]], [&json!([]); 2]);
    }
}

#[test]
fn the_pass_bits_of_flow_sensitive_discriminators_make_no_difference() {
    let plain = "f:100:0\n 1: 60\n 1.2: 40\n";
    let one_build = "f:100:0\n 1.256: 50\n 1.67108864: 10\n 1.11266: 40\n";
    let another = "f:100:0\n 1.3221225472: 60\n 1.2: 15\n 1.16386: 25\n";
    assert_eq!(compare(one_build, another)["overlap_percent"], 100.0);
    assert_eq!(compare(plain, one_build)["overlap_percent"], 100.0);
    let other_base = "f:100:0\n 1.256: 60\n 1.11267: 40\n";
    assert_eq!(compare(one_build, other_base)["overlap_percent"], 60.0);
}

#[test]
fn probes_are_compared_only_with_probes_of_the_same_checksum() {
    let probes = "f:9:0\n 1: 9\n !CFGChecksum: 1\n";
    let json = compare("f:9:0\n 5: 9\n", probes);
    assert_eq!((&json["overlap_percent"], &json["by_location"]), (&json!(100.0), &json!(false)));
    let json = compare(probes, "f:9:0\n 1: 9\n !CFGChecksum: 2\n");
    assert_eq!([&json["overlap_percent"], &json["function_overlap_percent"]], [0.0, 100.0]);
    assert_eq!(json["checksum_changed"][0]["name"], "f");
}

#[test]
fn another_source_path_is_not_a_new_function() {
    let json = compare("f.__uniq.1:9:0\n 1: 9\n", "f.__uniq.2:9:0\n 1: 9\n");
    assert_eq!(json["other_path"][0]["name"], "f");
    assert_eq!([&json["came"], &json["went"]], [&json!([]); 2]);
}

#[test]
fn a_bad_profile_is_named() {
    let scratch = profiles("f:0:0\n 1: 0\n", "f:9:0\n 1: 9\n nonsense\n");
    assert_has(&scratch.error(&["diff", "old", "old"]), &["old has no counts"]);
    assert_has(&scratch.error(&["diff", "new", "old"]), &["new: line 3"]);
    assert_has(&scratch.error(&["diff", "absent", "old"]), &["absent", "No such file"]);
}
