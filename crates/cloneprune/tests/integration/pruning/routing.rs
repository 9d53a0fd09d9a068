//! Each CPU runs the version that its old one equals, and the resolver asks no more than it must.

use super::{Workshop, workshops};
use crate::support::Toolchain;

#[test]
fn every_cpu_gets_its_old_answer() {
    for shop in workshops() {
        shop.both("-O2 routing.cc");
        let cpus = match shop.toolchain.arch.as_str() {
            "x86_64" => {
                &["core2duo", "Nehalem", "Haswell"][usize::from(shop.toolchain.major > 12)..]
            }
            _ => &["cortex-a57", "neoverse-n1", "a64fx", "max"],
        };
        for cpu in cpus {
            shop.assert_same_output(cpu, "");
        }
        let mut answers: Vec<_> = cpus.iter().map(|cpu| shop.output("pruned", cpu)).collect();
        answers.dedup();
        assert_eq!(
            answers.len(),
            cpus.len(),
            "the CPUs do not tell the versions apart"
        );
    }
}

#[test]
fn a_resolver_tests_once_for_each_change_of_body() {
    for shop in workshops() {
        shop.pruned("-O2 -c routing.cc -o pruned");
        let functions = shop.functions("pruned");
        for (pattern, wanted) in [
            ("001", 1),
            ("111", 1),
            ("010", 2),
            ("110", 2),
            ("122", 2),
            ("101", 3),
        ] {
            let is_it = |name: &&String| {
                name.contains(&format!("f{pattern}")) && name.ends_with(".resolver")
            };
            let resolver = functions.keys().find(is_it).unwrap();
            let code = shop.inspect("objdump", &format!("--disassemble={resolver} pruned"));
            let tests =
                ["\ttest", "\ttb", "\ttst", "\tand", "\tbt"].map(|word| code.matches(word).count());
            assert_eq!(tests.iter().sum::<usize>(), wanted, "{code}");
        }
        assert!(
            !functions
                .keys()
                .any(|name| name.contains("f000") && name.ends_with(".resolver"))
        );
    }
}

#[test]
fn a_resolver_that_is_not_understood_still_routes_rightly() {
    let shop = Workshop::new(Toolchain::system());
    shop.both("-O2 -fstack-protector-all routing.cc");
    assert!(shop.bytes_in("pruned", ".text") < shop.bytes_in("plain", ".text"));
    for cpu in shop.toolchain.cpus() {
        shop.assert_same_output(cpu, "");
    }
}
