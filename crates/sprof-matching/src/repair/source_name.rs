//! What a symbol says about a function's source, apart from what one build has added to it.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use sprof_profile::Guid;

use crate::stem::{Stem, split_identifier};
use crate::{Code, rust_symbol};

/// What precedes the number of a lambda, an unnamed type, a closure or an outlined region in a
/// demangled name. Such numbers count through a file or a function, so an edit shifts them.
const COUNTERS: [&str; 6] = ["$_", "'lambda", "'unnamed", "#", ".", "_block_invoke_"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mangling {
    /// C, C++ and anything else.
    Itanium,
    RustLegacy,
    RustV0,
}

/// How much of two symbols' source names has to be overlooked for them to be equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Difference {
    /// Only what the build added: a hash, an ABI tag, or the variant of a constructor.
    Decoration,
    /// A namespace that carries a library's version, as `fmt::v10` does.
    Version,
    /// The numbers of lambdas, closures or regions.
    Numbering,
    /// Parameters were added or removed, and the others are as they were.
    ParameterCount,
    ParameterTypes,
}

pub(super) struct SourceName {
    pub mangling: Mangling,
    /// Shared by all symbols that might be one function: it ignores every [`Difference`].
    pub family: Guid,
    text: Vec<u8>,
}

impl SourceName {
    pub fn of(symbol: &[u8], code: &dyn Code) -> Self {
        let symbol = Stem::of(symbol).name;
        let (mangling, text, qualified) = if let Some(path) = rust_symbol::legacy_path(symbol) {
            (Mangling::RustLegacy, path.to_vec(), path.to_vec())
        } else if let Some(path) = rust_symbol::v0_path(symbol) {
            // Each crate that uses a generic function has an instance of its own.
            let crates = BTreeSet::from_iter(rust_symbol::v0_crates(symbol).map(|(name, _)| name));
            let family = [without_numbers(path.as_bytes()), bstr::join(" ", crates)].concat();
            (Mangling::RustV0, path.into_bytes(), family)
        } else {
            let (mangled, suffix) = symbol.split_at(symbol.find_byte(b'.').unwrap_or(symbol.len()));
            let text = without_abi_tags(&code.demangle(mangled));
            let qualified = code.cxx_name(mangled).map_or(text.clone(), |name| name.qualified);
            // The destructor that also frees its object is another function under the same name.
            let variant: &[u8] = if mangled.ends_with(b"D0Ev") { b" deleting" } else { b"" };
            let qualified = [&without_parameters(&without_abi_tags(&qualified)), variant, suffix];
            let qualified = without_numbers(&without_versions(&qualified.concat()));
            (Mangling::Itanium, [&text, suffix].concat(), qualified)
        };
        Self { mangling, family: Guid::of(&qualified), text }
    }

    pub fn is_numbered(&self) -> bool {
        let marks = [
            "$_",
            "'lambda",
            "'unnamed",
            "closure#",
            "$u7b$closure",
            ".omp_outlined",
            "_block_invoke",
        ];
        marks.iter().any(|mark| self.text.contains_str(mark))
    }

    /// Whether both have a namespace that carries a version, and those differ.
    pub fn has_other_version(&self, other: &Self) -> bool {
        self.version().zip(other.version()).is_some_and(|(left, right)| left != right)
    }

    fn version(&self) -> Option<&[u8]> {
        let bare = without_versions(&self.text);
        let start = self.text.iter().zip(&bare).position(|(left, right)| left != right)?;
        self.text[start..].split_str("::").next()
    }

    /// For two names of one family.
    pub fn difference(&self, other: &Self) -> Difference {
        if self.text == other.text {
            return Difference::Decoration;
        }
        let [left, right] = [self, other].map(|name| without_versions(&name.text));
        let commas = |text: &[u8]| (text.find_iter(",").count(), text.find_iter("()").count());
        match () {
            () if left == right => Difference::Version,
            () if without_numbers(&left) == without_numbers(&right) => Difference::Numbering,
            () if commas(&left) != commas(&right)
                && (extends(&left, &right) || extends(&right, &left)) =>
            {
                Difference::ParameterCount
            }
            () => Difference::ParameterTypes,
        }
    }
}

/// Whether the symbol may hold the number of a lambda, closure or region, without demangling it.
pub(super) fn may_be_numbered(symbol: &[u8]) -> bool {
    let has = |marks: &[&str]| marks.iter().any(|mark| symbol.contains_str(mark));
    match symbol {
        [b'_', b'R', ..] => has(&["NC"]),
        _ if rust_symbol::legacy_path(symbol).is_some() => has(&["$u7b$$u7b$closure"]),
        _ => has(&["$_", "Ul", "Ut", ".omp_outlined", "_block_invoke"]),
    }
}

/// Equal for all symbols of a family, and far cheaper than demangling.
pub(super) fn rough_family(symbol: &[u8]) -> &[u8] {
    let stem = Stem::of(symbol);
    if let Some(path) = rust_symbol::legacy_path(stem.name) {
        return path;
    }
    if let Some((first_crate, _)) = rust_symbol::v0_crates(stem.name).next() {
        return first_crate;
    }
    let plain = stem.name.split_str(".").next().unwrap_or_default();
    let Some(mut rest) = plain.strip_prefix(b"_Z") else { return plain };
    // The last identifier before any template arguments or parameters, skipping ABI tags.
    let mut last: &[u8] = b"";
    rest = rest.trim_start_with(|c| !c.is_ascii_digit());
    while let Some((identifier, after)) = split_identifier(rest.strip_prefix(b"L").unwrap_or(rest))
    {
        (last, rest) = (identifier, after);
        while let Some((_, after)) = rest.strip_prefix(b"B").and_then(split_identifier) {
            rest = after;
        }
        // Outside a nested name, whatever follows is a parameter.
        if !plain.trim_start_with(|c| "_Z".contains(c)).starts_with(b"N") {
            break;
        }
    }
    last.trim_end_with(|c| c.is_ascii_digit())
}

