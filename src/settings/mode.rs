//! `-sprof-mode` and `-sprof-improvements`, resolved into the settings that the passes read.

use sprof_matching::repair::Scope;
use sprof_settings::{Improvements, Mode, Setting};

use super::forwarded::text_option;
use crate::llvm::options;

const MODE: &str = "sprof-mode";
const ADJUSTMENTS: &str = "sprof-improvements";

pub(super) fn register_options() {
    options::register_text(
        MODE,
        "exact|safe|improved",
        "Repeat LLVM's results exactly, repeat those that are safe (the default), or improve on them",
    );
    options::register_text(
        ADJUSTMENTS,
        "[no-]name,...",
        "Turn single improvements on or off, whatever the mode",
    );
}

/// Fails with a message for the user.
pub fn improvements() -> Result<Improvements, String> {
    let mode = match text(MODE).as_str() {
        "" => Mode::OF_PLUGIN,
        name => name.parse().map_err(|error| format!("-{MODE} {error}"))?,
    };
    let mut defaults = Improvements::of_mode(mode);
    if !options::switch("salvage-unused-profile", true) {
        defaults = defaults.with(Setting::MatchRenames, false);
    }
    defaults.adjusted(&text(ADJUSTMENTS)).map_err(|error| format!("-{ADJUSTMENTS} {error}"))
}

/// The kinds of change between the profiled build and this one that matching makes up for.
pub fn repairs(improvements: Improvements) -> Scope {
    Scope {
        copies: improvements[Setting::MatchCopies],
        split_code: improvements[Setting::MatchSplitCode],
        source_paths: improvements[Setting::MatchSourcePaths],
        source_names: improvements[Setting::MatchSourceNames],
        folded: improvements[Setting::MatchFolded],
        renames: improvements[Setting::MatchRenames],
        moves: improvements[Setting::AlignMovedCode],
        inlined_elsewhere: improvements[Setting::GatherInlinedSamples],
    }
}

fn text(option: &str) -> String {
    text_option(option).to_string_lossy().into_owned()
}
