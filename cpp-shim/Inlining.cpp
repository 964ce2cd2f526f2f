// LLVM's cost model, inliner and call promotion.

#include "Shim.h"

#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/InlineAdvisor.h"
#include "llvm/Analysis/InlineCost.h"
#include "llvm/Analysis/StackLifetime.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/Transforms/Utils/CallPromotionUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"

#if SPROF_LLVM_AT_LEAST(20)
#include "llvm/Transforms/Utils/Instrumentation.h"
#else
#include "llvm/Transforms/Instrumentation.h"
#endif

using namespace llvm;

enum class SprofCostKind : uint32_t { Always, Never, Variable };

struct SprofInlineCost {
  SprofCostKind Kind;
  int Cost;
  int Threshold;
  /// A static string, or null.
  const char *Reason;
};

/// The blocks that LLVM's first cleanup merges into the entry block.
static SmallVector<const BasicBlock *> openingBlocks(const Function &F) {
  SmallVector<const BasicBlock *> Blocks;
  if (!F.isDeclaration())
    for (const BasicBlock *Next = &F.getEntryBlock();
         Next && (Blocks.empty() || Next->getSinglePredecessor());
         Next = Next->getSingleSuccessor())
      Blocks.push_back(Next);
  return Blocks;
}

static auto assumptionGetter(SprofAnalyses *A) {
  return [A](Function &F) -> AssumptionCache & {
    return A->FAM.getResult<AssumptionAnalysis>(F);
  };
}

static uint64_t sizeOf(const AllocaInst *Variable) {
  auto Size = Variable->getAllocationSize(Variable->getDataLayout());
  return Size ? Size->getKnownMinValue() : UINT64_MAX;
}

