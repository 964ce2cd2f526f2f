//! Stops the program's threads in turn, and takes a sample of each.

mod trial;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use nix::libc::user_regs_struct as Regs;
use nix::unistd::Pid;
use rustc_hash::FxHashMap;

use crate::Statistics;
use crate::binary::Binary;
use crate::clock::{self, Allowance};
use crate::layout::{Layout, Layouts};
use crate::pace::{Pace, Phase};
use crate::procfs::Memory;
use crate::replay::{Ending, Limit, Replayer, Step};
use crate::subject::Subject;
use crate::tally::{Sample, Tally, Visits};
use crate::tracer::{Tracer, registers};
use crate::unwind::Unwinder;

const SAMPLE_STEPS: usize = 1 << 17;
const SAMPLE_TIME: Duration = Duration::from_micros(300);
/// How many system calls a trace may span.
const SAMPLE_SYSTEM_CALLS: usize = 4;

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
    layouts: Layouts<'a>,
    unwinder: Option<Unwinder>,
    trace: Vec<Step>,
    latest: FxHashMap<Pid, Counted>,
    pub pace: Pace,
    pub tally: Tally,
    pub statistics: Statistics,
    /// The stops in the code of each file but the binary.
    pub stops_elsewhere: BTreeMap<PathBuf, u64>,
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

impl<'a> Sampler<'a> {
    pub fn new(binary: &'a Binary, with_contexts: bool) -> std::io::Result<Self> {
        Ok(Self {
            binary,
            replayer: Replayer::new()?,
            layouts: Layouts::new(binary),
            unwinder: with_contexts.then(Unwinder::default),
            trace: Vec::new(),
            latest: FxHashMap::default(),
            pace: Pace::default(),
            tally: Tally::new(with_contexts),
            statistics: Statistics::default(),
            stops_elsewhere: BTreeMap::new(),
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
        let (began, cost_before) = (Instant::now(), clock::thread_time());
        if self.replayer.make_room() {
            self.tally.forget_blocks();
        }
        let tid = tracer.next_runnable(|tid, image| self.layouts.get(tid, image).has_binary())?;
        let regs = tracer.stop(tid)?;
        self.sample(tracer, tid, &regs, pause);
        let cost = clock::thread_time() - cost_before;
        self.statistics.stops += 1;
        self.statistics.cost += cost;
        Some(cost.max(began.elapsed().min(LONGEST_HOLD)))
    }

    /// Samples a stopped thread, and resumes it.
    fn sample(&mut self, tracer: &mut Tracer, tid: Pid, regs: &Regs, pause: Duration) {
        let time = tracer.claim_time(tid);
        let Some(subject) = Subject::new(tracer, &mut self.layouts, tid, regs) else {
            return tracer.resume(tid);
        };
        let Subject { layout, registers, .. } = &subject;
        self.note_place(layout, regs);
        let unwind = |unwinder: &mut Unwinder| unwinder.callers(&Memory(tid), layout, registers);
        let callers = self.unwinder.as_mut().map(unwind).unwrap_or_default();
        let mut limit = sample_limit();
        self.trace.clear();
        subject.replay(&mut self.replayer, &mut limit, &mut self.trace);

        // Time in the kernel says nothing of the code that follows, so that counts as seen once.
        let phase = if registers::system_call(regs).is_some() {
            tracer.resume(tid);
            None
        } else if self.final_system_call().is_some() {
            self.follow_system_calls(tracer, tid, limit);
            self.note_phase(&subject)
        } else {
            let phase = self.note_phase(&subject);
            // A trial needs the thread's processor time, which not every kernel tells.
            match phase.filter(|_| time.is_some()) {
                Some(phase) => self.resume_with_trial(tracer, tid, phase),
                None => tracer.resume(tid),
            }
            phase
        };

        let blocks = self.replayer.blocks();
        let sample = Sample { trace: &self.trace, blocks, layout, callers: &callers };
        let visits = self.tally.count(self.binary, &sample);
        self.add(tid, visits, phase, time.unwrap_or(pause));
    }

    fn note_place(&mut self, layout: &Layout, regs: &Regs) {
        if let Some(mapping) = layout.mapping(regs.rip)
            && layout.in_binary(regs.rip).is_none()
            && registers::system_call(regs).is_none()
        {
            *self.stops_elsewhere.entry(mapping.path.clone()).or_default() += 1;
        }
    }

    fn note_phase(&mut self, subject: &Subject) -> Option<Phase> {
        let phase = Phase::of(&self.trace, self.replayer.blocks(), &subject.layout)?;
        self.pace.on_sample(phase, self.instructions(&self.trace), self.replayer.pages_touched());
        Some(phase)
    }

    /// Lets the trace stand for that much of the thread's time, or just for itself without a phase.
    fn add(&mut self, tid: Pid, visits: Visits, phase: Option<Phase>, time: Duration) {
        self.statistics.samples += u64::from(!visits.is_empty());
        let Some(phase) = phase else { return self.tally.add(&visits, None, 1.0) };
        let counted = Counted { visits, phase, instructions: self.instructions(&self.trace) };
        counted.add_to(&mut self.tally, time);
        self.latest.insert(tid, counted);
    }

    fn instructions(&self, trace: &[Step]) -> u64 {
        let blocks = self.replayer.blocks();
        trace.iter().map(|step| u64::from(blocks[step.block.index()].instructions)).sum()
    }

    /// The address after the system call at which the trace ends.
    fn final_system_call(&self) -> Option<u64> {
        let block = self.replayer.blocks()[self.trace.last()?.block.index()];
        (block.ending == Ending::SystemCall).then_some(block.end)
    }

    /// Has the real thread make the call that ends the trace, and replays on from there. Without
    /// this, the code that follows a system call would hardly ever be in a trace.
    fn follow_system_calls(&mut self, tracer: &mut Tracer, tid: Pid, mut limit: Limit) {
        for _ in 0..SAMPLE_SYSTEM_CALLS {
            let Some(expected) = self.final_system_call() else { break };
            let began = clock::thread_time();
            let Some(regs) = tracer.run_through_system_call(tid) else { return };
            // Another thread, or the clock, may have led this one another way.
            let subject = Subject::new(tracer, &mut self.layouts, tid, &regs);
            let Some(subject) = subject.filter(|_| regs.rip == expected) else { break };
            limit.time.extend(clock::thread_time() - began);
            subject.replay(&mut self.replayer, &mut limit, &mut self.trace);
        }
        tracer.resume(tid);
    }
}

fn sample_limit() -> Limit {
    Limit { steps: SAMPLE_STEPS, time: Allowance::new(SAMPLE_TIME) }
}
