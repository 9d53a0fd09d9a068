// Functions with all the parts that a version can have. Only `mixed` keeps a second version.
#include "clones.h"

extern "C" int printf(const char *, ...);

__attribute__((noipa)) int step(int x) {
  if (x == 13)
    throw x;
  return x + 1;
}

__attribute__((noipa, cold)) int rare(const char *why) { return printf("%s\n", why); }

extern "C" {
CLONES int table(int x) {
  switch (x) {
  case 0: return step(3) + 1;
  case 1: return step(5) * 3;
  case 2: return step(x) - step(7);
  case 3: return printf("three\n");
  case 4: return step(step(9));
  case 5: return step(1) ^ 5;
  case 6: return step(2) << 2;
  case 7: return step(4) / 3;
  case 8: return step(6) | 64;
  case 9: return step(8) - 70;
  case 10: return step(10) & 6;
  case 11: return -step(11);
  default: return -1;
  }
}

CLONES int catcher(int x) {
  try {
    return step(x) * 2;
  } catch (int caught) {
    return rare("caught") + caught;
  }
}

CLONES static double scaled(double x) { return x * 1.2345 + step(1); }

#ifdef NO_MIXED
int mixed(int x);
#else
CLONES int mixed(int x) { return x == 5 ? rare("five") : GAINS(x) + step(x + 20); }
#endif
}

int main() {
  for (int i = 0; i < 15; i++)
    printf("%d %d %g %d\n", table(i), catcher(i), scaled(i) * 1.2345, mixed(i));
}
