//! What the profiled build and the optimized one must agree on, for samples to find their code.

use std::fmt;
use std::path::Path;

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use sprof_profile::{Format, ProfileFile, ReadOptions};

/// LLVM cannot encode a larger discriminator, except as a flow-sensitive one.
const MAX_BASE_DISCRIMINATOR: u32 = 0xfff;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum Kind {
    /// Source lines
    #[default]
    Line,
    /// Pseudo probes, which bear edits better. Context-sensitive profiles use them too
    Probe,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Line => "line",
            Self::Probe => "probe",
        })
    }
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum Names {
    /// As in the source. Static functions of one name share their samples
    #[default]
    Plain,
    /// With a hash of the source path. clang then refuses an alias of a static function
    Unique,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum Discriminators {
    #[default]
    Base,
    FlowSensitive,
    /// Flow-sensitive, in a format that has no way to say so to LLVM.
    UndeclaredFlowSensitive,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Fit {
    pub kind: Kind,
    /// Those of static functions.
    pub names: Names,
    pub discriminators: Discriminators,
}

impl Fit {
    /// Tells from a profile how its program was built, and refuses another kind than was `asked` for.
    pub fn of_profile(path: &Path, asked: Option<Kind>) -> anyhow::Result<Self> {
        let file = open(path)?;
        let kind = if file.traits().probe_based { Kind::Probe } else { Kind::Line };
        ensure!(
            asked.is_none_or(|asked| asked == kind),
            "{} is a profile of the kind '{kind}': ask for that kind, or for none",
            path.display()
        );
        Ok(Self {
            kind,
            names: if has_unique_names(&file) { Names::Unique } else { Names::Plain },
            discriminators: discriminators(&file).with_context(|| path.display().to_string())?,
        })
    }
}

pub(super) fn open(profile: &Path) -> anyhow::Result<ProfileFile> {
    ProfileFile::open(profile, &ReadOptions::default())
        .with_context(|| profile.display().to_string())
}

fn has_unique_names(file: &ProfileFile) -> bool {
    if file.traits().md5 {
        return file.traits().keeps_uniq_suffix;
    }
    let suffix = memchr::memmem::Finder::new(".__uniq.");
    file.names().filter_map(|name| name.text()).any(|name| suffix.find(name).is_some())
}

fn discriminators(file: &ProfileFile) -> anyhow::Result<Discriminators> {
    if file.traits().flow_sensitive {
        return Ok(Discriminators::FlowSensitive);
    }
    if !matches!(file.format(), Format::Text | Format::RawBinary) {
        return Ok(Discriminators::Base);
    }
    let mut largest = 0;
    file.load_all()?.visit(|_, samples| {
        let found = samples.records().iter().map(|record| record.location.discriminator);
        largest = found.fold(largest, u32::max);
    });
    Ok(match largest {
        ..=MAX_BASE_DISCRIMINATOR => Discriminators::Base,
        _ => Discriminators::UndeclaredFlowSensitive,
    })
}
