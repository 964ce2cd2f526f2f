//! How a profile was recorded.
//!
//! A note is a few lines, each of which names its kind and version. They are comments at the end
//! of a text profile, and the contents of sprof's own section in a binary one. LLVM skips both. A
//! reader skips the lines that it does not know, so new kinds of data can join them.

use std::collections::BTreeSet;
use std::path::Path;
use std::{fmt, fs};

use sprof_profile::Hints;

use crate::coverage::Coverage;

const RECORDING: &str = "# sprof.recording.v1 ";
/// Each such line has one part of the coverage, as JSON.
const COVERAGE: &str = "# sprof.coverage.v1 ";

/// A binary that a profile has samples of.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Build {
    pub file_name: String,
    /// Of its machine code.
    pub digest: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Note {
    pub samples: u64,
    /// The share of the counts that may be in the wrong place, for reasons that vary between runs.
    pub sampling_error: f64,
    /// How many executions a count of 1 stands for.
    pub unit: u64,
    pub builds: BTreeSet<Build>,
    /// It is empty if the profile does not tell.
    pub coverage: Coverage,
    pub hints: Hints,
}

impl Build {
    pub fn new(path: &Path, digest: u32) -> Self {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_special = |it: char| !it.is_ascii_alphanumeric() && !".+-".contains(it);
        Self { file_name: name.replace(is_special, "_"), digest }
    }
}

impl Note {
    /// With this error from chance, two recordings of one workload overlap by about 93%.
    pub const GOOD_ERROR: f64 = 0.05;

    /// Returns nothing for a profile from another tool.
    pub fn read(path: &Path) -> Option<Self> {
        // Opening a pipe a second time could wait for ever.
        Self::of_file(&path.is_file().then(|| fs::read(path).ok())??)
    }

    /// Takes the contents of a profile. A binary one may also have its note after the sections.
    pub fn of_file(contents: &[u8]) -> Option<Self> {
        let lines = sprof_profile::own_section(contents).unwrap_or(contents).trim_ascii_end();
        let comments = lines.rsplit(|&byte| byte == b'\n').map_while(|line| {
            str::from_utf8(line.trim_ascii()).ok().filter(|it| it.is_empty() || it.starts_with('#'))
        });
        let of_kind = |start| comments.clone().filter_map(move |line| line.strip_prefix(start));
        let parts = of_kind(COVERAGE).filter_map(|json| serde_json::from_str(json).ok());
        let hints = Hints::parse(comments.clone().map(str::as_bytes));
        Some(Self {
            coverage: Coverage::new(parts),
            hints,
            ..Self::parse(of_kind(RECORDING).next()?)?
        })
    }

    fn parse(fields: &str) -> Option<Self> {
        let fields = fields.split(' ').filter_map(|field| field.split_once('='));
        let all = |key| fields.clone().filter(move |field| field.0 == key).map(|field| field.1);
        let build = |value: &str| {
            let (name, digest) = value.split_once('/')?;
            Some(Build::new(name.as_ref(), u32::from_str_radix(digest, 16).ok()?))
        };
        Some(Self {
            samples: all("samples").next()?.parse().ok()?,
            sampling_error: all("error")
                .next()?
                .parse()
                .ok()
                .filter(|it| (0.0..=1.0).contains(it))?,
            unit: all("unit").next()?.parse().ok().filter(|&unit| unit > 0)?,
            builds: all("build").map(build).collect::<Option<_>>()?,
            coverage: Coverage::default(),
            hints: Hints::default(),
        })
    }

    /// The note of a sum of recordings, each given with the total that it contributes.
    pub fn of_sum(parts: &[(&Self, f64)]) -> Self {
        let total: f64 = parts.iter().map(|(_, total)| total).sum();
        // The errors are independent, so they partly cancel.
        let errors = parts.iter().map(|(note, total)| note.sampling_error * total);
        let mut hints = Hints::default();
        parts.iter().for_each(|(note, _)| hints.add(&note.hints));
        Self {
            samples: parts.iter().map(|(note, _)| note.samples).fold(0, u64::saturating_add),
            sampling_error: errors.fold(0.0, f64::hypot) / total.max(1.0),
            unit: 1,
            builds: parts.iter().flat_map(|(note, _)| note.builds.clone()).collect(),
            coverage: Coverage::of_sum(parts.iter().map(|(note, _)| &note.coverage)),
            hints,
        }
    }

    /// The name of a binary that both recordings have, but in no common build.
    pub fn rebuilt_since(&self, other: &Self) -> Option<&str> {
        let has_name =
            |build: &&Build| other.builds.iter().any(|it| it.file_name == build.file_name);
        let is_shared =
            |name: &str| self.builds.intersection(&other.builds).any(|it| it.file_name == name);
        self.builds
            .iter()
            .filter(has_name)
            .map(|it| it.file_name.as_str())
            .find(|name| !is_shared(name))
    }

    /// The share by which two recordings of one workload are expected to miss a full overlap.
    pub fn expected_difference(&self, other: &Self) -> f64 {
        self.sampling_error.hypot(other.sampling_error).min(1.0)
    }
}

impl fmt::Display for Note {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { samples, sampling_error, unit, builds, coverage, hints } = self;
        write!(out, "{hints}")?;
        for part in coverage.parts() {
            writeln!(out, "{COVERAGE}{}", serde_json::to_string(part).map_err(|_| fmt::Error)?)?;
        }
        write!(out, "{RECORDING}samples={samples} error={sampling_error:.4} unit={unit}")?;
        builds.iter().try_for_each(|it| write!(out, " build={}/{:08x}", it.file_name, it.digest))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const VERSION_1: &str =
        "# sprof.recording.v1 samples=900 error=0.0800 unit=1 build=my_app/00c0ffee";

    fn read(text: &str) -> Option<Note> {
        Note::of_file(text.as_bytes())
    }

    #[test]
    fn version_1_reads_as_it_is_written() {
        let builds = [Build::new("bin/my app".as_ref(), 0xc0ffee)].into();
        let (coverage, hints) = Default::default();
        let note = Note { samples: 900, sampling_error: 0.08, unit: 1, builds, coverage, hints };
        assert_eq!(note.to_string(), VERSION_1);
        assert_eq!(read(VERSION_1), Some(note));
        assert_eq!(read(&VERSION_1.replace("0.0800", "NaN")), None);
    }

    #[test]
    fn four_times_the_samples_halve_the_error() {
        let note = read(VERSION_1).unwrap();
        let sum = Note::of_sum(&[(&note, 1e6); 4]);
        assert_eq!(sum.samples, 3600);
        assert!((sum.sampling_error - 0.04).abs() < 1e-9);
    }
}