/// Whether the symbols are those of a static and an external function of one name.
pub(super) fn differ_in_linkage(left: &[u8], right: &[u8]) -> bool {
    let common = left.iter().zip(right).take_while(|(left, right)| left == right).count();
    let (left, right) = (&left[common..], &right[common..]);
    left.strip_prefix(b"L") == Some(right) || right.strip_prefix(b"L") == Some(left)
}

/// Whether `longer` can be made from `shorter` by insertions alone.
fn extends(longer: &[u8], shorter: &[u8]) -> bool {
    let mut rest = longer.iter();
    shorter.iter().all(|byte| rest.any(|it| it == byte))
}

fn without_abi_tags(text: &[u8]) -> Vec<u8> {
    let mut pieces = text.split_str("[abi:");
    let first = pieces.next().into_iter();
    bstr::concat(first.chain(pieces.map(|it| it.split_once_str("]").map_or(it, |(_, rest)| rest))))
}

/// A lambda's name has the parameters of the function that it is in.
fn without_parameters(text: &[u8]) -> Vec<u8> {
    let mut depth = 0u32;
    let is_outside = |&byte: &u8| {
        depth += u32::from(byte == b'(');
        let is_outside = depth == 0;
        depth = depth.saturating_sub(u32::from(byte == b')'));
        is_outside
    };
    text.iter().copied().filter(is_outside).collect()
}

fn without_numbers(text: &[u8]) -> Vec<u8> {
    let mut kept = Vec::with_capacity(text.len());
    for &byte in text {
        if !(byte.is_ascii_digit() && COUNTERS.iter().any(|counter| kept.ends_with_str(counter))) {
            kept.push(byte);
        }
    }
    // The first region of a function has no number, and the others have `.N`.
    kept.trim_end_with(|c| c == '.').to_vec()
}

/// Cuts the digits off namespaces such as `v10`, `lts_20230802`, `__1` and `json_abi_v3_11_2`.
fn without_versions(text: &[u8]) -> Vec<u8> {
    let last = text.rfind("::").map_or(0, |start| start + 2);
    let scopes = text[..last].split_str("::").map(|scope| {
        let bare = scope.trim_end_with(|c| c.is_ascii_digit() || c == '_');
        let word = bare.rsplit(|&byte| !byte.is_ascii_alphanumeric()).next().unwrap_or_default();
        let is_numbered = scope.last().is_some_and(u8::is_ascii_digit) && !bare.ends_with(b"$");
        let is_version = word == b"v" || scope.get(bare.len()) == Some(&b'_');
        if is_numbered && is_version && !word.iter().any(u8::is_ascii_uppercase) {
            bare
        } else {
            scope
        }
    });
    [&bstr::join("::", scopes), &text[last..]].concat()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture::Module;

    fn difference(left: &str, right: &str) -> Option<Difference> {
        let [left, right] = [left, right].map(|it| SourceName::of(it.as_bytes(), &Module(vec![])));
        (left.family == right.family).then(|| left.difference(&right))
    }

    #[test]
    fn names_of_one_family_say_how_they_differ() {
        use Difference::*;
        assert_eq!(difference("a::f[abi:cxx11](int)", "a::f(int)"), Some(Decoration));
        assert_eq!(difference("fmt::v9::f(fmt::v9::S)", "fmt::v10::f(fmt::v10::S)"), Some(Version));
        assert_eq!(difference("absl::lts_2022::f()", "absl::lts_2023::f()"), Some(Version));
        assert_eq!(difference("f(int)::$_9::get()", "f(int)::$_10::get()"), Some(Numbering));
        assert_eq!(difference("f.omp_outlined", "f.omp_outlined.3"), Some(Numbering));
        assert_eq!(difference("a::f(int)", "a::f(int, int)"), Some(ParameterCount));
        assert_eq!(difference("a::f(float)", "a::f(double)"), Some(ParameterTypes));
        assert_eq!(difference("a::f(double)", "a::f(int, int)"), Some(ParameterTypes));
        assert_eq!(difference("sha1::update()", "sha256::update()"), None);
        assert_eq!(difference("Vec_2::dot()", "Vec_3::dot()"), None);
    }

    #[test]
    fn the_rough_family_survives_what_the_family_does() {
        let groups: [&[&str]; 4] = [
            &["_Z5orbitm", "_Z5orbit5StartS_", "_ZL5orbiti.__uniq.7", "orbit", "_Z5orbitB5cxx11v"],
            &["_ZN3fmt2v95writeIcEEvi", "_ZNK3fmt3v105writeB2abIcEEvl"],
            &["_ZZ3runvENK3$_0clEi", "_ZZ3runiENK4$_12clEi"],
            &["_RNvCs1a_4dice4roll", "_RNCNvCsXy_4dice4roll0"],
        ];
        let families = groups.map(|group| rough_family(group[0].as_bytes()));
        assert_eq!(families, ["orbit", "write", "run", "dice"].map(str::as_bytes));
        for (group, family) in groups.into_iter().zip(families) {
            assert!(group.iter().all(|it| rough_family(it.as_bytes()) == family), "{group:?}");
        }
    }
}
