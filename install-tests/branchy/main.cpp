// Usage: app ROUNDS [rare]. Only with a second argument does it take the paths
// that throw, and that look at the stack.
#include <cstdio>
#include <cstdlib>
#include <execinfo.h>
#include <stdexcept>
#include <string>

extern "C" unsigned interpret(unsigned seed, int rare);

[[gnu::noinline]] static int depth() {
  void *frames[64];
  return backtrace(frames, 64);
}

[[gnu::noinline]] unsigned step(unsigned x, bool rare) {
  std::string text(x % 7, 'a');
  if (rare && x % 5 == 0)
    throw std::runtime_error(text + std::to_string(depth()));
  return interpret(x, rare) + text.size();
}

int main(int count, char **arguments) {
  unsigned x = 1, sum = 0;
  for (long round = std::atol(arguments[1]); round > 0; round--) {
    x = x * 1664525 + 1013904223;
    try {
      sum += step(x >> 8, count > 2);
    } catch (const std::exception &error) {
      sum += std::hash<std::string>()(error.what());
    }
  }
  std::printf("%u\n", sum);
}
