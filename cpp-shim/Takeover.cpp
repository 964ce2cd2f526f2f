// Puts our passes in the place of LLVM's own.
//
// LLVM resolves its own pass names before it asks a plugin, so registering
// `sample-profile` would do nothing. There are two ways in instead:
//
//  - A standard pipeline shows its pass list to extension points while it is
//    built. We swap the loader there, where its phase is known.
//  - Any built-in pass that remains is vetoed when it is about to run, and ours
//    runs at that moment. This covers passes named in `-passes`, and the probe
//    update, which is added after the last extension point.

#include "Builder.h"
#include "Shim.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/LazyCallGraph.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Support/VirtualFileSystem.h"

#include <cstring>

using namespace llvm;

#if !SPROF_LLVM_AT_LEAST(20)
// The address of each id is what identifies a type, so they must be the host's.
extern template struct llvm::Any::TypeId<const Module *>;
extern template struct llvm::Any::TypeId<const Function *>;
extern template struct llvm::Any::TypeId<const Loop *>;
extern template struct llvm::Any::TypeId<const LazyCallGraph::SCC *>;
#endif

enum class SprofPhase : uint32_t {
  None,
  ThinPreLink,
  ThinPostLink,
  FullPreLink,
  FullPostLink
};

/// What a pipeline asks of one run of the loader.
struct SprofLoaderRequest {
  SprofBytes ProfileFile;
  SprofBytes RemappingFile;
  vfs::FileSystem *Files;
  SprofPhase Phase;
  bool Unoptimized;
};

/// The Rust side of the passes. Both return whether analyses are now invalid.
struct SprofHooks {
  bool (*RunLoader)(LLVMModuleRef, SprofAnalyses *, const SprofLoaderRequest *);
  bool (*RunProbeUpdate)(LLVMModuleRef, SprofAnalyses *);
  /// Returns null when nothing wants to observe the pipeline.
  void *(*CreateObserver)();
  void (*ObserveFunction)(void *Observer, SprofBytes Pass, LLVMValueRef);
  void (*DestroyObserver)(void *Observer);
};

namespace {

constexpr StringLiteral BuiltInLoader = "SampleProfileLoaderPass";
constexpr StringLiteral BuiltInProbeUpdate = "PseudoProbeUpdatePass";

constexpr StringLiteral PhaseNames[] = {"none", "thinlto-pre-link",
                                        "thinlto-post-link", "lto-pre-link",
                                        "lto-post-link"};

SprofPhase translate(ThinOrFullLTOPhase Phase) {
  switch (Phase) {
  case ThinOrFullLTOPhase::None:
    return SprofPhase::None;
  case ThinOrFullLTOPhase::ThinLTOPreLink:
    return SprofPhase::ThinPreLink;
  case ThinOrFullLTOPhase::ThinLTOPostLink:
    return SprofPhase::ThinPostLink;
  case ThinOrFullLTOPhase::FullLTOPreLink:
    return SprofPhase::FullPreLink;
  case ThinOrFullLTOPhase::FullLTOPostLink:
    return SprofPhase::FullPostLink;
  }
  llvm_unreachable("unknown LTO phase");
}

PreservedAnalyses preservedUnless(bool Changed) {
  return Changed ? PreservedAnalyses::none() : PreservedAnalyses::all();
}

struct Loader {
  const SprofHooks *Hooks;
  SprofPhase Phase = SprofPhase::None;
  bool Unoptimized = false;
  std::string ProfileFile = {};
  std::string RemappingFile = {};
  IntrusiveRefCntPtr<vfs::FileSystem> Files = vfs::getRealFileSystem();

  PreservedAnalyses run(Module &M, ModuleAnalysisManager &MAM) {
    SprofAnalyses Analyses = SprofAnalyses::of(M, MAM);
    SprofLoaderRequest Request = {SprofBytes::of(ProfileFile),
                                  SprofBytes::of(RemappingFile), Files.get(),
                                  Phase, Unoptimized};
    return preservedUnless(Hooks->RunLoader(wrap(&M), &Analyses, &Request));
  }
};

struct ProbeUpdate {
  const SprofHooks *Hooks;

  PreservedAnalyses run(Module &M, ModuleAnalysisManager &MAM) {
    SprofAnalyses Analyses = SprofAnalyses::of(M, MAM);
    return preservedUnless(Hooks->RunProbeUpdate(wrap(&M), &Analyses));
  }
};

} // namespace

