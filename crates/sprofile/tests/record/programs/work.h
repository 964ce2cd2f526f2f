// Work that lasts until the recorder has looked at it, however busy the machine
// is.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

// Each stop by the recorder counts as a voluntary context switch.
__attribute__((noinline, unused)) static long stops(void) {
  struct rusage usage;
  getrusage(RUSAGE_THREAD, &usage);
  if (usage.ru_utime.tv_sec > 30) {
    fputs("nothing stops this thread\n", stderr);
    exit(99);
  }
  return usage.ru_nvcsw;
}

#define UNTIL_SAMPLED for (long enough = stops() + 60; stops() < enough;)

// Defines a function that keeps the thread busy under that name.
#define WORK(name)                                                             \
  __attribute__((noinline)) void name(void) {                                  \
    UNTIL_SAMPLED for (volatile int i = 0; i < 500000; i++);                   \
  }
