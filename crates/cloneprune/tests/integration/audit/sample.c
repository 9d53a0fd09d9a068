#include <stdio.h>

#ifdef __x86_64__
#define CLONES __attribute__((target_clones("default", "avx2")))
#define IDLE __attribute__((target_clones("default", "sse4.2", "avx2")))
#else
#define CLONES __attribute__((target_clones("default", "sve")))
#define IDLE __attribute__((target_clones("default", "rng", "dotprod")))
#endif

__attribute__((cold, noipa)) static void complain(int x) { printf("odd %d\n", x); }
__attribute__((noipa)) static int use(int x) { return x ^ 5; }

/* Has a jump table and, on x86-64, a cold part. */
IDLE int choose(int x, int y) {
  switch (x) {
  case 0: return use(y) + 1;
  case 1: return use(y + 7) * 3;
  case 2: return use(y - 2) - y;
  case 3: return use(use(y)) + 9;
  case 4: return use(4) | y;
  case 5: return use(y * y) + 2;
  case 6: return use(-y) - 4;
  case 7: return use(~y) & 77;
  case 8: return use(y & 3) + 11;
  case 9: return use(y | 9) + 12;
  case 10: return use(y ^ 10) + 13;
  case 11: return use(y + 11) + y;
  case 12: return use(y * 12) + 15;
  default: complain(x); return use(y) + 100;
  }
}

CLONES void scale(float *restrict to, const float *restrict from, int n) {
  for (int i = 0; i < n; i++)
    to[i] = 3 * from[i];
}

int main(int argc, char **argv) {
  float to[64], from[64] = {0};
  scale(to, from, argc);
  return choose(argc, argv[0][0]) + (int)to[0];
}
