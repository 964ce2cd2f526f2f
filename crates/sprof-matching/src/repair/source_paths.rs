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

use super::pairing::{Pairing, SourceId};
use crate::NameChange;
use crate::stem::Stem;

/// What a name in common is worth, beside the likeness of the code.
const SHARED_NAME: u32 = 3;
const ENOUGH: u32 = 6;

/// The functions that would be paired if the module once had a certain hash.
#[derive(Default)]
struct Hypothesis<'a> {
    pairs: Vec<(SourceId, Name<'a>)>,
    /// The number of names in the profile that have the hash, where that can be told.
    group_size: usize,
}

pub(super) fn pair(pairing: &mut Pairing) {
    let hash_of = |id: SourceId| Stem::of(pairing[id].symbol).path_hash;
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for id in pairing.unknown_functions() {
        groups.entry(hash_of(id)).or_default().push(id);
    }
    // One profiled function shows that the path is the same, and the rest are just cold.
    let known = pairing.ids().filter(|&id| pairing.is_known(id));
    let current: FxHashSet<_> = known.map(hash_of).filter(|hash| !hash.is_empty()).collect();
    groups.retain(|hash, _| !current.contains(hash));

    for group in groups.values() {
        let hypotheses = match pairing.file.traits().md5 {
            true => pairing.hypotheses_from_respelling(group),
            false => pairing.hypotheses_from_names(group, &current),
        };
        pairing.adopt_best(hypotheses);
    }
}

impl<'a> Pairing<'_, 'a> {
    fn hypotheses_from_names(
        &self,
        group: &[SourceId],
        taken: &FxHashSet<&[u8]>,
    ) -> Vec<Hypothesis<'a>> {
        // A static C function has a plain name without the hash, and a mangled one with it.
        let spellings = |stem: Stem<'a>| [Some(stem.name), stem.c_name()].into_iter().flatten();
        let members =
            group.iter().flat_map(|&id| spellings(Stem::of(self[id].symbol)).zip([id; 2]));
        let members = FxHashMap::from_iter(members);
        let mut by_hash = BTreeMap::<_, Hypothesis>::new();
        for symbol in self.file.names().filter_map(Name::text) {
            let stem @ Stem { path_hash, .. } = Stem::of(symbol);
            if !taken.contains(path_hash) && !self.is_claimed(Name::Text(symbol)) {
                // Having no hash is an option too, but does not make a group.
                let hypothesis = by_hash.entry(path_hash).or_default();
                hypothesis.group_size += usize::from(!path_hash.is_empty());
                let member = spellings(stem).find_map(|name| members.get(name));
                hypothesis.pairs.extend(member.map(|&id| (id, Name::Text(symbol))));
            }
        }
        by_hash.into_values().collect()
    }

    /// Hashed names cannot be taken apart, but the likely spellings of the path can be tried.
    fn hypotheses_from_respelling(&self, group: &[SourceId]) -> Vec<Hypothesis<'a>> {
        let hypothesis = |path: &Vec<u8>| {
            let hash = hash_of_path(path);
            let pairs = group.iter().filter_map(|&id| {
                let stem = Stem { path_hash: hash.as_bytes(), ..Stem::of(self[id].symbol) };
                Some((id, self.file.find(Name::Text(&stem.spell()))?))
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
        if self.belong_to_another_file(&pairs) {
            return;
        }
        let is_certain = support >= ENOUGH && support >= 2 * runner_up;
        for (id, name) in pairs {
            self.pair(id, name, NameChange::SourcePath, is_certain);
        }
    }

    /// Files share the static functions of their headers, and names such as `init`. But the
    /// callers of a static function are in its own file, unless they call it through a pointer.
    fn belong_to_another_file(&mut self, pairs: &[(SourceId, Name<'a>)]) -> bool {
        let Some(hash) = pairs[0].1.text().map(|symbol| Stem::of(symbol).path_hash) else {
            return false;
        };
        if respellings(&self.code.source_path())
            .iter()
            .any(|it| hash_of_path(it).as_bytes() == hash)
        {
            return false;
        }
        let names = FxHashSet::from_iter(pairs.iter().map(|&(_, name)| name));
        let insiders = Vec::from_iter(
            self.ids().filter(|&id| self[id].has_code()).map(|id| self.profile_name(id)),
        );
        let mut outsiders = self.hottest_without_code();
        outsiders.retain(|name| {
            let has_hash = name.text().is_some_and(|it| Stem::of(it).path_hash == hash);
            !names.contains(name) && (hash.is_empty() || !has_hash)
        });
        let [from_inside, from_outside] = [insiders, outsiders].map(|callers| {
            let shapes = callers.into_iter().filter_map(|name| self.profiled_shape(name));
            shapes.filter(|it| it.shape.callees().any(|callee| names.contains(&callee))).count()
        });
        from_outside > 0 && (from_inside == 0 || pairs.len() == 1)
    }

    /// A pair whose code is plainly different adds nothing, not even for its name.
    fn support(&mut self, pairs: &[(SourceId, Name<'a>)]) -> u32 {
        pairs
            .iter()
            .filter_map(|&(id, name)| self.likeness(id, name, true))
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
