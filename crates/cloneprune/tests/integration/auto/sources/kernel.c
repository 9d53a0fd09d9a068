// ATTRIBUTE and STATEMENT let a test vary the function.
#ifndef ATTRIBUTE
#define ATTRIBUTE
#endif
#ifndef STATEMENT
#define STATEMENT
#endif

// Where the last call ran, which tells a clone from its original.
void *ran_at;

__attribute__((noipa)) static void note(void) { ran_at = __builtin_return_address(0); }

__attribute__((noinline)) ATTRIBUTE void kernel(int *restrict out, const int *restrict in, int n) {
  note();
  STATEMENT;
  for (int i = 0; i < n; i++)
    out[i] = in[i] * in[i] + 3;
}

void outer(int *restrict out, int *restrict in, int n) {
  for (int i = 0; i < n; i++)
    in[i] *= i;
  kernel(out, in, n);
  out[0]++;
}
