//! What the page's script gets to show.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use sprof_report::sums::causes;
use sprof_report::sums::lost_calls::{self, LostCall};
use sprof_report::sums::places::Place;
use sprof_report::sums::summary::{self, Fates, Summary};
use sprof_report::sums::training::Omission;
use sprof_report::sums::untrained::Untrained;
use sprof_report::{Cause, Decision, Fate, Source};

use crate::names;
use crate::report::source::{SourceFile, Sources};
use crate::report::{inline_tree, story};

/// How many of the hottest functions come with their lines and decisions.
const DETAILED_FUNCTIONS: usize = 3000;
const CONTEXT_LINES: u32 = 2;

const CALL_WEIGHT: &str = "A weight is the profile's own total for the call, over all its machine code \
    and what was inlined into it. It is often many times the callee's counts.";

const RECOVERED: &str = "Nothing needs to be done, as matching has found the code of these counts.";

#[derive(Serialize)]
struct Page<'s> {
    percent: f64,
    claim: &'static str,
    curable_percent: f64,
    gains: &'s [Gain],
    /// Known only with the training's CPU time.
    left_out: Option<LeftOut<'s>>,
    untrained: Option<(String, &'s Untrained)>,
    training: String,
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

/// What `--measure` found for one workload.
#[derive(Serialize)]
pub struct Gain {
    pub verdict: String,
    pub evidence: String,
}

#[derive(Serialize)]
struct LeftOut<'s> {
    named: &'s [Omission],
    rest_percent: Option<f64>,
}

#[derive(Serialize)]
struct Kind {
    /// Names it in the page's address.
    key: String,
    class: &'static str,
    title: String,
    counts: u64,
    minor: bool,
    explanation: Option<&'static str>,
    remedy: Option<String>,
    on_line_zero: Option<u64>,
}

/// Pairs of an index into [`Page::fates`] and a sum of counts.
type Parts = Vec<(usize, u64)>;

#[derive(Serialize)]
struct Function<'s> {
    name: &'s str,
    symbol: &'s str,
    present_symbol: Option<&'s str>,
    new_name: Option<String>,
    source: Option<&'s Source>,
    /// The last that has counts.
    last_line: u32,
    module: Option<&'s str>,
    parts: Parts,
    details: Option<Details<'s>>,
}

#[derive(Serialize)]
struct Details<'s> {
    signature: String,
    source_note: Option<&'static str>,
    /// The number, the code and the counts.
    lines: Vec<(u32, String, Parts)>,
    /// The counts that have no line, with what is known of their place.
    unplaced: Vec<(String, Parts)>,
    has_line_zero: bool,
    callers: Vec<(Option<Link>, Parts)>,
    lost_calls: Vec<Call<'s>>,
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
    line: Option<u32>,
    /// The index of the function whose source has that line, if the page can show it.
    written_in: Option<usize>,
    /// For a lost call, the counts that were lost.
    weight: u64,
    inlined: bool,
    outcome: &'static str,
    reason: Cow<'s, str>,
}

pub fn of<'s>(summary: &'s Summary, gains: &'s [Gain]) -> impl Serialize + 's {
    Builder::new(summary).page(gains)
}

struct Builder<'s> {
    summary: &'s Summary,
    order: Vec<Fate>,
    lost_calls: BTreeMap<usize, Vec<LostCall>>,
}

impl<'s> Builder<'s> {
    fn new(summary: &'s Summary) -> Self {
        let mut order = vec![Fate::Applied];
        order.extend(summary.fates.recoveries().iter().map(|&(cause, _)| Fate::Recovered(cause)));
        order.extend(summary.fates.losses().iter().map(|&(cause, _)| Fate::Lost(cause)));
        Self { summary, order, lost_calls: lost_calls::find(summary) }
    }

