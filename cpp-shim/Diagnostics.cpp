// Errors, warnings and optimization remarks.

#include "Shim.h"

#include "llvm/Analysis/OptimizationRemarkEmitter.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/DiagnosticInfo.h"

using namespace llvm;

enum class SprofArgumentKind : uint32_t { Text, Float, Value, Location };

/// One piece of a remark. `Kind` says which of the last three fields counts.
struct SprofRemarkArgument {
  SprofArgumentKind Kind;
  SprofBytes Key;
  SprofBytes Text;
  float Float;
  void *Pointer;
};

static DebugLoc debugLoc(void *Location) {
  return static_cast<DILocation *>(Location);
}

static ore::NV translate(const SprofRemarkArgument &Argument) {
  StringRef Key = Argument.Key.str();
  switch (Argument.Kind) {
  case SprofArgumentKind::Text:
    return {Key, Argument.Text.str()};
  case SprofArgumentKind::Float:
    return {Key, Argument.Float};
  case SprofArgumentKind::Value:
    return {Key, static_cast<Value *>(Argument.Pointer)};
  case SprofArgumentKind::Location:
    return {Key, debugLoc(Argument.Pointer)};
  }
  llvm_unreachable("unknown kind of remark argument");
}

extern "C" {

void LLVMSprofDiagnose(LLVMContextRef Context, bool IsError, SprofBytes File,
                       uint32_t Line, SprofBytes Message) {
  unwrap(Context)->diagnose(DiagnosticInfoSampleProfile(
      File.str(), Line, Message.str(), IsError ? DS_Error : DS_Warning));
}

OptimizationRemarkEmitter *LLVMSprofGetRemarkEmitter(SprofAnalyses *A,
                                                     LLVMValueRef F) {
  return &A->FAM.getResult<OptimizationRemarkEmitterAnalysis>(
      *unwrap<Function>(F));
}

/// Of any pass.
bool LLVMSprofEmitsRemarks(LLVMModuleRef M) {
  LLVMContext &Context = unwrap(M)->getContext();
  return Context.getLLVMRemarkStreamer() ||
         Context.getDiagHandlerPtr()->isAnyRemarkEnabled();
}

bool LLVMSprofAreRemarksEnabled(OptimizationRemarkEmitter *Remarks) {
  return Remarks->enabled();
}

void LLVMSprofEmitRemark(OptimizationRemarkEmitter *Remarks, bool IsAnalysis,
                         const char *Pass, SprofBytes Name, LLVMValueRef At,
                         const SprofRemarkArgument *Arguments, size_t Count) {
  auto Emit = [&](auto Remark) {
    for (const SprofRemarkArgument &Argument : ArrayRef(Arguments, Count))
      Remark.insert(translate(Argument));
    Remarks->emit(Remark);
  };
  const Instruction *I = unwrap<Instruction>(At);
  if (IsAnalysis)
    Emit(OptimizationRemarkAnalysis(Pass, Name.str(), I));
  else
    Emit(OptimizationRemark(Pass, Name.str(), I));
}

} // extern "C"
