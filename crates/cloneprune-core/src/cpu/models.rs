//! The x86-64 processors that `arch=` can name, with the numbers by which libgcc knows them.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use super::features::{Features, Table};
use crate::arch::Arch;

/// The name; libgcc's vendor, type and subtype; CPUID's family, and its models or ranges of them, in
/// hexadecimal; then an earlier processor or a level, and the features that it adds.
const MODELS: &str = "\
    core2            1  2  0  6 0f,17,1d                x86-64 ssse3 cmpxchg16b lahf_lm
    bonnell          1  1  0  6 1c,26                   core2 movbe
    corei7           1  3  0  6 none                    x86-64-v2
    nehalem          1  3  1  6 1a,1e,1f,2e             x86-64-v2
    westmere         1  3  2  6 25,2c,2f                nehalem pclmul
    sandybridge      1  3  3  6 2a,2d                   westmere avx
    ivybridge        1  3 12  6 3a,3e                   sandybridge f16c rdrnd fsgsbase
    haswell          1  3 13  6 3c,3f,45,46             ivybridge x86-64-v3
    broadwell        1  3 14  6 3d,47,4f,56             haswell adx rdseed prfchw
    skylake          1  3 15  6 4e,5e,8e,9e,a5,a6       broadwell aes clflushopt xsavec xsaves
    skylake-avx512   1  3 16  6 55                      skylake x86-64-v4 clwb
    cascadelake      1  3 21  6 55                      skylake-avx512 avx512vnni
    cooperlake       1  3 23  6 55                      cascadelake avx512bf16
    cannonlake       1  3 17  6 66                      skylake x86-64-v4 avx512vbmi avx512ifma sha
    icelake-client   1  3 18  6 7d,7e,9d                cannonlake avx512vbmi2 avx512vnni avx512bitalg avx512vpopcntdq gfni vaes vpclmulqdq rdpid
    rocketlake       1  3 27  6 a7                      icelake-client
    icelake-server   1  3 19  6 6a,6c                   icelake-client clwb wbnoinvd
    tigerlake        1  3 22  6 8c,8d                   icelake-client clwb movdiri movdir64b avx512vp2intersect
    sapphirerapids   1  3 24  6 8f,cf                   icelake-server avx512bf16 avx512fp16 avxvnni amx-tile amx-int8 amx-bf16 movdiri movdir64b
    graniterapids    1  3 30  6 ad                      sapphirerapids amx-fp16 prefetchi avx10.1
    graniterapids-d  1  3 31  6 ae                      graniterapids amx-complex
    diamondrapids    1  3 38 13 01                      graniterapids-d avx10.2 apxf amx-avx512 amx-fp8 amx-movrs movrs avxifma avxneconvert avxvnniint8 avxvnniint16 cmpccxadd sha512 sm3 sm4
    silvermont       1  6  0  6 37,4a,4c,4d,5a,5d,75    westmere movbe rdrnd prfchw
    goldmont         1 12  0  6 5c,5f                   silvermont aes sha rdseed xsave xsavec xsaves clflushopt fsgsbase
    goldmont-plus    1 13  0  6 7a                      goldmont rdpid
    tremont          1 14  0  6 86,96,9c                goldmont-plus gfni clwb movdiri movdir64b
    alderlake        1  3 25  6 97,9a,aa,ac,b7,ba,be,bf tremont x86-64-v3 adx avxvnni vaes vpclmulqdq
    sierraforest     1 17  0  6 af                      alderlake avxifma avxvnniint8 avxneconvert cmpccxadd
    grandridge       1 18  0  6 b6                      sierraforest
    arrowlake        1  3 32  6 b5,c5                   sierraforest
    arrowlake-s      1  3 33  6 bd,c6                   arrowlake avxvnniint16 sha512 sm3 sm4
    pantherlake      1  3 34  6 cc,d5                   arrowlake-s
    clearwaterforest 1 19  0  6 dd                      arrowlake-s usermsr prefetchi
    novalake         1  3 39 12 01,03                   pantherlake x86-64-v4 avx10.2 apxf movrs prefetchi
    knl              1  7  0  6 57                      broadwell avx512er avx512pf avx512cd
    knm              1 11  0  6 85                      knl avx5124vnniw avx5124fmaps avx512vpopcntdq
    amdfam10         2  4  0 10 00-ff                   x86-64 sse4a popcnt lzcnt cmpxchg16b lahf_lm abm prfchw
    barcelona        2  4  4 10 02                      amdfam10
    btver1           2  8  0 14 00-ff                   amdfam10 ssse3 xsave
    btver2           2  9  0 16 00-ff                   btver1 x86-64-v2 avx aes pclmul bmi f16c movbe
    bdver1           2  5  7 15 00-01,03-0f             amdfam10 x86-64-v2 xop aes pclmul lwp
    bdver2           2  5  8 15 02,10-2f                bdver1 fma bmi f16c tbm
    bdver3           2  5  9 15 30-4f                   bdver2 fsgsbase
    bdver4           2  5 10 15 50-ff                   bdver3 x86-64-v3 rdrnd
    znver1           2 10 11 17 00-2f                   btver2 x86-64-v3 adx sha clflushopt fsgsbase rdrnd rdseed xsavec xsaves
    znver2           2 10 20 17 20-ff                   znver1 clwb rdpid wbnoinvd
    znver3           2 15 26 19 00-0f,20-5f,b0-ff       znver2 vaes vpclmulqdq
    znver4           2 15 29 19 10-ff                   znver3 x86-64-v4 avx512vbmi avx512vbmi2 avx512ifma avx512vnni avx512bitalg avx512vpopcntdq avx512bf16 gfni avx512bf16
    znver5           2 20 36 1a 00-4f,60-7f,d0-d7,e8-ff znver4 avxvnni avx512vp2intersect movdiri movdir64b prefetchi
    znver6           2 20 40 1a 50-5f,80-cf,d8-e7       znver5 avx512fp16 avx512bmm avxifma avxneconvert avxvnniint8
    lujiazui         3 16 28  7 3b                      x86-64-v2 aes pclmul bmi bmi2 lzcnt movbe abm adx fsgsbase prfchw rdrnd rdseed xsave
    yongfeng         3 16 35  7 5b                      lujiazui x86-64-v3 sha
    shijidadao       3 16 37  7 6b-ff                   yongfeng
    c86-4g-m4        4 21 41 18 04                      znver1
    c86-4g-m6        4 21 42 18 06                      c86-4g-m4
    c86-4g-m7        4 21 43 18 07                      znver4 avxvnni avx512vp2intersect
    c86-4g-m8        4 21 44 18 08                      c86-4g-m7";

