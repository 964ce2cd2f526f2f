//! The list of all functions in the profiled binary, sampled or not.

use bytes::Bytes;
use memchr::memchr_iter;
use once_cell::sync::OnceCell;

use super::sections::Section;
use crate::Name;
use crate::error::{Error, Reason};
use crate::name_table::NameTable;

#[derive(Default)]
pub(crate) struct SymbolList {
    /// NUL-terminated names, one run for each section.
    runs: Vec<Bytes>,
    index: OnceCell<NameTable>,
}

impl SymbolList {
    /// Adds the first `cutoff` names of a section.
    pub(super) fn add(&mut self, section: &Section, cutoff: u64) -> Result<(), Error> {
        let data = &section.data;
        let mut ends = [0].into_iter().chain(memchr_iter(0, data).map(|nul| nul + 1));
        let cut = if cutoff < data.len() as u64 { ends.nth(cutoff as usize) } else { None };
        if cut.is_none() && data.last().is_some_and(|&last| last != 0) {
            let end = section.cursor_at(data.len() as u64)?;
            return Err(end.error(Reason::Malformed, "the last name has no end"));
        }
        self.runs.push(data.slice(..cut.unwrap_or(data.len())));
        Ok(())
    }

    pub fn is_present(&self) -> bool {
        !self.runs.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        self.runs.iter().flat_map(|run| run.split(|&byte| byte == 0)).filter(|it| !it.is_empty())
    }

    pub fn contains(&self, symbol: &[u8]) -> bool {
        self.index.get_or_init(|| self.build_index()).contains(Name::Text(symbol))
    }

    fn build_index(&self) -> NameTable {
        let mut names = NameTable::of_strings(self.runs.first().cloned().unwrap_or_default());
        for run in &self.runs {
            names.reserve(memchr_iter(0, run).count());
            let mut start = 0;
            for end in memchr_iter(0, run) {
                names.intern(Name::Text(&run[start..end]));
                start = end + 1;
            }
        }
        names
    }
}
