//! Runs a recording from its start to its end.

use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{panic, thread};

use nix::libc;
use nix::unistd::{Pid, getpgid, getpgrp};

use super::turns::Turns;
use crate::launch::program::Program;
use crate::launch::signals::{self, HeldSignals, SUSPENDING_SIGNALS};
use crate::linux::proc;
use crate::linux::sys::{self, Received};
use crate::stop::reaper::Reaper;
use crate::stop::tracer::Tracer;

const WATCH_INTERVAL: Duration = Duration::from_millis(100);
/// How long a child may take to make itself a daemon once its parent has ended.
const DAEMON_GRACE: Duration = Duration::from_millis(250);
/// A program that ends with fewer samples may have done nothing but start a daemon.
const LAUNCHER_SAMPLES: u64 = 100;

pub enum Progress {
    /// The number of samples so far.
    Sampled(u64),
    /// The program has ended, and the recording goes on with this process.
    FollowingDaemon(i32),
    /// The program has ended, and so has the recording, though this process runs on.
    LeavingChild(i32),
}

pub struct Session {
    /// Missing if the process was running already.
    pub program: Option<Program>,
    pub signals: HeldSignals,
    pub turns: Turns,
    pub start: Instant,
    pub end: Option<Instant>,
    /// Whether the user asked for the end, as with Ctrl-C.
    pub interrupted: bool,
    /// The file of the program, for telling its daemons from those of its helpers.
    executable: Option<PathBuf>,
    /// Whether the recording lasts while any of its processes does.
    follows_all: bool,
    has_begun: bool,
}

impl Session {
    pub fn new(
        program: Option<Program>,
        signals: HeldSignals,
        turns: Turns,
        delay: Duration,
        duration: Option<Duration>,
    ) -> Self {
        let start = Instant::now() + delay;
        Self {
            executable: program.as_ref().and_then(|program| proc::executable(program.pid)),
            follows_all: program.is_none(),
            // All of a new program's time counts, even that before the first survey.
            has_begun: program.is_some() && delay.is_zero(),
            program,
            signals,
            turns,
            start,
            end: duration.map(|duration| start + duration),
            interrupted: false,
        }
    }

    /// Traces in shifts, each on a thread of its own, whose end lets go of whatever it has left.
    pub fn run(&mut self, report: &mut (impl FnMut(Progress) + Send)) {
        let reaper = Reaper::default();
        let mut shift = || {
            thread::scope(|scope| {
                let (on_duty, watch) = mpsc::channel::<()>();
                let shift = scope.spawn(|| {
                    let _on_duty = on_duty;
                    self.shift(Tracer::new(&reaper), report)
                });
                while watch.recv_timeout(WATCH_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                    reaper.reap();
                }
                shift.join().unwrap_or_else(|payload| panic::resume_unwind(payload))
            })
        };
        while shift() {}
        self.turns.finish();
    }

    /// Returns whether the recording goes on.
    fn shift(&mut self, mut tracer: Tracer, report: &mut impl FnMut(Progress)) -> bool {
        // Trials sleep for microseconds, which the default slack of 50 would swamp.
        let _ = nix::sys::prctl::set_timerslack(1);
        // While the recorder waits for a processor, so does the thread that it holds.
        sys::become_prompt();
        while !self.is_over(report) {
            let now = Instant::now();
            let next_turn = self.turns.next_start.max(self.start);
            if now >= next_turn {
                if !std::mem::replace(&mut self.has_begun, true) {
                    self.turns.threads.begin();
                }
                self.turns.take(&mut tracer);
            } else {
                report(Progress::Sampled(self.turns.sampler.samples));
                self.wait(
                    self.end
                        .map_or(next_turn, |end| end.min(next_turn))
                        .saturating_duration_since(now),
                );
                self.turns.attend_to_sleeper(&mut tracer);
            }
            if tracer.should_end() {
                tracer.finish();
                return true;
            }
            self.program.iter_mut().for_each(Program::catch_up);
        }
        while self.wait(Duration::ZERO) {}
        false
    }

    /// Waits for at most that long, and returns whether a signal came.
    fn wait(&mut self, timeout: Duration) -> bool {
        let Some(received @ Received { signal, sender, .. }) = self.signals.take(timeout) else {
            return false;
        };
        let is_from_program = sender.is_some() && sender == self.program.as_ref().map(|it| it.pid);
        self.interrupted |= signals::is_interruption(signal) && !is_from_program;
        match &mut self.program {
            Some(program) => program.relay(received),
            None if SUSPENDING_SIGNALS.contains(&signal) => signals::suspend(),
            None => self.interrupted |= signal == libc::SIGQUIT,
        }
        true
    }

    fn is_over(&mut self, report: &mut impl FnMut(Progress)) -> bool {
        if self.end.is_some_and(|end| Instant::now() >= end) {
            return true;
        }
        if self.follows_all {
            return self.interrupted || (self.has_begun && self.turns.threads.is_empty());
        }
        let Some(status) = self.program.as_ref().and_then(|program| program.status) else {
            return false;
        };
        self.follows_all = status.success() && !self.interrupted && self.has_successor(report);
        !self.follows_all
    }

    /// Whether the program has ended only to leave its work to another process.
    fn has_successor(&mut self, report: &mut impl FnMut(Progress)) -> bool {
        if self.end.is_some() {
            return !self.turns.threads.living().is_empty();
        }
        let deadline = Instant::now() + DAEMON_GRACE;
        loop {
            let Turns { threads, sampler, .. } = &mut self.turns;
            let living = threads.living();
            let heirs = Vec::from_iter(
                living
                    .iter()
                    .filter(|it| sampler.prepare(it.thread, it.image).is_ok())
                    .map(|it| it.thread.process),
            );
            let is_daemon = |&&process: &&Pid| {
                getpgid(Some(process)).is_ok_and(|group| group != getpgrp())
                    && (sampler.samples < LAUNCHER_SAMPLES
                        || proc::executable(process) == self.executable)
            };
            if let Some(daemon) = heirs.iter().find(is_daemon) {
                report(Progress::FollowingDaemon(daemon.as_raw()));
                return true;
            }
            if living.is_empty() || Instant::now() >= deadline {
                if let Some(child) = heirs.first() {
                    report(Progress::LeavingChild(child.as_raw()));
                }
                return false;
            }
            thread::sleep(DAEMON_GRACE / 25);
        }
    }
}
