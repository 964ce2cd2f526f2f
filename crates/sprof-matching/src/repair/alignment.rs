//! Aligns the shape that a function has in a profile with the one that it has today.
//!
//! An edit leaves the order of the remaining code alone, and shifts long stretches of it by
//! the same number of lines. So the best alignment is the ascending chain of pairs with the
//! most agreement and the fewest changes of shift. Calls are strong evidence, but the mere
//! pattern of lines and discriminators also places code that has none.

use std::iter;
use std::ops::Range;

use once_cell::sync::Lazy;
use rustc_hash::FxHashSet;
use sprof_profile::{Guid, Location, Name};

use super::shape::{Shape, Slot};
use crate::LocationMap;

type Score = i32;

const SAME_DISCRIMINATOR: Score = 12;
/// As when a line has been split or joined.
const OTHER_DISCRIMINATOR: Score = 1;
const SAME_CALLEE: Score = 30;
const INDIRECT_CALLEE: Score = 10;
const OTHER_CALLEE: Score = 0;
/// Not impossible, since the back end turns some instructions into library calls.
const MISSING_CALL: Score = -13;
const SHIFT_CHANGE: Score = -5;

/// Pairs looked at per function. Only one of many thousand lines needs more, and is then
/// searched in a band along the diagonal.
const MAX_PAIRS: usize = 8_000_000;

/// The optimizer makes calls of these out of other code, as `puts` out of `printf`.
#[rustfmt::skip]
const SYNTHESIZED_CALLEES: [&str; 25] = [
    "bcmp", "calloc", "exp10", "exp2", "fputc", "fputs", "fwrite", "ldexp", "memchr", "memcmp",
    "memcpy", "memmove", "memset", "pow", "putchar", "puts", "sincos", "sincosf", "sqrt", "sqrtf",
    "stpcpy", "strchr", "strcpy", "strlen", "strncmp",
];

fn is_synthesized(callee: Name) -> bool {
    static GUIDS: Lazy<[Guid; SYNTHESIZED_CALLEES.len()]> =
        Lazy::new(|| SYNTHESIZED_CALLEES.map(|name| Guid::of(name.as_bytes())));
    GUIDS.contains(&callee.guid())
}

fn agreement(old: &Slot, new: &Slot) -> Score {
    // The line of the function's name always has a slot, for the prologue. It is no free place.
    if new.location == Location::default() && old.location != new.location {
        return 0;
    }
    let place = match old.location.discriminator == new.location.discriminator {
        true => SAME_DISCRIMINATOR,
        false => OTHER_DISCRIMINATOR,
    };
    // A call that never ran has no target in the profile, so only the reverse says anything.
    let call = match (old.callees.is_empty(), new.callees.is_empty()) {
        (true, _) => 0,
        (false, false) if old.shares_callee(new) => SAME_CALLEE,
        (false, _) if new.calls_indirectly => INDIRECT_CALLEE,
        (false, false) => OTHER_CALLEE,
        (false, true) => MISSING_CALL,
    };
    place + call
}

/// Like [`align`], for a function that has no checksum to tell whether it was edited.
pub(super) fn align_if_edited(old: &Shape, new: &Shape, first_line: u32) -> Option<LocationMap> {
    const LONGEST_COMMENT: u32 = 100;
    // Code that was merged from several lines is on line 0. Its offset has 16 bits, so in a long
    // file it need not be negative. That of an earlier source shows by the gap before it.
    let lineless = (first_line > 0).then(|| first_line.wrapping_neg() & 0xffff);
    let new = &new.without_strays(lineless, u32::MAX);
    let old = &old.without_strays(lineless, new.0.last()?.location.offset + LONGEST_COMMENT);
    match misfits(old, new)[..] {
        [] => None,
        // The back end puts the odd tail call on the line of its condition. An edit would have
        // moved what follows, too.
        [call] if !new.line(call.offset).is_empty() => align(old, new).filter(|moves| {
            moves.pairs().last().is_some_and(|&(from, to)| from != call && from.offset != to.offset)
        }),
        _ => align(old, new),
    }
}

/// Where the profile has code on a line that holds none now, or a call on the wrong line.
///
/// Optimization removes lines and renumbers nothing, so a fresh profile hardly does either.
fn misfits(old: &Shape, new: &Shape) -> Vec<Location> {
    let called: FxHashSet<_> = new.0.iter().flat_map(|slot| &slot.callees).collect();
    let is_misfit = |slot: &&Slot| {
        let line = new.line(slot.location.offset);
        let is_displaced = !line.iter().any(|it| it.calls_indirectly || slot.shares_callee(it))
            && slot
                .callees
                .iter()
                .any(|callee| called.contains(callee) && !is_synthesized(*callee));
        line.is_empty() || is_displaced
    };
    old.0.iter().filter(is_misfit).map(|slot| slot.location).collect()
}

/// None if leaving everything in place is as good as any alignment.
pub(super) fn align(old: &Shape, new: &Shape) -> Option<LocationMap> {
    let (old_length, new_length) = (old.0.last()?.location.offset, new.0.last()?.location.offset);
    let width = (MAX_PAIRS / old.0.len()).clamp(1, new.0.len());
    let mut search = Search::new(old_length, new_length);
    for slot in &old.0 {
        let expected = slot.location.offset * new_length / old_length.max(1);
        let centre = new.0.partition_point(|slot| slot.location.offset < expected);
        let start = centre.saturating_sub(width / 2).min(new.0.len() - width);
        search.add_row(slot, new, start..start + width);
    }
    let (score, pairs) = search.finish();
    let in_place =
        old.0.iter().filter_map(|slot| Some(agreement(slot, new.at(slot.location)?).max(0)));
    let gain = score - in_place.sum::<Score>();
    (gain > 0 && is_convincing(&pairs, gain, old, new)).then_some(LocationMap::alignment(pairs))
}

