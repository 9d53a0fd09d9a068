// `f102` returns 0 by default, and 1, 0 and 2 in its versions from the lowest to the highest.
extern "C" int printf(const char *, ...);

#ifdef __x86_64__
#define VERSION(name) __attribute__((target(name)))
#define LOW "ssse3"
#define MIDDLE "sse4.2"
#define HIGH "avx2"
#else
#define VERSION(name) __attribute__((target_version(name)))
#define LOW "fp16"
#define MIDDLE "sve"
#define HIGH "sve2"
#endif

#define VERSIONS(low, middle, high)                                                                \
  VERSION("default") int f##low##middle##high() { return 0; }                                      \
  VERSION(LOW) int f##low##middle##high() { return low; }                                          \
  VERSION(MIDDLE) int f##low##middle##high() { return middle; }                                    \
  VERSION(HIGH) int f##low##middle##high() { return high; }
#define SHOW(low, middle, high) printf(#low #middle #high " %d\n", f##low##middle##high());

// Every way to sort four versions into classes.
#define PATTERNS(X)                                                                                \
  X(0, 0, 0) X(0, 0, 1) X(0, 1, 0) X(0, 1, 1) X(0, 1, 2) X(1, 0, 0) X(1, 0, 1) X(1, 0, 2)          \
  X(1, 1, 0) X(1, 1, 1) X(1, 1, 2) X(1, 2, 0) X(1, 2, 1) X(1, 2, 2) X(1, 2, 3)

PATTERNS(VERSIONS)

int main() { PATTERNS(SHOW) }
