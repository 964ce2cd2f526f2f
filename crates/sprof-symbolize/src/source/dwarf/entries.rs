//! Reads functions, inlined calls and call sites from the entries of a unit.

use std::ops::Range;

use gimli::{AttributeValue, DwAt, EndianSlice, LittleEndian, UnitOffset};

use super::subprogram::{CallAddress, Callees, Declaration, Inlinee, Position};

pub type Reader<'a> = EndianSlice<'a, LittleEndian>;
type Entry<'u, 'a> = gimli::DebuggingInformationEntry<'u, 'u, Reader<'a>>;
pub type Unit<'a> = gimli::Unit<Reader<'a>>;

/// A definition refers to its abstract instance, and that to a declaration. Longer chains are bad.
const MAX_REFERENCES: usize = 8;

/// A unit, among those that its entries may refer to.
#[derive(Clone, Copy)]
pub struct Entries<'u, 'a> {
    pub dwarf: &'u gimli::Dwarf<Reader<'a>>,
    pub unit: &'u Unit<'a>,
    /// In the order of their offsets.
    pub all_units: &'u [Unit<'a>],
}

/// The entry of a function that was compiled to code.
pub struct Definition {
    pub offset: UnitOffset,
    /// Empty if the linker has dropped the code.
    pub ranges: Vec<Range<u64>>,
}

impl<'u, 'a> Entries<'u, 'a> {
    pub fn definitions(self) -> gimli::Result<Vec<Definition>> {
        let (mut definitions, mut cursor) = (Vec::new(), self.unit.entries());
        while let Some((_, entry)) = cursor.next_dfs()? {
            let has = |attribute| value(entry, attribute).is_some();
            if entry.tag() == gimli::DW_TAG_subprogram
                && (has(gimli::DW_AT_low_pc) || has(gimli::DW_AT_ranges))
            {
                definitions.push(Definition { offset: entry.offset(), ranges: self.ranges(entry) });
            }
        }
        Ok(definitions)
    }

    /// Linkers mark code that they have dropped with an address of 0, or with an impossible one.
    fn ranges(self, entry: &Entry<'_, 'a>) -> Vec<Range<u64>> {
        let Ok(mut ranges) = self.dwarf.die_ranges(self.unit, entry) else { return Vec::new() };
        let ranges = std::iter::from_fn(|| ranges.next().ok()?).map(|it| it.begin..it.end);
        ranges.filter(|range| (2..1 << 63).contains(&range.start)).collect()
    }

    /// Takes the linkage name if there is one, as LLVM does when it looks a function up.
    pub fn declaration(mut self, mut offset: UnitOffset) -> Option<Declaration> {
        let (mut linkage_name, mut name, mut line) = (None, None, None);
        for _ in 0..MAX_REFERENCES {
            let entry = self.unit.entry(offset).ok()?;
            let text =
                |attribute| self.dwarf.attr_string(self.unit, value(&entry, attribute)?).ok();
            linkage_name = linkage_name
                .or_else(|| text(gimli::DW_AT_linkage_name))
                .or_else(|| text(gimli::DW_AT_MIPS_linkage_name));
            name = name.or_else(|| text(gimli::DW_AT_name));
            line = line.or_else(|| number(&entry, gimli::DW_AT_decl_line));
            let references = [gimli::DW_AT_abstract_origin, gimli::DW_AT_specification];
            match references.into_iter().find_map(|attribute| self.follow(&entry, attribute)) {
                Some(next) => (self, offset) = next,
                None => break,
            }
        }
        let name = linkage_name.or(name).filter(|name| !name.is_empty())?;
        Some(Declaration { name: name.slice().into(), line: line.unwrap_or(0) })
    }

    fn follow(self, entry: &Entry<'_, 'a>, attribute: DwAt) -> Option<(Self, UnitOffset)> {
        match value(entry, attribute)? {
            AttributeValue::UnitRef(offset) => Some((self, offset)),
            AttributeValue::DebugInfoRef(offset) => {
                let is_before = |unit: &Unit| unit.header.offset() <= offset.into();
                let unit = self.all_units[..self.all_units.partition_point(is_before)].last()?;
                Some((Self { unit, ..self }, offset.to_unit_offset(&unit.header)?))
            }
            _ => None,
        }
    }

    /// Returns what was inlined into a function, and adds its direct calls to `callees`.
    pub fn inlinees(
        self,
        function: UnitOffset,
        callees: &mut Callees,
    ) -> gimli::Result<Vec<Inlinee>> {
        let mut cursor = self.unit.entries_at_offset(function)?;
        cursor.next_dfs()?;
        // Each entry on the way to the current one, with the inlinee that it lies in.
        let (mut inlinees, mut open, mut depth) = (Vec::new(), vec![Some(None)], 0);
        while let Some((descent, entry)) = cursor.next_dfs()? {
            depth += descent;
            if depth <= 0 {
                break;
            }
            open.truncate(depth as usize);
            // Nothing lies in a nested function, which has a definition of its own.
            let mut scope = open.last().copied().flatten();
            match (entry.tag(), scope) {
                (gimli::DW_TAG_subprogram, _) => scope = None,
                (gimli::DW_TAG_inlined_subroutine, Some(caller)) => {
                    let inlinee = self.inlinee(entry, caller);
                    scope = inlinee.is_some().then_some(Some(inlinees.len()));
                    inlinees.extend(inlinee);
                }
                (gimli::DW_TAG_call_site | gimli::DW_TAG_GNU_call_site, _) => {
                    callees.extend(self.callee(entry));
                }
                _ => {}
            }
            open.push(scope);
        }
        Ok(inlinees)
    }

    fn inlinee(self, entry: &Entry<'_, 'a>, caller: Option<usize>) -> Option<Inlinee> {
        let call = Position {
            line: number(entry, gimli::DW_AT_call_line).unwrap_or(0),
            discriminator: number(entry, gimli::DW_AT_GNU_discriminator).unwrap_or(0) as u32,
        };
        let callee = self.declaration(entry.offset())?;
        Some(Inlinee { caller, call, callee, ranges: self.ranges(entry) })
    }

    fn callee(self, site: &Entry<'_, 'a>) -> Option<(CallAddress, sprof_writer::Name)> {
        let origins = [gimli::DW_AT_call_origin, gimli::DW_AT_abstract_origin];
        let (home, origin) = origins.into_iter().find_map(|it| self.follow(site, it))?;
        let address = |name| self.dwarf.attr_address(self.unit, value(site, name)?).ok()?;
        let end = address(gimli::DW_AT_call_return_pc).or_else(|| address(gimli::DW_AT_low_pc));
        let start = || address(gimli::DW_AT_call_pc).map(CallAddress::Start);
        Some((end.map(CallAddress::End).or_else(start)?, home.declaration(origin)?.name))
    }
}

fn value<'a>(entry: &Entry<'_, 'a>, attribute: DwAt) -> Option<AttributeValue<Reader<'a>>> {
    entry.attr_value(attribute).ok()?
}

fn number(entry: &Entry, attribute: DwAt) -> Option<u64> {
    value(entry, attribute)?.udata_value()
}
