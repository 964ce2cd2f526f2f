//! Copies and pieces that a compiler has made of a function, such as `f.cfi` or `f.resume`.

use rustc_hash::FxHashMap;
use sprof_profile::Name;

use super::pairing::Pairing;
use crate::NameChange;
use crate::stem::{PIECE_MARKS, Stem};

/// Pairs a function with the profile of its original, or of its only profiled copy.
pub(super) fn pair(pairing: &mut Pairing) {
    let copies = dotted_names(pairing, Stem::of);
    for id in pairing.unknown_functions() {
        let stem = Stem::of(pairing[id].symbol);
        let original = pairing.file.find(Name::Text(&stem.spell()));
        let name =
            original.or_else(|| copies.get(&stem).filter(|all| all.len() == 1).map(|all| all[0]));
        // A specialized copy must not compete with the original for its samples.
        if let Some(name) = name.filter(|&name| !pairing.has_code_for(name)) {
            pairing.pair(id, name, NameChange::Suffix, true);
        }
    }
}

/// Gives a function the samples of the pieces and copies that later passes will make of it.
pub(super) fn gather_pieces(pairing: &mut Pairing) {
    let pieces = dotted_names(pairing, Stem::of_whole);
    for id in pairing.ids() {
        let name = pairing.profile_name(id);
        let symbol = name.text().unwrap_or(pairing[id].symbol);
        if !pairing[id].has_code() || Stem::of(symbol) != Stem::of_whole(symbol) {
            continue;
        }
        let mut names = pieces.get(&Stem::of(symbol)).cloned().unwrap_or_default();
        // Hashed names cannot be taken apart, but the pieces of a coroutine can be spelled out.
        for mark in PIECE_MARKS.iter().filter(|_| pairing.file.traits().md5) {
            names.extend(pairing.file.find(Name::Text(&[symbol, mark.as_bytes()].join(&b'.'))));
        }
        for piece in names {
            if !pairing.is_claimed(piece) {
                pairing.share(id, piece, NameChange::Split);
            }
        }
    }
}

fn dotted_names<'a>(
    pairing: &Pairing<'_, 'a>,
    stem: fn(&'a [u8]) -> Stem<'a>,
) -> FxHashMap<Stem<'a>, Vec<Name<'a>>> {
    let mut names = FxHashMap::<_, Vec<_>>::default();
    for symbol in pairing.file.names().filter_map(Name::text).filter(|it| it.contains(&b'.')) {
        names.entry(stem(symbol)).or_default().push(Name::Text(symbol));
    }
    names
}
