//! SSE, AVX and AVX-512 instructions. A legacy instruction's destination is its first source, so both
//! spellings of an operation come out with the same inputs.

use cloneprune_core::machine::{Nature, Operation, Span, Step};
use iced_x86::{CpuidFeature as F, Register};

use super::Lifter;
use super::flags::{EQUAL, PARITY};

fn starts_with_any(name: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| name.starts_with(prefix))
}

/// The name that the spellings of a bitwise operation share.
fn bitwise(name: &str) -> Option<&'static str> {
    let stem = match name.strip_prefix('p') {
        Some(integer) if matches!(integer, "and" | "andn" | "or" | "xor") => integer,
        Some(integer) => integer.strip_suffix(['d', 'q'])?,
        None => name.strip_suffix("ps").or(name.strip_suffix("pd"))?,
    };
    ["pand", "pandn", "por", "pxor"]
        .into_iter()
        .find(|shared| shared[1..] == *stem)
}

/// Floating-point minimum and maximum are missing on purpose: they return their second operand for a NaN.
fn commutes(name: &str) -> bool {
    matches!(
        name,
        "addps"
            | "addpd"
            | "addss"
            | "addsd"
            | "mulps"
            | "mulpd"
            | "mulss"
            | "mulsd"
            | "pmaddwd"
            | "psadbw"
    ) || (starts_with_any(name, &["padd", "pmul", "pavg", "pcmpeq", "pmin", "pmax"])
        && name != "pmultishiftqb")
}

fn nature(name: &str) -> Nature {
    let moves_bits = [
        "p",
        "k",
        "mov",
        "shuf",
        "unpck",
        "blend",
        "insert",
        "extract",
        "broadcast",
        "align",
        "and",
        "or",
        "xor",
        "aes",
    ];
    if starts_with_any(name, &moves_bits) {
        Nature::Pure
    } else {
        Nature::Float
    }
}

/// The bytes of the one element that a name such as `addsd` speaks of.
fn scalar_size(name: &str) -> Option<usize> {
    [("ss", 4), ("sd", 8)]
        .into_iter()
        .find(|(suffix, _)| name.ends_with(suffix))
        .map(|(_, size)| size)
}

