// What a generated program of loops and its driver agree on.

typedef signed char i8;
typedef unsigned char u8;
typedef short i16;
typedef unsigned short u16;
typedef int i32;
typedef unsigned u32;
typedef long i64;
typedef unsigned long u64;
typedef float f32;
typedef double f64;

struct Result {
  u64 integer;
  f64 real;
};

// `n` is at most LONGEST, and each array has ELEMENTS.
enum { LONGEST = 131, ELEMENTS = 600 };

struct Elements {
  int bytes;
  _Bool real;
};

struct Kernel {
  struct Result (*function)(void *out, const void *a, const void *b, int n, i64 k, f64 x);
  struct Elements out, a, b;
  // Whether `out` may overlap `a`.
  _Bool may_overlap;
};

// Ends with a null function.
extern const struct Kernel kernels[];
// Set if the program was compiled on the promise of no infinities and NaNs.
extern const _Bool finite_only;
