//! The survey stage: describes the module to the matchers as plain data.

use std::ops::Index;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use sprof_matching::{
    Binding, Callee, Code, CxxName, FunctionId, Site, SourceFunction, Survey, SurveyedFunction,
};
use sprof_profile::{Guid, Location, Name, SuffixPolicy, Traits};

use super::locator::Locator;
use crate::llvm::{
    Analyses, Bodies, Call, Function, Instruction, Module, Position, Subprogram, mangling,
};
use crate::probes::{self, Probe};

/// The attribute with which a front end asks for a function to be annotated.
pub const ELIGIBLE: &str = "use-sample-profile";

/// Whether the function was compiled to be annotated.
pub fn is_eligible(function: Function) -> bool {
    function.is_defined() && function.has_attribute(ELIGIBLE)
}

/// The module's main file, as completely as its debug information spells it.
pub fn source_path(module: Module) -> PathBuf {
    let directory =
        module.functions().find_map(Function::subprogram).map(|it| it.compilation_directory());
    directory.unwrap_or(Path::new("")).join(module.source_file())
}

/// Translates between a survey's ids and the functions in the IR.
pub struct Functions<'a> {
    list: Vec<Function<'a>>,
    ids: FxHashMap<Function<'a>, FunctionId>,
}

impl<'a> Functions<'a> {
    pub fn of(module: Module<'a>) -> Self {
        let list = Vec::from_iter(module.functions());
        Self { ids: list.iter().copied().zip((0..u32::MAX).map(FunctionId)).collect(), list }
    }

    pub fn id(&self, function: Function<'a>) -> FunctionId {
        self.ids[&function]
    }

    /// The function that a name of the profile stands for.
    pub fn named(&self, binding: &Binding<'a>, name: Name<'a>) -> Option<Function<'a>> {
        binding.function(name).map(|id| self[id])
    }

    /// In the order of the static call graph.
    pub fn eligible_callers_first(&self, analyses: Analyses<'a>) -> Vec<FunctionId> {
        let eligible = analyses.callers_first().into_iter().filter(|&it| is_eligible(it));
        eligible.map(|function| self.id(function)).collect()
    }
}

impl<'a> Index<FunctionId> for Functions<'a> {
    type Output = Function<'a>;

    fn index(&self, id: FunctionId) -> &Function<'a> {
        &self.list[id.0 as usize]
    }
}

#[derive(Clone, Copy)]
pub struct Surveyor<'s, 'a> {
    pub module: Module<'a>,
    pub bodies: &'s Bodies<'a>,
    pub functions: &'s Functions<'a>,
    pub traits: Traits,
    pub locator: Locator,
}

