// Runs each kernel over many lengths, alignments and kinds of data, and prints a digest of its
// results.

#include "loops.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { SLACK = 16 };
enum Data { SMALL, RANDOM, EDGES, KINDS_OF_DATA };

static _Alignas(64) char arrays[3][(ELEMENTS + SLACK) * 8];
static u64 digest;

static u64 random_bits(void) {
  static u64 state;
  state = state * 6364136223846793005 + 1442695040888963407;
  return state ^ state >> 29;
}

static u64 random_integer(enum Data data, int bytes) {
  u64 bits = random_bits(), least = 1ul << (8 * bytes - 1);
  if (data == SMALL)
    return bits % 9 - 2;
  return data == RANDOM || bits & 16 ? bits : (bits & 32 ? least : 0) + bits % 3 - 1;
}

static f64 random_real(enum Data data) {
  static const f64 edges[] = {0,     0,      1,    0.5,   1.5,      2.5, 0x1p23 + 1,
                              1e-40, 1e-310, 3e38, 1e308, INFINITY, NAN};
  u64 bits = random_bits();
  if (data == SMALL)
    return (i64)(bits % 9 - 4) * (bits & 16 ? 0.5 : -0.5);
  if (data == RANDOM || bits & 16)
    return (i64)bits * 0x1p-60;
  return edges[(bits >> 8) % (finite_only ? 9 : 13)] * (bits & 32 ? 1 : -1);
}

static void fill(char *array, struct Elements elements, enum Data data) {
  for (int at = 0; at < ELEMENTS + SLACK; at++) {
    if (!elements.real) {
      u64 value = random_integer(data, elements.bytes);
      memcpy(array + at * elements.bytes, &value, elements.bytes);
    } else if (elements.bytes == 4)
      ((f32 *)array)[at] = random_real(data);
    else
      ((f64 *)array)[at] = random_real(data);
  }
}

static void record(u64 bits) { digest = (digest ^ digest >> 31 ^ bits) * 0x9e3779b97f4a7c15; }

// The sign and payload of a NaN are not promised.
static void record_real(f64 value) {
  u64 bits;
  memcpy(&bits, &value, 8);
  record(isnan(value) ? 1 : bits);
}

static void record_array(const char *array, struct Elements elements) {
  int count = elements.real ? ELEMENTS + SLACK : (ELEMENTS + SLACK) * elements.bytes / 8;
  for (int at = 0; at < count; at++) {
    if (!elements.real)
      record(((const u64 *)array)[at]);
    else
      record_real(elements.bytes == 4 ? ((const f32 *)array)[at] : ((const f64 *)array)[at]);
  }
}

static void run(const struct Kernel *kernel, enum Data data) {
  static const int lengths[] = {0, 1, 2, 3, 7, 8, 13, 16, 17, 31, 33, 64, 67, 101, LONGEST};
  static char first_out[sizeof arrays[0]];
  fill(first_out, kernel->out, data);
  fill(arrays[1], kernel->a, data);
  fill(arrays[2], kernel->b, data);
  for (unsigned round = 0; round < sizeof lengths / sizeof *lengths; round++) {
    char *homes[] = {arrays[0], arrays[kernel->may_overlap && random_bits() % 3 == 0 ? 0 : 1],
                     arrays[2]};
    int sizes[] = {kernel->out.bytes, kernel->a.bytes, kernel->b.bytes};
    memcpy(arrays[0], first_out, sizeof first_out);
    for (int at = 0; at < 3; at++)
      homes[at] += random_bits() % SLACK * sizes[at];
    i64 k = random_integer(data, 8);
    struct Result result =
        kernel->function(homes[0], homes[1], homes[2], lengths[round], k, random_real(data));
    record(result.integer);
    record_real(result.real);
    record_array(arrays[0], kernel->out);
  }
}

int main(void) {
  for (const struct Kernel *kernel = kernels; kernel->function; kernel++) {
    printf("kernel%d", (int)(kernel - kernels));
    for (enum Data data = 0; data < KINDS_OF_DATA; data++) {
      digest = 0;
      run(kernel, data);
      printf(" %016lx", digest);
    }
    printf("\n");
  }
}
