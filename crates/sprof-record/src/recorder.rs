//! Checks what is to be recorded, and starts it or attaches to it.

use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, io};

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::unistd::Pid;

use crate::binaries::Binaries;
use crate::binary::{HeldFile, Unfit};
use crate::census::Census;
use crate::error::Error;
use crate::kind::Kind;
use crate::program::Program;
use crate::recording::{Ending, Fate, Recording};
use crate::sampler::Sampler;
use crate::session::{Progress, Session};
use crate::signals::HeldSignals;
use crate::symbolize::{Preinliner, Symbolizer};
use crate::turns::Turns;
use crate::{proc, tracer};

#[derive(Clone, Copy)]
pub enum Target<'a> {
    /// A program and its arguments.
    Command(&'a [OsString]),
    /// A running process, with its descendants.
    Process(i32),
}

pub struct Options<'a> {
    pub target: Target<'a>,
    /// The executables and shared libraries to profile. Without any, all that can be profiled are.
    pub binaries: &'a [PathBuf],
    /// More places to look for debug files and `.dwo` files.
    pub debug_folders: &'a [PathBuf],
    /// Chosen by how the binaries were built, if not given.
    pub kind: Option<Kind>,
    pub profgen: Option<&'a Path>,
    /// How many times slower the program may run. It has to be above 1.
    pub slowdown: f64,
    pub delay: Duration,
    pub duration: Option<Duration>,
}

pub struct Recorder<'a> {
    options: Options<'a>,
    /// The file of the program or of the process.
    pub executable: PathBuf,
    /// Why that is not profiled itself.
    unfit: Option<Unfit>,
    binaries: Binaries,
    symbolizer: Symbolizer,
}

impl<'a> Recorder<'a> {
    /// Checks all that can be checked before the program runs.
    pub fn new(options: Options<'a>) -> Result<Self, Error> {
        let (executable, file) = executable(options.target)?;
        let mut binaries = Binaries::new(options.kind, options.debug_folders);
        for path in options.binaries {
            binaries
                .choose(open(path))
                .map_err(|reason| Error::UnfitBinary { path: path.clone(), reason })?;
        }
        let mut unfit = None;
        if options.binaries.is_empty() {
            unfit = binaries.choose(file).err();
        } else {
            binaries.close();
        }
        // A program with some of the flags is the one that was meant, not a shell or a launcher.
        if let Some(reason @ (Unfit::NoFirstLines | Unfit::NoProbes)) = unfit {
            return Err(Error::UnfitProgram { path: executable, reason });
        }
        let needs_profgen = options.kind == Some(Kind::Preinlined);
        let symbolizer = Symbolizer {
            kind: options.kind,
            debug_folders: options.debug_folders.into(),
            preinliner: needs_profgen.then(|| Preinliner::find(options.profgen)).transpose()?,
        };
        Ok(Self { options, executable, unfit, binaries, symbolizer })
    }

    /// Records until the program ends, the time is over, or the user ends a recording of a process.
    ///
    /// This process must have no other threads, which would take the signals that it gets.
    pub fn record(self, mut report: impl FnMut(Progress) + Send) -> Result<Recording, Error> {
        let Self { options, executable, unfit, binaries, symbolizer } = self;
        let signals = HeldSignals::new().map_err(Error::Setup)?;
        let with_contexts = options.kind.is_some_and(Kind::has_contexts);
        let mut sampler =
            Sampler::new(binaries, with_contexts, options.slowdown).map_err(Error::Setup)?;
        let (program, census) = match options.target {
            Target::Command(command) => {
                let program = Program::launch(&executable, command, &signals)?;
                let census = Census::new(program.pid, Some(program.witness()));
                (Some(program), census)
            }
            Target::Process(id) => {
                let mut census = attach(id)?;
                if let Some(reason) = unfit
                    && !census.living().into_iter().any(|running| sampler.wants(running))
                {
                    return Err(Error::UnfitProgram { path: executable, reason });
                }
                (None, census)
            }
        };
        // Each profiled binary is held open, and a test suite may run thousands.
        let _ = getrlimit(Resource::RLIMIT_NOFILE)
            .and_then(|(_, most)| setrlimit(Resource::RLIMIT_NOFILE, most, most));

        let turns = Turns::new(census, sampler, options.slowdown);
        let mut session = Session::new(program, signals, turns, options.delay, options.duration);
        session.run(&mut report);
        let Session { program, signals, turns, start, interrupted, .. } = session;
        let duration = Instant::now().saturating_duration_since(start);
        let ending = Ending(match program {
            None => Fate::Unknown,
            Some(Program { status: Some(status), .. }) => Fate::Ended { status, interrupted },
            Some(program) => Fate::RunsOn(program, Box::new(signals)),
        });
        let (samples, cost) = (turns.sampler.samples, turns.cost);
        Ok(Recording {
            duration,
            samples,
            cost,
            ending,
            harvest: turns.sampler.harvest(),
            symbolizer,
        })
    }
}

/// A debug link is looked for beside the real file, not beside a link to it.
fn open(path: &Path) -> io::Result<HeldFile> {
    HeldFile::open(&fs::canonicalize(path).or_else(|_| path::absolute(path))?)
}

fn executable(target: Target) -> Result<(PathBuf, io::Result<HeldFile>), Error> {
    match target {
        Target::Command(command) => {
            let name = command.first().cloned().unwrap_or_default();
            let path = which::which(&name).map_err(|_| Error::NoProgram(name.into()))?;
            let file = open(&path);
            Ok((path, file))
        }
        Target::Process(id) => {
            let link = PathBuf::from(format!("/proc/{id}/exe"));
            let path = proc::executable(Pid::from_raw(id)).unwrap_or_else(|| link.clone());
            let file = HeldFile::open(&link).map(|file| file.known_as(path.clone()));
            Ok((path, file))
        }
    }
}

fn attach(id: i32) -> Result<Census, Error> {
    let process = Pid::from_raw(proc::status(Pid::from_raw(id)).ok_or(Error::NoProcess(id))?.tgid);
    let is_alive = |thread: &proc::Thread| thread.stat().is_some_and(|stat| stat.state != 'Z');
    let thread = proc::threads_of(process).find(is_alive).ok_or(Error::NoProcess(id))?;
    tracer::check_access(thread.id).map_err(Error::TracingForbidden)?;
    Ok(Census::new(process, None))
}
