// Moves data with calls that go on to the end unless a signal is caught, and
// fails if one returns less, or the data is not what was sent.
#include "work.h"
#include <assert.h>
#include <fcntl.h>
#include <string.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

enum { SIZE = 8 << 20, PIECE = 8192, PIECES = SIZE / PIECE, ROUNDS = 6 };

WORK(in_main)

static char pattern[SIZE], buffer[SIZE];
static struct iovec pieces[PIECES];
static struct mmsghdr messages[PIECES];

// Returns a socket whose other end sends the pattern over and over, or checks
// that it gets it.
static int peer(int type, int sends) {
  int ends[2];
  assert(socketpair(AF_UNIX, type, 0, ends) == 0);
  if (fork() != 0) {
    close(ends[1]);
    return ends[0];
  }
  close(ends[0]);
  for (long at = 0, moved;; at = (at + moved) % SIZE) {
    long length = PIECE - at % PIECE;
    moved = sends ? send(ends[1], pattern + at, length, MSG_NOSIGNAL)
                  : read(ends[1], buffer, length);
    if (moved <= 0)
      _exit(0);
    assert(sends || !memcmp(buffer, pattern + at, moved));
  }
}

static void aim_at(char *data) {
  for (int i = 0; i < PIECES; i++) {
    pieces[i] = (struct iovec){data + i * PIECE, PIECE};
    messages[i].msg_hdr =
        (struct msghdr){.msg_iov = &pieces[i], .msg_iovlen = 1};
  }
}

static void check_and_clear(void) {
  assert(!memcmp(buffer, pattern, SIZE));
  memset(buffer, 0, SIZE);
}

int main(void) {
  for (int i = 0; i < SIZE; i++)
    pattern[i] = i % 251;
  int file = fileno(tmpfile()), copy = fileno(tmpfile());
  int zero = open("/dev/zero", O_RDONLY);
  int out = peer(SOCK_STREAM, 0), packets_out = peer(SOCK_SEQPACKET, 0);
  int in = peer(SOCK_STREAM, 1), packets_in = peer(SOCK_SEQPACKET, 1);
  struct msghdr whole = {.msg_iov = pieces, .msg_iovlen = PIECES};
  assert(write(file, pattern, SIZE) == SIZE);
  for (int round = 0; round < ROUNDS; round++) {
    aim_at(pattern);
    assert(write(out, pattern, SIZE) == SIZE);
    assert(writev(out, pieces, PIECES) == SIZE);
    assert(sendmsg(out, &whole, 0) == SIZE);
    assert(sendmmsg(packets_out, messages, PIECES, 0) == PIECES);
    assert(sendfile(out, file, &(off_t){0}, SIZE) == SIZE);
    assert(copy_file_range(file, &(off_t){0}, copy, &(off_t){0}, SIZE, 0) ==
           SIZE);
    assert(pread(copy, buffer, SIZE, 0) == SIZE);
    check_and_clear();

    aim_at(buffer);
    assert(recv(in, buffer, SIZE, MSG_WAITALL) == SIZE);
    check_and_clear();
    assert(recvmsg(in, &whole, MSG_WAITALL) == SIZE);
    check_and_clear();
    assert(recvmmsg(packets_in, messages, PIECES, 0, NULL) == PIECES);
    check_and_clear();
    assert(getrandom(buffer, SIZE / 4, 0) == SIZE / 4);
    assert(readv(zero, pieces, PIECES) == SIZE);
    assert(pread(zero, buffer, SIZE, 0) == SIZE);
  }
  in_main();
}
