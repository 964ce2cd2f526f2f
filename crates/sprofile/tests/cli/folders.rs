//! Folders that hold something other than the reports of one build.

use sprof_report::Cause::SourcePath;
use sprof_report::Fate::{Applied, Lost};
use sprof_report::{Mode, Report, Source};

use crate::scratch::{Scratch, assert_has, function, report};

fn half_applied() -> Report {
    report(10, vec![function("f", 1, &[(5, Applied)])])
}

#[test]
fn missing_empty_and_foreign_folders_are_errors() {
    let scratch = Scratch::new();
    assert_has(&scratch.error(&["report", "r"]), &["r does not exist", "-sprof-report=DIR"]);
    scratch.write("r/notes.txt", "");
    assert_has(&scratch.error(&["report", "r"]), &["no reports in r\n", "-sprof-report=DIR"]);
    scratch.write("r/compile_commands.json", r#"[{"directory": "sprof-report"}]"#);
    assert_has(
        &scratch.error(&["report", "r"]),
        &["no reports", "compile_commands.json, which is not"],
    );
    scratch.write("a.prof", b"\xff\x00main:1:1");
    assert_has(&scratch.error(&["report", "a.prof"]), &["a.prof, which is not a report"]);
}

#[test]
fn other_files_beside_reports_are_skipped() {
    let scratch = Scratch::new();
    scratch.save("r/a.json", &half_applied());
    scratch.write("r/.b.json", r#"{"format":"sprof-report","ver"#);
    assert_eq!(scratch.run(&["report", "r"]).err, "");
    scratch.write("r/summary.json", scratch.text(&["report", "r", "--json"]));
    scratch.write("r/unfinished.json", "");
    let run = scratch.run(&["report", "r"]);
    assert_has(&run.err, &["warning: skipped r/summary.json and 1 other file"]);
    assert!(run.out.starts_with("50.0%"));
}

#[test]
fn a_report_saved_by_an_editor_reads_the_same() {
    let scratch = Scratch::new();
    scratch.save("clean/a.json", &half_applied());
    let pretty = serde_json::to_string_pretty(&half_applied()).unwrap();
    scratch.write("saved/a.json", format!("\u{feff}{}\r\n\r\n", pretty.replace('\n', " \r\n")));
    assert_eq!(scratch.text(&["report", "saved/a.json"]), scratch.text(&["report", "clean/"]));
}

#[test]
fn a_damaged_report_is_an_error_and_leaves_the_page_alone() {
    let scratch = Scratch::new();
    scratch.save("r/a.json", &half_applied());
    scratch.write("a.html", "earlier");
    let whole = serde_json::to_string(&half_applied()).unwrap();
    for damaged in [&whole[..whole.len() / 2], &whole.replace("\"exact\"", "7")] {
        scratch.write("r/b.json", damaged);
        let error = scratch.error(&["report", "r", "--html", "a.html"]);
        assert_has(&error, &["r/b.json: this report is damaged", "line 1 column", "delete it"]);
    }
    assert_eq!(std::fs::read(scratch.path("a.html")).unwrap(), b"earlier");
}

#[test]
fn a_newer_version_is_named_whether_or_not_it_parses() {
    let scratch = Scratch::new();
    scratch.save("same/a.json", &Report { version: 99, ..half_applied() });
    scratch.write("other/a.json", r#"{"units": [], "version": 99, "format": "sprof-report"}"#);
    for folder in ["same", "other"] {
        assert_has(
            &scratch.error(&["report", folder]),
            &["a.json", "has version 99", "built with"],
        );
    }
}

#[test]
fn reports_of_an_earlier_profile_are_left_out() {
    let scratch = Scratch::new();
    let mut earlier = report(10, vec![function("f", 1, &[(5, Applied), (5, Applied)])]);
    earlier.profile.fingerprint = "f2".to_owned();
    for name in ["r/a.json", "r/c.json"] {
        scratch.save(name, &earlier);
        scratch.backdate(name);
    }
    scratch.save("r/b.json", &half_applied());

    let run = scratch.run(&["report", "r"]);
    assert!(run.out.starts_with("50.0%"));
    assert_has(&run.err, &["warning: left out 2 reports", "f2", "--fingerprint"]);
    assert_eq!(scratch.json(&["report", "r"])["warnings"].as_array().unwrap().len(), 1);
    assert_eq!(scratch.json(&["report", "r", "--fingerprint", "f2"])["applied_percent"], 100.0);
    assert_has(&scratch.error(&["report", "r", "--fingerprint", "f3"]), &["f3", "f2", "f1"]);
}

#[test]
fn signs_of_an_earlier_build_get_a_warning() {
    let scratch = Scratch::new();
    let mut listed = function("f.__uniq.1", 1, &[(5, Applied)]);
    listed.source = Some(Source { file: "/src/a.c".to_owned(), line: 1 });
    scratch.save("r/a.json", &report(5, vec![listed]));
    let mut moved = function("f.__uniq.1", 1, &[(5, Lost(SourcePath))]);
    moved.source = Some(Source { file: "/src/./a.c".to_owned(), line: 1 });
    moved.present_name = Some("f.__uniq.2".to_owned());
    let later =
        Report { module: "./a.c".to_owned(), mode: Mode::Improved, ..report(5, vec![moved]) };
    scratch.save("r/b.json", &later);
    let warnings = scratch.run(&["report", "r"]).err;
    assert_has(&warnings, &["both as a.c and as ./a.c", "1 of 2 reports are from exact mode"]);
}
