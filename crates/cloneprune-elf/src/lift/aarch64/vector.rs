//! Scalar floating point, by encoding class, and Advanced SIMD, by the operands that disarm64 lists.

use cloneprune_core::machine::{Nature, Operation, Span, Step};
use disarm64::InsnOpcode;
use disarm64_defn::{InsnFeatureSet, InsnOperandKind as Kind};

use super::{Lifter, RA, RD, RM, RN};

/// Mnemonics that leave nothing of their destination's old value. For any other it counts as an input.
const OVERWRITING: &str = "abs add addp addv and bic cls clz cmeq cmge cmgt cmhi cmhs cmle cmlt cmtst cnt dup eor ext \
    fabd fabs fadd faddp fcmeq fcmge fcmgt fcmle fcmlt fcvtl fcvtl2 fcvtn fcvtzs fcvtzu fdiv fmax fmaxnm fmin fminnm fmov \
    fmul fneg fsqrt fsub movi mul mvni neg not orn orr rev16 rev32 rev64 saddl saddl2 saddlp saddlv saddw saddw2 scvtf shl \
    shrn smax smaxv smin sminv smull smull2 sshl sshll sshll2 sshr ssubl ssubl2 ssubw ssubw2 sub trn1 trn2 uaddl uaddl2 \
    uaddlp uaddlv uaddw uaddw2 ucvtf umax umaxp umaxv umin uminp uminv umull umull2 ushl ushll ushll2 ushr usubl usubl2 \
    usubw usubw2 uzp1 uzp2 xtn zip1 zip2";

const COMMUTING: &str = "add and cmeq eor fadd fmla fmls fmul mla mls mul orr saddl saddl2 smlal smlal2 smull smull2 \
    uaddl uaddl2 umlal umlal2 umull umull2";

fn is_among(names: &str, name: &str) -> bool {
    names.split(' ').any(|listed| listed == name)
}

