//! Describes the module to the survey, and carries its findings from a compile to the link.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use sprof_policy::repair::{
    self, Callee, Kinship, Repair, Repairs, Scope, Site, SourceFunction, SourceModule,
};
use sprof_profile::{Error, Guid, Location, ProfileFile, Traits};

use super::lookup::{call_location, outermost_inlined_call};
use super::symbols::{canonical_name, canonical_symbol};
use crate::llvm::{Function, Instruction, Module, Phase, mangling};
use crate::probes::{Descriptors, Probe};

/// Linking and importing both join such lists. A new encoding needs a new name.
const METADATA: &str = "sprof.repairs.v1";

/// What differs between the module and the profile, within `scope`.
pub fn find<'a>(
    module: Module<'a>,
    file: &'a ProfileFile,
    phase: Phase,
    scope: Scope,
) -> Result<Repairs<'a>, Error> {
    if scope == Scope::default() {
        return Ok(Repairs::default());
    }
    if !phase.is_post_link() || !module.has_named_metadata(METADATA) {
        return survey(module, file, scope);
    }
    let (stored, fingerprint) = (module.blobs(METADATA), file.fingerprint());
    let stored = stored.into_iter().filter_map(|blob| Repair::decode(blob, fingerprint));
    // The link itself can still make copies of functions.
    let copies = survey(module, file, Scope { copies: scope.copies, ..Scope::default() })?;
    Ok(stored.chain(copies.iter().cloned()).collect())
}

pub fn store_for_link(module: Module, file: &ProfileFile, repairs: &Repairs) {
    let fingerprint = file.fingerprint();
    module.append_blobs(METADATA, repairs.iter().map(|repair| repair.encode(fingerprint)));
}

pub fn log(repairs: &Repairs) {
    for Repair { symbol, profile_name, name_change, moves, .. } in repairs.iter() {
        log::debug!(
            "repair {}: profiled as {profile_name} (name change: {name_change:?}){}",
            symbol.as_bstr(),
            moves.as_ref().map(|moves| format!(", moved:{moves}")).unwrap_or_default()
        );
    }
}

fn survey<'a>(
    module: Module<'a>,
    file: &'a ProfileFile,
    scope: Scope,
) -> Result<Repairs<'a>, Error> {
    let traits = file.traits();
    let descriptors = Descriptors::read(module).filter(|_| traits.probe_based).unwrap_or_default();
    let functions = module
        .functions()
        .filter(|function| !function.name().starts_with(b"llvm."))
        .map(|function| {
            let symbol = canonical_name(function, traits);
            SourceFunction {
                symbol,
                sites: sites(function, traits),
                first_line: function.subprogram().map_or(0, |subprogram| subprogram.line()),
                checksum: descriptors.checksum(Guid::of(symbol)),
            }
        });
    let source_path = source_path(module).as_os_str().as_encoded_bytes().to_vec();
    repair::survey(
        &SourceModule { functions: functions.collect(), source_path, kinship },
        file,
        scope,
    )
}

/// The module's main file, as completely as its debug information spells it.
pub fn source_path(module: Module) -> PathBuf {
    let directory =
        module.functions().find_map(Function::subprogram).map(|it| it.compilation_directory());
    directory.unwrap_or(Path::new("")).join(module.source_file())
}

fn sites<'a>(function: Function<'a>, traits: Traits) -> Vec<Site<'a>> {
    let mut sites: Vec<_> =
        function.instructions().filter_map(|instruction| site(instruction, traits)).collect();
    // The prologue has no instructions yet, but will have samples.
    if let Some(subprogram) =
        function.subprogram().filter(|_| function.is_defined() && !traits.probe_based)
    {
        let offsets = [0, subprogram.scope_line().saturating_sub(subprogram.line())];
        sites.extend(
            offsets.map(|offset| Site { location: Location::new(offset, 0), callee: Callee::None }),
        );
    }
    sites
}

fn site<'a>(instruction: Instruction<'a>, traits: Traits) -> Option<Site<'a>> {
    let probe = if traits.probe_based { Some(Probe::of(instruction)?) } else { None };
    let location = instruction.location();
    if let Some((location, callee)) =
        location.and_then(|location| outermost_inlined_call(location, traits))
    {
        return Some(Site { location, callee: Callee::Named(canonical_symbol(callee, traits)) });
    }
    let call = instruction.as_call().filter(|call| !call.is_intrinsic());
    let callee = call.map_or(Callee::None, |call| {
        call.callee().map_or(Callee::Indirect, |callee| {
            Callee::Named(canonical_symbol(callee.name(), traits))
        })
    });
    let location = match probe {
        Some(probe) => Location::new(probe.id, 0),
        None => call_location(location?.position(), traits, false),
    };
    Some(Site { location, callee })
}

fn kinship(left: &[u8], right: &[u8]) -> Kinship {
    match mangling::function_name(left).zip(mangling::function_name(right)) {
        Some((left, right)) if left.qualified == right.qualified => Kinship::Overloads,
        Some((left, right)) if left.base == right.base => Kinship::Namesakes,
        _ => Kinship::Unrelated,
    }
}
