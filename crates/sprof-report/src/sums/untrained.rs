//! Finds the parts of the project that have no counts, which a better training would run.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::figures::{counted, grouped, percent, share};
use crate::format::{Defined, SourceFile};

/// How many functions of a file are named.
const NAMED_FUNCTIONS: usize = 3;

/// The project's functions by file and first line. Many modules may compile the same one.
#[derive(Default)]
pub struct Inventory(BTreeMap<PathBuf, BTreeMap<u32, Defined>>);

/// Sizes are numbers of lines that have code.
#[derive(Serialize)]
pub struct Untrained {
    pub lines: u64,
    pub project_lines: u64,
    /// Those with untrained lines, the most first.
    pub files: Vec<File>,
}

#[derive(Serialize)]
pub struct File {
    /// Relative to the folder that holds all of the project's files.
    pub file: String,
    pub lines: u64,
    pub file_lines: u64,
    /// The largest of its functions without counts.
    pub functions: Vec<String>,
}

impl Inventory {
    pub fn add(&mut self, sources: Vec<SourceFile>) {
        for SourceFile { file, functions } in sources {
            let by_line = self.0.entry(path_clean::clean(file)).or_default();
            for new in functions {
                let known = by_line.entry(new.line).or_default();
                if new.size > known.size {
                    (known.name, known.size) = (new.name, new.size);
                }
                known.profiled_as.extend(new.profiled_as);
                known.profiled_as.sort();
                known.profiled_as.dedup();
            }
        }
    }

    /// Takes a test of the profile's names. Returns nothing if the reports list no source files.
    pub fn untrained(&self, has_counts: impl Fn(&str) -> bool) -> Option<Untrained> {
        let root = self.common_folder()?;
        let size = |it: &Defined| u64::from(it.size);
        let file = |(path, functions): (&PathBuf, &BTreeMap<_, Defined>)| {
            let mut untrained = Vec::from_iter(functions.values());
            untrained.retain(|it| !it.profiled_as.iter().any(|name| has_counts(name)));
            untrained.sort_by_key(|it| Reverse(it.size));
            let largest = untrained.iter().take(NAMED_FUNCTIONS);
            File {
                file: path.strip_prefix(root).unwrap_or(path).to_string_lossy().into_owned(),
                lines: untrained.iter().copied().map(size).sum(),
                file_lines: functions.values().map(size).sum(),
                functions: largest.map(|it| it.name.clone()).collect(),
            }
        };
        let mut files = Vec::from_iter(self.0.iter().map(file));
        let project_lines = files.iter().map(|it| it.file_lines).sum();
        files.retain(|it| it.lines > 0);
        files.sort_by_key(|it| Reverse(it.lines));
        Some(Untrained { lines: files.iter().map(|it| it.lines).sum(), project_lines, files })
    }

    fn common_folder(&self) -> Option<&Path> {
        let (first, last) = (self.0.keys().next()?, self.0.keys().next_back()?);
        let common = first.ancestors().skip(1).find(|folder| last.starts_with(folder));
        Some(common.unwrap_or(Path::new("")))
    }
}

impl Untrained {
    pub fn describe(&self) -> String {
        format!(
            "{} of the project's {} of code are in functions that the training never ran, or ran \
             too briefly to be sampled.",
            share(percent(self.lines, self.project_lines)),
            counted(self.project_lines, "line"),
        )
    }
}

impl File {
    pub fn describe(&self) -> String {
        let (all, functions) = (counted(self.file_lines, "line"), self.functions.join(", "));
        format!("{} of {all}, such as {functions}", grouped(self.lines))
    }
}
