// Smooths and brightens a row of pixels, many times over. Plain C, with no attribute or intrinsic.

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

enum { WIDTH = 4096, ROUNDS = 50000 };

void filter(uint8_t *out, const uint8_t *in, size_t width, uint8_t light) {
  for (size_t x = 1; x + 1 < width; x++)
    out[x] = (in[x - 1] + 2 * in[x] + in[x + 1]) / 4 + light;
}

int main(void) {
  static uint8_t rows[2][WIDTH];
  for (size_t x = 0; x < WIDTH; x++)
    rows[0][x] = x * x >> 3;

  uint32_t checksum = 0;
  for (int round = 0; round < ROUNDS; round++) {
    uint8_t *out = rows[(round + 1) % 2];
    filter(out, rows[round % 2], WIDTH, round);
    checksum = checksum * 31 + out[round % WIDTH];
  }
  printf("checksum %08x\n", checksum);
}
