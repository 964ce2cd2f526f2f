//! The grammar of a single line. Blanks are allowed after any colon and at the end.

use memchr::{memchr, memchr_iter, memchr3, memchr3_iter, memrchr};
use sprof_files::strip_byte_order_mark;

use super::parse_error::Cause;
use crate::read::MAX_OFFSET;
use crate::{Attributes, Location, Record};

/// What follows a location.
pub(super) enum Entry<'a> {
    Record { count: u64, targets: &'a [u8] },
    Vtables(&'a [u8]),
    Instance { name: &'a [u8], total: u64 },
}

pub(super) enum Metadata {
    Checksum(u64),
    Attributes(Attributes),
    Flat,
}

/// The first `NAME:COUNT` of a list, and the rest of the list.
pub(super) struct Item<'a> {
    pub name: &'a [u8],
    pub count: u64,
    pub rest: &'a [u8],
}

/// Whether any line of a block needs [`check_stray_bytes`]. In most blocks none does.
pub(super) fn may_have_stray_bytes(block: &[u8]) -> bool {
    memchr3(0, b'\r', b'#', block).is_some()
}

/// Rejects a NUL, a lone CR or a trailing comment, which would be misread as part of a name.
pub(super) fn check_stray_bytes(line: &[u8]) -> Result<(), Cause> {
    let line = strip_byte_order_mark(line).trim_ascii_end();
    let is_comment = skip_blanks(line).starts_with(b"#");
    // A symbol may start with `#`, and a demangled one may hold it, but not between blanks.
    let stands_alone = |at: usize| matches!(line[at - 1..], [b' ' | b'\t', _, b' ' | b'\t', ..]);
    memchr3_iter(0, b'\r', b'#', line).try_for_each(|at| match line[at] {
        0 => Err(Cause::Nul),
        b'\r' => Err(Cause::CarriageReturn),
        _ if !is_comment && stands_alone(at) => Err(Cause::TrailingComment),
        _ => Ok(()),
    })
}

/// A fast path for most lines: an indented `LOCATION: COUNT`, tidily written, at the start of
/// `block`. Returns its indentation, its record and the lines after it.
#[inline(always)]
pub(super) fn plain_record(block: &[u8]) -> Option<(usize, Record, &[u8])> {
    let indent = leading_spaces(block);
    let (location, rest) = location(&block[indent..]).ok().filter(|_| indent > 0)?;
    let (count, rest) = leading_number(rest.strip_prefix(b" ")?)?;
    Some((indent, Record { location, count }, rest.strip_prefix(b"\n")?))
}

/// Splits a line into its indentation and its text, unless it is blank or a comment.
#[inline]
pub(super) fn indented(line: &[u8]) -> Result<Option<(usize, &[u8])>, Cause> {
    // Files that were joined with `cat` have byte order marks in the middle.
    let line = strip_byte_order_mark(line).trim_ascii_end();
    let indent = leading_spaces(line);
    let text = &line[indent..];
    match skip_blanks(text) {
        [] | [b'#', ..] => Ok(None),
        rest if rest.len() < text.len() => Err(Cause::TabIndentation),
        _ => Ok(Some((indent, text))),
    }
}

/// Counts eight bytes at a time, which avoids a mispredicted branch on most lines.
#[inline(always)]
fn leading_spaces(line: &[u8]) -> usize {
    let mut rest = line;
    while let Some((&word, after)) = rest.split_first_chunk() {
        let others = u64::from_le_bytes(word) ^ u64::from_le_bytes([b' '; 8]);
        if others != 0 {
            return line.len() - rest.len() + others.trailing_zeros() as usize / 8;
        }
        rest = after;
    }
    line.len() - rest.len() + rest.iter().take_while(|&&byte| byte == b' ').count()
}

/// `NAME:TOTAL:HEAD`.
pub(super) fn header(text: &[u8]) -> Result<(&[u8], u64, u64), Cause> {
    let (rest, head) = split_at_last_colon(text).ok_or(Cause::Header)?;
    let (name, total) = split_at_last_colon(rest).ok_or(Cause::Header)?;
    let (total, head) = number(total).zip(number(head)).ok_or(Cause::Header)?;
    Ok((name, total, head))
}

/// `[NAME:LOCATION @ ... @ NAME]`. Passes on each frame, outermost first.
pub(super) fn context<'a>(
    text: &'a [u8],
    mut frame: impl FnMut(&'a [u8], Location),
) -> Result<(), Cause> {
    let inner = text.strip_prefix(b"[").and_then(|it| it.strip_suffix(b"]"));
    let mut rest = Some(inner.ok_or(Cause::UnclosedContext)?);
    while let Some(text) = rest {
        let is_separator =
            |&at: &usize| text[..at].ends_with(b" ") && text[at..].starts_with(b"@ ");
        let separator = memchr_iter(b'@', text).find(is_separator);
        rest = separator.map(|at| &text[at + 2..]);
        let (name, place) =
            split_at_first(b':', &text[..separator.map_or(text.len(), |at| at - 1)]);
        let name = name.trim_ascii();
        let location = frame_location(place.trim_ascii()).filter(|_| !name.is_empty());
        frame(name, location.ok_or(Cause::Frame)?);
    }
    Ok(())
}

/// As in LLVM, the offset is signed, and a number that is missing or out of range counts as 0.
fn frame_location(text: &[u8]) -> Option<Location> {
    let (offset, discriminator) = split_at_first(b'.', text);
    let (sign, offset) = offset.strip_prefix(b"-").map_or((1, offset), |digits| (-1, digits));
    if !offset.iter().chain(discriminator).all(u8::is_ascii_digit) {
        return None;
    }
    let offset = number(offset).and_then(|it| i32::try_from(sign * i128::from(it)).ok());
    let discriminator = number(discriminator).and_then(|it| u32::try_from(it).ok());
    Some(Location::new(offset.unwrap_or(0) as u32, discriminator.unwrap_or(0)))
}

/// `LOCATION: ...`.
#[inline]
pub(super) fn entry(text: &[u8]) -> Result<(Location, Entry<'_>), Cause> {
    let (location, rest) = location(text)?;
    let rest = skip_blanks(rest);
    let entry = if rest.first().is_some_and(u8::is_ascii_digit) {
        let (count, targets) = count(rest).ok_or(Cause::Count)?;
        Entry::Record { count, targets }
    } else if let Some(items @ ([] | [b' ' | b'\t', ..])) = rest.strip_prefix(b"vtables") {
        Entry::Vtables(skip_blanks(items))
    } else {
        let (name, total) = split_at_last_colon(rest).ok_or(Cause::Count)?;
        Entry::Instance { name, total: number(total).ok_or(Cause::Instance)? }
    };
    Ok((location, entry))
}

/// `OFFSET:` or `OFFSET.DISCRIMINATOR:`. LLVM checks the offset's range only in the first form.
#[inline(always)]
fn location(text: &[u8]) -> Result<(Location, &[u8]), Cause> {
    let narrow = |text| {
        let (number, rest) = leading_number(text)?;
        Some((u32::try_from(number).ok()?, rest))
    };
    match narrow(text) {
        Some((offset, [b':', ..])) if offset > MAX_OFFSET => Err(Cause::LargeOffset),
        Some((offset, [b':', rest @ ..])) => Ok((Location::new(offset, 0), rest)),
        Some((offset, [b'.', rest @ ..])) => match narrow(rest) {
            Some((discriminator, [b':', rest @ ..])) => {
                Ok((Location::new(offset, discriminator), rest))
            }
            _ => Err(Cause::Location),
        },
        _ => Err(Cause::Location),
    }
}

/// A demangled name may hold spaces and colons, so it ends at the first colon before a count.
#[inline]
pub(super) fn target(text: &[u8]) -> Result<Item<'_>, Cause> {
    if text.starts_with(b":") {
        return Err(Cause::Target);
    }
    memchr_iter(b':', text).find_map(|colon| item(text, colon)).ok_or(Cause::Target)
}

