// Lends each function to a hook as the code generator finally has it, and lets
// the hook label its blocks or move them. The twins are in src/llvm/machine.rs.

#include "Shim.h"

#include "llvm/CodeGen/BasicBlockSectionUtils.h"
#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/CodeGen/MachineFunctionPass.h"
#include "llvm/CodeGen/Passes.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetPassConfig.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/Target/TargetMachine.h"
#if SPROF_LLVM_AT_LEAST(21)
#include "llvm/Target/RegisterTargetPassConfigCallback.h"
#endif

using namespace llvm;

struct SprofMachineHooks {
  bool (*IsWanted)();
  bool (*KeepsUnpredictable)();
  void (*Run)(MachineFunction *, LLVMValueRef Fn);
};

struct SprofMachineBlock {
  uint32_t Calls, Successors;
  bool HasInstructions, IsLandingPad, IsAddressTaken, HasAssembly;
};

struct SprofMachineTraits {
  bool IsX86Elf, HasSmallCodeModel, HasOwnSection, HasBlockSections;
  /// A table has offsets into it: for a garbage collector, a patcher or a
  /// sanitizer.
  bool HasOffsetTables;
  bool HasSplitStack;
};

#if SPROF_LLVM_AT_LEAST(21)
namespace {

struct MachinePass : MachineFunctionPass {
  using MachineFunctionPass::MachineFunctionPass;

#if SPROF_LLVM_AT_LEAST(23)
  // An inherited entry of the vtable would be bound at once, and keep the
  // plugin from telling an older host that it is the wrong one.
  bool printIRUnit(raw_ostream &, Function &) override { return false; }
#endif
};

struct MachineHookPass : MachinePass {
  static inline char ID;
  const SprofMachineHooks &Hooks;

  explicit MachineHookPass(const SprofMachineHooks &Hooks)
      : MachinePass(ID), Hooks(Hooks) {}

  StringRef getPassName() const override { return "sprof layout"; }

  bool runOnMachineFunction(MachineFunction &MF) override {
    Hooks.Run(&MF, wrap(&MF.getFunction()));
    return true;
  }
};

/// LLVM loses the mark of an unpredictable select that is narrower than 32
/// bits. This gives the mark to all code of a block that has such a select, or
/// `KeepSelects` metadata. It means something only on conditional moves.
struct KeepUnpredictablePass : MachinePass {
  static inline char ID;

  KeepUnpredictablePass() : MachinePass(ID) {}

  StringRef getPassName() const override { return "sprof unpredictable"; }

  void getAnalysisUsage(AnalysisUsage &Usage) const override {
    Usage.setPreservesAll();
    MachinePass::getAnalysisUsage(Usage);
  }

  bool runOnMachineFunction(MachineFunction &MF) override {
    SmallPtrSet<const BasicBlock *, 4> Marked;
    const Function &F = MF.getFunction();
    unsigned KeepSelects = F.getContext().getMDKindID(sprof::KeepSelects);
    for (const Instruction &I : instructions(F))
      if (I.hasMetadata(KeepSelects) ||
          (isa<SelectInst>(I) && I.hasMetadata(LLVMContext::MD_unpredictable)))
        Marked.insert(I.getParent());
    for (MachineBasicBlock &Block : MF)
      if (Marked.contains(Block.getBasicBlock()))
        for (MachineInstr &MI : Block)
          MI.setFlag(MachineInstr::Unpredictable);
    return !Marked.empty();
  }
};

} // namespace
#endif

/// Numbers the blocks in their present order.
static MachineFunction &renumbered(MachineFunction *MF) {
  MF->RenumberBlocks();
  return *MF;
}

static bool isCode(const MachineInstr &MI) { return !MI.isMetaInstruction(); }

