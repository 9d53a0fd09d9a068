"""The inputs of bench/scale. Each yields the text of one unit, in proportion to `count`."""

import itertools
import json
import math
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

Text = Iterator[str]

CLONES = '__attribute__((target_clones("default", "avx2")))'
SINK = "unsigned sink(unsigned);\n"
# What a unit needs to be linked for the audit.
REST_OF_PROGRAM = "unsigned sink(unsigned x) { return x; }\nint main(void) { return 0; }\n"
SQLITE_CRATE, SQLITE_CRATE_VERSION = "libsqlite3-sys", "0.30.1"


class Input(NamedTuple):
    write: Callable[[int], Text]
    count_at_size_one: int
    suffix: str = ".c"


def small_loops(count: int, attribute: str = "") -> Text:
    """functions with one loop each"""
    for n in range(count):
        yield f"{attribute} void f{n}(int *restrict a, const int *b, int length) {{\n"
        yield f"  for (int i = 0; i < length; i++) a[i] += b[i] ^ {n + 1};\n}}\n"


def tiny(count: int) -> Text:
    """versioned functions with one loop each"""
    return small_loops(count, CLONES)


def groups(count: int) -> Text:
    """groups of two versions, of which half are redundant"""
    for n in range(count):
        value = "__builtin_popcount(x)" if n % 2 else "x"
        yield f"{CLONES} unsigned f{n}(unsigned x) {{ return {value} + {n}; }}\n"


def versions(count: int) -> Text:
    """hand-written versions in one group, which are equal in pairs and otherwise differ only at their end"""
    features = ["sse3", "ssse3", "sse4.1", "sse4.2", "popcnt", "avx", "avx2", "bmi", "bmi2", "fma", "aes", "pclmul"]
    # With sets of one size, none hides another from the resolver.
    size = next(size for size in range(1, len(features)) if math.comb(len(features), size) >= count - 1)
    sets = [(), *itertools.combinations(features, size)]
    yield f'extern "C" {SINK}'
    for n, chosen in enumerate(sets[:count]):
        yield f'__attribute__((target("{",".join(chosen) or "default"}"))) unsigned f(unsigned x) {{\n'
        yield from (f"  x = sink(x + {step});\n" for step in range(100))
        yield f"  return x + {n // 2 + 1};\n}}\n"
    yield "unsigned call(unsigned x) { return f(x); }\n"


