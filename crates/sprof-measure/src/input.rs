//! Gives every run the same standard input, or notices that a run wanted one.

use std::fs::File;
use std::io::{self, PipeReader, Read, Seek, SeekFrom, Write};
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::process::Command;
use std::{error, fmt};

/// What the runs read as their standard input.
pub enum Input {
    /// Each run reads this file anew, from this offset.
    File(PathBuf, u64),
    /// There is nothing that can be read twice, so a run that reads is an error.
    Missing,
}

/// The error of a command that reads its standard input when that is [`Input::Missing`].
#[derive(Debug)]
pub struct MissingInput;

impl fmt::Display for MissingInput {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("it reads standard input, which can be repeated only if it is a file")
    }
}

impl error::Error for MissingInput {}

impl Input {
    /// What is left, at this moment, of this process's own standard input.
    pub fn inherited() -> Self {
        let offset = || {
            let mut file = File::from(io::stdin().as_fd().try_clone_to_owned().ok()?);
            file.metadata().ok().filter(|it| it.is_file())?;
            file.stream_position().ok()
        };
        offset().map_or(Self::Missing, |offset| Self::File("/proc/self/fd/0".into(), offset))
    }

    /// Lets the next child that inherits standard input read it from the same place again.
    pub fn rewind(&self) -> io::Result<()> {
        let Self::File(_, offset) = *self else { return Ok(()) };
        File::from(io::stdin().as_fd().try_clone_to_owned()?)
            .seek(SeekFrom::Start(offset))
            .map(drop)
    }

    pub(crate) fn feed(&self, command: &mut Command) -> io::Result<Option<Marker>> {
        let Self::File(path, offset) = self else { return Marker::give_to(command).map(Some) };
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(*offset))?;
        command.stdin(file);
        Ok(None)
    }
}

/// A pipe that holds one byte. Reading from an empty input would leave no trace.
pub(crate) struct Marker(PipeReader);

impl Marker {
    fn give_to(command: &mut Command) -> io::Result<Self> {
        let (reader, mut writer) = io::pipe()?;
        // No prompt takes this byte for consent, as it might a line break.
        writer.write_all(b"\0")?;
        command.stdin(reader.try_clone()?);
        Ok(Self(reader))
    }

    pub fn require_unread(mut self) -> Result<(), MissingInput> {
        self.0.read_exact(&mut [0]).map_err(|_| MissingInput)
    }
}
