// Three objects: one has only the default version, one instantiates both, and one counts on that.
#include <stdio.h>

template <class T> struct Line {
#ifdef DEFAULT_ONLY
  __attribute__((noinline)) static T at(T x) { return x * 37 + 1; }
#else
  __attribute__((target("default"), noinline)) static T at(T x) { return x * 37 + 1; }
  __attribute__((target("sse3"), noinline)) static T at(T x) { return x * 37 + 1; }
#endif
};

#if defined DEFAULT_ONLY
int first(int x) { return Line<int>::at(x); }
#elif defined USER
extern template struct Line<int>;
int first(int x);
int main(int count, char **) { printf("%d %d\n", first(count), Line<int>::at(count)); }
#else
template struct Line<int>;
#endif
