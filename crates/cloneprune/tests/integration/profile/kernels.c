static unsigned long words[4096];
static int numbers[1024];

// At the baseline, most of its time is spent in libgcc.
long count_bits(int n) {
  long sum = 0;
  for (int i = 0; i < n; i++)
    sum += __builtin_popcountl(words[i] + i);
  return sum;
}

// GCC renames it, and it shares its name with a function in the other file.
static __attribute__((noinline)) void scale(int *values, int n, int by) {
  for (int i = 0; i < n; i++)
    values[i] = values[i] * values[i] + by;
}

int scale_all(int n) {
  scale(numbers, n, 3);
  return numbers[7];
}

void never_runs(int *values, int n) {
  for (int i = 0; i < n; i++)
    values[i] *= values[i];
}
