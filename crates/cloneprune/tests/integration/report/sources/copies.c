void visit(int);

static __attribute__((noinline)) void repeat(int times, int value) {
  for (int i = 0; i < times; i++)
    visit(value * 3);
}

struct wide {
  int used, unused[20];
};

static __attribute__((noinline)) int peek(const struct wide *wide) {
  visit(wide->used);
  return 1;
}

void guard(int a) {
  if (__builtin_expect(a, 1))
    return;
  visit(1), visit(2), visit(3), visit(4), visit(5), visit(6), visit(7), visit(8), visit(9);
  visit(1), visit(2), visit(3), visit(4), visit(5), visit(6), visit(7), visit(8), visit(9);
}

int use(int n, struct wide *wide) {
  for (int i = 0; i < n; i++)
    repeat(n, 1), repeat(n, 2);
  guard(n), guard(n + 1);
  return peek(wide) + peek(wide + 1);
}
