#include <stdio.h>

/* IDLE adds nothing to the baseline. */
#ifdef __x86_64__
#define IDLE "sse2"
#define OTHER "popcnt"
#else
#define IDLE "simd"
#define OTHER "rng"
#endif
#define CLONES(...) __attribute__((noinline, target_clones(__VA_ARGS__)))

CLONES(OTHER, "default", IDLE) static unsigned leaf(unsigned x, int times) {
  unsigned result = 1;
  while (times--) result = result * x + 1;
  return result;
}
CLONES(OTHER, "default", IDLE) unsigned caller(unsigned x) { return leaf(x, x & 7) + 1; }
CLONES("default", IDLE) unsigned recursive(unsigned x) {
  return x < 2 ? x + 2 : recursive(x - 1) * recursive(x - 2) + 1;
}

/* GCC folds these into each other. */
CLONES("default", IDLE) int twin1(int x) { return x * x * 77 + x / 13; }
CLONES("default", IDLE) int twin2(int x) { return x * x * 77 + x / 13; }

/* With no IDLE version of `bits`, one version of `lopsided` may reach another body than the default. */
CLONES("default", OTHER) int bits(unsigned x) { return __builtin_popcount(x); }
CLONES("default", IDLE) int lopsided(unsigned x) { return bits(x) + 1; }
CLONES("default", IDLE) int above(unsigned x) { return lopsided(x) + 2; }

/* Each copy of floating-point work may be fused or regrouped in its own way. */
static int scaled(int x) {
  double sum = 0;
  while (x-- > 0) sum = sum * 0.7 + x;
  return sum;
}
CLONES("default", IDLE) int rounded(int x) { return scaled(x) + scaled(x / 3); }

int main(int argc, char **argv) {
  printf("%u %u %d %d %d\n", caller(argc + 4), recursive(argc + 6), twin1(argc), twin2(argc + 20),
         above(argc + 6));
}
