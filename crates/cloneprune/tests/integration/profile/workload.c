#include <stdio.h>

long count_bits(int n);
int scale_all(int n);

static __attribute__((noipa)) int scale(int n) { return n; }

int main(void) {
  long sum = 0;
  for (int i = 0; i < 4000; i++)
    sum += count_bits(4096);
  for (int i = 0; i < 60000; i++)
    sum += scale_all(scale(1024));
  printf("%ld\n", sum);
}
