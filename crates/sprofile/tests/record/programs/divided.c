// Spends its time in its own code, in a part of it that is built with -DPLAIN
// and without the flags for profiling, in the C library, and in the kernel.
#ifdef PLAIN
void in_plain_part(void) {
  for (volatile int i = 0; i < 500000; i++)
    ;
}
#else
#include "work.h"
#include <fcntl.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

void in_plain_part(void);

static char buffer[1 << 20];
static void *(*volatile search)(const void *, int, size_t) = memchr;
static int zero;

__attribute__((noinline)) void in_own_code(void) {
  for (volatile int i = 0; i < 500000; i++)
    ;
}

static void in_library(void) { search(buffer, 1, sizeof buffer); }
static void in_kernel(void) { read(zero, buffer, sizeof buffer); }

int main(void) {
  void (*const parts[])(void) = {in_own_code, in_plain_part, in_library,
                                 in_kernel};
  zero = open("/dev/zero", O_RDONLY);
  for (int part = 0; part < 4; part++)
    for (clock_t end = clock() + CLOCKS_PER_SEC / 4; clock() < end;)
      parts[part]();
}
#endif
