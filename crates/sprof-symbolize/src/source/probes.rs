//! Decodes the pseudo probes of a binary. `llvm/MC/MCPseudoProbe.h` describes the encoding.

use std::collections::{BTreeMap, VecDeque};

use gimli::{EndianSlice, LittleEndian, Reader as _};
use rustc_hash::FxHashMap;
use sprof_profile::{Guid, Location};
use sprof_writer::Name;

use super::body::{Body, Point, Role, ScopeId};
use crate::binary::{FunctionId, Functions, is_same_function, source_name};

type Reader<'a> = EndianSlice<'a, LittleEndian>;

const TYPE_BITS: u8 = 0x0f;
/// Such a probe has no place in the code, and names the symbol that addresses start from.
const IS_SENTINEL: u8 = 0x20;
const HAS_DISCRIMINATOR: u8 = 0x40;
const HAS_RELATIVE_ADDRESS: u8 = 0x80;
/// Far above what compilers inline, and well within the stack.
const MAX_DEPTH: usize = 1000;

/// The name and checksum of each function that was given probes.
struct Descriptors(FxHashMap<Guid, (Name, u64)>);

impl Descriptors {
    fn read(mut input: Reader) -> gimli::Result<Self> {
        let mut descriptors = FxHashMap::default();
        while !input.is_empty() {
            let (guid, checksum) = (Guid(input.read_u64()?), input.read_u64()?);
            let length = input.read_uleb128()? as usize;
            descriptors.insert(guid, (input.split(length)?.slice().into(), checksum));
        }
        Ok(Self(descriptors))
    }

    fn named(&self, name: &[u8]) -> Option<&(Name, u64)> {
        self.0.get(&Guid::of(name))
    }

    /// A part that was outlined later, such as `f.1.extracted`, has the probes of its origin.
    fn of_origin(&self, symbol: &[u8]) -> Option<&(Name, u64)> {
        let mut dots = (0..symbol.len()).rev().filter(|&index| symbol[index] == b'.');
        dots.find_map(|dot| self.named(&symbol[..dot]))
    }
}

/// The probes of a function or an inlined callee, as they are encoded.
struct Node {
    guid: Guid,
    probes: Vec<Probe>,
    /// Each with the id of its call's probe.
    inlinees: Vec<(u32, Node)>,
}

enum Probe {
    Sentinel(Guid),
    At { distance: i64, location: Location, role: Role },
}

impl Node {
    fn read(input: &mut Reader, depth: usize) -> gimli::Result<Self> {
        if depth > MAX_DEPTH {
            return Err(gimli::Error::TooManyIterations);
        }
        let guid = Guid(input.read_u64()?);
        let (probes, inlinees) = (input.read_uleb128()?, input.read_uleb128()?);
        let probes = (0..probes).map(|_| Probe::read(input)).collect::<Result<_, _>>()?;
        let inlinee = |_| Ok((input.read_uleb128_u32()?, Self::read(input, depth + 1)?));
        Ok(Self {
            guid,
            probes,
            inlinees: (0..inlinees).map(inlinee).collect::<gimli::Result<_>>()?,
        })
    }

    /// The symbol from which the first address counts.
    fn symbol(&self) -> Guid {
        if let Some(&Probe::Sentinel(symbol)) = self.probes.first() { symbol } else { self.guid }
    }
}

impl Probe {
    fn read(input: &mut Reader) -> gimli::Result<Self> {
        let (id, flags) = (input.read_uleb128_u32()?, input.read_u8()?);
        if flags & HAS_RELATIVE_ADDRESS == 0 {
            let symbol = Guid(input.read_u64()?);
            // Absolute addresses went out of use with LLVM 16.
            return (flags & IS_SENTINEL != 0)
                .then_some(Self::Sentinel(symbol))
                .ok_or(gimli::Error::UnsupportedOffset);
        }
        let distance = input.read_sleb128()?;
        let discriminator =
            if flags & HAS_DISCRIMINATOR != 0 { input.read_uleb128_u32()? } else { 0 };
        let role = if flags & TYPE_BITS == 0 { Role::BlockProbe } else { Role::CallProbe };
        Ok(Self::At { distance, location: Location::new(id, discriminator), role })
    }
}

