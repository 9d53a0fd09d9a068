//! x86-64 instructions, through iced-x86.

use std::sync::LazyLock;

use iced_x86::{
    CpuidFeature, Decoder, FlowControl, Formatter, GasFormatter, Instruction, Mnemonic, OpKind,
    Register,
};
use object::elf;

use super::{Decoded, Kind, Native, Pointer};
use crate::image::{Image, Place, Relocation};

/// Fills in `decoded`, whose place is set. `bytes` start there.
pub(super) fn read<'a>(
    image: &Image,
    decoder: &mut Decoder,
    bytes: &[u8],
    take_relocations: impl FnOnce(Place) -> &'a [Relocation],
    decoded: &mut Decoded,
) {
    let Native::X86(instruction) = &mut decoded.native else {
        return;
    };
    decoder.decode_out(instruction);
    let length = instruction.len();
    let window = bytes
        .first_chunk()
        .copied()
        .unwrap_or_else(|| std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0)));
    decoded.encoding =
        u128::from_le_bytes(window) & ((1 << (8 * length)) - 1) | (length as u128) << 120;
    decoded.length = length as u8;
    decoded.kind = kind(instruction);
    decoded.direct = instruction.op0_kind() == OpKind::NearBranch64;
    let relocations = take_relocations(decoded.place.plus(length as i64));
    let has_field =
        decoded.direct || instruction.is_ip_rel_memory_operand() || !relocations.is_empty();
    if has_field || image.is_fixed() {
        let instruction = *instruction;
        if has_field {
            resolve(image, decoder, &instruction, relocations, decoded);
        }
        if image.is_fixed() {
            resolve_absolute(image, decoder, instruction, decoded);
        }
    }
}

fn kind(instruction: &Instruction) -> Kind {
    match instruction.flow_control() {
        _ if instruction.is_invalid() => Kind::Invalid,
        _ if instruction.mnemonic() == Mnemonic::Nop => Kind::Nop,
        _ if instruction.mnemonic() == Mnemonic::Call => Kind::Call,
        FlowControl::UnconditionalBranch => Kind::Jump,
        FlowControl::IndirectBranch => Kind::IndirectJump,
        FlowControl::Return => Kind::Return,
        _ if instruction.op0_kind() == OpKind::NearBranch64 => Kind::Branch,
        _ => Kind::Plain,
    }
}

fn resolve(
    image: &Image,
    decoder: &Decoder,
    instruction: &Instruction,
    relocations: &[Relocation],
    decoded: &mut Decoded,
) {
    let fields = decoder.get_constant_offsets(instruction);
    let relative = decoded.direct || instruction.is_ip_rel_memory_operand();
    let (address_field, address_size) = match decoded.direct {
        true => (fields.immediate_offset(), fields.immediate_size()),
        false => (fields.displacement_offset(), fields.displacement_size()),
    };
    for relocation in relocations {
        let field = (relocation.offset - decoded.place.offset) as usize;
        // A relocation at the first byte marks the call of a TLS descriptor, which has no address field.
        let slot = usize::from(field != address_field);
        if decoded.pointers[slot].is_some() || (slot == 1 && field != fields.immediate_offset()) {
            decoded.kind = Kind::Invalid;
        }
        let correction = if slot == 0 && relative {
            instruction.len() - field
        } else {
            0
        };
        let mut pointer = Pointer::relocated(image, relocation, correction as i64);
        // These differ only in the shortcuts that they allow the linker, which depend on the register.
        if matches!(
            relocation.kind,
            elf::R_X86_64_GOTPCREL | elf::R_X86_64_GOTPCRELX | elf::R_X86_64_REX_GOTPCRELX
        ) {
            pointer.relocation = elf::R_X86_64_GOTPCREL;
        }
        pointer.through_slot = matches!(
            pointer.relocation,
            elf::R_X86_64_GOTPCREL | elf::R_X86_64_GOTTPOFF
        );
        decoded.pointers[slot] = Some(pointer);
    }
    if !relative {
        return;
    }
    if decoded.pointers[0].is_none() {
        let offset = if decoded.direct {
            instruction.near_branch64()
        } else {
            instruction.ip_rel_memory_address()
        };
        let place = image.settled(Place {
            offset,
            ..decoded.place
        });
        decoded.pointers[0] = Some(
            match decoded.direct || instruction.mnemonic() == Mnemonic::Lea {
                true => Pointer::resolved(place),
                false => Pointer::loaded(image, place),
            },
        );
    }
    decoded.encoding &= !(((1 << (8 * address_size)) - 1) << (8 * address_field));
    if instruction.is_jcc_short_or_near() || instruction.is_jmp_short_or_near() {
        // A branch's width follows from the padding. Its prefixes, such as hints, stay.
        let opcode_size = if instruction.is_jcc_near() { 2 } else { 1 };
        let prefixes = decoded.encoding & ((1 << (8 * (address_field - opcode_size))) - 1);
        decoded.encoding = prefixes | (instruction.mnemonic() as u128) << 104 | 0xff << 120;
    }
    // Without a PLT, a call by name reads the address from the GOT.
    let by_name =
        decoded.pointers[0].is_some_and(|pointer| pointer.relocation == elf::R_X86_64_GOTPCREL);
    if by_name && matches!(decoded.kind, Kind::Call | Kind::IndirectJump) {
        decoded.direct = true;
        if decoded.kind == Kind::IndirectJump {
            decoded.kind = Kind::Jump;
        }
    }
}

