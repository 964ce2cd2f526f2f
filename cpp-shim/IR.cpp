// Parts of the IR that LLVM's C API does not reach.

#include "Shim.h"

#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstrTypes.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/ProfDataUtils.h"
#include "llvm/IR/ValueSymbolTable.h"
#include "llvm/ProfileData/InstrProf.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/MisExpect.h"

using namespace llvm;

struct SprofPosition {
  LLVMMetadataRef Subprogram;
  LLVMMetadataRef InlinedAt;
  uint32_t Line;
  uint32_t Column;
  uint32_t SubprogramLine;
  uint32_t Discriminator;
  uint32_t BaseDiscriminator;
};

static_assert(sizeof(InstrProfValueData) == 2 * sizeof(uint64_t));

extern "C" {

void LLVMSprofGetSymbolTableFunctions(LLVMModuleRef M,
                                      SprofSink<LLVMValueRef> Out) {
  for (const auto &Entry : unwrap(M)->getValueSymbolTable())
    if (isa<Function>(Entry.getValue()))
      push(Out, wrap(Entry.getValue()));
}

bool LLVMSprofEmitsDebugInfo(LLVMModuleRef M) {
  // This range skips the units that only track locations.
  return !unwrap(M)->debug_compile_units().empty();
}

void LLVMSprofEraseNamedMetadata(LLVMNamedMDNodeRef Node) {
  unwrap(Node)->eraseFromParent();
}

void LLVMSprofRemoveAttribute(LLVMValueRef F, SprofBytes Key) {
  unwrap<Function>(F)->removeFnAttr(Key.str());
}

void LLVMSprofDeleteBody(LLVMValueRef F) { unwrap<Function>(F)->deleteBody(); }

uint32_t LLVMSprofGetInstructionCount(LLVMValueRef F) {
  return unwrap<Function>(F)->getInstructionCount();
}

bool LLVMSprofGetEntryCount(LLVMValueRef F, uint64_t *Out) {
  auto Count = unwrap<Function>(F)->getEntryCount();
#if SPROF_LLVM_AT_LEAST(23)
  *Out = Count.value_or(0);
#else
  *Out = Count ? Count->getCount() : 0;
#endif
  return Count.has_value();
}

/// Null `Imports` keep the function's present import list.
void LLVMSprofSetEntryCount(LLVMValueRef F, uint64_t Count,
                            const uint64_t *Imports, size_t ImportCount) {
  DenseSet<GlobalValue::GUID> Set(Imports, Imports + ImportCount);
#if SPROF_LLVM_AT_LEAST(23)
  unwrap<Function>(F)->setEntryCount(Count, Imports ? &Set : nullptr);
#else
  unwrap<Function>(F)->setEntryCount(Count, Function::PCT_Real,
                                     Imports ? &Set : nullptr);
#endif
}

void LLVMSprofAddToEntryCount(LLVMValueRef F, int64_t Delta) {
  updateProfileCallee(unwrap<Function>(F), Delta);
}

bool LLVMSprofHandlesVariable(LLVMValueRef Instr) {
  const Instruction *I = unwrap<Instruction>(Instr);
  const Value *Address = I;
  if (isa<LoadInst, StoreInst>(I))
    Address = getLoadStorePointerOperand(I);
  else if (const auto *Copy = dyn_cast<MemIntrinsic>(I);
           Copy && isa<Constant>(Copy->getLength()))
    Address = Copy->getRawDest();
  return I->isLifetimeStartOrEnd() ||
         (!I->isVolatile() &&
          isa<AllocaInst>(Address->stripInBoundsConstantOffsets()));
}

bool LLVMSprofIsBranch(LLVMValueRef I) {
#if SPROF_LLVM_AT_LEAST(23)
  return isa<UncondBrInst, CondBrInst>(unwrap(I));
#else
  return isa<BranchInst>(unwrap(I));
#endif
}

LLVMValueRef LLVMSprofGetCalledFunction(LLVMValueRef Call) {
  return wrap(unwrap<CallBase>(Call)->getCalledFunction());
}

bool LLVMSprofIsIndirectCall(LLVMValueRef Call) {
  return unwrap<CallBase>(Call)->isIndirectCall();
}

void LLVMSprofForbidMerging(LLVMValueRef Call) {
  unwrap<CallBase>(Call)->setCannotMerge();
}

LLVMValueRef LLVMSprofGetFirstRealInstruction(LLVMBasicBlockRef Block) {
  return wrap(&*unwrap(Block)->getFirstNonPHIOrDbgOrLifetime());
}

SprofPosition LLVMSprofGetPosition(LLVMMetadataRef Location) {
  const DILocation *L = unwrap<DILocation>(Location);
  DISubprogram *Subprogram = L->getScope()->getSubprogram();
  return {
      wrap(Subprogram),         wrap(L->getInlinedAt()), L->getLine(),
      L->getColumn(),           Subprogram->getLine(),   L->getDiscriminator(),
      L->getBaseDiscriminator()};
}

LLVMMetadataRef LLVMSprofWithDiscriminator(LLVMMetadataRef Location,
                                           uint32_t Discriminator) {
  return wrap(
      unwrap<DILocation>(Location)->cloneWithDiscriminator(Discriminator));
}

SprofBytes LLVMSprofGetSubprogramLinkageName(LLVMMetadataRef Subprogram) {
  return SprofBytes::of(unwrap<DISubprogram>(Subprogram)->getLinkageName());
}

SprofBytes LLVMSprofGetSubprogramName(LLVMMetadataRef Subprogram) {
  return SprofBytes::of(unwrap<DISubprogram>(Subprogram)->getName());
}

SprofBytes LLVMSprofGetSubprogramFile(LLVMMetadataRef Subprogram) {
  return SprofBytes::of(unwrap<DISubprogram>(Subprogram)->getFilename());
}

SprofBytes LLVMSprofGetSubprogramDirectory(LLVMMetadataRef Subprogram) {
  return SprofBytes::of(unwrap<DISubprogram>(Subprogram)->getDirectory());
}

SprofBytes LLVMSprofGetCompilationDirectory(LLVMMetadataRef Subprogram) {
  const DICompileUnit *Unit = unwrap<DISubprogram>(Subprogram)->getUnit();
  return SprofBytes::of(Unit ? Unit->getDirectory() : "");
}

uint32_t LLVMSprofGetSubprogramScopeLine(LLVMMetadataRef Subprogram) {
  return unwrap<DISubprogram>(Subprogram)->getScopeLine();
}

bool LLVMSprofGetTotalWeight(LLVMValueRef I, uint64_t *Total) {
  return unwrap<Instruction>(I)->extractProfTotalWeight(*Total);
}

void LLVMSprofGetBranchWeights(LLVMValueRef I, SprofSink<uint32_t> Out) {
  SmallVector<uint32_t> Weights;
  if (extractBranchWeights(getBranchWeightMDNode(*unwrap<Instruction>(I)),
                           Weights))
    append<uint32_t>(Out, Weights);
}

bool LLVMSprofIsHinted(LLVMValueRef I) {
  return hasBranchWeightOrigin(*unwrap<Instruction>(I));
}

void LLVMSprofSetUnpredictable(LLVMValueRef I) {
  Instruction &Choice = *unwrap<Instruction>(I);
  Choice.setMetadata(LLVMContext::MD_unpredictable,
                     MDNode::get(Choice.getContext(), {}));
}

void LLVMSprofKeepSelectsBeside(LLVMValueRef I) {
  Instruction &Bearer = *unwrap<Instruction>(I);
  Bearer.setMetadata(sprof::KeepSelects, MDNode::get(Bearer.getContext(), {}));
}

void LLVMSprofSetBranchWeights(LLVMValueRef I, const uint32_t *Weights,
                               size_t Count) {
  setBranchWeights(*unwrap<Instruction>(I), ArrayRef(Weights, Count),
                   /*IsExpected=*/false);
}

void LLVMSprofCheckExpectations(LLVMValueRef I, const uint32_t *Weights,
                                size_t Count) {
  misexpect::checkExpectAnnotations(*unwrap<Instruction>(I),
                                    ArrayRef(Weights, Count),
                                    /*IsFrontend=*/false);
}

/// Returns the total, and includes the pairs that mark a finished promotion.
uint64_t LLVMSprofGetValueProfile(LLVMValueRef Call, uint32_t Limit,
                                  SprofSink<InstrProfValueData> Out) {
  uint64_t Total = 0;
  append<InstrProfValueData>(
      Out, getValueProfDataFromInst(*unwrap<Instruction>(Call),
                                    IPVK_IndirectCallTarget, Limit, Total,
                                    /*GetNoICPValue=*/true));
  return Total;
}

void LLVMSprofSetValueProfile(LLVMValueRef Call, uint64_t Total,
                              const InstrProfValueData *Pairs, size_t Count) {
  Instruction &I = *unwrap<Instruction>(Call);
  annotateValueSite(*I.getModule(), I, ArrayRef(Pairs, Count), Total,
                    IPVK_IndirectCallTarget, Count);
}

} // extern "C"
