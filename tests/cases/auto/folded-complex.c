// about: a clone does not work out, more exactly than the original computes them, products of complex constants
// flags: -O2 -fcx-limited-range
// gains-x86_64: rotate
#include <complex.h>
#include <stdio.h>

#define KERNEL(name) __attribute__((noinline)) void name(float complex *restrict out, const float complex *in, int n)

KERNEL(powers) {
  for (int row = 0; row < n; row += 12) {
    float complex z = CMPLXF(0.3f, 0.7f);
    for (int i = 0; i < 12; i++) out[row + i] = z *= CMPLXF(0.9f, 0.41f);
  }
}

KERNEL(quotients) {
  for (int row = 0; row < n; row += 12)
    for (int i = 0; i < 12; i++) out[row + i] = CMPLXF(0.3f, 0.7f) / CMPLXF(i * 1.37f, 0.41f);
}

KERNEL(rotate) {
  for (int i = 0; i < n; i++) out[i] = in[i] * CMPLXF(0.9f, 0.41f);
}

int main(void) {
  void (*volatile kernels[])(float complex *, const float complex *, int) = {powers, quotients, rotate};
  float complex rows[4][12] = {0};
  for (int k = 0; k < 3; k++) {
    kernels[k](rows[k + 1], rows[k], 12);
    for (int i = 0; i < 12; i++) printf("%d %a %a\n", k, crealf(rows[k + 1][i]), cimagf(rows[k + 1][i]));
  }
}