extern "C" {

SprofInlineCost LLVMSprofGetInlineCost(SprofAnalyses *A, LLVMValueRef Call,
                                       bool WholeCallee, bool AllowRecursion) {
  CallBase &CB = *unwrap<CallBase>(Call);
  InlineParams Params = getInlineParams();
  if (WholeCallee)
    Params.ComputeFullInlineCost = true;
  Params.AllowRecursiveCall = AllowRecursion;
  InlineCost Cost = getInlineCost(
      CB, Params, A->FAM.getResult<TargetIRAnalysis>(*CB.getCalledFunction()),
      assumptionGetter(A), [A](Function &F) -> const TargetLibraryInfo & {
        return A->FAM.getResult<TargetLibraryAnalysis>(F);
      });
  if (Cost.isVariable())
    return {SprofCostKind::Variable, Cost.getCost(), Cost.getThreshold(),
            nullptr};
  return {Cost.isAlways() ? SprofCostKind::Always : SprofCostKind::Never, 0, 0,
          Cost.getReason()};
}

bool LLVMSprofAreTargetsCompatible(SprofAnalyses *A, LLVMValueRef Caller,
                                   LLVMValueRef Callee) {
  Function *F = unwrap<Function>(Callee);
  return A->FAM.getResult<TargetIRAnalysis>(*F).areInlineCompatible(
      unwrap<Function>(Caller), F);
}

bool LLVMSprofAreAttributesCompatible(LLVMValueRef Caller,
                                      LLVMValueRef Callee) {
  return AttributeFuncs::areInlineCompatible(*unwrap<Function>(Caller),
                                             *unwrap<Function>(Callee));
}

bool LLVMSprofIsInterposable(LLVMValueRef F) {
  return unwrap<Function>(F)->isInterposable();
}

bool LLVMSprofRunsIntoUnreachable(LLVMValueRef F) {
  auto Blocks = openingBlocks(*unwrap<Function>(F));
  return !Blocks.empty() &&
         isa<UnreachableInst>(Blocks.back()->getTerminator());
}

/// Leaves out the variables that will move to registers. The largest number
/// stands for a size that is not fixed.
uint64_t LLVMSprofGetFrameSize(LLVMValueRef Value) {
  const Function &F = *unwrap<Function>(Value);
  SmallVector<const AllocaInst *> Variables;
  for (const BasicBlock *Block : openingBlocks(F))
    for (const Instruction &I : *Block)
      if (const auto *Variable = dyn_cast<AllocaInst>(&I);
          Variable && !isAllocaPromotable(Variable))
        Variables.push_back(Variable);
  if (Variables.size() <= 1)
    return Variables.empty() ? 0 : sizeOf(Variables[0]);

  // As in the code generator, variables that never live together share a slot.
  stable_sort(Variables,
              [](auto *A, auto *B) { return sizeOf(A) > sizeOf(B); });
  StackLifetime Lifetimes(F, Variables, StackLifetime::LivenessType::May);
  Lifetimes.run();
  SmallVector<StackLifetime::LiveRange> Slots;
  uint64_t Bytes = 0;
  for (const AllocaInst *Variable : Variables) {
    const StackLifetime::LiveRange &Life = Lifetimes.getLiveRange(Variable);
    auto *Free =
        find_if(Slots, [&](auto &Slot) { return !Slot.overlaps(Life); });
    if (Free != Slots.end()) {
      Free->join(Life);
    } else {
      Slots.push_back(Life);
      Bytes = SaturatingAdd(Bytes, sizeOf(Variable));
    }
  }
  return Bytes;
}

bool LLVMSprofIsAddressTaken(LLVMValueRef F) {
  return unwrap<Function>(F)->hasAddressTaken();
}

bool LLVMSprofIsAddressComparedIn(LLVMValueRef F, LLVMValueRef In) {
  return any_of(unwrap(F)->users(), [&](const User *U) {
    const auto *Comparison = dyn_cast<ICmpInst>(U);
    // A promotion weighs its branch, so one without weights is the source's.
    return Comparison && Comparison->getFunction() == unwrap(In) &&
           any_of(Comparison->users(), [](const User *Reader) {
             const auto *I = cast<Instruction>(Reader);
             return !I->isTerminator() || I->hasMetadata(LLVMContext::MD_prof);
           });
  });
}

/// Returns the first thing in the body that stands against inlining, or null.
const char *LLVMSprofFindInliningObstacle(LLVMValueRef Callee) {
  InlineResult Result = isInlineViable(*unwrap<Function>(Callee));
  return Result.isSuccess() ? nullptr : Result.getFailureReason();
}

/// Returns the reason for a failure, or null once the call is gone.
const char *LLVMSprofInlineCall(SprofAnalyses *A, LLVMValueRef Call,
                                SprofSink<LLVMValueRef> NewCalls) {
  auto GetAssumptions = assumptionGetter(A);
  InlineFunctionInfo Info(GetAssumptions);
  Info.UpdateProfile = false;
  InlineResult Result =
      InlineFunction(*unwrap<CallBase>(Call), Info, /*MergeAttributes=*/true);
  if (!Result.isSuccess())
    return Result.getFailureReason();
  for (CallBase *NewCall : Info.InlinedCallSites)
    push(NewCalls, wrap(NewCall));
  return nullptr;
}

void LLVMSprofEmitInlinedRemark(OptimizationRemarkEmitter *Remarks,
                                const char *Pass, LLVMMetadataRef Location,
                                LLVMBasicBlockRef Block, LLVMValueRef Callee,
                                SprofInlineCost C) {
  InlineCost Cost = C.Kind == SprofCostKind::Always
                        ? InlineCost::getAlways(C.Reason)
                        : InlineCost::get(C.Cost, C.Threshold);
  emitInlinedIntoBasedOnCost(
      *Remarks, cast_or_null<DILocation>(unwrap(Location)), unwrap(Block),
      *unwrap<Function>(Callee), *unwrap(Block)->getParent(), Cost,
      /*ForProfileContext=*/true, Pass);
}

bool LLVMSprofIsLegalToPromote(LLVMValueRef Call, LLVMValueRef Callee) {
  return isLegalToPromote(*unwrap<CallBase>(Call), unwrap<Function>(Callee));
}

/// Returns the new direct call. The indirect one remains as the fallback.
LLVMValueRef LLVMSprofPromoteCall(OptimizationRemarkEmitter *Remarks,
                                  LLVMValueRef Call, LLVMValueRef Callee,
                                  uint64_t Count, uint64_t Total) {
  return wrap(&pgo::promoteIndirectCall(
      *unwrap<CallBase>(Call), unwrap<Function>(Callee), Count, Total,
      /*AttachProfToDirectCall=*/false, Remarks));
}

} // extern "C"
