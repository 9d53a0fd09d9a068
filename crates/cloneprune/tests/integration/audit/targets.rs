//! The names of conditions and the versions that CPUs run, against GCC and libgcc themselves.

use serde_json::Value;

use super::{audit, build, list};
use crate::support::{Run, Scratch, Toolchain};

/// From which release of GCC on, and the targets. GCC tests for `nehalem`, `btver1`, `bdver1` and `bdver2` by the
/// numbers of other processors, so only their symbols name them.
const X86_64: [(u32, &str); 3] = [
    (
        12,
        "mmx popcnt sse3 ssse3 sse4.1 sse4.2 avx avx2 sse4a fma4 xop fma avx512f bmi bmi2 aes pclmul \
          arch=x86-64-v2 arch=x86-64-v3 arch=x86-64-v4 arch=core2 arch=bonnell arch=corei7 arch=westmere \
          arch=sandybridge arch=ivybridge arch=haswell arch=broadwell arch=skylake arch=skylake-avx512 \
          arch=cascadelake arch=cooperlake arch=cannonlake arch=icelake-client arch=rocketlake arch=icelake-server \
          arch=tigerlake arch=sapphirerapids arch=silvermont arch=goldmont arch=goldmont-plus arch=tremont \
          arch=alderlake arch=amdfam10 arch=btver2 arch=bdver3 arch=bdver4 \
          arch=znver1 arch=znver2 arch=znver3",
    ),
    (
        14,
        "arch=graniterapids arch=graniterapids-d arch=sierraforest arch=grandridge arch=arrowlake \
          arch=arrowlake-s arch=pantherlake arch=clearwaterforest arch=znver4 arch=znver5 arch=lujiazui arch=yongfeng",
    ),
    (
        16,
        "arch=diamondrapids arch=novalake arch=znver6 arch=shijidadao arch=c86-4g-m4 arch=c86-4g-m8 avx10.1",
    ),
];
const AARCH64: [(u32, &str); 1] = [(
    14,
    "rng flagm lse dotprod sm4 crc sha2 sha3 aes fp16 fp16fml rcpc i8mm bf16 sve f32mm f64mm sve2 \
     sb rcpc3 sve2+lse",
)];

fn sorted_features(target: &str) -> Vec<&str> {
    let mut features: Vec<&str> = target.split('+').collect();
    features.sort_unstable();
    features
}

#[test]
fn a_stripped_file_gives_back_each_target() {
    for toolchain in Toolchain::sample() {
        let all = if toolchain.arch == "x86_64" {
            &X86_64[..]
        } else {
            &AARCH64
        };
        let known = all.iter().filter(|(since, _)| toolchain.major >= *since);
        let targets: Vec<&str> = known
            .flat_map(|(_, targets)| targets.split_whitespace())
            .collect();
        let function = |(number, target)| {
            format!(
                "__attribute__((target_clones(\"default\", \"{target}\"))) int f{number}(void) {{ return {number}; }}\n"
            )
        };
        let dir = Scratch::new();
        build(
            toolchain,
            &dir,
            &targets.iter().enumerate().map(function).collect::<String>(),
            "-s -fPIC -shared -o a",
        );
        let report = audit(&dir, "a");
        assert_eq!(audit(&dir, "-j1 a"), audit(&dir, "-j3 a"));
        let mut wrong = Vec::new();
        for (number, target) in targets.iter().enumerate() {
            let group = list(&report["groups"])
                .iter()
                .find(|group| group["name"] == format!("f{number}"));
            let found = group
                .and_then(|group| group["versions"][1]["target"].as_str())
                .unwrap_or("nothing");
            if sorted_features(found) != sorted_features(target) {
                wrong.push(format!("{found} for {target}"));
            }
        }
        assert!(wrong.is_empty(), "{:?}: {wrong:?}", toolchain.cc);
    }
}

/// The program prints the offset of the version that it runs.
#[test]
fn the_marked_version_is_the_one_that_runs() {
    for toolchain in Toolchain::sample() {
        let (targets, cpus) = match toolchain.arch.as_str() {
            "x86_64" => (
                r#""popcnt", "avx2", "arch=x86-64-v4", "arch=haswell""#,
                &[
                    ("native", "native"),
                    ("Nehalem", "nehalem"),
                    ("Haswell", "haswell"),
                    ("EPYC", "znver1"),
                ][..],
            ),
            _ => (
                r#""lse", "sve", "sve2""#,
                &[
                    ("cortex-a57", "armv8-a"),
                    ("a64fx", "sve+lse"),
                    ("max", "sve2+lse"),
                ][..],
            ),
        };
        let source = format!(
            "#include <stdio.h>\nextern char __executable_start;\n\
             __attribute__((noipa)) static void here(void) {{ printf(\"%td\", (char *)__builtin_return_address(0) - &__executable_start); }}\n\
             __attribute__((target_clones(\"default\", {targets}))) int f(void) {{ here(); return 0; }}\n\
             int main(void) {{ return f(); }}\n"
        );
        let dir = Scratch::new();
        build(toolchain, &dir, &source, "-s -fpie -pie -o a");
        for (emulated, name) in cpus
            .iter()
            .filter(|(cpu, _)| *cpu != "native" || toolchain.cpus().contains(cpu))
        {
            let ran: u64 = toolchain
                .program(&dir, "a", emulated)
                .succeeds()
                .parse()
                .unwrap();
            let report = audit(&dir, &format!("--cpu {name} a"));
            let marked: Vec<&Value> = list(&report["groups"][0]["versions"])
                .iter()
                .filter(|one| one["runs"] == true)
                .collect();
            let [start, size] =
                ["address", "bytes"].map(|field| marked[0][field].as_u64().unwrap());
            assert!(
                marked.len() == 1 && (start..start + size).contains(&ran),
                "{name}: {ran}: {report:#}"
            );
        }
    }
}
