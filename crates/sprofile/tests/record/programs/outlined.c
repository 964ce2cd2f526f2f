// Partial inlining moves the loop of `update` into a function of its own.
#include "work.h"

volatile unsigned sink;

#define MIX(n)                                                                 \
  if (sink & (n))                                                              \
    sink = sink * 31 + value;                                                  \
  else                                                                         \
    sink ^= value >> 1;
#define MIXES(n) MIX(n) MIX(n + 1) MIX(n + 2) MIX(n + 3)

static unsigned scramble(unsigned value) {
  if (sink & 4)
    sink = value;
  return value * 3;
}

__attribute__((noinline)) void leaf(unsigned value) { sink += value; }

void update(unsigned value) {
  if (value % 4 == 0) {
    for (unsigned i = 0; i < value % 5 + 1; i++) {
      MIXES(1) MIXES(5) MIXES(9) MIXES(13) value = scramble(value);
      leaf(value);
    }
  }
}

int main(void) {
  UNTIL_SAMPLED for (unsigned i = 0; i < 100000; i++) {
    update(i);
    update(i * 7 + 1);
  }
}
