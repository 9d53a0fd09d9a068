// Calls both versions of each pair on the same inputs, and prints "same" or "differ" for each.
// A line of pairs.txt holds a signature, the default's symbol and the other version's.

#include "pairs.h"

#include <cfenv>
#include <cmath>
#include <csetjmp>
#include <csignal>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <dlfcn.h>
#include <sys/mman.h>
#include <type_traits>

namespace {

constexpr int INPUTS = 256;
constexpr u64 DEVICE_BYTES = 4096;

// Narrow arguments fill their whole registers, as callers may leave anything in the rest.
struct Input {
  Memory memory;
  i64 integers[12];
  f64x2 doubles[3];
  f32x4 floats[3];
  i32x4 vectors[2];
};

Memory memory;
u64 digest;
char *faulting_device;
sigjmp_buf after_signal;

u64 random_bits() {
  static u64 state;
  state = state * 6364136223846793005 + 1442695040888963407;
  return state ^ state >> 29;
}

template <typename T, int N> T any_of(const T (&values)[N]) { return values[random_bits() % N]; }

// Some inputs are all small, so that values are often equal.
i64 random_integer(int input) {
  static const int powers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 15, 16, 31, 32, 63};
  if (input % 4 == 0)
    return random_bits() % 5 - 1;
  if (input % 4 == 1 || random_bits() % 3 == 0)
    return random_bits();
  u64 edge = (1ul << any_of(powers)) + random_bits() % 3 - 1;
  return random_bits() % 3 ? edge : -edge;
}

f64 random_real(int input) {
  static const f64 edges[] = {0,    0,     1,      0.5,   2.5,      0.1, 3e9,
                              1e19, 1e-40, 1e-310, 1e308, INFINITY, NAN};
  if (input % 4 == 0)
    return random_integer(input);
  if (input % 4 == 1 || random_bits() % 3 == 0)
    return i64(random_bits()) * 0x1p-56;
  return random_bits() % 2 ? any_of(edges) : -any_of(edges);
}

template <typename Items> void fill(Items &items, int input) {
  using Item = std::remove_reference_t<decltype(items[0])>;
  for (u64 at = 0; at < sizeof items / sizeof(Item); at++)
    if constexpr (std::is_floating_point_v<Item>)
      items[at] = random_real(input);
    else if constexpr (std::is_integral_v<Item>)
      items[at] = random_integer(input);
    else
      fill(items[at], input);
}

template <typename... Items> void fill_all(int input, Items &...items) {
  (fill(items, input), ...);
}

template <typename T> void record_bits(const T &value) {
  for (u64 at = 0; at < sizeof value; at += 8) {
    u64 word = 0;
    memcpy(&word, reinterpret_cast<const char *>(&value) + at,
           sizeof value - at < 8 ? sizeof value - at : 8);
    digest = (digest ^ digest >> 31 ^ word) * 0x9e3779b97f4a7c15;
  }
}

template <typename T> void record(const T &value) { record_bits(value); }

// The sign and payload of a NaN are not promised.
void record(f32 value) { record_bits(std::isnan(value) ? NAN : value); }
void record(f64 value) { record_bits(std::isnan(value) ? NAN : value); }

template <typename... T> void record_all(const T &...values);
void record(extended value) { record_all(f64(value), f64(value - f64(value))); }
void record(f32x4 lanes) { record_all(lanes[0], lanes[1], lanes[2], lanes[3]); }
void record(f64x2 lanes) { record_all(lanes[0], lanes[1]); }
void record(Mixed value) { record_all(value.first, value.second); }
void record(Floats value) { record_all(value.first, value.second, value.third); }
template <typename... T> void record_all(const T &...values) { (record(values), ...); }

void record_memory() {
  record_all(memory.bytes, memory.halves, memory.words, memory.longs, global0, global1, local0,
             local1);
  for (int at = 0; at < 32; at++)
    record_all(memory.floats[at], memory.doubles[at]);
}

template <typename... T> i64 record_call(int callee, const T &...arguments) {
  record_all(callee, arguments...);
  record_memory();
  memory.longs[0] = digest >> 7;
  return digest;
}

i64 *alias_for(const Input &input) { return &memory.longs[input.integers[7] & 1]; }

template <typename Result> void call(void *function, const Input &input) {
  auto &[_, integers, doubles, floats, vectors] = input;
  auto typed = reinterpret_cast<Result (*)(Memory *, i64 *, i64, i64, i64, i64, f64x2, f64x2, f32x4,
                                           f32x4, i32x4, i32x4, f32x4, f64x2, i64, Big)>(function);
  Result result =
      typed(&memory, alias_for(input), integers[0], integers[1], integers[2], integers[3],
            doubles[0], doubles[1], floats[0], floats[1], vectors[0], vectors[1], floats[2],
            doubles[2], integers[4], {integers[5], integers[6], integers[7]});
  record(fetestexcept(FE_ALL_EXCEPT));
  record(result);
}

void call_variadic(void *function, const Input &input) {
  auto &[_, integers, doubles, floats, vectors] = input;
  auto typed = reinterpret_cast<i64 (*)(VARIADIC_PARAMETERS)>(function);
  record(typed(&memory, alias_for(input), integers[0], integers[1], integers[2], doubles[0][0],
               integers[3], doubles[1][0], integers[4], doubles[2][0], integers[5], doubles[2][1]));
}

