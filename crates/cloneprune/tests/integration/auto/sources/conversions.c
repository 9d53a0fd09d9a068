// Conversions that GCC expands otherwise in vectors, or under -ffast-math.
#include <stdio.h>

#define CONVERT(name, From, Through, To)                                                           \
  __attribute__((noinline)) void name(To *restrict out, const From *in, int n) {                   \
    for (int i = 0; i < n; i++) {                                                                  \
      Through passing = in[i];                                                                     \
      out[i] = passing;                                                                            \
    }                                                                                              \
  }
CONVERT(rounded_twice, long, double, float)
CONVERT(through_double, long double, double, long double)
CONVERT(wrapped, float, unsigned, unsigned)
CONVERT(harmless, short, int, long)

volatile int length = 64;
long longs[64] = {(1L << 60) + (1L << 36) + 1};
long double wide[64] = {0.1L}, wide_out[64];
float turns[64] = {-0x3p30f}, floats[64];
unsigned phases[64];

int main(void) {
  rounded_twice(floats, longs, length);
  through_double(wide_out, wide, length);
  wrapped(phases, turns, length);
  printf("%a %La %x\n", floats[0], wide_out[0], phases[0]);
}
