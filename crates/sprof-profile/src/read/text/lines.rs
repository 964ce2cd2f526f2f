//! Cuts a stream into blocks of lines, holding little of it at a time.

use std::io::Read;

use memchr::{memchr, memrchr};

use crate::read::check_size;
use crate::{Error, limits};

/// Small enough to stay in the processor's cache.
const READ_SIZE: usize = 128 << 10;

pub(super) struct Blocks<R> {
    input: R,
    buffer: Vec<u8>,
    /// How much of the buffer the latest block covered.
    handed_out: usize,
    size: u64,
    ended_in_newline: bool,
}

impl<R: Read> Blocks<R> {
    pub fn new(input: R) -> Self {
        let buffer = Vec::with_capacity(2 * READ_SIZE);
        Self { input, buffer, handed_out: 0, size: 0, ended_in_newline: true }
    }

    /// Some whole lines. Only the last line of the input may lack its line feed.
    pub fn next(&mut self) -> Result<Option<&[u8]>, Error> {
        self.buffer.drain(..std::mem::take(&mut self.handed_out));
        let end = loop {
            let start = self.buffer.len();
            if start > limits::LINE_LENGTH {
                return Err(Error::past_limit("bytes in one line", limits::LINE_LENGTH as u64));
            }
            let mut part = self.input.by_ref().take(READ_SIZE as u64);
            self.size += part.read_to_end(&mut self.buffer).map_err(Error::system)? as u64;
            check_size(self.size)?;

            let fresh = &self.buffer[start..];
            match memrchr(b'\n', fresh) {
                Some(newline) => break start + newline + 1,
                None if self.buffer.is_empty() => return Ok(None),
                // A NUL is an error, so the rest of its line need not be waited for.
                None if fresh.is_empty() || memchr(0, fresh).is_some() => {
                    self.ended_in_newline = false;
                    break self.buffer.len();
                }
                None => {}
            }
        };
        self.handed_out = end;
        Ok(Some(&self.buffer[..end]))
    }

    pub fn ended_in_newline(&self) -> bool {
        self.ended_in_newline
    }
}
