// The functions of LLVM's C API that the Rust side calls.
//
// A statically linked host has only those object files of LLVM that it uses
// itself, and none uses the C API. These definitions are private to the plugin
// and keep no state: each passes its call on to the host's C++ classes.
// lit-tests/suite/imports.test names any function that is missing here.

#include "Shim.h"

#include "llvm-c/Core.h"
#include "llvm-c/DebugInfo.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

static const char *withSize(StringRef Text, size_t *Size) {
  *Size = Text.size();
  return Text.data();
}

static const char *withSize(StringRef Text, unsigned *Size) {
  *Size = Text.size();
  return Text.data();
}

template <typename ListT> static auto *first(ListT &List) {
  return List.empty() ? nullptr : &List.front();
}

template <typename T> static LLVMValueRef valueIf(LLVMValueRef V) {
  return isa_and_present<T>(unwrap(V)) ? V : nullptr;
}

/// The metadata that a value stands for, if it does.
static Metadata *metadataIn(LLVMValueRef V) {
  auto *Wrapper = dyn_cast_if_present<MetadataAsValue>(unwrap(V));
  return Wrapper ? Wrapper->getMetadata() : nullptr;
}

/// The C API shows a constant in a node as the constant itself.
static LLVMValueRef asValue(LLVMContext &Context, Metadata *MD) {
  if (auto *Constant = dyn_cast_if_present<ConstantAsMetadata>(MD))
    return wrap(Constant->getValue());
  return MD ? wrap(MetadataAsValue::get(Context, MD)) : nullptr;
}

// Modules.

LLVMContextRef LLVMGetModuleContext(LLVMModuleRef M) {
  return wrap(&unwrap(M)->getContext());
}

const char *LLVMGetModuleIdentifier(LLVMModuleRef M, size_t *Size) {
  return withSize(unwrap(M)->getModuleIdentifier(), Size);
}

const char *LLVMGetSourceFileName(LLVMModuleRef M, size_t *Size) {
  return withSize(unwrap(M)->getSourceFileName(), Size);
}

const char *LLVMGetDataLayoutStr(LLVMModuleRef M) {
  return unwrap(M)->getDataLayoutStr().c_str();
}

LLVMValueRef LLVMGetFirstFunction(LLVMModuleRef M) {
  return wrap(first(unwrap(M)->getFunctionList()));
}

// Types and values.

LLVMContextRef LLVMGetTypeContext(LLVMTypeRef T) {
  return wrap(&unwrap(T)->getContext());
}

LLVMTypeRef LLVMInt64TypeInContext(LLVMContextRef Context) {
  return wrap(Type::getInt64Ty(*unwrap(Context)));
}

unsigned LLVMGetIntTypeWidth(LLVMTypeRef T) {
  return unwrap<IntegerType>(T)->getBitWidth();
}

LLVMBool LLVMIsFunctionVarArg(LLVMTypeRef T) {
  return unwrap<FunctionType>(T)->isVarArg();
}

LLVMTypeRef LLVMTypeOf(LLVMValueRef V) { return wrap(unwrap(V)->getType()); }

const char *LLVMGetValueName2(LLVMValueRef V, size_t *Size) {
  return withSize(unwrap(V)->getName(), Size);
}

LLVMUseRef LLVMGetFirstUse(LLVMValueRef V) {
  return unwrap(V)->use_empty() ? nullptr : wrap(&*unwrap(V)->use_begin());
}

LLVMValueRef LLVMConstInt(LLVMTypeRef T, unsigned long long N, LLVMBool Sign) {
  return wrap(ConstantInt::get(unwrap<IntegerType>(T), N, Sign));
}

unsigned long long LLVMConstIntGetZExtValue(LLVMValueRef V) {
  return unwrap<ConstantInt>(V)->getZExtValue();
}

LLVMValueRef LLVMIsABasicBlock(LLVMValueRef V) {
  return valueIf<BasicBlock>(V);
}

LLVMValueRef LLVMIsAConstantInt(LLVMValueRef V) {
  return valueIf<ConstantInt>(V);
}

LLVMValueRef LLVMIsAFunction(LLVMValueRef V) { return valueIf<Function>(V); }

LLVMValueRef LLVMIsAIntrinsicInst(LLVMValueRef V) {
  return valueIf<IntrinsicInst>(V);
}

// Functions.

LLVMValueRef LLVMGetNextFunction(LLVMValueRef Fn) {
  Function &F = *unwrap<Function>(Fn);
  return wrap(F.getParent()->getFunctionList().getNextNode(F));
}

LLVMModuleRef LLVMGetGlobalParent(LLVMValueRef G) {
  return wrap(unwrap<GlobalValue>(G)->getParent());
}

LLVMTypeRef LLVMGlobalGetValueType(LLVMValueRef G) {
  return wrap(unwrap<GlobalValue>(G)->getValueType());
}

LLVMBool LLVMIsDeclaration(LLVMValueRef G) {
  return unwrap<GlobalValue>(G)->isDeclaration();
}

