// Usage: steady MILLIONS. Calls `step` that often.
#include <stdlib.h>

__attribute__((noinline)) unsigned long step(unsigned long x) {
  x ^= x << 13;
  x ^= x >> 7;
  return x ^ x << 17;
}

int main(int argc, char **argv) {
  unsigned long x = 1;
  for (long i = atol(argv[1]) * 1000000; i > 0; i--)
    x = step(x);
  return x == 0;
}
