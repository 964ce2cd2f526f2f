//! Files that hold more arguments.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

/// Response files may include each other, even in a circle.
const MAX_RESPONSE_DEPTH: usize = 8;

/// Replaces each `@file` with its words. One that cannot be read is left to the compiler.
pub fn expand(arguments: &[OsString]) -> Vec<OsString> {
    let mut expanded = Vec::new();
    expand_into(&mut expanded, arguments, MAX_RESPONSE_DEPTH);
    expanded
}

fn expand_into(expanded: &mut Vec<OsString>, arguments: &[OsString], depth: usize) {
    for word in arguments {
        let file = word.as_bytes().strip_prefix(b"@").map(|it| Path::new(OsStr::from_bytes(it)));
        // Reading a pipe would take its contents from the compiler.
        let text = file.filter(|it| depth > 0 && it.is_file()).and_then(|it| fs::read(it).ok());
        match text.and_then(|it| shlex::bytes::split(sprof_files::strip_byte_order_mark(&it))) {
            Some(words) => {
                let words = words.iter().map(|it| it.trim_ascii_end()).filter(|it| !it.is_empty());
                let words: Vec<_> = words.map(|it| OsString::from_vec(it.to_vec())).collect();
                expand_into(expanded, &words, depth - 1);
            }
            None => expanded.push(word.clone()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn response_files_are_read_as_saved_and_a_circle_ends() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("flags");
        let reference = [OsString::from(format!("@{}", file.display()))];
        fs::write(&file, "\u{feff}-c\r\n\r\n'a b.c'\r\n").unwrap();
        assert_eq!(expand(&reference), ["-c", "a b.c"]);
        fs::write(&file, reference[0].as_bytes()).unwrap();
        assert_eq!(expand(&reference), reference);
    }
}