pub(super) fn vtable(text: &[u8]) -> Result<Item<'_>, Cause> {
    memchr(b':', text).and_then(|colon| item(text, colon)).ok_or(Cause::Vtable)
}

#[inline]
fn item(text: &[u8], colon: usize) -> Option<Item<'_>> {
    let (count, rest) = count(skip_blanks(&text[colon + 1..]))?;
    Some(Item { name: &text[..colon], count, rest })
}

/// `!KIND` or `!KIND: VALUE`.
pub(super) fn metadata(text: &[u8]) -> Result<Metadata, Cause> {
    let metadata = if let Some(value) = text.strip_prefix(b"!CFGChecksum:") {
        number(value.trim_ascii_start()).map(Metadata::Checksum)
    } else if let Some(value) = text.strip_prefix(b"!Attributes:") {
        let bits = number(value.trim_ascii_start()).and_then(|bits| u32::try_from(bits).ok());
        bits.map(|bits| Metadata::Attributes(Attributes(bits)))
    } else {
        (text == b"!Flat").then_some(Metadata::Flat)
    };
    metadata.ok_or(Cause::Metadata)
}

/// A number that ends at a blank or with the line, and what comes after the blanks.
#[inline]
fn count(text: &[u8]) -> Option<(u64, &[u8])> {
    let (count, rest) = leading_number(text)?;
    matches!(rest, [] | [b' ' | b'\t', ..]).then(|| (count, skip_blanks(rest)))
}

fn number(text: &[u8]) -> Option<u64> {
    leading_number(text).filter(|(_, rest)| rest.is_empty()).map(|(number, _)| number)
}

#[inline]
fn leading_number(text: &[u8]) -> Option<(u64, &[u8])> {
    let (mut number, mut rest) = (0u64, text);
    while let [digit @ b'0'..=b'9', after @ ..] = rest {
        number = number.checked_mul(10)?.checked_add(u64::from(digit - b'0'))?;
        rest = after;
    }
    (rest.len() < text.len()).then_some((number, rest))
}

#[inline]
fn skip_blanks(mut text: &[u8]) -> &[u8] {
    while let [b' ' | b'\t', rest @ ..] = text {
        text = rest;
    }
    text
}

fn split_at_last_colon(text: &[u8]) -> Option<(&[u8], &[u8])> {
    memrchr(b':', text).map(|colon| (&text[..colon], skip_blanks(&text[colon + 1..])))
}

#[inline]
pub(super) fn split_at_first(separator: u8, text: &[u8]) -> (&[u8], &[u8]) {
    memchr(separator, text).map_or((text, &[]), |at| (&text[..at], &text[at + 1..]))
}
