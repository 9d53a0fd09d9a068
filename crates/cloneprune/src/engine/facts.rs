//! Turns the plugin's description of a unit into what the judge needs beside the machine code.

use cloneprune_core::group::Group;
use cloneprune_core::inline_asm;
use cloneprune_elf::facts::{CallFacts, Facts, FunctionFacts, JumpTable};
use cloneprune_gcc::assembly;
use cloneprune_gcc::protocol::{Function, Output, Unit, attribute_name};
use rustc_hash::FxHashMap;

use super::groups::Functions;

/// Attributes that show only in the instructions or in diagnostics. All others must be equal.
const HARMLESS_ATTRIBUTES: [&str; 26] = [
    "target",
    "target_clones",
    "target_version",
    "optimize",
    "hot",
    "cold",
    "noinline",
    "noclone",
    "no_icf",
    "noipa",
    "always_inline",
    "gnu_inline",
    "flatten",
    "artificial",
    "used",
    "unused",
    "maybe_unused",
    "deprecated",
    "nodiscard",
    "warn_unused_result",
    "nonnull",
    "format",
    "pure",
    "const",
    "nothrow",
    "leaf",
];

/// Copies of copies are never nested deeper than GCC has kinds of copy.
const MOST_ANCESTORS: usize = 8;

pub fn gather(
    unit: &Unit,
    functions: &Functions,
    groups: &[Group],
    own_frame_tables: bool,
) -> Facts {
    let families: FxHashMap<&str, usize> = (groups.iter().enumerate())
        .flat_map(|(index, group)| {
            group
                .versions
                .iter()
                .map(move |version| (version.symbol.as_str(), index))
        })
        .collect();
    let family_of = |function: &Function| {
        let origin = |symbol: &&str| functions.get(symbol)?.copy_of.as_deref();
        let mut ancestors =
            std::iter::successors(Some(function.symbol.as_str()), origin).take(MOST_ANCESTORS);
        ancestors.find_map(|symbol| families.get(symbol).copied())
    };
    let mut group_sizes: FxHashMap<&str, usize> = FxHashMap::default();
    for comdat_group in unit
        .functions
        .iter()
        .filter_map(|function| function.comdat_group.as_deref())
    {
        *group_sizes.entry(comdat_group).or_default() += 1;
    }

    let facts_of = |function: &Function| {
        let output: &Output = function.output.as_ref()?;
        let shares_group: bool = (function.comdat_group.as_deref())
            .is_some_and(|group| group != function.symbol || group_sizes[group] > 1);
        let facts = FunctionFacts {
            family: family_of(function),
            pinned: obstacle(function, output, shares_group, own_frame_tables).map(str::to_owned),
            ..describe(function, output)
        };
        Some((function.symbol.clone(), facts))
    };
    Facts {
        functions: unit.functions.iter().filter_map(facts_of).collect(),
        anonymous_tables: unit.anonymous_tables.clone(),
        global_registers: !unit.global_registers.is_empty(),
    }
}

/// Why a function's text cannot be taken out of the unit.
fn obstacle(
    function: &Function,
    output: &Output,
    shares_group: bool,
    own_frame_tables: bool,
) -> Option<&'static str> {
    let reasons: [(bool, &str); 5] = [
        (
            output.labels_escape,
            "the address of one of its labels is taken",
        ),
        (
            !output
                .inline_asm
                .iter()
                .all(|template| inline_asm::is_self_contained(template)),
            "its inline assembly defines a symbol or writes to another section",
        ),
        (shares_group, "it shares its COMDAT group with other code"),
        (
            own_frame_tables,
            "GCC wrote its unwind table itself; compile with -fdwarf2-cfi-asm",
        ),
        (
            !assembly::is_plain_symbol(&function.symbol),
            "its symbol needs quoting",
        ),
    ];
    reasons
        .into_iter()
        .find(|(holds, _)| *holds)
        .map(|(_, words)| words)
}

fn describe(function: &Function, output: &Output) -> FunctionFacts {
    let inline_asm: bool = !output
        .inline_asm
        .iter()
        .all(|template| inline_asm::is_blank(template));
    // GCC does not list the argument of a TLS call, and knows nothing of calls in inline assembly.
    let calls = (output.calls.iter()).filter(|call| {
        !inline_asm
            && !call
                .callee
                .as_ref()
                .is_some_and(|callee| callee.contains("__tls_get_addr"))
    });
    FunctionFacts {
        calls: calls
            .map(|call| CallFacts {
                callee: call.callee.clone(),
                arguments: call.arguments.clone(),
                results: call.results.clone(),
            })
            .collect(),
        results: (!inline_asm).then(|| output.results.clone()),
        jump_tables: (output.jump_tables.iter())
            .map(|table| JumpTable {
                label: table.label.clone(),
                targets: table.targets.clone(),
            })
            .collect(),
        ordered_accesses: Some(output.ordered_accesses),
        non_call_exceptions: Some(output.non_call_exceptions),
        clobbers: output.clobbers.clone(),
        stack_boundary: Some(output.stack_boundary),
        interposable: Some(function.interposable),
        traits: traits(function, output),
        inline_asm,
        ..FunctionFacts::default()
    }
}

fn traits(function: &Function, output: &Output) -> Vec<String> {
    let matters = |attribute: &&String| !HARMLESS_ATTRIBUTES.contains(&attribute_name(attribute));
    let mut traits: Vec<String> = function
        .attributes
        .iter()
        .filter(matters)
        .map(|attribute| format!("the attribute `{attribute}`"))
        .collect();
    traits.extend(
        function
            .comdat_group
            .is_some()
            .then(|| "inline linkage".to_owned()),
    );
    let (before, after) = output.patch_area;
    traits
        .extend((before + after > 0).then(|| format!("a patch area of {before} and {after} NOPs")));
    traits.sort();
    traits.dedup();
    traits
}
