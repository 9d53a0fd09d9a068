int printf(const char *, ...);

int exported(int), shielded(int), call_all(int);
extern int (*const addresses[])(int);

int main(void) {
  printf("%d %d %d %d\n", exported(1), shielded(2), call_all(3), addresses[4](4));
  printf("%d %d\n", addresses[0] == exported, addresses[0] != addresses[1]);
}
