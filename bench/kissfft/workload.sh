#!/bin/bash
# KISS FFT, float build: complex, real and two-dimensional transforms.
. "$(dirname "$0")/../common.sh"
PACKAGE=kissfft

build() {
    # Without USE_SIMD a sample is a plain float.
    FLAGS=(-DNDEBUG -I.)
    compile kiss_fft.c kiss_fftr.c kiss_fftnd.c "$HERE/driver.c"
    link_prog "$CC"
}

main "$@"
