// Asks for pseudo probes in a host that has no flag for them.

#include "Builder.h"
#include "Shim.h"

using namespace llvm;

namespace sprof {

struct AfterProbesPass : PassInfoMixin<AfterProbesPass> {
  void (*Hook)(LLVMModuleRef);

  PreservedAnalyses run(Module &M, ModuleAnalysisManager &) {
    Hook(wrap(&M));
    return PreservedAnalyses::none();
  }
};

} // namespace sprof

/// Has the builder schedule LLVM's passes for probes in place of those for
/// discriminators, and `AfterProbes` right after the probes are inserted.
/// Returns false if the host has asked for neither a profile nor profiling.
extern "C" bool LLVMSprofRequestProbes(PassBuilder *PB,
                                       void (*AfterProbes)(LLVMModuleRef)) {
  std::optional<PGOOptions> &PGO = pgoOptions(*PB);
  if (!PGO)
    return false;
  PGO->DebugInfoForProfiling = false;
  PGO->PseudoProbeForProfiling = true;

  PB->registerPipelineEarlySimplificationEPCallback(
      [AfterProbes](ModulePassManager &MPM, auto...) {
        auto &Passes = PassList::of(MPM);
        auto Prober = find_if(Passes, [](const auto &Pass) {
          return Pass->name() == "SampleProfileProbePass";
        });
        if (Prober == Passes.end())
          return;
        ModulePassManager Ours;
        Ours.addPass(sprof::AfterProbesPass{{}, AfterProbes});
        Passes.insert(Prober + 1, std::move(PassList::of(Ours).front()));
      });
  return true;
}
