// Prints which loops raise the invalid exception. None does when it is compiled as written.
#include <fenv.h>
#include <math.h>
#include <stdio.h>

// For AArch64, GCC runs such a cast on every lane even in the original.
#ifdef __aarch64__
#define CAST !!
#else
#define CAST (int)
#endif

#define LOOPS(X, T)                                                                                \
  X(less, T, isless(a[i], b[i]))                                                                   \
  X(differs, T, islessgreater(a[i], b[i]))                                                         \
  X(finite, T, isfinite(a[i]))                                                                     \
  X(guarded_cast, T, a[i] == a[i] ? CAST a[i] : 0)                                                 \
  X(guarded_test, T, !isnan(a[i]) && a[i] > 0)                                                     \
  X(invariant_cast, T, b[i] < 0 ? CAST absent : 0)                                                 \
  X(clamp, T, b[i] > 9 ? 1 : b[i] < 2 ? 2 : 3)

#define DEFINE(name, T, value)                                                                     \
  __attribute__((noinline)) void name##_##T(int *restrict out, T *a, T *b, T absent, int n) {      \
    for (int i = 0; i < n; i++)                                                                    \
      out[i] = value;                                                                              \
  }
LOOPS(DEFINE, float)
LOOPS(DEFINE, double)

#define RUN(name, T, value)                                                                        \
  {                                                                                                \
    T a[256], b[256];                                                                              \
    for (int i = 0; i < 256; i++)                                                                  \
      a[i] = i % 3 ? i : NAN, b[i] = i;                                                            \
    feclearexcept(FE_ALL_EXCEPT);                                                                  \
    name##_##T(out, a, b, a[length - 256], length);                                                \
    printf(#name " " #T " %d\n", fetestexcept(FE_INVALID));                                        \
  }

volatile int length = 256;
int out[256];

float table[1024] = {[40] = 2, [41] = NAN};

__attribute__((noinline)) int first_above(float limit) {
  for (int i = 0; i < 1024; i++)
    if (table[i] > limit)
      return i;
  return -1;
}

__attribute__((noinline)) void guarded_inner_loop(int *restrict sums, const float *a,
                                                  const int *wanted, int n) {
  for (int i = 0; i < n; i++) {
    float parts[4] = {a[i], a[i + 256], a[i + 512], a[i + 768]};
    int sum = 0;
    if (wanted[i])
      for (int j = 0; j < 4; j++)
        sum += (int)parts[j];
    sums[i] = sum;
  }
}

int main(void) {
  static int wanted[256] = {1};
  guarded_inner_loop(out, table, wanted, length);
  int first = first_above(length / 256);
  printf("%d %d\n", first, fetestexcept(FE_INVALID));
  LOOPS(RUN, float) LOOPS(RUN, double)
}
