//! Reads what DWARF says of the sampled functions, and of no others.

mod entries;
mod line_table;
mod split;
mod subprogram;

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use gimli::DwarfSections;
use object::read::elf::ElfFile64;
use rustc_hash::FxHashMap;

use crate::binary::{Binary, FunctionId, Functions, is_same_function, section, source_name};
use entries::{Definition, Entries, Unit};
use line_table::LineTable;
pub use subprogram::{CallAddress, Callees, Declaration, Position, Subprogram};

#[derive(Default)]
pub struct DebugInfo {
    /// A function has several where the linker has folded them into one.
    pub subprograms: BTreeMap<FunctionId, Vec<Subprogram>>,
    pub callees: Callees,
    /// The `.dwo` files of sampled code that are missing, or of another build.
    pub missing_files: Vec<PathBuf>,
}

/// `file` has the debug information of `binary`.
pub fn read(
    file: &ElfFile64,
    binary: &Binary,
    wanted: &BTreeSet<FunctionId>,
    debug_folders: &[PathBuf],
) -> io::Result<DebugInfo> {
    let sections = DwarfSections::load(|id| section(file, id.name()))?;
    let dwarf = sections.borrow(split::reader);
    let mut headers = dwarf.units();
    let headers = std::iter::from_fn(|| headers.next().ok()?);
    let all_units = Vec::from_iter(headers.filter_map(|header| dwarf.unit(header).ok()));

    let files = [Some(&binary.file), binary.debug_file.as_ref()];
    let paths = Vec::from_iter(files.iter().flatten().map(|file| file.path.as_path()));
    let folders = paths.iter().filter_map(|path| path.parent());
    let folders: Vec<&Path> = folders.chain(debug_folders.iter().map(PathBuf::as_path)).collect();

    let mut search = Search::new(&binary.functions, wanted);
    split::with_package(&paths, |package| {
        for unit in &all_units {
            let entries = Entries { dwarf: &dwarf, unit, all_units: &all_units };
            let is_sampled = search.is_sampled(entries);
            // Any unit may have the twin of a folded function.
            if !is_sampled && search.by_symbol.is_empty() {
                continue;
            }
            let mut read = |entries: Entries| search.read_unit(entries, unit);
            let outcome = match unit.dwo_id {
                Some(_) => split::with_unit(entries, package, &folders, &mut read),
                None => Some(read(entries)),
            };
            if outcome.transpose().map_err(io::Error::other)?.is_none() && is_sampled {
                search.found.missing_files.extend(split::noted_path(entries));
            }
        }
        Ok(search.found)
    })
}

struct Search<'a> {
    functions: &'a Functions,
    by_entry: BTreeMap<u64, FunctionId>,
    /// The symbols of those wanted functions that have several.
    by_symbol: FxHashMap<&'a [u8], FunctionId>,
    found: DebugInfo,
}

impl<'a> Search<'a> {
    fn new(functions: &'a Functions, wanted: &BTreeSet<FunctionId>) -> Self {
        let aliased = wanted.iter().filter(|&&id| functions[id].has_aliases());
        let symbols = |&id| functions[id].symbols.iter().map(move |it| (source_name(it), id));
        Self {
            functions,
            by_entry: wanted.iter().map(|&id| (functions[id].entry(), id)).collect(),
            by_symbol: aliased.flat_map(symbols).collect(),
            found: DebugInfo::default(),
        }
    }

    fn is_sampled(&self, entries: Entries) -> bool {
        let Ok(mut ranges) = entries.dwarf.unit_ranges(entries.unit) else { return false };
        let mut ranges = std::iter::from_fn(|| ranges.next().ok()?).filter(|it| it.begin > 1);
        ranges.any(|it| self.by_entry.range(it.begin..it.end.max(it.begin)).next().is_some())
    }

    /// With split DWARF, `line_unit` is the skeleton.
    fn read_unit(&mut self, entries: Entries, line_unit: &Unit) -> gimli::Result<()> {
        let mut line_table = None;
        for definition in entries.definitions()? {
            let Some((id, declaration)) = self.identify(entries, &definition) else { continue };
            let table = match &line_table {
                Some(table) => table,
                None => line_table.insert(LineTable::read(line_unit)?),
            };
            let ranges = self.functions[id].ranges.iter();
            let mut rows =
                Vec::from_iter(ranges.flat_map(|it| table.rows(it, declaration.line)).copied());
            rows.sort_by_key(|row| row.0);
            let was_folded = definition.ranges.is_empty();
            // The addresses in the entries of dropped code mean nothing.
            let callees =
                if was_folded { &mut Callees::default() } else { &mut self.found.callees };
            let inlinees = entries.inlinees(definition.offset, callees)?;
            self.add(id, Subprogram { declaration, inlinees, rows, was_folded });
        }
        Ok(())
    }

    fn identify(
        &self,
        entries: Entries,
        definition: &Definition,
    ) -> Option<(FunctionId, Declaration)> {
        if definition.ranges.is_empty() && !self.by_symbol.is_empty() {
            let declaration = entries.declaration(definition.offset)?;
            return Some((*self.by_symbol.get(&*declaration.name)?, declaration));
        }
        let id = definition.ranges.iter().find_map(|range| self.by_entry.get(&range.start))?;
        Some((*id, entries.declaration(definition.offset)?))
    }

    /// Every unit that has a copy of an inline function describes it, and the kept copy wins.
    fn add(&mut self, id: FunctionId, new: Subprogram) {
        let known = self.found.subprograms.entry(id).or_default();
        let name = &new.declaration.name;
        match known.iter_mut().find(|old| is_same_function(&old.declaration.name, name)) {
            Some(old) if old.was_folded && !new.was_folded => *old = new,
            Some(_) => {}
            None => known.push(new),
        }
    }
}
