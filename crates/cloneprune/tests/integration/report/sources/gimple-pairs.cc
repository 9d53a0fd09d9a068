// Each function has three versions: the default, a control with the same source, and a third in
// which one thing is changed. "// NAME differs: TEXT" says that the third's first difference holds
// TEXT, and "// NAME matches" that the change is one which the comparison ignores.

#ifdef __x86_64__
#define DEFAULT __attribute__((target("default")))
#define CONTROL __attribute__((target("bmi")))
#define CHANGED __attribute__((target("bmi2")))
#else
#define DEFAULT __attribute__((target_version("default")))
#define CONTROL __attribute__((target_version("rng")))
#define CHANGED __attribute__((target_version("flagm")))
#endif
#define PAIR(definition, usual, changed)                                                           \
  DEFAULT definition(usual) CONTROL definition(usual) CHANGED definition(changed)

void one(), other(), take(void *), quiet() noexcept;
int get(int), first, second;
struct Bits {
  unsigned low : 3, high : 3;
};
struct Two {
  int x, y;
};

// Function

// restricted differs: `int * p` vs `int * restrict p`
#define RESTRICTED(X) long restricted(int *X p) { return long(p); }
#define ANYWHERE
PAIR(RESTRICTED, ANYWHERE, __restrict)

// attributed differs: attributes: none vs `no_icf`
#define ATTRIBUTED(X) __attribute__((X)) int attributed(int a) { return a; }
PAIR(ATTRIBUTED, , no_icf)

// optimised differs: `optimize(no-tree-pre)`
#define OPTIMISED(X) __attribute__((optimize(X))) int optimised(int a) { return a; }
PAIR(OPTIMISED, "no-tree-sink", "no-tree-pre")

// flagged differs: differing in pure
#define FLAGGED(X) __attribute__((X)) int flagged(int a) { return get(a); }
PAIR(FLAGGED, , pure)

// Control flow

// blocks differs: basic blocks: 1 vs 3
#define BLOCKS(X) void blocks(int a) { if (X) one(); }
PAIR(BLOCKS, true, a)

// edges differs: control flow after
#define EDGES(X) int edges(int a) { if (get(1)) goto left; if (get(2)) goto right; if (get(3)) goto X; if (get(4)) goto left; if (get(5)) goto right; quiet(); goto end; left: one(); goto end; right: other(); end: return get(a) + 1; }
PAIR(EDGES, left, right)

// cases differs: statement: `switch
#define CASES(X) void cases(int a) { switch (a) { case 1: one(); break; case 2: other(); break; case 3: quiet(); break; case 4: get(1); break; case 5: get(2); other(); break; case 6: take(0); break; case 7: take(&first); one(); break; case 8: get(3); one(); one(); break; case 9: other(); quiet(); break; case 10: get(4); quiet(); break; case X: take(&second); quiet(); } }
PAIR(CASES, 11, 12)

// merged differs: PHI:
#define MERGED(X) int merged(int a) { if (a) { one(); return X; } other(); return 9; }
PAIR(MERGED, 1, 2)

// hinted differs: loop hints:
#define HINTED(X) void hinted(int n) { _Pragma(X) while (get(n)) one(); }
PAIR(HINTED, "GCC unroll 2", "GCC unroll 4")

// expected matches
#define EXPECTED(X) void expected(int a) { if (__builtin_expect_with_probability(a, 1, X)) one(); quiet(); }
PAIR(EXPECTED, 0.6, 0.7)

// labelled matches
#define LABELLED(X) void labelled(int a) { X: one(); if (get(a)) goto X; }
PAIR(LABELLED, again, repeat)

// Statements

// longer differs: statements: 2 vs 3
#define LONGER(X) int longer(int a, int b) { return a * b + X; }
PAIR(LONGER, 0, 1)

// operation differs: statement:
#define OPERATION(X) int operation(int a, int b) { return a X b; }
PAIR(OPERATION, &, |)

// ordered differs: statement:
#define ORDERED(X) int ordered(int a, int b) { return X; }
PAIR(ORDERED, a - b, b - a)

// constant differs: + 1;` vs
#define CONSTANT(X) int constant(int a) { return a + X; }
PAIR(CONSTANT, 1, 2)

// zero differs: `return 0.0;` vs `return -0.0;`
#define ZERO(X) double zero() { return X; }
PAIR(ZERO, 0.0, -0.0)

// payload differs: differing in value
#define PAYLOAD(X) double payload() { return __builtin_nan(X); }
PAIR(PAYLOAD, "1", "2")

// narrowed differs: declaration:
#define NARROWED(X) int narrowed(int a) { return (X)a; }
PAIR(NARROWED, signed char, short)

// SSA names and locals

// paired differs: statement:
#define PAIRED(X) int paired() { int a = get(1), b = get(2); return a / b + X; }
PAIR(PAIRED, a, b)

// sized differs: differing in size
#define SIZED(X) void sized() { char buffer[X]; take(buffer); }
PAIR(SIZED, 40, 48)

// aligned differs: differing in alignment
#define ALIGNED(X) void aligned() { alignas(X) char buffer[64]; take(buffer); }
PAIR(ALIGNED, 32, 64)

