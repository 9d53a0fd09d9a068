//! Instructions that need no rule of their own: iced-x86 says which operands they read and write.

use std::cell::RefCell;

use cloneprune_core::machine::{Nature, Operation, Span, Step};
use iced_x86::{
    CpuidFeature, InstructionInfoFactory, Mnemonic as M, OpAccess, OpKind, Register, UsedRegister,
};

use super::operands::span_of;
use super::{Lifter, flags};

thread_local! {
    static FACTORY: RefCell<InstructionInfoFactory> = RefCell::new(InstructionInfoFactory::new());
}

/// A write that may not happen leaves the old value, so it reads too.
fn reads(access: OpAccess) -> bool {
    !matches!(
        access,
        OpAccess::None | OpAccess::Write | OpAccess::NoMemAccess
    )
}

fn writes(access: OpAccess) -> bool {
    matches!(
        access,
        OpAccess::Write | OpAccess::CondWrite | OpAccess::ReadWrite | OpAccess::ReadCondWrite
    )
}

impl Lifter<'_> {
    /// Each operand with how it is used.
    fn accesses(&self) -> Vec<(u32, OpAccess)> {
        FACTORY.with_borrow_mut(|factory| {
            let info = factory.info(self.instruction);
            // An idiom that ignores its inputs must not look like an instruction that has none.
            let access = |operand| match info.op_access(operand) {
                OpAccess::None => OpAccess::Read,
                access => access,
            };
            (0..self.instruction.op_count())
                .map(|operand| (operand, access(operand)))
                .collect()
        })
    }

    /// What changes an EVEX instruction's meaning beside its operands.
    pub fn modifiers(&self) -> u64 {
        let instruction = self.instruction;
        let switches = [
            instruction.is_broadcast(),
            instruction.zeroing_masking(),
            instruction.suppress_all_exceptions(),
            instruction.op_mask() != Register::None,
        ];
        // No operand of `vcvtpd2ps (%rax){1to2},%xmm0` shows how many lanes it has, but its opcode does.
        let opcode: u64 = if instruction.is_broadcast() {
            instruction.code() as u64
        } else {
            0
        };
        let rounding: u64 = instruction.rounding_control() as u64;
        opcode << 32
            | (switches.into_iter()).fold(rounding, |bits, switch| bits << 1 | u64::from(switch))
    }

    /// For an instruction that is a function of its operands and the flags, and reads at most so many `bytes`
    /// of each register.
    pub fn computation(
        &mut self,
        name: &'static str,
        commutes: bool,
        nature: Nature,
        bytes: usize,
    ) -> Option<()> {
        let accesses = self.accesses();
        let mut inputs = Vec::new();
        for &(operand, _) in accesses.iter().filter(|(_, access)| reads(*access)) {
            inputs.push(self.read(operand)?.low(bytes));
        }
        if self.name.starts_with("blendv") && self.is_legacy()
            || self.name == "pblendvb" && self.is_legacy()
        {
            inputs.push(Span::vector(0).low(16));
        }
        inputs.extend(span_of(self.instruction.op_mask()));
        inputs.extend(flags::spans(self.instruction.rflags_read()));
        let commutes =
            commutes && inputs.len() >= 2 && self.instruction.op_mask() == Register::None;

        let mut written = accesses
            .iter()
            .filter(|(_, access)| writes(*access))
            .map(|(operand, _)| *operand);
        let (output, None) = (written.next(), written.next()) else {
            return None;
        };
        let size = output.map_or(Some(1), |output| self.size(output))?;
        let to = self.work.temporary(size);
        let operation = Operation::new(name, (size as u64) << 8 | self.modifiers());
        self.work.push(Step::Compute {
            to,
            operation,
            inputs: inputs.clone(),
            commutes,
            nature,
        });
        self.set_flags(&inputs, commutes);
        output.map_or(Some(()), |output| self.write(output, to))
    }

    /// Whether it acts on the world, and on no register but its operands.
    pub fn is_effect(&self) -> bool {
        let is_x87 = self.instruction.cpuid_features().iter().any(|feature| {
            matches!(
                feature,
                CpuidFeature::FPU | CpuidFeature::FPU287 | CpuidFeature::FPU387
            )
        });
        let listed = match self.instruction.mnemonic() {
            M::Xchg | M::Xadd => self.has_memory_operand(),
            // The bit's number may reach far past the operand.
            M::Bt | M::Btc | M::Btr | M::Bts => {
                self.has_memory_operand() && self.register(1).is_some()
            }
            M::Nop
            | M::Endbr64
            | M::Pause
            | M::Lfence
            | M::Sfence
            | M::Mfence
            | M::Clflush
            | M::Clflushopt
            | M::Clwb
            | M::Rdrand
            | M::Rdseed
            | M::Wait
            | M::Emms => true,
            _ => ["prefetch", "movnt", "ldmxcsr", "stmxcsr"]
                .iter()
                .any(|prefix| self.name.starts_with(prefix)),
        };
        is_x87
            || listed
            || self.instruction.has_lock_prefix()
            || self.registers().any(|register| register.is_mm())
    }

    pub fn effect(&mut self) -> Option<()> {
        let accesses = self.accesses();
        let mut inputs: Vec<_> = flags::spans(self.instruction.rflags_read()).collect();
        let mut outputs = Vec::new();
        for (operand, access) in accesses {
            match self.register(operand) {
                Some(register) if register.is_st() || register.is_mm() => {
                    inputs.push(self.work.constant(2, register as u64))
                }
                Some(register) => {
                    // Part of a vector register may stay as it was.
                    if reads(access) || register.is_vector_register() {
                        inputs.push(span_of(register)?);
                    }
                    outputs.extend(writes(access).then_some(register));
                }
                None if self.instruction.op_kind(operand) == OpKind::Memory => {
                    inputs.push(self.address()?)
                }
                None => inputs.push(self.read(operand)?),
            }
        }
        let form = [
            self.instruction.code() as u64,
            self.instruction.has_lock_prefix().into(),
            self.has_memory_operand().into(),
        ];
        self.work.push(Step::Effect {
            operation: Operation::new(self.name, form[0] << 2 | form[1] << 1 | form[2]),
            inputs,
        });
        // These raise, read or clear the floating-point flags, or change the control.
        if self.name.ends_with("mxcsr") || self.name.starts_with("cvt") {
            self.work.copy(Span::FLOAT_CONTROL, Span::WORLD);
        }
        self.take_from_world(&outputs)
    }

    pub fn has_fixed_registers(&self) -> bool {
        self.instruction.is_string_instruction()
            || self.name.starts_with("cmpxchg")
            || matches!(
                self.name,
                "cpuid" | "rdtsc" | "rdtscp" | "xgetbv" | "maskmovq" | "ud2"
            )
    }

    /// An effect that uses registers which are not among its operands. Only its very encoding matches it.
    pub fn with_fixed_registers(&mut self) -> Option<()> {
        let used: Vec<UsedRegister> = FACTORY
            .with_borrow_mut(|factory| factory.info(self.instruction).used_registers().to_vec());
        let used: Vec<_> = used
            .into_iter()
            .filter(|used| !used.register().is_segment_register() && !used.register().is_mm())
            .collect();
        let encoding = self.site.decoded.encoding;
        let mut inputs = vec![
            self.work.constant(8, encoding as u64),
            self.work.constant(8, (encoding >> 64) as u64),
        ];
        inputs.extend(self.site.reference(self.work, 0, 8));
        inputs.extend(flags::spans(self.instruction.rflags_read()));
        // A repeated comparison that runs no times leaves the flags.
        if self.instruction.is_string_instruction() && self.instruction.rflags_written() != 0 {
            inputs.push(Span::FLAGS);
        }
        for used in used.iter().filter(|used| reads(used.access())) {
            inputs.push(span_of(used.register())?);
        }
        self.work.push(Step::Effect {
            operation: Operation::new(self.name, u64::MAX),
            inputs,
        });
        let outputs: Vec<_> = used
            .iter()
            .filter(|used| writes(used.access()))
            .map(UsedRegister::register)
            .collect();
        self.take_from_world(&outputs)
    }

    /// Makes the outputs of an effect functions of the world that it left.
    fn take_from_world(&mut self, outputs: &[Register]) -> Option<()> {
        for (number, register) in (0..).zip(outputs) {
            let to = self.work.temporary(register.size());
            self.work.compute(
                to,
                Operation::new("output", number),
                &[Span::WORLD],
                Nature::Incidental,
            );
            self.write_register(*register, to)?;
        }
        self.set_flags(&[Span::WORLD], false);
        Some(())
    }
}
