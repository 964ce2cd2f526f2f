#define IS_EVEN(n) ((n) % 2 == 0)

volatile unsigned long halvings, triplings;

static unsigned long step(unsigned long n) {
  if (IS_EVEN(n) && n > 0) {
    halvings++;
    return n / 2;
  }
  triplings += n;
  return 3 * n + 1;
}

unsigned steps(unsigned long n) {
  unsigned count = 0;
  for (; n > 1; count++)
    n = step(n);
  return count;
}
