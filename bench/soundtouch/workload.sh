#!/bin/bash
# SoundTouch, float build: change the tempo and the pitch of stereo audio.
. "$(dirname "$0")/../common.sh"
PACKAGE=soundtouch

build() {
    # SOUNDTOUCH_DISABLE_X86_OPTIMIZATIONS turns off the MMX and SSE kernels and their dispatch.
    FLAGS=(-DNDEBUG -DSOUNDTOUCH_DISABLE_X86_OPTIMIZATIONS -Iinclude)
    compile source/SoundTouch/{AAFilter,FIFOSampleBuffer,FIRFilter,Interpolate*,RateTransposer}.cpp \
        source/SoundTouch/{SoundTouch,TDStretch,cpu_detect_x86}.cpp "$HERE/driver.cc"
    link_prog "$CXX"
}

main "$@"
