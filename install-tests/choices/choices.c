// Two functions run the same image filter: one on noise, and one on a pattern
// that a branch predictor learns.
#include <stdio.h>
#include <stdlib.h>

enum { LENGTH = 1 << 20 };

static unsigned char noise[LENGTH], pattern[LENGTH], result[LENGTH];

#define FILTER(name)                                                           \
  __attribute__((noinline)) void name(unsigned char *to,                       \
                                      const unsigned char *from, long count) { \
    for (long i = 4; i < count; i++) {                                         \
      int a = to[i - 4], b = from[i], c = from[i - 4], sum = a + b - c;        \
      int to_a = abs(sum - a), to_b = abs(sum - b), to_c = abs(sum - c), best; \
      if (to_a <= to_b && to_a <= to_c)                                        \
        best = a;                                                              \
      else if (to_b <= to_c)                                                   \
        best = b;                                                              \
      else                                                                     \
        best = c;                                                              \
      to[i] = best ^ from[i - 1];                                              \
    }                                                                          \
  }

FILTER(filter_noise)
FILTER(filter_pattern)

int main(void) {
  for (int i = 0; i < LENGTH; i++) {
    noise[i] = rand() >> 8;
    pattern[i] = i % 2 ? 0 : 200;
  }
  unsigned sum = 0;
  for (int turn = 0; turn < 100; turn++) {
    filter_noise(result, noise, LENGTH);
    sum += result[LENGTH - 1 - turn];
    filter_pattern(result, pattern, LENGTH);
  }
  printf("%u\n", sum);
}
