//! The self-contained page.
//!
//! Text from the user reaches it only as JSON, which its script puts into text nodes.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use sprof_report::{Cause, Fate, Source};

use super::source::{SourceFile, Sources};
use super::{inline_tree, story};
use crate::{names, terminal};
use sprof_report::sums::causes;
use sprof_report::sums::places::Place;
use sprof_report::sums::summary::{self, Fates, Summary};

/// How many of the hottest functions come with their lines and decisions.
const DETAILED_FUNCTIONS: usize = 3000;
const CONTEXT_LINES: u32 = 2;

/// Every page has this within its first bytes.
const TITLE: &str = "<title>sprof report</title>";
const LONGEST_OPENING: u64 = 400;

const CALL_WEIGHT: &str = "A weight is not a number of samples. It is the profile's own total for \
    the call, over all its machine code and what was inlined into it.";

/// Each file uses only those before it.
const SCRIPT: &str = concat!(
    include_str!("page/dom.js"),
    include_str!("page/figures.js"),
    include_str!("page/names.js"),
    include_str!("page/treemap.js"),
    include_str!("page/map.js"),
    include_str!("page/list.js"),
    include_str!("page/overview.js"),
    include_str!("page/lines.js"),
    include_str!("page/details.js"),
    include_str!("page/main.js"),
);

#[derive(Serialize)]
struct Page<'s> {
    profile_path: &'s str,
    profile: String,
    build: String,
    verdict: String,
    warnings: &'s [String],
    line_zero: &'static str,
    call_weight: &'static str,
    /// In the order in which to show them.
    fates: Vec<Kind>,
    functions: Vec<Function<'s>>,
}

#[derive(Serialize)]
struct Kind {
    class: &'static str,
    title: String,
    samples: u64,
    minor: bool,
    explanation: Option<&'static str>,
    remedy: Option<String>,
    on_line_zero: Option<u64>,
}

/// Pairs of an index into [`Page::fates`] and a number of samples.
type Parts = Vec<(usize, u64)>;

#[derive(Serialize)]
struct Function<'s> {
    name: &'s str,
    symbol: &'s str,
    present_symbol: Option<&'s str>,
    new_name: Option<String>,
    source: Option<&'s Source>,
    module: Option<&'s str>,
    parts: Parts,
    details: Option<Details<'s>>,
}

#[derive(Serialize)]
struct Details<'s> {
    signature: String,
    source_note: Option<&'static str>,
    /// The number, the code and the samples.
    lines: Vec<(u32, String, Parts)>,
    /// The samples that have no line, with what is known of their place.
    unplaced: Vec<(String, Parts)>,
    has_line_zero: bool,
    callers: Vec<(Option<Link>, Parts)>,
    inlining: Vec<(String, Vec<Call<'s>>)>,
    imports: Vec<Link>,
}

/// An index into [`Page::functions`], or the name of a function that is not among them.
#[derive(Serialize)]
#[serde(untagged)]
enum Link {
    Listed(usize),
    Unlisted(String),
}

#[derive(Serialize)]
struct Call<'s> {
    depth: usize,
    callee: Link,
    line: u32,
    weight: u64,
    inlined: bool,
    outcome: &'static str,
    reason: &'s str,
}

/// Whether a page may be written there without harm to a file of the user's.
pub fn may_replace(path: &Path) -> bool {
    let mut start = String::new();
    let read = |file: File| file.take(LONGEST_OPENING).read_to_string(&mut start);
    !path.is_file()
        || (File::open(path).and_then(read).is_ok() && (start.is_empty() || start.contains(TITLE)))
}

pub fn write(summary: &Summary, path: &Path) -> Result<()> {
    ensure!(
        may_replace(path),
        "{} is not a page of sprof's, so it is left as it is: give the page another name",
        path.display()
    );
    let _spinner = terminal::spinner("Writing the page");
    // In JSON a `<` occurs only inside strings. Without any, nothing can end the element.
    let data = serde_json::to_string(&Builder::new(summary).page())?.replace('<', "\\u003c");
    let html = format!(
        include_str!("page/page.html"),
        style = include_str!("page/page.css"),
        script = SCRIPT,
        data = data,
    );
    let save = || {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        sprof_files::write_atomically(path, |file| file.write_all(html.as_bytes()))
    };
    save().with_context(|| format!("cannot write {}", path.display()))
}

struct Builder<'s> {
    summary: &'s Summary,
    order: Vec<Fate>,
}

impl<'s> Builder<'s> {
    fn new(summary: &'s Summary) -> Self {
        let mut order = vec![Fate::Applied];
        order.extend(summary.fates.recoveries().iter().map(|&(cause, _)| Fate::Recovered(cause)));
        order.extend(summary.fates.losses().iter().map(|&(cause, _)| Fate::Lost(cause)));
        Self { summary, order }
    }

