//! A comparison as text.

use anstyle::Style;

use super::comparison::{Change, Comparison};
use crate::terminal::{BAD, BOLD, DIM, DOUBTFUL, GOOD, Text, clipped, counted, inert, share};

const NAME_WIDTH: usize = 56;
/// The points by which profiles that describe the same thing may miss a full overlap.
const TOLERABLE_GAP: f64 = 10.0;

pub fn write(comparison: &Comparison, top: usize) -> Text {
    let mut text = Text::default();
    let (style, verdict) = verdict(comparison);
    let by_function = if comparison.by_location {
        format!(" by location, {}", share(comparison.function_overlap_percent))
    } else {
        String::new()
    };
    let overlap = share(comparison.overlap_percent);
    text.line(format_args!(
        "{style}{overlap}{style:#} {BOLD}overlap{BOLD:#}{by_function} by function."
    ));
    text.paragraph(0, &verdict);

    text.line("");
    for (label, side) in [("Old", &comparison.old), ("New", &comparison.new)] {
        let (counts, functions) =
            (counted(side.samples, "count"), counted(side.functions, "function"));
        text.line(format_args!("{DIM}{label}{DIM:#}  {}", inert(&side.path)));
        text.line(format_args!("     {}, {counts} in {functions}", side.kind));
    }

    let lists = [
        ("Another source path (.__uniq)", &comparison.other_path),
        ("Checksum changed", &comparison.checksum_changed),
        ("Gained", &comparison.gained),
        ("Lost", &comparison.lost),
        ("Came", &comparison.came),
        ("Went", &comparison.went),
    ];
    for (title, changes) in lists.into_iter().filter(|(_, changes)| !changes.is_empty()) {
        list(&mut text, title, changes, top);
    }
    text
}

fn verdict(comparison: &Comparison) -> (Style, String) {
    let gap = 100.0 - comparison.overlap_percent;
    let chance = comparison.expected_overlap_percent.map_or(0.0, |expected| 100.0 - expected);
    if gap > TOLERABLE_GAP && gap <= chance {
        let factor = (chance / TOLERABLE_GAP).powi(2).ceil();
        let advice = format!(
            "The recordings are too short to tell: sampling alone can leave an overlap as low as \
             {}. Record {factor} times as long, or merge {factor} recordings.",
            share(100.0 - chance)
        );
        return (DOUBTFUL, advice);
    }
    let (style, verdict) = verdict_on_drift(comparison);
    (style, verdict.to_owned())
}

fn verdict_on_drift(comparison: &Comparison) -> (Style, &'static str) {
    match (comparison.overlap_percent, comparison.function_overlap_percent) {
        (90.0.., _) => (GOOD, "The old profile still describes this program and workload."),
        (70.0.., _) if !comparison.by_location => (
            DOUBTFUL,
            "Only one profile is probe-based. Lines and probes are counted differently, which \
             can explain a difference of this size.",
        ),
        (_, 90.0..) => (
            DOUBTFUL,
            "The same functions are hot, but in other places. If their source changed, use the \
             new profile. If not, the recordings are too short to agree.",
        ),
        (70.0.., _) => (DOUBTFUL, "The profiles have drifted apart. Prefer the new one."),
        _ => (BAD, "The old profile does not describe this program and workload. Replace it."),
    }
}

fn list(text: &mut Text, title: &str, changes: &[Change], top: usize) {
    let total = |part: fn(&Change) -> f64| share(changes.iter().map(part).sum());
    text.line(format_args!(
        "\n{BOLD}{title}{BOLD:#}  {DIM}{}, from {} to {} of the counts{DIM:#}",
        counted(changes.len() as u64, "function"),
        total(|change| change.old_percent),
        total(|change| change.new_percent),
    ));
    for change in changes.iter().take(top) {
        let (old, new) = (share(change.old_percent), share(change.new_percent));
        text.line(format_args!("{old:>8} → {new:>6}  {}", clipped(&change.name, NAME_WIDTH)));
    }
    text.rest(19, top, changes.len());
}
