// Tells whether three empty functions have three addresses. One of them is in this file.

#include <stdio.h>

void on_first(void), on_second(void);
void on_third(void) {}
unsigned first(unsigned), second(unsigned);
void (*volatile handlers[])(void) = {on_first, on_second, on_third};

int main(int argc, char **argv) {
  for (unsigned round = 0, seed = 0; argc > 1 && round < 50000000; round++)
    seed = second(first(seed));
  int distinct = handlers[0] != handlers[1] && handlers[1] != handlers[2];
  puts(distinct ? "distinct" : "folded");
}
