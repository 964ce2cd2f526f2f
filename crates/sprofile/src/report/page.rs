//! The self-contained page.
//!
//! Text from the user reaches it only as JSON, which its script puts into text nodes.

mod data;

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use sprof_report::sums::summary::Summary;

pub use self::data::Gain;
use crate::terminal;

/// Every page has this within its first bytes.
const TITLE: &str = "<title>sprof report</title>";
const LONGEST_OPENING: u64 = 400;

/// Each file uses only those before it.
const SCRIPT: &str = concat!(
    include_str!("page/dom.js"),
    include_str!("page/figures.js"),
    include_str!("page/names.js"),
    include_str!("page/address.js"),
    include_str!("page/treemap.js"),
    include_str!("page/map.js"),
    include_str!("page/advice.js"),
    include_str!("page/list.js"),
    include_str!("page/overview.js"),
    include_str!("page/lines.js"),
    include_str!("page/calls.js"),
    include_str!("page/details.js"),
    include_str!("page/main.js"),
);

/// Whether a page may be written there without harm to a file of the user's.
pub fn may_replace(path: &Path) -> bool {
    let mut start = String::new();
    let read = |file: File| file.take(LONGEST_OPENING).read_to_string(&mut start);
    !path.is_file()
        || (File::open(path).and_then(read).is_ok() && (start.is_empty() || start.contains(TITLE)))
}

pub fn write(summary: &Summary, gains: &[Gain], path: &Path) -> Result<()> {
    ensure!(
        may_replace(path),
        "{} is not a page of sprof's, so it is left as it is: give the page another name",
        path.display()
    );
    let _spinner = terminal::spinner("Writing the page");
    // In JSON a `<` occurs only inside strings. Without any, nothing can end the element.
    let data = serde_json::to_string(&data::of(summary, gains))?.replace('<', "\\u003c");
    let html = format!(
        include_str!("page/page.html"),
        style = include_str!("page/page.css"),
        script = SCRIPT,
        data = data,
    );
    let save = || {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        sprof_files::write_atomically(path, |file| file.write_all(html.as_bytes()))
    };
    save().with_context(|| format!("cannot write {}", path.display()))
}
