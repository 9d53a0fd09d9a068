//! Pruned objects link wherever plain ones do, and mean the same there.

use std::collections::BTreeMap;

use super::{Workshop, workshops};
use crate::support::Toolchain;

#[test]
fn public_symbols_keep_their_name_binding_and_visibility() {
    for shop in workshops() {
        for flags in ["", "-fPIC"] {
            shop.both(&format!("-O2 -c {flags} symbols.c"));
            let public = |file| -> BTreeMap<_, _> {
                let functions = shop.functions(file).into_iter();
                functions
                    .filter(|(name, symbol)| {
                        symbol.binding != "LOCAL" && !name.ends_with(".resolver")
                    })
                    .map(|(name, symbol)| (name, (symbol.binding, symbol.visibility)))
                    .collect()
            };
            assert_eq!(public("pruned"), public("plain"));
            assert_eq!(shop.ifuncs("pruned"), ["gains"], "{flags}");
        }
    }
}

#[test]
fn a_function_has_one_address_of_its_own_across_a_library() {
    for shop in workshops() {
        shop.plain("-O2 -shared -fPIC symbols.c -o libsymbols.so");
        shop.plain("-O2 symbols-main.c -L. -lsymbols -o main");
        let wanted = shop.output("main", shop.cpu());
        assert!(wanted.ends_with("1 1\n"));
        shop.pruned("-O2 -shared -fPIC symbols.c -o libsymbols.so");
        assert_eq!(shop.output("main", shop.cpu()), wanted);
    }
}

#[test]
fn a_link_may_replace_a_function_that_has_one_version_left() {
    for shop in workshops() {
        let mock = r#"int call_all(int); int mock(int x) { return 1000; }
            int main(void) { __builtin_printf("%d", call_all(1)); }"#;
        shop.dir.write("mock.c", mock);
        shop.both("-O2 -fno-inline symbols.c mock.c -Wl,--defsym=exported=mock");
        shop.assert_same_output(shop.cpu(), "--defsym");
        assert!(shop.output("pruned", shop.cpu()).parse::<u32>().unwrap() > 1000);
    }
}

/// Links every mixture of plain and pruned objects in both orders. The two files are optimised
/// differently, so they need not prune alike.
fn link_mixtures(shop: &Workshop, link_flags: &[&str]) {
    for (file, flags) in [("main", "-O2"), ("other", "-O0")] {
        shop.plain(&format!(
            "{flags} -c inline-{file}.cc -o inline-{file}-plain.o"
        ));
        shop.pruned(&format!(
            "{flags} -c inline-{file}.cc -o inline-{file}-pruned.o"
        ));
        let code = |way| shop.bytes_in(&format!("inline-{file}-{way}.o"), ".text");
        assert!(code("pruned") < code("plain"));
    }
    shop.plain("inline-main-plain.o inline-other-plain.o -o plain");
    for flags in link_flags {
        for (main, other) in [
            ("pruned", "pruned"),
            ("pruned", "plain"),
            ("plain", "pruned"),
        ] {
            let (main, other) = (
                format!("inline-main-{main}.o"),
                format!("inline-other-{other}.o"),
            );
            for objects in [format!("{main} {other}"), format!("{other} {main}")] {
                shop.plain(&format!("{flags} {objects} -o pruned"));
                shop.assert_same_output(shop.cpu(), &format!("{flags} {objects}"));
            }
        }
    }
}

#[test]
fn inline_functions_and_templates_mix_with_plain_objects() {
    for shop in workshops() {
        if std::ptr::eq(shop.toolchain, Toolchain::system()) {
            link_mixtures(
                &shop,
                &[
                    "-fuse-ld=bfd",
                    "-fuse-ld=gold",
                    "-fuse-ld=lld -Wl,--gc-sections",
                ],
            );
        } else {
            link_mixtures(&shop, &["-Wl,--gc-sections"]);
        }
    }
}

#[test]
fn an_explicit_instantiation_supplies_a_version_whose_heir_comes_from_elsewhere() {
    for shop in workshops().filter(|shop| shop.toolchain.arch == "x86_64") {
        shop.plain("-O2 -c -DDEFAULT_ONLY instance.cc -o first.o");
        shop.plain("-O2 -c -DUSER instance.cc -o user.o");
        for flags in ["-O0 -g", "-O2 -fPIC -fcf-protection"] {
            shop.both(&format!("{flags} -c instance.cc"));
            assert!(shop.bytes_in("pruned", ".text") < shop.bytes_in("plain", ".text"));
            shop.plain("first.o pruned user.o -o program");
            assert_eq!(shop.output("program", shop.cpu()), "38 38\n");
        }
    }
}

#[test]
fn a_pointer_to_a_method_stays_even() {
    let shop = Workshop::new(Toolchain::system());
    shop.both("-Os methods.cc");
    assert!(shop.ifuncs("pruned").is_empty());
    shop.assert_same_output(shop.cpu(), "");
}

#[test]
fn a_function_may_be_named_like_an_instruction() {
    for shop in workshops() {
        shop.both("-O2 mnemonics.c");
        assert!(shop.ifuncs("pruned").is_empty());
        shop.assert_same_output(shop.cpu(), "");
    }
}
