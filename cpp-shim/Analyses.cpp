// Results of LLVM's general analyses.

#include "Shim.h"

#include "llvm/Analysis/BlockFrequencyInfo.h"
#include "llvm/Analysis/BranchProbabilityInfo.h"
#include "llvm/Analysis/LazyCallGraph.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/PostDominators.h"
#include "llvm/Analysis/ProfileSummaryInfo.h"
#include "llvm/IR/ProfileSummary.h"

using namespace llvm;

struct SprofSummaryEntry {
  uint32_t Cutoff;
  uint64_t MinCount;
  uint64_t NumCounts;
};

struct SprofSummary {
  const SprofSummaryEntry *Entries;
  size_t EntryCount;
  uint64_t TotalCount;
  uint64_t MaxCount;
  uint64_t MaxFunctionCount;
  uint32_t NumCounts;
  uint32_t NumFunctions;
  bool Partial;
};

struct SprofThresholds {
  uint64_t Hot;
  uint64_t Cold;
};

/// The neighbours of one block in the function's trees; each may be null.
struct SprofBlockRelatives {
  LLVMBasicBlockRef Dominator;
  LLVMBasicBlockRef PostDominator;
  LLVMBasicBlockRef LoopHeader;
};

static ProfileSummaryInfo &summaryInfo(SprofAnalyses *A, LLVMModuleRef M) {
  return A->MAM.getResult<ProfileSummaryAnalysis>(*unwrap(M));
}

static LLVMBasicBlockRef parentBlock(const DomTreeNode *Node) {
  return Node && Node->getIDom() ? wrap(Node->getIDom()->getBlock()) : nullptr;
}

extern "C" {

bool LLVMSprofHasSummary(LLVMModuleRef M) {
  return unwrap(M)->getProfileSummary(/*IsCS=*/false);
}

void LLVMSprofSetSummary(SprofAnalyses *A, LLVMModuleRef M,
                         const SprofSummary *S) {
  SummaryEntryVector Entries;
  for (const SprofSummaryEntry &E : ArrayRef(S->Entries, S->EntryCount))
    Entries.emplace_back(E.Cutoff, E.MinCount, E.NumCounts);
  ProfileSummary Summary(ProfileSummary::PSK_Sample, Entries, S->TotalCount,
                         S->MaxCount, /*MaxInternalCount=*/0,
                         S->MaxFunctionCount, S->NumCounts, S->NumFunctions,
                         S->Partial);
  unwrap(M)->setProfileSummary(Summary.getMD(unwrap(M)->getContext()),
                               ProfileSummary::PSK_Sample);
  summaryInfo(A, M).refresh();
}

/// Changes only what the analysis reports. The module, which must have a
/// summary, keeps it, since a link refuses modules whose summaries differ.
void LLVMSprofPresentSummaryAsInstrumented(SprofAnalyses *A,
                                           LLVMModuleRef Ref) {
  Module &M = *unwrap(Ref);
  Metadata *Original = M.getProfileSummary(/*IsCS=*/false);
  std::unique_ptr<ProfileSummary> Old(ProfileSummary::getFromMD(Original));
  if (!Old)
    return;
  ProfileSummary New(ProfileSummary::PSK_Instr, Old->getDetailedSummary(),
                     Old->getTotalCount(), Old->getMaxCount(),
                     Old->getMaxInternalCount(), Old->getMaxFunctionCount(),
                     Old->getNumCounts(), Old->getNumFunctions());
  M.setProfileSummary(New.getMD(M.getContext()), ProfileSummary::PSK_Instr);
  // This analysis cannot be invalidated, and never reads a second summary.
  ProfileSummaryInfo &Info = summaryInfo(A, Ref);
  Info.~ProfileSummaryInfo();
  new (&Info) ProfileSummaryInfo(M);
  M.setProfileSummary(Original, ProfileSummary::PSK_Sample);
}

SprofThresholds LLVMSprofGetThresholds(SprofAnalyses *A, LLVMModuleRef M) {
  ProfileSummaryInfo &PSI = summaryInfo(A, M);
  return {PSI.getOrCompHotCountThreshold(), PSI.getOrCompColdCountThreshold()};
}

bool LLVMSprofIsHotAtCutoff(SprofAnalyses *A, LLVMModuleRef M, int Cutoff,
                            uint64_t Count) {
  return summaryInfo(A, M).isHotCountNthPercentile(Cutoff, Count);
}

void LLVMSprofGetCallGraphPostOrder(SprofAnalyses *A, LLVMModuleRef M,
                                    SprofSink<LLVMValueRef> Out) {
  LazyCallGraph &Graph = A->MAM.getResult<LazyCallGraphAnalysis>(*unwrap(M));
  Graph.buildRefSCCs();
  for (LazyCallGraph::RefSCC &Referring : Graph.postorder_ref_sccs())
    for (LazyCallGraph::SCC &Calling : Referring)
      for (LazyCallGraph::Node &Node : Calling)
        push(Out, wrap(&Node.getFunction()));
}

/// Computed afresh, in layout order: cached trees do not survive inlining.
void LLVMSprofGetBlockRelatives(LLVMValueRef Fn,
                                SprofSink<SprofBlockRelatives> Out) {
  Function &F = *unwrap<Function>(Fn);
  DominatorTree Dominators(F);
  PostDominatorTree PostDominators(F);
  LoopInfo Loops(Dominators);
  for (BasicBlock &Block : F) {
    const Loop *Innermost = Loops.getLoopFor(&Block);
    push(Out, {parentBlock(Dominators.getNode(&Block)),
               parentBlock(PostDominators.getNode(&Block)),
               Innermost ? wrap(Innermost->getHeader()) : nullptr});
  }
}

/// One numerator for each successor of each block, in layout order. Computed
/// afresh, from existing weights and else from the code's shape.
void LLVMSprofGetBranchProbabilities(LLVMValueRef Fn, SprofSink<uint32_t> Out) {
  Function &F = *unwrap<Function>(Fn);
  DominatorTree Dominators(F);
  LoopInfo Loops(Dominators);
  BranchProbabilityInfo BPI(F, Loops, /*TLI=*/nullptr, &Dominators);
  for (BasicBlock &Block : F)
    for (unsigned Slot = 0, End = succ_size(&Block); Slot != End; ++Slot)
      push(Out, BPI.getEdgeProbability(&Block, Slot).getNumerator());
}

/// In layout order, with 0 where the count is unknown.
void LLVMSprofGetBlockCounts(SprofAnalyses *A, LLVMValueRef Fn,
                             SprofSink<uint64_t> Out) {
  Function &F = *unwrap<Function>(Fn);
  BlockFrequencyInfo &BFI = A->FAM.getResult<BlockFrequencyAnalysis>(F);
  for (BasicBlock &Block : F)
    push(Out, BFI.getBlockProfileCount(&Block).value_or(0));
}

} // extern "C"
