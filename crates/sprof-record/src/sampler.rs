//! Stops the program's threads in turn, and takes a sample of each.

use std::rc::Rc;
use std::time::{Duration, Instant};

use nix::libc::user_regs_struct as Regs;
use nix::unistd::Pid;
use rustc_hash::FxHashMap;

use crate::binary::Binary;
use crate::layout::{Layout, Layouts};
use crate::pace::{self, Pace, Phase, Trial};
use crate::procfs::Memory;
use crate::replay::{Guest, Limit, Registers, Replayer, Step};
use crate::tally::{Sample, Tally, Visits};
use crate::tracer::{self, Tracer};
use crate::unwind::Unwinder;
use crate::{Statistics, clock};

const SAMPLE: Limit = Limit { steps: 1 << 17, time: Duration::from_micros(300) };
/// Enough to recognize a place in a trace.
const GLANCE: Limit = Limit { steps: 256, time: Duration::from_micros(150) };

const SHORTEST_PAUSE: Duration = Duration::from_micros(100);
/// The pause grows to this while there is nothing to sample.
const LONGEST_IDLE_PAUSE: Duration = Duration::from_millis(5);
/// How much of the time before a thread's end its last sample may stand for.
const LONGEST_TAIL: Duration = Duration::from_millis(20);
/// A longer hold means that the recorder itself was suspended.
const LONGEST_HOLD: Duration = Duration::from_millis(50);

pub struct Sampler<'a> {
    binary: &'a Binary,
    replayer: Replayer,
    layouts: Layouts,
    unwinder: Option<Unwinder>,
    trace: Vec<Step>,
    latest: FxHashMap<Pid, Counted>,
    pub pace: Pace,
    pub tally: Tally,
    pub statistics: Statistics,
}

/// A sample that can stand for any amount of its thread's time.
struct Counted {
    visits: Visits,
    phase: Phase,
    instructions: u64,
}

impl Counted {
    fn add_to(&self, tally: &mut Tally, time: Duration) {
        let weight = time.as_nanos() as f64 / self.instructions as f64;
        tally.add(&self.visits, Some(self.phase), weight);
    }
}

/// A stopped thread.
struct Subject {
    tid: Pid,
    layout: Rc<Layout>,
    registers: Registers,
}

impl Subject {
    fn replay(&self, replayer: &mut Replayer, limit: Limit, trace: &mut Vec<Step>) {
        let is_code = |address| self.layout.mapping(address).is_some();
        let guest = Guest { memory: &Memory(self.tid), layout: self.layout.id, is_code: &is_code };
        replayer.run(&guest, &self.registers, limit, trace);
    }
}

impl<'a> Sampler<'a> {
    pub fn new(binary: &'a Binary, with_contexts: bool) -> std::io::Result<Self> {
        Ok(Self {
            binary,
            replayer: Replayer::new()?,
            layouts: Layouts::default(),
            unwinder: with_contexts.then(Unwinder::default),
            trace: Vec::new(),
            latest: FxHashMap::default(),
            pace: Pace::default(),
            tally: Tally::new(with_contexts),
            statistics: Statistics::default(),
        })
    }

    /// Samples until the program ends, with pauses that keep it within the `slowdown`.
    pub fn run(&mut self, tracer: &mut Tracer, slowdown: f64, mut report: impl FnMut(Statistics)) {
        // Trials sleep for microseconds, which the default slack of 50 would swamp.
        let _ = nix::sys::prctl::set_timerslack(1);
        let mut pause = SHORTEST_PAUSE;
        while !tracer.has_ended() {
            // Uneven pauses cannot fall in step with a rhythm of the program's.
            tracer.serve_for(pause.mul_f64(0.5 + fastrand::f64()));
            pause = match self.take_turn(tracer, pause) {
                Some(burden) => burden.div_f64(slowdown - 1.0).max(SHORTEST_PAUSE),
                None => (pause * 5 / 4).min(LONGEST_IDLE_PAUSE),
            };
            for (tid, tail) in tracer.ended.drain(..) {
                if let Some(latest) = self.latest.remove(&tid) {
                    latest.add_to(&mut self.tally, tail.min(LONGEST_TAIL));
                }
            }
            report(self.statistics);
        }
    }

