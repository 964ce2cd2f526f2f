#include <stdio.h>

unsigned steps(unsigned long n);

int main(void) {
  unsigned long total = 0;
  for (unsigned long n = 1; n < 1000; n++)
    total += steps(n);
  printf("%lu\n", total);
}
