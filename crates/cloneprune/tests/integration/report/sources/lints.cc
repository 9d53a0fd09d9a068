// Each function's name says what is wrong with its attribute.
#include <cstdio>

__attribute__((target_clones("sse2", "popcnt", "default"))) int adds_nothing(unsigned x) {
  return __builtin_popcount(x);
}

__attribute__((noinline, target_clones("arch=haswell", "default")))
long single_model(long x, int by) { return x << by; }

[[gnu::target_clones("avx2,bmi2", "default")]] long split_targets(long x, int by) { return x >> by; }

struct Holder {
  __attribute__((target_clones("arch=x86-64-v3", "arch=skylake", "default"))) int unreachable(int);
};
int Holder::unreachable(int x) { return x & (x - 1); }

[[gnu::target_clones("fma", "default")]] double fma_results(double a, double b, double c) {
  return a * b + c;
}

__attribute__((target_clones("avx2", "default"))) void lost_exception(int x) {
  if (x)
    throw x;
}

__attribute__((target_clones("avx,avx2", "fma,default"))) double sound(double a, double b) {
  return __builtin_fma(a, b, 1);
}

int main(int count, char **) {
  volatile double third = 1.0 / 3;
  std::printf("%g\n", fma_results(third, 3, -1));
  try {
    lost_exception(count - 1);
  } catch (int) {
    std::puts("caught");
  }
}