impl Lifter<'_> {
    /// Whether it is a function of its operands alone.
    fn is_plain_vector(&self) -> bool {
        let known = self.instruction.cpuid_features().iter().all(|feature| {
            matches!(
                feature,
                F::SSE
                    | F::SSE2
                    | F::SSE3
                    | F::SSSE3
                    | F::SSE4_1
                    | F::SSE4_2
                    | F::AVX
                    | F::AVX2
                    | F::FMA
                    | F::F16C
                    | F::AES
                    | F::PCLMULQDQ
                    | F::GFNI
                    | F::AVX_VNNI
                    | F::AVX512F
                    | F::AVX512VL
                    | F::AVX512BW
                    | F::AVX512DQ
                    | F::AVX512CD
                    | F::AVX512_VBMI
                    | F::AVX512_VBMI2
                    | F::AVX512_VNNI
                    | F::AVX512_IFMA
                    | F::AVX512_BITALG
                    | F::AVX512_VPOPCNTDQ
            )
        });
        let masks_memory =
            self.instruction.op_mask() != Register::None && self.has_memory_operand();
        let odd = [
            "pcmpestr",
            "pcmpistr",
            "maskmov",
            "pmaskmov",
            "compress",
            "pcompress",
            "expand",
            "pexpand",
        ];
        known && !masks_memory && !self.instruction.is_vsib() && !starts_with_any(self.name, &odd)
    }

    pub fn vector(&mut self) -> Option<()> {
        self.work.narrow_vectors |= self.is_legacy();
        if !self.is_plain_vector() {
            return None;
        }
        let name = self.name;
        if self.modifiers() != 0 {
            return self.computation(name, false, nature(name), 64);
        }
        let last = self.instruction.op_count().saturating_sub(1);
        let same_sources = last > 0
            && self.register(last).is_some()
            && self.register(last) == self.register(last - 1);
        let gives_zero = matches!(bitwise(name), Some("pxor" | "pandn"))
            || starts_with_any(name, &["psub", "pcmpgt", "kxor"]);
        match name {
            "zeroupper" => {
                (0..16).for_each(|number| self.work.clear(Span::vector(number).above(16)));
                Some(())
            }
            _ if same_sources && gives_zero => {
                let zero = self.work.constant(self.size(0)?, 0);
                self.write(0, zero)
            }
            _ if same_sources
                && name.starts_with("pcmpeq")
                && self.register(0)?.is_vector_register() =>
            {
                let ones = self.work.temporary(self.size(0)?);
                self.work
                    .compute(ones, Operation::new("all ones", 0), &[], Nature::Incidental);
                self.write(0, ones)
            }
            _ if starts_with_any(name, &["movap", "movup", "movdqa", "movdqu", "lddqu"]) => {
                let value = self.read(1)?;
                self.write(0, value)
            }
            "movd" => self.move_element(4),
            "movq" => self.move_element(8),
            "movss" | "movsd" if self.has_memory_operand() => self.move_element(scalar_size(name)?),
            "movss" | "movsd" => {
                let element = self.read(last)?.low(scalar_size(name)?);
                self.merge(last - 1, element)
            }
            "comiss" | "comisd" | "ucomiss" | "ucomisd" => self.compare_scalars(),
            "cvtss2si" | "cvttss2si" | "cvtss2usi" | "cvttss2usi" => {
                self.computation(name, false, Nature::Float, 4)
            }
            "cvtsd2si" | "cvttsd2si" | "cvtsd2usi" | "cvttsd2usi" => {
                self.computation(name, false, Nature::Float, 8)
            }
            _ if starts_with_any(name, &["fmadd", "fmsub", "fnmadd", "fnmsub"]) => self.fused(),
            _ if bitwise(name).is_some() => self.by_lanes(bitwise(name)?),
            _ if scalar_size(name).is_some()
                && starts_with_any(name, &["add", "sub", "mul", "div", "min", "max", "cmp"]) =>
            {
                self.scalar(true)
            }
            "sqrtss" | "sqrtsd" | "rcpss" | "rsqrtss" | "roundss" | "roundsd" | "cvtss2sd"
            | "cvtsd2ss" | "cvtsi2ss" | "cvtsi2sd" | "cvtusi2ss" | "cvtusi2sd" => {
                self.scalar(false)
            }
            _ => {
                let widens = [
                    "unpckl", "punpckl", "movlhps", "movddup", "cvtps2pd", "cvtdq2pd", "pmovzx",
                    "pmovsx",
                ];
                let bytes = match name {
                    "broadcastss" | "pbroadcastd" => 4,
                    "broadcastsd" | "pbroadcastq" => 8,
                    _ if starts_with_any(name, &widens) && self.size(0) == Some(16) => 8,
                    _ => 64,
                };
                self.computation(name, commutes(name), nature(name), bytes)
            }
        }
    }

    /// Moves the lowest element, and fills the rest of a vector destination with zeros.
    fn move_element(&mut self, bytes: usize) -> Option<()> {
        let (element, to) = (
            self.read(1)?.low(bytes),
            self.work.constant(self.size(0)?, 0),
        );
        self.work.copy(to.low(bytes), element);
        self.write(0, to)
    }

    /// Writes the lowest element, with the others taken from an operand.
    fn merge(&mut self, others: u32, element: Span) -> Option<()> {
        let (others, to) = (self.read(others)?, self.work.temporary(16));
        self.work.copy(to, others);
        self.work.copy(to.low(element.bytes()), element);
        self.write(0, to)
    }

    fn scalar(&mut self, binary: bool) -> Option<()> {
        if !self.register(0)?.is_vector_register() {
            return self.computation(self.name, false, Nature::Float, scalar_size(self.name)?);
        }
        let size = scalar_size(self.name)?;
        let read = match self.name {
            "cvtss2sd" => 4,
            name if name.starts_with("cvt") => 8,
            _ => size,
        };
        let first = u32::from(!self.is_legacy());
        let operands = first + u32::from(!binary)..self.instruction.op_count();
        let inputs = operands
            .map(|operand| Some(self.read(operand)?.low(read)))
            .collect::<Option<_>>()?;
        let operation = Operation::new(self.name, 0);
        let commutes = commutes(self.name);
        let element = self.work.produce(size, |to| Step::Compute {
            to,
            operation,
            inputs,
            commutes,
            nature: Nature::Float,
        });
        self.merge(first, element)
    }

    fn compare_scalars(&mut self) -> Option<()> {
        let size = scalar_size(self.name)?;
        let operands = [self.read(0)?.low(size), self.read(1)?.low(size)];
        self.work.compute(
            Span::FLAGS,
            Operation::new(self.name, 0),
            &operands,
            Nature::Incidental,
        );
        // Whether they are equal or unordered, and what the comparison raises, does not depend on their order.
        self.work.commute(
            EQUAL,
            Operation::new(self.name, 1),
            &operands,
            Nature::Float,
        );
        self.work.commute(
            PARITY,
            Operation::new(self.name, 2),
            &operands,
            Nature::Float,
        );
        Some(())
    }

    /// Piece by piece, since scalar code leaves anything at all in the upper lanes.
    fn by_lanes(&mut self, name: &'static str) -> Option<()> {
        let first = u32::from(!self.is_legacy());
        let sources = [self.read(first)?, self.read(first + 1)?];
        let result = self.work.temporary(self.size(0)?);
        for bytes in [4, 8, 16, 32, 64]
            .into_iter()
            .filter(|bytes| *bytes <= result.bytes())
        {
            let lane = |span: Span| {
                if bytes == 4 {
                    span.low(4)
                } else {
                    span.low(bytes).above(bytes / 2)
                }
            };
            let (operation, inputs) = (
                Operation::new(name, bytes as u64),
                sources.map(lane).to_vec(),
            );
            self.work.push(Step::Compute {
                to: lane(result),
                operation,
                inputs,
                commutes: name != "pandn",
                nature: Nature::Pure,
            });
        }
        self.write(0, result)
    }

    /// The digits of `fmadd213sd` only say which operands are the factors.
    fn fused(&mut self) -> Option<()> {
        let (stem, rest) = self
            .name
            .split_at(self.name.find(|letter: char| letter.is_ascii_digit())?);
        let (order, format) = rest.split_at_checked(3)?;
        let scalar = scalar_size(format);
        let size = scalar.or(self.size(0))?;
        let operands = order
            .bytes()
            .map(|digit| Some(self.read(u32::from(digit - b'1'))?.low(size)));
        let inputs: Vec<_> = operands.collect::<Option<_>>()?;
        let result = self.work.temporary(size);
        let detail = format.bytes().fold(size as u64, |detail, letter| {
            detail << 8 | u64::from(letter)
        });
        self.work
            .commute(result, Operation::new(stem, detail), &inputs, Nature::Float);
        if scalar.is_some() {
            self.merge(0, result)
        } else {
            self.write(0, result)
        }
    }
}
