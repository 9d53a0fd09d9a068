#include "clones.h"

#ifdef __x86_64__
#define VERSION(name) __attribute__((target(name)))
#define LOW "sse3"
#define HIGH "sse4.2"
#else
#define VERSION(name) __attribute__((target_version(name)))
#define LOW "fp16"
#define HIGH "sve"
#endif

CLONES inline int plain(int x) {
  static int calls;
  return x * 7 + calls++;
}

CLONES inline int gains(int x) { return GAINS(x); }

template <int N> CLONES int scaled(int x) { return x * N; }

VERSION("default") inline int same(int x) { return x + 1; }
VERSION(HIGH) inline int same(int x) { return x + 1; }

VERSION("default") inline int upper(int x) { return x + 2; }
VERSION(LOW) inline int upper(int x) { return x + 3; }
VERSION(HIGH) inline int upper(int x) { return x + 3; }

struct Counter {
  int count;
  CLONES int next() { return count += 3; }
};

using Function = int(int);

struct Uses {
  int sum;
  Function *plain, *gains, *scaled;
};

static Uses use_all(int x) {
  Counter counter{x};
  int sum = plain(x) + gains(x) + scaled<5>(x) + same(x) + upper(x) + counter.next();
  return {sum, plain, gains, scaled<5>};
}
