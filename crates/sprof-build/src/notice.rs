//! What the driver has to tell the user on its way. Its caller does the printing.

use std::env;
use std::path::Path;

const MAX_LISTED_FILES: usize = 8;

pub enum Notice {
    Note(String),
    Warning(String),
}

pub type Notify = fn(Notice);

/// A path within the current folder is shown relative to that.
pub fn shown(path: &Path) -> &Path {
    env::current_dir().ok().and_then(|here| path.strip_prefix(here).ok()).unwrap_or(path)
}

/// Starts a new line for each file, so that it can follow a colon.
pub fn list_of_files(files: impl IntoIterator<Item = impl AsRef<Path>>) -> String {
    let line = |file: &Path| format!("\n  {}", shown(file).display());
    let mut lines = Vec::from_iter(files.into_iter().map(|file| line(file.as_ref())));
    if lines.len() > MAX_LISTED_FILES + 1 {
        let rest = lines.split_off(MAX_LISTED_FILES).len();
        lines.push(format!("\n  and {rest} more"));
    }
    lines.concat()
}