impl<'a> Surveyor<'_, 'a> {
    pub fn survey(self) -> Survey<'a> {
        let symbol_table = self.module.functions_in_symbol_table_order().into_iter();
        let has_checksums = matches!(self.locator, Locator::Probes { .. })
            && self.module.has_named_metadata(probes::DESCRIPTORS);
        Survey {
            functions: self.functions.list.iter().map(|&it| self.describe(it)).collect(),
            symbol_table_order: symbol_table.map(|it| self.functions.id(it)).collect(),
            checksums: has_checksums.then(|| {
                // Reversed, so that the first entry of a function wins.
                let pairs = self.module.integer_pairs(probes::DESCRIPTORS).into_iter().rev();
                pairs.map(|(guid, checksum)| (Guid(guid), checksum)).collect()
            }),
        }
    }

    fn describe(self, function: Function<'a>) -> SurveyedFunction<'a> {
        let symbol = function.name();
        // Most names have no suffix under any policy, which spares the search for the attribute.
        let has_suffix = symbol.contains(&b'.');
        let policy = has_suffix.then(|| function.attribute("sample-profile-suffix-elision-policy"));
        SurveyedFunction {
            symbol,
            canonical: self
                .traits
                .canonical(symbol, SuffixPolicy::from_attribute(policy.flatten())),
            linkage: function.linkage(),
            is_weak: function.is_weak(),
            is_eligible: is_eligible(function),
            is_marked_stale: function.has_attribute(probes::MISMATCH_ATTRIBUTE),
        }
    }

    fn canonical(self, symbol: &'a [u8]) -> &'a [u8] {
        self.traits.canonical(symbol, SuffixPolicy::Selected)
    }

    /// The call in the function's own source that an inlined instruction stems from, and its callee.
    fn inlined_call(self, instruction: Instruction<'_, 'a>) -> Option<(Location, &'a [u8])> {
        let location = instruction.location()?;
        let frames = || self.locator.frames(location);
        let (body, call) = frames().zip(frames().skip(1)).last()?;
        Some((self.locator.inlined_call(call), body.subprogram.symbol()))
    }

    fn callee(self, call: Option<Call<'_, 'a>>) -> Callee<&'a [u8]> {
        match call.filter(|call| !call.is_intrinsic()).map(Call::callee) {
            None => Callee::None,
            Some(None) => Callee::Indirect,
            Some(Some(callee)) => Callee::Named(self.canonical(callee.name())),
        }
    }

    /// The site of an instruction in the body that it was written in, which may be an inlined one.
    fn innermost_site(self, instruction: Instruction<'_, 'a>) -> Option<Site<'a>> {
        let location = match self.locator {
            Locator::Probes { .. } => Location::new(Probe::of(instruction)?.id, 0),
            Locator::Lines { .. } => self.locator.call(instruction.location()?.position()),
        };
        Some(Site { location, callee: self.callee(instruction.as_call()) })
    }

    /// Calls `visit` with each site in a function, and the inlined body that it is in, if any.
    fn walk(self, function: Function<'a>, mut visit: impl FnMut(Option<Subprogram<'a>>, Site<'a>)) {
        let inlined_body =
            |position: Position<'a>| position.inlined_at.map(|_| position.subprogram);
        let mut seen = FxHashSet::default();
        for instruction in self.bodies.of(function).instructions() {
            let Some(site) = self.innermost_site(instruction) else { continue };
            let mut body = instruction.location().map(|it| self.locator.position(it));
            visit(body.and_then(inlined_body), site);
            while let Some(Position { inlined_at: Some(call), subprogram, .. }) = body
                && seen.insert((call, subprogram))
            {
                let call = self.locator.position(call);
                let callee = Callee::Named(self.canonical(subprogram.symbol()));
                visit(
                    inlined_body(call),
                    Site { location: self.locator.inlined_call(call), callee },
                );
                body = Some(call);
            }
        }
    }

    fn empty_source(self, subprogram: Subprogram<'a>) -> SourceFunction<'a> {
        let (symbol, line) = (self.canonical(subprogram.symbol()), subprogram.line());
        let mut source = SourceFunction::new(symbol, line, subprogram.name().ends_with(b">"));
        // The prologue has no instructions yet, but will have samples.
        if let Locator::Lines { .. } = self.locator {
            let site = |offset| Site { location: Location::new(offset, 0), callee: Callee::None };
            source.sites.extend([0, subprogram.scope_line().saturating_sub(line)].map(site));
        }
        source
    }

    /// Quirk: the name of an inlined callee is not made canonical.
    fn call_site(self, call: Call<'_, 'a>) -> Option<Site<'a>> {
        let location = call.location()?;
        let probe = self.locator.probe(call);
        if probe.is_none() && (call.is_intrinsic() || !self.locator.can_locate(call)) {
            return None;
        }
        if let Some((location, callee)) = self.inlined_call(*call) {
            return Some(Site { location, callee: Callee::Named(callee) });
        }
        let location = match probe {
            Some(probe) => Location::new(probe.id, 0),
            None => self.locator.inlined_call(location.position()),
        };
        Some(Site { location, callee: self.callee(Some(call)) })
    }
}

impl<'a> Code<'a> for Surveyor<'_, 'a> {
    fn source(&self, id: FunctionId) -> SourceFunction<'a> {
        let function = self.functions[id];
        let subprogram = function.subprogram().filter(|_| function.is_defined());
        let mut source = subprogram.map(|it| self.empty_source(it)).unwrap_or_default();
        self.walk(function, |inlined, site| source.sites.extend(inlined.is_none().then_some(site)));
        source
    }

    fn inlined_sources(&self) -> Vec<SourceFunction<'a>> {
        let mut sources = IndexMap::<_, _, FxBuildHasher>::default();
        for &function in &self.functions.list {
            self.walk(function, |inlined, site| {
                if let Some(body) = inlined {
                    sources.entry(body).or_insert_with(|| self.empty_source(body)).sites.push(site);
                }
            });
        }
        sources.into_values().collect()
    }

    fn call_sites(&self, id: FunctionId) -> Vec<Site<'a>> {
        self.bodies.of(self.functions[id]).calls().filter_map(|call| self.call_site(call)).collect()
    }

    fn block_count(&self, id: FunctionId) -> usize {
        self.bodies.of(self.functions[id]).blocks().count()
    }

    fn demangle(&self, symbol: &[u8]) -> Vec<u8> {
        mangling::demangle(symbol).into_bytes()
    }

    fn source_path(&self) -> Vec<u8> {
        source_path(self.module).into_os_string().into_encoded_bytes()
    }

    fn cxx_name(&self, symbol: &[u8]) -> Option<CxxName> {
        mangling::cxx_name(symbol)
    }
}
