# Functions that install what the other scripts need, and only what is missing.
# shellcheck shell=bash

TOOLCHAINS=${CLONEPRUNE_TOOLCHAINS:-$HOME/.cache/cloneprune-toolchains}
EXTRA_COMPILERS=(x86_64-13 x86_64-14 x86_64-15 x86_64-16 aarch64-14 aarch64-15)
PATH=$PATH:$HOME/.cargo/bin

heading() { printf '\n== %s\n' "$*"; }

die() {
    echo "$0: $*" >&2
    exit 1
}

apt_get() {
    local sudo=()
    [ "$(id -u)" = 0 ] || sudo=(sudo)
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq "$@" >/dev/null
}

update_package_lists() {
    [ -n "${PACKAGE_LISTS_ARE_FRESH-}" ] || apt_get update
    PACKAGE_LISTS_ARE_FRESH=yes
}

# Elsewhere than on Debian and its relatives this does nothing, and a later step names what is missing.
install_packages() {
    command -v apt-get >/dev/null || return 0
    local package missing=()
    for package; do
        [ "$(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
            missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    heading "Installing ${missing[*]}"
    update_package_lists
    apt_get install -y --no-install-recommends "${missing[@]}"
}

# Prints the version that apt would install, if any.
offered_version() {
    LC_ALL=C apt-cache policy "$1" | sed -n 's/^ *Candidate: \([0-9].*\)/\1/p'
}

is_new_enough_rust() {
    local oldest
    oldest=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
    printf '%s\n' "$oldest" "$1" | sort -CV
}

has_rust() { is_new_enough_rust "$(cargo --version 2>/dev/null | cut -d' ' -f2)"; }

install_rust() {
    has_rust && return
    if ! command -v rustup >/dev/null && command -v apt-get >/dev/null; then
        update_package_lists
        if is_new_enough_rust "$(offered_version rustc)"; then
            install_packages cargo rustfmt rust-clippy
        elif is_new_enough_rust "$(offered_version rustc-web)"; then
            # Debian keeps these up to date, to build its browsers.
            install_packages cargo-web rustfmt-web rust-web-clippy
        elif [ -n "$(offered_version rustup)" ]; then
            install_packages rustup
        fi
    fi
    if ! has_rust && command -v rustup >/dev/null; then
        rustup toolchain install stable
        export RUSTUP_TOOLCHAIN=stable
    fi
    has_rust || die "Rust is missing or too old; install it with rustup and run this again"
}

# What building and using cloneprune with the system's GCC takes.
install_basics() {
    install_packages ca-certificates gcc g++ libc6-dev libgmp-dev libmpc-dev
    install_packages "gcc-$(gcc -dumpversion | cut -d. -f1)-plugin-dev"
    install_rust
}

install_differential_tools() {
    install_packages bochs bochs-term bochsbios csmith gcc-12-source libcsmith-dev lz4 qemu-user vgabios
    # Bochs boots a kernel that apt downloads on first use.
    [ -d "$HOME/.cache/cloneprune-bochs" ] || ! command -v apt-get >/dev/null || update_package_lists
}

install_test_tools() {
    install_packages autoconf fakeroot
    install_packages ccache chromium clang clang-format cmake distcc dpkg-dev gdb lld make meson musl-tools \
        ninja-build python3-venv qemu-user shellcheck
    if ! command -v micromamba >/dev/null && command -v apt-get >/dev/null; then
        update_package_lists
        [ -z "$(offered_version micromamba)" ] || install_packages micromamba
    fi
}

install_python_linters() {
    [ -x target/linters/bin/mypy ] && return
    python3 -m venv target/linters
    target/linters/bin/pip install --quiet --disable-pip-version-check ruff==0.17.8 mypy==2.5.0
}

# Takes a name from EXTRA_COMPILERS.
compiler_path() { echo "$TOOLCHAINS/$1/bin/${1%-*}-conda-linux-gnu-gcc"; }

# A compiler that cannot be had is left out.
install_extra_compilers() {
    command -v micromamba >/dev/null || return 0
    local name platform
    for name in "${EXTRA_COMPILERS[@]}"; do
        [ -x "$(compiler_path "$name")" ] && continue
        platform=${name%-*}
        platform=linux-${platform#x86_}
        micromamba create --quiet --yes --prefix "$TOOLCHAINS/$name" --override-channels \
            --channel conda-forge {gcc,gxx}"_impl_$platform=${name#*-}" gmp mpc >/dev/null ||
            rm -rf "${TOOLCHAINS:?}/$name"
    done
}

installed_compilers() {
    local name
    command -v gcc
    for name in "${EXTRA_COMPILERS[@]}"; do
        if [ -x "$(compiler_path "$name")" ]; then compiler_path "$name"; fi
    done
}
