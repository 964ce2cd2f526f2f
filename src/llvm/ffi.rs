//! Declarations of the C++ shim. Each type has a twin with the prefix `Sprof` in `cpp-shim/`.

use std::ffi::{OsStr, c_char, c_int, c_void};
use std::marker::PhantomData;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::slice;

use llvm_sys::prelude::{
    LLVMBasicBlockRef, LLVMContextRef, LLVMMetadataRef, LLVMModuleRef, LLVMNamedMDNodeRef,
    LLVMValueRef,
};
use sprof_inlining::value_profile::Pair;

macro_rules! opaque {
    ($($name:ident),*) => {
        $(#[repr(C)] pub struct $name { _private: [u8; 0] })*
    };
}
opaque!(
    Analyses,
    Canonicalizer,
    CommandLineOption,
    FileSystem,
    MachineFunction,
    PassBuilder,
    PlainCosts,
    RemarkEmitter
);

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Bytes<'a> {
    data: *const u8,
    size: usize,
    borrow: PhantomData<&'a [u8]>,
}

impl<'a> Bytes<'a> {
    pub fn new<T: AsRef<[u8]> + ?Sized>(bytes: &'a T) -> Self {
        let bytes = bytes.as_ref();
        Self { data: bytes.as_ptr(), size: bytes.len(), borrow: PhantomData }
    }

    pub fn get(self) -> &'a [u8] {
        // SAFETY: both sides of the boundary make these from memory that lasts for `'a`.
        unsafe { slice_from(self.data, self.size) }
    }

    pub fn path(self) -> &'a Path {
        Path::new(OsStr::from_bytes(self.get()))
    }
}

/// Like [`slice::from_raw_parts`], but C++ may give a null pointer for an empty range.
///
/// # Safety
///
/// Unless `count` is 0, `items` must point to that many values that last for `'a`.
pub unsafe fn slice_from<'a, T>(items: *const T, count: usize) -> &'a [T] {
    // SAFETY: passed on to the caller.
    if count == 0 { &[] } else { unsafe { slice::from_raw_parts(items, count) } }
}

pub type ModuleHook = unsafe extern "C" fn(LLVMModuleRef, *mut Analyses);

#[repr(C)]
pub struct Sink<'a, T> {
    vector: &'a mut Vec<T>,
    append: unsafe extern "C" fn(&mut Vec<T>, *const T, usize),
}

/// Runs a shim function that writes to a sink, and returns its result and what it wrote.
pub fn collect<T: Copy, R>(fill: impl FnOnce(Sink<T>) -> R) -> (R, Vec<T>) {
    unsafe extern "C" fn append<T: Copy>(vector: &mut Vec<T>, items: *const T, count: usize) {
        // SAFETY: the shim passes an array of `count` items.
        vector.extend_from_slice(unsafe { slice_from(items, count) });
    }
    let mut vector = Vec::new();
    let result = fill(Sink { vector: &mut vector, append });
    (result, vector)
}

/// The step of a link-time-optimized build that a pipeline performs.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(dead_code, reason = "the shim constructs these")]
pub enum Phase {
    None,
    ThinPreLink,
    ThinPostLink,
    FullPreLink,
    FullPostLink,
}

impl Phase {
    pub fn is_pre_link(self) -> bool {
        matches!(self, Self::ThinPreLink | Self::FullPreLink)
    }

    pub fn is_post_link(self) -> bool {
        matches!(self, Self::ThinPostLink | Self::FullPostLink)
    }
}

#[repr(C)]
pub struct LoaderRequest<'a> {
    pub profile_file: Bytes<'a>,
    pub remapping_file: Bytes<'a>,
    pub files: *mut FileSystem,
    pub phase: Phase,
    pub unoptimized: bool,
}

