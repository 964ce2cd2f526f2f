// What later passes will make of the weights, and the notes that they take
// only from instrumented profiles.

#include "Shim.h"

#include "llvm/Analysis/BlockFrequencyInfo.h"
#include "llvm/Analysis/BranchProbabilityInfo.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/MDBuilder.h"

using namespace llvm;

struct SprofBlockFrequency {
  /// Executions for each of the entry block.
  double PerEntry;
  bool HeadsIrreducibleLoop;
};

extern "C" {

/// Computed afresh, in layout order.
void LLVMSprofGetBlockFrequencies(LLVMValueRef Fn,
                                  SprofSink<SprofBlockFrequency> Out) {
  Function &F = *unwrap<Function>(Fn);
  DominatorTree Dominators(F);
  LoopInfo Loops(Dominators);
  BranchProbabilityInfo BPI(F, Loops, /*TLI=*/nullptr, &Dominators);
  BlockFrequencyInfo BFI(F, BPI, Loops);
  double Entry = BFI.getEntryFreq().getFrequency();
  for (BasicBlock &Block : F)
    push(Out, {BFI.getBlockFreq(&Block).getFrequency() / Entry,
               BFI.isIrrLoopHeader(&Block)});
}

void LLVMSprofSetLoopHeaderWeight(LLVMBasicBlockRef Block, uint64_t Weight) {
  MDBuilder Builder(unwrap(Block)->getContext());
  unwrap(Block)->getTerminator()->setMetadata(
      LLVMContext::MD_irr_loop, Builder.createIrrLoopHeaderWeight(Weight));
}

} // extern "C"
