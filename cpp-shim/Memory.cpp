// Code that stands in for a call of memcpy, memmove or memset.

#include "Shim.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

/// Does the work of the call for `Width` bytes from `Offset` on.
static void buildPiece(IRBuilder<> &Builder, MemIntrinsic &Call, Value *Offset,
                       Value *Width) {
  const Align Any(1);
  Value *Target = Builder.CreatePtrAdd(Call.getRawDest(), Offset);
  if (auto *Set = dyn_cast<MemSetInst>(&Call)) {
    Builder.CreateMemSet(Target, Set->getValue(), Width, Any);
    return;
  }
  Value *Source =
      Builder.CreatePtrAdd(cast<MemTransferInst>(Call).getRawSource(), Offset);
  Builder.CreateMemTransferInst(Call.getIntrinsicID(), Target, Any, Source, Any,
                                Width);
}

extern "C" {

/// Ends the call's block with a test for the lengths from `Least` to `Most`.
/// Those get a piece of `Least` bytes from each end, and others get the call.
void LLVMSprofAddShortcut(LLVMValueRef Operation, uint8_t Least, uint8_t Most) {
  MemIntrinsic &Call = *unwrap<MemIntrinsic>(Operation);
  auto Length = [&](uint8_t Bytes) {
    return ConstantInt::get(Call.getLength()->getType(), Bytes);
  };
  IRBuilder<> Builder(&Call);
  // A length that is too short wraps around to a large one.
  Value *Excess = Builder.CreateSub(Call.getLength(), Length(Least));
  Value *Fits = Builder.CreateICmpULE(Excess, Length(Most - Least));

  Instruction *Then, *Else;
  SplitBlockAndInsertIfThenElse(Fits, Call.getIterator(), &Then, &Else);
  Call.moveBefore(*Else->getParent(), Else->getIterator());
  Builder.SetInsertPoint(Then);
  buildPiece(Builder, Call, Length(0), Length(Least));
  if (Most > Least)
    buildPiece(Builder, Call, Excess, Length(Least));
}

/// Replaces the metadata of this kind. Without numbers, it removes that.
void LLVMSprofSetNumbers(LLVMValueRef I, SprofBytes Kind,
                         const uint16_t *Numbers, size_t Count) {
  LLVMContext &Context = unwrap(I)->getContext();
  Constant *List = ConstantDataArray::get(Context, ArrayRef(Numbers, Count));
  unwrap<Instruction>(I)->setMetadata(
      Kind.str(),
      Count ? MDNode::get(Context, ConstantAsMetadata::get(List)) : nullptr);
}

void LLVMSprofGetNumbers(LLVMValueRef I, SprofBytes Kind,
                         SprofSink<uint16_t> Out) {
  MDNode *Node = unwrap<Instruction>(I)->getMetadata(Kind.str());
  if (!Node || Node->getNumOperands() != 1)
    return;
  if (auto *List = mdconst::dyn_extract<ConstantDataArray>(Node->getOperand(0)))
    for (uint64_t Index = 0; Index < List->getNumElements(); ++Index)
      push(Out, uint16_t(List->getElementAsInteger(Index)));
}

} // extern "C"
