// Asks about, and adjusts, the standard pipelines that a builder will make.

#include "Builder.h"
#include "Shim.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ProfileSummaryInfo.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/InstCombine/InstCombine.h"
#include "llvm/Transforms/Scalar/LoopUnrollPass.h"
#include "llvm/Transforms/Scalar/LowerExpectIntrinsic.h"
#include "llvm/Transforms/Scalar/SimplifyCFG.h"
#include "llvm/Transforms/Utils/EntryExitInstrumenter.h"

using namespace llvm;

namespace sprof {

/// LLVM peels a loop that took few turns in the training, and forbids unrolling
/// what is left of it. This offers that rest to the unroller after all.
class UnrollPeeledLoopsPass : public PassInfoMixin<UnrollPeeledLoopsPass> {
public:
  explicit UnrollPeeledLoopsPass(OptimizationLevel Level) {
    Unroller.addPass(
        LoopUnrollPass(LoopUnrollOptions(speedupOf(Level)).setPeeling(false)));
    Unroller.addPass(InstCombinePass());
    Unroller.addPass(SimplifyCFGPass());
  }

  PreservedAnalyses run(Function &F, FunctionAnalysisManager &FAM) {
    if (!F.hasProfileData())
      return PreservedAnalyses::all();
    auto Others = FAM.getResult<LoopAnalysis>(F).getLoopsInPreorder();
    size_t Count = Others.size();
    erase_if(Others, [](Loop *L) { return allowUnrollingIfPeeled(*L); });
    if (Others.size() == Count)
      return PreservedAnalyses::all();
    // The unroller has seen these, and does not mark all that it has unrolled.
    for (Loop *L : Others)
      L->setLoopAlreadyUnrolled();
    return Unroller.run(F, FAM);
  }

private:
  static bool allowUnrollingIfPeeled(Loop &L) {
    constexpr StringLiteral Ban = "llvm.loop.unroll.disable";
    if (!findOptionMDForLoop(&L, "llvm.loop.peeled.count") ||
        !findOptionMDForLoop(&L, Ban))
      return false;
    L.setLoopID(makePostTransformationMetadata(L.getHeader()->getContext(),
                                               L.getLoopID(), {Ban}, {}));
    return true;
  }

  FunctionPassManager Unroller;
};

/// A ThinLTO link imports nothing for a cold call. A call without a count is
/// treated as it is in a build without a profile. In a flat profile, LLVM 21
/// takes a count for both hot and cold.
struct ForgetColdCallsPass : PassInfoMixin<ForgetColdCallsPass> {
  PreservedAnalyses run(Module &M, ModuleAnalysisManager &MAM) {
    // If it took the summary for an instrumented one, the analysis would derive
    // a count for every call from its block. It cannot be invalidated.
    ProfileSummaryInfo &Info = MAM.getResult<ProfileSummaryAnalysis>(M);
    Info.~ProfileSummaryInfo();
    new (&Info) ProfileSummaryInfo(M);
    for (Function &F : M)
      for (Instruction &I : instructions(F))
        if (uint64_t Count; isa<CallBase>(I) &&
                            I.extractProfTotalWeight(Count) &&
                            Info.isColdCount(Count) && !Info.isHotCount(Count))
          I.setMetadata(LLVMContext::MD_prof, nullptr);
    return PreservedAnalyses::all();
  }
};

/// Puts a trap into a function that would otherwise have no machine code.
struct FillEmptyFunctionPass : PassInfoMixin<FillEmptyFunctionPass> {
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &) {
    Instruction &First = *F.getEntryBlock().getFirstNonPHIOrDbgOrLifetime();
    if (!isa<UnreachableInst>(First))
      return PreservedAnalyses::all();
    IRBuilder<>(&First).CreateIntrinsic(Intrinsic::trap, ArrayRef<Type *>(),
                                        {});
    return PreservedAnalyses::none();
  }
};

} // namespace sprof

/// Appends a pass to the optimizing pipelines that no link will continue.
template <typename FactoryT>
static void addBeforeCodeGeneration(PassBuilder &PB, FactoryT Create) {
  PB.registerOptimizerLastEPCallback(
      [Create](ModulePassManager &MPM, OptimizationLevel Level, auto...) {
        if (PassList::find(MPM, FirstPassAfterInlining))
          MPM.addPass(Create(Level));
      });
  PB.registerFullLinkTimeOptimizationLastEPCallback(
      [Create](ModulePassManager &MPM, OptimizationLevel Level) {
        if (!isUnoptimized(Level))
          MPM.addPass(Create(Level));
      });
}

