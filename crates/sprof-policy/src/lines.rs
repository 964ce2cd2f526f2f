//! Lines of the small text files that accompany a profile.

use bstr::ByteSlice;

/// What is wrong with one line of a file.
#[derive(Debug, PartialEq, Eq)]
pub struct LineError {
    pub line: u32,
    /// In LLVM's words.
    pub message: String,
    pub remedy: &'static str,
}

/// The numbered lines that say something, without what editors leave around them.
pub(crate) fn meaningful(text: &[u8]) -> impl Iterator<Item = (u32, &[u8])> {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    (1..=u32::MAX)
        .zip(text.lines().map(<[u8]>::trim_ascii))
        .filter(|(_, line)| !line.is_empty() && !line.starts_with(b"#"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn untidiness_is_dropped_but_counted() {
        let text = "\u{feff}one \r\n\r\n \t\n  # note\n\ttwo";
        let lines: Vec<_> = meaningful(text.as_bytes()).collect();
        assert_eq!(lines, [(1, &b"one"[..]), (5, &b"two"[..])]);
    }
}
