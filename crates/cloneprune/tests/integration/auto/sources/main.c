#include <stdio.h>

extern void *ran_at;
void outer(int *out, int *in, int n);

int main(int argc, char **argv) {
  int in[100], out[100];
  for (int i = 0; i < 100; i++)
    in[i] = 1;
  outer(out, in, 100);
  printf("%d\n", out[99]);
  if (argc > 1)
    printf(argv[1], (char *)ran_at - (char *)outer);
}
