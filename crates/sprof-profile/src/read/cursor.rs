//! A position in binary data. All bounds checks of the binary readers are here.

use std::fmt::Display;

use memchr::memchr;

use crate::error::{Error, Reason};
use crate::limits;

/// What a cursor's data is, for error messages.
#[derive(Clone, Copy)]
pub(super) struct Region {
    pub name: &'static str,
    /// Where it starts in the file. `None` for decompressed data.
    pub file_offset: Option<usize>,
}

#[derive(Clone)]
pub(super) struct Cursor<'a> {
    rest: &'a [u8],
    size: usize,
    region: Region,
}

impl<'a> Cursor<'a> {
    pub fn new(data: &'a [u8], region: Region) -> Self {
        Self { rest: data, size: data.len(), region }
    }

    pub fn over_file(data: &'a [u8]) -> Self {
        Self::new(data, Region { name: "file", file_offset: Some(0) })
    }

    pub fn position(&self) -> usize {
        self.size - self.rest.len()
    }

    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    pub fn remaining(&self) -> usize {
        self.rest.len()
    }

    pub fn is_at_end(&self) -> bool {
        self.rest.is_empty()
    }

    /// An error at the current position.
    #[cold]
    pub fn error(&self, reason: Reason, cause: impl Display) -> Error {
        let (Region { name, file_offset }, position) = (self.region, self.position());
        let place = match file_offset {
            Some(0) => format!("at byte {position}"),
            Some(start) => format!("at byte {}, in the {name}", start + position),
            None => format!("at byte {position} of the decompressed {name}"),
        };
        Error::new(reason)
            .note(format!("{place}: {cause}"))
            .note("the file is truncated or damaged; copy or generate it again")
    }

    #[cold]
    fn ends_in(&self, what: &str) -> Error {
        self.error(Reason::Truncated, format!("the {} ends within {what}", self.region.name))
    }

    pub fn expect_end(&self) -> Result<(), Error> {
        match self.remaining() {
            0 => Ok(()),
            left => Err(self.error(Reason::Malformed, format!("{left} bytes are left over"))),
        }
    }

    pub fn bytes(&mut self, length: u64) -> Result<&'a [u8], Error> {
        let split = usize::try_from(length).ok().and_then(|at| self.rest.split_at_checked(at));
        let (bytes, rest) =
            split.ok_or_else(|| self.ends_in(&format!("a block of {length} bytes")))?;
        self.rest = rest;
        Ok(bytes)
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N], Error> {
        let (bytes, rest) =
            self.rest.split_first_chunk().ok_or_else(|| self.ends_in("a number"))?;
        self.rest = rest;
        Ok(*bytes)
    }

    pub fn u32_le(&mut self) -> Result<u32, Error> {
        self.array().map(u32::from_le_bytes)
    }

    pub fn u64_le(&mut self) -> Result<u64, Error> {
        self.array().map(u64::from_le_bytes)
    }

    /// A ULEB128 number.
    #[inline(always)]
    pub fn number(&mut self) -> Result<u64, Error> {
        if let [byte @ ..0x80, rest @ ..] = self.rest {
            self.rest = rest;
            return Ok(u64::from(*byte));
        }
        self.long_number()
    }

    #[inline]
    fn long_number(&mut self) -> Result<u64, Error> {
        let mut rest = self.rest;
        let number = leb128::read::unsigned(&mut rest).map_err(|error| self.bad_number(error))?;
        self.rest = rest;
        Ok(number)
    }

    #[cold]
    fn bad_number(&self, error: leb128::read::Error) -> Error {
        match error {
            leb128::read::Error::IoError(_) => self.ends_in("a number"),
            leb128::read::Error::Overflow => {
                self.error(Reason::Malformed, "a number has more than 64 bits")
            }
        }
        .reported()
    }

    /// A ULEB128 number that must fit 32 bits.
    #[inline]
    pub fn number32(&mut self) -> Result<u32, Error> {
        let number = self.number()?;
        u32::try_from(number).map_err(|_| {
            self.error(Reason::Malformed, format!("{number} does not fit 32 bits")).reported()
        })
    }

    /// The ULEB128 length of a list, checked so that room can be reserved for it.
    pub fn list_length(&mut self) -> Result<usize, Error> {
        let length = self.number()?;
        if length > self.remaining() as u64 {
            return Err(self.ends_in(&format!("a list of {length} entries")).reported());
        }
        if length > limits::ENTRIES as u64 {
            return Err(Error::past_limit("entries of one kind", limits::ENTRIES as u64));
        }
        Ok(length as usize)
    }

    /// A NUL-terminated string, without the NUL.
    #[inline]
    pub fn string(&mut self) -> Result<&'a [u8], Error> {
        let length = memchr(0, self.rest).ok_or_else(|| self.ends_in("a name").reported())?;
        let string = &self.rest[..length];
        self.rest = &self.rest[length + 1..];
        Ok(string)
    }
}