def straight_line(count: int) -> Text:
    # The calls keep GCC's own passes linear.
    yield from (f"  x = sink(x + {n + 1});\n" for n in range(count // 2))


def statements(count: int) -> Text:
    """statements in one versioned function, whose versions differ in the spelling of their last instructions"""
    yield f"{SINK}{CLONES} void f(unsigned x, float *p) {{\n"
    yield from straight_line(count)
    yield "  p[0] += p[1];\n}\n"


def plain_statements(count: int) -> Text:
    """statements in one function without versions, and a loop"""
    yield f"{SINK}void f(unsigned x, int *restrict a, const int *b, int length) {{\n"
    yield from straight_line(count)
    yield "  for (int i = 0; i < length; i++) a[i] += b[i] ^ x;\n}\n"


def many_loops(count: int) -> Text:
    """loops in one function"""
    yield f"{SINK}void f(int *restrict a, const int *b) {{\n"
    for n in range(count):
        yield f"  for (int i = 0, length = sink({n}); i < length; i++) a[i] += b[i] ^ {n + 1};\n"
    yield "}\n"


def switch(count: int) -> Text:
    """cases in the switch of one versioned function"""
    yield f"{SINK}{CLONES} void f(unsigned x, float *p) {{\n  switch (x) {{\n"
    yield from (f"  case {n}: x = sink({3 * n + 1}) + {n}; break;\n" for n in range(count))
    yield "  }\n  p[x] += p[1];\n}\n"


def cycle(count: int) -> Text:
    """groups in one cycle of calls, where a difference in the last makes all differ"""
    yield from (f"static unsigned f{n}(unsigned);\n" for n in range(count))
    for n in range(count):
        value = "__builtin_popcount(x)" if n == count - 1 else "x"
        yield f"{CLONES} static unsigned f{n}(unsigned x) {{ return x ? f{(n + 1) % count}({value} - 1) ^ {n} : 0; }}\n"
    yield "unsigned call(unsigned x) { return f0(x); }\n"


def chain(count: int) -> Text:
    """groups of three in a chain of calls, where only the last differs by itself, and one group that calls them all"""
    clones = '__attribute__((target_clones("default", "sse4.2", "fma")))'
    yield from (f"static float f{n}(float);\n" for n in range(count + 1))
    yield from (f"{clones} static float f{n}(float x) {{ return -f{n + 1}(x); }}\n" for n in range(count))
    yield f"{clones} static float f{count}(float x) {{ return x * x + 1; }}\n"
    yield f"{clones} float call(float x) {{\n"
    yield from (f"  x = f{n}(x);\n" for n in range(count))
    yield "  return x;\n}\n"


def one_line(count: int) -> Text:
    """groups that a macro makes, all on one line"""
    yield f"#define GROUP(n) {CLONES} unsigned f##n(unsigned x) {{ return x + n; }}\n"
    yield from (f"GROUP({n}) " for n in range(count))


def data(count: int) -> Text:
    """numbers in a table, and as many letters in a string, which 100 versioned functions read"""
    yield "static const unsigned table[] = {\n"
    yield from (f"{n * 2654435761 % 2**32}u,\n" for n in range(count))
    yield '};\nstatic inline const char *letters(void) { return "" \n'
    yield from (f'"{n:010}"\n' for n in range(count // 10))
    yield "; }\n"
    for n in range(100):
        yield f"{CLONES} unsigned f{n}(unsigned x) {{ return table[x + {n}] + letters()[x]; }}\n"


def inlined_switch(count: int) -> Text:
    """cases in a switch that GCC makes a table of, and as many functions that it is inlined into"""
    yield "static inline unsigned look_up(unsigned x) {\n  switch (x) {\n"
    yield from (f"  case {n}: return {n * n % 1009};\n" for n in range(count))
    yield "  }\n  return 0;\n}\n"
    yield from (f"unsigned f{n}(unsigned x) {{ return look_up(x) + {n}; }}\n" for n in range(count))


def templates(count: int) -> Text:
    """C++ types, each sorted, mapped and summed by templates, one of them versioned"""
    yield f"""
#include <algorithm>
#include <map>
#include <numeric>
#include <string>
#include <tuple>
#include <vector>
template <int N> struct Item {{
  std::tuple<int, std::pair<float, short>> key;
  bool operator<(const Item &other) const {{ return key < other.key; }}
}};
template <int N> {CLONES} int total(std::vector<Item<N>> items) {{
  std::sort(items.begin(), items.end());
  std::map<std::string, std::vector<Item<N>>> named;
  for (const auto &item : items) named[std::to_string(std::get<0>(item.key))].push_back(item);
  return std::accumulate(items.begin(), items.end(), named.size(),
                         [](int sum, const Item<N> &item) {{ return sum + std::get<0>(item.key) * N; }});
}}
"""
    yield from (f"int f{n}(const std::vector<Item<{n}>> &items) {{ return total(items); }}\n" for n in range(count))


def fetch_amalgamation() -> Path:
    with tempfile.TemporaryDirectory() as folder:
        manifest = Path(folder, "Cargo.toml")
        manifest.write_text(
            '[package]\nname = "fetch"\nedition = "2021"\n[lib]\npath = "none.rs"\n'
            f'[dependencies]\n{SQLITE_CRATE} = "={SQLITE_CRATE_VERSION}"\n'
        )
        found = subprocess.check_output(["cargo", "metadata", "-q", "--format-version=1", "--manifest-path", manifest])
    crate = next(package for package in json.loads(found)["packages"] if package["name"] == SQLITE_CRATE)
    return Path(crate["manifest_path"]).with_name("sqlite3") / "sqlite3.c"


def sqlite(count: int) -> Text:
    """copies of SQLite's amalgamation, each with names of its own"""
    source = fetch_amalgamation()
    token = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\.?\d[\w.]*|(\w+)""")

    def lines() -> Iterator[tuple[bool, str]]:
        """Each line without macros, and whether it is from SQLite rather than from a system header."""
        is_own = True
        with subprocess.Popen(["gcc", "-E", source], stdout=subprocess.PIPE, text=True) as preprocessor:
            for line in preprocessor.stdout or ():
                if line.startswith("# "):
                    is_own = f'"{source}"' in line
                else:
                    yield is_own, line

    keywords = {"break", "case", "continue", "default", "do", "else", "for", "goto", "if", "switch", "while"}
    qualifiers = {"const", "inline", "register", "static", "volatile"}
    shared = keywords | qualifiers | {"always_inline", "fallthrough", "noinline"}
    for is_own, line in lines():
        shared.update(() if is_own else token.findall(line))
        yield line
    for copy in range(1, count):

        def rename(match: re.Match[str], copy: int = copy) -> str:
            is_shared = not match[1] or match[1] in shared or match[1].startswith("__")
            return match[0] if is_shared else f"{match[0]}_{copy}"

        yield from (token.sub(rename, line) for is_own, line in lines() if is_own)


INPUTS = {
    "tiny": Input(tiny, 1),
    "sqlite": Input(sqlite, 1),
    "templates": Input(templates, 10, ".cc"),
    "groups": Input(groups, 10_000),
    "versions": Input(versions, 64, ".cc"),
    "statements": Input(statements, 100_000),
    "plain-statements": Input(plain_statements, 100_000),
    "small-loops": Input(small_loops, 1000),
    "many-loops": Input(many_loops, 300),
    "switch": Input(switch, 3000),
    "cycle": Input(cycle, 1000),
    "chain": Input(chain, 1000),
    "one-line": Input(one_line, 1000),
    "inlined-switch": Input(inlined_switch, 1000),
    "data": Input(data, 1_000_000),
}
