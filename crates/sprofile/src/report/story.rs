//! The text report on single functions.

use std::cmp::Reverse;

use anstyle::Style;
use anyhow::{Result, bail, ensure};
use sprof_report::Fate;

use super::source::Sources;
use super::{inline_tree, overview};
use crate::names;
use crate::terminal::{
    BAD, BOLD, DIM, GOOD, Text, clipped, counted, grouped, inert, percent, share,
};
use sprof_report::sums::build::Compilation;
use sprof_report::sums::causes;
use sprof_report::sums::lost_calls::{self, LostCall};
use sprof_report::sums::places::Place;
use sprof_report::sums::summary::{Fates, Function, Summary, phase_name};

const CANDIDATES_SHOWN: usize = 10;
const CALLERS_SHOWN: usize = 8;
const LINES_SHOWN: usize = 15;
const DEEPEST_INDENT: usize = 20;
const NAME_WIDTH: usize = 60;

/// The functions called `query`, then or now, or else the only one that has it in its name.
pub fn find<'s>(summary: &'s Summary, query: &str) -> Result<Vec<&'s Function>> {
    let query = query.trim();
    ensure!(!query.is_empty(), "--function needs a name");
    let spellings = |symbol: &String| {
        let bare = names::without_hash(symbol).to_owned();
        [symbol.clone(), bare, names::short(symbol), names::signature(symbol)]
    };
    let matching = |matches: &dyn Fn(&str) -> bool| -> Vec<_> {
        let is_match = |function: &&Function| {
            let symbols = [&function.symbol].into_iter().chain(&function.present_symbol);
            symbols.flat_map(spellings).any(|name| matches(&name))
        };
        summary.functions.iter().filter(is_match).collect()
    };

    let mut exact = matching(&|name| name == query);
    if exact.is_empty() {
        exact.extend(summary.index_of(query).map(|index| &summary.functions[index]));
    }
    if !exact.is_empty() {
        return Ok(exact);
    }
    let partial = matching(&|name| name.contains(query));
    match partial.len() {
        0 => bail!(
            "no function in the reports is called {query}\n\
             note: reports list only the functions that have counts or decisions"
        ),
        1 => Ok(partial),
        count => {
            let hottest = partial.iter().take(CANDIDATES_SHOWN);
            let list: String = hottest.map(|it| format!("\n  {}", inert(&it.name))).collect();
            bail!("{count} functions have {query} in their names; the hottest are:{list}")
        }
    }
}

pub fn write(text: &mut Text, summary: &Summary, functions: &[&Function]) {
    let mut sources = Sources::new(summary.build.last_written);
    let lost = lost_calls::find(summary);
    for (index, function) in functions.iter().enumerate() {
        if index > 0 {
            text.line("\n");
        }
        identity(text, summary, function);
        fates(text, summary, &function.fates);
        callers(text, summary, function);
        hottest_lines(text, summary, function, &mut sources);
        if let Some(calls) = summary.index_of(&function.symbol).and_then(|it| lost.get(&it)) {
            lost_calls(text, summary, calls);
        }
        for compilation in &function.compilations {
            decisions(text, summary, compilation);
        }
        if !function.imports.is_empty() {
            text.heading("Imports asked of ThinLTO");
            let names: Vec<_> = function.imports.iter().map(|it| summary.name_of(it)).collect();
            text.paragraph(2, &inert(&names.join(", ")));
        }
    }
}

fn identity(text: &mut Text, summary: &Summary, function: &Function) {
    let signature = names::signature(&function.symbol);
    text.line(format_args!("{BOLD}{}{BOLD:#}", inert(&signature)));
    let samples = function.fates.total();
    let has_other_symbol = signature != function.symbol || function.present_symbol.is_some();
    let facts = [
        ("Profiled as", has_other_symbol.then(|| function.symbol.clone())),
        ("Compiled as", function.present_symbol.clone()),
        ("Source", function.source.as_ref().map(|it| format!("{}:{}", it.file, it.line))),
        ("Module", function.module.clone()),
        (
            "Counts",
            Some(format!(
                "{}, {} of the profile",
                grouped(samples),
                share(summary.percent(samples))
            )),
        ),
    ];
    for (label, fact) in facts {
        if let Some(fact) = fact {
            text.line(format_args!("  {DIM}{label:11}{DIM:#}  {}", inert(&fact)));
        }
    }
}

fn style_of(fate: Fate) -> Style {
    match fate {
        Fate::Lost(cause) if causes::is_normal(cause) => Style::new(),
        Fate::Lost(_) => BAD,
        Fate::Applied | Fate::Recovered(_) => GOOD,
    }
}

