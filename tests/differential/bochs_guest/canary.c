// Prints 48 only if the guest has x86-64-v4 and runs AVX-512 code.
#include <immintrin.h>
#include <stdio.h>

__attribute__((target("avx512f"), noipa)) static int sum_of_lanes(int value) {
  __m512i lanes = _mm512_set1_epi32(value);
  __asm__("" : "+v"(lanes));
  return _mm512_reduce_add_epi32(lanes);
}

int main(void) {
  if (!__builtin_cpu_supports("x86-64-v4"))
    return 1;
  printf("%d\n", sum_of_lanes(3));
}
