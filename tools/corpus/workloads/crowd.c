// Usage: crowd SECONDS ASLEEP BUSY MICROSECONDS. Works for that many seconds
// beside ASLEEP threads, in BUSY threads. Each of those hands its work on to a
// new one after about so many microseconds, unless that is 0.
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static long lifetime;

static void start(void *(*run)(void *)) {
  pthread_attr_t small;
  pthread_t thread;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 1 << 17);
  pthread_attr_setdetachstate(&small, PTHREAD_CREATE_DETACHED);
  if (pthread_create(&thread, &small, run, NULL))
    abort();
}

static void *sleep_for_ever(void *unused) {
  for (;;)
    pause();
}

static long microseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void *work(void *unused) {
  while (!lifetime || microseconds() < lifetime)
    for (volatile int i = 0; i < 200000; i++)
      ;
  start(work);
  return NULL;
}

static void end(int unused) { _exit(0); }

int main(int argc, char **argv) {
  if (argc != 5)
    return 2;
  lifetime = atol(argv[4]);
  for (int i = atoi(argv[2]); i > 0; i--)
    start(sleep_for_ever);
  signal(SIGALRM, end);
  alarm(atoi(argv[1]));
  for (int i = atoi(argv[3]); i > 0; i--)
    start(work);
  pause();
}
