// Usage: punctuated call|write|wait|clock|throw|generated. Calls `early` and
// `late` equally often, and between them does what could end a trace.
#include "work.h"
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static volatile int sink;

extern "C" __attribute__((noinline)) void early(void) {
  for (int i = 0; i < 3000; i++)
    sink += i;
}

extern "C" __attribute__((noinline)) void late(void) {
  for (int i = 0; i < 3000; i++)
    sink ^= i;
}

static void make_call() { getppid(); }

static void write_nothing() { write(STDOUT_FILENO, "", 0); }

static void wait_for_nothing() { poll(nullptr, 0, 0); }

static void read_clock() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
}

static void throw_number() { throw 1; }

static auto generate() {
  void *page = mmap(nullptr, 1, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const unsigned char ret = 0xc3;
  mprotect(memset(page, ret, 1), 1, PROT_READ | PROT_EXEC);
  return reinterpret_cast<void (*)()>(page);
}

int main(int argc, char **argv) {
  void (*volatile between)() = !strcmp(argv[1], "call")    ? make_call
                               : !strcmp(argv[1], "write") ? write_nothing
                               : !strcmp(argv[1], "wait")  ? wait_for_nothing
                               : !strcmp(argv[1], "clock") ? read_clock
                               : !strcmp(argv[1], "throw") ? throw_number
                                                           : generate();
  for (int i = 0; i < 5; i++)
    UNTIL_SAMPLED
  for (int round = 0; round < 500; round++) {
    early();
    try {
      between();
    } catch (int) {
    }
    late();
  }
}
