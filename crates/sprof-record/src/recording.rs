//! A finished recording, and the profile that comes of it.

use std::io::{self, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{ExitCode, ExitStatus};
use std::time::Duration;

use sprof_writer::{Draft, Note};

use crate::binary::{self, Unfit};
use crate::kind::Kind;
use crate::program::Program;
use crate::sampler::Harvest;
use crate::signals::{self, ENDING_SIGNALS, HeldSignals};
use crate::symbolize::Symbolizer;
use crate::warning::Warning;

pub struct Recording {
    pub duration: Duration,
    /// The stops that gave a trace through a profiled binary.
    pub samples: u64,
    /// The processor time that recording took.
    pub cost: Duration,
    pub ending: Ending,
    pub(crate) harvest: Harvest,
    pub(crate) symbolizer: Symbolizer,
}

pub struct Profile {
    pub kind: Kind,
    pub draft: Draft,
    pub note: Note,
    /// Each with its share of the program's time outside the kernel, the largest first.
    pub left_out: Vec<LeftOut>,
    /// Why the profile is empty, if a longer run would not help.
    pub obstacle: Option<String>,
    pub warnings: Vec<Warning>,
}

pub struct LeftOut {
    /// Missing for code that the program generates.
    pub binary: Option<(PathBuf, Unfit)>,
    pub share: f64,
}

impl Recording {
    pub fn symbolize(&self) -> Profile {
        let Harvest { binaries, counts, times } = &self.harvest;
        let symbolized = self.symbolizer.run(counts, binaries);
        let total = times.values().sum::<Duration>().as_secs_f64().max(f64::MIN_POSITIVE);
        let share = |id| times.get(&id).map_or(0.0, |time| time.as_secs_f64() / total);
        let mut left_out = vec![LeftOut { binary: None, share: share(None) }];
        let mut had_fit_binary = false;
        for (id, entry) in binaries.iter() {
            match entry.binary.as_ref().err().or(symbolized.rejected.get(&id)) {
                Some(reason) => {
                    // Nobody is going to rebuild the shell that started the program.
                    let reason = match reason {
                        Unfit::NoLineTables if binary::is_in_system(&entry.path) => Unfit::System,
                        _ => reason.clone(),
                    };
                    let binary = Some((entry.path.clone(), reason));
                    left_out.push(LeftOut { binary, share: share(Some(id)) });
                }
                None => had_fit_binary = true,
            }
        }
        left_out.sort_by(|a, b| b.share.total_cmp(&a.share));
        let obstacle = match had_fit_binary {
            _ if !symbolized.draft.functions.is_empty() => None,
            false => Some(lack_of_fit_binary(&left_out)),
            true => symbolized.warnings.first().map(Warning::to_string),
        };
        let (samples, sampling_error) = (self.samples, counts.sampling_error);
        Profile {
            kind: symbolized.kind,
            draft: symbolized.draft,
            note: Note {
                samples,
                sampling_error,
                unit: 1,
                builds: symbolized.builds,
                coverage: Default::default(),
            },
            left_out,
            obstacle,
            warnings: symbolized.warnings,
        }
    }

    /// Each profiled binary, with a function that writes the counts of its blocks and branches.
    pub fn unsymbolized(
        &self,
    ) -> impl Iterator<Item = (&Path, impl Fn(&mut dyn Write) -> io::Result<()>)> {
        let Harvest { binaries, counts, .. } = &self.harvest;
        let profiled = binaries.iter().filter(|(_, entry)| entry.binary.is_ok());
        profiled.map(move |(id, entry)| {
            (&*entry.path, move |out: &mut dyn Write| counts.write_unsymbolized(id, out))
        })
    }
}

/// Blames the user's own busiest binary, and never the shell or the tools around it.
fn lack_of_fit_binary(left_out: &[LeftOut]) -> String {
    let mut binaries = left_out.iter().filter_map(|it| it.binary.as_ref());
    // `sprofile optimize` preloads a library from memory.
    let is_in_memory = |path: &Path| path.as_os_str().as_encoded_bytes().starts_with(b"/memfd:");
    match binaries.find(|(path, _)| !binary::is_in_system(path) && !is_in_memory(path)) {
        Some((path, reason)) => format!("{path:?} {reason}"),
        None => "only the system's own programs were seen running\n\
                 Run one that was built for profiling, by its path, and for a second or more."
            .to_owned(),
    }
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
