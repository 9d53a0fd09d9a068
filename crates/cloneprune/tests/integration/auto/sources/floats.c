// Prints a digest of each kernel's bits. Any fusing, reordering or estimate changes one.
#include <complex.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { N = 1003 };
static float a[N], b[N], c[N], out[2 * N];

#define KERNEL(name) __attribute__((noinline)) void name(float *restrict out, int n)
#define EACH for (int i = 0; i < n; i++)

KERNEL(multiply_add) { EACH out[i] = a[i] * b[i] + c[i]; }
KERNEL(two_products) { EACH out[i] = a[i] * b[i] + c[i] * c[i]; }
KERNEL(chain) { EACH out[i] = a[i] + b[i] + c[i] + 0.1f; }
KERNEL(quotient) { EACH out[i] = a[i] / b[i]; }
KERNEL(by_constant) { EACH out[i] = a[i] / 3.0f; }
KERNEL(root) { EACH out[i] = 1.0f / sqrtf(a[i]); }
KERNEL(sine) { EACH out[i] = sinf(a[i]); }
KERNEL(rounding) { EACH out[i] = floorf(-a[i]) * roundf(b[i]) * 0.0f; }

KERNEL(constant_sines) {
  for (int i = 0; i < 12; i++)
    out[i] = tanf(i * 1.37f) * n;
}

KERNEL(sum) {
  float total = 0;
  EACH total += a[i] * b[i];
  *out = total;
}

KERNEL(simd_sum) {
  float total = 0;
#pragma omp simd reduction(+ : total)
  EACH total += a[i];
  *out = total;
}

KERNEL(complex_product) {
  float complex *z = (float complex *)out, *x = (float complex *)a, *y = (float complex *)b;
  for (int i = 0; i < n / 2; i++)
    z[i] = x[i] * y[i];
}

KERNEL(product_by_hand) {
  for (int i = 0; i < n / 2; i++) {
    out[2 * i] = a[2 * i] * b[2 * i] - a[2 * i + 1] * b[2 * i + 1];
    out[2 * i + 1] = a[2 * i] * b[2 * i + 1] + a[2 * i + 1] * b[2 * i];
  }
}

int main(void) {
  void (*kernels[])(float *, int) = {
      multiply_add, two_products,   chain, quotient, by_constant,     root,           sine,
      rounding,     constant_sines, sum,   simd_sum, complex_product, product_by_hand};
  volatile unsigned seed = 1;
  float *inputs[] = {a, b, c};
  for (int i = 0; i < 3 * N; i++) {
    unsigned bits = 0x3e000000 + ((seed = seed * 1664525 + 1013904223) >> 6);
    memcpy(&inputs[i % 3][i / 3], &bits, 4);
  }
  for (unsigned k = 0; k < sizeof kernels / sizeof *kernels; k++) {
    kernels[k](out, N);
    unsigned long digest = 0;
    for (unsigned i = 0; i < sizeof out; i++)
      digest = digest * 1000003 + ((unsigned char *)out)[i];
    printf("%u %lx\n", k, digest);
  }
}
