//! The state that the rules for pairing names share: what is paired so far, and how alike the
//! code of any two names is.

use std::cmp::Reverse;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use sprof_profile::{Error, Format, Guid, Location, Name, Profile, ProfileFile};

use super::alignment;
use super::likeness::Likeness;
use super::shape::Shape;
use crate::stem::Stem;
use crate::{Callee, Code, LocationMap, Match, Matcher, NameChange, Site, Survey};

/// A profile up to this size is searched whole for renamed functions. Of a larger indexed
/// one, only the functions that the module could be calling are read.
const SMALL_PROFILE_FUNCTIONS: u64 = 20_000;

/// Of the functions that are not in the module, only this many of the hottest are looked at.
const MAX_OUTSIDERS: usize = 2000;

pub(super) struct SourceFunction<'a> {
    /// Its canonical name.
    pub symbol: &'a [u8],
    /// Empty if the module has no code for it.
    pub sites: Vec<Site<'a>>,
    /// 0 if unknown.
    first_line: u32,
    checksum: Option<u64>,
}

/// What a function looked like when it was profiled.
pub(super) struct Profiled<'a> {
    pub shape: Shape<'a>,
    checksum: u64,
}

#[derive(Clone, Copy)]
struct Partner<'a> {
    name: Name<'a>,
    change: NameChange,
    is_certain: bool,
}

/// Functions are referred to by their index in the module.
pub(super) struct Pairing<'m, 'a> {
    pub functions: Vec<SourceFunction<'a>>,
    pub code: &'m dyn Code<'a>,
    pub file: &'a ProfileFile,
    profile: Profile<'a>,
    own_names: Vec<Name<'a>>,
    indices: FxHashMap<Name<'a>, usize>,
    pairings: FxHashMap<&'a [u8], Partner<'a>>,
    paired_names: FxHashSet<Name<'a>>,
    /// The calls that calling contexts reveal, by caller.
    context_calls: FxHashMap<Name<'a>, Vec<(Location, Callee<Name<'a>>)>>,
    shapes: FxHashMap<Name<'a>, Option<Rc<Profiled<'a>>>>,
}

impl<'m, 'a> Pairing<'m, 'a> {
    pub fn new(
        file: &'a ProfileFile,
        survey: &Survey<'a>,
        code: &'m dyn Code<'a>,
    ) -> Result<Self, Error> {
        let functions =
            survey.iter().filter(|(_, function)| !function.symbol.starts_with(b"llvm."));
        let functions = Vec::from_iter(functions.map(|(id, function)| SourceFunction {
            symbol: function.canonical,
            sites: code.sites(id),
            first_line: code.first_line(id),
            checksum: survey.checksum(|| Guid::of(function.canonical)),
        }));
        let own_names: Vec<_> = functions.iter().map(|f| file.traits().name(f.symbol)).collect();
        let mut profile = if file.summary().num_functions <= SMALL_PROFILE_FUNCTIONS {
            file.load_all()?
        } else {
            load_neighbourhood(&functions, file)?
        };
        let mut context_calls = FxHashMap::<_, Vec<_>>::default();
        let contexts = if file.traits().context_sensitive { profile.contexts() } else { vec![] };
        for context in contexts {
            let callees = context.callers.iter().skip(1).map(|frame| frame.name);
            for (frame, callee) in
                context.callers.iter().zip(callees.chain([profile.store[context.samples].name]))
            {
                context_calls
                    .entry(frame.name)
                    .or_default()
                    .push((frame.location, Callee::Named(callee)));
            }
        }
        Ok(Self {
            functions,
            code,
            file,
            profile,
            indices: own_names.iter().copied().zip(0..).collect(),
            own_names,
            pairings: FxHashMap::default(),
            paired_names: FxHashSet::default(),
            context_calls,
            shapes: FxHashMap::default(),
        })
    }