// LLVM names a pass after its class, and gives each class one name in pipeline
// text. The stand-ins answer to LLVM's names, the explicit passes to ours.
namespace sprof {

struct SampleProfilePass : Loader, PassInfoMixin<SampleProfilePass> {};
struct ProbeUpdatePass : ProbeUpdate, PassInfoMixin<ProbeUpdatePass> {};

struct ExplicitSampleProfilePass : Loader,
                                   PassInfoMixin<ExplicitSampleProfilePass> {
  void printPipeline(raw_ostream &OS, function_ref<StringRef(StringRef)> Name) {
    OS << Name(name()) << "<phase=" << PhaseNames[unsigned(Phase)] << '>';
  }
};
struct ExplicitProbeUpdatePass : ProbeUpdate,
                                 PassInfoMixin<ExplicitProbeUpdatePass> {};

} // namespace sprof

namespace {

IntrusiveRefCntPtr<vfs::FileSystem> fileSystem(PassBuilder &PB) {
#if SPROF_LLVM_AT_LEAST(22)
  return PB.getVirtualFileSystemPtr();
#else
  return pgoOptions(PB)->FS ? pgoOptions(PB)->FS : vfs::getRealFileSystem();
#endif
}

#if !SPROF_LLVM_AT_LEAST(20)
/// The extension point is not told the phase, so it is read from the built-in
/// loader, which this mirrors up to that member. LLVM 19 no longer changes.
struct BuiltInLoaderLayout {
  void *VirtualTable;
  std::string ProfileFile;
  std::string RemappingFile;
  ThinOrFullLTOPhase Phase;
};

ThinOrFullLTOPhase phaseOfLoader(ModulePassManager &MPM) {
  ThinOrFullLTOPhase Phase = ThinOrFullLTOPhase::None;
  for (auto &Pass : PassList::of(MPM))
    if (Pass->name() == BuiltInLoader)
      std::memcpy(&Phase,
                  reinterpret_cast<const char *>(Pass.get()) +
                      offsetof(BuiltInLoaderLayout, Phase),
                  sizeof(Phase));
  return Phase;
}
#endif

/// The takeover of one builder. ThinLTO runs several on parallel threads.
class Takeover {
public:
  Takeover(PassBuilder &PB, const SprofHooks *Hooks) : PB(PB), Hooks(Hooks) {}

  void setAnalysisManager(ModuleAnalysisManager &Manager) { MAM = &Manager; }

  void swapLoader(ModulePassManager &MPM, OptimizationLevel Level,
                  SprofPhase Phase) {
    for (auto &Pass : PassList::of(MPM)) {
      if (Pass->name() != BuiltInLoader)
        continue;
      const PGOOptions &PGO = *pgoOptions(PB);
      ModulePassManager Ours;
      Ours.addPass(sprof::SampleProfilePass{
          {Hooks, Phase, isUnoptimized(Level), PGO.ProfileFile,
           PGO.ProfileRemappingFile, fileSystem(PB)},
          {}});
      Pass = std::move(PassList::of(Ours).front());
    }
  }

  /// Returns whether LLVM should go on to run the pass.
  bool intercept(StringRef Pass, const Any &IR) {
    if (Pass == BuiltInLoader)
      runNow(sprof::SampleProfilePass{{Hooks}, {}}, IR);
    else if (Pass == BuiltInProbeUpdate)
      runNow(sprof::ProbeUpdatePass{{Hooks}, {}}, IR);
    else
      return true;
    return false;
  }

  bool parse(StringRef Name, ModulePassManager &MPM) {
    if (Name == "sprof-pseudo-probe-update") {
      MPM.addPass(sprof::ExplicitProbeUpdatePass{{Hooks}, {}});
      return true;
    }
    if (!Name.consume_front("sprof-sample-profile"))
      return false;
    if (Name.empty())
      Name = PhaseNames[0];
    else if (!Name.consume_front("<phase=") || !Name.consume_back(">"))
      return false;
    const StringLiteral *Found = find(PhaseNames, Name);
    if (Found == std::end(PhaseNames)) {
      errs() << "sprof: the phase is one of "
             << join(ArrayRef(PhaseNames), ", ") << '\n';
      return false;
    }
    MPM.addPass(sprof::ExplicitSampleProfilePass{
        {Hooks, SprofPhase(Found - PhaseNames)}, {}});
    return true;
  }

private:
  /// A pass manager of its own invalidates analyses, and shows the pass to
  /// instrumentation such as -print-changed and -opt-bisect-limit.
  template <typename PassT> void runNow(PassT Pass, const Any &IR) {
    ModulePassManager MPM;
    MPM.addPass(std::move(Pass));
    MPM.run(*const_cast<Module *>(any_cast<const Module *>(IR)), *MAM);
  }

