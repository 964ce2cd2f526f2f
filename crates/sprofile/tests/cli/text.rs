//! What a person reads.

use sprof_report::Cause::*;
use sprof_report::Fate::*;
use sprof_report::{Mode, Report, Source};

use crate::scratch::{Scratch, VERSION_1, assert_has, function, report};

#[test]
fn opens_with_the_share_and_gives_remedies() {
    let text = Scratch::new().text(&["report", VERSION_1]);
    assert!(text.starts_with("45.0% of the profile's counts were applied.\n"), "{text}");
    assert_has(
        &text,
        &[
            "34.4% were lost to causes that can be fixed",
            "2 reports (1 ThinLTO pre-link, 1 ThinLTO post-link), exact mode, 0.75 s",
            "17.2%  not in this build",
            "15.0%  another source path (.__uniq)  1,500 counts in 1 function\n",
            "Fix: Pass each source file",
            "15.0%  scale  ./shapes.cpp:3\n",
            "Recovered",
            "5.0%  lines moved",
            "Normal losses",
            "20.0%  no instruction",
        ],
    );
}

#[test]
fn normal_losses_raise_no_alarm() {
    let scratch = Scratch::new();
    let counts = [(60, Applied), (40, Lost(NoInstruction))];
    scratch.save("r/a.json", &report(100, vec![function("f", 1, &counts)]));
    let text = scratch.text(&["report", "r"]);
    assert!(text.contains("No loss of counts needs fixing.") && !text.contains("Fix:"), "{text}");
}

#[test]
fn improved_mode_is_suggested_where_it_can_help() {
    let scratch = Scratch::new();
    let suggests = |mode, cause| {
        let lost = report(9, vec![function("f", 1, &[(9, Lost(cause))])]);
        scratch.save("r/a.json", &Report { mode, ..lost });
        scratch.text(&["report", "r"]).contains("-sprof-mode=improved")
    };
    for cause in [SourcePath, LinesMoved, ChecksumChanged, Renamed] {
        assert!(suggests(Mode::Exact, cause) && !suggests(Mode::Improved, cause));
    }
    assert!(!suggests(Mode::Exact, NoDebugInfo));
}

#[test]
fn a_function_has_a_story() {
    let scratch = Scratch::new();
    for name in ["_ZN3geo4areaEdd", "geo::area", "geo::area(double, double)", " area "] {
        assert_has(
            &scratch.text(&["report", VERSION_1, "--function", name]),
            &[
                "geo::area(double, double)\n",
                "/gone/shapes.cpp:10",
                "14.3%  recovered: lines moved",
                "3,000     11    [2,000 lost: no instruction",
                "Inlining in ./shapes.cpp (ThinLTO pre-link)",
                "3,000  geo::side at line 12  promoted and inlined: cost 35",
                "0    sqrt at line 21  not inlined: no definition",
                "Imports asked of ThinLTO\n  geo::side",
            ],
        );
    }
    let side = scratch.text(&["report", VERSION_1, "--function", "side"]);
    assert_has(&side, &["3,000  within geo::area  100.0% applied"]);
}

#[test]
fn an_unknown_or_ambiguous_function_is_an_error() {
    let error = |name| Scratch::new().error(&["report", VERSION_1, "--function", name]);
    assert_has(&error("volume"), &["no function in the reports is called volume"]);
    assert_has(&error("geo::"), &["2 functions", "geo::area", "geo::side"]);
}

#[test]
fn a_renamed_function_is_found_by_either_name_with_its_source() {
    let scratch = Scratch::new();
    let mut renamed = function("before", 1, &[(2, Lost(Renamed)), (7, Lost(Renamed))]);
    renamed.present_name = Some("after".to_owned());
    let file = scratch.write("a.c", b"\xef\xbb\xbfint after() {\r\n\treturn 1; // \xe9\r\n}");
    renamed.source = Some(Source { file, line: 1 });
    scratch.save("r/a.json", &report(9, vec![renamed]));
    assert_has(&scratch.text(&["report", "r"]), &["before, now after  a.c:1"]);
    let story = scratch.text(&["report", "r", "--function", "after"]);
    assert_has(&story, &["Hottest lines\n", "1  int after() {  [", "2  return 1; // \u{fffd}  ["]);

    scratch.backdate("r/a.json");
    let story = scratch.text(&["report", "r", "--function", "before"]);
    assert_has(&story, &["the file changed after the build"]);
}

#[test]
fn colour_is_for_terminals_and_never_comes_from_a_name() {
    let scratch = Scratch::new();
    scratch.save("r/a.json", &report(9, vec![function("f\x1b[2J", 1, &[(9, Lost(Renamed))])]));
    assert!(!scratch.text(&["report", "r"]).contains('\x1b'));
    let forced = scratch.command(&["report", "r"]).env("CLICOLOR_FORCE", "1").output().unwrap();
    let forced = String::from_utf8(forced.stdout).unwrap();
    assert!(forced.contains("\x1b[31m") && !forced.contains("\x1b[2J"), "{forced}");
}
