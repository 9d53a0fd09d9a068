//! CPUs and targets by name: what a resolver's condition asks for, and how a CPU answers it.

mod features;
mod models;

use std::fmt;
use std::str::FromStr;

use crate::arch::{Arch, IsaBits};
use crate::auto::Level;
use crate::dispatch::{Condition, CpuData, Test, Word};
use features::{Features, Table};
use models::Model;

/// The number of the feature in a word's lowest bit.
fn first_feature(word: Word) -> u32 {
    let bits = 8 * u32::from(word.offset);
    match word.data {
        // Behind the vendor, type and subtype.
        CpuData::X86Model => bits.saturating_sub(96),
        CpuData::X86Features => bits + 32,
        CpuData::Aarch64Features => bits,
    }
}

fn level_features(level: Level) -> Features {
    Table::of(level.arch())
        .all([level.name()].into_iter())
        .expect("a listed feature")
}

/// The lowest level whose CPUs all have these features.
pub(crate) fn lowest_level_with(arch: Arch, names: &[&str]) -> Option<Level> {
    let wanted = Table::of(arch).all(names.iter().copied())?;
    let mut levels = Level::ALL.into_iter().filter(|level| level.arch() == arch);
    levels.find(|level| wanted & !level_features(*level) == 0)
}

/// What a version was compiled for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    /// As an attribute spells it.
    pub name: String,
    features: Features,
}

impl Target {
    pub fn default_version() -> Self {
        Self {
            name: "default".to_owned(),
            features: 0,
        }
    }

    pub fn of_level(level: Level) -> Self {
        Self {
            name: level.name().to_owned(),
            features: level_features(level),
        }
    }

    /// `None` if it tests a number that is not known.
    pub fn of_condition(arch: Arch, condition: &Condition) -> Option<Self> {
        let table = Table::of(arch);
        let (mut names, mut features, mut tested) = (Vec::new(), 0, Vec::new());
        for test in condition.tests() {
            match *test {
                Test::Model { word, value } => {
                    let model = Model::tested_by(usize::from(word.offset / 4), value)?;
                    names.push(format!("arch={}", model.name));
                    features |= model.features;
                }
                Test::Feature { word, bit } => {
                    let number = (first_feature(word) + u32::from(bit)) as usize;
                    table.names.get(number).filter(|name| **name != "-")?;
                    tested.push(number);
                }
            }
        }
        for &number in &tested {
            features |= table.implied(number);
            let implies =
                |other: &usize| *other != number && table.implied(*other) >> number & 1 == 1;
            match table.names[number] {
                // On AArch64, GCC tests what the target implies as well.
                _ if arch == Arch::Aarch64 && tested.iter().any(implies) => {}
                level if level.starts_with("x86-64") => names.push(format!("arch={level}")),
                name => names.push(name.to_owned()),
            }
        }
        let name = names.join(if arch == Arch::X86_64 { "," } else { "+" });
        Some(Self { name, features })
    }

    /// Takes the processor that a version's symbol names. GCC tests for a few by the numbers of others, such as
    /// for `nehalem` by that of `corei7`.
    pub fn respell_as(&mut self, symbol: &str) {
        let suffix = symbol
            .rsplit_once(".arch_")
            .filter(|_| self.name.starts_with("arch="));
        if let Some(model) = suffix.and_then(|(_, name)| Model::named(&name.replace('_', "-"))) {
            (self.name, self.features) = (format!("arch={}", model.name), model.features);
        }
    }

    /// Unknown for the default, which has whatever the command line gave it.
    pub fn isa(&self) -> IsaBits {
        if self.features == 0 {
            return IsaBits::default();
        }
        IsaBits(vec![self.features as u64, (self.features >> 64) as u64])
    }
}

#[derive(Clone, Debug)]
pub struct Cpu {
    arch: Arch,
    /// libgcc's vendor, type and subtype.
    numbers: [u32; 3],
    features: Features,
}

impl Cpu {
    /// From the text of Linux's `/proc/cpuinfo`.
    pub fn of_cpuinfo(text: &str) -> Option<Self> {
        let field = |name: &str| {
            let mut fields = text.lines().filter_map(|line| line.split_once(':'));
            fields
                .find(|(key, _)| key.trim() == name)
                .map(|(_, value)| value.trim())
        };
        if let Some(line) = field("Features") {
            let features = Table::of(Arch::Aarch64).reported(line);
            return Some(Self {
                arch: Arch::Aarch64,
                numbers: [0; 3],
                features,
            });
        }
        let table = Table::of(Arch::X86_64);
        let mut features = table.reported(field("flags")?);
        for level in ["x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4"] {
            let number = table.number(level)?;
            if table.implied(number) & !features == 1 << number {
                features |= 1 << number;
            }
        }
        let vendor = match field("vendor_id")? {
            "GenuineIntel" => 1,
            "AuthenticAMD" => 2,
            "CentaurHauls" | "Shanghai" => 3,
            "HygonGenuine" => 4,
            _ => 0,
        };
        let number = |name| field(name)?.parse().ok();
        let model = Model::detected(vendor, number("cpu family")?, number("model")?, features);
        let numbers = model.map_or([vendor, 0, 0], |model| model.numbers);
        Some(Self {
            arch: Arch::X86_64,
            numbers,
            features,
        })
    }

