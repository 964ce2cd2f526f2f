//! No way of stopping a thread changes what its system calls do, even if the recorder is killed.
//! `scripts/bench record --part harm` runs the same program for far longer.

use std::process::Command;

use crate::studio::{PROFILE, Run, SPROFILE, Studio, await_stops, ready_process};

/// Where `userfaultfd` is forbidden.
const CANNOT_RUN: i32 = 77;

fn without_alarms(studio: &Studio, arguments: &[&str]) -> Command {
    let mut sandbox = studio.command(studio.path("sandbox"));
    sandbox.args(["perf", SPROFILE, "record", "-o", PROFILE]).args(arguments);
    sandbox
}

#[test]
fn a_confined_program_sees_every_byte_error_and_signal() {
    let studio = Studio::with("witness");
    let mut witness = studio.command(studio.path("witness")).arg("confined").spawn().unwrap();
    let id = ready_process(&mut witness).to_string();
    let options = ["--slowdown=10", "--pid", &id, "--duration"];
    for round in 0..10 {
        let mut doomed = studio.recorder(&[&options[..], &["600"]].concat()).spawn().unwrap();
        // The witness sleeps often, and each sleep counts too.
        await_stops(&id, 300 + 37 * round);
        doomed.kill().unwrap();
        doomed.wait().unwrap();
    }
    let has_profile = (0..60).any(|_| {
        Run::of(&mut studio.recorder(&[&options[..], &["2"]].concat())).succeeded();
        studio.path(PROFILE).exists() && studio.counts("work").is_some()
    });
    assert_eq!(Run::ending(witness).succeeded().out, "went on\n");
    assert!(has_profile);
}

#[test]
fn where_perf_event_open_is_forbidden_a_program_with_blocking_sockets_is_never_stopped() {
    let studio = Studio::with("witness");
    studio.build("sandbox", &[]);
    let mut witness = studio.command(studio.path("witness")).arg("free").spawn().unwrap();
    let options =
        ["--slowdown=10", "--duration=2", "--pid", &ready_process(&mut witness).to_string()];
    Run::of(&mut without_alarms(&studio, &options)).succeeded().said(&[
        "no profile was written",
        "forbids perf_event_open",
        "blocking socket",
    ]);
    assert_eq!(Run::ending(witness).succeeded().out, "went on\n");
}

#[test]
fn counts_are_right_where_perf_event_open_is_forbidden_and_the_user_is_told() {
    let studio = Studio::with("contexts");
    studio.build("sandbox", &[]);
    Run::of(&mut without_alarms(&studio, &["./contexts"]))
        .succeeded()
        .said(&["forbids perf_event_open"]);
    studio.assert_calls("leaf", "seldom", 4.0, 1.1);
}

#[test]
fn a_held_thread_may_be_the_one_that_supplies_pages() {
    let studio = Studio::with("supplier");
    let mut recorder = studio.command("timeout");
    let run =
        Run::of(recorder.args(["-sKILL", "120", SPROFILE, "record", "-o", PROFILE, "./supplier"]));
    if run.status.code() != Some(CANNOT_RUN) {
        run.succeeded();
        studio.assert_sampled(&["consume"]);
    }
}
