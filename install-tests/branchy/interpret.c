volatile unsigned sink;

// The table holds differences of labels, which have to be in one section.
unsigned interpret(unsigned seed, int rare) {
  static const int offsets[] = {0, &&shift - &&add, &&spill - &&add};
  unsigned value = seed;
  int left = 40;
  if (rare && seed % 3 == 0)
    for (int i = 0; i < 9; i++)
      sink += seed / (sink | 1);
next:
  if (left-- == 0)
    return value;
  goto *(&&add + offsets[rare ? value % 3 : value >> 4 & 1]);
add:
  value += seed ^ left;
  goto next;
shift:
  value = value * 33 >> 1;
  goto next;
spill:
  value += ++sink;
  goto next;
}