    pub fn arch(&self) -> Arch {
        self.arch
    }

    /// What libgcc would put in a word of its data.
    pub fn word(&self, word: Word) -> u64 {
        if word.is_model() {
            return self.numbers[usize::from(word.offset / 4)].into();
        }
        self.features.checked_shr(first_feature(word)).unwrap_or(0) as u64
    }

    pub fn has_level(&self, level: Level) -> bool {
        let number = Table::of(self.arch).number(level.name());
        number.is_some_and(|number| self.features >> number & 1 == 1)
    }

    fn parse(arch: Arch, first: &str, more: &[&str]) -> Option<Self> {
        let table = Table::of(arch);
        let model = Model::named(first).filter(|_| arch == Arch::X86_64);
        let baseline = if arch == Arch::X86_64 {
            "x86-64"
        } else {
            "simd"
        };
        let is_feature =
            model.is_none() && !(arch == Arch::Aarch64 && matches!(first, "armv8-a" | "aarch64"));
        let names = [baseline]
            .into_iter()
            .chain(is_feature.then_some(first))
            .chain(more.iter().copied());
        Some(Self {
            arch,
            numbers: model.map_or([0; 3], |model| model.numbers),
            features: table.all(names)? | model.map_or(0, |model| model.features),
        })
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct UnknownCpu(String);

impl fmt::Display for UnknownCpu {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(
            out,
            "`{}` is not a CPU; give native, a level (x86-64, x86-64-v3, armv8-a, sve2), a processor \
             (haswell, znver3), or one of those with features (x86-64-v2+avx, sve+dotprod)",
            self.0
        )
    }
}

impl std::error::Error for UnknownCpu {}

/// A level, a processor or a feature, then any further features after `+`.
impl FromStr for Cpu {
    type Err = UnknownCpu;

    fn from_str(text: &str) -> Result<Self, UnknownCpu> {
        let spelling = text.trim().to_ascii_lowercase().replace("x86_64", "x86-64");
        let words: Vec<&str> = spelling
            .trim_start_matches("arch=")
            .split(['+', ','])
            .collect();
        let first = words[0]
            .parse()
            .map_or(words[0], |level: Level| level.name());
        [Arch::X86_64, Arch::Aarch64]
            .into_iter()
            .find_map(|arch| Self::parse(arch, first, &words[1..]))
            .ok_or_else(|| UnknownCpu(text.to_owned()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn subtype(cpu: &Cpu) -> u64 {
        cpu.word(Word {
            data: CpuData::X86Model,
            offset: 8,
        })
    }

    #[test]
    fn a_cpu_has_the_levels_below_its_own() {
        for (name, levels) in [
            ("x86-64", &[][..]),
            ("v3", &[Level::V2, Level::V3]),
            ("arch=haswell", &[Level::V2, Level::V3]),
            ("znver4", &[Level::V2, Level::V3, Level::V4]),
            ("armv8-a+dotprod", &[]),
            ("sve2", &[Level::Sve, Level::Sve2]),
        ] {
            let cpu: Cpu = name.parse().unwrap();
            let has: Vec<_> = Level::ALL
                .into_iter()
                .filter(|level| cpu.has_level(*level))
                .collect();
            assert_eq!(has, levels, "{name}");
        }
        for name in ["", "-", "haswell+sve", "pentium9"] {
            assert!(name.parse::<Cpu>().is_err(), "{name}");
        }
    }

    #[test]
    fn features_tell_processors_of_one_model_apart() {
        let cpu = |more: &str| {
            let text = format!(
                "vendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 85\nmodel name\t: Xeon\n\
                 flags\t\t: cmov mmx sse sse2 cx8 fxsr lm pni ssse3 sse4_1 sse4_2 popcnt cx16 lahf_lm {more}\n"
            );
            Cpu::of_cpuinfo(&text).unwrap()
        };
        assert_eq!(
            subtype(&cpu("")),
            subtype(&"skylake-avx512".parse().unwrap())
        );
        assert_eq!(
            subtype(&cpu("avx512_vnni")),
            subtype(&"cascadelake".parse().unwrap())
        );
        assert!(cpu("").has_level(Level::V2) && !cpu("").has_level(Level::V3));
    }

    /// As in a virtual machine that hides the processor's newer features.
    #[test]
    fn a_model_number_that_libgcc_knows_outweighs_the_features() {
        for (vendor, family, model, name) in [
            ("AuthenticAMD", 0x17, 0x31, "znver2"),
            ("AuthenticAMD", 0x19, 0x21, "znver3"),
            ("AuthenticAMD", 0x19, 0x11, "znver4"),
            ("AuthenticAMD", 0x1a, 0x50, "znver6"),
            ("HygonGenuine", 0x18, 0x07, "c86-4g-m7"),
        ] {
            let text =
                format!("vendor_id: {vendor}\ncpu family: {family}\nmodel: {model}\nflags: sse2\n");
            let cpu = Cpu::of_cpuinfo(&text).unwrap();
            assert_eq!(subtype(&cpu), subtype(&name.parse().unwrap()), "{name}");
        }
    }
}
