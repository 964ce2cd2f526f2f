// Usage: app DEPTH ROUNDS. Each level of two recursions calls a function that has a buffer.

#include <stdio.h>
#include <stdlib.h>

unsigned checksum(const unsigned char *bytes, int count);
unsigned descend(unsigned depth);

unsigned scramble(unsigned seed) {
  volatile unsigned char table[1000];
#pragma clang loop unroll(full)
  for (int turn = 0; turn < 12; turn++) {
    table[seed / 4 % 1000] = seed;
    seed = 29 * seed + table[seed / 4 % 1000];
  }
  return seed;
}

unsigned (*volatile visitor)(unsigned) = scramble;

unsigned through_pointer(unsigned depth) {
  if (depth == 0)
    return 0;
  unsigned own = visitor(depth);
  return own ^ 5 * through_pointer(depth - 1);
}

unsigned spell(unsigned number) {
  unsigned char digits[8192];
  int count = 0;
  do
    digits[count++] = number % 8;
  while (number /= 8);
  unsigned sum = checksum(digits, count);
#pragma clang loop unroll(full)
  for (int bit = 0; bit < 5; bit++)
    if (sum >> bit & 1)
      sum += checksum(digits + count / (bit + 2), (count + 1) / 2);
  return sum;
}

unsigned across_files(unsigned depth) {
  unsigned own = spell(41 * depth);
  return own ^ 5 * descend(depth - 1);
}

int main(int argc, char **argv) {
  unsigned depth = atoi(argv[1]), sum = 0;
  for (int round = atoi(argv[2]); round > 0; round--)
    sum += through_pointer(depth + round % 2) + descend(depth);
  printf("%u\n", sum);
}
