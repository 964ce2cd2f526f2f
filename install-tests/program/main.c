#include <stdio.h>
#include <stdlib.h>

unsigned steps(unsigned long n);

int main(int argc, char **argv) {
  unsigned long total = 0, limit = argc > 1 ? strtoul(argv[1], 0, 10) : 1000;
  for (unsigned long n = 1; n < limit; n++)
    total += steps(n);
  printf("%lu\n", total);
}
