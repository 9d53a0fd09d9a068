// about: GCC 16 picks a parity instruction early that targets with POPCNT lack, so that function gets no clone
// gains-x86_64: twice
#include <stdio.h>

__attribute__((noinline)) void parities(short *restrict out, const short *in, int n) {
  for (int i = 0; i < n; i++) out[i] = in[i] * 3;
  for (int i = 0; i < n; i++) out[i] += __builtin_parity(in[i]);
}

__attribute__((noinline)) void twice(short *restrict out, const short *in, int n) {
  for (int i = 0; i < n; i++) out[i] += in[i] * 2;
}

int main(void) {
  short in[40], out[40];
  volatile int n = 40;
  for (int i = 0; i < n; i++) in[i] = i * 1001;
  parities(out, in, n);
  twice(out, in, n);
  for (int i = 0; i < n; i++) printf("%d\n", out[i]);
}
