// about: GCC swaps the arguments of fmax at will, and x86-64's library returns the second of two zeros
// flags: -O2 -lm
// gains-x86_64: scale_and_clamp
#include <math.h>
#include <stdio.h>

#define KERNEL(name) __attribute__((noinline)) void name(double *restrict out, const double *a, double x, int n)

KERNEL(larger) {
  for (int i = 0; i < 11; i++) {
    out[2 * i] = fmax(a[2 * i + 1], out[i + 1]);
    out[2 * i + 1] = a[i] * x;
  }
  for (int i = 0; i < n; i++) out[i] *= x;
}

KERNEL(scale_and_clamp) {
  for (int i = 0; i < n; i++) out[i] = a[i] * x;
  out[0] = fmax(out[0], 0.0);
}

int main(void) {
  void (*volatile kernels[])(double *, const double *, double, int) = {larger, scale_and_clamp};
  for (int k = 0; k < 2; k++) {
    double a[24], out[24];
    for (int i = 0; i < 24; i++) a[i] = -0.0, out[i] = 0.0;
    kernels[k](out, a, 2, 24);
    for (int i = 0; i < 24; i++) printf("%d %a\n", k, out[i]);
  }
}
