//! Questions about libgcc's description of the CPU.

/// One of libgcc's variables.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum CpuData {
    /// The vendor, type and subtype of an x86 CPU, then its first 32 features.
    X86Model,
    /// The rest of its features.
    X86Features,
    Aarch64Features,
}

impl CpuData {
    pub const ALL: [Self; 3] = [Self::X86Model, Self::X86Features, Self::Aarch64Features];

    pub fn symbol(self) -> &'static str {
        match self {
            Self::X86Model => "__cpu_model",
            Self::X86Features => "__cpu_features2",
            Self::Aarch64Features => "__aarch64_cpu_features",
        }
    }

    pub fn word_bytes(self) -> u8 {
        match self {
            Self::X86Model | Self::X86Features => 4,
            Self::Aarch64Features => 8,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Word {
    pub data: CpuData,
    /// In bytes; a multiple of the word's size.
    pub offset: u8,
}

impl Word {
    /// Whether it holds a number that names a kind of CPU, rather than a bit for each feature.
    pub fn is_model(self) -> bool {
        self.data == CpuData::X86Model && self.offset < 12
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Test {
    /// The word equals the value.
    Model { word: Word, value: u32 },
    /// The word has the bit set.
    Feature { word: Word, bit: u8 },
}

impl Test {
    pub fn word(self) -> Word {
        let (Self::Model { word, .. } | Self::Feature { word, .. }) = self;
        word
    }

    pub fn passes(self, cpu: &impl Fn(Word) -> u64) -> bool {
        match self {
            Self::Model { word, value } => cpu(word) == u64::from(value),
            Self::Feature { word, bit } => cpu(word) >> bit & 1 == 1,
        }
    }

    fn excludes(self, other: Self) -> bool {
        matches!((self, other), (Self::Model { word: ours, .. }, Self::Model { word: theirs, .. })
            if ours == theirs && self != other)
    }
}

/// Tests that must all pass, and that some CPU can pass.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Condition(Vec<Test>);

impl From<Test> for Condition {
    fn from(test: Test) -> Self {
        Self(vec![test])
    }
}

impl Condition {
    /// Sorted, without repeats.
    pub fn tests(&self) -> &[Test] {
        &self.0
    }

    /// Each word that must have bits set, with those bits.
    pub fn feature_masks(&self) -> Vec<(Word, u64)> {
        let mut masks: Vec<(Word, u64)> = Vec::new();
        for test in &self.0 {
            let Test::Feature { word, bit } = *test else {
                continue;
            };
            match masks.last_mut() {
                Some((last, mask)) if *last == word => *mask |= 1 << bit,
                _ => masks.push((word, 1 << bit)),
            }
        }
        masks
    }

    pub fn passes(&self, cpu: &impl Fn(Word) -> u64) -> bool {
        self.0.iter().all(|test| test.passes(cpu))
    }

    /// `None` when no CPU passes both.
    pub(super) fn and(&self, other: &Self) -> Option<Self> {
        let excluded = |test: &Test| other.0.iter().any(|theirs| test.excludes(*theirs));
        if self.0.iter().any(excluded) {
            return None;
        }
        let mut tests = [&self.0[..], &other.0].concat();
        tests.sort_unstable();
        tests.dedup();
        Some(Self(tests))
    }

    pub(super) fn implies(&self, other: &Self) -> bool {
        other.0.iter().all(|test| self.0.contains(test))
    }

    pub(super) fn without(&self, test: Test) -> Self {
        Self(self.0.iter().copied().filter(|t| *t != test).collect())
    }
}
