//! Generated bodies. Real ones, from every compiler, are compared in the command's tests.

use proptest::prelude::*;

use super::body::{Block, Item, Phi, Reference};
use super::{Body, Comparer, Function};

/// One block: the operand of its statement, and where its true and false edges lead.
type Shape = (usize, usize, usize);

fn item(form: &str, references: Vec<Reference>) -> Item {
    Item {
        text: form.to_owned(),
        form: form.to_owned(),
        references,
    }
}

/// Block and local `index` are numbered `numbers[index]`, and listed in the order of those numbers.
fn body(shapes: &[Shape], numbers: &[u32]) -> Body {
    let number = |index: usize| numbers[index % numbers.len()];
    let blocks = shapes
        .iter()
        .enumerate()
        .map(|(index, &(operand, yes, no))| {
            let mut edges = vec![
                ("true".to_owned(), number(yes)),
                ("false".to_owned(), number(no)),
                ("next".to_owned(), number(index + 1)),
            ];
            edges.rotate_left(number(index) as usize % 3);
            let argument = (
                number(index + shapes.len() - 1),
                item("copy", vec![Reference::Local(number(operand))]),
            );
            Block {
                number: number(index),
                loop_hints: None,
                phis: vec![Phi {
                    text: String::new(),
                    result: number(index),
                    arguments: vec![argument],
                }],
                statements: vec![item(
                    "add",
                    vec![
                        Reference::Local(number(index)),
                        Reference::Local(number(operand)),
                    ],
                )],
                edges,
            }
        });
    let mut blocks: Vec<Block> = blocks.collect();
    blocks.sort_by_key(|block| block.number);
    Body {
        signature: item("", Vec::new()),
        entry: number(0),
        blocks,
        regions: Vec::new(),
        locals: vec![item("int", Vec::new()); shapes.len()],
    }
}

fn one_statement(form: &str, reference: Reference) -> Body {
    let mut body: Body = body(&[(0, 0, 0)], &[0]);
    body.blocks[0].statements = vec![item(form, vec![reference])];
    body
}

fn function<'a>(symbol: &'a str, body: &'a Body) -> Function<'a> {
    Function {
        symbol,
        interposable: false,
        attributes: &[],
        body,
    }
}

fn difference(left: &Body, right: &Body) -> Option<String> {
    let comparer = Comparer::new([function("left", left), function("right", right)], &[]);
    let difference = comparer.first_difference("left", "right");
    assert_eq!(
        comparer.classes(&["left", "right"]).len() == 1,
        difference.is_none()
    );
    difference.map(|difference| difference.to_string())
}

fn shapes_and_numbers() -> impl Strategy<Value = (Vec<Shape>, Vec<u32>)> {
    (2..12_usize).prop_flat_map(|size| {
        let numbers: Vec<u32> = (0..size as u32).collect();
        (
            prop::collection::vec((0..size, 0..size, 0..size), size),
            Just(numbers).prop_shuffle(),
        )
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn numbers_and_order_mean_nothing((shapes, numbers) in shapes_and_numbers()) {
        let in_order: Vec<u32> = (0..shapes.len() as u32).collect();
        prop_assert_eq!(difference(&body(&shapes, &in_order), &body(&shapes, &numbers)), None);
    }

    #[test]
    fn any_other_operand_or_edge_is_found((shapes, numbers) in shapes_and_numbers(), block in 0..12_usize, field in 0..3_usize) {
        let mut changed: Vec<Shape> = shapes.clone();
        let (operand, yes, no) = &mut changed[block % shapes.len()];
        *[operand, yes, no][field] += 1;
        prop_assert!(difference(&body(&shapes, &numbers), &body(&changed, &numbers)).is_some());
    }
}

#[test]
fn what_is_not_understood_equals_nothing() {
    let body: Body = one_statement("novel", Reference::Opaque("new_expr".to_owned()));
    assert_eq!(
        difference(&body, &body).as_deref(),
        Some("not understood: new_expr in `novel`")
    );
}

#[test]
fn statements_that_do_nothing_are_counted_but_not_compared() {
    let plain: Body = body(&[(0, 0, 0)], &[0]);
    let mut padded: Body = plain.clone();
    padded.blocks[0]
        .statements
        .push(item("statement=gimple_nop ", Vec::new()));
    assert_eq!((plain.statements(), padded.statements()), (1, 2));
    assert_eq!(difference(&plain, &padded), None);
}

/// The classes of `0.a` and `0.b`, in a ring of groups where each version calls its like in the next.
fn classes_in_ring(last_form: &str, interposable: bool) -> usize {
    const GROUPS: usize = 50;
    let symbol = |group: usize, side: &str| format!("{}.{side}", group % GROUPS);
    let versions = (0..GROUPS).flat_map(|group| ["a", "b"].map(|side| (group, side)));
    let bodies: Vec<(String, Body)> = versions
        .map(|(group, side)| {
            let form: &str = if (group, side) == (GROUPS - 1, "b") {
                last_form
            } else {
                "call"
            };
            (
                symbol(group, side),
                one_statement(form, Reference::Callee(symbol(group + 1, side))),
            )
        })
        .collect();
    let groups: Vec<Vec<&str>> = bodies
        .chunks(2)
        .map(|pair| vec![pair[0].0.as_str(), &pair[1].0])
        .collect();
    let functions = bodies.iter().map(|(symbol, body)| Function {
        interposable,
        ..function(symbol, body)
    });
    Comparer::new(functions, &groups).classes(&groups[0]).len()
}

#[test]
fn calls_to_versions_match_only_while_those_are_equal_and_cannot_be_replaced() {
    assert_eq!(classes_in_ring("call", false), 1);
    assert_eq!(classes_in_ring("other call", false), 2);
    assert_eq!(classes_in_ring("call", true), 2);
}
