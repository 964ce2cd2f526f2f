// What later passes will make of the weights.

#include "Shim.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/BlockFrequencyInfo.h"
#include "llvm/Analysis/BranchProbabilityInfo.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"

using namespace llvm;

struct SprofLoop {
  /// A position in the list of loops, or -1.
  int32_t Parent;
  /// How often it is entered, and how often its header runs, for each call.
  double Entries, Turns;
};

namespace {

/// Computed afresh, since the weights may just have changed.
struct Frequencies {
  explicit Frequencies(Function &F)
      : Dominators(F), Loops(Dominators),
        BPI(F, Loops, /*TLI=*/nullptr, &Dominators), BFI(F, BPI, Loops) {}

  double perEntry(BlockFrequency Frequency) const {
    return double(Frequency.getFrequency()) / BFI.getEntryFreq().getFrequency();
  }

  double of(const BasicBlock *Block) const {
    return perEntry(BFI.getBlockFreq(Block));
  }

  double entriesOf(const Loop &L) const {
    BasicBlock *Header = L.getHeader();
    BlockFrequency Sum(0);
    for (BasicBlock *From :
         SmallSetVector<BasicBlock *, 4>(pred_begin(Header), pred_end(Header)))
      if (!L.contains(From))
        Sum += BFI.getBlockFreq(From) * BPI.getEdgeProbability(From, Header);
    return perEntry(Sum);
  }

  DominatorTree Dominators;
  LoopInfo Loops;
  BranchProbabilityInfo BPI;
  BlockFrequencyInfo BFI;
};

} // namespace

extern "C" {

/// In layout order.
void LLVMSprofGetBlockFrequencies(LLVMValueRef Fn, SprofSink<double> Out) {
  Function &F = *unwrap<Function>(Fn);
  Frequencies Known(F);
  for (BasicBlock &Block : F)
    push(Out, Known.of(&Block));
}

/// Lists the loops, and for each block the position of its innermost one.
void LLVMSprofGetLoops(LLVMValueRef Fn, SprofSink<SprofLoop> Loops,
                       SprofSink<int32_t> OfBlocks) {
  Function &F = *unwrap<Function>(Fn);
  Frequencies Known(F);
  DenseMap<const Loop *, int32_t> Positions = {{nullptr, -1}};
  for (auto [Position, L] : enumerate(Known.Loops.getLoopsInPreorder())) {
    Positions[L] = Position;
    push(Loops, {Positions[L->getParentLoop()], Known.entriesOf(*L),
                 Known.of(L->getHeader())});
  }
  for (BasicBlock &Block : F)
    push(OfBlocks, Positions[Known.Loops.getLoopFor(&Block)]);
}

} // extern "C"
