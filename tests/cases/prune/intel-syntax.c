// about: versions are pruned in Intel syntax, where GCC 16 puts symbols in quotes
// arch: x86_64
// flags: -masm=intel -g
// prune: triple=popcnt halve=popcnt ones=sse3
// keep: ones=popcnt
#include <stdio.h>

__attribute__((target_clones("default", "popcnt"))) int triple(int x) { return x * 3; }
__attribute__((target_clones("default", "popcnt"))) static int halve(int x) { return x / 2; }
__attribute__((target_clones("default", "sse3", "popcnt"))) int ones(unsigned x) {
  return __builtin_popcount(x);
}

int main(void) {
  int (*volatile call)(int) = halve;
  for (int i = 1; i < 99; i += 13) printf("%d %d %d\n", triple(i), call(i), ones(i));
}
