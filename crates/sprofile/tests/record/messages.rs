//! What cannot be recorded gets a message with the remedy, and leaves no damage.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use crate::studio::{LINES, PROFILE, Run, SPROFILE, Studio};

/// Would print, if it were started.
const PROGRAM: [&str; 2] = ["./conduct", "inherit"];

fn with_older_profile() -> Studio {
    let studio = Studio::with("conduct");
    fs::write(studio.path(PROFILE), "older").unwrap();
    studio
}

#[track_caller]
fn assert_refused(studio: &Studio, run: Run, parts: &[&str]) {
    assert_eq!(run.exited(2).said(parts).out, "");
    assert_eq!(studio.read(PROFILE), "older");
}

fn write_script(studio: &Studio, name: &str, text: &str) {
    fs::write(studio.path(name), text).unwrap();
    fs::set_permissions(studio.path(name), Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn unfit_programs() {
    let studio = with_older_profile();
    studio.build("contexts", &["-s"]);
    studio.build("unequal", &["-gline-tables-only"]);
    write_script(&studio, "script", "#!/bin/sh\n");
    write_script(&studio, "orphan", "#!/no/such/shell\n");
    let cases: [(&[&str], &[&str]); 7] = [
        (&["./unequal"], &["where functions start", "-fdebug-info-for-profiling"]),
        (&["./absent"], &["\"./absent\" is not an executable file"]),
        (&["--binary", "absent", "./conduct"], &["cannot read \"absent\""]),
        (&["./script"], &["not an x86-64 ELF binary", "--binary"]),
        (&["./contexts"], &["neither line tables nor pseudo probes", "-gline-tables-only"]),
        (&["--kind", "cs", "./conduct"], &["no pseudo probes", "-fpseudo-probe-for-profiling"]),
        (&["--binary", "conduct", "./orphan"], &["cannot start", "orphan"]),
    ];
    for (arguments, parts) in cases {
        assert_refused(&studio, studio.record(arguments), parts);
    }
}

#[test]
fn unfit_outputs_and_options() {
    let studio = with_older_profile();
    for (options, message) in [
        (&["-o", "."][..], "is a folder"),
        (&["-o", "absent/app.prof"], "cannot write \"absent/app.prof\""),
        (&["-o", "conduct"], "is the binary to profile"),
        (&["-o", PROFILE, "--slowdown", "1"], "from 1.01 to 10"),
    ] {
        let run = Run::of(studio.command(SPROFILE).arg("record").args(options).args(PROGRAM));
        assert_refused(&studio, run, &[message]);
    }
}

#[test]
fn a_missing_or_failing_profgen() {
    let studio = with_older_profile();
    let run = Run::of(studio.recorder(&PROGRAM).env_clear().env("PATH", studio.path("")));
    assert_refused(&studio, run, &["\"llvm-profgen\" was not found", "--profgen"]);

    write_script(&studio, "profgen", "#!/bin/sh\necho out of luck >&2\nexit 1\n");
    let run = studio.record(&["--profgen", "./profgen", "./conduct", "work"]);
    assert_refused(&studio, run, &["made no profile", "out of luck"]);
}

#[test]
fn a_missing_scratch_folder_is_found_before_the_run() {
    let studio = with_older_profile();
    let run = Run::of(studio.recorder(&PROGRAM).env("TMPDIR", studio.path("absent")));
    assert_refused(&studio, run, &["set TMPDIR"]);
}

#[test]
fn a_system_that_forbids_what_the_recorder_needs() {
    let studio = with_older_profile();
    studio.build("sandbox", &[]);
    for (denied, parts) in [
        ("ptrace", ["forbids tracing", "ptrace_scope"]),
        ("memory", ["forbids tracing", "process_vm_readv"]),
        ("execmem", ["cannot set up the recorder", "execmem"]),
    ] {
        let mut sandbox = studio.command(studio.path("sandbox"));
        sandbox.args([denied, SPROFILE, "record", "-o", PROFILE]).args(PROGRAM);
        assert_refused(&studio, Run::of(&mut sandbox), &parts);
    }
}

#[test]
fn a_binary_that_changes_during_the_run() {
    let studio = with_older_profile();
    let script = "./conduct work && echo >>conduct";
    let run = studio.record(&["--binary", "conduct", "sh", "-c", script]);
    assert_refused(&studio, run, &["was changed or removed", "Build it first"]);
}

#[test]
fn a_library_that_does_the_work_is_named() {
    let studio = Studio::new();
    studio.build("library", &[LINES, &["-shared", "-fpic"]].concat());
    studio.build("idler", &[LINES, &["./library"]].concat());
    studio.record(&["./idler"]).succeeded().said(&["most of the time", "/library\""]);
}

#[test]
fn no_samples_or_too_few() {
    let studio = with_older_profile();
    let run = studio.record(&["--binary", "conduct", "true"]);
    run.succeeded().said(&["no profile was written", "--binary"]);
    assert_eq!(studio.read(PROFILE), "older");
    studio.record(&["./conduct", "work"]).succeeded().said(&["too few samples", "longer run"]);
}
