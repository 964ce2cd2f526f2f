// Reads, sets and registers command-line options of the host.

#include "Shim.h"

#include "llvm/Analysis/ReplayInlineAdvisor.h"
#include "llvm/Support/CommandLine.h"

#include <cstring>

using namespace llvm;

/// The `T` of a `cl::opt<T>`.
enum class SprofOptionType : uint32_t {
  Bool,
  Int,
  Unsigned,
  String,
  UInt64,
  ReplayScope,
  ReplayFallback,
  ReplayFormat
};

// Rust receives these enumerations as numbers.
static_assert(int(ReplayInlinerSettings::Scope::Function) == 0);
static_assert(int(ReplayInlinerSettings::Fallback::AlwaysInline) == 1);
static_assert(int(ReplayInlinerSettings::Fallback::NeverInline) == 2);
static_assert(int(CallSiteFormat::Format::LineColumn) == 1);
static_assert(int(CallSiteFormat::Format::LineDiscriminator) == 2);
static_assert(int(CallSiteFormat::Format::LineColumnDiscriminator) == 3);

template <typename T> static T &valueOf(cl::Option *Option) {
  return static_cast<cl::opt<T> *>(Option)->getValue();
}

/// LLVM has no type information, but two objects of one class share a vtable.
template <typename T> static bool holds(const cl::Option *Option) {
  // Without a name, this is not entered among the host's options.
  static const cl::Option *Specimen = new cl::opt<T>(cl::Hidden);
  return std::memcmp(static_cast<const void *>(Option),
                     static_cast<const void *>(Specimen), sizeof(void *)) == 0;
}

extern "C" {

cl::Option *LLVMSprofFindOption(SprofBytes Name) {
  return cl::getRegisteredOptions().lookup(Name.str());
}

bool LLVMSprofHasOptionType(cl::Option *Option, SprofOptionType Type) {
  if (holds<bool>(Option))
    return Type == SprofOptionType::Bool;
  if (holds<int>(Option))
    return Type == SprofOptionType::Int;
  if (holds<unsigned>(Option))
    return Type == SprofOptionType::Unsigned;
  if (holds<std::string>(Option))
    return Type == SprofOptionType::String;
  // A host need not export the other vtables. Those types are plain integers,
  // so to take one for another would give a wrong number but no bad access.
  return Type >= SprofOptionType::UInt64;
}

bool LLVMSprofIsOptionExplicit(cl::Option *Option) {
  return Option->getNumOccurrences() != 0;
}

uint64_t LLVMSprofGetIntegerOption(cl::Option *Option, SprofOptionType Type) {
  switch (Type) {
  case SprofOptionType::Bool:
    return valueOf<bool>(Option);
  case SprofOptionType::Int:
    return valueOf<int>(Option);
  case SprofOptionType::Unsigned:
    return valueOf<unsigned>(Option);
  case SprofOptionType::UInt64:
    return valueOf<uint64_t>(Option);
  case SprofOptionType::ReplayScope:
    return uint64_t(valueOf<ReplayInlinerSettings::Scope>(Option));
  case SprofOptionType::ReplayFallback:
    return uint64_t(valueOf<ReplayInlinerSettings::Fallback>(Option));
  case SprofOptionType::ReplayFormat:
    return uint64_t(valueOf<CallSiteFormat::Format>(Option));
  case SprofOptionType::String:
    break;
  }
  llvm_unreachable("not an integer option");
}

SprofBytes LLVMSprofGetStringOption(cl::Option *Option) {
  return SprofBytes::of(valueOf<std::string>(Option));
}

void LLVMSprofSetBoolOption(cl::Option *Option, bool Value) {
  valueOf<bool>(Option) = Value;
}

void LLVMSprofSetIntOption(cl::Option *Option, int Value) {
  valueOf<int>(Option) = Value;
}

void LLVMSprofSetUnsignedOption(cl::Option *Option, unsigned Value) {
  valueOf<unsigned>(Option) = Value;
}

/// Has the effect of the option on the command line.
void LLVMSprofGiveOption(cl::Option *Option, SprofBytes Value) {
  Option->addOccurrence(0, Option->ArgStr, Value.str());
}

// Registered options, and the texts that they borrow, last as long as the host.

void LLVMSprofRegisterBoolOption(SprofBytes Name, SprofBytes Help) {
  new cl::opt<bool>(Name.str(), cl::desc(Help.str()));
}

void LLVMSprofRegisterStringOption(SprofBytes Name, SprofBytes ValueName,
                                   SprofBytes Help) {
  new cl::opt<std::string>(Name.str(), cl::value_desc(ValueName.str()),
                           cl::desc(Help.str()));
}

} // extern "C"