/// The bodies of each function that has probes. There are several where the linker has folded them.
pub fn bodies(
    probes: &[u8],
    descriptors: &[u8],
    functions: &Functions,
) -> gimli::Result<BTreeMap<FunctionId, Vec<Body>>> {
    let descriptors = Descriptors::read(Reader::new(descriptors, LittleEndian))?;
    let mut symbols = symbols(functions);
    let mut found = BTreeMap::<_, Vec<Body>>::new();
    let mut input = Reader::new(probes, LittleEndian);
    while !input.is_empty() {
        let node = Node::read(&mut input, 0)?;
        let Some(namesakes) = symbols.get_mut(&node.symbol()) else { continue };
        let (id, mut address, symbol) = namesakes[0];
        // Static functions that share a name have their symbols and probes in the same order.
        namesakes.rotate_left(1);
        let descriptor = descriptors.0.get(&node.guid).or_else(|| descriptors.of_origin(symbol));
        let Some((name, checksum)) = descriptor else { continue };
        let bodies = found.entry(id).or_default();
        let index = bodies.iter().position(|body| body.name() == name).unwrap_or_else(|| {
            bodies.push(Body::new(name.clone(), *checksum));
            bodies.len() - 1
        });
        add_points(&mut bodies[index], Some(ScopeId::OUTERMOST), &node, &mut address, &descriptors);
    }
    for (&id, bodies) in &mut found {
        drop_strays(bodies, &functions[id].symbols);
        bodies.iter_mut().for_each(Body::sort);
        if functions[id].has_aliases() {
            add_twins(bodies, &functions[id].symbols, &descriptors);
        }
    }
    Ok(found)
}

/// Its function, address and name.
type Symbol<'a> = (FunctionId, u64, &'a [u8]);

fn symbols(functions: &Functions) -> FxHashMap<Guid, VecDeque<Symbol<'_>>> {
    let mut symbols = FxHashMap::<_, VecDeque<_>>::default();
    for (id, function) in functions.iter() {
        let entries = function.symbols.iter().map(|symbol| (symbol, function.entry()));
        for (symbol, address) in entries.chain(function.parts.iter().map(|it| (&it.0, it.1))) {
            symbols.entry(Guid::of(symbol)).or_default().push_back((id, address, &**symbol));
        }
    }
    symbols
}

/// Without a `scope`, the probes only move the address on.
fn add_points(
    body: &mut Body,
    scope: Option<ScopeId>,
    node: &Node,
    address: &mut u64,
    descriptors: &Descriptors,
) {
    for probe in &node.probes {
        if let &Probe::At { distance, location, role } = probe {
            *address = address.wrapping_add_signed(distance);
            body.points.extend(scope.map(|scope| Point {
                address: *address,
                scope,
                location,
                role,
            }));
        }
    }
    for (call, inlinee) in &node.inlinees {
        // Code that was moved out of an inlined callee may have lost its call site.
        let scope = scope.filter(|_| *call != 0);
        let scope =
            scope.zip(descriptors.0.get(&inlinee.guid)).map(|(parent, (name, checksum))| {
                body.inlinee(parent, Location::new(*call, 0), name, *checksum)
            });
        add_points(body, scope, inlinee, address, descriptors);
    }
}

/// A probe of an inlined callee that has lost its inline stack, as one does when two are merged,
/// looks like the body of another function.
fn drop_strays(bodies: &mut Vec<Body>, symbols: &[Name]) {
    let has_symbol = |body: &Body| symbols.iter().any(|it| is_same_function(it, body.name()));
    if bodies.iter().any(has_symbol) {
        bodies.retain(has_symbol);
    }
}

/// A folded function loses its probes and keeps its descriptor, where a mere alias has neither.
fn add_twins(bodies: &mut Vec<Body>, symbols: &[Name], descriptors: &Descriptors) {
    for (name, checksum) in symbols.iter().filter_map(|it| descriptors.named(source_name(it))) {
        if !bodies.iter().any(|body| is_same_function(body.name(), name)) {
            let mut twin = Body::new(name.clone(), *checksum);
            twin.was_folded = true;
            // Under one checksum, the ids mean the same blocks.
            if bodies[0].checksum() == *checksum && !bodies[0].has_inlinees() {
                twin.points = bodies[0].points.clone();
            }
            bodies.push(twin);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept(names: &[&str], symbol: &str) -> usize {
        let mut bodies = names.iter().map(|name| Body::new(name.as_bytes().into(), 0)).collect();
        drop_strays(&mut bodies, &[symbol.as_bytes().into()]);
        bodies.len()
    }

    #[test]
    fn a_body_without_a_symbol_goes_only_if_another_has_one() {
        assert_eq!(kept(&["callee", "f"], "f.llvm.7"), 1);
        assert_eq!(kept(&["f"], "f.1.extracted"), 1);
    }
}
