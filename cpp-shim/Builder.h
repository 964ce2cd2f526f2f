// The parts of a pipeline under construction that LLVM gives no access to.

#ifndef SPROF_BUILDER_H
#define SPROF_BUILDER_H

#include "Shim.h"

#include "llvm/Passes/PassBuilder.h"

namespace sprof {

/// Lends the module to a function of the Rust side.
struct HookPass : llvm::PassInfoMixin<HookPass> {
  SprofModuleHook Hook;

  llvm::PreservedAnalyses run(llvm::Module &M,
                              llvm::ModuleAnalysisManager &MAM) {
    SprofAnalyses Analyses = SprofAnalyses::of(M, MAM);
    Hook(wrap(&M), &Analyses);
    return llvm::PreservedAnalyses::none();
  }
};

} // namespace sprof

namespace {

// The builder keeps its profile options private and has no getter. Access
// checks do not apply to the arguments of an explicit instantiation, which
// makes this the one legal way to name the member.
[[maybe_unused]] std::optional<llvm::PGOOptions> &
pgoOptions(llvm::PassBuilder &PB);

template <auto Member> struct ExposePGOOptions {
  friend std::optional<llvm::PGOOptions> &pgoOptions(llvm::PassBuilder &PB) {
    return PB.*Member;
  }
};
template struct ExposePGOOptions<&llvm::PassBuilder::PGOOpt>;

/// From 0 to 3. LLVM 22 has variables for the levels, which 23 lacks. With that
/// import, the plugin could not load there far enough to say that it is the
/// wrong one.
inline unsigned speedupOf(llvm::OptimizationLevel Level) {
#if SPROF_LLVM_AT_LEAST(23)
  return static_cast<unsigned>(Level);
#else
  return Level.getSpeedupLevel();
#endif
}

inline bool isUnoptimized(llvm::OptimizationLevel Level) {
  return speedupOf(Level) == 0;
}

/// Only a pipeline that goes on to generate code has this pass.
constexpr llvm::StringLiteral FirstPassAfterInlining =
    "EliminateAvailableExternallyPass";

/// Reaches the protected pass list of a pass manager.
struct PassList : llvm::ModulePassManager {
  static auto &of(llvm::ModulePassManager &MPM) {
    return MPM.*&PassList::Passes;
  }

  /// The position of the first pass of that class.
  static std::optional<size_t> find(llvm::ModulePassManager &MPM,
                                    llvm::StringRef Class) {
    for (auto [Position, Pass] : llvm::enumerate(of(MPM)))
      if (Pass->name() == Class)
        return Position;
    return std::nullopt;
  }

  template <typename PassT>
  static void insert(llvm::ModulePassManager &MPM, size_t Position,
                     PassT Pass) {
    MPM.addPass(std::move(Pass));
    auto &Passes = of(MPM);
    std::rotate(Passes.begin() + Position, Passes.end() - 1, Passes.end());
  }
};

} // namespace

#endif // SPROF_BUILDER_H
