//! The features that libgcc detects. A feature's place in its list is its bit's number, which is part of
//! libgcc's ABI, so the lists only grow. A `-` marks a number that names nothing.

use std::sync::LazyLock;

use crate::arch::Arch;

/// A set of one architecture's features, by number.
pub(super) type Features = u128;

const X86_64: &str = "\
    cmov mmx popcnt sse sse2 sse3 ssse3 sse4.1 sse4.2 avx avx2 sse4a fma4 xop fma avx512f \
    bmi bmi2 aes pclmul avx512vl avx512bw avx512dq avx512cd avx512er avx512pf avx512vbmi avx512ifma \
    avx5124vnniw avx5124fmaps avx512vpopcntdq avx512vbmi2 \
    gfni vpclmulqdq avx512vnni avx512bitalg avx512bf16 avx512vp2intersect 3dnow 3dnowp adx abm cldemote \
    clflushopt clwb clzero cmpxchg16b cmpxchg8b enqcmd f16c fsgsbase fxsave hle ibt lahf_lm lm lwp lzcnt \
    movbe movdir64b movdiri mwaitx osxsave pconfig \
    pku prefetchwt1 prfchw ptwrite rdpid rdrnd rdseed rtm serialize sgx sha shstk tbm tsxldtrk vaes waitpkg \
    wbnoinvd xsave xsavec xsaveopt xsaves amx-tile amx-int8 amx-bf16 uintr hreset kl aeskle widekl avxvnni \
    avx512fp16 x86-64 \
    x86-64-v2 x86-64-v3 x86-64-v4 avxifma avxvnniint8 avxneconvert cmpccxadd amx-fp16 prefetchi raoint \
    amx-complex avxvnniint16 sm3 sha512 sm4 apxf usermsr - avx10.1 - avx10.2 amx-avx512 amx-tf32 - amx-fp8 \
    movrs amx-movrs avx512bmm";

const AARCH64: &str = "\
    rng flagm flagm2 fp16fml dotprod sm4 rdm lse fp simd crc cssc sha2 sha3 aes pmull \
    fp16 dit dpb dpb2 jscvt fcma rcpc rcpc2 frintts dgh i8mm bf16 ebf16 rpres sve sve-bf16 \
    sve-ebf16 sve-i8mm f32mm f64mm sve2 sve2-aes sve2-pmull128 sve2-bitperm sve2-sha3 sve2-sm4 sme memtag \
    memtag2 memtag3 sb predres ssbs ssbs2 bti ls64 ls64_v ls64_accdata wfxt sme-f64f64 sme-i16i64 sme2 rcpc3 mops";

/// Each feature, then those that every CPU with it has. A line may rest only on the lines above it.
const X86_64_IMPLIED: &str = "\
    x86-64 cmov mmx sse sse2 cmpxchg8b fxsave lm
    ssse3 sse3
    sse4.1 ssse3
    sse4.2 sse4.1 popcnt
    sse4a sse3
    avx sse4.2 xsave osxsave
    avx2 avx
    fma avx
    f16c avx
    fma4 avx sse4a
    xop fma4
    avx512f avx2
    avx512vl avx512f
    avx512bw avx512f
    avx512dq avx512f
    avx512cd avx512f
    avx512er avx512f
    avx512pf avx512f
    avx512ifma avx512f
    avx512vnni avx512f
    avx512vpopcntdq avx512f
    avx512vbmi avx512bw
    avx512vbmi2 avx512bw
    avx512bitalg avx512bw
    avx512bf16 avx512bw
    avx512fp16 avx512bw
    x86-64-v2 x86-64 sse4.2 cmpxchg16b lahf_lm
    x86-64-v3 x86-64-v2 avx2 bmi bmi2 f16c fma lzcnt movbe
    x86-64-v4 x86-64-v3 avx512vl avx512bw avx512dq avx512cd
    avx10.1 avx512vl avx512dq avx512cd avx512vbmi avx512vbmi2 avx512ifma avx512vnni avx512bf16 avx512bitalg avx512vpopcntdq avx512fp16
    avx10.2 avx10.1";