    fn page(&self) -> Page<'s> {
        let summary = self.summary;
        let mut sources = Sources::new(summary.build.last_written);
        let functions = summary.functions.iter().enumerate().map(|(rank, function)| Function {
            name: &function.name,
            symbol: &function.symbol,
            present_symbol: function.present_symbol.as_deref(),
            new_name: function.new_name(),
            source: function.source.as_ref(),
            module: function.module.as_deref(),
            parts: self.parts(&function.fates),
            details: (rank < DETAILED_FUNCTIONS).then(|| self.details(function, &mut sources)),
        });
        Page {
            profile_path: &summary.build.profile.path,
            profile: summary.describe_profile(),
            build: summary.describe_build(),
            verdict: summary.verdict(),
            warnings: &summary.warnings,
            line_zero: causes::LINE_ZERO,
            call_weight: CALL_WEIGHT,
            fates: self.order.iter().map(|&fate| self.kind(fate)).collect(),
            functions: functions.collect(),
        }
    }

    fn kind(&self, fate: Fate) -> Kind {
        let (class, loss) = match fate {
            Fate::Applied => ("applied", None),
            Fate::Recovered(_) => ("recovered", None),
            Fate::Lost(cause) if causes::is_normal(cause) => ("normal", Some(cause)),
            Fate::Lost(cause) => ("fixable", Some(cause)),
        };
        let samples = self.summary.fates.of(fate);
        Kind {
            class,
            title: causes::describe(fate),
            samples,
            minor: self.summary.is_minor(samples),
            explanation: loss.map(causes::explanation),
            remedy: loss.map(|cause| self.summary.remedy(cause)),
            on_line_zero: (loss == Some(Cause::NoInstruction))
                .then_some(self.summary.lost_on_line_zero),
        }
    }

    fn parts(&self, fates: &Fates) -> Parts {
        let samples = self.order.iter().map(|&fate| fates.of(fate));
        samples.enumerate().filter(|&(_, samples)| samples > 0).collect()
    }

    fn link(&self, symbol: &str) -> Link {
        let index = self.summary.index_of(symbol);
        index.map_or_else(|| Link::Unlisted(names::short(symbol)), Link::Listed)
    }

    fn details(&self, function: &'s summary::Function, sources: &mut Sources) -> Details<'s> {
        let file = function.source.as_ref().map(|source| sources.get(&source.file));
        let places = function.places();
        let callers = function.callers().into_iter();
        let inlining = function.compilations.iter().map(|compilation| {
            let calls = inline_tree::walk(&compilation.decisions).into_iter();
            let calls = calls.map(|(depth, decision)| Call {
                depth,
                callee: self.link(&decision.callee),
                line: decision.line,
                weight: decision.samples,
                inlined: decision.inlined,
                outcome: inline_tree::outcome(decision),
                reason: &decision.reason,
            });
            (story::describe_compilation(compilation), calls.collect())
        });
        Details {
            signature: names::signature(&function.symbol),
            source_note: match file {
                Some(None) => Some("The source file could not be read."),
                Some(Some(file)) if file.is_newer => Some("The file changed after the build."),
                _ => None,
            },
            lines: self.lines(function, &places, file.flatten()),
            unplaced: self.unplaced(&places),
            has_line_zero: places.keys().any(|place| matches!(place, Place::LineZero(_))),
            callers: callers
                .map(|(caller, fates)| (caller.map(|it| self.link(it)), self.parts(&fates)))
                .collect(),
            inlining: inlining.collect(),
            imports: function.imports.iter().map(|symbol| self.link(symbol)).collect(),
        }
    }

    /// The lines that have samples, and those around them.
    fn lines(
        &self,
        function: &summary::Function,
        places: &BTreeMap<Place, Fates>,
        file: Option<&SourceFile>,
    ) -> Vec<(u32, String, Parts)> {
        let code = |line| file.and_then(|file| file.line(line));
        let sampled = places.iter().filter_map(|(&place, fates)| match place {
            Place::Line(line) => Some((line, self.parts(fates))),
            Place::Offset(_) | Place::LineZero(_) => None,
        });
        let mut lines: BTreeMap<_, _> = sampled.collect();
        let first = function.source.as_ref().map_or(1, |source| source.line);
        let around = lines.keys().flat_map(|line| {
            line.saturating_sub(CONTEXT_LINES).max(first)..=line.saturating_add(CONTEXT_LINES)
        });
        let context: Vec<_> = around.chain([first]).filter(|&line| code(line).is_some()).collect();
        for line in context {
            lines.entry(line).or_default();
        }
        let with_code = |(line, parts)| (line, code(line).unwrap_or_default().to_owned(), parts);
        lines.into_iter().map(with_code).collect()
    }

    /// The hottest first.
    fn unplaced(&self, places: &BTreeMap<Place, Fates>) -> Vec<(String, Parts)> {
        let mut places = Vec::from_iter(places);
        places.sort_by_key(|(_, fates)| Reverse(fates.total()));
        let row = |(&place, fates)| {
            let noun = match place {
                Place::Line(_) => return None,
                Place::LineZero(_) => "line ",
                Place::Offset(_) if self.summary.build.profile.probe_based => "",
                Place::Offset(_) => "offset ",
            };
            Some((noun.to_owned() + &self.summary.describe_place(place), self.parts(fates)))
        };
        places.into_iter().filter_map(row).collect()
    }
}