    fn certain_pairing(&self, symbol: &[u8]) -> Option<Name<'a>> {
        self.pairings.get(symbol).filter(|pairing| pairing.is_certain).map(|pairing| pairing.name)
    }

    pub fn profile_name(&self, index: usize) -> Name<'a> {
        self.certain_pairing(self.functions[index].symbol).unwrap_or(self.own_names[index])
    }

    pub fn is_known(&self, index: usize) -> bool {
        self.file.mentions(self.profile_name(index))
    }

    /// Those that the profiled binary does not seem to have had.
    pub fn unknown_functions(&self) -> Vec<usize> {
        let is_listed = |index: usize| self.file.lists_symbol(self.functions[index].symbol);
        (0..self.own_names.len())
            .filter(|&index| !self.is_known(index) && !is_listed(index))
            .collect()
    }

    pub fn is_claimed(&self, name: Name<'a>) -> bool {
        self.indices.contains_key(&name) || self.paired_names.contains(&name)
    }

    pub fn has_body_for(&self, name: Name<'a>) -> bool {
        let own = self.indices.get(&name).map(|&index| &self.functions[index]);
        own.is_some_and(|function| !function.sites.is_empty()) || self.paired_names.contains(&name)
    }

    pub fn pair(&mut self, index: usize, name: Name<'a>, change: NameChange, is_certain: bool) {
        let (symbol, pairing) =
            (self.functions[index].symbol, Partner { name, change, is_certain });
        if is_certain {
            self.paired_names.insert(name);
            self.pairings.insert(symbol, pairing);
        } else {
            self.pairings.entry(symbol).or_insert(pairing);
        }
    }

    pub fn hottest_unclaimed(&self) -> Vec<Name<'a>> {
        let mut headers: Vec<_> =
            self.profile.headers().filter(|header| !self.is_claimed(header.name)).collect();
        headers.sort_by_key(|header| Reverse(header.total));
        let mut seen = FxHashSet::default();
        headers
            .into_iter()
            .map(|header| header.name)
            .filter(|&name| seen.insert(name))
            .take(MAX_OUTSIDERS)
            .collect()
    }

    /// What the hottest functions that are not in this module call.
    pub fn callees_of_outsiders(&mut self) -> FxHashSet<Name<'a>> {
        let mut callees = FxHashSet::default();
        for name in self.hottest_unclaimed() {
            let Some(outsider) = self.profiled_shape(name) else { continue };
            let called = outsider.shape.0.iter().flat_map(|slot| &slot.callees);
            callees.extend(called.filter(|&&callee| callee != name));
        }
        callees
    }

    /// With the callees under the names that the profile has for them.
    pub fn present_shape(&self, index: usize) -> Shape<'a> {
        Shape::new(self.functions[index].sites.iter().map(|site| {
            let callee = match site.callee {
                Callee::Named(symbol) => Callee::Named(
                    self.certain_pairing(symbol).unwrap_or_else(|| self.file.traits().name(symbol)),
                ),
                Callee::Indirect => Callee::Indirect,
                Callee::None => Callee::None,
            };
            (site.location, callee)
        }))
    }

    /// All instances and contexts together, as any one of them may lack some of the code.
    pub fn profiled_shape(&mut self, name: Name<'a>) -> Option<Rc<Profiled<'a>>> {
        let shape = self.shapes.entry(name).or_insert_with(|| {
            let id = self.profile.flattened(name)?;
            let samples = &self.profile.store[id];
            let records = samples.records().iter().map(|record| (record.location, Callee::None));
            let targets = samples
                .targets()
                .iter()
                .map(|target| (target.location, Callee::Named(target.name)));
            let contexts = self.context_calls.remove(&name).unwrap_or_default();
            Some(Rc::new(Profiled {
                shape: Shape::new(records.chain(targets).chain(contexts)),
                checksum: samples.checksum,
            }))
        });
        shape.clone()
    }

    pub fn moves(&self, index: usize, old: &Profiled<'a>, new: &Shape<'a>) -> Option<LocationMap> {
        let function = &self.functions[index];
        match function.checksum {
            Some(checksum) if checksum == old.checksum => None,
            Some(_) => alignment::align(&old.shape, new),
            None => alignment::align_if_edited(&old.shape, new, function.first_line),
        }
    }

    /// How the function's code agrees with that profiled under `name`.
    pub fn likeness(
        &mut self,
        index: usize,
        name: Name<'a>,
        may_be_edited: bool,
    ) -> Option<Likeness> {
        let (old, new) = (self.profiled_shape(name)?, self.present_shape(index));
        let moves = may_be_edited.then(|| self.moves(index, &old, &new)).flatten();
        let mut likeness = Likeness::of(&old.shape, &new, moves.as_ref(), |slot| {
            slot.calls_indirectly || slot.callees.iter().any(|&callee| !self.file.mentions(callee))
        });
        likeness.same_checksum = self.functions[index].checksum.map(|sum| sum == old.checksum);
        Some(likeness)
    }

    /// None if the function is as it was profiled.
    pub fn conclude(&mut self, index: usize, with_moves: bool) -> Option<Match<'a>> {
        let SourceFunction { symbol, checksum, .. } = self.functions[index];
        let has_code = !self.functions[index].sites.is_empty();
        let unchanged =
            Partner { name: self.own_names[index], change: NameChange::None, is_certain: true };
        let Partner { name, change, is_certain } =
            self.pairings.get(symbol).copied().unwrap_or(unchanged);
        let old = (with_moves && has_code).then(|| self.profiled_shape(name)).flatten();
        let moves = old.as_ref().and_then(|old| self.moves(index, old, &self.present_shape(index)));
        let checksum_changed = checksum.zip(old).is_some_and(|(now, old)| now != old.checksum);
        (change != NameChange::None || moves.is_some() || checksum_changed).then_some(Match {
            symbol,
            profile_name: name,
            name_change: change,
            is_certain,
            locations: moves,
            matcher: Matcher::Sprof,
            checksum_changed,
        })
    }
}

/// The module's functions under any suffix, and all that those call.
fn load_neighbourhood<'a>(
    functions: &[SourceFunction<'a>],
    file: &'a ProfileFile,
) -> Result<Profile<'a>, Error> {
    let stems: FxHashSet<_> =
        functions.iter().map(|function| Stem::of(function.symbol).name).collect();
    let kin = file
        .names()
        .filter(|name| name.text().is_some_and(|symbol| stems.contains(Stem::of(symbol).name)));
    let own = functions.iter().map(|function| Name::Text(function.symbol));
    let near = file.load_names(own.chain(kin), None)?;
    if file.format() == Format::ExtensibleBinary {
        file.load_names(near.names(), None)
    } else {
        Ok(near)
    }
}
