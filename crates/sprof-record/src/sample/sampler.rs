//! Takes a sample of a held thread, and adds it to the recording.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use rustc_hash::FxHashMap;
use sprof_symbolize::{Binaries, BinaryId, Counts, Site, Spent};
use sprof_weigh::{Error, Journal, Observation, Registers, SiteId, Trace, Trial, Weighed, Weigher};

use super::habits::Habits;
use super::layout::{Image, Layout, Layouts};
use super::lookahead::{Lookahead, Subject};
use super::phase::Phases;
use super::timing;
use super::walk::{Sample, Walker};
use crate::linux::clock;
use crate::linux::proc::Thread;
use crate::stop::calls;
use crate::stop::tracer::Tracer;
use crate::x86_64::registers::ThreadState;
use crate::x86_64::replay::{self, Code, End, Limit, Step};
use crate::x86_64::unwind::Unwinder;

const SAMPLE_STEPS: usize = 1 << 17;
/// Most of a short replay goes to copying pages, and its trace is over too soon for a trial. But
/// a low slowdown is asked for where pauses hurt, so it gets the shorter of these, and so does a
/// hurried sample.
const REPLAY_TIMES: [Duration; 2] = [Duration::from_micros(500), Duration::from_micros(2000)];
/// A trace that spans so many system calls counts the code between them evenly, wherever it began.
const ENOUGH_CALLS: usize = 8;
/// Of a trace that is cut short, only the first of so many parts is counted. Every such trace has
/// the code just before the obstacle, and hardly any has the code just after it. To count whole
/// traces would misplace 37% of the counts between two obstacles, and quarters misplace 11%.
const PARTS_OF_CUT_TRACE: usize = 4;
/// Without an alarm, a trial that ran on into a system call could disturb that. So the thread must
/// have been far from any call at so many samples in a row.
const STREAK_FOR_TRIALS: u32 = 6;

/// A running thread of a process that has a profiled binary.
#[derive(Clone)]
pub struct Candidate {
    pub thread: Thread,
    pub image: Image,
    pub layout: Arc<Layout>,
}

/// A thread that has just been stopped.
pub struct Stop<'a> {
    pub candidate: &'a Candidate,
    pub state: ThreadState,
    /// The processor time that the sample stands for.
    pub time: Duration,
    /// The processor time since the thread's last sample, which not every kernel tells.
    pub interval: Option<Duration>,
    /// Whether the next sample is to follow soon.
    pub is_hurried: bool,
    /// The share of the other processors that are busy.
    pub load: f64,
    /// Whether the thread, once let go, would wait long for a processor.
    pub is_crowded: bool,
}

pub struct Settings {
    pub with_contexts: bool,
    pub with_hints: bool,
    pub slowdown: f64,
    pub keeps_journal: bool,
}

pub struct Sampler {
    binaries: Binaries,
    layouts: Layouts,
    lookahead: Lookahead,
    unwinder: Option<Unwinder>,
    walker: Walker,
    phases: Phases,
    habits: Option<Habits>,
    weigher: Weigher,
    journal: Option<Vec<Observation>>,
    replay_time: Duration,
    trace: Vec<Step>,
    latest: FxHashMap<Thread, Sighting>,
    /// The stops that gave a trace through a profiled binary.
    pub samples: u64,
    /// Those of them whose trace was cut short.
    cut_samples: u64,
    times: BTreeMap<Spent, Duration>,
}

/// Where a thread was last seen.
struct Sighting {
    spent: Spent,
    /// The sample that it gave there.
    sample: Option<Weighed>,
    /// Its latest samples in a row without a call, unless it has been seen in the kernel since.
    streak: Option<u32>,
}

pub struct Harvest {
    pub binaries: Binaries,
    pub counts: Counts,
    pub cut_share: f64,
    pub journal: Option<Journal>,
}

/// How a replay went.
struct Course {
    /// Whether it ended early, at something that it could not get past.
    is_cut: bool,
    has_calls: bool,
}

/// What was learned while a thread was held, apart from the steps.
struct Findings {
    trace: Trace,
    interval: Option<Duration>,
    is_cut: bool,
    registers: Registers,
    trial: Option<Trial>,
    callers: Vec<u64>,
}

impl Sampler {
    pub fn new(binaries: Binaries, settings: &Settings) -> io::Result<Self> {
        let [shortest, longest] = REPLAY_TIMES;
        Ok(Self {
            binaries,
            layouts: Layouts::default(),
            lookahead: Lookahead::new()?,
            unwinder: settings.with_contexts.then(Unwinder::default),
            walker: Walker::new(settings.with_contexts),
            phases: Phases::default(),
            habits: settings.with_hints.then(Habits::default),
            weigher: Weigher::default(),
            journal: settings.keeps_journal.then(Vec::new),
            replay_time: longest.mul_f64(4.0 * (settings.slowdown - 1.0)).clamp(shortest, longest),
            trace: Vec::new(),
            latest: FxHashMap::default(),
            samples: 0,
            cut_samples: 0,
            times: BTreeMap::new(),
        })
    }

