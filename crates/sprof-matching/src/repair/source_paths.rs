//! Static functions whose names carry the hash of another path to their source file.
//!
//! All static functions of a file share one hash, so they are matched as a group: a lone
//! `init` could be any file's, but a file's whole set of names could not.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use bstr::ByteSlice;
use md5::{Digest, Md5};
use rustc_hash::{FxHashMap, FxHashSet};
use sprof_profile::Name;

use super::pairing::Pairing;
use crate::NameChange;
use crate::stem::Stem;

/// What a name in common is worth, beside the likeness of the code.
const SHARED_NAME: u32 = 3;
const ENOUGH: u32 = 6;

/// The functions that would be paired if the module once had a certain hash.
#[derive(Default)]
struct Hypothesis<'a> {
    pairs: Vec<(usize, Name<'a>)>,
    /// The number of names in the profile that have the hash, where that can be told.
    group_size: usize,
}

impl<'a> Pairing<'_, 'a> {
    pub(super) fn match_source_paths(&mut self) {
        let hash_of = |index: usize| Stem::of(self.functions[index].symbol).path_hash;
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for index in self.unknown_functions() {
            groups.entry(hash_of(index)).or_default().push(index);
        }
        // One profiled function shows that the path is the same, and the rest are just cold.
        let known = (0..self.functions.len()).filter(|&index| self.is_known(index));
        let current: FxHashSet<_> = known.map(hash_of).filter(|hash| !hash.is_empty()).collect();
        groups.retain(|hash, _| !current.contains(hash));

        for group in groups.values() {
            let hypotheses = match self.file.traits().md5 {
                true => self.hypotheses_from_respelling(group),
                false => self.hypotheses_from_names(group, &current),
            };
            self.adopt_best(hypotheses);
        }
    }

    fn hypotheses_from_names(
        &self,
        group: &[usize],
        taken: &FxHashSet<&[u8]>,
    ) -> Vec<Hypothesis<'a>> {
        let members: FxHashMap<_, _> =
            group.iter().map(|&i| (Stem::of(self.functions[i].symbol).name, i)).collect();
        let mut by_hash = BTreeMap::<_, Hypothesis>::new();
        for symbol in self.file.names().filter_map(Name::text) {
            let Stem { name, path_hash } = Stem::of(symbol);
            if !taken.contains(path_hash) && !self.is_claimed(Name::Text(symbol)) {
                // Having no hash is an option too, but does not make a group.
                let hypothesis = by_hash.entry(path_hash).or_default();
                hypothesis.group_size += usize::from(!path_hash.is_empty());
                hypothesis
                    .pairs
                    .extend(members.get(name).map(|&index| (index, Name::Text(symbol))));
            }
        }
        by_hash.into_values().collect()
    }

    /// Hashed names cannot be taken apart, but the likely spellings of the path can be tried.
    fn hypotheses_from_respelling(&self, group: &[usize]) -> Vec<Hypothesis<'a>> {
        let hypothesis = |path: &Vec<u8>| {
            let hash = hash_of_path(path);
            let pairs = group.iter().filter_map(|&index| {
                let stem =
                    Stem { path_hash: hash.as_bytes(), ..Stem::of(self.functions[index].symbol) };
                Some((index, self.file.find(Name::Text(&stem.spell()))?))
            });
            Hypothesis { pairs: pairs.collect(), group_size: 0 }
        };
        respellings(&self.code.source_path()).iter().map(hypothesis).collect()
    }

    fn adopt_best(&mut self, hypotheses: Vec<Hypothesis<'a>>) {
        let plausible = hypotheses
            .into_iter()
            .filter(|it| !it.pairs.is_empty() && 2 * it.pairs.len() > it.group_size);
        let mut ranked: Vec<_> = plausible.map(|it| (self.support(&it.pairs), it.pairs)).collect();
        ranked.sort_by_key(|&(support, _)| Reverse(support));
        let runner_up = ranked.get(1).map_or(0, |&(support, _)| support);
        let Some((support, pairs)) = ranked.into_iter().next().filter(|&(support, _)| support > 0)
        else {
            return;
        };
        let is_certain = support >= ENOUGH
            && support >= 2 * runner_up
            && !matches!(pairs[..], [(_, lone)] if self.seems_another_files(lone));
        for (index, name) in pairs {
            self.pair(index, name, NameChange::SourcePath, is_certain);
        }
    }

    /// A static function's callers are in its own file, unless they call it through a pointer.
    fn seems_another_files(&mut self, name: Name<'a>) -> bool {
        let is_respelt = name.text().is_none_or(|symbol| {
            let paths = respellings(&self.code.source_path());
            paths.iter().any(|path| hash_of_path(path).as_bytes() == Stem::of(symbol).path_hash)
        });
        !is_respelt && self.callees_of_outsiders().contains(&name)
    }

    /// A pair whose code is plainly different adds nothing, not even for its name.
    fn support(&mut self, pairs: &[(usize, Name<'a>)]) -> u32 {
        pairs
            .iter()
            .filter_map(|&(index, name)| self.likeness(index, name, true))
            .filter(|likeness| likeness.is_compatible())
            .map(|likeness| likeness.points() + SHARED_NAME)
            .sum()
    }
}

/// What clang puts after `.__uniq.`.
fn hash_of_path(path: &[u8]) -> String {
    u128::from_be_bytes(Md5::digest(path).into()).to_string()
}

/// The ways in which a build might name the file at an absolute path.
fn respellings(path: &[u8]) -> Vec<Vec<u8>> {
    let parts: Vec<_> = path.split_str("/").filter(|part| !matches!(*part, [] | b".")).collect();
    let tails = (0..parts.len()).map(|start| parts[start..].join(&b'/'));
    tails
        .flat_map(|tail| ["", "./", "../", "/"].map(|prefix| [prefix.as_bytes(), &tail].concat()))
        .collect()
}
