//! Samples the threads that are running, and sets the pause that keeps the slowdown.

use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use nix::libc::user_regs_struct as Regs;

use crate::census::Census;
use crate::clock;
use crate::proc::Thread;
use crate::sampler::{Sampler, Stop};
use crate::tracer::{self, Tracer};

const SHORTEST_PAUSE: Duration = Duration::from_micros(100);
/// The pause grows to this while there is nothing to sample.
const LONGEST_IDLE_PAUSE: Duration = Duration::from_millis(2);
/// A sample that takes longer has waited for the kernel, or the recorder itself was suspended.
const LONGEST_SAMPLE: Duration = Duration::from_millis(50);
/// For how long a sample waits for system calls that sleep, if no other thread needs a sample.
const SLEEP_PATIENCE: Duration = Duration::from_millis(5);

pub struct Turns {
    pub census: Census,
    pub sampler: Sampler,
    slowdown: f64,
    processors: usize,
    usual_pause: Duration,
    last_end: Instant,
    pub next_start: Instant,
    /// The processor time that all turns took.
    pub cost: Duration,
}

impl Turns {
    pub fn new(census: Census, sampler: Sampler, slowdown: f64) -> Self {
        Self {
            census,
            sampler,
            slowdown,
            processors: std::thread::available_parallelism().map_or(1, NonZeroUsize::get),
            usual_pause: SHORTEST_PAUSE,
            last_end: Instant::now(),
            next_start: Instant::now(),
            cost: Duration::ZERO,
        }
    }

    pub fn take(&mut self, tracer: &mut Tracer) {
        let cost_before = clock::thread_time();
        self.sampler.tidy_up();
        let threads = self.survey();
        let survey_cost = clock::thread_time() - cost_before;
        tracer.idle_time = Duration::ZERO;
        let hold = match threads.len() > self.processors {
            true => self.sample_together(tracer, &threads),
            false => self.sample_in_turn(tracer, &threads),
        };
        let cost = clock::thread_time() - cost_before;
        self.cost += cost;

        // The whole program may be waiting for a held thread, or for the processor that we use.
        let burden = cost.max(survey_cost + hold.saturating_sub(tracer.idle_time));
        let least = if threads.is_empty() {
            (self.usual_pause * 5 / 4).min(LONGEST_IDLE_PAUSE)
        } else {
            SHORTEST_PAUSE
        };
        // The burden of one dear turn is spread over several pauses, so that none is a blind spot.
        let due = burden.div_f64(self.slowdown - 1.0);
        self.usual_pause = ((self.usual_pause * 3 + due) / 4).max(least);
        // Uneven pauses cannot fall in step with a rhythm of the program's.
        self.last_end = Instant::now();
        self.next_start = self.last_end + self.usual_pause.mul_f64(0.5 + fastrand::f64());
    }

    /// The running threads of the processes that have a profiled binary.
    fn survey(&mut self) -> Vec<Thread> {
        let mut threads = Vec::new();
        for running in self.census.survey() {
            if self.sampler.wants(running) {
                threads.push(running.thread);
            } else {
                let time = self.census.claim_time(running.thread, self.last_end.elapsed());
                self.sampler.pass_over(running, time.unwrap_or(self.usual_pause));
            }
        }
        threads
    }

    /// Returns for how long threads were held.
    fn sample_in_turn(&mut self, tracer: &mut Tracer, threads: &[Thread]) -> Duration {
        let pause = self.last_end.elapsed();
        let patience = if threads.len() == 1 { SLEEP_PATIENCE } else { Duration::ZERO };
        let sample = |(index, &thread): (usize, _)| {
            let (began, mut hold) = (Instant::now(), None);
            if (index == 0 || tracer::is_runnable(thread))
                && let Some(regs) = tracer.stop(thread)
            {
                let stop = Stop { patience, ..self.stop(thread, regs, pause) };
                self.sampler.sample(tracer, &stop, |tracer| {
                    tracer.release(thread);
                    // On a busy machine, the thread would have waited without us too.
                    let (time, waiting) = (began.elapsed(), self.census.waiting_time(thread));
                    hold = Some(time.saturating_sub(waiting.unwrap_or_default()));
                });
            }
            hold.unwrap_or_default().min(LONGEST_SAMPLE)
        };
        threads.iter().enumerate().map(sample).sum()
    }

    /// With more threads than processors, each would take long to stop, and the recorder would get
    /// only a thread's share of the time. So all are held until all are sampled.
    fn sample_together(&mut self, tracer: &mut Tracer, threads: &[Thread]) -> Duration {
        let pause = self.last_end.elapsed();
        let stopped = tracer.stop_all(threads);
        let began = Instant::now();
        for (&thread, regs) in threads.iter().zip(stopped) {
            if let Some(regs) = regs {
                let stop = self.stop(thread, regs, pause);
                self.sampler.sample(tracer, &stop, |_| {});
            }
        }
        threads.iter().for_each(|&thread| tracer.release(thread));
        began.elapsed().min(LONGEST_SAMPLE * threads.len() as u32)
    }

    fn stop(&mut self, thread: Thread, regs: Regs, pause: Duration) -> Stop {
        let time = self.census.claim_time(thread, pause);
        Stop {
            thread,
            regs,
            time: time.unwrap_or(pause),
            is_timed: time.is_some(),
            patience: Duration::ZERO,
        }
    }
}
