#include "input.h"
#include "kiss_fftnd.h"
#include "kiss_fftr.h"

enum { SIDE = 128, POINTS = SIDE * SIDE };

static kiss_fft_cpx in[POINTS], out[POINTS];
static float samples[POINTS];

static void complex_transforms(int size, int rounds)
{
    kiss_fft_cfg plan = kiss_fft_alloc(size, 0, NULL, NULL);
    CHECK(plan);
    for (int i = 0; i < rounds; i++) {
        kiss_fft(plan, in + i % (POINTS - size), out);
        checksum_bytes(out + i % size, sizeof *out);
    }
    kiss_fft_free(plan);
}

static void real_transforms(int size, int rounds)
{
    kiss_fftr_cfg plan = kiss_fftr_alloc(size, 0, NULL, NULL);
    CHECK(plan);
    for (int i = 0; i < rounds; i++) {
        kiss_fftr(plan, samples + i % (POINTS - size), out);
        checksum_bytes(out + i % (size / 2), sizeof *out);
    }
    kiss_fftr_free(plan);
}

static void plane_transforms(int rounds)
{
    kiss_fftnd_cfg plan = kiss_fftnd_alloc((int[]){SIDE, SIDE}, 2, 0, NULL, NULL);
    CHECK(plan);
    while (rounds--)
        kiss_fftnd(plan, in, out);
    checksum_bytes(out, sizeof out);
    kiss_fft_free(plan);
}

int main(void)
{
    for (int i = 0; i < POINTS; i++) {
        in[i].r = samples[i] = random_unit();
        in[i].i = random_unit();
    }
    complex_transforms(1024, 12000);
    complex_transforms(960, 8000);
    real_transforms(4096, 4000);
    plane_transforms(400);
    return print_checksum();
}
