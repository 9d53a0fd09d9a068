//! Whether a piece of inline assembly can be copied or dropped without the rest of the unit noticing,
//! and whether it can stand among code for a higher level.

/// Directives that only place bytes where they stand, or whose effect ends with the piece by convention.
const LOCAL_DIRECTIVES: [&str; 21] = [
    "byte", "short", "hword", "word", "long", "int", "quad", "inst", "value", "align", "balign",
    "p2align", "nops", "rept", "irp", "irpc", "endr", "if", "else", "endif", "insn",
];

/// False if it defines a symbol or a macro, writes to another section, or changes the assembler's state.
pub fn is_self_contained(template: &str) -> bool {
    let restores_syntax: bool =
        template.contains(".intel_syntax") == template.contains(".att_syntax");
    // What follows a comment is a statement of its own.
    let mut statements = template
        .split(['\n', ';'])
        .flat_map(|part| part.split("*/"));
    restores_syntax && statements.all(is_local_statement)
}

/// Whether it assembles to nothing, as a barrier does. Any other word may be a macro that hides a call.
pub fn is_blank(template: &str) -> bool {
    let mut lines = template.lines().map(str::trim_ascii);
    lines.all(|line| line.is_empty() || (line.starts_with('#') && !line.contains([';', '{', '|'])))
}

/// Whether it may change registers or stack that only a higher level uses. Its clobber list cannot
/// say so, since the baseline has no names for masks, predicates and the further vector registers.
///
/// A system call on AArch64 discards the SVE state. Code that uses the stack pointer may overwrite spills in the
/// red zone. It, or a jump, may switch to a coroutine, which then runs with those registers.
pub fn may_disturb_clone(template: &str) -> bool {
    const STEMS: [&str; 9] = [
        "vzero", "call", "jmp", "push", "xrstor", "fxrstor", "smstart", "smstop", "blr",
    ];
    const WORDS: [&str; 7] = ["b", "bl", "br", "svc", "inst", "rsp", "sp"];
    const REGISTERS: [&str; 6] = ["xmm", "ymm", "zmm", "k", "z", "p"];
    // `%k1` is an operand with a modifier, while `%%k1` is a register.
    let text: String = template.to_ascii_lowercase().replace("%%", " ");
    let mut words = text.split(|each: char| !each.is_ascii_alphanumeric() && each != '%');
    words.any(|word| {
        let names_register = |stem: &&str| {
            let number = word.strip_prefix(stem);
            number.is_some_and(|number| number.parse::<u8>().is_ok())
        };
        WORDS.contains(&word)
            || STEMS.iter().any(|stem| word.starts_with(stem))
            || REGISTERS.iter().any(names_register)
    })
}

/// Whether a clobber names one. A list that is complete at the baseline lacks those of higher levels.
pub fn is_vector_register(clobber: &str) -> bool {
    let name: &str = clobber.trim_start_matches(['%', '#']);
    let stem: &str = name.trim_end_matches(|each: char| each.is_ascii_digit());
    stem != name && ["xmm", "ymm", "zmm", "v", "q", "d", "s", "z"].contains(&stem)
}

/// Whether a constraint lets in AVX-512's further registers, which older instructions cannot name.
pub fn admits_further_vectors(constraint: &str) -> bool {
    constraint.contains(['v', 'X']) || constraint.contains("Yw") || constraint.contains("YW")
}

fn is_local_statement(statement: &str) -> bool {
    let mut rest: &str = statement.trim_start_matches([' ', '\t', '\r', '{', '|']);
    while let Some((label, after)) = rest
        .split_once(':')
        .filter(|(label, _)| is_word(label.trim_end()))
    {
        // GCC expands %= to a number of its own in every copy.
        if !label.contains("%=") && !label.trim_end().bytes().all(|byte| byte.is_ascii_digit()) {
            return false;
        }
        rest = after.trim_start();
    }
    let assigns: bool = rest
        .replace("%=", "")
        .split_once('=')
        .is_some_and(|(name, _)| is_word(name.trim_end()));
    match rest
        .strip_prefix('.')
        .and_then(|directive| directive.split_whitespace().next())
    {
        Some(name) => {
            let name: String = name.to_ascii_lowercase();
            LOCAL_DIRECTIVES.contains(&name.as_str())
                || name.starts_with("cfi_")
                || name.ends_with("_syntax")
        }
        None => !assigns,
    }
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && !text.starts_with('#') && !text.contains(char::is_whitespace)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unlisted_vector_state_disturbs_a_clone() {
        for template in [
            "kxnorw %%k1, %%k1, %%k1",
            "vzeroupper",
            "svc #0",
            "ptrue p0.b",
            "call *%0",
            "mov %%rsp,(%0); mov (%1),%%rsp; ret",
            "mov sp, %0; ret",
            "jmp switch_to",
        ] {
            assert!(may_disturb_clone(template), "{template}");
        }
        for template in ["", "bswap %k1", "pause", "rev %w0, %w1", ".p2align 4"] {
            assert!(!may_disturb_clone(template), "{template}");
        }
    }

    #[test]
    fn only_space_and_comments_are_blank() {
        for template in ["", " \n\t", "# keep %0"] {
            assert!(is_blank(template), "{template}");
        }
        for template in ["nop", "# first\n\tcall f", ".byte 0xc3", "#{|;ret}"] {
            assert!(!is_blank(template), "{template}");
        }
    }

    #[test]
    fn instructions_and_private_labels_are_self_contained() {
        for template in [
            "",
            "rdtsc",
            "1: dec %0; jnz 1b",
            ".Lspin%=:\n\tpause",
            "mov %%fs:0, %0",
            ".byte 0x90",
        ] {
            assert!(is_self_contained(template), "{template}");
        }
    }

    #[test]
    fn definitions_and_other_sections_are_not() {
        for template in [
            "probe: nop",
            "/* a probe */ probe: nop",
            "1: .Lshared : nop",
            "nop; .globl x",
            "count = count + 1",
            ".pushsection .note\n.popsection",
            ".macro m\n.endm",
            ".intel_syntax noprefix",
        ] {
            assert!(!is_self_contained(template), "{template}");
        }
    }
}
