#include "clones.h"

extern "C" int printf(const char *, ...);

struct Number {
  int value;
  int next(), triple(), less();
};

CLONES int Number::next() { return value + 1; }
CLONES int Number::triple() { return value * 3; }
CLONES int Number::less() { return value - 9; }

int (Number::*volatile methods[])() = {&Number::next, &Number::triple, &Number::less};

int main() {
  for (auto method : methods)
    printf("%d\n", (Number{4}.*method)());
}