#[derive(Debug)]
pub(super) struct Model {
    pub name: &'static str,
    /// The vendor, type and subtype.
    pub numbers: [u32; 3],
    family: u32,
    models: Vec<RangeInclusive<u32>>,
    pub features: Features,
}

static ALL: LazyLock<Vec<Model>> = LazyLock::new(|| {
    let mut all = Vec::new();
    for line in MODELS.lines() {
        all.push(Model::parse(line, &all).expect("a well-formed line"));
    }
    all
});

impl Model {
    fn parse(line: &'static str, earlier: &[Self]) -> Option<Self> {
        let mut words = line.split_whitespace();
        let name = words.next()?;
        let mut number = |radix| u32::from_str_radix(words.next()?, radix).ok();
        let (numbers, family) = ([number(10)?, number(10)?, number(10)?], number(16)?);
        let models = words.next()?.split(',').filter(|range| *range != "none");
        let models = models.map(parse_range).collect::<Option<_>>()?;
        let features = words.try_fold(0, |all, word| {
            let base = earlier
                .iter()
                .find(|model| model.name == word)
                .map(|model| model.features);
            Some(all | base.or_else(|| Table::of(Arch::X86_64).all([word].into_iter()))?)
        })?;
        Some(Self {
            name,
            numbers,
            family,
            models,
            features,
        })
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        ALL.iter().find(|model| model.name == name)
    }

    /// The one that GCC tests for by comparing this field of its numbers with this value.
    pub fn tested_by(field: usize, value: u32) -> Option<&'static Self> {
        let is_tested = |model: &&Self| field == if model.numbers[2] == 0 { 1 } else { 2 };
        ALL.iter()
            .filter(is_tested)
            .find(|model| model.numbers[field] == value)
    }

    /// Where several share a family and model, the newest whose features the CPU has.
    pub fn detected(
        vendor: u32,
        family: u32,
        model: u32,
        features: Features,
    ) -> Option<&'static Self> {
        let mut fitting = ALL.iter().filter(|one| {
            (one.numbers[0], one.family) == (vendor, family)
                && one.models.iter().any(|range| range.contains(&model))
        });
        let oldest = fitting.next()?;
        // A virtual machine may hide features, so only those that tell these models apart count.
        let newest = fitting.rfind(|one| one.features & !oldest.features & !features == 0);
        newest.or(Some(oldest))
    }
}

/// `55` or `10-2f`.
fn parse_range(text: &str) -> Option<RangeInclusive<u32>> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let number = |digits| u32::from_str_radix(digits, 16).ok();
    Some(number(first)?..=number(last)?)
}
