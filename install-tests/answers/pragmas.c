// A plain build vectorizes both loops as their pragmas demand.

void by_openmp(int *to, const int *from, int length) {
#pragma omp simd
  for (int i = 0; i < length; i++)
    if (from[i] > 0)
      to[i] = from[i];
}

void by_clang(int *restrict to, const int *restrict from, int length) {
#pragma clang loop vectorize(enable)
  for (int i = 0; i < length; i++)
    if (from[i] < 0)
      to[i] = from[i];
}
