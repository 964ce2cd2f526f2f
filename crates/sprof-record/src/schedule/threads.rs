//! Knows the threads of the recorded processes, and finds those that are running.
//!
//! Nothing is traced between samples, so all of this comes from `/proc`. The cost of a survey
//! follows the number of threads that are new or busy, not the number of those that sleep.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use nix::unistd::Pid;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::linux::alarm::Stopwatch;
use crate::linux::proc::{self, Thread};
use crate::sample::layout::Image;

/// How many of the system's newest ids a survey looks at. A full count finds the others.
const NEWEST_IDS: i32 = 16;
/// The time between full counts is this many times what one takes, or else the shortest.
const RECOUNT_FACTOR: u32 = 50;
const SHORTEST_RECOUNT: Duration = Duration::from_millis(50);
/// After this many surveys that find it asleep, a thread is no longer looked at in each.
const PATIENCE: u32 = 8;
/// How many of the other threads a survey looks at, if it has found a running one and if not.
const SWEEP: [usize; 2] = [8, 64];
/// A stopwatch is an open file, so only so many threads have one, and only up to an age at which
/// the time after their last sample no longer matters.
const MAX_STOPWATCHES: usize = 64;
const OLDEST_WITH_STOPWATCH: Duration = Duration::from_millis(500);

#[derive(Clone, Copy)]
pub struct Running {
    pub thread: Thread,
    pub image: Image,
}

/// How a new thread will be followed.
pub enum Follow {
    /// It loses its last pause, which evens out what its first sample claims too much.
    Usual,
    /// It loses next to nothing, so its next samples have to give that back. If it has a
    /// stopwatch, it loses nothing, however long the recorder has to wait for a processor.
    Close,
}

#[derive(Clone, Copy)]
pub struct Claim {
    /// What the sample stands for.
    pub time: Duration,
    /// What the thread has really had since its last sample.
    pub interval: Duration,
}

#[derive(Default)]
struct Record {
    /// Tells the thread from a later one with its id.
    start_time: Option<u64>,
    /// Its processor time and its number of time slices, when it was last looked at.
    progress: Option<(u64, u64)>,
    /// The processor time that samples stand for already. A new thread has none.
    claimed: Option<u64>,
    /// What they stand for beyond that.
    advance: Duration,
    /// The time in user code that missed samples have left to the next one.
    deferred: Duration,
    /// For how long it had waited for a processor, when it was last looked at.
    waited: u64,
    /// Whether it has been seen asleep since its last sample.
    has_slept: bool,
    /// Its processor, if it has run between the last two looks.
    processor: Option<i32>,
    patience: u32,
}

pub struct Threads {
    /// The process whose children are members too, though it is none itself.
    parent: Option<Pid>,
    excluded: Vec<Pid>,
    processes: FxHashSet<Pid>,
    strangers: FxHashSet<Pid>,
    threads: FxHashMap<Thread, Record>,
    /// Each thread is in one of these two.
    watched: Vec<Thread>,
    resting: VecDeque<Thread>,
    stopwatches: FxHashMap<Thread, Stopwatch>,
    /// The threads that have ended, each with the processor time that no sample stands for.
    pub ended: Vec<(Thread, Duration)>,
    latest_id: i32,
    next_count: Instant,
}

impl Threads {
    /// Of that process and its descendants. With a `witness`, also of this one's other children.
    pub fn new(root: Pid, witness: Option<Pid>) -> Self {
        let (strangers, threads, watched, resting, stopwatches, ended) = Default::default();
        Self {
            parent: witness.map(|_| Pid::this()),
            excluded: witness.into_iter().chain([Pid::this()]).collect(),
            processes: FxHashSet::from_iter([root]),
            strangers,
            threads,
            watched,
            resting,
            stopwatches,
            ended,
            latest_id: 0,
            next_count: Instant::now(),
        }
    }

    /// Has the recording start now, so that no sample stands for earlier time.
    pub fn begin(&mut self) {
        self.count();
        for (thread, record) in &mut self.threads {
            record.progress = thread.schedule().map(|it| (it.sum_exec_runtime, it.pcount));
            record.claimed = record.progress.map(|(time, _)| time);
        }
    }

    /// A living thread of each process, after a full count.
    pub fn living(&mut self) -> Vec<Running> {
        // A process may have been taken for a stranger while its parent was ending.
        self.strangers.clear();
        self.count();
        let living = |thread: Thread| {
            let stat = thread.stat().filter(|stat| stat.state != 'Z')?;
            Some(Running { thread, image: Image::new(thread, &stat) })
        };
        self.processes.iter().filter_map(|&it| proc::threads_of(it).find_map(living)).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.threads.is_empty()
    }

