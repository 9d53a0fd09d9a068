//! A resolver for AArch64. It uses `x0` for the result, `x1` for a word of features and `x2` for a mask.

use cloneprune_core::dispatch::{Choice, Resolver, SigningKey, Word, init_function};
use cloneprune_core::group::Group;

use super::{Text, operand};

pub(super) fn print(text: &mut Text, resolver: &Resolver, group: &Group) {
    let conventions = resolver.conventions;
    call_init(text, resolver);

    let done = text.label("done");
    let mut chosen = None;
    let mut choose = |text: &mut Text, choice: Choice| {
        if chosen.replace(choice) != Some(choice) {
            let symbol = &group.versions[choice.version].symbol;
            load_address(text, symbol, choice.through_got, "x0");
        }
    };
    let mut loaded = None;
    for (index, arm) in resolver.dispatch.arms().iter().enumerate() {
        choose(text, arm.leaf);
        let next = text.label(index);
        let masks = arm.condition.feature_masks();
        for (position, &(word, mask)) in masks.iter().enumerate() {
            if loaded.replace(word) != Some(word) {
                load_word(text, word, conventions.data_through_got);
            }
            let is_last = position + 1 == masks.len();
            branch(text, mask, is_last, if is_last { &done } else { &next });
        }
        match masks.len() {
            0 => text.line(format_args!("b\t{done}")),
            1 => {}
            _ => {
                text.define(&next);
                loaded = None;
            }
        }
    }
    choose(text, resolver.dispatch.fallback());
    text.define(&done);
    text.line("ret");
    if conventions.return_barrier {
        text.line("dsb\tsy");
        text.line("isb");
    }
}

/// Hints go by number, so that any `.arch` accepts them. `x0` and `x1` reach the call as they came.
fn call_init(text: &mut Text, resolver: &Resolver) {
    let conventions = resolver.conventions;
    if conventions.signing_key == Some(SigningKey::B) {
        text.cfi("b_key_frame");
    }
    if conventions.landing_pad {
        text.line("hint\t34");
    }
    let hints = conventions.signing_key.map(|key| match key {
        SigningKey::A => (25, 29),
        SigningKey::B => (27, 31),
    });
    if let Some((sign, _)) = hints {
        text.line(format_args!("hint\t{sign}"));
        text.cfi("negate_ra_state");
    }
    text.line("str\tx30, [sp, -16]!");
    text.cfi("def_cfa_offset 16");
    text.cfi("offset 30, -16");
    let init = init_function(resolver.arch);
    if conventions.init_through_got {
        load_address(text, init, true, "x2");
        text.line("blr\tx2");
    } else {
        text.line(format_args!("bl\t{init}"));
    }
    text.line("ldr\tx30, [sp], 16");
    text.cfi("restore 30");
    text.cfi("def_cfa_offset 0");
    if let Some((_, authenticate)) = hints {
        text.line(format_args!("hint\t{authenticate}"));
        text.cfi("negate_ra_state");
    }
}

fn load_address(text: &mut Text, symbol: &str, through_got: bool, register: &str) {
    let symbol = operand(symbol);
    if through_got {
        text.line(format_args!("adrp\t{register}, :got:{symbol}"));
        text.line(format_args!(
            "ldr\t{register}, [{register}, :got_lo12:{symbol}]"
        ));
    } else {
        text.line(format_args!("adrp\t{register}, {symbol}"));
        text.line(format_args!("add\t{register}, {register}, :lo12:{symbol}"));
    }
}

fn load_word(text: &mut Text, word: Word, through_got: bool) {
    let (symbol, offset) = (word.data.symbol(), word.offset);
    if through_got {
        load_address(text, symbol, true, "x1");
        text.line(format_args!("ldr\tx1, [x1, {offset}]"));
    } else {
        text.line(format_args!("adrp\tx1, {symbol}+{offset}"));
        text.line(format_args!("ldr\tx1, [x1, :lo12:{symbol}+{offset}]"));
    }
}

/// Goes to `label` when `x1` having all of the mask's bits is as `wanted`.
fn branch(text: &mut Text, mask: u64, wanted: bool, label: &str) {
    if mask.is_power_of_two() {
        let mnemonic = if wanted { "tbnz" } else { "tbz" };
        text.line(format_args!(
            "{mnemonic}\tx1, {}, {label}",
            mask.trailing_zeros()
        ));
        return;
    }
    let mut mnemonic = "movz";
    for shift in [0, 16, 32, 48] {
        let part = mask >> shift & 0xffff;
        if part != 0 {
            text.line(format_args!("{mnemonic}\tx2, {part}, lsl {shift}"));
            mnemonic = "movk";
        }
    }
    text.line("bics\txzr, x2, x1");
    text.line(format_args!(
        "b.{}\t{label}",
        if wanted { "eq" } else { "ne" }
    ));
}
