//! The signals that the recorder gets in the program's place.

use std::ffi::c_int;
use std::io;
use std::time::{Duration, Instant};

use nix::sys::signal::{self, SigSet, SigmaskHow, Signal};

use super::sys::{self, Received};

pub const ENDING_SIGNALS: [Signal; 3] = [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP];
pub const SUSPENDING_SIGNALS: [Signal; 3] = [Signal::SIGTSTP, Signal::SIGTTIN, Signal::SIGTTOU];
const OTHER_SIGNALS: [Signal; 5] =
    [Signal::SIGCONT, Signal::SIGQUIT, Signal::SIGALRM, Signal::SIGUSR1, Signal::SIGUSR2];

/// Within this time, equal signals from one sender are taken to be one that went to the group.
const SAME_OCCASION: Duration = Duration::from_millis(100);

fn relayed() -> impl Iterator<Item = Signal> {
    ENDING_SIGNALS.into_iter().chain(SUSPENDING_SIGNALS).chain(OTHER_SIGNALS)
}

/// While this lives, the signals that are meant for the program wait for the tracer to take them.
pub struct HeldSignals {
    held: SigSet,
    pub(super) earlier_mask: SigSet,
}

impl HeldSignals {
    pub fn new() -> io::Result<Self> {
        let held: SigSet = relayed().chain([Signal::SIGCHLD]).collect();
        Ok(Self { held, earlier_mask: held.thread_swap_mask(SigmaskHow::SIG_BLOCK)? })
    }

    pub(super) fn is_relayed(number: c_int) -> bool {
        relayed().any(|signal| signal as c_int == number)
    }

    pub(super) fn take(&self, timeout: Duration) -> Option<Received> {
        sys::wait_for_signal(&self.held, timeout)
    }
}

impl Drop for HeldSignals {
    fn drop(&mut self) {
        // A Ctrl-C that ended the program must not end the recorder too.
        while self.take(Duration::ZERO).is_some() {}
        let _ = self.earlier_mask.thread_set_mask();
    }
}

/// Ends this process with the signal that ended the program, but leaves no second core dump.
pub fn die_of(number: c_int) {
    let Ok(signal) = Signal::try_from(number) else { return };
    let _ = nix::sys::prctl::set_dumpable(false);
    sys::reset_signal(signal);
    let _ = SigSet::from(signal).thread_unblock();
    let _ = signal::raise(signal);
}

/// Passes signals on to the program, but for those that it got too, as a member of the same group.
#[derive(Default)]
pub struct Relay {
    /// These wait until the program's threads have nothing to report.
    waiting: Vec<Received>,
    /// The last delivery of each signal to the program.
    delivered: Vec<(Received, Instant)>,
}

impl Relay {
    pub fn on_own(&mut self, received: Received) {
        self.waiting.push(received);
    }

    pub fn on_delivery(&mut self, received: Received) {
        self.delivered.retain(|(earlier, _)| earlier.signal != received.signal);
        self.delivered.push((received, Instant::now()));
    }

    pub fn take_due(&mut self) -> Vec<Signal> {
        let was_delivered = |own: &Received| {
            self.delivered.iter().any(|(theirs, at)| theirs == own && at.elapsed() < SAME_OCCASION)
        };
        self.waiting.drain(..).filter(|own| !was_delivered(own)).map(|own| own.signal).collect()
    }
}

#[cfg(test)]
mod tests {
    use nix::unistd::Pid;

    use super::*;

    #[test]
    fn only_what_the_program_lacks_is_passed_on() {
        let from = |pid, signal| Received { signal, sender: Some(Pid::from_raw(pid)) };
        let mut relay = Relay::default();
        relay.on_own(from(7, Signal::SIGINT));
        relay.on_own(from(7, Signal::SIGTERM));
        relay.on_own(from(8, Signal::SIGUSR1));
        relay.on_delivery(from(7, Signal::SIGINT));
        relay.on_delivery(from(9, Signal::SIGUSR1));
        // However long this thread is held up, the deliveries stay recent.
        relay.delivered.iter_mut().for_each(|(_, at)| *at += Duration::from_secs(3600));
        assert_eq!(relay.take_due(), [Signal::SIGTERM, Signal::SIGUSR1]);
        assert_eq!(relay.take_due(), []);
    }
}
