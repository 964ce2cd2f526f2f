//! `sprofile show`, alone and as git's `textconv`.

use std::process::Command;

use crate::scratch::{Scratch, assert_has};

const RECORDED: &str = r#"main:1000:1
 1: 98
 2: _ZL4workv.__uniq.1:900
  1: 600
_ZL4workv.__uniq.2:300:3
 1: 300
rare:2:1
 1: 2
# sprof.coverage.v1 {"status":"profiled","seconds":1.5,"binary":"app"}
# sprof.coverage.v1 {"status":"kernel","seconds":0.5}
# sprof.recording.v1 samples=1147 error=0.0590 unit=1
"#;

#[test]
fn the_text_is_short_and_has_no_path_or_hashed_symbol() {
    let scratch = Scratch::new();
    scratch.write("a.prof", RECORDED);
    let text = scratch.text(&["show", "a.prof"]);
    let lines = Vec::from_iter(text.lines().filter(|line| !line.starts_with("Fingerprint")));
    let expected = "\
Kind         line-based
Size         1,000 counts in 4 functions
Recording    1,147 samples, with a sampling error of 5.9%
Training     2.0 s of CPU time

CPU time
  75%  app, which is profiled
  25%  the kernel

Counts by function
  10%  main
  90%  work
   0%  (all others)";
    assert_eq!(lines.join("\n"), expected);
    assert_has(
        &scratch.text(&["show", "a.prof", "--top=1"]),
        &["function\n  90%  work\n  10%  (all"],
    );

    scratch.text(&["merge", "--format=extbinary", "-o", "b.prof", "a.prof"]);
    assert_eq!(scratch.text(&["show", "b.prof"]), text);
}

#[test]
fn a_profile_without_counts_is_shown_and_a_bad_one_is_named() {
    let scratch = Scratch::new();
    scratch.write("empty", "f:0:0\n 1: 0\n");
    assert_has(&scratch.text(&["show", "empty"]), &["0 counts in 0 functions"]);
    scratch.write("bad", "f:9:0\n nonsense\n");
    assert_has(&scratch.error(&["show", "bad"]), &["bad: line 2"]);
}

#[test]
fn git_shows_the_change_of_a_binary_profile() {
    let scratch = Scratch::new();
    let git = |arguments: &[&str]| {
        let textconv = format!("diff.sprof.textconv='{}' show", env!("CARGO_BIN_EXE_sprofile"));
        let mut git = Command::new("git");
        git.args(["-c", &textconv]).args(arguments).current_dir(scratch.path(""));
        let output =
            git.env_clear().envs(std::env::vars_os().filter(|it| it.0 == "PATH")).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    let record = |text: &str| {
        scratch.write("text", text);
        scratch.text(&["merge", "--format=extbinary", "-o", "default.prof", "text"]);
    };
    scratch.write(".gitattributes", "*.prof diff=sprof\n");
    record(RECORDED);
    git(&["init"]);
    git(&["add", "default.prof"]);
    record(&RECORDED.replace(" 1: 98", " 1: 898"));
    assert_has(&git(&["diff"]), &["-  10%  main\n-  90%  work\n+  50%  main\n+  50%  work\n"]);
}
