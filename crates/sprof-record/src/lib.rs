//! Records sample profiles on Linux x86-64, without branch-record hardware.
//!
//! The `sampler` has the `tracer` stop a thread about once a millisecond. `replay` works out the
//! next tens of thousands of blocks that the thread will run, `tally` counts them, and `pace` weighs
//! the counts by the speed of that code. `script` and `profgen` hand them to `llvm-profgen`.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod binary;
mod clock;
mod context;
mod error;
mod layout;
mod pace;
mod procfs;
mod profgen;
mod replay;
mod sampler;
mod script;
mod subject;
mod tally;
mod tracer;
mod unwind;
mod vdso;

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{ExitCode, ExitStatus};
use std::time::{Duration, Instant};
use std::{panic, thread};

use binary::Binary;
use context::Contexts;
pub use error::Error;
use profgen::Profgen;
use sampler::Sampler;
use tally::Site;
use tracer::{HeldSignals, Tracer};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Line,
    Probe,
    ContextSensitive,
    Preinlined,
}

impl Kind {
    fn has_contexts(self) -> bool {
        matches!(self, Self::ContextSensitive | Self::Preinlined)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Text,
    Binary,
}

pub struct Options<'a> {
    /// The program and its arguments.
    pub command: &'a [OsString],
    /// The executable or shared library to profile, if that is not the program itself.
    pub binary: Option<&'a Path>,
    /// Chosen by how the binary was built, if not given.
    pub kind: Option<Kind>,
    pub profgen: Option<&'a Path>,
    /// How many times slower the program may run. It has to be above 1.
    pub slowdown: f64,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Statistics {
    pub stops: u64,
    /// The stops that gave a trace through the profiled binary.
    pub samples: u64,
    /// The processor time that recording took.
    pub cost: Duration,
}

pub struct Recorder<'a> {
    options: Options<'a>,
    program: PathBuf,
    binary: Binary,
    kind: Kind,
    profgen: Profgen,
}

pub struct Recording {
    pub status: ExitStatus,
    /// Whether the user asked for the end, as with Ctrl-C.
    pub interrupted: bool,
    /// From the program's start to its end.
    pub duration: Duration,
    pub statistics: Statistics,
    /// The library that took most of the time, if one did. The profile has nothing of it.
    pub busier_file: Option<PathBuf>,
    executions: Vec<(Site, f64)>,
    contexts: Contexts,
}

impl<'a> Recorder<'a> {
    /// Checks all that can be checked before the program runs.
    pub fn new(options: Options<'a>) -> Result<Self, Error> {
        let name = options.command.first().cloned().unwrap_or_default();
        let program = which::which(&name).map_err(|_| Error::NoProgram(name.into()))?;
        let binary = Binary::open(options.binary.unwrap_or(&program))?;
        let kind = binary.choose_kind(options.kind)?;
        profgen::scratch_folder()?;
        Ok(Self { profgen: Profgen::find(options.profgen)?, options, program, binary, kind })
    }

    pub fn kind(&self) -> Kind {
        self.kind
    }

    pub fn binary(&self) -> &Path {
        &self.binary.path
    }

    /// Runs the program to its end, and calls `report` after each sample.
    ///
    /// The signals that this process gets meanwhile go to the program, so it must have no other
    /// threads that would take them.
    pub fn record(&self, report: impl FnMut(Statistics) + Send) -> Result<Recording, Error> {
        let signals = HeldSignals::new().map_err(Error::Setup)?;
        // The end of this thread lets go of the processes that outlive the program.
        let outcome = thread::scope(|scope| scope.spawn(|| self.trace(&signals, report)).join());
        outcome.unwrap_or_else(|payload| panic::resume_unwind(payload))
    }

    fn trace(
        &self,
        signals: &HeldSignals,
        report: impl FnMut(Statistics),
    ) -> Result<Recording, Error> {
        let mut sampler =
            Sampler::new(&self.binary, self.kind.has_contexts()).map_err(Error::Setup)?;
        let began = Instant::now();
        let mut tracer = Tracer::launch(&self.program, self.options.command, signals)?;
        sampler.run(&mut tracer, self.options.slowdown, report);
        let outcome = tracer.finish();
        let outcome =
            outcome.map_err(|source| Error::Start { program: self.program.clone(), source })?;
        let stops = sampler.statistics.stops;
        let busier = sampler.stops_elsewhere.into_iter().find(|&(_, there)| 2 * there > stops);
        Ok(Recording {
            busier_file: busier.map(|(path, _)| path),
            status: outcome.status,
            interrupted: outcome.interrupted,
            duration: began.elapsed(),
            statistics: sampler.statistics,
            executions: sampler.tally.executions(&sampler.pace.speeds()),
            contexts: sampler.tally.contexts,
        })
    }

    /// Returns the contents of the profile's file.
    pub fn symbolize(&self, recording: &Recording, format: Format) -> Result<Vec<u8>, Error> {
        self.binary.check_unchanged()?;
        let contexts = self.kind.has_contexts().then_some(&recording.contexts);
        self.profgen.run(&self.binary.path, self.kind, format, |out| {
            script::write(out, &recording.executions, contexts)
        })
    }
}

/// Ends this process as the program ended, or returns the exit code for that.
pub fn end_like(status: ExitStatus) -> ExitCode {
    let code = status.signal().map(|signal| {
        tracer::die_of(signal);
        128 + signal
    });
    ExitCode::from(code.or(status.code()).unwrap_or(1) as u8)
}
