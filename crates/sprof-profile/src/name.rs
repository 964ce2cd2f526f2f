//! Function names, as strings or as hashes.

use std::fmt;

use md5::{Digest, Md5};

/// The hash that stands for a name in MD5 profiles, probes and value profiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Guid(pub u64);

impl Guid {
    /// The first eight bytes of the name's MD5 digest, read little-endian.
    pub fn of(name: &[u8]) -> Guid {
        Guid(u128::from_le_bytes(Md5::digest(name).into()) as u64)
    }
}

/// A function's name as a profile spells it. Strings are ordered bytewise, hashes by value.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Name<'p> {
    Text(&'p [u8]),
    Hashed(Guid),
}

impl<'p> Name<'p> {
    /// Computes an MD5 digest unless the name is hashed already.
    pub fn guid(self) -> Guid {
        match self {
            Name::Text(text) => Guid::of(text),
            Name::Hashed(guid) => guid,
        }
    }

    pub fn text(self) -> Option<&'p [u8]> {
        match self {
            Name::Text(text) => Some(text),
            Name::Hashed(_) => None,
        }
    }
}

impl fmt::Display for Name<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Name::Text(text) => String::from_utf8_lossy(text).fmt(formatter),
            Name::Hashed(guid) => guid.0.fmt(formatter),
        }
    }
}

impl fmt::Debug for Name<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Name::Text(text) => write!(formatter, "\"{}\"", text.escape_ascii()),
            Name::Hashed(guid) => guid.fmt(formatter),
        }
    }
}
