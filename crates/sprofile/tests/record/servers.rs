//! Processes that are running already or run on, and those with very many threads.

use std::fs;
use std::process::Child;
use std::thread::sleep;
use std::time::Duration;

use crate::studio::{PROFILE, Run, Studio, kill, ready_process};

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

#[track_caller]
fn wait_until(condition: impl Fn() -> bool) {
    let is_met = (0..6000).any(|_| {
        sleep(Duration::from_millis(10));
        condition()
    });
    assert!(is_met, "a minute has passed");
}

/// Returns once the recorder has stopped the server's busy thread many times.
fn attach(studio: &Studio, id: &str) -> Child {
    let stops = || -> u64 {
        let threads = fs::read_dir(format!("/proc/{id}/task")).unwrap();
        let statuses =
            threads.map(|it| fs::read_to_string(it.unwrap().path().join("status")).unwrap());
        let field = |it: String| {
            it.split_once("\nvoluntary_ctxt_switches:")?
                .1
                .split_whitespace()
                .next()?
                .parse::<u64>()
                .ok()
        };
        statuses.filter_map(field).sum()
    };
    let (enough, recorder) = (stops() + 60, studio.recorder(&["--pid", id]).spawn().unwrap());
    wait_until(|| stops() > enough);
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