    pub fn survey(&mut self) -> Vec<Running> {
        if Instant::now() >= self.next_count {
            self.count();
        }
        let mut running = Vec::new();
        for thread in std::mem::take(&mut self.watched) {
            running.extend(self.look_at(thread));
        }
        for _ in 0..SWEEP[usize::from(running.is_empty())].min(self.resting.len()) {
            running.extend(self.resting.pop_front().and_then(|thread| self.look_at(thread)));
        }
        // The newest come last, so that brief ones are still there when they are to be stopped.
        for thread in self.newcomers() {
            running.extend(self.look_at(thread));
        }
        running.reverse();
        running
    }

    /// Files the thread as watched or as resting, or forgets it if it has ended.
    fn look_at(&mut self, thread: Thread) -> Option<Running> {
        let record = self.threads.get_mut(&thread)?;
        let schedule = thread.schedule();
        let progress = schedule.as_ref().map(|it| (it.sum_exec_runtime, it.pcount));
        let has_run = progress.is_none_or(|now| now != record.progress.unwrap_or_default());
        record.progress = progress;
        record.waited = schedule.map_or(0, |it| it.run_delay);
        let mut running = None;
        record.processor = None;
        if has_run || thread.id == thread.process || (record.has_slept && record.patience > 0) {
            let stat = thread.stat().filter(|stat| stat.state != 'Z');
            let Some(stat) =
                stat.filter(|it| *record.start_time.get_or_insert(it.starttime) == it.starttime)
            else {
                self.forget(thread);
                return None;
            };
            record.processor = stat.processor.filter(|_| has_run);
            record.has_slept |= stat.state != 'R';
            // A thread that has waited for a processor all the while needs no further sample.
            running = ((has_run || record.has_slept) && stat.state == 'R')
                .then(|| Running { thread, image: Image::new(thread, &stat) });
        }
        record.patience =
            if running.is_some() { PATIENCE } else { record.patience.saturating_sub(1) };
        match record.patience {
            0 => self.resting.push_back(thread),
            _ => self.watched.push(thread),
        }
        if record.patience == 0 || self.age(thread) > OLDEST_WITH_STOPWATCH {
            self.stopwatches.remove(&thread);
        }
        running
    }

    fn forget(&mut self, thread: Thread) {
        let (record, stopwatch) = (self.threads.remove(&thread), self.stopwatches.remove(&thread));
        let rest = record.zip(stopwatch).map(|(record, mut stopwatch)| {
            (stopwatch.lap() + record.deferred).saturating_sub(record.advance)
        });
        self.ended.push((thread, rest.unwrap_or_default()));
    }

    /// Finds new threads and processes by their ids, which Linux gives out in ascending order.
    fn newcomers(&mut self) -> Vec<Thread> {
        let Some(latest) = proc::latest_id() else { return Vec::new() };
        let earlier = std::mem::replace(&mut self.latest_id, latest);
        let ids = (earlier.max(latest - NEWEST_IDS) + 1..=latest).map(Pid::from_raw);
        let newcomer = |id| {
            let thread = Thread { process: Pid::from_raw(proc::status(id)?.tgid), id };
            (self.is_member(thread.process) && self.enrol(thread)).then_some(thread)
        };
        ids.filter_map(newcomer).collect()
    }

    /// Returns whether the thread is new.
    fn enrol(&mut self, thread: Thread) -> bool {
        let is_new = !self.threads.contains_key(&thread);
        self.threads.entry(thread).or_default();
        is_new
    }

    fn count(&mut self) {
        let began = Instant::now();
        let all = FxHashSet::from_iter(proc::processes());
        self.processes.retain(|process| all.contains(process));
        self.strangers.retain(|process| all.contains(process));
        let members = Vec::from_iter(all.into_iter().filter(|&process| self.is_member(process)));
        for thread in members.into_iter().flat_map(proc::threads_of) {
            if self.enrol(thread) {
                self.watched.push(thread);
            }
        }
        self.next_count = Instant::now() + (began.elapsed() * RECOUNT_FACTOR).max(SHORTEST_RECOUNT);
    }

    fn is_member(&mut self, process: Pid) -> bool {
        if self.processes.contains(&process) {
            return true;
        }
        // Marking it first also ends the recursion if ids are reused while it runs.
        if self.excluded.contains(&process) || !self.strangers.insert(process) {
            return false;
        }
        let parent = Thread::first_of(process).stat().map(|stat| Pid::from_raw(stat.ppid));
        let is_member = parent.is_some_and(|it| Some(it) == self.parent || self.is_member(it));
        if is_member {
            self.strangers.remove(&process);
            self.processes.insert(process);
        }
        is_member
    }

