// What the files of the shim share. Every `LLVMSprof` function and `Sprof` type
// has a twin in src/llvm/ffi.rs; change both together.

#ifndef SPROF_SHIM_H
#define SPROF_SHIM_H

#include "llvm/ADT/StringRef.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PassManager.h"

/// The shim's only test of LLVM's version.
#define SPROF_LLVM_AT_LEAST(Major) (LLVM_VERSION_MAJOR >= (Major))

namespace sprof {
/// Metadata that makes all selects in the instruction's block unpredictable.
constexpr llvm::StringLiteral KeepSelects = "sprof.keep.selects";
} // namespace sprof

/// Borrowed bytes, which need not be UTF-8 or end in a NUL.
struct SprofBytes {
  const char *Data;
  size_t Size;

  static SprofBytes of(llvm::StringRef S) { return {S.data(), S.size()}; }
  llvm::StringRef str() const { return {Data, Size}; }
};

/// Appends to a vector that Rust owns, so that each side frees only its own.
template <typename T> struct SprofSink {
  void *Vector;
  void (*Append)(void *Vector, const T *Items, size_t Count);
};

template <typename T> void append(SprofSink<T> Sink, llvm::ArrayRef<T> Items) {
  Sink.Append(Sink.Vector, Items.data(), Items.size());
}

template <typename T> void push(SprofSink<T> Sink, T Item) {
  Sink.Append(Sink.Vector, &Item, 1);
}

inline void append(SprofSink<char> Sink, llvm::StringRef Text) {
  Sink.Append(Sink.Vector, Text.data(), Text.size());
}

/// The analysis managers of the pipeline that is running a pass.
struct SprofAnalyses {
  llvm::ModuleAnalysisManager &MAM;
  llvm::FunctionAnalysisManager &FAM;

  static SprofAnalyses of(llvm::Module &M, llvm::ModuleAnalysisManager &MAM) {
    using Proxy = llvm::FunctionAnalysisManagerModuleProxy;
    return {MAM, MAM.getResult<Proxy>(M).getManager()};
  }
};

using SprofModuleHook = void (*)(LLVMModuleRef, SprofAnalyses *);

#endif // SPROF_SHIM_H
