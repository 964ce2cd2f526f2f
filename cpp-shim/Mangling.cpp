// LLVM's knowledge of mangled names.

#include "Shim.h"

#include "llvm/Demangle/Demangle.h"
#include "llvm/ProfileData/ItaniumManglingCanonicalizer.h"

using namespace llvm;

using Canonicalizer = ItaniumManglingCanonicalizer;

// Rust passes and receives these enumerations as numbers.
static_assert(int(Canonicalizer::FragmentKind::Name) == 0);
static_assert(int(Canonicalizer::FragmentKind::Type) == 1);
static_assert(int(Canonicalizer::FragmentKind::Encoding) == 2);
static_assert(int(Canonicalizer::EquivalenceError::Success) == 0);
static_assert(int(Canonicalizer::EquivalenceError::ManglingAlreadyUsed) == 1);
static_assert(int(Canonicalizer::EquivalenceError::InvalidFirstMangling) == 2);
static_assert(int(Canonicalizer::EquivalenceError::InvalidSecondMangling) == 3);

extern "C" {

Canonicalizer *LLVMSprofCreateCanonicalizer() { return new Canonicalizer; }

void LLVMSprofDisposeCanonicalizer(Canonicalizer *C) { delete C; }

uint32_t LLVMSprofAddEquivalence(Canonicalizer *C, uint32_t Kind,
                                 SprofBytes First, SprofBytes Second) {
  return uint32_t(C->addEquivalence(Canonicalizer::FragmentKind(Kind),
                                    First.str(), Second.str()));
}

uintptr_t LLVMSprofCanonicalize(Canonicalizer *C, SprofBytes Name) {
  return C->canonicalize(Name.str());
}

uintptr_t LLVMSprofLookUpCanonical(Canonicalizer *C, SprofBytes Name) {
  return C->lookup(Name.str());
}

/// Appends nothing unless `Name` is the mangled name of a C++ function.
void LLVMSprofGetFunctionName(SprofBytes Name, SprofSink<char> Base,
                              SprofSink<char> Qualified) {
  std::string Terminated = Name.str().str();
  ItaniumPartialDemangler Demangler;
  if (Demangler.partialDemangle(Terminated.c_str()))
    return;
  auto Pass = [](char *Text, SprofSink<char> Out) {
    append(Out, StringRef(Text));
    std::free(Text);
  };
  Pass(Demangler.getFunctionBaseName(nullptr, nullptr), Base);
  Pass(Demangler.getFunctionName(nullptr, nullptr), Qualified);
}

void LLVMSprofDemangle(SprofBytes Name, SprofSink<char> Out) {
  append(Out, StringRef(demangle(Name.str())));
}

} // extern "C"