    /// Reads all the files that a sample needs, which must not wait until a thread is held. Fails
    /// with the executable of a process that has no profiled binary, and so is never stopped.
    pub fn prepare(&mut self, thread: Thread, image: Image) -> Result<Candidate, Option<BinaryId>> {
        let layout = self.layouts.get(thread, image, &mut self.binaries);
        if !layout.has_profiled_binary {
            return Err(layout.executable(image));
        }
        if let Some(unwinder) = &mut self.unwinder {
            layout.modules().for_each(|it| unwinder.read_tables(it.binary, &self.binaries));
        }
        Ok(Candidate { thread, image, layout })
    }

    pub fn spend(&mut self, spent: Spent, time: Duration) {
        *self.times.entry(spent).or_default() += time;
    }

    pub fn spend_in_kernel(&mut self, thread: Thread, time: Duration) {
        self.latest.insert(thread, Sighting { spent: Spent::Kernel, sample: None, streak: None });
        self.spend(Spent::Kernel, time);
    }

    pub fn is_far_from_calls(&self, thread: Thread) -> bool {
        self.streak(thread).is_some_and(|streak| streak > 0)
    }

    fn streak(&self, thread: Thread) -> Option<u32> {
        self.latest.get(&thread)?.streak
    }

    /// A thread has ended. Its last sample also stands for the `rest` of its time.
    pub fn end(&mut self, thread: Thread, rest: Duration) {
        let Some(Sighting { spent, sample, .. }) = self.latest.remove(&thread) else { return };
        self.spend(spent, rest);
        if let Some(sample) = sample.filter(|_| !rest.is_zero()) {
            self.weigher.prolong(&sample, rest);
            let mut journal = self.journal.iter_mut().flatten();
            journal
                .rfind(|it| it.thread == thread.id.as_raw())
                .into_iter()
                .for_each(|it| it.time += rest);
        }
    }

    /// Does the chores for which no thread needs to be held.
    pub fn tidy_up(&mut self) {
        if self.lookahead.replayer.make_room() {
            self.walker.forget_blocks();
        }
        self.weigher.tidy_up();
    }

    /// Calls `release` as soon as the thread is no longer needed.
    pub fn sample(&mut self, tracer: &mut Tracer, stop: &Stop, release: impl FnOnce(&mut Tracer)) {
        let findings = self.examine(tracer, stop);
        release(tracer);
        if let Some(findings) = findings {
            let observation = self.observe(stop, findings);
            self.journal.iter_mut().for_each(|journal| journal.push(observation.clone()));
            let sample = self.weigher.add(observation);
            self.latest.entry(stop.candidate.thread).and_modify(|it| it.sample = Some(sample));
        }
    }

    /// Does all that needs the thread to be held.
    fn examine(&mut self, tracer: &mut Tracer, stop: &Stop) -> Option<Findings> {
        let Candidate { thread, image, layout } = stop.candidate;
        let subject = Subject::new(*thread, *image, layout)?;
        let Some(spent) = self.spent_at(layout, stop.state.instruction_pointer()) else {
            self.layouts.forget(*image);
            return None;
        };
        self.spend(spent, stop.time);
        let streak = self.streak(*thread);
        self.latest.insert(*thread, Sighting { spent, sample: None, streak });
        let start = subject.registers(stop.state).filter(|_| !stop.state.was_disturbed())?;
        let callers = self
            .unwinder
            .as_mut()
            .map(|unwinder| unwinder.callers(&subject.memory, layout.id, layout.modules(), &start));

        let Course { is_cut, has_calls } = self.look_ahead(tracer, stop, &subject, &start);
        let replayer = &mut self.lookahead.replayer;
        let registers =
            Registers { before: start.general.into(), after: replayer.general().into() };
        let trace = Trace {
            phase: self.phases.of(&self.trace, replayer.blocks(), layout)?,
            pages: replayer.unusual_pages(),
            instructions: self.lookahead.instructions(&self.trace),
        };
        let longer = if has_calls { 0 } else { streak.unwrap_or(0).saturating_add(1) };
        self.latest.entry(*thread).and_modify(|it| it.streak = Some(longer));
        let is_safe =
            !has_calls && (tracer.has_alarms(*thread) || streak >= Some(STREAK_FOR_TRIALS));
        let interval = streak.map(|_| stop.interval.unwrap_or(stop.time));
        let can_time = is_safe && !stop.is_crowded && stop.interval.is_some();
        let plan = self.weigher.due_trial(trace).filter(|_| can_time);
        let trial = plan
            .and_then(|plan| timing::run(tracer, &mut self.lookahead, &subject, &self.trace, plan));
        let callers = callers.unwrap_or_default();
        Some(Findings { trace, interval, is_cut, registers, trial, callers })
    }

    fn spent_at(&self, layout: &Layout, address: u64) -> Option<Spent> {
        let mapping = layout.mapping(address)?;
        let place = layout.place(address).filter(|it| self.binaries.profiled(it.binary).is_some());
        Some(match (place, mapping.binary, mapping.code) {
            (Some(place), ..) => Spent::At(place),
            (None, Some(binary), _) => Spent::In(binary),
            // That is the vDSO.
            (None, None, Code::Fixed) => Spent::Kernel,
            (None, None, Code::Generated) => Spent::Generated,
        })
    }