LLVMLinkage LLVMGetLinkage(LLVMValueRef G) {
  switch (unwrap<GlobalValue>(G)->getLinkage()) {
#define LINKAGE(Name)                                                          \
  case GlobalValue::Name##Linkage:                                             \
    return LLVM##Name##Linkage
    LINKAGE(External);
    LINKAGE(AvailableExternally);
    LINKAGE(LinkOnceAny);
    LINKAGE(LinkOnceODR);
    LINKAGE(WeakAny);
    LINKAGE(WeakODR);
    LINKAGE(Appending);
    LINKAGE(Internal);
    LINKAGE(Private);
    LINKAGE(ExternalWeak);
    LINKAGE(Common);
#undef LINKAGE
  }
  llvm_unreachable("unknown linkage");
}

void LLVMSetUnnamedAddress(LLVMValueRef G, LLVMUnnamedAddr Kind) {
  using Address = GlobalValue::UnnamedAddr;
  static_assert(int(Address::None) == LLVMNoUnnamedAddr &&
                int(Address::Local) == LLVMLocalUnnamedAddr &&
                int(Address::Global) == LLVMGlobalUnnamedAddr);
  unwrap<GlobalValue>(G)->setUnnamedAddr(Address(Kind));
}

unsigned LLVMGetIntrinsicID(LLVMValueRef F) {
  return unwrap<Function>(F)->getIntrinsicID();
}

unsigned LLVMLookupIntrinsicID(const char *Name, size_t Size) {
#if SPROF_LLVM_AT_LEAST(20)
  return Intrinsic::lookupIntrinsicID({Name, Size});
#else
  return Function::lookupIntrinsicID({Name, Size});
#endif
}

// Attributes.

unsigned LLVMGetEnumAttributeKindForName(const char *Name, size_t Size) {
  return Attribute::getAttrKindFromName({Name, Size});
}

LLVMAttributeRef LLVMCreateStringAttribute(LLVMContextRef Context,
                                           const char *Key, unsigned KeySize,
                                           const char *Text, unsigned Size) {
  return wrap(Attribute::get(*unwrap(Context), {Key, KeySize}, {Text, Size}));
}

const char *LLVMGetStringAttributeValue(LLVMAttributeRef A, unsigned *Size) {
  return withSize(unwrap(A).getValueAsString(), Size);
}

void LLVMAddAttributeAtIndex(LLVMValueRef F, LLVMAttributeIndex Index,
                             LLVMAttributeRef A) {
  unwrap<Function>(F)->addAttributeAtIndex(Index, unwrap(A));
}

LLVMAttributeRef LLVMGetEnumAttributeAtIndex(LLVMValueRef F,
                                             LLVMAttributeIndex Index,
                                             unsigned Kind) {
  return wrap(unwrap<Function>(F)->getAttributeAtIndex(
      Index, Attribute::AttrKind(Kind)));
}

LLVMAttributeRef LLVMGetStringAttributeAtIndex(LLVMValueRef F,
                                               LLVMAttributeIndex Index,
                                               const char *Key, unsigned Size) {
  return wrap(unwrap<Function>(F)->getAttributeAtIndex(Index, {Key, Size}));
}

// Blocks.

LLVMBasicBlockRef LLVMGetFirstBasicBlock(LLVMValueRef F) {
  return wrap(first(*unwrap<Function>(F)));
}

LLVMBasicBlockRef LLVMGetNextBasicBlock(LLVMBasicBlockRef Block) {
  return wrap(unwrap(Block)->getNextNode());
}

LLVMValueRef LLVMGetBasicBlockParent(LLVMBasicBlockRef Block) {
  return wrap(unwrap(Block)->getParent());
}

LLVMValueRef LLVMGetBasicBlockTerminator(LLVMBasicBlockRef Block) {
  BasicBlock &B = *unwrap(Block);
  return !B.empty() && B.back().isTerminator() ? wrap(&B.back()) : nullptr;
}

// Instructions.

LLVMValueRef LLVMGetFirstInstruction(LLVMBasicBlockRef Block) {
  return wrap(first(*unwrap(Block)));
}

LLVMValueRef LLVMGetNextInstruction(LLVMValueRef I) {
  return wrap(unwrap<Instruction>(I)->getNextNode());
}

LLVMBasicBlockRef LLVMGetInstructionParent(LLVMValueRef I) {
  return wrap(unwrap<Instruction>(I)->getParent());
}

void LLVMInstructionEraseFromParent(LLVMValueRef I) {
  unwrap<Instruction>(I)->eraseFromParent();
}

LLVMOpcode LLVMGetInstructionOpcode(LLVMValueRef I) {
  switch (unwrap<Instruction>(I)->getOpcode()) {
#define HANDLE_INST(Number, Name, Class)                                       \
  case Instruction::Name:                                                      \
    return LLVM##Name;
#include "llvm/IR/Instruction.def"
  }
  llvm_unreachable("unknown opcode");
}

