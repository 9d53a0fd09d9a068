// What the generated pairs and the program that runs them agree on.

typedef signed char i8;
typedef unsigned char u8;
typedef short i16;
typedef unsigned short u16;
typedef int i32;
typedef unsigned u32;
typedef long i64;
typedef unsigned long u64;
typedef __int128 i128;
typedef unsigned __int128 u128;
typedef float f32;
typedef double f64;
typedef long double extended;

#define VECTOR(type, lanes)                                                                        \
  typedef type type##x##lanes __attribute__((vector_size(sizeof(type) * lanes)))
VECTOR(i8, 16);
VECTOR(u8, 16);
VECTOR(i16, 8);
VECTOR(u16, 8);
VECTOR(i32, 4);
VECTOR(u32, 4);
VECTOR(i64, 2);
VECTOR(u64, 2);
VECTOR(f32, 4);
VECTOR(f64, 2);
VECTOR(i32, 8);
typedef i32x4 unaligned_i32x4 __attribute__((aligned(4)));

// Passed in two general registers, in one of each kind, in vector registers, and in memory.
struct Two {
  i64 first, second;
};
struct Mixed {
  i64 first;
  f64 second;
};
struct Floats {
  f32 first, second, third;
};
struct Big {
  i64 first, second, third;
};

struct alignas(32) Memory {
  i8 bytes[64];
  i16 halves[32];
  i32 words[32];
  i64 longs[32];
  f32 floats[32];
  f64 doubles[32];
};

// `alias` points into `m->longs`. `e` and `big` do not fit into the registers of x86-64.
#define PARAMETERS                                                                                 \
  Memory *m, i64 *alias, i64 a, i64 b, i32 c, i32 d, f64 x, f64 y, f32 s, f32 t, i32x4 v, i32x4 w, \
      f32x4 p, f64x2 q, i64 e, Big big
#define VARIADIC_PARAMETERS Memory *m, i64 *alias, i64 a, i64 b, ...

// The generated unit defines these, so that it may reach them as it reaches its own data.
extern i64 global0, global1;
extern thread_local i64 local0, local1;

// For some inputs every access to the device faults, which shows the address that came first.
extern volatile i64 *device;

// Each of these records its arguments and the memory that it sees.
i64 callee0(i64, i32, f64, f32);
i64 callee1(i64, i32, f64, f32);
extern i64 (*callees[2])(i64, i32, f64, f32);
Two take_structs(Two, Mixed, Floats, Big);
i32x4 take_vectors(i32x4, i32x4);
i32x8 take_wide_vector(i32x8);
i64 take_variadic(int count, ...);
i64 may_throw(i64);

struct Cleanup {
  i64 number;
  ~Cleanup();
};
