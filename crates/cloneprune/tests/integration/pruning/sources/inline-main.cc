#include "inline.h"

extern "C" int printf(const char *, ...);
Uses other(int x);

int main(int count, char **) {
  Uses ours = use_all(count), theirs = other(count + 6);
  printf("%d %d %d\n", ours.sum, theirs.sum, theirs.plain(2));
  printf("%d %d %d\n", ours.plain == theirs.plain, ours.gains == theirs.gains,
         ours.scaled == theirs.scaled);
}
