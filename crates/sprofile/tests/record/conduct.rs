//! The program behaves as if it were not recorded. `conduct.c` checks that from within.

use std::fs;
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::thread::sleep;
use std::time::Duration;

use crate::studio::{PROFILE, Run, SPROFILE, Studio, kill};

const SIGINT: i32 = 2;
const SIGSEGV: i32 = 11;
const SIGALRM: i32 = 14;
const SIGTERM: i32 = 15;

#[track_caller]
fn play(scene: &str, busy_functions: &[&str]) {
    let studio = Studio::with("conduct");
    studio.record(&["./conduct", scene]).succeeded();
    studio.assert_sampled(busy_functions);
}

fn await_suspension(process: u32) {
    let is_suspended = || {
        sleep(Duration::from_millis(10));
        let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap();
        status.to_lowercase().contains("state:\tt")
    };
    assert!((0..6000).any(|_| is_suspended()), "{process} keeps running");
}

#[test]
fn arguments_input_and_output_pass_through() {
    let studio = Studio::with("conduct");
    let mut recorder = studio.recorder(&["./conduct", "echo", "-o", "", "a b"]).spawn().unwrap();
    recorder.stdin.take().unwrap().write_all(b"one\n\0two").unwrap();
    let run = Run::ending(recorder).succeeded();
    assert_eq!(run.out, "one\n\0two");
    assert!(run.err.starts_with("[-o][][a b]recorded: app.prof (line-based)"), "{}", run.err);
}

#[test]
fn signal_settings_and_open_files_are_those_of_a_plain_start() {
    let studio = Studio::with("conduct");
    for setup in [":", "trap '' HUP CHLD PIPE SEGV", "exec <&-"] {
        let start = |recorder: &[&str]| {
            let mut shell = studio.command("bash");
            shell.args(["-c", &format!("{setup}; exec \"$@\" ./conduct inherit"), "bash"]);
            Run::of(shell.args(recorder)).succeeded().out
        };
        assert_eq!(start(&[SPROFILE, "record", "-o", PROFILE]), start(&[]), "after {setup}");
    }
}

#[test]
fn a_timer_that_was_set_before_the_start_is_the_programs() {
    let studio = Studio::with("conduct");
    let mut launcher = studio.command(studio.path("conduct"));
    launcher.args(["set_alarm", SPROFILE, "record", "-o", PROFILE, "./conduct", "await_alarm"]);
    assert_eq!(Run::of(&mut launcher).status.signal(), Some(SIGALRM));
}

#[test]
fn a_program_may_exit_at_once() {
    Studio::with("conduct").record(&["./conduct", "exit_at_once"]).exited(42);
}

#[test]
fn a_crash_is_passed_on_and_its_samples_are_kept() {
    let studio = Studio::with("conduct");
    assert_eq!(studio.record(&["./conduct", "crash"]).status.signal(), Some(SIGSEGV));
    studio.assert_sampled(&["in_main"]);
}

#[test]
fn a_failed_run_leaves_an_older_profile_intact() {
    let studio = Studio::with("conduct");
    fs::write(studio.path(PROFILE), "older").unwrap();
    for scene in ["fail", "crash"] {
        let run = studio.record(&["./conduct", scene]).said(&["is left as it was"]);
        assert!(!run.status.success());
        assert_eq!(studio.read(PROFILE), "older");
        assert!(studio.read("app.prof.failed").contains("in_main:"));
        fs::remove_file(studio.path("app.prof.failed")).unwrap();
    }
    studio.record(&["./conduct", "work"]).succeeded();
    studio.assert_sampled(&["in_main"]);
}

#[test]
fn children_are_recorded_and_can_be_stopped_and_awaited() {
    play("forks", &["in_main", "in_child"]);
}

#[test]
fn a_thread_may_exec() {
    play("execs", &["in_thread", "after_exec"]);
}

#[test]
fn threads_may_be_brief_or_outlive_the_first() {
    play("threads", &["in_main", "in_thread"]);
}

#[test]
fn blocking_calls_end_as_they_would_have() {
    play("blocks", &["in_main"]);
}

#[test]
fn transfers_are_whole() {
    let studio = Studio::with("transfers");
    studio.record(&["./transfers"]).succeeded();
    studio.assert_sampled(&["in_main"]);
}

#[test]
fn stops_cut_no_wait_short() {
    play("naps", &["in_main"]);
}

#[test]
fn the_programs_own_signals_arrive_once_each() {
    play("signals", &["in_handler"]);
}

#[test]
fn ctrl_c_keeps_what_was_recorded_and_a_terminal_shows_progress() {
    let studio = Studio::with("conduct");
    studio.build("terminal", &["-lutil"]);
    for (scene, code, shown) in [("endless", 128 + SIGINT, "ready"), ("tidy", 5, "interrupts: 1")] {
        fs::write(studio.path(PROFILE), "older").unwrap();
        let mut terminal = studio.command(studio.path("terminal"));
        terminal.env("TERM", "xterm").args([SPROFILE, "record", "-o", PROFILE, "./conduct", scene]);
        let screen = Run::of(&mut terminal).exited(code).out;
        assert!(screen.contains(shown) && screen.contains(" samples in "), "{screen}");
        studio.assert_sampled(&["in_main"]);
    }
}

#[test]
fn a_signal_to_the_recorder_goes_to_the_program() {
    let studio = Studio::with("conduct");
    let (recorder, _) = studio.start(&["./conduct", "endless"]);
    kill("TERM", recorder.id().into());
    assert_eq!(Run::ending(recorder).status.signal(), Some(SIGTERM));
    studio.assert_sampled(&["in_main"]);
}

#[test]
fn a_signal_to_the_group_arrives_once() {
    let studio = Studio::with("conduct");
    let (recorder, _) = studio.start(&["./conduct", "tidy"]);
    kill("INT", -i64::from(recorder.id()));
    assert_eq!(Run::ending(recorder).exited(5).out, "interrupts: 1\n");
}

#[test]
fn the_job_can_be_suspended_and_continued() {
    let studio = Studio::with("conduct");
    let (recorder, program) = studio.start(&["./conduct", "await_input"]);
    let group = -i64::from(recorder.id());
    kill("TSTP", group);
    [recorder.id(), program].into_iter().for_each(await_suspension);
    kill("CONT", group);
    assert_eq!(Run::ending(recorder).succeeded().out, "went on\n");
}

#[test]
fn the_program_runs_on_if_the_recorder_is_killed() {
    let studio = Studio::with("conduct");
    let (mut recorder, _) = studio.start(&["./conduct", "await_input"]);
    let input = recorder.stdin.take();
    recorder.kill().unwrap();
    recorder.wait().unwrap();
    drop(input);
    assert_eq!(Run::ending(recorder).out, "went on\n");
}

#[test]
fn a_child_may_outlive_the_recording() {
    let studio = Studio::with("conduct");
    let mut recorder = studio.recorder(&["./conduct", "leave_child"]).spawn().unwrap();
    let input = recorder.stdin.take();
    assert!(recorder.wait().unwrap().success());
    drop(input);
    assert_eq!(Run::ending(recorder).out, "went on\n");
}
