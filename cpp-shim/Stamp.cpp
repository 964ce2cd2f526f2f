// What it takes to leave a stamp in the object of a module.

#include "Builder.h"
#include "Shim.h"

#include "llvm/TargetParser/Triple.h"

using namespace llvm;

namespace sprof {

struct StampPass : PassInfoMixin<StampPass> {
  void (*Hook)(LLVMModuleRef, bool IsOptimized);
  bool IsOptimized;

  PreservedAnalyses run(Module &M, ModuleAnalysisManager &) {
    Hook(wrap(&M), IsOptimized);
    return PreservedAnalyses::all();
  }

  static bool isRequired() { return true; }
};

} // namespace sprof

extern "C" {

/// Calls the hook soon after the loader's place, in the pipeline of a compile.
void LLVMSprofRunAfterLoader(PassBuilder *PB,
                             void (*Hook)(LLVMModuleRef, bool IsOptimized)) {
  PB->registerPipelineEarlySimplificationEPCallback(
      [Hook](ModulePassManager &MPM, OptimizationLevel Level, auto... Phase) {
        // LLVM 19 does not tell the phase.
        if (((Phase == ThinOrFullLTOPhase::ThinLTOPostLink) || ...))
          return;
        bool IsOptimized = !isUnoptimized(Level);
        MPM.addPass(sprof::StampPass{{}, Hook, IsOptimized});
      });
}

bool LLVMSprofIsElf(LLVMModuleRef M) {
  return Triple(unwrap(M)->getTargetTriple()).isOSBinFormatELF();
}

void LLVMSprofAppendAssembly(LLVMModuleRef M, SprofBytes Text) {
  unwrap(M)->appendModuleInlineAsm(Text.str());
}

bool LLVMSprofWasEntered(LLVMValueRef F) {
  auto Count = unwrap<Function>(F)->getEntryCount();
#if SPROF_LLVM_AT_LEAST(23)
  return Count && *Count > 0;
#else
  return Count && Count->getCount() > 0;
#endif
}

} // extern "C"
