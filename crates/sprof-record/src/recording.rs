//! A finished recording.

use std::os::unix::process::ExitStatusExt;
use std::process::{ExitCode, ExitStatus};
use std::time::Duration;

use sprof_symbolize::{Binaries, Counts};
use sprof_weigh::Journal;

use crate::launch::program::Program;
use crate::launch::signals::{self, ENDING_SIGNALS, HeldSignals};

pub struct Recording {
    pub binaries: Binaries,
    pub counts: Counts,
    pub duration: Duration,
    /// The processor time that recording took.
    pub cost: Duration,
    /// The share of the samples whose trace ended at something that it could not get past.
    pub cut_share: f64,
    /// Whether the system allowed `perf_event_open`, by which threads are best stopped.
    pub had_alarms: bool,
    pub journal: Option<Journal>,
    pub ending: Ending,
}

/// What has become of the recorded program.
pub struct Ending(pub(crate) Fate);

pub(crate) enum Fate {
    /// The recorder did not start it.
    Unknown,
    Ended {
        status: ExitStatus,
        interrupted: bool,
    },
    RunsOn(Program, Box<HeldSignals>),
}

impl Ending {
    /// The status of a program that failed, unless the user asked for its end, as with Ctrl-C.
    pub fn failure(&self) -> Option<ExitStatus> {
        let Fate::Ended { status, interrupted } = self.0 else { return None };
        let has_crashed = status.signal().is_some_and(|signal| !ENDING_SIGNALS.contains(&signal));
        (!status.success() && (has_crashed || !interrupted)).then_some(status)
    }

    pub fn runs_on(&self) -> bool {
        matches!(self.0, Fate::RunsOn(..))
    }

    /// Waits for the program, and ends this process as that ended, or returns the code for it.
    pub fn follow(self) -> ExitCode {
        let status = match self.0 {
            Fate::Unknown => return ExitCode::SUCCESS,
            Fate::Ended { status, .. } => status,
            Fate::RunsOn(program, signals) => program.wait(*signals),
        };
        let code = status.signal().map(|signal| {
            signals::die_of(signal);
            128 + signal
        });
        ExitCode::from(code.or(status.code()).unwrap_or(1) as u8)
    }
}
