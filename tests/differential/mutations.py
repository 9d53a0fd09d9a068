"""Generates small C++ functions, each with a mutant that differs from it in one place.

A function is text with numbered sites in it. A site is a list of alternatives, which may hold further sites:

    return a «0» b;        site 0, of the kind "operator": + or -

The original takes each site's first alternative, and the mutant takes the second at one site. pairs.h declares all
that the text refers to. Undefined behaviour does no harm here, since only the compiled versions are compared.
"""

from __future__ import annotations

import random
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

SITE = re.compile(r"«(\d+)»")
WIDTHS = {"bytes": 8, "halves": 16, "words": 32, "longs": 64}
LANES = {8: 16, 16: 8, 32: 4, 64: 2}
CONSTANTS = [
    0,
    1,
    2,
    3,
    4,
    7,
    8,
    9,
    31,
    32,
    127,
    128,
    255,
    256,
    65535,
    2**31 - 1,
    2**31,
    2**32,
    2**40 + 1,
    -1,
    -2,
    -128,
]
REAL_CONSTANTS = [("0.0", "-0.0"), ("1.0", "-1.0"), ("0.1", "0.10000001"), ("2.5", "3.5"), ("1e30", "1e-30")]
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}
DEFINITIONS = """#include "pairs.h"
i64 global0, global1;
thread_local i64 local0, local1;
static const i32 table0[8] = {3, 1, 4, 1, 5, 9, 2, 6}, table1[8] = {3, 1, 4, 1, 5, 9, 2, 7};
"""


class Site(NamedTuple):
    kind: str
    original: str
    mutant: str


class Function(NamedTuple):
    """`signature` names an entry of the driver's table. Each text is given for the original and for the mutant."""

    signature: str
    mutation: str
    bodies: tuple[str, str]
    helpers: tuple[str, str]


