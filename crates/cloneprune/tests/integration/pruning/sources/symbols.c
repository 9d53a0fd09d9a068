#include "clones.h"

CLONES int exported(int x) { return x * 3; }
CLONES int twin(int x) { return x * 4; }
CLONES int gains(int x) { return GAINS(x); }
CLONES __attribute__((visibility("hidden"))) int hidden(int x) { return x * 5; }
CLONES __attribute__((visibility("protected"))) int shielded(int x) { return x * 7; }
CLONES __attribute__((weak)) int replaceable(int x) { return x * 9; }
CLONES static int private(int x) { return x * 11; }
CLONES int größe$(int x) { return x * 13; }

int (*const addresses[])(int) = {exported, twin, gains, hidden, private};

int call_all(int x) {
  return exported(x) + gains(x) + hidden(x) + shielded(x) + replaceable(x) + private(x) + größe$(x);
}
