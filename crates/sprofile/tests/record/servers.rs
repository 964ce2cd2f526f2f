//! Processes that are running already or run on, and those with very many threads.

use std::fs;
use std::process::Child;

use crate::studio::{PROFILE, Run, Studio, await_stops, kill, ready_process, wait_until};

/// A server that works in a thread and in a child until its input ends.
fn start_server(studio: &Studio) -> (Child, String) {
    let mut server = studio.command(studio.path("conduct")).arg("serve").spawn().unwrap();
    let id = ready_process(&mut server).to_string();
    (server, id)
}

#[track_caller]
fn assert_unharmed(server: Child) {
    assert_eq!(Run::ending(server).succeeded().out, "went on\n");
}

/// Returns once the recorder has stopped the server's busy thread many times.
fn attach(studio: &Studio, id: &str) -> Child {
    let recorder = studio.recorder(&["--pid", id]).spawn().unwrap();
    await_stops(id, 60);
    recorder
}

#[test]
fn a_running_server_is_recorded_with_its_threads_and_children() {
    let studio = Studio::with("conduct");
    let (server, id) = start_server(&studio);
    let recorder = attach(&studio, &id);
    kill("TERM", recorder.id().into());
    Run::ending(recorder).succeeded();
    studio.assert_sampled(&["in_thread", "in_child"]);

    studio.record(&["--pid", &id, "--duration", "0.2"]).succeeded();
    assert_unharmed(server);
}

#[test]
fn a_server_outlives_a_kill_of_the_recorder() {
    let studio = Studio::with("conduct");
    let (server, id) = start_server(&studio);
    for _ in 0..5 {
        let mut recorder = attach(&studio, &id);
        recorder.kill().unwrap();
        recorder.wait().unwrap();
    }
    assert_unharmed(server);
}

#[test]
fn the_recording_ends_with_a_server_whose_file_was_removed() {
    let studio = Studio::with("conduct");
    let (server, id) = start_server(&studio);
    fs::remove_file(studio.path("conduct")).unwrap();
    let recorder = attach(&studio, &id);
    assert_unharmed(server);
    Run::ending(recorder).succeeded();
    studio.assert_sampled(&["in_thread"]);
}

#[test]
fn the_profile_is_written_after_the_duration_and_the_program_runs_on() {
    let studio = Studio::with("conduct");
    let (recorder, _) = studio.start(&["--duration", "2", "./conduct", "serve"]);
    wait_until(|| studio.path(PROFILE).exists());
    assert_unharmed(recorder);
}

#[test]
fn nothing_is_sampled_during_the_delay() {
    let studio = Studio::with("steady");
    let run = studio.record(&["--delay", "600", "./steady", "20"]);
    run.succeeded().said(&["no profile was written", "--delay"]);
}

#[test]
fn a_daemon_is_followed() {
    let studio = Studio::with("conduct");
    studio.record(&["./conduct", "daemonize"]).succeeded().said(&["following the daemon"]);
    studio.assert_sampled(&["in_child"]);
}

/// The program fails if its threads do not get their samples.
#[test]
fn threads_are_sampled_however_many_or_brief_they_are() {
    let studio = Studio::with("threads");
    for (scene, function) in [("asleep", "in_worker"), ("busy", "in_crowd"), ("brief", "in_crowd")]
    {
        studio.record(&["./threads", scene]).succeeded();
        studio.assert_sampled(&[function]);
    }
}