extern "C" {

/// Holds for every code generator that the process sets up from now on. Before
/// LLVM 21, a plugin cannot reach those, and the hooks are never called.
void LLVMSprofRunOnMachineCode(
    [[maybe_unused]] const SprofMachineHooks *Hooks) {
#if SPROF_LLVM_AT_LEAST(21)
  // It is never destroyed, since LLVM's list of callbacks may go first.
  new RegisterTargetPassConfigCallback(
      [Hooks](TargetMachine &, PassManagerBase &, TargetPassConfig *Config) {
        // This is the last pass that always runs before LLVM's own block
        // sections. The unwind directives are repaired after it.
        if (Hooks->IsWanted())
          Config->insertPass(&MachineSanitizerBinaryMetadataID,
                             new MachineHookPass(*Hooks));
        if (Hooks->KeepsUnpredictable())
          Config->insertPass(&FinalizeISelID, new KeepUnpredictablePass());
      });
#endif
}

SprofMachineTraits LLVMSprofGetMachineTraits(MachineFunction *MF) {
  const TargetMachine &TM = MF->getTarget();
  const Triple &Target = TM.getTargetTriple();
  const Function &F = MF->getFunction();
  const MachineFrameInfo &Frame = MF->getFrameInfo();
  return {Target.getArch() == Triple::x86_64 && Target.isOSBinFormatELF(),
          TM.getCodeModel() == CodeModel::Small,
          F.hasSection(),
          TM.getBBSectionsType() != BasicBlockSection::None ||
              TM.Options.EnableMachineFunctionSplitter,
          F.hasGC() || Frame.hasStackMap() || Frame.hasPatchPoint() ||
              F.hasMetadata(LLVMContext::MD_pcsections),
          MF->shouldSplitStack()};
}

/// Lists the blocks in their order, and the positions of each one's successors.
void LLVMSprofGetMachineBlocks(MachineFunction *MF,
                               SprofSink<SprofMachineBlock> Blocks,
                               SprofSink<uint32_t> Successors) {
  for (const MachineBasicBlock &Block : renumbered(MF)) {
    uint32_t Calls = count_if(Block, [](auto &MI) { return MI.isCall(); });
    bool HasAssembly = any_of(Block, [](auto &MI) { return MI.isInlineAsm(); });
    push(Blocks, {Calls, uint32_t(Block.succ_size()), any_of(Block, isCode),
                  Block.isEHPad(), Block.hasAddressTaken(),
                  HasAssembly || Block.isInlineAsmBrIndirectTarget()});
    for (const MachineBasicBlock *Successor : Block.successors())
      push(Successors, uint32_t(Successor->getNumber()));
  }
}

/// Has the address of the block's first instruction written to the section,
/// followed by the label. The code stays as it is.
void LLVMSprofLabelMachineBlock(MachineFunction *MF, uint32_t Position,
                                SprofBytes Section, SprofBytes Label) {
  LLVMContext &Context = MF->getFunction().getContext();
  Constant *Data =
      ConstantDataArray::getString(Context, Label.str(), /*AddNull=*/false);
  MachineBasicBlock &Block = *MF->getBlockNumbered(Position);
  find_if(Block, isCode)
      ->setPCSections(
          *MF, MDBuilder(Context).createPCSections({{Section.str(), {Data}}}));
}

/// Puts the blocks into the order, and those after the first `HotCount` into a
/// cold section. All landing pads must be on one side of that. Branches are
/// added, inverted and removed to suit.
void LLVMSprofArrangeMachineBlocks(MachineFunction *MF, const uint32_t *Order,
                                   size_t HotCount) {
  SmallVector<size_t> NewPositions(MF->size());
  for (size_t Position = 0; Position < NewPositions.size(); ++Position) {
    NewPositions[Order[Position]] = Position;
    if (Position >= HotCount)
      MF->getBlockNumbered(Order[Position])
          ->setSectionID(MBBSectionID::ColdSectionID);
  }
  MF->setBBSectionsType(BasicBlockSection::Preset);
  sortBasicBlocksAndUpdateBranches(*MF, [&](auto &First, auto &Second) {
    return NewPositions[First.getNumber()] < NewPositions[Second.getNumber()];
  });
  // To the unwinder, a landing pad at the very start of its section is none.
  // LLVM's own remedy overlooks an earlier block that has no code.
  auto Pad = find_if(*MF, [](auto &Block) { return Block.isEHPad(); });
  if (Pad != MF->end())
    MF->getSubtarget().getInstrInfo()->insertNoop(*Pad, Pad->begin());
}

/// The function goes into a section whose name starts with `.text.PREFIX.`.
void LLVMSprofSetSectionPrefix(LLVMValueRef Fn, SprofBytes Prefix) {
  (void)unwrap<Function>(Fn)->setSectionPrefix(Prefix.str());
}

void LLVMSprofSetFunctionBlob(LLVMValueRef Fn, SprofBytes Kind,
                              SprofBytes Blob) {
  Function &F = *unwrap<Function>(Fn);
  LLVMContext &Context = F.getContext();
  F.setMetadata(Kind.str(),
                MDNode::get(Context, MDString::get(Context, Blob.str())));
}

/// The result is empty if the function has no such metadata.
SprofBytes LLVMSprofGetFunctionBlob(LLVMValueRef Fn, SprofBytes Kind) {
  MDNode *Node = unwrap<Function>(Fn)->getMetadata(Kind.str());
  auto *Blob = Node && Node->getNumOperands() == 1
                   ? dyn_cast_or_null<MDString>(Node->getOperand(0))
                   : nullptr;
  return SprofBytes::of(Blob ? Blob->getString() : "");
}

} // extern "C"
