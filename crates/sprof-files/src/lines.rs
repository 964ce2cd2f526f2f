//! Lines of text files, as editors save them.

use bstr::ByteSlice;

/// Removes the byte order mark that some editors put before UTF-8 text.
#[inline]
pub fn strip_byte_order_mark(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}

/// What is wrong with one line of a file.
#[derive(Debug, PartialEq, Eq)]
pub struct LineError {
    pub line: u32,
    /// In LLVM's words.
    pub message: String,
    pub remedy: &'static str,
}

/// The numbered lines that say something, without what editors leave around them.
pub fn meaningful_lines(text: &[u8]) -> impl Iterator<Item = (u32, &[u8])> {
    (1..=u32::MAX)
        .zip(text.lines())
        .flat_map(|(number, line)| line.split_str("\r").map(move |part| (number, part)))
        // Files that were joined with `cat` have their marks in the middle.
        .map(|(number, line)| (number, strip_byte_order_mark(line).trim_ascii()))
        .filter(|(_, line)| !line.is_empty() && !line.starts_with(b"#"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn untidiness_is_dropped_but_counted() {
        let text = "\u{feff}one \r\n\r\n \t\n  # note\n\ttwo";
        let lines: Vec<_> = meaningful_lines(text.as_bytes()).collect();
        assert_eq!(lines, [(1, &b"one"[..]), (5, &b"two"[..])]);
    }

    #[test]
    fn neither_a_later_mark_nor_a_lone_carriage_return_hides_a_line() {
        let text = "# note\rone\rtwo\n\u{feff}three";
        let lines: Vec<_> = meaningful_lines(text.as_bytes()).map(|(_, line)| line).collect();
        assert_eq!(lines, ["one", "two", "three"].map(str::as_bytes));
    }
}