#[repr(C)]
pub struct Hooks {
    pub run_loader: unsafe extern "C" fn(LLVMModuleRef, *mut Analyses, &LoaderRequest) -> bool,
    pub run_probe_update: unsafe extern "C" fn(LLVMModuleRef, *mut Analyses) -> bool,
    pub create_observer: extern "C" fn() -> *mut c_void,
    pub observe_function: unsafe extern "C" fn(*mut c_void, Bytes, LLVMValueRef),
    pub destroy_observer: unsafe extern "C" fn(*mut c_void),
}

#[repr(C)]
pub struct AdvisorHooks {
    pub create: unsafe extern "C" fn(LLVMModuleRef, is_second_round: bool) -> *mut c_void,
    pub advise: unsafe extern "C" fn(*mut c_void, *mut PlainCosts, LLVMValueRef) -> InlineRule,
    pub destroy: unsafe extern "C" fn(*mut c_void),
}

#[repr(u32)]
pub enum RuleKind {
    WithProfile,
    WithoutProfile,
    Refuse,
}

#[repr(C)]
pub struct InlineRule {
    pub kind: RuleKind,
    pub reason: *const c_char,
}

#[repr(u32)]
#[derive(Clone, Copy, Debug)]
pub enum OptionType {
    Bool,
    Int,
    Unsigned,
    String,
    UInt64,
    ReplayScope,
    ReplayFallback,
    ReplayFormat,
}

#[repr(C)]
pub struct Position {
    pub subprogram: LLVMMetadataRef,
    pub inlined_at: LLVMMetadataRef,
    pub line: u32,
    pub column: u32,
    pub subprogram_line: u32,
    pub discriminator: u32,
    pub base_discriminator: u32,
}

#[repr(C)]
pub struct SummaryEntry {
    pub cutoff: u32,
    pub min_count: u64,
    pub num_counts: u64,
}

#[repr(C)]
pub struct Summary {
    pub entries: *const SummaryEntry,
    pub entry_count: usize,
    pub total_count: u64,
    pub max_count: u64,
    pub max_function_count: u64,
    pub num_counts: u32,
    pub num_functions: u32,
    pub partial: bool,
}

/// The counts at which the module's summary starts to call code hot or cold.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Thresholds {
    pub hot: u64,
    pub cold: u64,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct BlockRelatives {
    pub dominator: LLVMBasicBlockRef,
    pub post_dominator: LLVMBasicBlockRef,
    pub loop_header: LLVMBasicBlockRef,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Loop {
    /// A position in the list of loops, or -1.
    pub parent: i32,
    pub entries: f64,
    pub turns: f64,
}

#[repr(u32)]
pub enum CostKind {
    Always,
    Never,
    Variable,
}

#[repr(C)]
pub struct InlineCost {
    pub kind: CostKind,
    pub cost: c_int,
    pub threshold: c_int,
    pub reason: *const c_char,
}

#[repr(u32)]
pub enum ArgumentKind {
    Text,
    Float,
    Value,
    Location,
}

#[repr(C)]
pub struct RemarkArgument<'a> {
    pub kind: ArgumentKind,
    pub key: Bytes<'a>,
    pub text: Bytes<'a>,
    pub float: f32,
    pub pointer: *mut c_void,
}

