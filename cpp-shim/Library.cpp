// The C++ library, whose choices decide some ties in LLVM's pass.

#include "Shim.h"

#include <functional>
#include <string_view>

extern "C" {

bool LLVMSprofUsesLibcxx() {
#ifdef _LIBCPP_VERSION
  return true;
#else
  return false;
#endif
}

uint64_t LLVMSprofHashString(SprofBytes Text) {
  return std::hash<std::string_view>()({Text.Data, Text.Size});
}

} // extern "C"
