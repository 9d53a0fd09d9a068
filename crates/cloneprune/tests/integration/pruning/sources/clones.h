/* Counting bits gains from the second target alone; other scalar code gains from none. */
#ifdef __x86_64__
#ifndef CLONES
#define CLONES __attribute__((target_clones("default", "popcnt", "sse4.2", "sse3")))
#endif
#define GAINS(x) __builtin_popcount(x)
#else
#ifndef CLONES
#define CLONES __attribute__((target_clones("default", "lse", "rng", "flagm")))
#endif
#define GAINS(x) ({ static int total; __atomic_add_fetch(&total, x, __ATOMIC_RELAXED); })
#endif
