// The parts of a pipeline under construction that LLVM gives no access to.

#ifndef SPROF_BUILDER_H
#define SPROF_BUILDER_H

#include "llvm/Passes/PassBuilder.h"

namespace {

// The builder keeps its profile options private and has no getter. Access
// checks do not apply to the arguments of an explicit instantiation, which
// makes this the one legal way to name the member.
std::optional<llvm::PGOOptions> &pgoOptions(llvm::PassBuilder &PB);

template <auto Member> struct ExposePGOOptions {
  friend std::optional<llvm::PGOOptions> &pgoOptions(llvm::PassBuilder &PB) {
    return PB.*Member;
  }
};
template struct ExposePGOOptions<&llvm::PassBuilder::PGOOpt>;

/// Reaches the protected pass list of a pass manager.
struct PassList : llvm::ModulePassManager {
  static auto &of(llvm::ModulePassManager &MPM) {
    return MPM.*&PassList::Passes;
  }
};

} // namespace

#endif // SPROF_BUILDER_H
