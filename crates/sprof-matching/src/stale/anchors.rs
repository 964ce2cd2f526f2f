//! The calls of a function, as its IR and as its profile have them.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use sprof_profile::{Location, Name, Samples};

use crate::{Callee, Site};

/// Stands for the callee of any indirect call, so that those match one another.
const INDIRECT: Name<'static> = Name::Text(b"unknown.indirect.callee");

/// A line above the start of its function has a negative offset, which does not sort.
const NEGATIVE_OFFSET: u32 = 0x8000;

#[derive(Clone, Copy)]
pub struct Anchor<'a> {
    pub location: Location,
    /// Quirk: from the IR it is always text, and so never equals an MD5 name.
    pub callee: Name<'a>,
}

/// The locations of a function that can be moved: calls, with their callee, and probes.
///
/// Quirk: a line without a call is not among them, and so stays where it is.
pub struct IrLocations<'a>(BTreeMap<Location, Option<Name<'a>>>);

impl<'a> IrLocations<'a> {
    /// The first site at a location stands for it.
    pub fn new(call_sites: Vec<Site<'a>>) -> Self {
        let mut locations = BTreeMap::new();
        for Site { location, callee } in call_sites {
            locations.entry(location).or_insert(match callee {
                Callee::None | Callee::Named([]) => None,
                Callee::Indirect => Some(INDIRECT),
                Callee::Named(symbol) => Some(Name::Text(symbol)),
            });
        }
        Self(locations)
    }

    pub fn locations(&self) -> impl Iterator<Item = Location> {
        self.0.keys().copied()
    }

    pub fn anchors(&self) -> Vec<Anchor<'a>> {
        self.0
            .iter()
            .filter_map(|(&location, &callee)| Some(Anchor { location, callee: callee? }))
            .collect()
    }
}

/// Quirk: an indirect call that was only ever seen with one target passes for a direct one.
pub fn in_profile<'a>(samples: &Samples<'a>) -> Vec<Anchor<'a>> {
    let targets = samples.targets().iter().map(|target| (target.location, target.name));
    let instances = samples.instances().iter().map(|instance| (instance.location, instance.name));
    let mut callees = BTreeMap::new();
    for (location, name) in
        targets.chain(instances).filter(|&(location, _)| location.offset & NEGATIVE_OFFSET == 0)
    {
        callees.entry(location).and_modify(|callee| *callee = INDIRECT).or_insert(name);
    }
    callees.into_iter().map(|(location, callee)| Anchor { location, callee }).collect()
}

/// Gives equal names equal numbers, as a diff compares each name many times.
pub fn number_callees<'a>(left: &[Anchor<'a>], right: &[Anchor<'a>]) -> (Vec<u32>, Vec<u32>) {
    let mut numbers = FxHashMap::default();
    let mut number = |anchor: &Anchor<'a>| {
        let next = numbers.len() as u32;
        *numbers.entry(anchor.callee).or_insert(next)
    };
    (left.iter().map(&mut number).collect(), right.iter().map(&mut number).collect())
}
