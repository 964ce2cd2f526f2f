//! Keeps a profile from giving two functions one address under a linker's `--icf=all`.
//!
//! A linker folds whole sections. Without `-ffunction-sections`, a plain build has one for all the
//! functions of a file, which hardly ever equals another. A profile moves the hot and the cold ones
//! into sections of their own, and each piece may then equal a piece of another file.

use std::fs;
use std::path::Path;

use memchr::memmem;

use super::invocation::Invocation;

/// This folds only the functions whose addresses no code compares.
pub const FOLD_SAFELY: &str = "--for-linker=--icf=safe";

/// With `-ffunction-sections`, a function's name would follow the last dot of the first two. A
/// layout gives each function a section of the third kind.
const PIECES: [&str; 3] = [".text.hot.\0", ".text.unlikely.\0", ".text.sorted."];

/// Whether a link with a profile could fold functions that the plain build keeps apart.
pub fn may_fold_pieces(link: &Invocation) -> bool {
    // LTO gives every function a section, in the plain build too.
    let compiles_pieces = !link.sources.is_empty() && !link.function_sections && !link.lto;
    link.folds_all && (compiles_pieces || link.link_inputs().iter().any(|it| may_have_pieces(it)))
}

fn may_have_pieces(file: &Path) -> bool {
    // Reading a pipe would take its contents from the linker.
    let bytes = file.is_file().then(|| fs::read(file).ok()).flatten().unwrap_or_default();
    // A thin archive does not hold its members.
    bytes.starts_with(b"!<thin>")
        || PIECES.iter().any(|name| memmem::find(&bytes, name.as_bytes()).is_some())
}