    /// Fills the trace, and gets past as many system calls as it can.
    fn look_ahead(
        &mut self,
        tracer: &mut Tracer,
        stop: &Stop,
        subject: &Subject,
        start: &replay::Registers,
    ) -> Course {
        let time = if stop.is_hurried { REPLAY_TIMES[0] } else { self.replay_time };
        let mut limit = Limit::new(SAMPLE_STEPS, time);
        self.trace.clear();
        let mut end = self.lookahead.replay(subject, start, &mut limit, &mut self.trace);
        let mut passed_calls = 0;
        while end == End::SystemCall
            && passed_calls < ENOUGH_CALLS
            && let Some(next) = self.follow_call(tracer, subject, &mut limit)
        {
            (end, passed_calls) = (next, passed_calls + 1);
        }
        // From here on the real thread is behind the replay, and can make no more calls for it.
        while end == End::SystemCall
            && let Some(result) = calls::usual_result(self.lookahead.system_call())
        {
            end = self.lookahead.skip_call(subject, result, &mut limit, &mut self.trace);
            passed_calls += 1;
        }
        Course {
            is_cut: end != End::Limit && passed_calls < ENOUGH_CALLS,
            has_calls: end == End::SystemCall || passed_calls > 0,
        }
    }

    /// Has the real thread make the call that ends the trace, if it may, and replays on from there.
    fn follow_call(
        &mut self,
        tracer: &mut Tracer,
        subject: &Subject,
        limit: &mut Limit,
    ) -> Option<End> {
        let (began, call) = (clock::thread_time(), self.lookahead.system_call());
        if !calls::is_undisturbable(call, subject.thread, &mut self.layouts.mounts) {
            return None;
        }
        let state = tracer.run_through(subject.thread, call, self.lookahead.end_of(&self.trace)?);
        let Some(next) = state.and_then(|it| subject.registers(it)) else {
            return Some(End::Obstacle);
        };
        limit.time.extend(clock::thread_time() - began);
        Some(self.lookahead.replay(subject, &next, limit, &mut self.trace))
    }

    fn observe(&mut self, stop: &Stop, findings: Findings) -> Observation {
        let Findings { trace, interval, is_cut, registers, trial, callers } = findings;
        let Candidate { thread, layout, .. } = stop.candidate;
        let (blocks, binaries) = (self.lookahead.replayer.blocks(), &self.binaries);
        let sample = Sample { trace: &self.trace, blocks, layout, binaries, callers: &callers };
        let (mut visits, mut glimpsed, mut counted) = (self.walker.walk(&sample), Vec::new(), 1.0);
        self.habits.iter_mut().for_each(|habits| habits.observe(&mut self.walker, &sample));
        self.samples += u64::from(!visits.is_empty());
        if is_cut {
            self.cut_samples += u64::from(!visits.is_empty());
            // A walk leaves the first step out, so it needs two.
            let length = (self.trace.len() / PARTS_OF_CUT_TRACE).max(2).min(self.trace.len());
            glimpsed = visits.iter().map(|&(site, _)| site).collect();
            visits = self.walker.walk(&Sample { trace: &self.trace[..length], ..sample });
            counted = self.lookahead.instructions(&self.trace[..length]) as f64
                / trace.instructions as f64;
        }
        let (thread, time, load) = (thread.id.as_raw(), stop.time, stop.load);
        Observation {
            thread,
            time,
            interval,
            load,
            trace,
            registers,
            trial,
            visits,
            counted,
            glimpsed,
        }
    }

    pub fn harvest(self) -> Harvest {
        let Self {
            binaries, walker: Walker { sites, contexts, .. }, weigher, times, samples, ..
        } = self;
        let journal = self.journal.map(|observations| journal(observations, &sites, &binaries));
        let estimate = weigher.finish(|site| sites[site.0 as usize].start);
        let mut sites = Vec::from_iter(sites.into_iter().zip(estimate.executions));
        sites.sort_unstable_by_key(|&(site, _)| site);
        let Error { chance: chance_error, bound: sampling_error } = estimate.error;
        let (missed_branches, library_calls) = self.habits.map(Habits::finish).unwrap_or_default();
        let counts = Counts {
            sites,
            contexts,
            times,
            missed_branches,
            library_calls,
            samples,
            chance_error,
            sampling_error,
        };
        Harvest {
            binaries,
            counts,
            cut_share: self.cut_samples as f64 / samples.max(1) as f64,
            journal,
        }
    }
}

fn journal(observations: Vec<Observation>, sites: &[Site], binaries: &Binaries) -> Journal {
    let entry = |(id, site): (u32, &Site)| {
        let functions = &binaries.profiled(site.start.binary)?.functions;
        let symbol = functions[functions.starting_at(site.start.address)?].symbols.first()?;
        Some((SiteId(id), String::from_utf8_lossy(symbol).into_owned()))
    };
    let addresses = sites.iter().map(|site| site.start.address).collect();
    Journal { observations, addresses, entries: (0..).zip(sites).filter_map(entry).collect() }
}
