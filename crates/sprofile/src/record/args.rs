//! The arguments of `sprofile record`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::ValueEnum;
use sprof_record::{Options, Target};
use sprof_symbolize::Kind;

use crate::output::Output;
use crate::terminal;

/// A year, which keeps every deadline within the range of the clock.
const MAX_SECONDS: f64 = 365.0 * 86_400.0;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub output: Output,

    /// The kind of profile [default: probe if a binary has pseudo probes, else line]
    #[arg(long, value_enum)]
    kind: Option<KindArg>,

    /// Profile only this executable or shared library; may be repeated [default: all that can be]
    #[arg(long, value_name = "FILE")]
    pub binary: Vec<PathBuf>,

    /// Record this running process and its descendants, in place of a program
    #[arg(short, long, conflicts_with = "command", value_parser = clap::value_parser!(i32).range(1..))]
    pid: Option<i32>,

    /// Record for this long, and let the program run on [default: until it ends, or Ctrl-C]
    #[arg(long, value_name = "SECONDS", value_parser = parse_duration)]
    duration: Option<Duration>,

    /// Wait for this long before the first sample
    #[arg(long, value_name = "SECONDS", default_value = "0", value_parser = parse_seconds)]
    delay: Duration,

    /// About how many times slower the program may run; more gives more samples
    #[arg(long, value_name = "FACTOR", default_value = "2", value_parser = terminal::parse_slowdown)]
    slowdown: f64,

    /// Also look for debug files and .dwo files in this folder; may be repeated
    #[arg(long, value_name = "FOLDER")]
    debug_dir: Vec<PathBuf>,

    /// Also write the counts of each binary's blocks and branches, by address, into this folder
    #[arg(long, value_name = "FOLDER")]
    pub unsymbolized: Option<PathBuf>,

    /// The llvm-profgen for `--kind preinlined` [default: that of $LLVM_CONFIG, or one on the PATH]
    #[arg(long, value_name = "FILE")]
    pub profgen: Option<PathBuf>,

    /// Also write all that was observed into this file, as the tests of the weighing read it
    #[arg(long, value_name = "FILE", hide = true)]
    pub journal: Option<PathBuf>,

    /// Leave it to `sprofile optimize` to name the code that is left out, whose flags it has chosen
    #[arg(long, hide = true)]
    pub brief: bool,

    /// The program and its arguments
    #[arg(required_unless_present = "pid", trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
}

#[derive(Clone, Copy, ValueEnum)]
enum KindArg {
    /// By source line
    Line,
    /// By pseudo probe
    Probe,
    /// By pseudo probe and calling context
    Cs,
    /// By pseudo probe, with inlining decided from the contexts
    Preinlined,
    /// By the labelled blocks of an optimized program. Their layout is added to its profile
    Layout,
}

impl Args {
    pub fn options(&self) -> Options<'_> {
        Options {
            target: self.pid.map_or(Target::Command(&self.command), Target::Process),
            binaries: &self.binary,
            debug_folders: &self.debug_dir,
            kind: self.kind.map(|kind| match kind {
                KindArg::Line => Kind::Line,
                KindArg::Probe => Kind::Probe,
                KindArg::Cs => Kind::ContextSensitive,
                KindArg::Preinlined => Kind::Preinlined,
                KindArg::Layout => Kind::Layout,
            }),
            slowdown: self.slowdown,
            delay: self.delay,
            duration: self.duration,
            keeps_journal: self.journal.is_some(),
        }
    }
}

fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.trim().trim_end_matches('s').trim_end().parse().ok();
    let seconds = seconds.filter(|seconds| (0.0..=MAX_SECONDS).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected a number of seconds, such as 20 or 0.5")
}

fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    Some(parse_seconds(text)?).filter(|it| !it.is_zero()).ok_or("expected more than 0 seconds")
}
