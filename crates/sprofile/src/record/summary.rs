//! What `sprofile record` says of a recording.

use std::path::Path;

use sprof_record::Recording;
use sprof_symbolize::{Kind, LeftOut, Profile};
use sprof_writer::{Note, Status};

use crate::output::warn;
use crate::terminal::{self, DIM, GOOD, counted};

/// A binary with a smaller share of the time is left out without a word.
const NOTABLE_SHARE: f64 = 0.01;
/// Traces that are cut short misplace about a tenth of their counts, so fewer matter little.
const NOTABLE_CUT_SHARE: f64 = 0.2;
const NOTABLE_UNSTOPPED_SHARE: f64 = 0.05;
const MAX_LISTED: usize = 8;

pub fn announce(output: &Path, recording: &Recording, profile: &Profile) {
    let kind = match profile.kind {
        Kind::Line => "line-based",
        Kind::Probe => "probe-based",
        Kind::ContextSensitive => "context-sensitive",
        Kind::Preinlined => "pre-inlined",
        Kind::Layout => "layout",
    };
    let (seconds, error) = (recording.duration.as_secs_f64(), profile.note.sampling_error);
    let summary = format!(
        "{} ({kind}) from {} in {seconds:.2} s, at {:.2} ms each; the sampling error is {:.1}%",
        output.display(),
        counted(profile.note.samples, "sample"),
        recording.cost.as_secs_f64() * 1e3 / profile.note.samples as f64,
        100.0 * error,
    );
    terminal::remark(GOOD, "recorded", &summary);
    if profile.note.builds.len() > 1 {
        let names = profile.note.builds.iter().map(|build| build.file_name.as_str());
        let mut names = Vec::from_iter(names.take(MAX_LISTED));
        names.extend((profile.note.builds.len() > MAX_LISTED).then_some("and others"));
        terminal::remark(DIM, "profiled", &names.join(", "));
    }
    let factor = (recording.counts.chance_error / Note::GOOD_ERROR).powi(2);
    if factor > 1.0 {
        // Rounding down could ask for 1.0 times as many.
        let factor = (10.0 * factor).ceil() / 10.0;
        warn(&format!(
            "these are too few samples for a good profile, which takes about {factor:.1} times as \
             many, from a longer run ({:.0} s) or a higher --slowdown",
            (seconds * factor).ceil(),
        ));
    }
}

/// Names the code that took a notable share of the time, and is not in the profile.
pub fn list_left_out(profile: &Profile) {
    let notable = profile.left_out.iter().filter(|it| it.share >= NOTABLE_SHARE);
    for LeftOut { binary, share } in notable.take(MAX_LISTED) {
        let code = match binary {
            Some((path, reason)) => format!("{path:?}, which {reason}"),
            None => "code that the program generates".to_owned(),
        };
        let part = if *share > 0.5 { "most of the time" } else { "time" };
        terminal::remark(DIM, "left out", &format!("{part} ({:.0}%) in {code}", 100.0 * share));
    }
}

/// Tells what has kept the recording from being as good as it can be.
pub fn tell_of_limits(recording: &Recording, profile: &Profile) {
    let unstopped = profile.note.coverage.share(Status::NotStopped).unwrap_or(0.0);
    if unstopped >= NOTABLE_UNSTOPPED_SHARE {
        warn(&format!(
            "{:.0}% of the time has no samples, as its threads could not be stopped without a \
             risk to them, or have another tracer or user",
            100.0 * unstopped
        ));
    }
    if recording.cut_share >= NOTABLE_CUT_SHARE {
        let note = format!(
            "{:.0}% of the samples ended early, at a system call that may wait or at an \
             instruction that cannot be replayed; the code just after those is counted too low. \
             That is normal for a server, and the profile can be used all the same",
            100.0 * recording.cut_share
        );
        terminal::remark(DIM, "note", &note);
    }
    if !recording.had_alarms {
        let note = "this system forbids perf_event_open, so threads were stopped at the \
                    scheduler's ticks, which gives fewer samples, and none of a process with a \
                    blocking socket or pipe, or a seccomp filter; to allow it, set the sysctl \
                    kernel.perf_event_paranoid=2, or give Docker --cap-add=PERFMON";
        terminal::remark(DIM, "note", note);
    }
}