const AARCH64_IMPLIED: &str = "\
    simd fp
    flagm2 flagm
    fp16 fp
    fp16fml fp16 simd
    dotprod simd
    rdm simd
    sm4 simd
    sha2 simd
    sha3 sha2
    aes simd
    i8mm simd
    bf16 simd
    rcpc2 rcpc
    rcpc3 rcpc2
    sve simd fp16 fcma
    f32mm sve
    f64mm sve
    sve2 sve
    sve2-aes sve2 aes
    sve2-bitperm sve2
    sve2-sha3 sve2 sha3
    sve2-sm4 sve2 sm4
    sme bf16 fp16
    sme2 sme
    sme-f64f64 sme
    sme-i16i64 sme";

/// Linux's names, where they differ from GCC's in more than punctuation.
const KERNEL_NAMES: [(&str, &str); 33] = [
    ("pni", "sse3"),
    ("bmi1", "bmi"),
    ("pclmulqdq", "pclmul"),
    ("cx16", "cmpxchg16b"),
    ("cx8", "cmpxchg8b"),
    ("fxsr", "fxsave"),
    ("abm", "lzcnt"),
    ("xsave", "osxsave"),
    ("sha_ni", "sha"),
    ("rdrand", "rdrnd"),
    ("3dnowprefetch", "prfchw"),
    ("asimd", "simd"),
    ("asimddp", "dotprod"),
    ("asimdrdm", "rdm"),
    ("asimdfhm", "fp16fml"),
    ("fphp", "fp16"),
    ("atomics", "lse"),
    ("crc32", "crc"),
    ("lrcpc", "rcpc"),
    ("ilrcpc", "rcpc2"),
    ("lrcpc3", "rcpc3"),
    ("dcpop", "dpb"),
    ("dcpodp", "dpb2"),
    ("mte", "memtag2"),
    ("ssbs", "ssbs2"),
    ("svepmull", "sve2-pmull128"),
    ("frint", "frintts"),
    ("svef32mm", "f32mm"),
    ("svef64mm", "f64mm"),
    ("sveaes", "sve2-aes"),
    ("svebitperm", "sve2-bitperm"),
    ("svesha3", "sve2-sha3"),
    ("svesm4", "sve2-sm4"),
];

pub(super) struct Table {
    pub names: Vec<&'static str>,
    /// By number: the feature itself and all that it implies.
    implied: Vec<Features>,
}

impl Table {
    pub fn of(arch: Arch) -> &'static Self {
        static X86: LazyLock<Table> = LazyLock::new(|| Table::new(X86_64, X86_64_IMPLIED));
        static ARM: LazyLock<Table> = LazyLock::new(|| Table::new(AARCH64, AARCH64_IMPLIED));
        match arch {
            Arch::X86_64 => &X86,
            Arch::Aarch64 => &ARM,
        }
    }

    fn new(names: &'static str, implications: &str) -> Self {
        let names: Vec<_> = names.split_whitespace().collect();
        let implied = (0..names.len()).map(|number| 1 << number).collect();
        let mut table = Self { names, implied };
        for line in implications.lines() {
            let words = line.split_whitespace();
            let first = words.clone().next().and_then(|name| table.number(name));
            table.implied[first.expect("a listed feature")] =
                table.all(words).expect("listed features");
        }
        table
    }

    pub fn number(&self, name: &str) -> Option<usize> {
        self.names
            .iter()
            .position(|known| *known == name && name != "-")
    }

    pub fn implied(&self, number: usize) -> Features {
        self.implied[number]
    }

    /// These features and all that they imply. `None` if one is unknown.
    pub fn all<'a>(&self, mut names: impl Iterator<Item = &'a str>) -> Option<Features> {
        names.try_fold(0, |all, name| Some(all | self.implied[self.number(name)?]))
    }

    /// The features among the words of a line of `/proc/cpuinfo`.
    pub fn reported(&self, line: &str) -> Features {
        let letters = |name: &str| name.replace(['_', '.', '-'], "");
        let mut features = 0;
        for word in line.split_whitespace() {
            let renamed = KERNEL_NAMES.iter().find(|(kernel, _)| *kernel == word);
            let spelled = self
                .names
                .iter()
                .position(|name| letters(name) == letters(word));
            for number in spelled
                .into_iter()
                .chain(renamed.and_then(|(_, name)| self.number(name)))
            {
                features |= 1 << number;
            }
        }
        features
    }
}