    /// For how long the thread has waited for a processor since the last survey.
    pub fn waiting_time(&self, thread: Thread) -> Option<Duration> {
        let waited = self.threads.get(&thread)?.waited;
        Some(Duration::from_nanos(thread.schedule()?.run_delay.saturating_sub(waited)))
    }

    /// The processor time that the thread had had at the last survey. Without it, it counts as old.
    pub fn age(&self, thread: Thread) -> Duration {
        let progress = self.threads.get(&thread).and_then(|record| record.progress);
        progress.map_or(Duration::MAX, |(time, _)| Duration::from_nanos(time))
    }

    pub fn has_slept(&self, thread: Thread) -> bool {
        self.threads.get(&thread).is_some_and(|record| record.has_slept)
    }

    pub fn processor(&self, thread: Thread) -> Option<i32> {
        self.threads.get(&thread)?.processor
    }

    /// The processor time up to the last survey that no sample stands for yet.
    pub fn unclaimed_time(&self, thread: Thread) -> Duration {
        let record = self.threads.get(&thread);
        let time = record.and_then(|it| it.progress?.0.checked_sub(it.claimed.unwrap_or(0)));
        Duration::from_nanos(time.unwrap_or(0)) + record.map_or(Duration::ZERO, |it| it.deferred)
    }

    /// Leaves the end of the last claim to the next one.
    pub fn give_back(&mut self, thread: Thread, time: Duration) {
        let claimed = self.threads.get_mut(&thread).and_then(|record| record.claimed.as_mut());
        claimed.into_iter().for_each(|it| *it = it.saturating_sub(time.as_nanos() as u64));
        self.stopwatches.entry(thread).and_modify(|it| it.rewind(time));
    }

    pub fn defer(&mut self, thread: Thread, time: Duration) {
        self.threads.entry(thread).and_modify(|record| record.deferred += time);
    }

    pub fn take_deferred(&mut self, thread: Thread) -> Duration {
        self.threads.get_mut(&thread).map_or(Duration::ZERO, |it| std::mem::take(&mut it.deferred))
    }

    /// The processor time that a sample of the thread stands for, if the kernel tells.
    ///
    /// Most threads that live for less than the `pause` between surveys are never seen. So a new
    /// thread stands for the whole pause, which on average makes up for those.
    pub fn claim_time(&mut self, thread: Thread, pause: Duration, follow: Follow) -> Option<Claim> {
        let schedule = thread.schedule().filter(|schedule| schedule.pcount > 0)?;
        let total = schedule.sum_exec_runtime;
        let record = self.threads.get_mut(&thread)?;
        record.has_slept = false;
        let claimed = record.claimed.replace(total);
        let interval = Duration::from_nanos(total.saturating_sub(claimed.unwrap_or(0)));
        if claimed.is_some() {
            self.stopwatches.get_mut(&thread).map(Stopwatch::lap);
            let time = interval.saturating_sub(record.advance);
            record.advance = record.advance.saturating_sub(interval);
            return Some(Claim { time, interval });
        }
        let on_processor = total as f64 / (total + schedule.run_delay).max(1) as f64;
        let time = interval.max(pause.mul_f64(on_processor));
        if let Follow::Close = follow {
            record.advance = time - interval;
            if self.stopwatches.len() < MAX_STOPWATCHES {
                self.stopwatches.extend(Stopwatch::start(thread.id).map(|it| (thread, it)));
            }
        }
        Some(Claim { time, interval })
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{Barrier, OnceLock};

    use super::*;
    use crate::linux::alarm::Alarm;
    use crate::linux::clock;

    const WORK: Duration = Duration::from_millis(20);

    #[test]
    fn the_time_after_a_brief_threads_last_sample_is_known_once_it_has_ended() {
        if Alarm::idle().is_err() {
            return eprintln!("skipped, as this system forbids perf_event_open");
        }
        let mut threads = Threads::new(Pid::this(), None);
        let (worker, barrier) = (OnceLock::new(), Barrier::new(2));
        std::thread::scope(|scope| {
            scope.spawn(|| {
                worker.get_or_init(|| Thread { process: Pid::this(), id: nix::unistd::gettid() });
                barrier.wait();
                let end = clock::thread_time() + WORK;
                while clock::thread_time() < end {}
            });
            threads.enrol(*worker.wait());
            threads.claim_time(*worker.wait(), Duration::ZERO, Follow::Close).unwrap();
            barrier.wait();
        });
        while worker.wait().stat().is_some() {}
        threads.look_at(*worker.wait());
        let [(_, rest)] = threads.ended[..] else { panic!("the thread has ended once") };
        assert!(rest > WORK * 9 / 10, "{rest:?}");
    }
}
