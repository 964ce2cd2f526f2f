// Usage: witness free|confined. Does I/O between short spells of work until its
// input ends, and aborts if a byte, a count, an error or a signal is not what
// it would be without a recorder. Confined, it dies of any call that it does
// not make itself.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <linux/errqueue.h>
#include <linux/filter.h>
#include <linux/seccomp.h>

enum { SIZE = 1 << 17, PIECE = 1 << 14 };

static char pattern[SIZE], buffer[SIZE];
static const char zeros[SIZE];
static volatile sig_atomic_t caught[NSIG];
static struct sockaddr_in address = {AF_INET};
static int listener, poller, zero, log_file, to_peer, from_peer, idle_pair[2];

__attribute__((noinline)) void work(int rounds) {
  for (volatile int i = 0; i < rounds; i++)
    ;
}

// Returns a socket whose other end sends the pattern over and over, or checks
// that it gets it.
static int start_peer(int sends) {
  int ends[2];
  assert(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
  setsockopt(ends[!sends ? 0 : 1], SOL_SOCKET, SO_SNDBUF, &(int){PIECE},
             sizeof(int));
  if (fork() != 0) {
    close(ends[1]);
    return ends[0];
  }
  close(ends[0]);
  while (sends && send(ends[1], pattern, SIZE, MSG_NOSIGNAL) == SIZE)
    ;
  while (!sends && recv(ends[1], buffer, SIZE, MSG_WAITALL) == SIZE)
    assert(!memcmp(buffer, pattern, SIZE));
  _exit(0);
}

static void connect_pair(int *client, int *server) {
  *client = socket(AF_INET, SOCK_STREAM, 0);
  assert(connect(*client, (void *)&address, sizeof address) == 0);
  assert((*server = accept(listener, NULL, NULL)) >= 0);
}

static void reset(int connection) {
  setsockopt(connection, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0},
             sizeof(struct linger));
  close(connection);
}

// The kernel keeps the arguments in their registers, and code may rely on it.
static void write_whole(void) {
  long result = SYS_write, file = to_peer, size = SIZE;
  const char *data = pattern;
  __asm__ volatile("syscall"
                   : "+a"(result), "+D"(file), "+S"(data), "+d"(size)
                   :
                   : "rcx", "r11", "memory");
  assert(result == SIZE && file == to_peer && data == pattern && size == SIZE);
}

static void receive_whole(void) {
  assert(recv(from_peer, buffer, SIZE, MSG_WAITALL) == SIZE);
  assert(!memcmp(buffer, pattern, SIZE));
}

static void read_devices(void) {
  assert(getrandom(buffer, PIECE, 0) == PIECE);
  assert(read(zero, buffer, SIZE) == SIZE && !memcmp(buffer, zeros, SIZE));
}

// Each read gives one record of the kernel's log, if that may be read.
static void read_log(void) {
  ssize_t got = log_file < 0 ? 0 : read(log_file, buffer, SIZE - 1);
  if (got <= 0) {
    assert(log_file < 0 || errno == EAGAIN || errno == EPIPE);
    lseek(log_file, 0, SEEK_SET);
  }
  for (ssize_t i = 0; i + 1 < got; i++)
    assert(buffer[i] != '\n' || buffer[i + 1] == ' ');
}

static void send_short(void) {
  struct iovec all = {pattern, SIZE};
  ssize_t sent = sendmsg(idle_pair[0],
                         &(struct msghdr){.msg_iov = &all, .msg_iovlen = 1}, 0);
  assert(sent > 0 && sent < SIZE && read(idle_pair[1], buffer, SIZE) == sent);
  assert(!memcmp(buffer, pattern, sent));
}

static void meet_reset(void) {
  int client, server;
  connect_pair(&client, &server);
  assert(write(server, "half", 4) == 4);
  reset(server);
  work(20000);
  assert(recv(client, buffer, 8, MSG_WAITALL) == 4);
  assert(recv(client, buffer, 4, 0) == -1 && errno == ECONNRESET);
  close(client);
}