    fn page(&self, gains: &'s [Gain]) -> Page<'s> {
        let summary = self.summary;
        let mut sources = Sources::new(summary.build.last_written);
        let call_lines = self.call_lines();
        let functions = summary.functions.iter().enumerate().map(|(rank, function)| Function {
            name: &function.name,
            symbol: &function.symbol,
            present_symbol: function.present_symbol.as_deref(),
            new_name: function.new_name(),
            source: function.source.as_ref(),
            last_line: function.last_line(),
            module: function.module.as_deref(),
            parts: self.parts(&function.fates),
            details: (rank < DETAILED_FUNCTIONS)
                .then(|| self.details(rank, &call_lines, &mut sources)),
        });
        let (percent, claim) = summary.headline();
        let notable = summary.training.as_ref().map(|training| training.notable());
        Page {
            percent,
            claim,
            curable_percent: summary.curable_percent(),
            gains,
            left_out: notable.map(|(named, rest_percent)| LeftOut { named, rest_percent }),
            untrained: summary
                .untrained
                .as_ref()
                .filter(|it| it.lines > 0)
                .map(|it| (it.describe(), it)),
            training: summary.describe_training(),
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
        let (class, cause) = match fate {
            Fate::Applied => ("applied", None),
            Fate::Recovered(cause) => ("recovered", Some(cause)),
            Fate::Lost(cause) if causes::is_normal(cause) => ("normal", Some(cause)),
            Fate::Lost(cause) => ("fixable", Some(cause)),
        };
        let (counts, title) = (self.summary.fates.of(fate), causes::describe(fate));
        let words = title.split(|it: char| !it.is_alphanumeric()).filter(|it| !it.is_empty());
        Kind {
            key: Vec::from_iter(words).join("-"),
            class,
            title,
            counts,
            minor: self.summary.is_minor(counts),
            explanation: cause.map(causes::explanation),
            remedy: cause.map(|cause| match fate {
                Fate::Recovered(_) => RECOVERED.to_owned(),
                _ => self.summary.remedy(cause),
            }),
            on_line_zero: (fate == Fate::Lost(Cause::NoInstruction))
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

    /// The calls that the inliner decided on, in one compilation of the function at `index`.
    fn calls(&self, index: usize, decisions: &'s [Decision]) -> Vec<Call<'s>> {
        let written_in = |decision: &Decision| {
            let owner = match decision.parent {
                Some(parent) => self.summary.index_of(&decisions.get(parent as usize)?.callee)?,
                None => index,
            };
            // The call may be in code that was inlined into the owner before the loader ran.
            let first_line = self.summary.functions[owner].source.as_ref()?.line;
            [0, first_line].contains(&decision.function_line).then_some(owner)
        };
        let call = |(depth, decision): (usize, &'s Decision)| Call {
            depth,
            callee: self.link(&decision.callee),
            line: Some(decision.line),
            written_in: self.if_shown(written_in(decision), decision.line),
            weight: decision.samples,
            inlined: decision.inlined,
            outcome: inline_tree::outcome(decision),
            reason: decision.reason.as_str().into(),
        };
        inline_tree::walk(decisions).into_iter().map(call).collect()
    }

    fn lost_calls(&self, index: usize) -> Vec<Call<'s>> {
        let call = |lost: &LostCall| Call {
            depth: 0,
            callee: Link::Listed(lost.callee),
            line: lost.line,
            written_in: lost.line.and_then(|line| self.if_shown(lost.caller, line)),
            weight: lost.counts,
            inlined: false,
            outcome: causes::title(lost.cause),
            reason: lost.reason.clone().into(),
        };
        self.lost_calls.get(&index).into_iter().flatten().map(call).collect()
    }

    fn if_shown(&self, function: Option<usize>, line: u32) -> Option<usize> {
        function.filter(|&index| index < DETAILED_FUNCTIONS && line > 0)
    }

    /// The functions and lines that the tables of calls link to.
    fn call_lines(&self) -> BTreeSet<(usize, u32)> {
        let detailed = self.summary.functions.iter().take(DETAILED_FUNCTIONS).enumerate();
        let calls = detailed.flat_map(|(index, function)| {
            let compilations = function.compilations.iter();
            let decided = compilations.flat_map(move |it| self.calls(index, &it.decisions));
            decided.chain(self.lost_calls(index))
        });
        calls.filter_map(|call| call.written_in.zip(call.line)).collect()
    }

    fn details(
        &self,
        index: usize,
        call_lines: &BTreeSet<(usize, u32)>,
        sources: &mut Sources,
    ) -> Details<'s> {
        let function = &self.summary.functions[index];
        let file = function.source.as_ref().map(|source| sources.get(&source.file));
        let places = function.places();
        let callers = function.callers().into_iter();
        let call_lines = call_lines.range((index, 0)..=(index, u32::MAX)).map(|&(_, line)| line);
        let inlining = (function.compilations.iter())
            .map(|it| (story::describe_compilation(it), self.calls(index, &it.decisions)));
        Details {
            signature: names::signature(&function.symbol),
            source_note: match file {
                Some(None) => Some("The source file could not be read."),
                Some(Some(file)) if file.is_newer => Some("The file changed after the build."),
                _ => None,
            },
            lines: self.lines(function, &places, call_lines, file.flatten()),
            unplaced: self.unplaced(&places),
            has_line_zero: places.keys().any(|place| matches!(place, Place::LineZero(_))),
            callers: callers
                .map(|(caller, fates)| (caller.map(|it| self.link(it)), self.parts(&fates)))
                .collect(),
            lost_calls: self.lost_calls(index),
            inlining: inlining.collect(),
            imports: function.imports.iter().map(|symbol| self.link(symbol)).collect(),
        }
    }

    /// The lines that have counts or calls, and those around them.
    fn lines(
        &self,
        function: &summary::Function,
        places: &BTreeMap<Place, Fates>,
        call_lines: impl Iterator<Item = u32>,
        file: Option<&SourceFile>,
    ) -> Vec<(u32, String, Parts)> {
        let code = |line| file.and_then(|file| file.line(line));
        let sampled = places.iter().filter_map(|(&place, fates)| match place {
            Place::Line(line) => Some((line, self.parts(fates))),
            Place::Offset(_) | Place::LineZero(_) => None,
        });
        let mut lines = BTreeMap::from_iter(call_lines.map(|line| (line, Parts::new())));
        lines.extend(sampled);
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
