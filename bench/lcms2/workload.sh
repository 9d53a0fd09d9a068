#!/bin/bash
# Little CMS: convert an image between colour spaces.
. "$(dirname "$0")/../common.sh"
PACKAGE=lcms2

build() {
    # The SIMD code is in the fast_float plugin, which is left out, as are the
    # PostScript and CGATS files, which a conversion does not use.
    FLAGS=(-DNDEBUG -Iinclude)
    local file files=()
    for file in src/*.c; do
        [[ $file == *cmsps2.c || $file == *cmscgats.c ]] || files+=("$file")
    done
    compile "${files[@]}" "$HERE/driver.c"
    link_prog "$CC" -pthread
}

main "$@"
