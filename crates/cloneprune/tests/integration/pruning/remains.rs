//! Nothing is left of a removed version, or of a resolver with nothing to choose.

use super::workshops;

#[test]
fn removed_versions_leave_what_a_source_without_them_gives() {
    for shop in workshops() {
        shop.pruned("-O2 -c -DNO_MIXED parts.cc -o pruned");
        shop.plain("-O2 -c -DNO_MIXED -DCLONES=__attribute__((noipa)) parts.cc -o bare");
        shop.plain("-O2 -c -DNO_MIXED parts.cc -o plain");
        let context = &shop.toolchain.cc;
        for data in [".rodata", ".gcc_except_table"] {
            let [pruned, bare, plain] =
                ["pruned", "bare", "plain"].map(|file| shop.bytes_in(file, data));
            assert!(
                pruned <= bare + 8 && bare + 8 < plain,
                "{context:?} {data}: {pruned} {bare} {plain}"
            );
        }

        // A public dispatcher stays as a jump, in the COMDAT group that other objects count on.
        let jumps = 2;
        let frames = |file| {
            shop.inspect("readelf", &format!("--debug-dump=frames {file}"))
                .matches(" FDE ")
                .count()
        };
        assert_eq!(frames("pruned"), frames("bare") + jumps, "{context:?}");
        let code = |file| shop.bytes_in(file, ".text");
        assert!(code("pruned") <= code("bare") + 32, "{context:?}");
    }
}

#[test]
fn only_a_function_with_a_choice_keeps_its_ifunc() {
    for shop in workshops() {
        shop.both("-O2 parts.cc");
        assert_eq!(shop.ifuncs("pruned"), ["mixed"]);
        let functions = shop.functions("pruned");
        let resolvers = functions
            .keys()
            .filter(|name| name.contains("resolver") && name.contains('.'));
        assert_eq!(resolvers.collect::<Vec<_>>(), ["mixed.resolver"]);
        let relocations = |file| {
            shop.inspect("readelf", &format!("-rW {file}"))
                .matches("IRELATIV")
                .count()
        };
        assert_eq!([relocations("plain"), relocations("pruned")], [4, 1]);

        let code = shop.inspect("objdump", "--disassemble=main pruned");
        for callee in ["<table", "<catcher"] {
            assert!(code.contains(callee), "{callee} in {code}");
        }
        for cpu in shop.toolchain.cpus() {
            shop.assert_same_output(cpu, "");
        }
    }
}
