// Usage: punctuated call|clock. Calls `early` and `late` equally often, and
// between such rounds makes a system call or reads the clock.
#include "work.h"
#include <string.h>
#include <time.h>
#include <unistd.h>

static volatile int sink;

__attribute__((noinline)) void early(void) {
  for (int i = 0; i < 3000; i++)
    sink += i;
}

__attribute__((noinline)) void late(void) {
  for (int i = 0; i < 3000; i++)
    sink ^= i;
}

int main(int argc, char **argv) {
  int reads_clock = !strcmp(argv[1], "clock");
  for (int i = 0; i < 5; i++)
    UNTIL_SAMPLED
  for (int round = 0; round < 500; round++) {
    early();
    late();
    if (reads_clock)
      clock_gettime(CLOCK_MONOTONIC, &(struct timespec){0});
    else
      getppid();
  }
}
