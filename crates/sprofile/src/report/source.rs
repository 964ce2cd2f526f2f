//! The source files that reports point to, as far as they are still there.

use std::fs;
use std::time::SystemTime;

use rustc_hash::FxHashMap;

const LARGEST_FILE: u64 = 64 << 20;
const LONGEST_LINE: usize = 400;

pub struct SourceFile {
    lines: Vec<String>,
    /// It was saved after the build, so its lines may have moved.
    pub is_newer: bool,
}

impl SourceFile {
    fn read(path: &str, built: SystemTime) -> Option<Self> {
        let metadata =
            fs::metadata(path).ok().filter(|it| it.is_file() && it.len() <= LARGEST_FILE)?;
        let bytes = fs::read(path).ok()?;
        let text = String::from_utf8_lossy(sprof_files::strip_byte_order_mark(&bytes));
        Some(Self {
            lines: text.lines().map(|line| shortened(line.trim_end())).collect(),
            is_newer: metadata.modified().is_ok_and(|saved| saved > built),
        })
    }

    pub fn line(&self, number: u32) -> Option<&str> {
        self.lines.get(number.checked_sub(1)? as usize).map(String::as_str)
    }
}

/// Generated code can have megabytes on one line.
fn shortened(line: &str) -> String {
    match line.char_indices().nth(LONGEST_LINE) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line.to_owned(),
    }
}

/// Reads each file once.
pub struct Sources {
    built: SystemTime,
    files: FxHashMap<String, Option<SourceFile>>,
}

impl Sources {
    pub fn new(built: SystemTime) -> Self {
        Self { built, files: FxHashMap::default() }
    }

    pub fn get(&mut self, path: &str) -> Option<&SourceFile> {
        let file = self.files.entry(path.to_owned());
        file.or_insert_with(|| SourceFile::read(path, self.built)).as_ref()
    }
}
