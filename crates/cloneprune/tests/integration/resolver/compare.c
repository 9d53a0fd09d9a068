/* Stands in for libgcc, shows two resolvers the same made-up CPUs, and counts their answers. */
#include <stdio.h>
#include <stdlib.h>

void *original(long, long), *rewritten(long, long);

unsigned __cpu_model[4], __cpu_features2[8];
unsigned long __aarch64_cpu_features;
static int calls;

void __cpu_indicator_init(void) { calls++; }
void __init_cpu_features_resolver(long first, long second) { calls += first == 7 && second == 8; }

static unsigned long bits(int in_eight) {
  unsigned long word = 0;
  for (int bit = 0; bit < 64; bit++)
    word = word << 1 | (rand() % 8 < in_eight);
  return word;
}

int main(void) {
  void *answers[32];
  int count = 0;
  for (int round = 0; round < 3000; round++) {
    __cpu_model[1] = rand() % 4;
    __cpu_model[2] = rand() % 24;
    __cpu_model[3] = __aarch64_cpu_features = bits(round % 8);
    __cpu_features2[0] = bits(round % 8);
    __cpu_features2[2] = bits(2);
    calls = 0;
    void *answer = original(7, 8);
    if (rewritten(7, 8) != answer || calls != 2)
      return 1;
    int seen = 0;
    while (seen < count && answers[seen] != answer)
      seen++;
    answers[seen] = answer;
    count += seen == count;
  }
  printf("%d\n", count);
}
