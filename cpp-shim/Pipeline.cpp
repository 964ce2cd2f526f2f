// Asks about, and adjusts, the standard pipelines that a builder will make.

#include "Builder.h"
#include "Shim.h"

#include "llvm/Transforms/Scalar/EarlyCSE.h"
#include "llvm/Transforms/Scalar/SROA.h"
#include "llvm/Transforms/Scalar/SimplifyCFG.h"

using namespace llvm;

namespace sprof {

struct AfterProbesPass : PassInfoMixin<AfterProbesPass> {
  void (*Hook)(LLVMModuleRef);

  PreservedAnalyses run(Module &M, ModuleAnalysisManager &) {
    Hook(wrap(&M));
    return PreservedAnalyses::none();
  }
};

/// Relabels the entry counts of one kind as the other. Passes take a function
/// with a synthetic count for one that has no profile.
template <Function::ProfileCountType Kind>
struct RelabelEntryCountPass : PassInfoMixin<RelabelEntryCountPass<Kind>> {
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &) {
    if (auto Count = F.getEntryCount(/*AllowSynthetic=*/true)) {
      F.setMetadata(LLVMContext::MD_prof, nullptr);
      F.setEntryCount(Count->getCount(), Kind);
    }
    return PreservedAnalyses::all();
  }

  static bool isRequired() { return true; }
};

} // namespace sprof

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

void LLVMSprofRunAfterProbes(PassBuilder *PB, void (*Hook)(LLVMModuleRef)) {
  PB->registerPipelineEarlySimplificationEPCallback(
      [Hook](ModulePassManager &MPM, auto...) {
        if (auto Prober = PassList::find(MPM, "SampleProfileProbePass"))
          PassList::insert(MPM, *Prober + 1, sprof::AfterProbesPass{{}, Hook});
      });
}

/// In a pipeline that inserts probes, the passes that come between them and the
/// loader run again after the loader.
void LLVMSprofRepeatEarlyCleanup(PassBuilder *PB) {
  PB->registerPipelineEarlySimplificationEPCallback(
      [](ModulePassManager &MPM, auto...) {
        if (!PassList::find(MPM, "SampleProfileProbePass"))
          return;
        FunctionPassManager Cleanup;
        Cleanup.addPass(SimplifyCFGPass());
        Cleanup.addPass(SROAPass(SROAOptions::ModifyCFG));
        Cleanup.addPass(EarlyCSEPass());
        MPM.addPass(createModuleToFunctionPassAdaptor(std::move(Cleanup)));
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

/// From the vectorizer on, the passes on IR see branch weights but no entry
/// counts. The call graph's profile and the code generator see them again.
void LLVMSprofHideCountsFromLoopPasses(PassBuilder *PB) {
  using sprof::RelabelEntryCountPass;
  PB->registerVectorizerStartEPCallback(
      [](FunctionPassManager &FPM, OptimizationLevel) {
        FPM.addPass(RelabelEntryCountPass<Function::PCT_Synthetic>());
      });
  auto Restore = [](ModulePassManager &MPM, auto...) {
    size_t End = PassList::of(MPM).size();
    PassList::insert(MPM, PassList::find(MPM, "CGProfilePass").value_or(End),
                     createModuleToFunctionPassAdaptor(
                         RelabelEntryCountPass<Function::PCT_Real>()));
  };
  PB->registerOptimizerLastEPCallback(Restore);
  PB->registerFullLinkTimeOptimizationLastEPCallback(Restore);
}

} // extern "C"
