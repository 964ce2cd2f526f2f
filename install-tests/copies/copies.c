// Copies, moves and fills with the lengths that the arguments give, and prints
// a digest of every byte that this may have touched.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROOM = 256 };

static unsigned char buffer[ROOM], source[ROOM];

__attribute__((noinline)) void copy(size_t length) {
  memcpy(buffer + 3, source + 5, length);
}

__attribute__((noinline)) void move(size_t length) {
  memmove(buffer + 2, buffer + 1, length);
}

__attribute__((noinline)) void fill(int byte, size_t length) {
  memset(source + 1, byte, length);
}

__attribute__((noinline)) void copy_long(size_t length) {
  memcpy(source, buffer, length + 100);
}

int main(int count, char **words) {
  if (count != 4)
    return 2;
  long turns = atol(words[1]);
  size_t least = atol(words[2]), most = atol(words[3]);
  unsigned digest = 0;
  for (long turn = 0; turn < turns; turn++) {
    size_t length = least + turn % (most - least + 1);
    fill(turn, length);
    source[turn % 16] = turn >> 3;
    copy(length);
    move(turn % 64 ? least : length);
    copy_long(length);
    for (int i = 0; i < ROOM && turns < 10000; i++)
      digest = digest * 31 + buffer[i] + source[i];
  }
  printf("%u %d\n", digest, buffer[4]);
}
