#include "SoundTouch.h"
#include "input.h"

enum { BLOCK = 2048, BLOCKS = 64 };

static void process(const float *pcm, double tempo, double semitones, int rounds)
{
    static float out[BLOCK * 2];
    soundtouch::SoundTouch processor;
    processor.setSampleRate(44100);
    processor.setChannels(2);
    processor.setTempo(tempo);
    processor.setPitchSemiTones(semitones);
    long received = 0;
    for (int i = 0; i < rounds * BLOCKS; i++) {
        processor.putSamples(pcm + i % BLOCKS * BLOCK * 2, BLOCK);
        while (unsigned frames = processor.receiveSamples(out, BLOCK)) {
            checksum_bytes(out, frames * 2 * sizeof *out);
            received += frames;
        }
    }
    CHECK(received > 0);
}

int main()
{
    int16_t *audio = make_audio(BLOCK * BLOCKS);
    float *pcm = (float *)allocate(BLOCK * BLOCKS * 2 * sizeof *pcm);
    for (int i = 0; i < BLOCK * BLOCKS * 2; i++)
        pcm[i] = audio[i] / 32768.0f;
    process(pcm, 1.25, 0, 8);
    process(pcm, 1, -3, 8);
    return print_checksum();
}
