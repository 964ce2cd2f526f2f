// Lets the Rust side steer LLVM's own inliner, and run it a second time.

#include "Builder.h"
#include "Shim.h"

#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/BlockFrequencyInfo.h"
#include "llvm/Analysis/BranchProbabilityInfo.h"
#include "llvm/Analysis/InlineAdvisor.h"
#include "llvm/Analysis/OptimizationRemarkEmitter.h"
#include "llvm/Analysis/PostDominators.h"
#include "llvm/Analysis/ProfileSummaryInfo.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/ProfDataUtils.h"
#include "llvm/Transforms/IPO/Inliner.h"

#if SPROF_LLVM_AT_LEAST(21)
#include "llvm/Analysis/EphemeralValuesCache.h"
#endif

using namespace llvm;

// A host binds variables as it loads the plugin. One of another version, which
// lacks these, must get far enough to be told that it is the wrong one.
asm(".weak _ZN4llvm23EphemeralValuesAnalysis3KeyE");
asm(".weak _ZN4llvm27PluginInlineAdvisorAnalysis17HasBeenRegisteredE");

class SprofPlainCosts;

enum class SprofRuleKind : uint32_t { WithProfile, WithoutProfile, Refuse };

/// How one call is to be judged.
struct SprofInlineRule {
  SprofRuleKind Kind;
  /// A static string, for a refusal.
  const char *Reason;
};

/// The Rust side of one run of the inliner over a module.
struct SprofAdvisorHooks {
  void *(*Create)(LLVMModuleRef, bool IsSecondRound);
  SprofInlineRule (*Advise)(void *State, SprofPlainCosts *, LLVMValueRef Call);
  void (*Destroy)(void *State);
};

namespace {

/// Takes a function's weights away for a while, except those that stem from
/// hints in the source.
class HiddenWeights {
public:
  explicit HiddenWeights(Function &F) {
    for (BasicBlock &Block : F) {
      Instruction *Branch = Block.getTerminator();
      MDNode *Weights = getBranchWeightMDNode(*Branch);
      if (Weights && !hasBranchWeightOrigin(Weights)) {
        Hidden.emplace_back(Branch, Weights);
        Branch->setMetadata(LLVMContext::MD_prof, nullptr);
      }
    }
  }

  ~HiddenWeights() {
    for (auto [Branch, Weights] : Hidden)
      Branch->setMetadata(LLVMContext::MD_prof, Weights);
  }

private:
  SmallVector<std::pair<Instruction *, MDNode *>> Hidden;
};

/// How often a build without a profile would expect each call of one function
/// to run.
class StaticEstimate {
public:
  StaticEstimate(Function &F, const TargetLibraryInfo &TLI)
      : Owner(&F), Dominators(F), Loops(Dominators) {
    HiddenWeights Hidden(F);
    PostDominatorTree PostDominators(F);
    BPI.calculate(F, Loops, &TLI, &Dominators, &PostDominators);
    BFI.calculate(F, BPI, Loops);
    for (Instruction &I : instructions(F))
      if (isa<CallBase>(I))
        Calls[&I] = BFI.getBlockFreq(I.getParent());
  }

  /// Frequencies that are right for the call, which may have moved to another
  /// block since. Null if inlining has added it, or it has been asked about.
  BlockFrequencyInfo *takeFor(CallBase &Call) {
    auto Found = Calls.find(&Call);
    // The inliner may have freed the owner's calls, and reused their addresses.
    if (Call.getCaller() != Owner || Found == Calls.end())
      return nullptr;
    BFI.setBlockFreq(Call.getParent(), Found->second);
    Calls.erase(Found);
    return &BFI;
  }

  /// Once a call has been inlined, another may get its address.
  void forget(CallBase &Call) { Calls.erase(&Call); }

private:
  const Function *Owner;
  DominatorTree Dominators;
  LoopInfo Loops;
  BranchProbabilityInfo BPI;
  BlockFrequencyInfo BFI;
  DenseMap<const Instruction *, BlockFrequency> Calls;
};

} // namespace

/// The costs that LLVM's inliner would find in a build without a profile.
class SprofPlainCosts {
public:
  SprofPlainCosts(LLVMContext &Context, FunctionAnalysisManager &FAM,
                  InlineParams Params)
      : FAM(FAM), Params(Params), Empty("", Context), NoSummary(Empty) {}

  InlineCost of(CallBase &Call) {
    BlockFrequencyInfo *Frequencies = nullptr;
    // Without a summary, the cost model asks only about the caller.
    auto GetFrequencies = [&](Function &) -> BlockFrequencyInfo & {
      return *(Frequencies ? Frequencies : Frequencies = &frequenciesAt(Call));
    };
    return getInlineCost(
        Call, Params, get<TargetIRAnalysis>()(*Call.getCalledFunction()),
        get<AssumptionAnalysis>(), get<TargetLibraryAnalysis>(), GetFrequencies,
        &NoSummary, /*ORE=*/nullptr
#if SPROF_LLVM_AT_LEAST(21)
        ,
        get<EphemeralValuesAnalysis>()
#endif
    );
  }

  void noteJudged(CallBase &Call) {
    if (Estimate)
      Estimate->forget(Call);
  }

  /// Other passes are about to change the code.
  void reset() { Estimate.reset(); }

private:
  template <typename AnalysisT> struct Getter {
    FunctionAnalysisManager &FAM;
    typename AnalysisT::Result &operator()(Function &F) const {
      return FAM.getResult<AnalysisT>(F);
    }
  };
  template <typename AnalysisT> Getter<AnalysisT> get() { return {FAM}; }

