// about: GCC 14 to 16 vectorise the conversion of some unsigned 64-bit numbers through 32 bits, and no clone may
// flags: -O2
// arch: aarch64
// gains: from_ints
#include <stdio.h>

#define KERNEL(name) __attribute__((noinline)) void name(float *restrict out, const unsigned long *in, int n)

KERNEL(from_odd) {
  for (int i = 0; i < n; i++) out[i] = in[i] | 1;
}

KERNEL(from_ints) {
  for (int i = 0; i < n; i++) out[i] += (int)in[i];
}

int main(void) {
  unsigned long in[40];
  float out[40];
  volatile int n = 40;
  for (int i = 0; i < n; i++) in[i] = i * 0x123456789ul;
  from_odd(out, in, n);
  from_ints(out, in, n);
  for (int i = 0; i < n; i++) printf("%a\n", out[i]);
}
