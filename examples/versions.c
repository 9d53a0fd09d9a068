// Two functions with the same attribute. Only one of them gains anything from it.

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define VERSIONED __attribute__((target_clones("default", "popcnt", "avx2")))

// Each step needs the one before, and uses nothing that a newer CPU adds.
VERSIONED uint64_t hash_text(const char *text) {
  uint64_t hash = 0xcbf29ce484222325;
  while (*text)
    hash = (hash ^ (unsigned char)*text++) * 0x100000001b3;
  return hash;
}

// With popcnt, one instruction replaces a call. AVX2 adds nothing to that.
VERSIONED size_t count_bits(const uint64_t *words, size_t count) {
  size_t bits = 0;
  for (size_t i = 0; i < count; i++)
    bits += __builtin_popcountll(words[i]);
  return bits;
}

int main(void) {
  uint64_t hashes[] = {hash_text("clone"), hash_text("prune")};
  printf("%zu bits set\n", count_bits(hashes, 2));
}
