//! The hashes in Rust's symbols, which change with a crate's version, features and dependencies.

use bstr::ByteSlice;

use crate::stem::split_identifier;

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
        let (name, _) = split_identifier(rest)?;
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
}
