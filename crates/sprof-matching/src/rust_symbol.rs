//! Rust's symbols, whose hashes change with a crate's version, features and dependencies.

use bstr::ByteSlice;

use crate::stem::{Stem, split_identifier};

/// In the order of their age.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mangling {
    Legacy,
    V0,
}

impl Mangling {
    pub fn of(symbol: &[u8]) -> Option<Self> {
        let symbol = Stem::of(symbol).name;
        let v0 = || v0_crates(symbol).next().map(|_| Self::V0);
        legacy_path(symbol).map(|_| Self::Legacy).or_else(v0)
    }
}

/// Whether a symbol names no crate but those of the standard library.
pub fn is_of_standard_library(symbol: &[u8]) -> bool {
    const STANDARD: [&[u8]; 4] = [b"core", b"alloc", b"std", b"__rustc"];
    let symbol = Stem::of(symbol).name;
    let crates = match legacy_path(symbol) {
        Some(path) => Vec::from_iter(legacy_crate(path)),
        None => v0_crates(symbol).map(|(name, _)| name).collect(),
    };
    !crates.is_empty() && crates.iter().all(|name| STANDARD.contains(name))
}

/// A trait's method begins with `<Type as Trait>`, and counts for the crate of its type.
fn legacy_crate(path: &[u8]) -> Option<&[u8]> {
    let (first, _) = split_identifier(path.strip_prefix(b"_ZN")?)?;
    first.strip_prefix(b"_$LT$").unwrap_or(first).split_str("..").next()
}

/// A symbol of the legacy mangling without its hash. All instances of a generic function share it.
pub(crate) fn legacy_path(symbol: &[u8]) -> Option<&[u8]> {
    const HASH_DIGITS: usize = 16;
    let rest = symbol.strip_suffix(b"E").filter(|_| symbol.starts_with(b"_ZN"))?;
    let (rest, hash) = rest.split_at(rest.len().checked_sub(HASH_DIGITS)?);
    rest.strip_suffix(b"17h").filter(|_| hash.iter().all(u8::is_ascii_hexdigit))
}

/// The path and the generic arguments in a symbol of the v0 mangling, without crates' hashes.
pub(crate) fn v0_path(symbol: &[u8]) -> Option<String> {
    let symbol = symbol.to_str().ok().filter(|symbol| symbol.starts_with("_R"))?;
    Some(format!("{:#}", rustc_demangle::try_demangle(symbol).ok()?))
}

/// The name and the hash of each crate that a symbol of the v0 mangling mentions.
pub(crate) fn v0_crates(symbol: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    const LONGEST_HASH: usize = 11;
    let symbol = symbol.strip_prefix(b"_R").unwrap_or_default();
    symbol.find_iter("Cs").filter_map(|start| {
        let (hash, rest) = symbol[start + 2..].split_once_str("_")?;
        let (name, after) = split_identifier(rest)?;
        // A name that begins with an underscore or a digit is set off by one more underscore.
        let name = match name.starts_with(b"_") {
            true => rest[rest.len() - after.len() - name.len() + 1..].get(..name.len())?,
            false => name,
        };
        (hash.len() <= LONGEST_HASH).then_some((name, hash))
    })
}

pub(crate) fn differ_only_in_hashes(left: &[u8], right: &[u8]) -> bool {
    match legacy_path(left) {
        Some(path) => legacy_path(right) == Some(path),
        None => v0_path(left).is_some_and(|path| v0_path(right) == Some(path)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hashes_are_found_in_both_manglings() {
        let roll = b"_RNvCs1a2b_4dice4roll";
        assert!(differ_only_in_hashes(roll, b"_RNvCsXyZ09_4dice4roll"));
        assert!(!differ_only_in_hashes(roll, b"_RNvCs1a2b_4dice4toss"));
        assert_eq!(Vec::from_iter(v0_crates(roll)), [(&b"dice"[..], &b"1a2b"[..])]);
        assert_eq!(legacy_path(b"_ZN4dice4roll17h0123456789abcdefE"), Some(&b"_ZN4dice4roll"[..]));
        assert_eq!(legacy_path(b"_ZN4dice4rollE"), None);
    }

    #[test]
    fn the_standard_library_is_told_in_both_manglings() {
        use Mangling::{Legacy, V0};
        for (symbol, mangling, is_standard) in [
            ("_RNvNtNtCs1_4core3str8converts9from_utf8", Some(V0), true),
            ("_RNvCs1_7___rustc11___rdl_alloc", Some(V0), true),
            ("_RINvNtCs1_4core3ptr4dropNtCs2_3app4DiceE", Some(V0), false),
            ("_ZN4core3str9from_utf817h0123456789abcdefE.llvm.12", Some(Legacy), true),
            ("_ZN26_$LT$std..A$u20$as$u20$B$GT$1f17h0123456789abcdefE", Some(Legacy), true),
            ("_ZN3app4roll17h0123456789abcdefE", Some(Legacy), false),
            ("_ZN4core4initE", None, false),
            ("main", None, false),
        ] {
            let found =
                (Mangling::of(symbol.as_bytes()), is_of_standard_library(symbol.as_bytes()));
            assert_eq!(found, (mangling, is_standard), "{symbol}");
        }
    }
}
