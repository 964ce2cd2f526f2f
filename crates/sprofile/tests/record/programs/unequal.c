// Usage: unequal COST ORDER CALLS. Calls `cheap` and a far dearer function
// equally often.
//
// COST names that function: `longer` runs more instructions, `slower` runs slow
// ones, and `farther` waits for memory. ORDER is `apart` for a thread each, or
// `mixed` for two that call both in turn.
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TABLE_LENGTH = 1 << 23 };

static uint64_t (*dear)(uint64_t);
static uint64_t *table;
static long calls;

__attribute__((noinline)) uint64_t cheap(uint64_t x) { return 3 * x + 1; }

__attribute__((noinline)) uint64_t longer(uint64_t x) {
  for (int i = 0; i < 100; i++)
    x = (x ^ x >> 7) + i;
  return x;
}

__attribute__((noinline)) uint64_t slower(uint64_t x) {
  for (int i = 0; i < 12; i++)
    x = ~x / (x % 1000 + 3) + (x << 20);
  return x;
}

__attribute__((noinline)) uint64_t farther(uint64_t x) {
  return table[(x >> 20) % TABLE_LENGTH] + x * 6364136223846793005 + 1;
}

static void *call_cheap(void *result) {
  uint64_t x = 1;
  for (long i = 0; i < calls; i++)
    x = cheap(x);
  *(uint64_t *)result = x;
  return NULL;
}

static void *call_dear(void *result) {
  uint64_t x = 1;
  for (long i = 0; i < calls; i++)
    x = dear(x);
  *(uint64_t *)result = x;
  return NULL;
}

static void *call_both(void *result) {
  uint64_t x = 1;
  for (long i = 0; i < calls / 2; i++)
    x = dear(cheap(x));
  *(uint64_t *)result = x;
  return NULL;
}

int main(int argc, char **argv) {
  if (argc != 4)
    return 2;
  dear = !strcmp(argv[1], "longer")   ? longer
         : !strcmp(argv[1], "slower") ? slower
                                      : farther;
  if (dear == farther)
    table = memset(malloc(TABLE_LENGTH * sizeof *table), 1,
                   TABLE_LENGTH * sizeof *table);
  int apart = !strcmp(argv[2], "apart");
  calls = atol(argv[3]);

  pthread_t threads[2];
  uint64_t results[2];
  pthread_create(&threads[0], NULL, apart ? call_cheap : call_both,
                 &results[0]);
  pthread_create(&threads[1], NULL, apart ? call_dear : call_both, &results[1]);
  pthread_join(threads[0], NULL);
  pthread_join(threads[1], NULL);
  printf("%lx\n", results[0] ^ results[1]);
}