// Each call takes the next number, so a further call would show.
static void send_without_copy(void) {
  int client, server, on = 1;
  connect_pair(&client, &server);
  if (setsockopt(client, SOL_SOCKET, SO_ZEROCOPY, &on, sizeof on) == 0) {
    ssize_t sent = send(client, pattern, SIZE, MSG_ZEROCOPY | MSG_DONTWAIT);
    assert(sent > 0 && recv(server, buffer, sent, MSG_WAITALL) == sent);
    assert(!memcmp(buffer, pattern, sent));
    struct msghdr news = {.msg_control = buffer, .msg_controllen = PIECE};
    assert(poll(&(struct pollfd){client}, 1, -1) == 1);
    assert(recvmsg(client, &news, MSG_ERRQUEUE) == 0);
    struct sock_extended_err *calls = (void *)CMSG_DATA(CMSG_FIRSTHDR(&news));
    assert(calls->ee_info == 0 && calls->ee_data == 0);
  }
  reset(client);
  close(server);
}

static void wait_briefly(void) {
  struct timespec nap = {0, 1000};
  sigset_t none = {0};
  assert(nanosleep(&nap, NULL) == 0);
  assert(sigtimedwait(&none, NULL, &nap) == -1 && errno == EAGAIN);
  if (rand() % 16 == 0)
    assert(epoll_wait(poller, &(struct epoll_event){0}, 1, 1) == 0);
}

static void count(int signal) { caught[signal]++; }

static void take_signal(void) {
  sigset_t all, before, pending;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, &before);
  work(20000);
  assert(sigpending(&pending) == 0);
  for (int signal = 1; signal < NSIG; signal++)
    assert(!sigismember(&all, signal) || !sigismember(&pending, signal));
  sigprocmask(SIG_SETMASK, &before, NULL);
  kill(getpid(), SIGURG);
  for (int signal = 1; signal < NSIG; signal++)
    assert(caught[signal] == (signal == SIGURG));
  caught[SIGURG] = 0;
}

#define ALLOW(call)                                                            \
  BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_##call, 0, 1),                               \
      BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)

static void confine(void) {
  // clang-format off
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      ALLOW(read), ALLOW(write), ALLOW(lseek), ALLOW(close), ALLOW(getrandom),
      ALLOW(socket), ALLOW(connect), ALLOW(accept), ALLOW(setsockopt),
      ALLOW(sendto), ALLOW(recvfrom), ALLOW(sendmsg), ALLOW(recvmsg),
      ALLOW(poll), ALLOW(epoll_wait), ALLOW(clock_nanosleep), ALLOW(nanosleep),
      ALLOW(rt_sigtimedwait), ALLOW(rt_sigprocmask), ALLOW(rt_sigpending),
      ALLOW(rt_sigreturn), ALLOW(getpid), ALLOW(kill), ALLOW(exit_group),
      BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
  };
  // clang-format on
  struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
  assert(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
  assert(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
}

static void set_up(void) {
  for (int i = 0; i < SIZE; i++)
    pattern[i] = i % 251;
  to_peer = start_peer(0);
  from_peer = start_peer(1);
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  listener = socket(AF_INET, SOCK_STREAM, 0);
  assert(bind(listener, (void *)&address, sizeof address) == 0);
  getsockname(listener, (void *)&address, &(socklen_t){sizeof address});
  assert(listen(listener, 1) == 0);
  assert(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, idle_pair) == 0);
  setsockopt(idle_pair[0], SOL_SOCKET, SO_SNDBUF, &(int){4096}, sizeof(int));
  poller = epoll_create(1);
  zero = open("/dev/zero", O_RDONLY);
  log_file = open("/dev/kmsg", O_RDONLY | O_NONBLOCK);
  for (int signal = 1; signal < NSIG; signal++)
    if (signal != SIGABRT && signal != SIGSEGV && signal != SIGSYS)
      sigaction(signal, &(struct sigaction){.sa_handler = count}, NULL);
}

int main(int argc, char **argv) {
  void (*const checks[])(void) = {
      write_whole, receive_whole,     read_devices, read_log,    send_short,
      meet_reset,  send_without_copy, wait_briefly, take_signal,
  };
  set_up();
  printf("ready %d\n", getpid());
  fflush(stdout);
  if (!strcmp(argv[1], "confined"))
    confine();
  do
    for (size_t i = 0; i < sizeof checks / sizeof *checks; i++) {
      // Only a long spell is timed by the recorder.
      work(rand() % (rand() % 64 ? 1 << 16 : 1 << 20));
      checks[i]();
    }
  while (poll(&(struct pollfd){STDIN_FILENO, POLLIN}, 1, 0) == 0);
  puts("went on");
}
