//! Samples of code to which the optimizer gave line 0.

use serde_json::{Value, json};
use sprof_report::Cause::{NoInstruction, SourcePath};
use sprof_report::Fate::{self, Applied, Lost};
use sprof_report::{Record, Report, Source};

use crate::scratch::{Scratch, assert_has, function, report};

/// A function that starts at `first_line`, with 60 applied samples and 40 at `offset`.
/// The plugin gives those a line by adding the offset, as a signed number of 16 bits.
fn report_with(first_line: u32, offset: i32, fate: Fate) -> Report {
    let line = first_line.checked_add_signed((offset as i16).into()).unwrap_or(0);
    let mut listed = function("f", 1, &[(60, Applied)]);
    listed.source = Some(Source { file: "/gone/a.c".to_owned(), line: first_line });
    listed.bodies[0].records.push(Record(offset as u16 as u32, 0, 40, line, fate));
    report(100, vec![listed])
}

/// The loss on line 0, and whether the 40 samples are shown there.
fn line_zero(report: &Report) -> (Value, bool) {
    let scratch = Scratch::new();
    scratch.save("r/a.json", report);
    let json = scratch.json(&["report", "r", "--function", "f"]);
    let place = &json["functions"][0]["lines"][1];
    assert_eq!(place["samples"], 40);
    let is_on_line_zero = place["line_zero"] == true && place["line"].is_null();
    (json["lost_on_line_zero"].clone(), is_on_line_zero)
}

#[test]
fn the_text_names_the_loss_and_the_json_keeps_its_cause() {
    let scratch = Scratch::new();
    scratch.save("r/a.json", &report_with(1159, -1159, Lost(NoInstruction)));
    let overview = scratch.text(&["report", "r"]);
    assert_has(&overview, &["40.0%  no instruction", "This includes 40.0% on line 0."]);
    let story = scratch.text(&["report", "r", "--function", "f"]);
    assert_has(&story, &["40      0  (code without a source line)"]);
    let losses = &scratch.json(&["report", "r"])["losses"];
    assert_eq!(
        [&losses[0]["cause"], &losses[0]["samples"]],
        [&json!("no-instruction"), &json!(40)]
    );
}

#[test]
fn it_is_found_in_long_files_and_in_functions_that_have_moved() {
    for (first_line, then) in [(10, 10), (40_000, 40_000), (200_000, 200_000), (15, 10), (5, 10)] {
        let report = report_with(first_line, -then, Lost(NoInstruction));
        assert_eq!(line_zero(&report), (json!(40), true), "from {then} to {first_line}");
    }
}

#[test]
fn samples_with_another_fate_are_placed_there_but_not_lost_to_it() {
    for fate in [Applied, Lost(SourcePath)] {
        assert_eq!(line_zero(&report_with(10, -10, fate)), (json!(0), true));
    }
}

#[test]
fn code_above_its_function_and_probes_are_not_mistaken_for_it() {
    for fate in [Applied, Lost(SourcePath)] {
        assert_eq!(line_zero(&report_with(10, -3, fate)), (json!(0), false));
    }
    let mut probes = report_with(65_530, 6, Lost(NoInstruction));
    probes.profile.probe_based = true;
    assert_eq!(line_zero(&probes), (json!(0), false));
}
