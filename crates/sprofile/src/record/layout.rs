//! `sprofile record --kind layout`: adds the layout of an optimized program to its profile.

use std::fs;
use std::path::Path;

use anyhow::{Context, ensure};
use sprof_record::Recording;
use sprof_symbolize::traffic;
use sprof_writer::Note;

use crate::output::warn;
use crate::terminal::{self, DIM};

/// Blocks without samples are split off, which would hurt if the recording had missed much of the
/// work. Faster code gives fewer samples, but not so many times fewer than the profile has.
const LARGEST_SHORTFALL: u64 = 3;
/// So many samples are enough, however long the profile was recorded.
const AMPLE_SAMPLES: u64 = 300;

/// The profile that the program was built with.
pub struct Base<'a> {
    path: &'a Path,
    contents: Vec<u8>,
}

impl<'a> Base<'a> {
    pub fn read(path: &'a Path) -> anyhow::Result<Self> {
        let advice = "a layout is added to the profile that the program was built with";
        ensure!(path.is_file(), "there is no profile {path:?}; {advice}");
        let contents = fs::read(path).with_context(|| format!("cannot read {path:?}"))?;
        ensure!(
            sprof_profile::raw_sections(&contents).is_some(),
            "{path:?} cannot hold a layout; convert it with `sprofile merge --format extbinary`, \
             and build the program with the result"
        );
        Ok(Self { path, contents })
    }

    /// Leaves the profile as it is, with a warning, unless the recording is good.
    pub fn add_layout(self, recording: &Recording) -> anyhow::Result<()> {
        let path = self.path;
        if let Some(fault) = self.fault_of(recording) {
            warn(&format!("{fault}, so {path:?} gets no new layout"));
            return Ok(());
        }
        let layouts = traffic::measure(&recording.counts, &recording.binaries).layouts();
        let contents = sprof_writer::replace_layouts(&self.contents, &layouts);
        let contents = contents.expect("its sections were read before");
        sprof_files::write_atomically(path, |out| out.write_all(&contents))
            .with_context(|| format!("cannot write {path:?}"))?;
        let functions = layouts.len();
        terminal::remark(DIM, "note", &format!("{path:?} has the layout of {functions} functions"));
        Ok(())
    }

    fn fault_of(&self, recording: &Recording) -> Option<String> {
        let (samples, earlier) = (recording.counts.samples, Note::of_file(&self.contents));
        let needed = earlier.map_or(AMPLE_SAMPLES, |note| note.samples / LARGEST_SHORTFALL);
        if let Some(status) = recording.ending.failure() {
            Some(format!("the program failed ({status})"))
        } else if samples == 0 {
            Some("no sample fell in code that LLVM 21 or later built with label-blocks".into())
        } else if samples < needed.min(AMPLE_SAMPLES) {
            Some(format!("the run gave only {samples} samples"))
        } else {
            None
        }
    }
}