extern "C" {

bool LLVMSprofUsesSampleProfile(PassBuilder *PB) {
  const std::optional<PGOOptions> &PGO = pgoOptions(*PB);
  return PGO && PGO->Action == PGOOptions::SampleUse;
}

/// Has the builder schedule LLVM's passes for probes in place of those for
/// discriminators. Returns false if the host has asked for neither a profile
/// nor profiling.
bool LLVMSprofRequestProbes(PassBuilder *PB) {
  std::optional<PGOOptions> &PGO = pgoOptions(*PB);
  if (!PGO)
    return false;
  PGO->DebugInfoForProfiling = false;
  PGO->PseudoProbeForProfiling = true;
  return true;
}

void LLVMSprofRunAfterProbes(PassBuilder *PB, SprofModuleHook Hook) {
  PB->registerPipelineEarlySimplificationEPCallback(
      [Hook](ModulePassManager &MPM, auto...) {
        if (auto Prober = PassList::find(MPM, "SampleProfileProbePass"))
          PassList::insert(MPM, *Prober + 1, sprof::HookPass{{}, Hook});
      });
}

/// In a pipeline that inserts probes, the function passes that come between
/// them and the loader move behind the loader. Those two that only lower what
/// the front end has asked for stay ahead of it.
void LLVMSprofLoadBeforeCleanup(PassBuilder *PB) {
  PB->registerPipelineEarlySimplificationEPCallback([](ModulePassManager &MPM,
                                                       OptimizationLevel Level,
                                                       auto...) {
    auto Loader = PassList::find(MPM, "sprof::SampleProfilePass");
    if (isUnoptimized(Level) || !Loader ||
        !PassList::find(MPM, "SampleProfileProbePass"))
      return;
    size_t Cleanup = *Loader - 1;
    std::swap(PassList::of(MPM)[Cleanup], PassList::of(MPM)[*Loader]);
    FunctionPassManager Lowering;
    Lowering.addPass(EntryExitInstrumenterPass(/*PostInlining=*/false));
    Lowering.addPass(LowerExpectIntrinsicPass());
    PassList::insert(MPM, Cleanup,
                     createModuleToFunctionPassAdaptor(std::move(Lowering)));
  });
}

/// With a sample profile, LLVM leaves full unrolling out of the pipeline that
/// precedes a ThinLTO link. It looks for the profile between these two
/// extension points. The builder must use a sample profile.
void LLVMSprofUnrollBeforeLink(PassBuilder *PB) {
  auto SetAction = [PB](PGOOptions::PGOAction Action) {
    return [=](LoopPassManager &, OptimizationLevel) {
      pgoOptions(*PB)->Action = Action;
    };
  };
  PB->registerLateLoopOptimizationsEPCallback(SetAction(PGOOptions::NoAction));
  PB->registerLoopOptimizerEndEPCallback(SetAction(PGOOptions::SampleUse));
}

void LLVMSprofForgetColdCallsBeforeLink(PassBuilder *PB) {
  PB->registerOptimizerLastEPCallback([](ModulePassManager &MPM, auto...) {
    if (!PassList::find(MPM, FirstPassAfterInlining))
      MPM.addPass(sprof::ForgetColdCallsPass());
  });
}

void LLVMSprofUnrollPeeledLoops(PassBuilder *PB) {
  addBeforeCodeGeneration(*PB, [](OptimizationLevel Level) {
    return createModuleToFunctionPassAdaptor(
        sprof::UnrollPeeledLoopsPass(Level));
  });
}

void LLVMSprofFillEmptyFunctions(PassBuilder *PB) {
  addBeforeCodeGeneration(*PB, [](OptimizationLevel) {
    return createModuleToFunctionPassAdaptor(sprof::FillEmptyFunctionPass());
  });
}

void LLVMSprofRunLast(PassBuilder *PB, SprofModuleHook Hook) {
  addBeforeCodeGeneration(
      *PB, [Hook](OptimizationLevel) { return sprof::HookPass{{}, Hook}; });
}

} // extern "C"