  /// The inliner takes new calls last, so one estimate serves many calls.
  BlockFrequencyInfo &frequenciesAt(CallBase &Call) {
    if (BlockFrequencyInfo *Known =
            Estimate ? Estimate->takeFor(Call) : nullptr)
      return *Known;
    Function &Caller = *Call.getCaller();
    Estimate.emplace(Caller, get<TargetLibraryAnalysis>()(Caller));
    return *Estimate->takeFor(Call);
  }

  FunctionAnalysisManager &FAM;
  InlineParams Params;
  Module Empty;
  /// Even without a summary, this tells which functions are declared cold.
  ProfileSummaryInfo NoSummary;
  std::optional<StaticEstimate> Estimate;
};

namespace {

/// LLVM hands an advisor's factory no state. Every builder has the same hooks.
std::atomic<const SprofAdvisorHooks *> AdvisorHooks;

/// Tells the factory which round it serves.
constexpr InlinePass SecondRound = InlinePass::SampleProfileInliner;

class Advisor : public InlineAdvisor {
public:
  Advisor(Module &M, FunctionAnalysisManager &FAM, InlineParams Params,
          InlineContext Context)
      : InlineAdvisor(M, FAM, Context), WithProfile(M, FAM, Params, Context),
        WithoutProfile(M.getContext(), FAM, Params), Hooks(*AdvisorHooks),
        State(Hooks.Create(wrap(&M), Context.Pass == SecondRound),
              Hooks.Destroy) {}

  static InlineAdvisor *create(Module &M, FunctionAnalysisManager &FAM,
                               InlineParams Params, InlineContext Context) {
    return new Advisor(M, FAM, Params, Context);
  }

  void onPassExit(LazyCallGraph::SCC *) override { WithoutProfile.reset(); }

private:
  std::unique_ptr<InlineAdvice> getAdviceImpl(CallBase &Call) override {
    std::unique_ptr<InlineAdvice> Advice =
        follow(Hooks.Advise(State.get(), &WithoutProfile, wrap(&Call)), Call);
    WithoutProfile.noteJudged(Call);
    return Advice;
  }

  std::unique_ptr<InlineAdvice> follow(SprofInlineRule Rule, CallBase &Call) {
    if (Rule.Kind == SprofRuleKind::WithProfile)
      return WithProfile.getAdvice(Call);
    auto GetCost = [&](CallBase &) {
      return Rule.Kind == SprofRuleKind::Refuse
                 ? InlineCost::getNever(Rule.Reason)
                 : WithoutProfile.of(Call);
    };
    OptimizationRemarkEmitter &Remarks = getCallerORE(Call);
    std::optional<InlineCost> Cost =
        shouldInline(Call,
#if SPROF_LLVM_AT_LEAST(20)
                     FAM.getResult<TargetIRAnalysis>(*Call.getCalledFunction()),
#endif
                     GetCost, Remarks, /*EnableDeferral=*/false);
    return std::make_unique<DefaultInlineAdvice>(this, Call, Cost, Remarks);
  }

  DefaultInlineAdvisor WithProfile;
  SprofPlainCosts WithoutProfile;
  const SprofAdvisorHooks &Hooks;
  std::unique_ptr<void, void (*)(void *)> State;
};

/// An inliner that simplifies only the functions that it has changed.
ModuleInlinerWrapperPass buildSecondRound(PassBuilder &PB,
                                          OptimizationLevel Level,
                                          SprofModuleHook Hook) {
  using IsSimplified = ShouldNotRunFunctionPassesAnalysis;
  constexpr ThinOrFullLTOPhase NoPhase = ThinOrFullLTOPhase::None;
  ModuleInlinerWrapperPass Inliner(getInlineParams(), /*MandatoryFirst=*/false,
                                   InlineContext{NoPhase, SecondRound});
  if (Hook)
    Inliner.addModulePass(sprof::HookPass{{}, Hook});
  Inliner.addModulePass(createModuleToFunctionPassAdaptor(
      RequireAnalysisPass<IsSimplified, Function>()));
  Inliner.getPM().addPass(createCGSCCToFunctionPassAdaptor(
      PB.buildFunctionSimplificationPipeline(Level, NoPhase),
      /*EagerlyInvalidate=*/true, /*NoRerun=*/true));
  Inliner.addLateModulePass(createModuleToFunctionPassAdaptor(
      InvalidateAnalysisPass<IsSimplified>()));
  return Inliner;
}

} // namespace

extern "C" {

void LLVMSprofInstallAdvisor(PassBuilder *PB, const SprofAdvisorHooks *Hooks) {
  AdvisorHooks = Hooks;
  PB->registerAnalysisRegistrationCallback([](ModuleAnalysisManager &MAM) {
    MAM.registerPass(
        [] { return PluginInlineAdvisorAnalysis(Advisor::create); });
  });
}

/// The round follows the last inlining of a standard pipeline, so a pipeline
/// that precedes a link gets none. A hook, if there is one, runs first.
void LLVMSprofAddInliningRound(PassBuilder *PB, SprofModuleHook Hook) {
  PB->registerOptimizerEarlyEPCallback(
      [=](ModulePassManager &MPM, OptimizationLevel Level, auto...) {
        if (auto Next = PassList::find(MPM, FirstPassAfterInlining))
          PassList::insert(MPM, *Next, buildSecondRound(*PB, Level, Hook));
      });
  PB->registerFullLinkTimeOptimizationLastEPCallback(
      [=](ModulePassManager &MPM, OptimizationLevel Level) {
        if (auto First = PassList::find(MPM, "ModuleInlinerWrapperPass"))
          PassList::insert(MPM, *First + 1, buildSecondRound(*PB, Level, Hook));
      });
}

bool LLVMSprofPaysWithoutProfile(SprofPlainCosts *Costs, LLVMValueRef Call) {
  return bool(Costs->of(*unwrap<CallBase>(Call)));
}

} // extern "C"
