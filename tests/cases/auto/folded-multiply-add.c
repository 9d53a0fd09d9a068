// about: a clone does not work out, with two roundings, a multiply-add that the original fuses as it runs
// flags: -O2 -fno-trapping-math
// arch: aarch64
// gains: blend
#include <stdio.h>

#define KERNEL(name) __attribute__((noinline)) void name(float *restrict out, const float *in, float x, int n)
// Unrolling makes the first row constant, and leaves the second to be fused.
#define ROWS(first)                  \
  for (int row = 0; row < 2; row++) \
    for (int i = 0; i < 12; i++) out[12 * row + i] = (row ? x : first) * 0.7f + 0.1f;

static const float table[12] = {0.3f, 1.37f, 2.74f, 4.11f, 5.48f, 6.85f, 8.22f, 9.59f, 10.96f, 12.33f, 13.7f, 15.07f};

KERNEL(from_counter) { ROWS(i * 1.37f) }
KERNEL(from_table) { ROWS(table[i]) }

// The original's last three rounds follow its vector loop, unrolled.
KERNEL(remainder_of_ramp) {
  for (int i = 0; i < 23; i++) out[i] = i * 1.37f + 0.3f;
}

KERNEL(blend) {
  for (int i = 0; i < n; i++) out[i] = in[i] * table[n & 7] + 0.1f;
}

int main(void) {
  void (*volatile kernels[])(float *, const float *, float, int) = {from_counter, from_table, remainder_of_ramp, blend};
  for (int k = 0; k < 4; k++) {
    float out[24] = {0};
    kernels[k](out, table, 0.37f, 12);
    for (int i = 0; i < 24; i++) printf("%d %a\n", k, out[i]);
  }
}