/// Optimization leaves the odd stray line in a fresh profile, which would fit somewhere by chance.
/// An edit is different: it moves all that follows it, and keeps neighbouring lines together.
fn is_convincing(pairs: &[(Location, Location)], gain: Score, old: &Shape, new: &Shape) -> bool {
    let shift = |(from, to): &(Location, Location)| to.offset.wrapping_sub(from.offset);
    let moves_a_call = |&(from, to): &(Location, Location)| {
        old.at(from).zip(new.at(to)).is_some_and(|(old, new)| old.shares_callee(new))
    };
    let stretches = pairs.chunk_by(|a, b| shift(a) == shift(b));
    let moved = Vec::from_iter(stretches.filter(|stretch| shift(&stretch[0]) != 0));
    // A function's last lines have samples but often no instruction, and those would move up.
    let is_down = |stretch: &&[(Location, Location)]| stretch[0].1.offset > stretch[0].0.offset;
    let is_solid = |stretch: &&[(Location, Location)]| {
        let lines = stretch.chunk_by(|a, b| a.0.offset == b.0.offset).count();
        lines >= if is_down(stretch) { 2 } else { 3 } || stretch.iter().any(moves_a_call)
    };
    let moves_the_end = pairs.last().is_some_and(|last| shift(last) != 0);
    match moved[..] {
        [[_]] if !moves_the_end => false,
        _ if moved.iter().any(is_solid) => moves_the_end || gain >= SAME_DISCRIMINATOR,
        // Single lines prove an edit only if that explains the whole profile.
        _ if !moves_the_end || pairs.len() != old.0.len() => false,
        _ => moved.len() > 2 || (moved.len() == 2 && moved.iter().all(is_down)),
    }
}

/// An ascending chain of pairs.
#[derive(Clone, Copy)]
struct Chain {
    score: Score,
    last: Option<LinkId>,
}

#[derive(Clone, Copy)]
struct LinkId(u32);

struct Link {
    old: Location,
    new: Location,
    previous: Option<LinkId>,
}

/// The best chains over the old slots seen so far.
struct Search {
    links: Vec<Link>,
    /// At `i`, the best that uses only the new slots before `i`.
    before: Vec<Chain>,
    /// The best whose last pair has a given shift, counted from the most negative one.
    by_shift: Vec<Option<Chain>>,
    no_shift: u32,
}

impl Search {
    fn new(old_length: u32, new_length: u32) -> Self {
        let empty = Chain { score: 0, last: None };
        let mut by_shift = vec![None; (old_length + new_length + 1) as usize];
        // The first line of a function is where offsets count from, so it cannot move.
        by_shift[old_length as usize] = Some(empty);
        Self { links: Vec::new(), before: vec![empty], by_shift, no_shift: old_length }
    }

    fn link(&self, id: LinkId) -> &Link {
        &self.links[id.0 as usize]
    }

    fn shift(&self, old: Location, new: Location) -> usize {
        (self.no_shift + new.offset - old.offset) as usize
    }

    fn add_row(&mut self, old: &Slot, new: &Shape, band: Range<usize>) {
        self.before.resize(band.end + 1, self.before[self.before.len() - 1]);
        // All are found before any is entered, or a chain could use this old slot twice.
        let extended: Vec<_> = band
            .clone()
            .filter_map(|index| Some((index, self.extend(old, &new.0[index], index)?)))
            .collect();
        for (index, Chain { score, last: previous }) in extended {
            let chain = Chain { score, last: Some(LinkId(self.links.len() as u32)) };
            let link = Link { old: old.location, new: new.0[index].location, previous };
            let shift = self.shift(link.old, link.new);
            self.links.push(link);
            if self.by_shift[shift].is_none_or(|rival| rival.score < score) {
                self.by_shift[shift] = Some(chain);
            }
            if self.before[index + 1].score < score {
                self.before[index + 1] = chain;
            }
        }
        for index in band {
            if self.before[index + 1].score < self.before[index].score {
                self.before[index + 1] = self.before[index];
            }
        }
    }

    /// The best score of a chain that ends in this pair, with the link before it.
    fn extend(&self, old: &Slot, new: &Slot, new_index: usize) -> Option<Chain> {
        let gain = Some(agreement(old, new)).filter(|&gain| gain > 0)?;
        let shifted =
            Chain { score: self.before[new_index].score + SHIFT_CHANGE, ..self.before[new_index] };
        let start = self.by_shift[self.shift(old.location, new.location)]
            .filter(|chain| {
                chain.score >= shifted.score
                    && chain.last.is_none_or(|id| self.link(id).new < new.location)
            })
            .unwrap_or(shifted);
        // Any chain may change its shift, so one that is further behind than that is of no use.
        let score = start.score + gain;
        (score > self.before[new_index + 1].score + SHIFT_CHANGE)
            .then_some(Chain { score, ..start })
    }

    fn finish(self) -> (Score, Vec<(Location, Location)>) {
        let best = self.before[self.before.len() - 1];
        let links =
            iter::successors(best.last, |&id| self.link(id).previous).map(|id| self.link(id));
        let mut pairs: Vec<_> = links.map(|link| (link.old, link.new)).collect();
        pairs.reverse();
        (best.score, pairs)
    }
}