LLVMValueRef LLVMGetOperand(LLVMValueRef U, unsigned Index) {
  if (auto *Node = dyn_cast_if_present<MDNode>(metadataIn(U)))
    return asValue(Node->getContext(), Node->getOperand(Index));
  return wrap(unwrap<User>(U)->getOperand(Index));
}

void LLVMSetOperand(LLVMValueRef U, unsigned Index, LLVMValueRef V) {
  unwrap<User>(U)->setOperand(Index, unwrap(V));
}

unsigned LLVMGetNumSuccessors(LLVMValueRef I) {
  return unwrap<Instruction>(I)->getNumSuccessors();
}

LLVMBasicBlockRef LLVMGetSuccessor(LLVMValueRef I, unsigned Index) {
  return wrap(unwrap<Instruction>(I)->getSuccessor(Index));
}

unsigned LLVMGetNumArgOperands(LLVMValueRef Call) {
  return unwrap<CallBase>(Call)->arg_size();
}

LLVMValueRef LLVMGetCalledValue(LLVMValueRef Call) {
  return wrap(unwrap<CallBase>(Call)->getCalledOperand());
}

// Metadata.

LLVMValueRef LLVMIsAMDNode(LLVMValueRef V) {
  return isa_and_present<MDNode, ValueAsMetadata>(metadataIn(V)) ? V : nullptr;
}

LLVMValueRef LLVMIsAMDString(LLVMValueRef V) {
  return isa_and_present<MDString>(metadataIn(V)) ? V : nullptr;
}

LLVMValueRef LLVMMetadataAsValue(LLVMContextRef Context, LLVMMetadataRef MD) {
  return wrap(MetadataAsValue::get(*unwrap(Context), unwrap(MD)));
}

LLVMMetadataRef LLVMValueAsMetadata(LLVMValueRef V) {
  Metadata *MD = metadataIn(V);
  return wrap(MD ? MD : ValueAsMetadata::get(unwrap(V)));
}

LLVMMetadataRef LLVMMDStringInContext2(LLVMContextRef Context, const char *Text,
                                       size_t Size) {
  return wrap(MDString::get(*unwrap(Context), {Text, Size}));
}

LLVMMetadataRef LLVMMDNodeInContext2(LLVMContextRef Context,
                                     LLVMMetadataRef *Operands, size_t Count) {
  return wrap(MDNode::get(*unwrap(Context), {unwrap(Operands), Count}));
}

const char *LLVMGetMDString(LLVMValueRef V, unsigned *Size) {
  auto *String = dyn_cast_if_present<MDString>(metadataIn(V));
  return withSize(String ? String->getString() : StringRef(), Size);
}

unsigned LLVMGetMDNodeNumOperands(LLVMValueRef V) {
  auto *Node = dyn_cast<MDNode>(metadataIn(V));
  return Node ? Node->getNumOperands() : 1;
}

void LLVMGetMDNodeOperands(LLVMValueRef V, LLVMValueRef *Out) {
  // As a value, a node of one constant has turned into that constant.
  if (auto *Single = dyn_cast<ValueAsMetadata>(metadataIn(V))) {
    *Out = wrap(Single->getValue());
    return;
  }
  for (Metadata *Operand : cast<MDNode>(metadataIn(V))->operands())
    *Out++ = asValue(unwrap(V)->getContext(), Operand);
}

static MDNode *nodeIn(LLVMValueRef V) {
  Metadata *MD = metadataIn(V);
  if (!MD || isa<MDNode>(MD))
    return cast_if_present<MDNode>(MD);
  return MDNode::get(unwrap(V)->getContext(), MD);
}

void LLVMSetMetadata(LLVMValueRef I, unsigned Kind, LLVMValueRef Node) {
  unwrap<Instruction>(I)->setMetadata(Kind, nodeIn(Node));
}

LLVMNamedMDNodeRef LLVMGetNamedMetadata(LLVMModuleRef M, const char *Name,
                                        size_t Size) {
  return wrap(unwrap(M)->getNamedMetadata(StringRef(Name, Size)));
}

unsigned LLVMGetNamedMetadataNumOperands(LLVMModuleRef M, const char *Name) {
  NamedMDNode *List = unwrap(M)->getNamedMetadata(Name);
  return List ? List->getNumOperands() : 0;
}

void LLVMGetNamedMetadataOperands(LLVMModuleRef M, const char *Name,
                                  LLVMValueRef *Out) {
  if (NamedMDNode *List = unwrap(M)->getNamedMetadata(Name))
    for (MDNode *Node : List->operands())
      *Out++ = asValue(Node->getContext(), Node);
}

void LLVMAddNamedMetadataOperand(LLVMModuleRef M, const char *Name,
                                 LLVMValueRef Node) {
  unwrap(M)->getOrInsertNamedMetadata(Name)->addOperand(nodeIn(Node));
}

LLVMBool LLVMStripModuleDebugInfo(LLVMModuleRef M) {
  return StripDebugInfo(*unwrap(M));
}
