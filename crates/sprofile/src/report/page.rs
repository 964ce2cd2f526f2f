//! The self-contained page.
//!
//! Text from the user reaches it only as JSON, which its script puts into text nodes.

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Serialize;
use sprof_report::{Fate, Source};

use super::source::{SourceFile, Sources};
use super::summary::{self, Fates, Place, Summary};
use super::{causes, inline_tree, story};
use crate::{names, terminal};

/// How many of the hottest functions come with their lines and decisions.
const DETAILED_FUNCTIONS: usize = 3000;
const CONTEXT_LINES: u32 = 2;

#[derive(Serialize)]
struct Page<'s> {
    profile_path: &'s str,
    profile: String,
    build: String,
    verdict: String,
    warnings: &'s [String],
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
    /// The place, the code and the samples.
    lines: Vec<(String, String, Parts)>,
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
    samples: u64,
    inlined: bool,
    outcome: &'static str,
    reason: &'s str,
}

pub fn write(summary: &Summary, path: &Path) -> Result<()> {
    let _spinner = terminal::spinner("Writing the page");
    // In JSON a `<` occurs only inside strings. Without any, nothing can end the element.
    let data = serde_json::to_string(&Builder::new(summary).page())?.replace('<', "\\u003c");
    let html = format!(
        include_str!("page/page.html"),
        style = include_str!("page/page.css"),
        script = concat!(include_str!("page/treemap.js"), include_str!("page/page.js")),
        data = data,
    );
    replace_file(path, &html).with_context(|| format!("cannot write {}", path.display()))
}

fn replace_file(path: &Path, contents: &str) -> Result<()> {
    // Renaming would replace a pipe, a device or a link rather than write through it.
    if fs::symlink_metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
        return Ok(fs::write(path, contents)?);
    }
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let mut file =
        tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
    file.write_all(contents.as_bytes())?;
    file.persist(path)?;
    Ok(())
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
        let callers = function.callers().into_iter();
        let inlining = function.compilations.iter().map(|compilation| {
            let calls = inline_tree::walk(&compilation.decisions).into_iter();
            let calls = calls.map(|(depth, decision)| Call {
                depth,
                callee: self.link(&decision.callee),
                line: decision.line,
                samples: decision.samples,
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
            lines: self.lines(function, file.flatten()),
            callers: callers
                .map(|(caller, fates)| (caller.map(|it| self.link(it)), self.parts(&fates)))
                .collect(),
            inlining: inlining.collect(),
            imports: function.imports.iter().map(|symbol| self.link(symbol)).collect(),
        }
    }

    /// The places that have samples, and the lines around them.
    fn lines(
        &self,
        function: &summary::Function,
        file: Option<&SourceFile>,
    ) -> Vec<(String, String, Parts)> {
        let code = |place| match place {
            Place::Line(line) => file?.line(line),
            Place::Offset(_) => None,
        };
        let mut places = function.places();
        let first = function.source.as_ref().map_or(1, |source| source.line);
        let around = places.keys().filter_map(|&place| match place {
            Place::Line(line) => Some(
                line.saturating_sub(CONTEXT_LINES).max(first)..=line.saturating_add(CONTEXT_LINES),
            ),
            Place::Offset(_) => None,
        });
        let context: Vec<_> = around.flatten().chain([first]).map(Place::Line).collect();
        for place in context.into_iter().filter(|&place| code(place).is_some()) {
            places.entry(place).or_default();
        }
        let line = |(place, fates): (Place, Fates)| {
            let code = code(place).unwrap_or_default().to_owned();
            (self.summary.describe_place(place), code, self.parts(&fates))
        };
        places.into_iter().map(line).collect()
    }
}
