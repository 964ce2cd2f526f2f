//! Stops a thread just after a tick of the scheduler has found it in user code.
//!
//! This needs no permission, and so serves where alarms are forbidden. The recorder moves to the
//! thread's processor, and sleeps on a timer of the process's CPU clock. The thread itself fires
//! that timer on its way back from the tick, and the recorder, now awake, takes its processor. So
//! the thread waits at the edge of user code, where a stop cannot fall in a system call.
//!
//! The scheduler does not promise any of this. Each step is checked, and a doubt loses the sample.
//! On a busy machine a stop still falls in a system call now and then, so a process that this could
//! harm is never stopped.

use std::time::Duration;

use nix::libc;
use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::sys::signal::{SigEvent, SigevNotify, Signal};
use nix::sys::timer::{Expiration, Timer, TimerSetTimeFlags};
use nix::time::ClockId;
use nix::unistd::{Pid, gettid};

use super::exposure;
use super::tracer::Tracer;
use crate::linux::proc::Thread;
use crate::linux::sys;
use crate::x86_64::registers::ThreadState;

/// Long enough to keep the processor through all the checks, and yet shorter than the usual 0.7 ms.
const TIME_SLICE: Duration = Duration::from_micros(650);
/// The longest that a tick takes to hand the processor to the recorder.
const HANDOVER: Duration = Duration::from_micros(30);
/// A handover that takes so much longer than the quickest may have let the thread run on.
const JITTER: Duration = Duration::from_micros(1);
/// So many handovers are only timed, to find the quickest.
const REHEARSALS: u32 = 4;
const THIS_THREAD: Pid = Pid::from_raw(0);

pub enum Tick {
    InUserCode(Seat),
    InKernel,
}

/// The recorder's place on one processor.
pub struct Seat {
    pub processor: i32,
    /// The time slices of the recorder and of the awaited thread, as of when the recorder woke.
    slices: [(Thread, Option<u64>); 2],
    earlier_affinity: CpuSet,
}

#[derive(Default)]
pub struct Ticks {
    quickest_handover: Option<Duration>,
    handovers: u32,
}

impl Ticks {
    /// Waits on the thread's processor for the next tick that finds its process running.
    pub fn await_next(&mut self, thread: Thread) -> Option<Tick> {
        let mut seat = Seat::take(thread)?;
        let clocks = Clocks::of(thread.process)?;
        let (before, waited_before) = (clocks.read()?, waited());
        let has_fired = clocks.await_change().is_some();
        seat.slices = seat.slices.map(|(thread, _)| (thread, slices(thread)));
        let delay = waited().saturating_sub(waited_before);
        let after = clocks.read()?;
        let [user, kernel] = [0, 1].map(|it| clocks.ticks_in(after[it].saturating_sub(before[it])));
        match (user, kernel) {
            (0, 1..) => Some(Tick::InKernel),
            (1.., 0) if has_fired => {
                let is_safe = self.is_immediate(delay) || clocks.is_at_later_tick(delay, user);
                is_safe.then_some(Tick::InUserCode(seat))
            }
            _ => None,
        }
    }

    /// Whether the recorder took the processor at once, if it got it `delay` after its timer. It
    /// may also get it because the thread ran on into a system call, and slept or woke another.
    fn is_immediate(&mut self, delay: Duration) -> bool {
        let quickest = self.quickest_handover.unwrap_or(HANDOVER).min(delay);
        self.quickest_handover = Some(quickest);
        self.handovers += 1;
        delay < JITTER || (self.handovers > REHEARSALS && delay < quickest + JITTER)
    }
}

impl Seat {
    fn take(thread: Thread) -> Option<Self> {
        let processor = thread.stat()?.processor?;
        let (earlier_affinity, mut only) = (sched_getaffinity(THIS_THREAD).ok()?, CpuSet::new());
        only.set(processor as usize).and_then(|()| sched_setaffinity(THIS_THREAD, &only)).ok()?;
        sys::set_time_slice(TIME_SLICE);
        Some(Self { processor, slices: [(this_thread(), None), (thread, None)], earlier_affinity })
    }

    /// Stops the thread that the tick found, if it cannot have run since. `release` has to follow.
    pub fn stop(self, tracer: &mut Tracer, thread: Thread) -> Option<ThreadState> {
        if exposure::is_exposed(thread) {
            return None;
        }
        // It has not run if it has had no new slice, or if the recorder has kept the processor.
        let (witness, earlier) = self.slices[usize::from(self.slices[1].0 == thread)];
        let is_waiting_here = || {
            thread.stat().is_some_and(|it| it.state == 'R' && it.processor == Some(self.processor))
                && slices(witness) == earlier
        };
        (tracer.seize(thread, None) && is_waiting_here()).then(|| tracer.interrupt(thread))?
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        let _ = sched_setaffinity(THIS_THREAD, &self.earlier_affinity);
        sys::set_time_slice(sys::SHORTEST_SLICE);
    }
}

fn this_thread() -> Thread {
    Thread { process: Pid::this(), id: gettid() }
}

/// How often the thread has been given a processor.
fn slices(thread: Thread) -> Option<u64> {
    Some(thread.schedule()?.pcount)
}

/// For how long the recorder has waited for a processor.
fn waited() -> Duration {
    Duration::from_nanos(this_thread().schedule().map_or(0, |it| it.run_delay))
}

/// The two CPU clocks of a process that advance at ticks.
struct Clocks {
    all: ClockId,
    user: ClockId,
    tick: Duration,
}

impl Clocks {
    fn of(process: Pid) -> Option<Self> {
        // These are `CPUCLOCK_PROF` and `CPUCLOCK_VIRT` of `linux/posix-timers.h`.
        let [all, user] = [0, 1].map(|which| ClockId::from_raw(!process.as_raw() << 3 | which));
        Some(Self { all, user, tick: all.res().ok()?.into() })
    }

    /// The time in user code, and that in the kernel.
    fn read(&self) -> Option<[Duration; 2]> {
        let user = Duration::from(self.user.now().ok()?);
        Some([user, Duration::from(self.all.now().ok()?).saturating_sub(user)])
    }

    /// A tick counts for less on a virtual machine whose host has taken some of it.
    fn ticks_in(&self, time: Duration) -> u32 {
        time.div_duration_f64(self.tick).ceil() as u32
    }

    fn await_change(&self) -> Option<()> {
        let bell = sys::signal_set(libc::SIGCHLD);
        while sys::wait_for_signal(&bell, Duration::ZERO).is_some() {}
        let (signal, thread_id) = (Signal::SIGCHLD, gettid().as_raw());
        let notify = SigevNotify::SigevThreadId { signal, thread_id, si_value: 0 };
        let mut timer = Timer::new(self.all, SigEvent::new(notify)).ok()?;
        let soon = Expiration::OneShot(Duration::from_nanos(1).into());
        timer.set(soon, TimerSetTimeFlags::empty()).ok()?;
        let received = sys::wait_for_signal(&bell, self.tick * 5 / 2)?;
        (received.code == libc::SI_TIMER).then_some(())
    }

    /// Whether the recorder got the processor at a later tick than its timer's, and all those in
    /// between found the process in user code too.
    fn is_at_later_tick(&self, delay: Duration, user_ticks: u32) -> bool {
        let later_ticks = delay.div_duration_f64(self.tick).round() as u32;
        (1..user_ticks).contains(&later_ticks) && delay.abs_diff(self.tick * later_ticks) < HANDOVER
    }
}