#[expect(improper_ctypes, reason = "C++ only hands a sink's vector back")]
unsafe extern "C" {
    // Takeover.cpp
    pub fn LLVMSprofHasTakenOver(builder: *mut PassBuilder) -> bool;
    pub fn LLVMSprofTakeOver(builder: *mut PassBuilder, hooks: &'static Hooks) -> bool;
    pub fn LLVMSprofResolvePath(files: *mut FileSystem, path: Bytes, out: Sink<u8>) -> bool;

    // Options.cpp
    pub safe fn LLVMSprofFindOption(name: Bytes) -> *mut CommandLineOption;
    pub fn LLVMSprofHasOptionType(option: *mut CommandLineOption, ty: OptionType) -> bool;
    pub fn LLVMSprofIsOptionExplicit(option: *mut CommandLineOption) -> bool;
    pub fn LLVMSprofGetIntegerOption(option: *mut CommandLineOption, ty: OptionType) -> u64;
    pub fn LLVMSprofGetStringOption<'a>(option: *mut CommandLineOption) -> Bytes<'a>;
    pub fn LLVMSprofSetIntOption(option: *mut CommandLineOption, value: i32);
    pub fn LLVMSprofSetUnsignedOption(option: *mut CommandLineOption, value: u32);
    pub fn LLVMSprofGiveOption(option: *mut CommandLineOption, value: Bytes);
    pub fn LLVMSprofSetBoolOption(option: *mut CommandLineOption, value: bool);
    pub safe fn LLVMSprofRegisterBoolOption(name: Bytes<'static>, help: Bytes<'static>);
    pub safe fn LLVMSprofRegisterStringOption(
        name: Bytes<'static>,
        value_name: Bytes<'static>,
        help: Bytes<'static>,
    );

    // IR.cpp
    pub fn LLVMSprofGetSymbolTableFunctions(module: LLVMModuleRef, out: Sink<LLVMValueRef>);
    pub fn LLVMSprofEmitsDebugInfo(module: LLVMModuleRef) -> bool;
    pub fn LLVMSprofEraseNamedMetadata(node: LLVMNamedMDNodeRef);
    pub fn LLVMSprofRemoveAttribute(function: LLVMValueRef, key: Bytes);
    pub fn LLVMSprofDeleteBody(function: LLVMValueRef);
    pub fn LLVMSprofGetInstructionCount(function: LLVMValueRef) -> u32;
    pub fn LLVMSprofGetEntryCount(function: LLVMValueRef, count: &mut u64) -> bool;
    pub fn LLVMSprofSetEntryCount(
        function: LLVMValueRef,
        count: u64,
        imports: *const u64,
        import_count: usize,
    );
    pub fn LLVMSprofAddToEntryCount(function: LLVMValueRef, delta: i64);
    pub fn LLVMSprofHandlesVariable(instruction: LLVMValueRef) -> bool;
    pub fn LLVMSprofIsBranch(instruction: LLVMValueRef) -> bool;
    pub fn LLVMSprofGetCalledFunction(call: LLVMValueRef) -> LLVMValueRef;
    pub fn LLVMSprofIsIndirectCall(call: LLVMValueRef) -> bool;
    pub fn LLVMSprofForbidMerging(call: LLVMValueRef);
    pub fn LLVMSprofGetFirstRealInstruction(block: LLVMBasicBlockRef) -> LLVMValueRef;
    pub fn LLVMSprofGetPosition(location: LLVMMetadataRef) -> Position;
    pub fn LLVMSprofWithDiscriminator(location: LLVMMetadataRef, value: u32) -> LLVMMetadataRef;
    pub fn LLVMSprofGetSubprogramLinkageName<'a>(subprogram: LLVMMetadataRef) -> Bytes<'a>;
    pub fn LLVMSprofGetSubprogramName<'a>(subprogram: LLVMMetadataRef) -> Bytes<'a>;
    pub fn LLVMSprofGetSubprogramFile<'a>(subprogram: LLVMMetadataRef) -> Bytes<'a>;
    pub fn LLVMSprofGetSubprogramDirectory<'a>(subprogram: LLVMMetadataRef) -> Bytes<'a>;
    pub fn LLVMSprofGetCompilationDirectory<'a>(subprogram: LLVMMetadataRef) -> Bytes<'a>;
    pub fn LLVMSprofGetSubprogramScopeLine(subprogram: LLVMMetadataRef) -> u32;
    pub fn LLVMSprofGetTotalWeight(instruction: LLVMValueRef, total: &mut u64) -> bool;
    pub fn LLVMSprofGetBranchWeights(instruction: LLVMValueRef, out: Sink<u32>);
    pub fn LLVMSprofIsHinted(instruction: LLVMValueRef) -> bool;
    pub fn LLVMSprofSetUnpredictable(instruction: LLVMValueRef);
    pub fn LLVMSprofKeepSelectsBeside(instruction: LLVMValueRef);
    pub fn LLVMSprofSetBranchWeights(instruction: LLVMValueRef, weights: *const u32, count: usize);
    pub fn LLVMSprofCheckExpectations(instruction: LLVMValueRef, weights: *const u32, count: usize);
    pub fn LLVMSprofGetValueProfile(call: LLVMValueRef, limit: u32, out: Sink<Pair>) -> u64;
    pub fn LLVMSprofSetValueProfile(call: LLVMValueRef, total: u64, pairs: *const Pair, n: usize);

    // Analyses.cpp
    pub fn LLVMSprofHasSummary(module: LLVMModuleRef) -> bool;
    pub fn LLVMSprofSetSummary(analyses: *mut Analyses, module: LLVMModuleRef, summary: &Summary);
    pub fn LLVMSprofPresentSummaryAsInstrumented(analyses: *mut Analyses, module: LLVMModuleRef);
    pub fn LLVMSprofGetThresholds(analyses: *mut Analyses, module: LLVMModuleRef) -> Thresholds;
    pub fn LLVMSprofIsHotAtCutoff(
        analyses: *mut Analyses,
        module: LLVMModuleRef,
        cutoff: c_int,
        count: u64,
    ) -> bool;
    pub fn LLVMSprofGetCallGraphPostOrder(
        analyses: *mut Analyses,
        module: LLVMModuleRef,
        out: Sink<LLVMValueRef>,
    );
    pub fn LLVMSprofGetBlockRelatives(function: LLVMValueRef, out: Sink<BlockRelatives>);
    pub fn LLVMSprofGetBranchProbabilities(function: LLVMValueRef, out: Sink<u32>);
    pub fn LLVMSprofGetBlockCounts(analyses: *mut Analyses, function: LLVMValueRef, out: Sink<u64>);

    // Frequencies.cpp
    pub fn LLVMSprofGetBlockFrequencies(function: LLVMValueRef, out: Sink<f64>);
    pub fn LLVMSprofGetLoops(function: LLVMValueRef, loops: Sink<Loop>, of_blocks: Sink<i32>);

    // Pipeline.cpp
    pub fn LLVMSprofUsesSampleProfile(builder: *mut PassBuilder) -> bool;
    pub fn LLVMSprofRequestProbes(builder: *mut PassBuilder) -> bool;
    pub fn LLVMSprofRunAfterProbes(builder: *mut PassBuilder, hook: ModuleHook);
    pub fn LLVMSprofLoadBeforeCleanup(builder: *mut PassBuilder);
    pub fn LLVMSprofFillEmptyFunctions(builder: *mut PassBuilder);
    pub fn LLVMSprofRunLast(builder: *mut PassBuilder, hook: ModuleHook);
    pub fn LLVMSprofForgetColdCallsBeforeLink(builder: *mut PassBuilder);
    pub fn LLVMSprofUnrollPeeledLoops(builder: *mut PassBuilder);
    pub fn LLVMSprofUnrollBeforeLink(builder: *mut PassBuilder);

    // Advisor.cpp
    pub fn LLVMSprofInstallAdvisor(builder: *mut PassBuilder, hooks: &'static AdvisorHooks);
    pub fn LLVMSprofAddInliningRound(builder: *mut PassBuilder, hook: Option<ModuleHook>);
    pub fn LLVMSprofPaysWithoutProfile(costs: *mut PlainCosts, call: LLVMValueRef) -> bool;

    // Inlining.cpp
    pub fn LLVMSprofGetInlineCost(
        analyses: *mut Analyses,
        call: LLVMValueRef,
        whole_callee: bool,
        allow_recursion: bool,
    ) -> InlineCost;
    pub fn LLVMSprofAreTargetsCompatible(
        analyses: *mut Analyses,
        caller: LLVMValueRef,
        callee: LLVMValueRef,
    ) -> bool;
    pub fn LLVMSprofAreAttributesCompatible(caller: LLVMValueRef, callee: LLVMValueRef) -> bool;
    pub fn LLVMSprofRunsIntoUnreachable(function: LLVMValueRef) -> bool;
    pub fn LLVMSprofGetFrameSize(function: LLVMValueRef) -> u64;
    pub fn LLVMSprofIsAddressTaken(function: LLVMValueRef) -> bool;
    pub fn LLVMSprofIsAddressComparedIn(function: LLVMValueRef, within: LLVMValueRef) -> bool;
    pub fn LLVMSprofIsInterposable(function: LLVMValueRef) -> bool;
    pub fn LLVMSprofFindInliningObstacle(callee: LLVMValueRef) -> *const c_char;
    pub fn LLVMSprofInlineCall(
        analyses: *mut Analyses,
        call: LLVMValueRef,
        new_calls: Sink<LLVMValueRef>,
    ) -> *const c_char;
    pub fn LLVMSprofEmitInlinedRemark(
        remarks: *mut RemarkEmitter,
        pass: *const c_char,
        location: LLVMMetadataRef,
        block: LLVMBasicBlockRef,
        callee: LLVMValueRef,
        cost: InlineCost,
    );
    pub fn LLVMSprofIsLegalToPromote(call: LLVMValueRef, callee: LLVMValueRef) -> bool;
    pub fn LLVMSprofPromoteCall(
        remarks: *mut RemarkEmitter,
        call: LLVMValueRef,
        callee: LLVMValueRef,
        count: u64,
        total: u64,
    ) -> LLVMValueRef;

    // Diagnostics.cpp
    pub fn LLVMSprofDiagnose(
        context: LLVMContextRef,
        is_error: bool,
        file: Bytes,
        line: u32,
        message: Bytes,
    );
    pub fn LLVMSprofGetRemarkEmitter(
        analyses: *mut Analyses,
        function: LLVMValueRef,
    ) -> *mut RemarkEmitter;
    pub fn LLVMSprofEmitsRemarks(module: LLVMModuleRef) -> bool;
    pub fn LLVMSprofAreRemarksEnabled(remarks: *mut RemarkEmitter) -> bool;
    pub fn LLVMSprofEmitRemark(
        remarks: *mut RemarkEmitter,
        is_analysis: bool,
        pass: *const c_char,
        name: Bytes,
        at: LLVMValueRef,
        arguments: *const RemarkArgument,
        count: usize,
    );

    // Library.cpp
    pub safe fn LLVMSprofUsesLibcxx() -> bool;
    pub safe fn LLVMSprofHashString(text: Bytes) -> u64;

    // Memory.cpp
    pub fn LLVMSprofAddShortcut(operation: LLVMValueRef, least: u8, most: u8);
    pub fn LLVMSprofSetNumbers(at: LLVMValueRef, kind: Bytes, numbers: *const u16, count: usize);
    pub fn LLVMSprofGetNumbers(at: LLVMValueRef, kind: Bytes, out: Sink<u16>);

    // Mangling.cpp
    pub safe fn LLVMSprofCreateCanonicalizer() -> *mut Canonicalizer;
    pub fn LLVMSprofDisposeCanonicalizer(canonicalizer: *mut Canonicalizer);
    pub fn LLVMSprofAddEquivalence(
        canonicalizer: *mut Canonicalizer,
        kind: u32,
        first: Bytes,
        second: Bytes,
    ) -> u32;
    pub fn LLVMSprofCanonicalize(canonicalizer: *mut Canonicalizer, name: Bytes) -> usize;
    pub fn LLVMSprofLookUpCanonical(canonicalizer: *mut Canonicalizer, name: Bytes) -> usize;
    pub safe fn LLVMSprofGetFunctionName(name: Bytes, base: Sink<u8>, qualified: Sink<u8>);
    pub safe fn LLVMSprofDemangle(name: Bytes, out: Sink<u8>);
}
