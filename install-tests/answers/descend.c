// The half of a recursion that a compile of `recursion.c` cannot see.

unsigned across_files(unsigned depth);

unsigned descend(unsigned depth) { return depth ? 1 + across_files(depth) : 0; }

unsigned checksum(const unsigned char *bytes, int count) {
  unsigned sum = 1;
  for (int i = 0; i < count; i++)
    sum = 37 * sum + bytes[i];
  return sum;
}
