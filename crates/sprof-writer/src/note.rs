//! The last line of a recorded profile, which tells how it was recorded.
//!
//! To LLVM it is a comment in a text profile, and lies outside the sections of a binary one.

use std::collections::BTreeSet;
use std::fmt;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

const START: &str = "# sprof.recording.v1 ";
/// How far from the end of a file its note may start.
const MAX_LENGTH: u64 = 1 << 20;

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
    /// The share of the counts that chance has put in the wrong place.
    pub sampling_error: f64,
    /// How many executions a count of 1 stands for.
    pub unit: u64,
    pub builds: BTreeSet<Build>,
}

impl Build {
    pub fn new(path: &Path, digest: u32) -> Self {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_special = |it: char| !it.is_ascii_alphanumeric() && !".+-".contains(it);
        Self { file_name: name.replace(is_special, "_"), digest }
    }
}

impl Note {
    /// With this sampling error, two recordings of one workload overlap by about 93%.
    pub const GOOD_ERROR: f64 = 0.05;

    /// Returns nothing for a profile from another tool.
    pub fn read(path: &Path) -> Option<Self> {
        // Opening a pipe a second time could wait for ever.
        let length = path.metadata().ok().filter(|metadata| metadata.is_file())?.len();
        let mut tail = vec![0; length.min(MAX_LENGTH) as usize];
        File::open(path).ok()?.read_exact_at(&mut tail, length.saturating_sub(MAX_LENGTH)).ok()?;
        let line = tail.trim_ascii_end().rsplit(|&byte| byte == b'\n').next()?;
        Self::parse(str::from_utf8(line).ok()?)
    }

    fn parse(line: &str) -> Option<Self> {
        let fields = line.strip_prefix(START)?.split(' ').filter_map(|field| field.split_once('='));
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
        })
    }

    /// The note of a sum of recordings, each given with the total that it contributes.
    pub fn of_sum(parts: &[(&Self, f64)]) -> Self {
        let total: f64 = parts.iter().map(|(_, total)| total).sum();
        // The errors are independent, so they partly cancel.
        let errors = parts.iter().map(|(note, total)| note.sampling_error * total);
        Self {
            samples: parts.iter().map(|(note, _)| note.samples).fold(0, u64::saturating_add),
            sampling_error: errors.fold(0.0, f64::hypot) / total.max(1.0),
            unit: 1,
            builds: parts.iter().flat_map(|(note, _)| note.builds.clone()).collect(),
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

    /// How many times as many samples would bring the sampling error down to `goal`.
    pub fn lengthening(&self, goal: f64) -> f64 {
        (self.sampling_error / goal).powi(2)
    }
}

impl fmt::Display for Note {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { samples, sampling_error, unit, builds } = self;
        write!(out, "{START}samples={samples} error={sampling_error:.4} unit={unit}")?;
        builds.iter().try_for_each(|it| write!(out, " build={}/{:08x}", it.file_name, it.digest))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const VERSION_1: &str =
        "# sprof.recording.v1 samples=900 error=0.0800 unit=1 build=my_app/00c0ffee";

    #[test]
    fn version_1_reads_as_it_is_written() {
        let builds = [Build::new("bin/my app".as_ref(), 0xc0ffee)].into();
        let note = Note { samples: 900, sampling_error: 0.08, unit: 1, builds };
        assert_eq!(note.to_string(), VERSION_1);
        assert_eq!(Note::parse(VERSION_1), Some(note));
        assert_eq!(Note::parse(&VERSION_1.replace("0.0800", "NaN")), None);
    }

    #[test]
    fn four_times_the_samples_halve_the_error() {
        let note = Note::parse(VERSION_1).unwrap();
        let sum = Note::of_sum(&[(&note, 1e6); 4]);
        assert_eq!(sum.samples, 3600);
        assert!((sum.sampling_error - 0.04).abs() < 1e-9);
        assert_eq!(note.lengthening(0.04), 4.0);
    }
}
