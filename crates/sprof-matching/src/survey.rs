//! A module as matching sees it: plain data, without any IR.

use std::ops::Index;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use sprof_profile::{Guid, Location, SuffixPolicy, Traits};

use crate::stem::Stem;

/// A function's position in its module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FunctionId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    Declared,
    /// No other module can see it.
    Local,
    /// This module has the program's only definition.
    External,
    /// Other modules may define it too, as they do an inline function.
    Shared,
    /// The body is only a copy for the optimizer, such as one imported by ThinLTO.
    AvailableExternally,
}

pub struct SurveyedFunction<'a> {
    pub symbol: &'a [u8],
    /// The symbol without the suffixes that the function's elision policy cuts off.
    pub canonical: &'a [u8],
    pub linkage: Linkage,
    /// A definition elsewhere may take its place, and need not be of the same source.
    pub is_weak: bool,
    /// It has a body, which was compiled to be annotated.
    pub is_eligible: bool,
    /// An earlier compile found that its probes no longer fit the profile.
    pub is_marked_stale: bool,
}

impl SurveyedFunction<'_> {
    pub fn is_defined(&self) -> bool {
        self.linkage != Linkage::Declared
    }
}

#[derive(Default)]
pub struct Survey<'a> {
    pub functions: Vec<SurveyedFunction<'a>>,
    /// The named functions in the order of LLVM's symbol table, which settles contested names.
    pub symbol_table_order: Vec<FunctionId>,
    /// Of each function's control flow, if both the profile and the module have probes.
    pub checksums: Option<FxHashMap<Guid, u64>>,
}

impl<'a> Survey<'a> {
    pub fn iter(&self) -> impl Iterator<Item = (FunctionId, &SurveyedFunction<'a>)> {
        (0..u32::MAX).map(FunctionId).zip(&self.functions)
    }

    pub fn checksum(&self, function: impl FnOnce() -> Guid) -> Option<u64> {
        self.checksums.as_ref()?.get(&function()).copied()
    }

    /// The module's functions, and with `with_code` their sites and those that are only inlined.
    ///
    /// With `keep_dots`, a symbol is cut only where that cannot give another function's.
    pub(crate) fn source_functions(
        &self,
        traits: Traits,
        code: &dyn Code<'a>,
        keep_dots: bool,
        with_code: bool,
    ) -> Vec<SourceFunction<'a>> {
        let mut all = IndexMap::<_, SourceFunction, FxBuildHasher>::default();
        let mut add = |function: SourceFunction<'a>| match all.get_mut(function.symbol) {
            Some(known) => known.absorb(function),
            None => _ = all.insert(function.symbol, function),
        };
        for (id, function) in self.iter().filter(|(_, it)| !it.symbol.starts_with(b"llvm.")) {
            let whole = traits.canonical(function.symbol, SuffixPolicy::Selected);
            let keeps_whole = keep_dots && Stem::of(whole).has_meaningful_dot();
            let symbol = if keeps_whole { whole } else { function.canonical };
            add(SourceFunction {
                symbol,
                is_defined: function.is_defined(),
                is_only_definition: matches!(function.linkage, Linkage::Local | Linkage::External),
                is_local: function.linkage == Linkage::Local,
                is_cut_by_llvm: symbol != function.canonical,
                ..if with_code { code.source(id) } else { SourceFunction::default() }
            });
        }
        with_code.then(|| code.inlined_sources()).into_iter().flatten().for_each(add);
        for function in all.values_mut() {
            function.checksum = self.checksum(|| Guid::of(function.symbol));
            // Most locations have several instructions, and an inline function many copies.
            function.sites.sort_unstable();
            function.sites.dedup();
        }
        all.into_values().collect()
    }

    /// Whether samples with this checksum fit the function's probes.
    pub fn accepts_checksum(&self, id: FunctionId, checksum: u64) -> bool {
        let function = &self[id];
        match self.checksum(|| Guid::of(function.canonical)) {
            Some(own) if function.linkage != Linkage::AvailableExternally => own == checksum,
            _ => !function.is_marked_stale,
        }
    }
}

impl<'a> Index<FunctionId> for Survey<'a> {
    type Output = SurveyedFunction<'a>;

    fn index(&self, id: FunctionId) -> &Self::Output {
        &self.functions[id.0 as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Callee<T> {
    None,
    Indirect,
    Named(T),
}

/// One instruction of a function's own source, or one call that was inlined into it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Site<'a> {
    pub location: Location,
    pub callee: Callee<&'a [u8]>,
}

/// A function as its source has it, whether the module defines it, declares it or has only inlined it.
#[derive(Default)]
pub struct SourceFunction<'a> {
    /// In canonical form.
    pub symbol: &'a [u8],
    /// Every location at which it has code.
    pub sites: Vec<Site<'a>>,
    /// The line that offsets count from, or 0 if it is unknown.
    pub first_line: u32,
    /// It is one instance of a template or a generic function.
    pub is_generic: bool,
    pub(crate) is_defined: bool,
    pub(crate) is_only_definition: bool,
    pub(crate) is_local: bool,
    /// LLVM looks for it under the part of the symbol before the first dot.
    pub(crate) is_cut_by_llvm: bool,
    pub(crate) checksum: Option<u64>,
}

impl<'a> SourceFunction<'a> {
    pub fn new(symbol: &'a [u8], first_line: u32, is_generic: bool) -> Self {
        Self { symbol, first_line, is_generic, ..Self::default() }
    }

    pub(crate) fn has_code(&self) -> bool {
        self.is_defined || !self.sites.is_empty()
    }

    /// Takes in another copy of the same function.
    fn absorb(&mut self, other: Self) {
        self.sites.extend(other.sites);
        self.first_line = self.first_line.max(other.first_line);
        self.is_generic |= other.is_generic;
        self.is_defined |= other.is_defined;
        self.is_only_definition |= other.is_only_definition;
        self.is_local |= other.is_local;
    }
}

/// A C++ function's name, without its parameters.
pub struct CxxName {
    /// Also without scope or template arguments.
    pub base: Vec<u8>,
    pub qualified: Vec<u8>,
}

/// The parts of a survey that cost a walk over the IR or a parse, and so are taken on demand.
pub trait Code<'a> {
    fn source(&self, function: FunctionId) -> SourceFunction<'a>;

    /// The functions that were inlined before this pass, as rustc does with many.
    fn inlined_sources(&self) -> Vec<SourceFunction<'a>>;

    /// Only the calls and probes, in layout order, as LLVM's stale matching sees them.
    fn call_sites(&self, function: FunctionId) -> Vec<Site<'a>>;

    fn block_count(&self, function: FunctionId) -> usize;

    /// The path of the module's main source file.
    fn source_path(&self) -> Vec<u8>;

    /// Any symbol that is not mangled stays as it is.
    fn demangle(&self, symbol: &[u8]) -> Vec<u8>;

    fn cxx_name(&self, symbol: &[u8]) -> Option<CxxName>;
}