class Generator:
    """Makes one function. In its statements, `r` and `z` gather the integer and the real results."""

    def __init__(self, rng: random.Random, helper: str, wide_vectors: bool) -> None:
        self.rng = rng
        self.helper = helper
        self.wide_vectors = wide_vectors
        self.helper_body = ""
        self.sites: list[Site] = []

    def function(self) -> Function:
        signature, body = self.variadic() if self.rng.random() < 0.02 else self.ordinary()
        kinds: dict[str, list[int]] = {}
        for number in self.reached(body + self.helper_body):
            kinds.setdefault(self.sites[number].kind, []).append(number)
        # By kind first, or the many operands and constants would crowd out the rest.
        kind = self.rng.choice(list(kinds)) if kinds and self.rng.random() < 0.95 else "nothing"
        mutated = self.rng.choice(kinds[kind]) if kind in kinds else None
        bodies, helpers = ((self.render(text, None), self.render(text, mutated)) for text in (body, self.helper_body))
        return Function(signature, kind, bodies, helpers)

    def render(self, text: str, mutated: int | None) -> str:
        def fill(match: re.Match[str]) -> str:
            site = self.sites[int(match[1])]
            return self.render(site.mutant if int(match[1]) == mutated else site.original, mutated)

        return SITE.sub(fill, text)

    def reached(self, text: str) -> list[int]:
        numbers = [int(number) for number in SITE.findall(text)]
        return numbers + [inner for number in numbers for inner in self.reached(self.sites[number].original)]

    def site(self, kind: str, *alternatives: object) -> str:
        self.sites.append(Site(kind, *map(str, self.rng.sample(alternatives, 2))))
        return f"«{len(self.sites) - 1}»"

    def any_of(self, forms: Sequence[Callable[[], str]]) -> str:
        return self.rng.choice(forms)()

    def swapped(self, kind: str, first: str, between: str, second: str) -> str:
        return self.site(kind, f"{first}{between}{second}", f"{second}{between}{first}")

    def near(self, kind: str, values: Sequence[object]) -> str:
        at = self.rng.randrange(len(values) - 1)
        return self.site(kind, *values[at : at + 2])

    def constant(self) -> str:
        return f"({self.near('constant', CONSTANTS)})"

    def integer_type(self) -> str:
        sign, bits = self.rng.choice("iu"), self.rng.choice([8, 16, 32, 32, 64, 64])
        if self.rng.random() < 0.5:
            return self.site("signedness", f"i{bits}", f"u{bits}")
        return self.site("width", f"{sign}{bits}", f"{sign}{32 if bits == 64 else 2 * bits}")

    def element(self, arrays: Sequence[str]) -> str:
        offset = self.near("offset", range(5))
        index = self.rng.choice([offset, f"(c & 7) + {offset}", f"(b & 3) * {self.near('index', [1, 2, 4, 3])}"])
        return f"m->{self.rng.choice(arrays)}[{index}]"

    def variable(self) -> str:
        return self.any_of(
            [
                lambda: self.element(list(WIDTHS)),
                lambda: self.element(list(WIDTHS)),
                lambda: self.site("global", "global0", "global1"),
                lambda: self.site("thread-local", "local0", "local1"),
            ]
        )

    def comparison(self, depth: int) -> str:
        operand = self.rng.choice([self.integer, self.integer, self.real])
        left, right, test = operand(depth), operand(0), self.rng.choice(list(MIRRORED))
        compared = self.integer_type()
        forms = [
            f"{left} {self.site('comparison', *MIRRORED)} {right}",
            self.swapped("operand order", left, f" {test} ", right),
            self.site("spelling", f"{left} {test} {right}", f"{right} {MIRRORED[test]} {left}"),
            self.site("comparison", f"{left} < {right}", f"!({left} >= {right})"),
            f"({compared}){self.integer(depth)} {test} ({compared}){self.integer(0)}",
        ]
        return f"({self.rng.choice(forms)})"

    def arithmetic(self, left: str, right: str, operators: str) -> str:
        operator = f" {self.rng.choice(operators)} "
        if self.rng.random() < 0.5:
            return f"({left} {self.site('operator', *operators)} {right})"
        return f"({self.swapped('operand order' if operator.strip() in '-/%' else 'spelling', left, operator, right)})"

    def choice(self, test: str, first: str, second: str) -> str:
        inverted = self.site("spelling", f"{test} ? {first} : {second}", f"!{test} ? {second} : {first}")
        return f"({self.rng.choice([inverted, test + ' ? ' + self.swapped('operand order', first, ' : ', second)])})"

    def integer(self, depth: int) -> str:
        if depth == 0:
            argument = self.site("operand", *self.rng.choice(["abr", "abr", "cd", ["e", "big.first", "big.third"]]))
            return self.any_of([lambda: argument, lambda: argument, self.constant, self.variable])
        one, other = self.integer(depth - 1), self.integer(self.rng.randrange(depth))
        typed, count = f"({self.integer_type()}){one}", self.near("shift count", [1, 2, 3, 4, 7, 8, 15, 16, 31])
        shift = self.site("operator", "<<", ">>")
        bits = self.site("operator", *(f"__builtin_{name}l" for name in ["popcount", "ctz", "clz", "parity", "ffs"]))
        overflows = self.site("operator", *(f"__builtin_{name}_overflow_p" for name in ["add", "sub", "mul"]))
        return self.any_of(
            [
                lambda: self.arithmetic(one, other, "+-*&|^"),
                lambda: self.arithmetic(typed, other, "+--*"),
                lambda: self.arithmetic(typed, other, "/%"),
                lambda: f"({self.site('operator', '-', '~', '!', '+')}{typed})",
                lambda: f"({typed} {shift} {count})",
                lambda: f"({typed} {shift} ({other} & {self.site('shift count', 15, 31)}))",
                lambda: f"((u32){one} << {count} | (u32){one} >> (32 - {count}))",
                lambda: f"({one} & {self.site('operator', '~', '-')}{other})",
                lambda: f"{bits}({one} | 16)",
                lambda: f"__builtin_bswap{self.site('width', 16, 32, 64)}({one})",
                lambda: f"{overflows}({typed}, {other}, ({self.integer_type()})0)",
                lambda: f"(i64)(({self.site('signedness', 'u128)(u64', 'i128)(i64')}){one} * (i64){other} >> 64)",
                lambda: self.comparison(depth - 1),
                lambda: self.choice(self.comparison(0), one, other),
                lambda: f"({self.integer_type()}){self.real(depth - 1)}",
                lambda: f"{self.vector(depth - 1)}[{self.near('lane', range(4))}]",
                lambda: f"{self.site('table', 'table0', 'table1')}[{one} & 7]",
                lambda: f'"pair{self.site("table", "abcd", "abce", "bbcd")}"[{one} & 7]',
            ]
        )

    def real(self, depth: int) -> str:
        if depth == 0:
            argument = self.site("operand", *self.rng.choice(["xyz", "st"]))
            constant = self.site("real constant", *self.rng.choice(REAL_CONSTANTS))
            constant = f"({constant}{self.rng.choice(['', 'f'])})"
            return self.rng.choice([argument, argument, constant, self.element(["floats", "doubles"])])
        one, other = self.real(depth - 1), self.real(self.rng.randrange(depth))
        real_type = self.site("conversion", *self.rng.choice([["f32", "f64"]] * 4 + [["f64", "extended"]]))
        unary = self.site("callee", *(f"__builtin_{name}" for name in ["fabs", "sqrt", "floor", "ceil", "rint"]))
        return self.any_of(
            [
                lambda: self.arithmetic(one, other, "+-*/"),
                lambda: self.arithmetic(one, other, "+-*/"),
                lambda: f"({self.site('operator', '-', '+')}{one})",
                lambda: f"({real_type}){one}",
                lambda: f"({real_type})({self.integer_type()}){self.integer(depth - 1)}",
                lambda: f"{unary}({one})",
                lambda: f"__builtin_copysign({one}, {self.site('operand', 'x', 'y')})",
                lambda: f"__builtin_fma({one}, {self.swapped('argument order', other, ', ', self.real(0))})",
                lambda: self.choice(f"({one} {self.site('comparison', '<', '<=', '>')} {other})", one, other),
                lambda: self.choice(self.comparison(0), one, other),
                lambda: f"{self.real_vector('f32x4', depth - 1)}[{self.near('lane', range(4))}]",
            ]
        )

    def vector(self, depth: int) -> str:
        """Of the type i32x4, whatever the lanes that it is worked out in."""
        if depth == 0:
            loaded = self.site("alignment", "i32x4", "unaligned_i32x4")
            return self.any_of(
                [
                    lambda: self.site("operand", "v", "w"),
                    lambda: self.site("operand", "v", "w"),
                    lambda: f"(i32x4{{{self.listed(4, 'vector constant', range(9))}}})",
                    lambda: f"(*({loaded} *)(m->words + (d & 5)))",
                    lambda: f"(i32x4{{{self.swapped('operand order', 'c', ', ', 'd')}, 0, (i32)a}})",
                ]
            )
        bits = self.rng.choice(list(LANES))
        shape = f"{bits}x{LANES[bits]}"
        wider = f"{16 if bits == 8 else bits // 2}x{8 if bits == 8 else 2 * LANES[bits]}"
        lanes = self.rng.choice(
            [self.site("signedness", f"i{shape}", f"u{shape}"), self.site("width", f"i{shape}", f"i{wider}")]
        )
        first, second = self.vector(depth - 1), self.vector(0)
        one, other = f"({lanes}){first}", f"({lanes}){second}"
        test = f"({one} {self.site('comparison', *MIRRORED)} {other})"
        return "((i32x4)" + self.any_of(
            [
                lambda: self.arithmetic(one, other, "+-*&|^"),
                lambda: self.arithmetic(one, other, "+-"),
                lambda: f"({self.swapped('operand order', one, ' & ~', other)})",
                lambda: f"({one} {self.site('operator', '<<', '>>')} {self.near('shift count', range(1, 8))})",
                lambda: test,
                lambda: f"({test} ? {self.swapped('operand order', one, ' : ', other)})",
                lambda: self.shuffle(first, second, 4),
                lambda: f"__builtin_convertvector({self.real_vector('f32x4', depth - 1)}, i32x4)",
                lambda: f"({self.real_vector('f64x2', 0)} {self.site('comparison', *MIRRORED)} q * q)",
            ]
        ) + ")"  # fmt: skip

    def listed(self, count: int, kind: str, values: Sequence[object]) -> str:
        return ", ".join(self.near(kind, values) for _ in range(count))

    def shuffle(self, first: str, second: str, lanes: int) -> str:
        mask = f"i{128 // lanes}x{lanes}{{{self.listed(lanes, 'lane', range(2 * lanes))}}}"
        return f"__builtin_shuffle({self.swapped('argument order', first, ', ', second)}, {mask})"

    def real_vector(self, shape: str, depth: int) -> str:
        argument, array, lanes = ("p", "floats", 4) if shape == "f32x4" else ("q", "doubles", 2)
        if depth == 0:
            constant = f"({shape}{{{self.listed(lanes, 'vector constant', ['0.0', '-0.0', '1.5', '0.25'])}}})"
            return self.rng.choice([argument, constant, f"(({shape} *)m->{array})[{self.near('offset', range(4))}]"])
        one, other = self.real_vector(shape, depth - 1), self.real_vector(shape, 0)
        return self.any_of(
            [
                lambda: self.arithmetic(one, other, "+-*/"),
                lambda: f"({one} < {other} ? {self.swapped('operand order', one, ' : ', other)})",
                lambda: self.shuffle(one, other, lanes),
            ]
        )

    def wide_vector(self) -> str:
        constant = f"(i32x8{{1, 2, 3, 4, {self.listed(4, 'vector constant', range(9))}}})"
        return self.arithmetic(f"((i32x8 *)m->words)[{self.near('offset', range(3))}]", constant, "+-^")

    def store(self) -> str:
        return self.any_of(
            [
                lambda: f"{self.variable()} {self.rng.choice(['=', '=', '+=', '^='])} {self.integer(1)};",
                lambda: f"{self.element(['floats', 'doubles'])} = {self.real(1)};",
                lambda: (
                    f"*({self.site('alignment', 'i32x4', 'unaligned_i32x4')} *)&m->words[d & 5] = {self.vector(1)};"
                ),
            ]
        )

    def call(self) -> str:
        callee = self.rng.choice([self.site("callee", "callee0", "callee1"), f"callees[{self.site('callee', 0, 1)}]"])
        integers = self.swapped("argument order", self.integer(1), ", ", self.integer(0))
        reals = self.swapped("argument order", self.real(0), ", ", self.real(0))
        structs = ", ".join(self.aggregate(name) for name in ["Two", "Mixed", "Floats", "Big"])
        forms = [
            f"{callee}({integers}, {reals})",
            f"{callee}({integers}, {reals})",
            f"take_structs({structs}).{self.site('field', 'first', 'second')}",
            f"take_vectors({self.swapped('argument order', self.vector(1), ', ', self.vector(0))})[1]",
            f"take_variadic({self.site('varargs', 1, 2)}, a, (f64){self.real(0)}, (i64){self.integer(0)}, y)",
        ]
        if self.wide_vectors:
            forms.append(f"take_wide_vector({self.wide_vector()})[{self.near('lane', range(8))}]")
        return self.rng.choice(forms)

    def helper_call(self) -> str:
        """Each version calls its own version of the helper, where the mutation may lie."""
        self.helper_body = f"return {self.arithmetic('a', self.arithmetic('b', self.constant(), '+-^'), '+-*')};"
        return f"r += {self.helper}(r, b);"

    def loop(self) -> str:
        bound = self.rng.choice(["(c & 15)", self.near("loop bound", [3, 4, 5, 8, 16])])
        start, test, step = (self.site("loop bound", *pair) for pair in [(0, 1), ("<", "<="), (1, 2)])
        array = f"m->{self.rng.choice([*WIDTHS, 'floats', 'doubles'])}"
        item = f"{array}[i + {self.near('offset', range(3))}]"
        body = self.any_of(
            [
                lambda: f"r = {self.arithmetic('r', f'({self.integer_type()}){item}', '+-^*')};",
                lambda: f"z = {self.arithmetic('z', item, '+-*')};",
                lambda: f"{array}[i] = {self.arithmetic(item, self.integer(0), '+-*')};",
                lambda: (
                    f"if ({item} {self.site('comparison', *MIRRORED)} d) {self.site('loop bound', 'break', 'r++')};"
                ),
                lambda: f"i64 old = r; r = {self.site('operand', 'a', 'b')}; a = b; b = old + i;",
            ]
        )
        return f"for (int i = {start}; i {test} {bound}; i += {step}) {{ {body} }}"

    def switch(self) -> str:
        """Constants alone make a table of values, and other work a table of jumps."""
        tabled = self.rng.random() < 0.4
        actions = [f"r = {self.near('table', range(99))};" if tabled else f"r {sign}= b;" for sign in "+-*^|&"]
        labels = ["2", "3", "4", self.site("switch case", 5, 6)]
        cases = [f"case {label}: {action} break;" for label, action in zip(labels, actions[2:], strict=True)]
        turned = self.site(
            "switch case",
            *(f"case {one}: {actions[0]} break; case {1 - one}: {actions[1]} break;" for one in (0, 1)),
        )
        return f"switch (c & 7) {{ {turned} {' '.join(cases)} default: r = 5; }}"

    def atomic(self) -> str:
        place = f"({self.integer_type()} *)&m->longs[{self.near('offset', range(3))}]"
        order = "__ATOMIC_" + self.site("atomic", "RELAXED", "SEQ_CST")
        change = self.site("atomic", "fetch_add", "add_fetch", "fetch_sub", "fetch_or", "exchange_n")
        return self.rng.choice(
            [
                f"r += __atomic_{change}({place}, {self.integer(0)}, {order});",
                f"__atomic_store_n({place}, {self.integer(0)}, {order});",
                f"r += __sync_val_compare_and_swap({place}, {self.swapped('atomic', 'a', ', ', 'b')});",
            ]
        )

    def volatile(self) -> str:
        loads = self.swapped("volatile", "i64 one = port[0];", " ", "i64 other = port[1];")
        forms = [
            f"volatile i64 *port = device; {loads} r += one - other;",
            f"{self.site('volatile', 'device[1];', 'device[2];', '')}",
            f"r += *({self.site('volatile', 'volatile', '')} i64 *)alias; r ^= *alias;",
        ]
        return f"{{ {self.rng.choice(forms)} }}"

    def handler(self) -> str:
        throwing = f"r += may_throw({self.integer(0)});"
        caught = self.site("handler", "i32", "i64", "...")
        cleanup = self.site("handler", f"Cleanup cleanup{{b}}; {throwing}", f"{throwing} Cleanup cleanup{{b}};")
        return self.rng.choice(
            [
                f"try {{ {throwing} }} catch ({caught}) {{ r = {self.integer(0)}; }}",
                f"try {{ {throwing} }} catch ({self.swapped('handler', 'i32', ') { r = b; } catch (', 'i64')}) {{}}",
                f"{{ {cleanup} }}",
            ]
        )

    def statement(self) -> str:
        aliased = self.rng.choice(["m->longs[0] = b;", "r += m->longs[0];", "r += callee0(a, c, x, s);"])
        size = self.near("width", [3, 4, 8, 15, 16, 17, 32])
        return self.any_of(
            [
                self.store,
                self.loop,
                self.loop,
                self.switch,
                self.atomic,
                self.volatile,
                self.handler,
                self.helper_call,
                lambda: f"r += {self.call()};",
                lambda: self.site("dropped store", self.store(), ""),
                lambda: self.swapped("order over an alias", "*alias = a;", " ", aliased),
                lambda: f"if {self.comparison(1)} {{ {self.store()} }} else r = {self.integer(1)};",
                lambda: f"__builtin_memmove(m->bytes + {self.near('offset', range(3))}, m->words, {size});",
            ]
        )

    def aggregate(self, name: str) -> str:
        fields = {"Two": "ii", "Mixed": "id", "Floats": "fff", "Big": "iii"}[name]
        casts = {"i": "(i64)", "d": "(f64)", "f": "(f32)"}
        values = [casts[field] + (self.integer if field == "i" else self.real)(0) for field in fields]
        return f"{name}{{{', '.join(values)}}}"

    def ordinary(self) -> tuple[str, str]:
        statements = [self.statement() for _ in range(self.rng.choice([0, 0, 0, 1, 1, 1, 2]))]
        depth = self.rng.choice([1, 1, 2, 2, 3])
        results: list[tuple[list[str], Callable[[str], str]]] = [
            (["bool", "u8", "i16", "i32", "i32", "i64", "i64", "i64"], lambda _: self.integer(depth)),
            (["i64"], lambda _: self.call()),
            (["u128"], lambda _: self.arithmetic(f"((u128)b << 64 | (u64){self.integer(1)})", self.integer(0), "+-*")),
            (["f32", "f32", "f64", "f64", "f64", "extended"], lambda _: self.real(depth)),
            (["i32x4"] * 4, lambda _: self.vector(min(depth, 2))),
            (["f32x4", "f64x2"], lambda shape: self.real_vector(shape, min(depth, 2))),
            (["Two", "Mixed", "Floats", "Big"], self.aggregate),
            (["i32x8"] * self.wide_vectors, lambda _: self.wide_vector()),
        ]
        signature, result = self.rng.choice([(name, make) for names, make in results for name in names])
        if statements:
            return "Mixed", f"i64 r = a; f64 z = x; {' '.join(statements)} return {{r, z}};"
        return signature, f"i64 r = a + b; f64 z = y; return {result(signature)};"

    def variadic(self) -> tuple[str, str]:
        reads = [f"r = r * 3 + __builtin_va_arg(list, {self.site('varargs', 'i64', 'i32', 'f64')});" for _ in range(3)]
        return (
            "variadic",
            f"i64 r = a; __builtin_va_list list; __builtin_va_start(list, b); {' '.join(reads)} return r;",
        )
