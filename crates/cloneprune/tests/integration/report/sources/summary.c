#define CLONES(...) __attribute__((target_clones("default", __VA_ARGS__)))
#ifdef __x86_64__
#define IDLE "bmi"
#define MORE_IDLE "aes", "pclmul", "sse3"
#define WIDE "avx2"
#else
#define IDLE "rng"
#define MORE_IDLE "flagm", "crc", "lse"
#define WIDE "sve"
#endif

CLONES(IDLE) int next(int a) { return a + 1; }

CLONES(IDLE, WIDE) void scale(float *restrict a, const float *restrict b, int n) {
  for (int i = 0; i < n; i++)
    a[i] = 3 * b[i];
}

CLONES(IDLE, MORE_IDLE, WIDE) void add(int *restrict a, const int *restrict b, int n) {
  for (int i = 0; i < n; i++)
    a[i] += b[i];
}

#ifdef __x86_64__
CLONES("popcnt") int bits(unsigned a) { return __builtin_popcount(a); }
CLONES("bmi2") unsigned shift(unsigned a, int n) { return a << n; }
#endif

void visit(int);

int plain(int a) {
  static void *const places[] = {&&odd, &&even};
  int sum = 0;
  goto *places[a & 1];
odd:
  for (int i = 0; i < a; i++)
    switch (i % 7) {
    case 0:
      visit(sum);
    case 3:
      sum += i;
      break;
    case 5:
      visit(-i);
    }
even:
  __asm__ volatile("nop");
  return sum;
}
