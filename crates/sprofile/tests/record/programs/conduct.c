// Usage: conduct SCENE [WORD...]. Does what programs do, and fails if that goes
// otherwise than it would without a recorder.
#include "work.h"
#include <assert.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

WORK(in_main)
WORK(in_child)
WORK(in_thread)
WORK(in_handler)
WORK(after_exec)

static char **words;
static volatile sig_atomic_t caught[NSIG];

static void count(int signal) { caught[signal]++; }

static void catch_signal(int signal, void (*handler)(int)) {
  assert(sigaction(signal, &(struct sigaction){.sa_handler = handler}, NULL) ==
         0);
}

static int status_of(pid_t child, int options) {
  int status;
  assert(waitpid(child, &status, options) == child);
  return status;
}

static void announce(void) { printf("ready %d\n", getpid()); }

static void work(void) { in_main(); }

static void exit_at_once(void) { exit(42); }

static void fail(void) {
  in_main();
  exit(3);
}

static void crash(void) {
  setrlimit(RLIMIT_CORE, &(struct rlimit){0});
  in_main();
  *(volatile int *)NULL = 0;
}

static void echo(void) {
  for (char **word = words; *word; word++)
    fprintf(stderr, "[%s]", *word);
  for (int byte; (byte = getchar()) != EOF;)
    putchar(byte);
  in_main();
}

static void forks(void) {
  pid_t child = fork();
  if (child == 0) {
    in_child();
    raise(SIGSTOP);
    _exit(7);
  }
  in_main();
  assert(WIFSTOPPED(status_of(child, WUNTRACED)));
  kill(child, SIGCONT);
  assert(WEXITSTATUS(status_of(child, 0)) == 7);
  assert(WEXITSTATUS(system("exit 8")) == 8);
}

static void *replace_process(void *unused) {
  in_thread();
  execl("/proc/self/exe", "conduct", "execed", NULL);
  abort();
}

static void execs(void) {
  pthread_create(&(pthread_t){0}, NULL, replace_process, NULL);
  pause();
}

static void execed(void) { after_exec(); }

static void *outlive_main(void *unused) {
  in_thread();
  return NULL;
}

static void *return_at_once(void *value) { return value; }

static void threads(void) {
  for (char *value = NULL; value < (char *)200; value++) {
    pthread_t thread;
    void *result;
    pthread_create(&thread, NULL, return_at_once, value);
    assert(pthread_join(thread, &result) == 0 && result == value);
  }
  in_main();
  pthread_create(&(pthread_t){0}, NULL, outlive_main, NULL);
  pthread_exit(NULL);
}

// Ignored signals would wake a thread that is traced while it sleeps.
static pid_t pester(void) {
  pid_t parent = getpid(), child = fork();
  if (child != 0)
    return child;
  while (kill(parent, SIGWINCH) == 0)
    usleep(500);
  _exit(0);
}

static void blocks(void) {
  static char block[1 << 22];
  int ends[2], poller = epoll_create(1);
  pid_t pest = pester();
  assert(pipe(ends) == 0);
  pid_t reader = fork();
  if (reader == 0) {
    close(ends[1]);
    size_t total = 0;
    for (ssize_t got; (got = read(ends[0], block, 40000)) > 0; usleep(200))
      for (ssize_t i = 0; i < got; i++)
        assert(block[i] == (char)(total++ % 251));
    _exit(total != sizeof block);
  }
  for (size_t i = 0; i < sizeof block; i++)
    block[i] = i % 251;
  assert(write(ends[1], block, sizeof block) == sizeof block);
  close(ends[1]);
  assert(status_of(reader, 0) == 0);

  assert(epoll_wait(poller, &(struct epoll_event){0}, 1, 50) == 0);
  assert(usleep(50000) == 0);
  sigset_t none;
  sigemptyset(&none);
  assert(sigtimedwait(&none, NULL, &(struct timespec){0, 50000000}) < 0 &&
         errno == EAGAIN);

  // The pest never pauses for as long as this timeout.
  assert(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
  struct timeval timeout = {0, 300000};
  setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
  alarm(60);
  assert(recv(ends[0], block, 1, 0) < 0 && errno == EAGAIN);

  catch_signal(SIGALRM, count);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 20000}, {0, 20000}}, NULL);
  assert(epoll_wait(poller, &(struct epoll_event){0}, 1, -1) < 0 &&
         errno == EINTR);
  assert(caught[SIGALRM] > 0);
  kill(pest, SIGKILL);
  in_main();
}

