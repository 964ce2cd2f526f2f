//! Remapping files, which declare fragments of mangled names to be equivalent.

use bstr::ByteSlice;
use rustc_hash::FxHashMap;
use sprof_files::{LineError, meaningful_lines};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FragmentKind {
    Name,
    Type,
    Encoding,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Equivalence<'a> {
    pub kind: FragmentKind,
    pub first: &'a [u8],
    pub second: &'a [u8],
}

/// Why the demangler turned a well-formed line down.
#[derive(Clone, Copy)]
pub enum Rejection {
    BothUsed,
    BadFirst,
    BadSecond,
}

/// What all names share that are equivalent under a [`Canonicalizer`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct CanonicalKey(pub usize);

/// Groups Itanium names that differ only in fragments declared to be equivalent.
pub trait Canonicalizer {
    fn add(&mut self, equivalence: &Equivalence) -> Result<(), Rejection>;

    /// Makes the name known. None if it cannot be demangled.
    fn insert(&mut self, name: &[u8]) -> Option<CanonicalKey>;

    /// None unless an equivalent name is known.
    fn find(&self, name: &[u8]) -> Option<CanonicalKey>;
}

/// Finds the profile's name for a symbol whose mangling has changed.
pub struct Remapper<'a> {
    canonicalizer: Box<dyn Canonicalizer>,
    profile_names: FxHashMap<CanonicalKey, &'a [u8]>,
}

impl<'a> Remapper<'a> {
    pub fn new(rules: &[u8], mut canonicalizer: Box<dyn Canonicalizer>) -> Result<Self, LineError> {
        parse(rules, |equivalence| canonicalizer.add(equivalence))?;
        Ok(Self { canonicalizer, profile_names: FxHashMap::default() })
    }

    /// Notes a symbol whose samples the module could use.
    pub(crate) fn want(&mut self, symbol: &[u8]) {
        self.canonicalizer.insert(symbol);
    }

    pub(crate) fn is_wanted(&self, name: &[u8]) -> bool {
        self.canonicalizer.find(name).is_some()
    }

    /// Among equivalent names, the first stands for all.
    pub(crate) fn add_profile_name(&mut self, name: &'a [u8]) {
        if let Some(key) = self.canonicalizer.insert(name) {
            self.profile_names.entry(key).or_insert(name);
        }
    }

    pub(crate) fn profile_name(&self, symbol: &[u8]) -> Option<&'a [u8]> {
        let name = self.profile_names.get(&self.canonicalizer.find(symbol)?)?;
        Some(*name).filter(|name| !name.is_empty())
    }
}

const FORMAT: &str = "each line is 'name', 'type' or 'encoding' and two mangled fragments, \
                      such as 'name 3old 3new', in UTF-8";

/// Hands each equivalence of the file to `accept`, in order, up to the first error.
fn parse<'a>(
    text: &'a [u8],
    mut accept: impl FnMut(&Equivalence<'a>) -> Result<(), Rejection>,
) -> Result<(), LineError> {
    meaningful_lines(text).try_for_each(|(number, line)| {
        parse_line(line, &mut accept).map_err(|message| LineError {
            line: number,
            message,
            remedy: FORMAT,
        })
    })
}

fn parse_line<'a>(
    line: &'a [u8],
    accept: impl FnOnce(&Equivalence<'a>) -> Result<(), Rejection>,
) -> Result<(), String> {
    let words: Vec<_> =
        line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).collect();
    let [keyword, first, second] = words[..] else {
        return Err(format!(
            "Expected 'kind mangled_name mangled_name', found '{}'",
            line.as_bstr()
        ));
    };
    let kind = match keyword {
        b"name" => FragmentKind::Name,
        b"type" => FragmentKind::Type,
        b"encoding" => FragmentKind::Encoding,
        _ => {
            let found = keyword.as_bstr();
            return Err(format!(
                "Invalid kind, expected 'name', 'type', or 'encoding', found '{found}'"
            ));
        }
    };
    let undecodable = |fragment: &[u8]| {
        format!(
            "Could not demangle '{}' as a <{}>; invalid mangling?",
            fragment.as_bstr(),
            keyword.as_bstr()
        )
    };
    accept(&Equivalence { kind, first, second }).map_err(|rejection| match rejection {
        Rejection::BadFirst => undecodable(first),
        Rejection::BadSecond => undecodable(second),
        Rejection::BothUsed => format!(
            "Manglings '{}' and '{}' have both been used in prior remappings. \
             Move this remapping earlier in the file.",
            first.as_bstr(),
            second.as_bstr()
        ),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_may_be_separated_by_any_blanks() {
        let mut seen = Vec::new();
        let outcome = parse(b"# c\r\nname  3old\t3new \r\ntype i l", |e| {
            seen.push((e.kind, e.first, e.second));
            Ok(())
        });
        assert_eq!(outcome, Ok(()));
        assert_eq!(
            seen,
            [(FragmentKind::Name, &b"3old"[..], &b"3new"[..]), (FragmentKind::Type, b"i", b"l")]
        );
    }

    #[test]
    fn errors_name_the_line_and_the_culprit() {
        let error = parse(b"\nname 1a", |_| Ok(())).unwrap_err();
        assert_eq!(error.line, 2);
        assert!(error.message.ends_with("found 'name 1a'"));

        let error = parse(b"kind 1a 1b", |_| Ok(())).unwrap_err();
        assert!(error.message.ends_with("found 'kind'"));

        let error = parse(b"type 1a ??", |_| Err(Rejection::BadSecond)).unwrap_err();
        assert!(error.message.starts_with("Could not demangle '??' as a <type>"));
    }
}