/// Takes for addresses the numbers that a program with fixed addresses indexes from or moves. One that is
/// taken wrongly still equals only itself.
fn resolve_absolute(
    image: &Image,
    decoder: &Decoder,
    mut instruction: Instruction,
    decoded: &mut Decoded,
) {
    let indexes =
        instruction.memory_base() == Register::None && instruction.memory_index() != Register::None;
    let moves = instruction.mnemonic() == Mnemonic::Mov
        && matches!(
            instruction.op1_kind(),
            OpKind::Immediate32 | OpKind::Immediate32to64 | OpKind::Immediate64
        );
    if !indexes && !moves {
        return;
    }
    let fields = decoder.get_constant_offsets(&instruction);
    let (slot, number, field, size) = match indexes {
        true => (
            0,
            instruction.memory_displacement64(),
            fields.displacement_offset(),
            fields.displacement_size(),
        ),
        false => (
            1,
            instruction.immediate(1),
            fields.immediate_offset(),
            fields.immediate_size(),
        ),
    };
    let place = image.place_at(number);
    if image.section(place.section).loaded && image.bytes(place, 1).is_some() {
        decoded.pointers[slot] = Some(Pointer::resolved(place));
        decoded.encoding &= !(((1 << (8 * size)) - 1) << (8 * field));
        if indexes {
            instruction.set_memory_displacement64(0);
            decoded.native = Native::X86(instruction);
        }
    }
}

pub(super) fn needs(instruction: &Instruction, mut extension: impl FnMut(&'static str)) -> u16 {
    use CpuidFeature as F;
    static NAMES: LazyLock<Vec<String>> = LazyLock::new(|| {
        F::values()
            .map(|feature| format!("{feature:?}").replace("SSE4_", "SSE4."))
            .collect()
    });
    for feature in instruction.cpuid_features() {
        let baseline = matches!(
            feature,
            F::INTEL8086
                | F::INTEL186
                | F::INTEL286
                | F::INTEL386
                | F::INTEL486
                | F::X64
                | F::CMOV
                | F::CX8
                | F::FPU
                | F::FPU287
                | F::FPU387
                | F::MMX
                | F::SSE
                | F::SSE2
                | F::FXSR
                | F::CLFSH
                | F::CPUID
                | F::TSC
                | F::SYSCALL
                | F::PAUSE
                | F::MULTIBYTENOP
                | F::CET_IBT
        );
        if !baseline {
            extension(&NAMES[*feature as usize]);
        }
    }
    let registers = (0..instruction.op_count()).map(|operand| instruction.op_register(operand));
    let vectors = registers.filter(|register| register.is_vector_register());
    vectors
        .map(|register| 8 * register.size() as u16)
        .max()
        .unwrap_or(0)
}

pub(super) fn text(instruction: &Instruction) -> String {
    let mut formatter = GasFormatter::new();
    formatter
        .options_mut()
        .set_number_base(iced_x86::NumberBase::Decimal);
    formatter.options_mut().set_rip_relative_addresses(true);
    formatter.options_mut().set_signed_immediate_operands(true);
    let mut instruction = *instruction;
    if instruction.is_ip_rel_memory_operand() {
        instruction.set_memory_displacement64(instruction.next_ip());
        instruction.set_memory_displ_size(0);
    }
    let mut text = String::new();
    if instruction.op0_kind() == OpKind::NearBranch64 {
        formatter.format_mnemonic(&instruction, &mut text);
    } else {
        formatter.format(&instruction, &mut text);
    }
    text
}
