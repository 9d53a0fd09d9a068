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
  X(clamp, T, b[i] > 9 ? 1 : b[i] < 2 ? 2 : 3)

#define DEFINE(name, T, value)                                                                     \
  __attribute__((noinline)) void name##_##T(int *restrict out, T *a, T *b, int n) {                \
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
    name##_##T(out, a, b, length);                                                                 \
    printf(#name " " #T " %d\n", fetestexcept(FE_INVALID));                                        \
  }

volatile int length = 256;
int out[256];

int main(void) { LOOPS(RUN, float) LOOPS(RUN, double) }
