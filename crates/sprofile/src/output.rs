//! The profile that `record` and `merge` write.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use clap::ValueEnum;
use sprof_writer::{Draft, Format, Note, Spelling};

use crate::profiles;
use crate::terminal::{self, DOUBTFUL};

#[derive(clap::Args)]
pub struct Output {
    /// Where to write the profile
    #[arg(short = 'o', long = "output", id = "output", value_name = "FILE")]
    pub path: PathBuf,

    /// The profile's format [default: text, unless the profile has MD5 hashes for names]
    #[arg(long, value_enum)]
    format: Option<FormatArg>,
}

#[derive(Clone, Copy, ValueEnum)]
enum FormatArg {
    Text,
    /// Smaller, and quicker for the compiler to load
    Extbinary,
}

impl Output {
    /// Finds a bad path before a long recording does.
    pub fn check(&self) -> anyhow::Result<()> {
        let path = &self.path;
        if path.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/") {
            bail!("{path:?} is a folder; give the name of the profile's file");
        }
        check_is_replaceable(path)?;
        // A device or a pipe is written to where it is.
        if path.is_file() || !path.exists() {
            let target = path.canonicalize().or_else(|_| std::path::absolute(path))?;
            tempfile::tempfile_in(target.parent().unwrap_or(&target))
                .with_context(|| format!("cannot write {path:?}"))?;
        }
        Ok(())
    }

    /// Writes to `path`, which may differ from the one that the user gave.
    pub fn write(&self, path: &Path, draft: &Draft, note: Option<&Note>) -> anyhow::Result<()> {
        let contents = sprof_writer::encode(draft, note, self.format(draft))?;
        sprof_files::write_atomically(path, |out| out.write_all(&contents))
            .with_context(|| format!("cannot write {path:?}"))?;
        if draft.excess() > 1 {
            warn(
                "the largest counts pass the 32 bits at which LLVM's pass and sprof's exact mode \
                 cut weights off; for those, scale the profile down with `sprofile merge --fit`",
            );
        }
        Ok(())
    }

    pub fn format(&self, draft: &Draft) -> Format {
        match self.format {
            Some(FormatArg::Text) => Format::Text,
            Some(FormatArg::Extbinary) => Format::ExtensibleBinary,
            None if draft.spelling == Spelling::Symbols => Format::Text,
            None => Format::ExtensibleBinary,
        }
    }
}

/// To a compiler, `-o` names the program, and a shell's completion may name a source. Neither may be
/// replaced with a profile. A profile may be, even a damaged one if its name says what it is.
pub fn check_is_replaceable(path: &Path) -> anyhow::Result<()> {
    let mut start = Vec::new();
    if !path.is_file() || File::open(path)?.take(4).read_to_end(&mut start)? == 0 {
        return Ok(());
    }
    if start == b"\x7fELF" {
        bail!("{path:?} is a program or an object; give the profile another name");
    }
    let is_named_so = path.extension().is_some_and(|it| it == "prof" || it == "afdo");
    if !is_named_so && profiles::open(path).is_err() {
        bail!("{path:?} is not a profile, so it is left as it is; give the profile another name");
    }
    Ok(())
}

pub fn warn(message: &str) {
    terminal::remark(DOUBTFUL, "warning", message);
}