// pinned differs: differing in register
#define PINNED(X) void pinned(long a) { register long value asm(X) = a; asm volatile("" : : "r"(value)); }
PAIR(PINNED, "r10", "r11")

// named matches
#define NAMED(X) int named(int X) { int X##_local = X; take(&X##_local); return X##_local; }
PAIR(NAMED, a, b)

// numbered matches
#define NUMBERED(X) int numbered(int a) { X; return get(a) + 1; }
PAIR(NUMBERED, , int unused = a * a + a / 3; (void)unused)

// Memory

// qualified differs: volatility
#define QUALIFIED(X) void qualified(int *p) { *(X int *)p = 1; }
PAIR(QUALIFIED, , volatile)

// field differs: ->y
#define FIELD(X) int field(Two *p) { return p->X; }
PAIR(FIELD, x, y)

// bits differs: ->high
#define BITS(X) unsigned bits(Bits *p) { return p->X; }
PAIR(BITS, low, high)

// unaligned differs: differing in alignment
#define UNALIGNED(X) int unaligned(void *p) { typedef int type __attribute__((aligned(X))); return *(type *)p; }
PAIR(UNALIGNED, 2, 1)

// aliased differs: differing in alias set
#define ALIASED(X) int aliased(void *p) { typedef int type __attribute__((X)); return *(type *)p; }
PAIR(ALIASED, unused, may_alias)

// dependent differs: differing in operands
static inline __attribute__((always_inline)) void apart(int *__restrict p, int *__restrict q) { *p = *q; }
static inline __attribute__((always_inline)) void together(int *p, int *q) { *p = *q; }
#define DEPENDENT(X) void dependent(int *p, int *q) { X(p, q); }
PAIR(DEPENDENT, together, apart)

// Calls

// callee differs: `one ();
#define CALLEE(X) void callee() { X(); }
PAIR(CALLEE, one, other)

// argument differs: take (&second)
#define ARGUMENT(X) void argument() { take(&X); }
PAIR(ARGUMENT, first, second)

// prototyped differs: differing in parameters
#define PROTOTYPED(X) void prototyped(void *p) { ((void (*) X)p)(1); }
PAIR(PROTOTYPED, (int), (int, ...))

// Inline assembly

// spelled differs: nop; nop
#define SPELLED(X) void spelled() { asm volatile(X); }
PAIR(SPELLED, "nop", "nop; nop")

// constrained differs: "g"
#define CONSTRAINED(X) void constrained(int a) { asm volatile("" : : X(a)); }
PAIR(CONSTRAINED, "r", "g")

// clobbered differs: "r11"
#define CLOBBERED(X) void clobbered() { asm volatile("" : : : X); }
PAIR(CLOBBERED, "r10", "r11")

// movable differs: __volatile__
#define MOVABLE(X) int movable() { int a; asm X("" : "=r"(a)); return a; }
PAIR(MOVABLE, , volatile)

// jumping matches
#define JUMPING(X) void jumping() { asm goto("" : : : : X); one(); X: other(); }
PAIR(JUMPING, skip, away)

// Exceptions

// caught differs: exception region: `try catch (long int)` vs `try catch (long long int)`
#define CAUGHT(X) void caught() { try { one(); } catch (X) { } }
PAIR(CAUGHT, long, long long)

// guarded differs: differing in operands
static inline __attribute__((always_inline)) void sealed() noexcept { one(); }
static inline __attribute__((always_inline)) void open() { one(); }
#define GUARDED(X) void guarded() { sealed(); X(); quiet(); }
PAIR(GUARDED, open, sealed)

// regions matches
#define REGIONS(X) void regions() { X; try { one(); } catch (int) { } }
PAIR(REGIONS, , try { } catch (int) { })

// Symbols

// global differs: second
#define GLOBAL(X) int global() { return X; }
PAIR(GLOBAL, first, second)

// address differs: return other
#define ADDRESS(X) auto address() -> void (*)() { return X; }
PAIR(ADDRESS, one, other)

// counted differs: differing in variable
#define COUNTED(X) int counted() { X; return ++count; }
extern int count;
PAIR(COUNTED, , static int count)

// tabled differs: CSWTCH
#define TABLED(X) int tabled(int a) { switch (a) { case 0: return 5; case 1: return 91; case 2: return 17; case 3: return 40; case 4: return X; } return 0; }
PAIR(TABLED, 3, 4)

// Without a call, GCC makes no dispatcher.
void use() {
  restricted(0), attributed(0), optimised(0), first = flagged(0);
  blocks(0), edges(0), cases(0), merged(0), hinted(0), expected(0), labelled(0);
  longer(0, 0), operation(0, 0), ordered(0, 0), constant(0), zero(), payload(), narrowed(0);
  paired(), sized(), aligned(), pinned(0), named(0), numbered(0);
  qualified(0), field(0), bits(0), unaligned(0), aliased(0), dependent(0, 0);
  callee(), argument(), prototyped(0);
  spelled(), constrained(0), clobbered(), movable(), jumping();
  caught(), guarded(), regions();
  global(), address(), counted(), tabled(0);
}
