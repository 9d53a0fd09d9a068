#include "clones.h"

volatile int sink;

__attribute__((noipa)) void bottom(int x) { sink = x; }

static inline __attribute__((always_inline)) void inlined(int x) {
  bottom(x + 1);
  sink = 1;
}

CLONES int inner(int depth) {
  inlined(depth);
  return sink;
}

CLONES int outer(int start) {
  int result = inner(GAINS(start));
  sink = start;
  return result;
}

int main(int count, char **words) {
  outer(count);
  sink = 0;
  return 0;
}