impl Lifter<'_> {
    pub fn vector(&mut self) -> Option<()> {
        let definition = disarm64::decoder::decode(self.word)?.definition();
        match definition.feature_set {
            InsnFeatureSet::FP => self.float(definition.mnemonic),
            InsnFeatureSet::SIMD | InsnFeatureSet::DOTPROD | InsnFeatureSet::RDMA => {
                self.simd(definition)
            }
            _ => None,
        }
    }

    fn float(&mut self, name: &'static str) -> Option<()> {
        let size = *[4, 8].get(self.bits(22, 2) as usize)?;
        let [first, second, third] =
            [RN, RM, RA].map(|field| self.vector_register(field).low(size));
        let result = match (self.bit(24), self.bit(21), self.bits(10, 6)) {
            (true, ..) => self.compute(
                size,
                self.operation(name, &[RD, RN, RM, RA]),
                &[first, second, third],
                true,
                Nature::Float,
            ),
            (false, false, _) | (false, true, 0) => return self.convert(name, size),
            (.., low) if low & 0b11 == 0b11 => {
                let condition = self.condition(12)?;
                self.work.produce(size, |to| Step::Select {
                    to,
                    condition,
                    choices: [first, second],
                })
            }
            (.., low) if low & 0b11 == 0b10 => {
                let commutes = matches!(name, "fadd" | "fmul" | "fnmul");
                self.compute(
                    size,
                    self.operation(name, &[RD, RN, RM]),
                    &[first, second],
                    commutes,
                    Nature::Float,
                )
            }
            (.., low) if low & 0b111 == 0b100 => self.compute(
                size,
                self.operation(name, &[RD]),
                &[],
                false,
                Nature::Incidental,
            ),
            (.., 0b00_1000) => {
                let second = if self.bit(3) {
                    self.work.constant(size, 0)
                } else {
                    second
                };
                self.work.compute(
                    Span::FLAGS,
                    Operation::new(name, 0),
                    &[first, second],
                    Nature::Float,
                );
                return Some(());
            }
            (.., low) if low & 0b1_1111 == 0b1_0000 => match name {
                "fmov" => first,
                "fcvt" => {
                    let bytes = *[4, 8].get(self.bits(15, 2) as usize)?;
                    self.compute(
                        bytes,
                        self.operation(name, &[RD, RN]),
                        &[first],
                        false,
                        Nature::Float,
                    )
                }
                _ => self.compute(
                    size,
                    self.operation(name, &[RD, RN]),
                    &[first],
                    false,
                    Nature::Float,
                ),
            },
            _ => return None,
        };
        self.write_whole(self.vector_register(RD), result);
        Some(())
    }

    /// Between a general register and a floating-point one.
    fn convert(&mut self, name: &'static str, size: usize) -> Option<()> {
        let to_float = matches!(self.bits(16, 3), 0b010 | 0b011 | 0b111);
        let (source, bytes) = match to_float {
            true => (self.read(RN, self.size()), size),
            false => (self.vector_register(RN).low(size), self.size()),
        };
        let result = match name {
            "fmov" => source,
            _ => self.compute(
                bytes,
                self.operation(name, &[RD, RN]),
                &[source],
                false,
                Nature::Float,
            ),
        };
        if to_float {
            self.write_whole(self.vector_register(RD), result)
        } else {
            self.write(RD, result)
        }
        Some(())
    }

    fn simd(&mut self, definition: &'static disarm64::Insn) -> Option<()> {
        let name = definition.mnemonic;
        let kinds: Vec<_> = definition
            .operands
            .iter()
            .map(|operand| operand.kind)
            .collect();
        let same_width = kinds == [Kind::Vd, Kind::Vn, Kind::Vm];
        if name == "orr" && same_width && self.bits(RN, 5) == self.bits(RM, 5) {
            let value = self
                .vector_register(RN)
                .low(if self.bit(30) { 16 } else { 8 });
            self.write_whole(self.vector_register(RD), value);
            return Some(());
        }
        let (mut inputs, mut fields) = (Vec::new(), vec![RD]);
        for kind in kinds.get(1..)? {
            let (field, input) = match kind {
                Kind::Vn | Kind::En => (RN, self.vector_register(RN).low(16)),
                Kind::Vm => (RM, self.vector_register(RM).low(16)),
                Kind::Sn => (RN, self.vector_register(RN).low(8)),
                Kind::Sm => (RM, self.vector_register(RM).low(8)),
                // The lowest set bit of the element's number gives its size.
                Kind::Rn => (
                    RN,
                    self.read(RN, 1 << self.bits(16, 4).trailing_zeros().min(3)),
                ),
                Kind::IMM0
                | Kind::FPIMM0
                | Kind::IDX
                | Kind::IMM_VLSL
                | Kind::IMM_VLSR
                | Kind::SHLL_IMM
                | Kind::SIMD_IMM
                | Kind::SIMD_IMM_SFT
                | Kind::SIMD_FPIMM => continue,
                _ => return None,
            };
            fields.push(field);
            inputs.push(input);
        }
        let commutes = same_width && is_among(COMMUTING, name);
        // With an immediate, these two change their destination in place.
        let in_place = matches!(name, "orr" | "bic") && !same_width;
        let to_general = kinds[0] == Kind::Rd;
        if !to_general && (in_place || !is_among(OVERWRITING, name)) {
            inputs.push(self.vector_register(RD).low(16));
        }
        // Saturation sets a sticky flag, as floating point does.
        let has_flags =
            name.starts_with('f') || name.ends_with("cvtf") || name.contains('q') && name != "cmeq";
        let nature = if has_flags {
            Nature::Float
        } else {
            Nature::Pure
        };
        let result = self.compute(
            if to_general { 8 } else { 16 },
            self.operation(name, &fields),
            &inputs,
            commutes,
            nature,
        );
        match kinds[0] {
            Kind::Rd => self.write(RD, result),
            Kind::Vd | Kind::Sd | Kind::Ed | Kind::Fd => {
                self.write_whole(self.vector_register(RD), result)
            }
            _ => return None,
        }
        Some(())
    }
}
