// Usage: twins direct|indirect. The linker folds the three functions into one.
// `idle` never runs, and `often` runs three times as often as `seldom`.
#include "work.h"

#define APART __attribute__((noinline))

static volatile unsigned sink;

APART void idle(unsigned value) {
  if (value % 16)
    sink = value;
}

APART void seldom(unsigned value) {
  if (value % 16)
    sink = value;
}

// Its lines lie further apart than those of its twins.
APART void often(unsigned value) {

  if (value % 16)

    sink = value;
}

int main(int argc, char **argv) {
  void (*volatile pointer)(unsigned) = often;
  int is_direct = argv[1][0] == 'd';
  if (argc > 2)
    idle(argc);
  UNTIL_SAMPLED for (unsigned i = 0; i < 200000; i++) {
    if (!is_direct)
      pointer(i);
    else if (i % 4)
      often(i);
    else
      seldom(i);
  }
}
