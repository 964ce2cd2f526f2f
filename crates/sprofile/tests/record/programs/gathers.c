// Calls `always` in each round of a loop that has an AVX2 gather, and
// `sometimes` in every tenth.
#include "work.h"
#include <immintrin.h>

static volatile int sink;
int table[1024];

__attribute__((noinline)) void always(int value) { sink += value; }
__attribute__((noinline)) void sometimes(void) { sink = 0; }

int main(void) {
  __m256i lanes = _mm256_set_epi32(1, 2, 3, 4, 5, 6, 7, 8);
  UNTIL_SAMPLED for (int i = 0; i < 1000000; i++) {
    lanes = _mm256_add_epi32(lanes, _mm256_set1_epi32(i));
    lanes = _mm256_and_si256(lanes, _mm256_set1_epi32(1023));
    lanes = _mm256_i32gather_epi32(table, lanes, 4);
    always(_mm256_extract_epi32(lanes, 1));
    if (i % 10 == 0)
      sometimes();
  }
}
