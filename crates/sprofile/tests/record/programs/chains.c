// Usage: chains unequal|tail|handover|jump|recursion. Makes calls whose
// contexts are hard to know.
#include "work.h"
#include <setjmp.h>

#define APART __attribute__((noinline))

static volatile unsigned sink;
static jmp_buf landing;

APART void leaf(int rounds) {
#pragma nounroll
  for (int i = 0; i < rounds; i++)
    sink += i;
}

// Nearly all of `leaf` is then the block that returns.
APART void light(void) {
  leaf(1);
  sink = 1;
}

APART void heavy(void) {
  leaf(1000);
  sink = 2;
}

APART void even(int rounds) { leaf(rounds); }
APART void odd(int rounds) { leaf(rounds); }

APART void route(unsigned value) {
  if (value & 1)
    return odd(200);
  return even(100);
}

// No trace sees this tail call being made.
APART void stay(void) { UNTIL_SAMPLED leaf(1 << 20); }
APART void hand_over(void) { stay(); }

APART void escape(void) { longjmp(landing, 1); }

APART void recover(void) {
  if (!setjmp(landing))
    escape();
  leaf(100);
  sink = 3;
}

#define NODE(n)                                                                \
  case n:                                                                      \
    return evaluate(depth - 1) * (2 * (n) + 3) + (state >> (n));
#define NODES(n) NODE(n) NODE(n + 1) NODE(n + 2) NODE(n + 3)

APART unsigned evaluate(int depth) {
  static uint64_t state = 1;
  state = state * 6364136223846793005 + 1;
  switch (depth ? state >> 60 : 16) { NODES(0) NODES(4) NODES(8) NODES(12) }
  return state;
}

int main(int argc, char **argv) {
  char scene = argv[1][0];
  if (scene == 'h')
    hand_over();
  else
    UNTIL_SAMPLED for (unsigned i = 0; i < 20000; i++) {
      if (scene == 'u') {
        for (int call = 0; call < 100; call++)
          light();
        heavy();
      } else if (scene == 't')
        route(i);
      else if (scene == 'j')
        recover();
      else
        sink = evaluate(12);
    }
  return 0;
}
