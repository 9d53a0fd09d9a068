// Searches misaligned integers that end just short of a page which cannot be read.
#include <stdio.h>
#include <sys/mman.h>

__attribute__((noinline)) long find(const int *numbers, long most, int wanted) {
  for (long i = 0; i < most; i++)
    if (numbers[i] == wanted)
      return i;
  return -1;
}

volatile int most = 1000, wanted = 7;

int main(void) {
  enum { PAGE = 65536 };
  char *pages = mmap(0, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(pages + PAGE, PAGE, PROT_NONE);
  int *end = (int *)(pages + PAGE - 2);
  end[-1] = wanted;
  long sum = 0;
  for (int count = 1; count < 200; count++)
    sum += find(end - count, most, wanted);
  printf("%ld\n", sum);
}