// Many of the recorder's stops come just as a wait begins or ends.
static void naps(void) {
  int poller = epoll_create(1);
  for (int round = 0; round < 10000; round++) {
    for (volatile int i = 0; i < 20000; i++)
      ;
    struct timespec nap = {0, round % 16 ? 1000 : 500000};
    sigset_t none = {0};
    assert(sigtimedwait(&none, NULL, &nap) < 0 && errno == EAGAIN);
    if (round % 100 == 0)
      assert(epoll_wait(poller, &(struct epoll_event){0}, 1, 1) == 0);
  }
  in_main();
}

static void work_in_handler(int signal) { in_handler(); }

static void signals(void) {
  int own[] = {SIGUSR1, SIGTRAP, SIGSEGV, SIGPROF, SIGINT, SIGRTMIN + 1};
  for (size_t i = 0; i < sizeof own / sizeof *own; i++) {
    catch_signal(own[i], count);
    for (int round = 0; round < 100; round++)
      raise(own[i]);
    assert(caught[own[i]] == 100);
  }
  __builtin_debugtrap();
  assert(caught[SIGTRAP] == 101);

  catch_signal(SIGTERM, count);
  kill(0, SIGTERM);
  catch_signal(SIGUSR2, work_in_handler);
  raise(SIGUSR2);
  assert(caught[SIGTERM] == 1);
}

static void inherit(void) {
  sigset_t blocked;
  sigprocmask(SIG_BLOCK, NULL, &blocked);
  struct sigaction action;
  for (int signal = 1; signal < NSIG; signal++)
    if (sigaction(signal, NULL, &action) == 0)
      printf("%d: %d %d\n", signal, sigismember(&blocked, signal),
             action.sa_handler == SIG_IGN);
  execlp("ls", "ls", "/proc/self/fd", NULL);
}

static void endless(void) {
  in_main();
  announce();
  for (;;)
    ;
}

static void tidy(void) {
  catch_signal(SIGINT, count);
  in_main();
  announce();
  while (!caught[SIGINT])
    ;
  in_handler();
  printf("interrupts: %d\n", caught[SIGINT]);
  exit(5);
}

static void await_input(void) {
  in_main();
  announce();
  getchar();
  puts("went on");
}

static void leave_child(void) {
  in_main();
  if (fork() == 0) {
    getchar();
    puts("went on");
  }
}

static void set_alarm(void) {
  alarm(600);
  execv(words[0], words);
}

static void await_alarm(void) {
  assert(alarm(0) > 300);
  ualarm(1000, 0);
  pause();
}

static void *serve_in_thread(void *unused) {
  for (;;)
    in_thread();
}

static void serve(void) {
  pid_t child = fork();
  while (child == 0)
    in_child();
  pthread_create(&(pthread_t){0}, NULL, serve_in_thread, NULL);
  announce();
  getchar();
  kill(child, SIGKILL);
  assert(WTERMSIG(status_of(child, 0)) == SIGKILL);
  puts("went on");
}

static void daemonize(void) {
  assert(daemon(1, 1) == 0);
  in_child();
}

#define SCENE(name) {#name, name}

static const struct {
  const char *name;
  void (*play)(void);
} scenes[] = {
    SCENE(work),        SCENE(exit_at_once), SCENE(fail),
    SCENE(crash),       SCENE(echo),         SCENE(forks),
    SCENE(execs),       SCENE(execed),       SCENE(threads),
    SCENE(blocks),      SCENE(signals),      SCENE(inherit),
    SCENE(endless),     SCENE(tidy),         SCENE(await_input),
    SCENE(leave_child), SCENE(naps),         SCENE(set_alarm),
    SCENE(await_alarm), SCENE(serve),        SCENE(daemonize),
};

int main(int argc, char **argv) {
  setvbuf(stdout, NULL, _IOLBF, 0);
  words = argv + 2;
  for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++)
    if (!strcmp(argv[1], scenes[i].name)) {
      scenes[i].play();
      return 0;
    }
  return 98;
}
