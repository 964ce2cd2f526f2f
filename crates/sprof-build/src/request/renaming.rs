//! Whether the static functions of a source can get unique names. The wrapper and the CMake package
//! both ask here.

use std::fs;
use std::path::Path;

use memchr::memmem;

/// Assembly code, aliases, ifuncs and weak references quote symbols, and clang does not rename
/// those quotations. A source that cannot be read, such as a pipe, might have some too.
pub fn is_safe(source: &Path) -> bool {
    source.is_file() && fs::read(source).is_ok_and(|text| !may_quote_symbols(&text))
}

fn may_quote_symbols(text: &[u8]) -> bool {
    let is_called = |word| after_each(text, word).any(|rest| rest.starts_with(b"("));
    ["asm", "weakref"].into_iter().any(|word| after_each(text, word).next().is_some())
        || ["alias", "ALIAS", "ifunc", "IFUNC"].into_iter().any(is_called)
        || after_each(text, "pragma").any(|rest| rest.starts_with(b"weak"))
}

/// What follows each use of a word, which may have underscores around it or be part of a macro's
/// name, as in `__asm__` and `weak_alias`.
fn after_each<'t>(text: &'t [u8], word: &'t str) -> impl Iterator<Item = &'t [u8]> {
    let is_name = |byte: Option<&u8>| byte.is_some_and(u8::is_ascii_alphanumeric);
    memmem::find_iter(text, word).filter_map(move |start| {
        let rest = &text[start + word.len()..];
        let underscores = rest.iter().take_while(|&&byte| byte == b'_').count();
        let is_whole = !is_name(text[..start].last()) && !is_name(rest.first());
        is_whole.then(|| rest[underscores..].trim_ascii_start())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotations_are_told_from_words_that_resemble_them() {
        for text in ["__asm__ volatile (", "weak_alias (f, g)", "__ifunc__(", "# pragma  weak f=g"]
        {
            assert!(may_quote_symbols(text.as_bytes()), "{text}");
        }
        for text in ["plasma(x)", "int alias = 1;", "#pragma once", "unalias(x)"] {
            assert!(!may_quote_symbols(text.as_bytes()), "{text}");
        }
    }
}
