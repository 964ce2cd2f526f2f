// Usage: threads asleep|busy|brief. Works among very many threads, until the
// recorder has looked at that work.
#include "work.h"
#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { ASLEEP = 1000, BUSY = 50, STOPS = 30 };

static atomic_long threads_stopped;
static volatile int sink;

WORK(in_worker)

static void *sleep_for_ever(void *unused) {
  for (;;)
    pause();
}

static void *work_late(void *unused) {
  usleep(200000);
  in_worker();
  return NULL;
}

__attribute__((noinline)) void in_crowd(void) {
  for (int i = 0; i < 200000; i++)
    sink += i;
}

static void *work_until_stopped(void *unused) {
  for (long enough = stops() + 3; stops() < enough;)
    in_crowd();
  return NULL;
}

static void *work_briefly(void *unused) {
  long before = stops();
  // A few milliseconds, which lets even a busy machine stop it in time.
  for (int i = 0; i < 50; i++)
    in_crowd();
  threads_stopped += stops() > before;
  return NULL;
}

static pthread_t start(void *(*run)(void *)) {
  pthread_attr_t small;
  pthread_t thread;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 1 << 17);
  assert(pthread_create(&thread, &small, run, NULL) == 0);
  return thread;
}

int main(int argc, char **argv) {
  pthread_t threads[BUSY];
  if (!strcmp(argv[1], "asleep")) {
    for (int i = 0; i < ASLEEP; i++)
      if (i == ASLEEP / 2)
        threads[0] = start(work_late);
      else
        start(sleep_for_ever);
    pthread_join(threads[0], NULL);
  } else if (!strcmp(argv[1], "busy")) {
    for (int i = 0; i < BUSY; i++)
      threads[i] = start(work_until_stopped);
    for (int i = 0; i < BUSY; i++)
      pthread_join(threads[i], NULL);
  } else {
    while (threads_stopped < STOPS) {
      assert(clock() < 30 * CLOCKS_PER_SEC);
      pthread_join(start(work_briefly), NULL);
    }
  }
}
