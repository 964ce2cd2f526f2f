//! Keeps a link from dropping the symbols and line tables that the recorder needs.

use std::ffi::OsString;

use super::invocation::is_among;
use super::response_files;

const STRIPPING: &str = "-s -S -x --strip-all --strip-debug --discard-all -strip-all -strip-debug";

/// The arguments of a link, without those that strip. A word changes only if it has one.
pub fn without_stripping(arguments: &[OsString]) -> Vec<OsString> {
    let (mut kept, mut words) = (Vec::new(), arguments.iter());
    while let Some(word) = words.next() {
        let text = word.to_str().unwrap_or_default();
        let value = (text == "-Xlinker" || text == "--for-linker").then(|| words.next()).flatten();
        let for_linker = match (text.strip_prefix("-Wl,"), text.strip_prefix("--for-linker=")) {
            (Some(list), _) => list.split(',').map(OsString::from).collect(),
            (_, Some(single)) => vec![single.into()],
            _ if text == "-s" => continue,
            _ => Vec::from_iter(value.cloned()),
        };
        // The linker has response files of its own.
        let for_linker = response_files::expand(&for_linker);
        if for_linker.iter().any(strips) {
            let others = for_linker.into_iter().filter(|it| !strips(it));
            kept.extend(others.flat_map(|it| ["-Xlinker".into(), it]));
        } else {
            kept.extend([word].into_iter().chain(value).cloned());
        }
    }
    kept
}

fn strips(word: &OsString) -> bool {
    word.to_str().is_some_and(|it| is_among(it, STRIPPING))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<OsString> {
        line.split(' ').map(OsString::from).collect()
    }

    #[test]
    fn stripping_is_dropped_in_every_spelling() {
        let link = "-s -x c a -Wl,-x -Wl,-O1,--strip-all -Xlinker -S --for-linker=-s -Wl,-z,now";
        assert_eq!(without_stripping(&words(link)), words("-x c a -Xlinker -O1 -Wl,-z,now"));
    }
}
