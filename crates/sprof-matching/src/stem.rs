//! Symbols that differ only in what a compiler has appended.

use bstr::ByteSlice;

const UNIQUE: &[u8] = b"__uniq";

/// Parts that mark a whole copy of a function. Those that mark a piece of one, such as
/// `.cold` or `.resume`, are not among them. Nor is a bare number, which sets apart two
/// functions that only happen to share a name.
const COPY_MARKS: [&[u8]; 9] = [
    b"cfi",
    b"llvm",
    b"lto_priv",
    b"isra",
    b"constprop",
    b"specialized",
    b"memprof",
    b"argelim",
    b"argprom",
];

/// A symbol without the marks of a copy.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Stem<'a> {
    pub name: &'a [u8],
    /// The digits after `.__uniq.`, if any.
    pub path_hash: &'a [u8],
}

impl<'a> Stem<'a> {
    pub fn of(symbol: &'a [u8]) -> Self {
        Self::split(symbol).unwrap_or(Self { name: symbol, path_hash: b"" })
    }

    fn split(symbol: &'a [u8]) -> Option<Self> {
        let mut parts = symbol.split_str(".").peekable();
        let mut stem = Self { name: parts.next()?, path_hash: b"" };
        while let Some(mark) = parts.next() {
            let number = parts.next_if(|part| part.iter().all(u8::is_ascii_digit));
            match mark {
                UNIQUE => stem.path_hash = number?,
                _ if COPY_MARKS.contains(&mark) => {}
                _ => return None,
            }
        }
        Some(stem)
    }

    /// The name in a C source, which clang mangles when it adds a hash.
    pub fn c_name(self) -> Option<&'a [u8]> {
        let rest = self.name.strip_prefix(b"_ZL").filter(|_| !self.path_hash.is_empty())?;
        let (length, rest) = rest.split_at(rest.find_not_byteset(b"0123456789")?);
        rest.get(..length.to_str().ok()?.parse().ok()?)
    }

    pub fn spell(self) -> Vec<u8> {
        match self.path_hash {
            [] => self.name.to_vec(),
            hash => [self.name, UNIQUE, hash].join(&b'.'),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_marks_of_whole_copies_are_cut() {
        let stem = |symbol: &str| String::from_utf8(Stem::of(symbol.as_bytes()).spell()).unwrap();
        assert_eq!(stem("f.cfi"), "f");
        assert_eq!(stem("f.__uniq.12.cfi.llvm.34"), "f.__uniq.12");
        assert_eq!(stem("f.constprop.0.isra.1"), "f");
        for piece in ["f.cold", "f.resume", "f.1", "f.llvm.3.cold.1"] {
            assert_eq!(stem(piece), piece);
        }
    }
}
