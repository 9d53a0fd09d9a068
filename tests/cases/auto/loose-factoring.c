// about: a sum that -ffast-math factors in the original is noticed, though both its forms stand elsewhere too
// flags: -O2 -ffast-math
// gains-x86_64: scale
#include <stdio.h>

__attribute__((noinline)) void three_forms(float *restrict out, const float *a, const float *b, float x, int n) {
  for (int i = 0; i < n; i++) {
    float products[2];
    for (int j = 0; j < 2; j++) products[j] = a[i + 100 * j] * x;
    out[i] = products[0] + products[1];
  }
  for (int i = 0; i < n; i++) out[i + 100] = (a[i] + b[i]) * x;
  for (int i = 0; i < n; i++) out[i + 200] = a[i] * x + b[i] * a[i + 1];
}

__attribute__((noinline)) void scale(float *restrict out, const float *a, const float *b, float x, int n) {
  for (int i = 0; i < n; i++) out[i] = (a[i] + b[i]) * x;
}

int main(void) {
  static float a[200], b[200], out[400];
  volatile int n = 87;
  volatile float x = 0.37f;
  for (int i = 0; i < 200; i++) a[i] = x / (i + 3), b[i] = x / (7 * i + 1);
  three_forms(out, a, b, x, n);
  scale(out + 300, a, b, x, n);
  for (int i = 0; i < 400; i++) printf("%a\n", out[i]);
}