    /// Samples a thread if one runs, and returns for how long that may have held the program up.
    fn take_turn(&mut self, tracer: &mut Tracer, pause: Duration) -> Option<Duration> {
        let began = clock::thread_time();
        let Self { layouts, binary, .. } = self;
        let tid =
            tracer.next_runnable(|tid, image| layouts.get(tid, image, binary).has_binary())?;
        let regs = tracer.stop(tid)?;
        let held = self.sample(tracer, tid, &regs, pause);
        let cost = clock::thread_time() - began;
        self.statistics.stops += 1;
        self.statistics.cost += cost;
        Some(cost.max(held.min(LONGEST_HOLD)))
    }

    /// Resumes the thread, and returns for how long it stood still.
    fn sample(&mut self, tracer: &mut Tracer, tid: Pid, regs: &Regs, pause: Duration) -> Duration {
        let stopped = Instant::now();
        let time = tracer.claim_time(tid);
        let Some(subject) = self.subject(tracer, tid, regs) else {
            tracer.resume(tid);
            return stopped.elapsed();
        };
        let Subject { layout, registers, .. } = &subject;
        let unwind = |unwinder: &mut Unwinder| unwinder.callers(&Memory(tid), layout, registers);
        let callers = self.unwinder.as_mut().map(unwind).unwrap_or_default();
        subject.replay(&mut self.replayer, SAMPLE, &mut self.trace);

        let instructions = pace::instructions(&self.trace, self.replayer.blocks());
        // Time in the kernel says nothing of the code that follows, so that counts as seen once.
        let phase = Phase::of(&self.trace, self.replayer.blocks(), layout)
            .filter(|_| tracer::system_call(regs).is_none());
        let pages = self.replayer.pages_touched();
        let run = phase.and_then(|phase| self.pace.on_sample(phase, instructions, pages));
        let held = stopped.elapsed();
        match (phase, run, time) {
            (Some(phase), Some(run), Some(_)) => self.trial(tracer, &subject, phase, run),
            _ => tracer.resume(tid),
        }

        let blocks = self.replayer.blocks();
        let sample = Sample { trace: &self.trace, blocks, layout, callers: &callers };
        let visits = self.tally.count(self.binary, &sample);
        self.statistics.samples += u64::from(!visits.is_empty());
        match phase {
            Some(phase) => {
                let counted = Counted { visits, phase, instructions };
                counted.add_to(&mut self.tally, time.unwrap_or(pause));
                self.latest.insert(tid, counted);
            }
            None => self.tally.add(&visits, None, 1.0),
        }
        held
    }

    fn subject(&mut self, tracer: &mut Tracer, tid: Pid, regs: &Regs) -> Option<Subject> {
        if tracer::will_restart(regs) {
            return None;
        }
        let image = tracer.image(tid)?;
        let layout = self.layouts.get(tid, image, self.binary);
        if layout.mapping(regs.rip).is_none() {
            self.layouts.forget(image);
            return None;
        }
        let registers = tracer::registers(tid, regs)?;
        layout.has_binary().then_some(Subject { tid, layout, registers })
    }

    /// Lets the thread go for a moment, to see how far along its trace it gets, and then for good.
    fn trial(&mut self, tracer: &mut Tracer, before: &Subject, phase: Phase, run: Duration) {
        let tid = before.tid;
        let Some((regs, time)) = tracer.run_briefly(tid, run) else { return };
        let mut glance = Vec::new();
        if let Some(after) = self.subject(tracer, tid, &regs) {
            after.replay(&mut self.replayer, GLANCE, &mut glance);
        }
        tracer.resume(tid);
        // The first step starts within a block, where the trace has none.
        let place = glance.get(1..).and_then(|later| pace::locate(&self.trace, later));
        let length = |trace| pace::instructions(trace, self.replayer.blocks());
        let progress = place.map(|place| length(&self.trace[..place.saturating_sub(1)]));
        self.pace.on_trial(phase, Trial { time, progress, length: length(&self.trace) });
    }
}