fn fates(text: &mut Text, summary: &Summary, fates: &Fates) {
    if fates.total() == 0 {
        return;
    }
    text.heading("What became of its counts");
    let recoveries = fates.recoveries().into_iter().map(|(cause, _)| Fate::Recovered(cause));
    let losses = fates.losses().into_iter().map(|(cause, _)| Fate::Lost(cause));
    for fate in [Fate::Applied].into_iter().chain(recoveries).chain(losses) {
        let (samples, style) = (fates.of(fate), style_of(fate));
        text.line(format_args!(
            "{style}{:>7}  {}{style:#}  {DIM}{}{DIM:#}",
            share(percent(samples, fates.total())),
            causes::describe(fate),
            counted(samples, "count"),
        ));
        if let Fate::Lost(cause) = fate {
            overview::advice(text, summary, cause);
        }
    }
}

fn callers(text: &mut Text, summary: &Summary, function: &Function) {
    let callers = function.callers();
    if callers.iter().all(|(caller, _)| caller.is_none()) {
        return;
    }
    text.heading("Where it ran");
    for (caller, fates) in callers.iter().take(CALLERS_SHOWN) {
        let place = caller.map_or("on its own".to_owned(), |caller| {
            format!("within {}", clipped(&summary.name_of(caller), NAME_WIDTH))
        });
        let applied = share(percent(fates.applied(), fates.total()));
        text.line(format_args!(
            "{:>11}  {place}  {DIM}{applied} applied{DIM:#}",
            grouped(fates.total())
        ));
    }
    text.rest(13, CALLERS_SHOWN, callers.len());
}

fn hottest_lines(text: &mut Text, summary: &Summary, function: &Function, sources: &mut Sources) {
    let mut places = Vec::from_iter(function.places());
    let all = places.len();
    if all == 0 {
        return;
    }
    places.sort_by_key(|(_, fates)| Reverse(fates.total()));
    places.truncate(LINES_SHOWN);
    places.sort_by_key(|&(place, _)| place);

    let file = function.source.as_ref().and_then(|source| sources.get(&source.file));
    let is_newer = file.is_some_and(|file| file.is_newer);
    text.heading(if is_newer {
        "Hottest lines (the file changed after the build)"
    } else {
        "Hottest lines"
    });
    for (place, fates) in places {
        let code = match place {
            Place::Line(line) => file.and_then(|file| file.line(line)).unwrap_or_default(),
            Place::Offset(_) => "",
            Place::LineZero(_) => "(code without a source line)",
        };
        let code = inert(code.replace('\t', " ").trim());
        let (samples, place) = (grouped(fates.total()), summary.describe_place(place));
        let loss = fates.losses().first().map_or(String::new(), |&(cause, lost)| {
            let style = if causes::is_normal(cause) { DIM } else { BAD };
            format!("  {style}[{} lost: {}]{style:#}", grouped(lost), causes::title(cause))
        });
        text.line(format_args!("{samples:>11}  {DIM}{place:>5}{DIM:#}  {code}{loss}"));
    }
    text.rest(13, LINES_SHOWN, all);
}

fn lost_calls(text: &mut Text, summary: &Summary, calls: &[LostCall]) {
    text.heading("Calls that were not inlined again, and lost their counts");
    for call in calls.iter().take(CALLERS_SHOWN) {
        let callee = clipped(&summary.functions[call.callee].name, NAME_WIDTH);
        let place =
            call.line.map(|line| format!(" {DIM}at line {line}{DIM:#}")).unwrap_or_default();
        text.line(format_args!(
            "{:>11}  {callee}{place}: {}",
            grouped(call.counts),
            inert(&call.reason)
        ));
    }
    text.rest(13, CALLERS_SHOWN, calls.len());
}

pub fn describe_compilation(compilation: &Compilation) -> String {
    let mut title = compilation.module.clone();
    if compilation.repeats > 0 {
        title += &format!(" and {}", counted(compilation.repeats, "other module"));
    }
    title.extend(phase_name(compilation.phase).map(|phase| format!(" ({phase})")));
    title
}

fn decisions(text: &mut Text, summary: &Summary, compilation: &Compilation) {
    let place = inert(&describe_compilation(compilation));
    text.heading(format_args!("Inlining in {place}, by call weight"));
    for (depth, decision) in inline_tree::walk(&compilation.decisions) {
        let style = if decision.inlined { GOOD } else { BOLD };
        text.line(format_args!(
            "{:>11}  {}{} {DIM}at line {}{DIM:#}  {style}{}{style:#}: {}",
            grouped(decision.samples),
            "  ".repeat(depth.min(DEEPEST_INDENT)),
            clipped(&summary.name_of(&decision.callee), NAME_WIDTH),
            decision.line,
            inline_tree::outcome(decision),
            inert(&decision.reason),
        ));
    }
}
