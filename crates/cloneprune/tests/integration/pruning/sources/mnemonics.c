#include "clones.h"

int printf(const char *, ...);

CLONES int b(int x) { return x * 3; }
CLONES int bl(int x) { return x * 5; }
CLONES int call(int x) { return x * 7; }
CLONES int jmp(int x) { return x * 9; }
CLONES int PLT(int x) { return x * 11; }

__attribute__((noipa)) int tail(int x) { return x ? b(x) : jmp(x + 1); }

int main(void) { printf("%d %d %d %d %d\n", tail(0), tail(1), bl(2), call(3), PLT(4)); }
