//! Samples the threads that are running, and tells what that cost the program.

use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use nix::libc::user_regs_struct as Regs;

use crate::census::{Census, Watch};
use crate::clock;
use crate::pauses::Pauses;
use crate::proc::{self, Thread};
use crate::sampler::{Sampler, Stop};
use crate::tracer::{self, Tracer};

/// A sample that takes longer has waited for the kernel, or the recorder itself was suspended.
const LONGEST_SAMPLE: Duration = Duration::from_millis(50);
/// For how long a sample waits for system calls that sleep, if no other thread needs a sample.
const SLEEP_PATIENCE: Duration = Duration::from_millis(5);
/// With more runnable threads than this for each processor, a trial would mostly wait its turn.
const CROWD_PER_PROCESSOR: usize = 4;

pub struct Turns {
    pub census: Census,
    pub sampler: Sampler,
    pauses: Pauses,
    processors: usize,
    /// Whether the current turn has a young thread, which gets a shorter pause.
    is_hurried: bool,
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
            pauses: Pauses::new(slowdown),
            processors: std::thread::available_parallelism().map_or(1, NonZeroUsize::get),
            is_hurried: false,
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
        let youngest = threads.iter().map(|&thread| self.census.age(thread)).min();
        self.is_hurried = youngest.is_some_and(|age| self.pauses.hurried(age).is_some());
        // A young thread might live out its life while another has its sample.
        let hold = match threads.len() > if self.is_hurried { 1 } else { self.processors } {
            true => self.sample_together(tracer, &threads),
            false => self.sample_in_turn(tracer, &threads),
        };
        let cost = clock::thread_time() - cost_before;
        self.cost += cost;

        // The whole program may be waiting for a held thread, or for the processor that we use.
        let burden = cost.max(survey_cost + hold.saturating_sub(tracer.idle_time));
        let pause = self.pauses.after(burden, youngest);
        // Uneven pauses cannot fall in step with a rhythm of the program's.
        self.last_end = Instant::now();
        self.next_start = self.last_end + pause.mul_f64(0.5 + fastrand::f64());
    }

    /// The running threads of the processes that have a profiled binary.
    fn survey(&mut self) -> Vec<Thread> {
        let mut threads = Vec::new();
        for running in self.census.survey() {
            if self.sampler.wants(running) {
                threads.push(running.thread);
            } else {
                let pause = self.last_end.elapsed();
                let claim = self.census.claim_time(running.thread, pause, Watch::Usual);
                self.sampler.pass_over(running, claim.map_or(self.pauses.usual(), |it| it.time));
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
        let watch = if self.pauses.can_hurry() { Watch::Close } else { Watch::Usual };
        let claim = self.census.claim_time(thread, pause, watch);
        Stop {
            thread,
            regs,
            time: claim.map_or(pause, |it| it.time),
            interval: claim.map(|it| it.interval),
            patience: Duration::ZERO,
            is_hurried: self.is_hurried,
            is_crowded: proc::runnable_threads() > Some(CROWD_PER_PROCESSOR * self.processors),
        }
    }
}
