//! `sprofile record`: run a program, or attach to one, and write its profile.

mod args;
mod layout;
mod summary;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use sprof_record::{Progress, Recorder, Recording};
use sprof_symbolize::{Kind, Profile, Symbolizer, Warning};

use crate::output::warn;
use crate::terminal::{self, DIM};
pub use args::Args;
use layout::Base;

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let options = args.options();
    let (kind, debug_folders) = (options.kind, options.debug_folders);
    let recorder = Recorder::new(options)?;
    let symbolizer = Symbolizer::new(kind, debug_folders, args.profgen.as_deref())?;
    check_not_among(&args.output.path, args.binary.iter().chain([&recorder.executable]))?;
    args.output.check()?;
    let base = (kind == Some(Kind::Layout)).then(|| Base::read(&args.output.path)).transpose()?;
    if let Some(folder) = &args.unsymbolized {
        fs::create_dir_all(folder).with_context(|| format!("cannot create {folder:?}"))?;
    }

    let bar = progress_bar();
    let recording = recorder.record(|progress| show(progress, &bar))?;
    drop(bar);

    match base {
        Some(base) => base.add_layout(&recording)?,
        None => save(&args, &symbolizer, &recording)?,
    }
    if recording.ending.runs_on() {
        terminal::remark(DIM, "note", "the recording is over, and the program runs on");
    }
    Ok(recording.ending.follow())
}

/// Has no thread of its own, which would take the signals that are meant for the program.
fn progress_bar() -> ProgressBar {
    let style = ProgressStyle::with_template("Recording: {human_pos} samples in {elapsed}");
    ProgressBar::with_draw_target(None, ProgressDrawTarget::stderr_with_hz(2))
        .with_style(style.expect("the template is valid"))
        .with_finish(ProgressFinish::AndClear)
}

fn show(progress: Progress, bar: &ProgressBar) {
    let note = match progress {
        Progress::Sampled(samples) => return bar.set_position(samples),
        Progress::FollowingDaemon(id) => {
            format!(
                "following the daemon {id} until it ends, or until Ctrl-C, which leaves it running"
            )
        }
        Progress::LeavingChild(id) => {
            format!(
                "process {id} outlives the program, and runs on; --duration would record it too"
            )
        }
    };
    bar.suspend(|| terminal::remark(DIM, "note", &note));
}

fn check_not_among<'a>(
    output: &Path,
    binaries: impl Iterator<Item = &'a PathBuf>,
) -> anyhow::Result<()> {
    let mut binaries = binaries.filter_map(|binary| binary.canonicalize().ok());
    if output.canonicalize().is_ok_and(|output| binaries.any(|binary| binary == output)) {
        bail!("{output:?} is the binary to profile; give the profile another name");
    }
    Ok(())
}

fn save(args: &Args, symbolizer: &Symbolizer, recording: &Recording) -> anyhow::Result<()> {
    let spinner = terminal::spinner("Symbolizing");
    let profile = symbolizer.run(&recording.counts, &recording.binaries);
    drop(spinner);
    if profile.draft.functions.is_empty() {
        return explain_nothing(recording, &profile);
    }
    let mut path = args.output.path.clone();
    if let Some(status) = recording.ending.failure().filter(|_| path.is_file()) {
        warn(&format!("the program failed ({status}), so {path:?} is left as it was"));
        path.as_mut_os_string().push(".failed");
    }
    args.output.write(&path, &profile.draft, Some(&profile.note))?;
    summary::announce(&path, recording, &profile);
    if !args.brief {
        summary::list_left_out(&profile);
    }
    let is_told = |it: &&Warning| !(args.brief && matches!(it, Warning::Undescribed { .. }));
    profile.warnings.iter().filter(is_told).for_each(|warning| warn(&warning.to_string()));
    summary::tell_of_limits(recording, &profile);
    if let Some((path, journal)) = args.journal.as_ref().zip(recording.journal.as_ref()) {
        sprof_files::write_atomically(path, |out| Ok(serde_json::to_writer(out, journal)?))
            .with_context(|| format!("cannot write {path:?}"))?;
    }
    args.unsymbolized.iter().try_for_each(|folder| save_unsymbolized(folder, recording))
}

/// It is an error if no other run of these binaries could give a profile either.
fn explain_nothing(recording: &Recording, profile: &Profile) -> anyhow::Result<()> {
    summary::list_left_out(profile);
    summary::tell_of_limits(recording, profile);
    if let Some(cause) = &profile.obstacle
        && recording.ending.failure().is_none()
    {
        bail!("no profile was written: {cause}");
    }
    profile.warnings.iter().for_each(|warning| warn(&warning.to_string()));
    warn(
        "no profile was written, as no sample fell in code that has line tables or probes; \
         give the program more work, and check any --binary, --delay and --duration",
    );
    Ok(())
}

fn save_unsymbolized(folder: &Path, recording: &Recording) -> anyhow::Result<()> {
    let mut taken = BTreeSet::new();
    for (id, entry) in recording.binaries.iter().filter(|(_, entry)| entry.binary.is_ok()) {
        let mut path = folder.join(entry.path.file_name().unwrap_or_default());
        path.as_mut_os_string().push(".counts");
        // Binaries in different folders may have one name.
        while !taken.insert(path.clone()) {
            path.as_mut_os_string().push("+");
        }
        sprof_files::write_atomically(&path, |out| recording.counts.write_unsymbolized(id, out))
            .with_context(|| format!("cannot write {path:?}"))?;
    }
    Ok(())
}
