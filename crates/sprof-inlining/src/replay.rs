//! Inline replay: repeating the decisions found in the remarks of an earlier build.

use bstr::ByteSlice;
use rustc_hash::{FxHashMap, FxHashSet};
use sprof_files::{LineError, meaningful_lines};

/// Which callers the replay speaks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Those that the remarks name.
    Function,
    Module,
}

/// What happens to a call in scope that the remarks do not list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fallback {
    Original,
    AlwaysInline,
    NeverInline,
}

/// Which parts of a position the remarks give, besides the line.
#[derive(Clone, Copy, Debug)]
pub struct SiteFormat {
    pub column: bool,
    pub discriminator: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub scope: Scope,
    pub fallback: Fallback,
    pub format: SiteFormat,
}

/// One level of a call's inline stack.
pub struct Frame<'a> {
    pub function: &'a [u8],
    pub line_offset: u32,
    pub column: u32,
    pub discriminator: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Verdict {
    pub inline: bool,
    /// It comes from a remark rather than from the fallback.
    pub listed: bool,
}

#[derive(Debug)]
pub struct Replay {
    options: Options,
    /// By the callee's name followed by the site.
    decisions: FxHashMap<Vec<u8>, bool>,
    callers: FxHashSet<Vec<u8>>,
}

impl Replay {
    pub fn parse(text: &[u8], options: Options) -> Result<Self, LineError> {
        let mut replay =
            Self { options, decisions: FxHashMap::default(), callers: FxHashSet::default() };
        for (number, line) in meaningful_lines(text) {
            let remark = InlineRemark::parse(line).ok_or_else(|| LineError {
                line: number,
                message: format!("Invalid remark format: {}", line.as_bstr()),
                remedy: "keep only the lines of -Rpass=inline, in UTF-8, that have the form \
                         \"...: 'CALLEE' inlined into 'CALLER' ... at callsite SITE;\"",
            })?;
            let site = bstr::join(":", remark.site.split_str(":").map(<[u8]>::trim_ascii));
            replay.decisions.insert([remark.callee, &site].concat(), remark.inlined);
            replay.callers.insert(remark.caller.to_vec());
        }
        Ok(replay)
    }

    /// None leaves the call to the usual rules. `frames` go from the innermost outwards.
    pub fn verdict<'a>(
        &self,
        caller: &[u8],
        callee: &[u8],
        frames: impl Iterator<Item = Frame<'a>>,
    ) -> Option<Verdict> {
        if self.options.scope == Scope::Function && !self.callers.contains(caller) {
            return None;
        }
        let site = bstr::join(" @ ", frames.map(|frame| self.spell(&frame)));
        match (self.decisions.get(&[callee, &site].concat()), self.options.fallback) {
            (Some(&inline), _) => Some(Verdict { inline, listed: true }),
            (None, Fallback::Original) => None,
            (None, fallback) => {
                Some(Verdict { inline: fallback == Fallback::AlwaysInline, listed: false })
            }
        }
    }

    fn spell(&self, frame: &Frame) -> Vec<u8> {
        let mut position = format!(":{}", frame.line_offset);
        if self.options.format.column {
            position += &format!(":{}", frame.column);
        }
        if self.options.format.discriminator && frame.discriminator != 0 {
            position += &format!(".{}", frame.discriminator);
        }
        [frame.function, position.as_bytes()].concat()
    }
}

struct InlineRemark<'a> {
    callee: &'a [u8],
    caller: &'a [u8],
    site: &'a [u8],
    inlined: bool,
}

impl<'a> InlineRemark<'a> {
    fn parse(line: &'a [u8]) -> Option<Self> {
        let (decision, rest) = line.split_once_str(" at callsite ")?;
        let refusal = decision.split_once_str("' will not be inlined into '");
        let (before, after) = refusal.or_else(|| decision.split_once_str("' inlined into '"))?;
        let opening =
            before.rfind_iter("'").find(|&at| before[..at].trim_ascii_end().ends_with(b":"))?;
        let remark = Self {
            callee: &before[opening + 1..],
            caller: after.rsplit_once_str("'").map_or(after, |(caller, _)| caller),
            site: rest.split_once_str(";").map_or(rest, |(site, _)| site),
            inlined: refusal.is_none(),
        };
        [remark.callee, remark.caller, remark.site]
            .iter()
            .all(|part| !part.is_empty())
            .then_some(remark)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const REMARKS: &[u8] = b"\
        a.c:9:3: remark: 'leaf' inlined into 'top' with (cost=5) at callsite mid:1:7.2 @ top:3:5;\r\n\
        a.c:9:3: remark: 'big' will not be inlined into 'top' at callsite top:3:5;\n";

    fn replay(scope: Scope, fallback: Fallback) -> Replay {
        let format = SiteFormat { column: true, discriminator: true };
        Replay::parse(REMARKS, Options { scope, fallback, format }).unwrap()
    }

    fn stack(depth: usize) -> impl Iterator<Item = Frame<'static>> {
        let frames = [
            Frame { function: b"mid", line_offset: 1, column: 7, discriminator: 2 },
            Frame { function: b"top", line_offset: 3, column: 5, discriminator: 0 },
        ];
        frames.into_iter().skip(2 - depth)
    }

    #[test]
    fn listed_calls_follow_their_remark() {
        let replay = replay(Scope::Function, Fallback::Original);
        assert_eq!(
            replay.verdict(b"top", b"leaf", stack(2)),
            Some(Verdict { inline: true, listed: true })
        );
        assert_eq!(
            replay.verdict(b"top", b"big", stack(1)),
            Some(Verdict { inline: false, listed: true })
        );
        assert_eq!(replay.verdict(b"top", b"leaf", stack(1)), None);
    }

    #[test]
    fn the_fallback_covers_only_the_scope() {
        let always = Some(Verdict { inline: true, listed: false });
        let narrow = replay(Scope::Function, Fallback::AlwaysInline);
        assert_eq!(narrow.verdict(b"top", b"other", stack(1)), always);
        assert_eq!(narrow.verdict(b"elsewhere", b"other", stack(1)), None);
        let wide = replay(Scope::Module, Fallback::AlwaysInline);
        assert_eq!(wide.verdict(b"elsewhere", b"other", stack(1)), always);
    }

    #[test]
    fn a_foreign_line_is_an_error() {
        let options = replay(Scope::Module, Fallback::Original).options;
        let error = Replay::parse(b"\n3 warnings generated.", options).unwrap_err();
        assert_eq!(
            (error.line, &*error.message),
            (2, "Invalid remark format: 3 warnings generated.")
        );
    }
}
