//! `sprofile record`: run a program and write its profile.

use std::ffi::OsString;
use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail};
use clap::ValueEnum;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use sprof_record::{Format, Kind, Options, Recorder, Recording};
use tempfile::NamedTempFile;

use crate::terminal::{self, DOUBTFUL, GOOD, counted};

/// With fewer, whole stretches of a program are likely to be missed.
const ENOUGH_SAMPLES: u64 = 500;

#[derive(clap::Args)]
pub struct Args {
    /// Where to write the profile
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,

    /// The kind of profile [default: probe if the binary has pseudo probes, else line]
    #[arg(long, value_enum)]
    kind: Option<KindArg>,

    /// The profile's format
    #[arg(long, value_enum, default_value = "text")]
    format: FormatArg,

    /// The executable or shared library to profile [default: the program]
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,

    /// About how many times slower the program may run; more gives more samples
    #[arg(long, value_name = "FACTOR", default_value = "2", value_parser = parse_slowdown)]
    slowdown: f64,

    /// The llvm-profgen to use [default: that of $LLVM_CONFIG, or one on the PATH]
    #[arg(long, value_name = "FILE")]
    profgen: Option<PathBuf>,

    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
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
}

#[derive(Clone, Copy, ValueEnum)]
enum FormatArg {
    Text,
    /// Smaller, and quicker for the compiler to load
    Extbinary,
}

fn parse_slowdown(text: &str) -> Result<f64, &'static str> {
    let factor = text.trim().trim_end_matches('x').parse().ok();
    factor
        .filter(|factor| (1.01..=10.0).contains(factor))
        .ok_or("expected a number from 1.01 to 10")
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let recorder = Recorder::new(Options {
        command: &args.command,
        binary: args.binary.as_deref(),
        kind: args.kind.map(|kind| match kind {
            KindArg::Line => Kind::Line,
            KindArg::Probe => Kind::Probe,
            KindArg::Cs => Kind::ContextSensitive,
            KindArg::Preinlined => Kind::Preinlined,
        }),
        profgen: args.profgen.as_deref(),
        slowdown: args.slowdown,
    })?;
    check_output(&args.output, recorder.binary())?;

    let progress = progress();
    let recording = recorder.record(|statistics| progress.set_position(statistics.samples))?;
    drop(progress);

    if recording.statistics.samples == 0 {
        warn_of_no_samples(recorder.binary());
    } else {
        save(&args, &recorder, &recording)?;
    }
    if let Some(library) = &recording.busier_file {
        warn(&format!(
            "most of the time was spent in {library:?}, which is not profiled; \
             if that is your code, record it with --binary"
        ));
    }
    Ok(sprof_record::end_like(recording.status))
}

/// Has no thread of its own, which would take the signals that are meant for the program.
fn progress() -> ProgressBar {
    let style = ProgressStyle::with_template("Recording: {human_pos} samples in {elapsed}");
    ProgressBar::with_draw_target(None, ProgressDrawTarget::stderr_with_hz(2))
        .with_style(style.expect("the template is valid"))
        .with_finish(ProgressFinish::AndClear)
}

fn save(args: &Args, recorder: &Recorder, recording: &Recording) -> anyhow::Result<()> {
    let format = match args.format {
        FormatArg::Text => Format::Text,
        FormatArg::Extbinary => Format::Binary,
    };
    let spinner = terminal::spinner("Symbolizing");
    let profile = recorder.symbolize(recording, format)?;
    drop(spinner);
    if profile.is_empty() {
        warn_of_no_samples(recorder.binary());
        return Ok(());
    }

    let mut output = args.output.clone();
    if !recording.status.success() && !recording.interrupted && output.is_file() {
        warn(&format!(
            "the program failed ({}), so {output:?} is left as it was",
            recording.status
        ));
        output.as_mut_os_string().push(".failed");
    }
    write(&output, &profile).with_context(|| format!("cannot write {output:?}"))?;

    let statistics = recording.statistics;
    let kind = match recorder.kind() {
        Kind::Line => "line-based",
        Kind::Probe => "probe-based",
        Kind::ContextSensitive => "context-sensitive",
        Kind::Preinlined => "pre-inlined",
    };
    let summary = format!(
        "{} ({kind}) from {} in {:.2} s, at {:.2} ms each",
        output.display(),
        counted(statistics.samples, "sample"),
        recording.duration.as_secs_f64(),
        statistics.cost.as_secs_f64() * 1e3 / statistics.stops as f64,
    );
    terminal::remark(GOOD, "recorded", &summary);
    if statistics.samples < ENOUGH_SAMPLES {
        warn(&format!(
            "these are too few samples for a good profile; aim for {ENOUGH_SAMPLES} or more, \
             with a longer run or a higher --slowdown"
        ));
    }
    Ok(())
}

fn warn_of_no_samples(binary: &Path) {
    warn(&format!(
        "no profile was written, as no sample fell in code of {binary:?} that has line tables or \
         probes; give the program more work, or name the binary that does it with --binary"
    ));
}

fn warn(message: &str) {
    terminal::remark(DOUBTFUL, "warning", message);
}

/// Finds a bad path before a long recording does.
fn check_output(output: &Path, binary: &Path) -> anyhow::Result<()> {
    if output.is_dir() || output.as_os_str().as_encoded_bytes().ends_with(b"/") {
        bail!("{output:?} is a folder; give the name of the profile's file");
    }
    if fs::canonicalize(output).is_ok_and(|output| output == binary) {
        bail!("{output:?} is the binary to profile; give the profile another name");
    }
    if !is_stream(output) {
        draft_for(output).with_context(|| format!("cannot write {output:?}"))?;
    }
    Ok(())
}

/// Such as `/dev/null` or a pipe, which must not be replaced by a file.
fn is_stream(output: &Path) -> bool {
    output.exists() && !output.is_file()
}

/// Returns a file that can take the place of `output`, and that place, with links resolved.
fn draft_for(output: &Path) -> std::io::Result<(NamedTempFile, PathBuf)> {
    let target = fs::canonicalize(output).or_else(|_| std::path::absolute(output))?;
    let folder = target.parent().unwrap_or(&target);
    let draft =
        tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder);
    Ok((draft?, target))
}

fn write(output: &Path, profile: &[u8]) -> std::io::Result<()> {
    if is_stream(output) {
        return fs::write(output, profile);
    }
    let (mut draft, target) = draft_for(output)?;
    draft.write_all(profile)?;
    draft.persist(target)?;
    Ok(())
}
