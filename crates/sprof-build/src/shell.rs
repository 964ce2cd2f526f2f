//! Commands as a shell takes them.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::process::Command;
use std::slice;

pub fn command(script: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new("sh");
    command.arg("-c").arg(script);
    command
}

/// The shell command for what a user typed after `--`: a program with its arguments, or one word
/// in quotes.
pub fn script(words: &[OsString]) -> OsString {
    let is_program = |word| which::which(word).is_ok();
    let launcher = match words {
        [script] if !is_program(script) => return script.clone(),
        // `env` would take a path with `=` for a variable.
        [program, ..] if is_program(program) => "exec",
        _ => "exec env --",
    };
    let mut script = Vec::from(launcher);
    for word in words {
        script.extend(b" '");
        script.extend(word.as_bytes().iter().flat_map(|byte| match byte {
            b'\'' => br"'\''",
            _ => slice::from_ref(byte),
        }));
        script.push(b'\'');
    }
    OsString::from_vec(script)
}

/// Quotes as little as possible, since `$(...)` keeps quotes as text. Crates quote every `=`.
pub fn quoted(word: &str) -> String {
    let is_plain = |c: char| !c.is_ascii() || c.is_alphanumeric() || "-_=+/.,:@%~".contains(c);
    if !word.is_empty() && !word.starts_with('~') && word.chars().all(is_plain) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

/// The words as a shell would need them.
pub fn command_line<W: AsRef<OsStr>>(words: impl IntoIterator<Item = W>) -> String {
    let words = words.into_iter().map(|word| quoted(&word.as_ref().to_string_lossy()));
    words.collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_words_that_need_it_are_quoted() {
        let words = ["-a=/b,c/é.prof", "-a=b c", "-a=$b", "-a=it's", "", "~"];
        assert_eq!(command_line(words), r"-a=/b,c/é.prof '-a=b c' '-a=$b' '-a=it'\''s' '' '~'");
    }
}
