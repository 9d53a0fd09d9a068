"""Generates C programs of integer and floating-point loops, which loops_driver.c runs.

They have no undefined behaviour: integers wrap in unsigned types, divisors and shift counts are bounded, conversions to
integers are guarded, and indices stay within the arrays. No result depends on the sign or payload of a NaN.
Each function is preceded by the macro VERSIONED.
"""

from __future__ import annotations

import random
from collections.abc import Callable, Sequence

INTEGERS = ["i8", "u8", "i16", "u16", "i32", "i32", "u32", "i64", "u64"]
REALS = ["f32", "f64"]
REAL_CONSTANTS = ["0.1", "0.7", "1.0", "2.0", "3.0", "0.5", "-1.3", "0.0", "1e-3"]
EXACT_FUNCTIONS = ["fabs", "floor", "ceil", "trunc", "rint", "nearbyint", "round"]
LIBRARY_FUNCTIONS = ["sin", "cos", "tanh", "atan", "cbrt"]
# Each stays below ELEMENTS for every i up to LONGEST.
INDICES = ["i"] * 8 + ["i + 1", "i + 3", "2 * i", "2 * i + 1", "3 * i + 2", "4 * i", "n - i + 16", "i / 2"]


def bits(scalar: str) -> int:
    return int(scalar[1:])


