// `leaf` runs three times as often for `often` as for `seldom`. `never` does
// not run, and `inlined` only within `main`.
#include "work.h"

static volatile int sink;

__attribute__((noinline)) void never(void) { sink = 0; }

__attribute__((noinline)) void leaf(void) {
  if (++sink == -1)
    never();
}

__attribute__((noinline)) void often(void) {
  leaf();
  leaf();
  leaf();
  sink = 1;
}

__attribute__((noinline)) void seldom(void) {
  leaf();
  sink = 2;
}

__attribute__((always_inline)) void inlined(void) { sink = 3; }

int main(void) {
  UNTIL_SAMPLED
  for (int i = 0; i < 200000; i++) {
    often();
    seldom();
    inlined();
  }
}
