//! A module as matching sees it: plain data, without any IR.

use std::ops::Index;

use rustc_hash::FxHashMap;
use sprof_profile::{Guid, Location};

/// A function's position in its module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FunctionId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    Declared,
    Defined,
    /// The body is only a copy for the optimizer, such as one imported by ThinLTO.
    AvailableExternally,
}

pub struct SurveyedFunction<'a> {
    pub symbol: &'a [u8],
    /// The symbol without the suffixes that the function's elision policy cuts off.
    pub canonical: &'a [u8],
    pub linkage: Linkage,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Callee<T> {
    None,
    Indirect,
    Named(T),
}

/// One instruction of a function's own source, or one call that was inlined into it.
#[derive(Clone, Copy, Debug)]
pub struct Site<'a> {
    pub location: Location,
    pub callee: Callee<&'a [u8]>,
}

/// A C++ function's name, without its parameters.
pub struct CxxName {
    /// Also without scope or template arguments.
    pub base: Vec<u8>,
    pub qualified: Vec<u8>,
}

/// The parts of a survey that cost a walk over the IR or a parse, and so are taken on demand.
pub trait Code<'a> {
    /// Every location at which the function has code.
    fn sites(&self, function: FunctionId) -> Vec<Site<'a>>;

    /// Only the calls and probes, in layout order, as LLVM's stale matching sees them.
    fn call_sites(&self, function: FunctionId) -> Vec<Site<'a>>;

    fn block_count(&self, function: FunctionId) -> usize;

    /// The line that offsets count from, or 0 if it is unknown.
    fn first_line(&self, function: FunctionId) -> u32;

    /// The path of the module's main source file.
    fn source_path(&self) -> Vec<u8>;

    fn cxx_name(&self, symbol: &[u8]) -> Option<CxxName>;
}
