//! What cannot be recorded gets a message with the remedy, and leaves no damage.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use crate::studio::{PROBES, PROFILE, Run, SPROFILE, Studio};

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
    studio.build("steady", &["-s"]);
    studio.build("unequal", &["-gline-tables-only"]);
    write_script(&studio, "script", "#!/bin/sh\nsleep 0.1\n");
    write_script(&studio, "orphan", "#!/no/such/shell\n");
    let cases: [(&[&str], &[&str]); 9] = [
        (&["./unequal"], &["where functions start", "-fdebug-info-for-profiling"]),
        (&["./absent"], &["\"./absent\" is not an executable file"]),
        (&["--binary", "absent", "./conduct"], &["\"absent\" cannot be read"]),
        (&["./script"], &["no profile was written", "not an x86-64 ELF binary"]),
        (&["sleep", "0.1"], &["only the system's own programs", "built for profiling"]),
        (&["--pid", "2147483647"], &["no process with the id"]),
        (&["./steady", "20"], &["neither line tables nor pseudo probes", "-gline-tables-only"]),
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
        (&["-o", PROFILE, "--duration", "0"], "more than 0 seconds"),
        (&["-o", PROFILE, "--pid", "1"], "cannot be used with"),
    ] {
        let run = Run::of(studio.command(SPROFILE).arg("record").args(options).args(PROGRAM));
        assert_refused(&studio, run, &[message]);
    }
}

#[test]
fn a_missing_tool_or_scratch_folder_is_found_before_the_run() {
    let studio = with_older_profile();
    studio.build("conduct", PROBES);
    let recorder = || studio.recorder(&[["--kind", "preinlined"], PROGRAM].concat());
    let run = Run::of(recorder().env_clear().env("PATH", studio.path("")));
    assert_refused(&studio, run, &["llvm-profgen", "was not found"]);
    let run = Run::of(recorder().env("TMPDIR", studio.path("absent")));
    assert_refused(&studio, run, &["set TMPDIR"]);
}

#[test]
fn a_profgen_that_is_of_another_version_or_warns_or_fails() {
    let studio = with_older_profile();
    studio.build("conduct", PROBES);
    let record_with = |script: &str| {
        write_script(&studio, "profgen", &format!("#!/bin/sh\n{script}\n"));
        studio.record(&["--kind", "preinlined", "--profgen", "./profgen", "./conduct", "work"])
    };
    assert_refused(&studio, record_with("echo LLVM version 14.0.6"), &["LLVM 14", "LLVM 19 to"]);
    let warning = r#"echo take care >&2; exec "$("$LLVM_CONFIG" --bindir)/llvm-profgen" "$@""#;
    record_with(warning).succeeded().said(&["(pre-inlined)", "llvm-profgen says: take care"]);
    let run = record_with("echo out of luck >&2; exit 1");
    run.succeeded().said(&["(context-sensitive)", "out of luck"]);
}

#[test]
fn a_system_that_forbids_what_the_recorder_needs() {
    let studio = with_older_profile();
    studio.build("sandbox", &[]);
    for (denied, parts) in [
        ("ptrace", ["forbids tracing", "ptrace_scope"]),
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
    assert_refused(&studio, run, &["was changed while it was recorded"]);
}

#[test]
fn no_samples_or_too_few() {
    let studio = with_older_profile();
    let run = studio.record(&["--binary", "conduct", "true"]);
    run.succeeded().said(&["no profile was written", "--binary"]);
    assert_eq!(studio.read(PROFILE), "older");
    let run = studio.record(&["./conduct", "work"]).succeeded();
    run.said(&["too few samples", "times as many, from a longer run"]);
}
