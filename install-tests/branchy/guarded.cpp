// The switch leaves a block without code, which then precedes the landing pad
// in the cold section.
#include <cstdio>

void set_up();
extern volatile unsigned sink;
extern unsigned kinds[4];

void job(long rounds) {
  try {
    set_up();
  } catch (...) {
    std::puts("caught");
    return;
  }
#pragma nounroll
  for (long i = 0; i < rounds; i++)
    switch (kinds[i & 3]) {
    case 0:
      sink += i;
      break;
    case 1:
      sink ^= i;
      break;
    case 3:
      sink -= i;
      break;
    case 4:
      sink |= i;
      break;
    default:
      __builtin_unreachable();
    }
}
