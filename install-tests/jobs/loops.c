// Loops that a plain build vectorizes, or replaces by a call.

#include "jobs.h"

unsigned short keys[LENGTH];

int branchy_sum(const int *left, const int *right, int length) {
  int sum = 0;
  for (int i = 0; i < length; i++) {
    int one = left[i], other = right[i];
    if (one & 2)
      sum += (one >> 3) + (other << 2) + 11;
    else
      sum -= (one | 9) ^ (other >> 2);
  }
  return sum;
}

size_t length_of(const char *text) {
  size_t end = 0;
  for (; text[end] != '\0'; end++) {
  }
  return end;
}

int search(unsigned short key) {
  for (int place = 0; place < LENGTH; place++)
    if (keys[place] == key)
      return place;
  return LENGTH;
}

void masked_copy(int *restrict to, const int *restrict from, int length) {
  for (int i = 0; i < length; i++)
    if (from[i] > 0)
      to[i] = from[i];
}

// The training takes only the second arm.
void decode(int is_above, unsigned char *restrict row, const unsigned char *restrict above, int length) {
  if (is_above)
    for (int i = 0; i < length; i++)
      row[i] ^= above[i] + 1;
  else
    for (int i = 1; i < length; i++)
      row[i] ^= row[i - 1] + 1;
}

// The training never calls this.
void rotate_letters(unsigned char *text, int length) {
  for (int i = 0; i < length; i++)
    text[i] += text[i] < 'n' ? 13 : -13;
}
