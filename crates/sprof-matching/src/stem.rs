//! The suffixes that compilers append to a symbol.

use bstr::ByteSlice;

const UNIQUE: &[u8] = b"__uniq";

/// These mark a whole copy of a function. A bare number is not among them, since it sets apart
/// two functions that only happen to share a name.
const COPY_MARKS: [&str; 9] = [
    "cfi",
    "llvm",
    "lto_priv",
    "isra",
    "constprop",
    "specialized",
    "memprof",
    "argelim",
    "argprom",
];

/// These mark a piece that was split off after the profile is applied, and kept its lines.
pub(crate) const PIECE_MARKS: [&str; 5] = ["resume", "destroy", "cleanup", "noalloc", "part"];

/// A symbol without the marks of a copy.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Stem<'a> {
    pub name: &'a [u8],
    /// The digits after `.__uniq.`, if any.
    pub path_hash: &'a [u8],
}

impl<'a> Stem<'a> {
    pub fn of(symbol: &'a [u8]) -> Self {
        Self::without(symbol, |mark| is_among(&COPY_MARKS, mark))
    }

    /// The function that `symbol` is a copy or a piece of.
    pub fn of_whole(symbol: &'a [u8]) -> Self {
        Self::without(symbol, |mark| is_among(&COPY_MARKS, mark) || is_among(&PIECE_MARKS, mark))
    }

    fn without(symbol: &'a [u8], is_cut: impl Fn(&[u8]) -> bool) -> Self {
        let mut stem = Self { name: symbol, path_hash: b"" };
        loop {
            let numbered = stem.name.rsplit_once_str(".").filter(|(_, last)| is_number(last));
            let (marked, number) = numbered.unwrap_or((stem.name, b""));
            match marked.rsplit_once_str(".") {
                Some((name, UNIQUE)) if !number.is_empty() => {
                    stem = Self { name, path_hash: number }
                }
                Some((name, mark)) if is_cut(mark) => stem.name = name,
                _ => return stem,
            }
        }
    }

    /// Whether a dot that is left belongs to the function's identity, as in an OpenMP region, a
    /// clone for one processor, or the path of a Rust trait's method.
    pub fn has_meaningful_dot(self) -> bool {
        self.name.split_str(".").skip(1).any(|part| !is_number(part))
    }

    /// The name in a C source, which clang mangles when it adds a hash.
    pub fn c_name(self) -> Option<&'a [u8]> {
        let rest = self.name.strip_prefix(b"_ZL").filter(|_| !self.path_hash.is_empty())?;
        split_identifier(rest).map(|(name, _)| name)
    }

    pub fn spell(self) -> Vec<u8> {
        match self.path_hash {
            [] => self.name.to_vec(),
            hash => [self.name, UNIQUE, hash].join(&b'.'),
        }
    }
}

/// What `symbol` may be called in a build that does not make the names of static functions unique.
pub fn plain_names(symbol: &[u8]) -> impl Iterator<Item = &[u8]> {
    let stem = Stem::of(symbol);
    [stem.name].into_iter().chain(stem.c_name())
}

/// How a build spells the static functions that have unique names in the profile.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) enum StaticNames {
    #[default]
    Unique,
    Mangled,
    AsInC,
}

impl StaticNames {
    /// Takes the other modules to have the flags and the language of the one with these symbols.
    pub fn like<'a>(mut symbols: impl Iterator<Item = &'a [u8]> + Clone) -> Self {
        if symbols.clone().any(|symbol| symbol.contains_str(UNIQUE)) {
            Self::Unique
        } else if symbols.any(|symbol| symbol.starts_with(b"_Z")) {
            Self::Mangled
        } else {
            Self::AsInC
        }
    }

    pub fn symbol(self, profiled: &[u8]) -> &[u8] {
        let stem = Stem::of(profiled);
        match self {
            _ if stem.path_hash.is_empty() => profiled,
            Self::Unique => profiled,
            Self::Mangled => stem.name,
            Self::AsInC => stem.c_name().unwrap_or(stem.name),
        }
    }
}

/// Splits off an identifier that is mangled as its length and its text.
pub(crate) fn split_identifier(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let (length, rest) = text.split_at(text.find_not_byteset(b"0123456789")?);
    rest.split_at_checked(length.to_str().ok()?.parse().ok()?)
}

fn is_among(marks: &[&str], mark: &[u8]) -> bool {
    marks.iter().any(|known| known.as_bytes() == mark)
}

fn is_number(text: &[u8]) -> bool {
    !text.is_empty() && text.iter().all(u8::is_ascii_digit)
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
        assert_eq!(stem("_ZN1a..b$GT$1fE.specialized.1"), "_ZN1a..b$GT$1fE");
        for piece in ["f.cold", "f.resume", "f.1", "f.llvm.3.cold.1"] {
            assert_eq!(stem(piece), piece);
        }
        assert_eq!(Stem::of_whole(b"f.__uniq.7.resume.llvm.3").spell(), b"f.__uniq.7");
    }

    #[test]
    fn a_dot_is_meaningful_unless_it_marks_a_copy_or_a_duplicate() {
        for symbol in ["f.omp_outlined.2", "f.avx2.0", "_ZN10$LT$a..B$GT$1fE"] {
            assert!(Stem::of(symbol.as_bytes()).has_meaningful_dot(), "{symbol}");
        }
        for symbol in ["f", "f.12", "f.cfi", "f.__uniq.1.llvm.2"] {
            assert!(!Stem::of(symbol.as_bytes()).has_meaningful_dot(), "{symbol}");
        }
    }
}
