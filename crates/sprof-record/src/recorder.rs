//! Checks what is to be recorded, and starts it or attaches to it.

use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, io};

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::unistd::Pid;
use sprof_symbolize::{Binaries, HeldFile, Kind, Unfit};

use crate::error::Error;
use crate::launch::program::Program;
use crate::launch::signals::HeldSignals;
use crate::linux::alarm::Alarm;
use crate::linux::proc;
use crate::recording::{Ending, Fate, Recording};
use crate::sample::sampler::{Harvest, Sampler, Settings};
use crate::schedule::session::{Progress, Session};
use crate::schedule::threads::Threads;
use crate::schedule::turns::Turns;
use crate::stop::tracer;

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
    /// How many times slower the program may run. It has to be above 1.
    pub slowdown: f64,
    pub delay: Duration,
    pub duration: Option<Duration>,
    /// Whether to keep every observation, for tests of the weighing.
    pub keeps_journal: bool,
}

pub struct Recorder<'a> {
    options: Options<'a>,
    /// The file of the program or of the process.
    pub executable: PathBuf,
    /// Why that is not profiled itself.
    unfit: Option<Unfit>,
    binaries: Binaries,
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
        Ok(Self { options, executable, unfit, binaries })
    }

    /// Records until the program ends, the time is over, or the user ends a recording of a process.
    ///
    /// This process must have no other threads, which would take the signals that it gets.
    pub fn record(self, mut report: impl FnMut(Progress) + Send) -> Result<Recording, Error> {
        let Self { options, executable, unfit, binaries } = self;
        let signals = HeldSignals::new().map_err(Error::Setup)?;
        let with_contexts = options.kind.is_some_and(Kind::has_contexts);
        let Options { slowdown, keeps_journal, .. } = options;
        let with_hints = !matches!(options.kind, Some(Kind::Line | Kind::Layout));
        let settings = Settings { with_contexts, with_hints, slowdown, keeps_journal };
        let mut sampler = Sampler::new(binaries, &settings).map_err(Error::Setup)?;
        let idle_alarm = Alarm::idle().ok();
        let (program, threads) = match options.target {
            Target::Command(command) => {
                let program =
                    Program::launch(&executable, command, &signals, idle_alarm.is_some())?;
                let threads = Threads::new(program.pid, Some(program.witness()));
                (Some(program), threads)
            }
            Target::Process(id) => {
                let mut threads = attach(id)?;
                if let Some(reason) = unfit
                    && !threads
                        .living()
                        .into_iter()
                        .any(|it| sampler.prepare(it.thread, it.image).is_ok())
                {
                    return Err(Error::UnfitProgram { path: executable, reason });
                }
                (None, threads)
            }
        };
        // Each profiled binary is held open, and a test suite may run thousands.
        let _ = getrlimit(Resource::RLIMIT_NOFILE)
            .and_then(|(_, most)| setrlimit(Resource::RLIMIT_NOFILE, most, most));

        let turns = Turns::new(threads, sampler, idle_alarm, slowdown);
        let mut session = Session::new(program, signals, turns, options.delay, options.duration);
        session.run(&mut report);
        let Session { program, signals, turns, start, interrupted, .. } = session;
        let duration = Instant::now().saturating_duration_since(start);
        let ending = Ending(match program {
            None => Fate::Unknown,
            Some(Program { status: Some(status), .. }) => Fate::Ended { status, interrupted },
            Some(program) => Fate::RunsOn(program, Box::new(signals)),
        });
        let (cost, had_alarms) = (turns.cost, turns.idle_alarm.is_some());
        let Harvest { binaries, counts, cut_share, journal } = turns.sampler.harvest();
        Ok(Recording { binaries, counts, duration, cost, cut_share, had_alarms, journal, ending })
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

fn attach(id: i32) -> Result<Threads, Error> {
    let process = Pid::from_raw(proc::status(Pid::from_raw(id)).ok_or(Error::NoProcess(id))?.tgid);
    let is_alive = |thread: &proc::Thread| thread.stat().is_some_and(|stat| stat.state != 'Z');
    let thread = proc::threads_of(process).find(is_alive).ok_or(Error::NoProcess(id))?;
    tracer::check_access(thread).map_err(Error::TracingForbidden)?;
    Ok(Threads::new(process, None))
}