struct Signature {
  const char *name;
  void (*call)(void *, const Input &);
};

#define RETURNS(type)                                                                              \
  { #type, call < type> }
const Signature SIGNATURES[] = {
    RETURNS(bool),  RETURNS(u8),     RETURNS(i16),
    RETURNS(i32),   RETURNS(i64),    RETURNS(u128),
    RETURNS(f32),   RETURNS(f64),    RETURNS(extended),
    RETURNS(i32x4), RETURNS(i32x8),  RETURNS(f32x4),
    RETURNS(f64x2), RETURNS(Two),    RETURNS(Mixed),
    RETURNS(Big),   RETURNS(Floats), {"variadic", call_variadic},
};

enum Ending { RETURNED, TRAPPED, MISALIGNED };

void on_signal(int number, siginfo_t *info, void *) {
  u64 offset = static_cast<char *>(info->si_addr) - faulting_device;
  record_all(number, number == SIGSEGV ? offset : 0);
  siglongjmp(after_signal, number == SIGSEGV && offset >= DEVICE_BYTES ? MISALIGNED : TRAPPED);
}

// Leaves all that the function did in `digest`, and tells whether it faulted for want of alignment.
bool run(const Signature &signature, void *function, const Input &input, int number) {
  static const int roundings[] = {FE_TONEAREST, FE_TONEAREST, FE_TONEAREST, FE_DOWNWARD, FE_UPWARD};
  memory = input.memory;
  global0 = input.integers[8], global1 = input.integers[9];
  local0 = input.integers[10], local1 = input.integers[11];
  device = number % 31 ? memory.longs : reinterpret_cast<i64 *>(faulting_device);
  digest = 0;
  fesetenv(FE_DFL_ENV);
  fesetround(roundings[number % 5]);
  int ending = sigsetjmp(after_signal, 0);
  if (ending == RETURNED) {
    try {
      signature.call(function, input);
    } catch (i32 thrown) {
      record_all(1, thrown);
    } catch (i64 thrown) {
      record_all(2, thrown);
    }
  }
  record_memory();
  return ending == MISALIGNED;
}

} // namespace

volatile i64 *device;
i64 callee0(i64 a, i32 c, f64 x, f32 s) { return record_call(0, a, c, x, s); }
i64 callee1(i64 a, i32 c, f64 x, f32 s) { return record_call(1, a, c, x, s); }
i64 (*callees[2])(i64, i32, f64, f32) = {callee0, callee1};
Two take_structs(Two two, Mixed mixed, Floats floats, Big big) {
  return {record_call(2, two, mixed, floats, big), two.first};
}
i32x4 take_vectors(i32x4 v, i32x4 w) { return v + i32(record_call(3, v, w)); }
i32x8 take_wide_vector(i32x8 v) { return v + i32(record_call(4, v)); }
Cleanup::~Cleanup() { record_call(5, number); }

// Takes `count` pairs of an integer and a double.
i64 take_variadic(int count, ...) {
  va_list list;
  va_start(list, count);
  for (int at = 0; at < count; at++) {
    record(va_arg(list, i64));
    record(va_arg(list, f64));
  }
  va_end(list);
  return record_call(6, count);
}

// Seldom, as throwing is slow.
i64 may_throw(i64 value) {
  u64 choice = record_call(7, value);
  if (choice >> 59 == 0)
    throw i32(value);
  if (choice >> 59 == 1)
    throw value;
  return choice;
}

int main() {
  static Input inputs[INPUTS];
  for (int number = 0; number < INPUTS; number++) {
    auto &[held, integers, doubles, floats, vectors] = inputs[number];
    fill_all(number, held.bytes, held.halves, held.words, held.longs, held.floats, held.doubles);
    fill_all(number, integers, doubles, floats, vectors);
  }
  faulting_device =
      static_cast<char *>(mmap(nullptr, DEVICE_BYTES, 0, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  struct sigaction action = {};
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO | SA_NODEFER;
  const int caught[] = {SIGSEGV, SIGFPE, SIGILL, SIGTRAP};
  for (int number : caught)
    sigaction(number, &action, nullptr);

  FILE *list = fopen("pairs.txt", "r");
  char name[16], symbols[2][256];
  while (fscanf(list, "%15s %255s %255s", name, symbols[0], symbols[1]) == 3) {
    void *first = dlsym(RTLD_DEFAULT, symbols[0]), *second = dlsym(RTLD_DEFAULT, symbols[1]);
    if (!first || !second)
      return 1;
    const Signature *signature = SIGNATURES;
    while (strcmp(signature->name, name) != 0)
      signature++;
    bool differ = false;
    for (int number = 0; number < INPUTS && !differ; number++) {
      // The default may stand in for a version that demands more alignment.
      if (run(*signature, second, inputs[number], number))
        continue;
      u64 expected = digest;
      run(*signature, first, inputs[number], number);
      differ = digest != expected;
    }
    puts(differ ? "differ" : "same");
  }
}