  PassBuilder &PB;
  const SprofHooks *Hooks;
  ModuleAnalysisManager *MAM = nullptr;
};

void forEachFunction(Any IR, function_ref<void(const Function &)> Visit) {
  if (const auto *M = any_cast<const Module *>(&IR))
    for_each(**M, Visit);
  else if (const auto *F = any_cast<const Function *>(&IR))
    Visit(**F);
  else if (const auto *L = any_cast<const Loop *>(&IR))
    Visit(*(*L)->getHeader()->getParent());
  else if (const auto *SCC = any_cast<const LazyCallGraph::SCC *>(&IR))
    for (const LazyCallGraph::Node &Node : **SCC)
      Visit(Node.getFunction());
}

void registerObserver(PassInstrumentationCallbacks &PIC,
                      const SprofHooks *Hooks) {
  void *Created = Hooks->CreateObserver();
  if (!Created)
    return;
  std::shared_ptr<void> Observer(Created, Hooks->DestroyObserver);
  PIC.registerAfterPassCallback([=](StringRef Pass, Any IR,
                                    const PreservedAnalyses &) {
    forEachFunction(IR, [&](const Function &F) {
      Hooks->ObserveFunction(Observer.get(), SprofBytes::of(Pass), wrap(&F));
    });
  });
}

} // namespace

/// The plugin may be named twice, even by two paths.
extern "C" bool LLVMSprofHasTakenOver(PassBuilder *PB) {
  ModulePassManager Scratch;
  return !errorToBool(
      PB->parsePassPipeline(Scratch, "sprof-pseudo-probe-update"));
}

/// Returns false if the host offers no way to keep its own passes from running.
extern "C" bool LLVMSprofTakeOver(PassBuilder *PB, const SprofHooks *Hooks) {
  PassInstrumentationCallbacks *PIC = PB->getPassInstrumentationCallbacks();
  if (!PIC)
    return false;
  // Without RTTI, make_shared calls a function that an old libstdc++ lacks.
  std::shared_ptr<Takeover> T = std::make_unique<Takeover>(*PB, Hooks);

  using namespace sprof;
  PIC->addClassToPassName(SampleProfilePass::name(), "sample-profile");
  PIC->addClassToPassName(ProbeUpdatePass::name(), "pseudo-probe-update");
  PIC->addClassToPassName(ExplicitSampleProfilePass::name(),
                          "sprof-sample-profile");
  PIC->addClassToPassName(ExplicitProbeUpdatePass::name(),
                          "sprof-pseudo-probe-update");
  PIC->registerShouldRunOptionalPassCallback(
      [T](StringRef Pass, Any IR) { return T->intercept(Pass, IR); });
  registerObserver(*PIC, Hooks);

  PB->registerAnalysisRegistrationCallback(
      [T](ModuleAnalysisManager &MAM) { T->setAnalysisManager(MAM); });
  PB->registerPipelineEarlySimplificationEPCallback(
#if SPROF_LLVM_AT_LEAST(20)
      [T](ModulePassManager &MPM, OptimizationLevel Level,
          ThinOrFullLTOPhase Phase) {
#else
      [T](ModulePassManager &MPM, OptimizationLevel Level) {
        ThinOrFullLTOPhase Phase = phaseOfLoader(MPM);
#endif
        // LLVM gives the loader of an unoptimized pipeline no phase.
        bool HasPhase = !isUnoptimized(Level);
        T->swapLoader(MPM, Level,
                      HasPhase ? translate(Phase) : SprofPhase::None);
      });
  PB->registerFullLinkTimeOptimizationLastEPCallback(
      [T](ModulePassManager &MPM, OptimizationLevel Level) {
        T->swapLoader(MPM, Level, SprofPhase::FullPostLink);
      });
  PB->registerPipelineParsingCallback(
      [T](StringRef Name, ModulePassManager &MPM,
          ArrayRef<PassBuilder::PipelineElement> Inner) {
        return Inner.empty() && T->parse(Name, MPM);
      });
  return true;
}

/// Where the host's view of the file system, overlays included, puts a path.
extern "C" bool LLVMSprofResolvePath(vfs::FileSystem *Files, SprofBytes Path,
                                     SprofSink<char> Out) {
  SmallString<256> Resolved;
  if (Files->getRealPath(Path.str(), Resolved))
    return false;
  append(Out, Resolved.str());
  return true;
}