class Kernel:
    """One function over the arrays `out`, `a` and `b`. It gathers results in the integer `r` and the real `z`."""

    def __init__(self, rng: random.Random, earlier: Sequence[Kernel]) -> None:
        self.rng, self.name = rng, f"kernel{len(earlier)}"
        self.real_type, self.integer_type = rng.choice(REALS), rng.choice(INTEGERS)
        main = rng.choice([self.real_type, self.integer_type])
        self.types = {name: rng.choice([main] * 30 + INTEGERS + REALS * 2) for name in ("out", "a", "b")}
        self.restricted = rng.random() < 0.5
        self.callee = rng.choice(earlier) if earlier and rng.random() < 0.25 else None
        if self.callee:
            self.types, self.restricted = self.callee.types, self.callee.restricted
        self.has_reals = any(scalar in REALS for scalar in self.types.values())
        # Clones under -ffast-math, or with fused multiply-adds, are made only of simple sums and products.
        self.only_sums_and_products = rng.random() < 0.35
        # With few loads, much can be worked out at compile time once a loop is unrolled.
        self.share_of_loads = rng.choice([0.7, 0.7, 0.7, 0.15])
        self.helpers: list[str] = []

    def any_of(self, forms: Sequence[Callable[[], str]]) -> str:
        return self.rng.choice(forms)()

    def index(self) -> str:
        if self.types["b"] in INTEGERS and self.rng.random() < 0.05:
            return "(u8)b[i]"
        return self.rng.choice(INDICES)

    def load(self, scalar: str) -> str:
        array = self.rng.choice(["a", "a", "a", "b", "b", "out"])
        return self.converted(f"{array}[{self.index()}]", self.types[array], scalar)

    def converted(self, value: str, source: str, scalar: str) -> str:
        if source in REALS and scalar in INTEGERS:
            whole = self.rng.choice(["(i32)", "(i32)", "(i64)", "(u32)__builtin_fabs", "__builtin_lrint"])
            return f"({scalar})({{ {source} v = {value}; {whole}(__builtin_fabs(v) < 1e9 ? v : 0); }})"
        if source == "u64" and scalar in REALS:
            # Bochs 2.7 loses the lowest bit before it rounds a number of 64 bits.
            return f"({scalar})({value} & ~1ul)"
        return value if source == scalar else f"({scalar}){value}"

    def value(self, scalar: str, depth: int) -> str:
        return self.real(scalar, depth) if scalar in REALS else self.integer(scalar, depth)

    def test(self) -> str:
        scalar = self.types[self.rng.choice(["a", "b"])]
        return f"({self.load(scalar)} {self.rng.choice(['<', '<=', '>', '>=', '==', '!='])} {self.value(scalar, 0)})"

    def integer(self, scalar: str, depth: int) -> str:
        rng = self.rng
        if depth == 0:
            others = [f"({scalar})k", f"({scalar})i", f"({scalar}){rng.choice([1, 3, 7, 100, 255, -1, 40503])}"]
            return self.load(scalar) if rng.random() < self.share_of_loads else rng.choice(others)
        one, other = self.integer(scalar, depth - 1), self.integer(scalar, rng.randrange(depth))
        width = max(32, bits(scalar))
        wraps, long, real = f"(u{width})", "l" * (width == 64), self.real_type
        count = rng.choice([str(rng.randrange(1, bits(scalar))), f"({other} & {bits(scalar) - 1})"])
        wide = f"({scalar[0]}{2 * bits(scalar)})" if bits(scalar) < 64 else "(unsigned __int128)"
        forms = [
            lambda: f"{wraps}{one} {rng.choice('+-*&|^')} {wraps}{other}",
            lambda: f"{wraps}{one} {rng.choice('+-*')} {wraps}{other}",
            lambda: f"{wraps}{one} << {count}",
            lambda: f"{one} >> {count}",
            lambda: f"{wraps}{one} << ({count}) | {wraps}{one} >> (-({count}) & {width - 1})",
            lambda: f"{one} {rng.choice('/%')} {rng.choice(['3', '7', '8', '255', f'(({other} & 63) + 1)'])}",
            lambda: f"{one} {rng.choice('<>')} {other} ? {one} : {other}",
            lambda: f"{one} > {other} ? {wraps}{one} - {wraps}{other} : {wraps}{other} - {wraps}{one}",
            lambda: f"{self.test()} ? {one} : {other}",
            lambda: f"{wide}{one} * {wide}{other} >> {bits(scalar)}",
            lambda: f"({wide}{one} + {wide}{other} + 1) >> 1",
            lambda: f"{wide}{one} + {wide}{other} > 100 ? 100 : {wide}{one} + {wide}{other}",
            lambda: f"__builtin_{rng.choice(['popcount', 'parity', 'ffs'])}{long}({one})",
            lambda: f"{one} ? __builtin_{rng.choice(['clz', 'ctz'])}{long}({one}) : {width}",
            lambda: f"__builtin_bswap{max(16, bits(scalar))}({one})",
            lambda: f"{wraps}{one} & {rng.choice([f'~{other}', f'({wraps}{one} - 1)', f'-{wraps}{one}'])}",
            lambda: self.integer(rng.choice(INTEGERS), depth - 1),
        ]
        if self.has_reals:
            forms.append(lambda: self.converted(self.real(real, depth - 1), real, scalar))
        return f"({scalar})({self.any_of(forms)})"

    def real_constant(self, scalar: str) -> str:
        return f"({scalar}){self.rng.choice(REAL_CONSTANTS)}"

    def real(self, scalar: str, depth: int) -> str:
        rng = self.rng
        if depth == 0:
            leaves = [f"({scalar})x", f"({scalar})x", self.real_constant(scalar), self.real_constant(scalar)]
            leaves += [f"({scalar})i", f"({scalar})table[i & 3]"]
            return self.load(scalar) if rng.random() < self.share_of_loads else rng.choice(leaves)
        one, other = self.real(scalar, depth - 1), self.real(scalar, rng.randrange(depth))
        suffix, whole = "f" * (scalar == "f32"), rng.choice(INTEGERS)
        simple = [
            lambda: f"{one} {rng.choice('+-*')} {other}",
            lambda: f"{one} {rng.choice('+-*')} {other}",
            lambda: f"{one} * {other} {rng.choice('+-')} {self.real(scalar, 0)}",
            lambda: f"{self.real(scalar, 0)} {rng.choice('+-')} {one} * {other}",
            lambda: f"{one} * ({scalar})x {rng.choice('+-')} {other} * ({scalar})x",
            lambda: f"({one} {rng.choice('+-')} {other}) * ({scalar})x",
            lambda: f"-{one}",
            lambda: f"({scalar}){self.real(rng.choice(REALS), depth - 1)}",
        ]
        others = [
            lambda: f"{one} / {other}",
            lambda: f"__builtin_sqrt{suffix}(__builtin_fabs{suffix}({one}))",
            lambda: f"__builtin_{rng.choice(EXACT_FUNCTIONS)}{suffix}({one})",
            lambda: f"__builtin_{rng.choice(EXACT_FUNCTIONS + LIBRARY_FUNCTIONS)}{suffix}({one})",
            lambda: f"__builtin_{rng.choice(['fmin', 'fmax'])}{suffix}({one}, {other})",
            lambda: f"__builtin_copysign{suffix}({one}, x)",
            lambda: f"__builtin_fma{suffix}({one}, {other}, {self.real(scalar, 0)})",
            lambda: f"{one} {rng.choice(['<', '>', '<='])} {other} ? {one} : {other}",
            lambda: f"{self.test()} ? {one} : {other}",
            lambda: self.converted(self.integer(whole, depth - 1), whole, scalar),
        ]
        return f"({self.any_of(simple if self.only_sums_and_products else simple + others)})"

    def result(self) -> str:
        return self.value(self.types["out"], self.rng.choice([1, 1, 1, 2, 2, 3]))

    def integer_reduction(self) -> str:
        scalar, wraps = self.integer_type, f"u{max(32, bits(self.integer_type))}"
        item = self.integer(scalar, self.rng.randrange(3))
        return self.any_of(
            [
                lambda: f"r = ({wraps})r {self.rng.choice('++-*^|&')} ({wraps}){item};",
                lambda: f"r = ({wraps})r + ({wraps}){self.load(scalar)} * ({wraps}){self.load(scalar)};",
                lambda: f"if ({item} {self.rng.choice('<>')} r) r = {item};",
                lambda: f"if {self.test()} r = {self.rng.choice([f'({wraps})r + 1', 'i', item])};",
            ]
        )

    def real_reduction(self) -> str:
        scalar = self.real_type
        item, constant = self.real(scalar, self.rng.randrange(2)), self.real_constant(scalar)
        return self.any_of(
            [
                lambda: f"z {self.rng.choice('++-*')}= {item};",
                lambda: f"z += {item} * {self.load(scalar)};",
                lambda: f"z = z * {constant} + {item};",
                lambda: f"if {self.test()} z += {item};",
                lambda: f"if ({item} {self.rng.choice('<>')} z) z = {item};",
                lambda: f"z = __builtin_fmax{'f' * (scalar == 'f32')}(z, {item});",
                # Unrolling lets the compiler work out the first rounds itself.
                lambda: f"z = z * {constant} + {self.real_constant(scalar)}; if {self.test()} z = {item};",
            ]
        )

    def complex_step(self) -> str:
        scalar = self.types["out"] if self.types["out"] in REALS else self.real_type
        loads = [self.converted(f"{name}[2 * i + {part}]", self.types[name], scalar) for name in "ab" for part in "01"]
        p, q, u, v = (load if self.share_of_loads > 0.5 else self.real(scalar, 0) for load in loads)
        whole = f"__builtin_complex({p}, {q}) {self.rng.choice('**/+')} __builtin_complex({u}, {v})"
        parts = self.rng.choice(
            [
                f"{scalar} re = {p} * {u} - {q} * {v}, im = {p} * {v} + {q} * {u};",
                f"{scalar} re = {p} - {v}, im = {q} + {u};",
                f"{scalar} re = {p} * ({scalar})x - {u}, im = {q} * ({scalar})x + {v};",
                f"__auto_type c = {whole}; {scalar} re = __real__ c, im = __imag__ c;",
            ]
        )
        real, imaginary = (self.converted(part, scalar, self.types["out"]) for part in ("re", "im"))
        return f"{{ {parts} out[2 * i] = {real}; out[2 * i + 1] = {imaginary}; }}"

    def helper_call(self) -> str:
        """Its arguments fill the registers and reach the stack, and all must survive its guard."""
        name, count = f"{self.name}_helper{len(self.helpers)}", self.rng.choice([1, 3, 9])
        parameters = ", ".join(f"u64 k{at}, f64 x{at}" for at in range(count))
        integers, reals = (" ^ ".join(f"k{at}" for at in range(count)), " - ".join(f"x{at}" for at in range(count)))
        self.helpers.append(
            f"VERSIONED __attribute__((noinline)) static f64 {name}({parameters}) {{\n"
            f"  u64 k = {integers}, sum = 0;\n"
            f"  for (unsigned i = 0; i < k % 19; i++) sum += __builtin_popcountl(k >> i);\n"
            f"  return {reals} + sum;\n}}\n"
        )
        return f"z += {name}({', '.join(f'r + {at}ul, {self.real(REALS[1], 0)}' for at in range(count))});"

    def statement(self) -> str:
        common = [
            lambda: f"out[{self.index()}] = {self.result()};",
            lambda: f"out[i] = {self.result()};",
            lambda: f"out[i] = {self.result()};",
            lambda: f"if {self.test()} out[i] = {self.result()};",
            lambda: f"out[2 * i] = {self.result()}; out[2 * i + 1] = {self.result()};",
            self.real_reduction if self.has_reals else self.integer_reduction,
            self.real_reduction if self.has_reals else self.integer_reduction,
        ]
        rare = [
            self.complex_step,
            self.complex_step,
            self.helper_call,
            self.integer_reduction,
            lambda: f"if {self.test()} break;",
            lambda: f"out[i] = {self.rng.choice(['0', self.load(self.types['out'])])};",
            lambda: (
                f"switch ({self.integer('u8', 0)} % 6) {{ "
                + "".join(f"case {label}: out[i] = {self.value(self.types['out'], 0)}; break; " for label in range(5))
                + "}"
            ),
        ]
        return self.any_of(rare if self.rng.random() < 0.2 else common)

    def loop(self) -> str:
        rng, out = self.rng, self.types["out"]
        body = " ".join(self.statement() for _ in range(rng.choice([1, 1, 1, 2])))
        counter, fixed = (
            rng.choice(["int", "int", "unsigned", "long", "unsigned long"]),
            rng.choice([2, 3, 4, 8, 11, 16, 23]),
        )
        forms = [f"for ({counter} i = 0; i < n; i++) {{ {body} }}"] * 6 + [
            f"for (int i = n - 1; i >= 0; i--) {{ {body} }}",
            f"for ({counter} i = 1; i < n; i += {rng.choice([2, 3])}) {{ {body} }}",
            f"for (int i = 0; i < {fixed}; i++) {{ {body} }}",
            f"for (int i = 0; i < n % {fixed + 1}; i++) {{ {body} }}",
            f"for (int row = 0; row < n / 16; row++) for (int i = row; i < row + {fixed}; i++) {{ {body} }}",
            f"for (int row = 0; row < n % 5; row++) for (int i = 0; i < n; i++) {{ {body} }}",
            (
                f"{{ {out} kept[LONGEST]; for (int i = 0; i < n; i++) kept[i] = {self.result()};"
                f" for (int i = 0; i < n; i++) {{ out[i] = kept[n - 1 - i]; {body} }} }}"
            ),
        ]
        return rng.choice(forms)

    def source(self) -> str:
        rng, types = self.rng, self.types
        steps = [self.loop() for _ in range(rng.choice([1, 1, 1, 2, 3] if self.only_sums_and_products else [1, 1, 2]))]
        callee = self.callee.name if self.callee else self.name if rng.random() < 0.08 else None
        if callee:
            inner = f"{callee}(out, a, b, n / 2, r, x)"
            merged = f"struct Result inner = {inner}; r = (u64)r ^ inner.integer; z -= inner.real;"
            at, step = rng.choice([(0, merged), (1, merged), (len(steps), f"return {inner};")])
            steps.insert(at, f"if (n > 2) {{ {step} }}")
        restrict = "restrict " * self.restricted
        arrays = f"void *{restrict}to, const void *{restrict}first, const void *{restrict}second"
        linkage = rng.choice(["", "static ", "__attribute__((noinline)) static "])
        lines = [
            f"VERSIONED {linkage}struct Result {self.name}({arrays}, int n, i64 k, f64 x) {{",
            f"{types['out']} *out = to; const {types['a']} *a = first; const {types['b']} *b = second;",
            f"{self.integer_type} r = {rng.choice(['0', '1', 'k'])};",
            f"{self.real_type} z = {rng.choice(['0', '0.3', 'x'])};",
            *steps,
            "return (struct Result){r, z};",
        ]
        return "".join(self.helpers) + "\n  ".join(lines) + "\n}\n"

    def table_entry(self) -> str:
        elements = ", ".join(f"{{{bits(scalar) // 8}, {int(scalar in REALS)}}}" for scalar in self.types.values())
        may_overlap = not self.restricted and self.types["out"] == self.types["a"]
        return f"{{{self.name}, {elements}, {int(may_overlap)}}}"


def program(rng: random.Random) -> str:
    kernels: list[Kernel] = []
    for _ in range(rng.choice([2, 2, 3])):
        kernels.append(Kernel(rng, kernels))
    return "\n".join(
        [
            '#include "loops.h"',
            "static const f32 table[] = {0.3f, 1.37f, -2.74f, 4.11f};",
            *(kernel.source() for kernel in kernels),
            f"const struct Kernel kernels[] = {{{', '.join(kernel.table_entry() for kernel in kernels)}, {{0}}}};",
            "const _Bool finite_only = __FINITE_MATH_ONLY__;\n",
        ]
    )
