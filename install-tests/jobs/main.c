// Usage: app JOB ROUNDS [JOB ROUNDS]...

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "jobs.h"

static int left[LENGTH], right[LENGTH];
static unsigned char bytes[LENGTH], others[LENGTH];
static char line[1000];

static unsigned long run(char job, int round) {
  switch (job) {
  case 'b':
    return branchy_sum(left, right, LENGTH);
  case 'l':
    return length_of(line + round % 32);
  case 's':
    return search(round % 5000);
  case 'm':
    masked_copy(right, left, LENGTH);
    return right[round % LENGTH];
  case 'p':
  case 'a':
    decode(job == 'a', bytes, others, LENGTH);
    return bytes[round % LENGTH];
  case 'r':
    rotate_letters(bytes, LENGTH);
    return bytes[round % LENGTH];
  case 't':
    return time_of_day("23595999", 8, 0);
  default:
    abort();
  }
}

int main(int argc, char **argv) {
  for (int i = 0; i < LENGTH; i++) {
    left[i] = rand() % 2 * (rand() % 999);
    right[i] = bytes[i] = others[i] = rand() % 200;
    keys[i] = 2 * i;
  }
  memset(line, '-', sizeof line - 1);
  unsigned long sum = 0;
  for (int word = 1; word + 1 < argc; word += 2)
    for (int round = atoi(argv[word + 1]); round > 0; round--)
      sum = 3 * sum + run(argv[word][0], round);
  printf("%lu\n", sum);
}
