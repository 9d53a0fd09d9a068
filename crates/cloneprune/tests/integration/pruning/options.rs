//! Options that change the order, the spelling or the parts of what GCC prints.

use super::Workshop;
use crate::support::Toolchain;

fn prunes_with(shop: &Workshop, flags: &str) {
    shop.both(&format!("-O2 {flags} parts.cc"));
    shop.assert_same_output(shop.cpu(), flags);
    let code = |file| shop.bytes_in(file, ".text");
    assert!(
        code("pruned") < code("plain"),
        "{:?} {flags}",
        shop.toolchain.cc
    );
}

#[test]
fn on_every_architecture() {
    for shop in super::workshops() {
        for flags in [
            "-O0 -g",
            "-Os -pipe",
            "-fno-toplevel-reorder -ffunction-sections -Wl,--gc-sections",
            "-g -flto",
            "-fpatchable-function-entry=5,2",
        ] {
            prunes_with(&shop, flags);
        }
    }
}

#[test]
fn on_the_system_compiler() {
    let shop = Workshop::new(Toolchain::system());
    for flags in [
        "-flto -flto-partition=1to1",
        "-pg",
        "-fsanitize=undefined",
        "-fno-pic -no-pie",
    ] {
        prunes_with(&shop, flags);
    }
    if shop.toolchain.arch == "x86_64" {
        prunes_with(&shop, "-masm=intel -fcf-protection -fno-plt");
    }
    // Versions that land in different partitions may stay.
    shop.both("-O2 -flto -flto-partition=max parts.cc");
    shop.assert_same_output(shop.cpu(), "-flto-partition=max");
}

#[test]
fn with_a_profile() {
    let shop = Workshop::new(Toolchain::system());
    shop.plain("-O2 -fprofile-generate -c parts.cc");
    shop.plain("-fprofile-generate parts.o -lstdc++ -o train");
    shop.output("train", shop.cpu());
    shop.plain("-O2 -fprofile-use -Werror=missing-profile -c parts.cc");
    shop.plain("parts.o -lstdc++ -o plain");
    shop.pruned("-O2 -fprofile-use -Werror=missing-profile -c parts.cc");
    shop.plain("parts.o -lstdc++ -o pruned");
    assert!(shop.bytes_in("pruned", ".text") < shop.bytes_in("plain", ".text"));
    for cpu in shop.toolchain.cpus() {
        shop.assert_same_output(cpu, "-fprofile-use");
    }
}
