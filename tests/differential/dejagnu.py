"""Finds GCC's own tests in Debian's source package, and reads what they ask of a compiler.

The directives are read loosely. A test that is misread fails without cloneprune too, and is skipped.
"""

from __future__ import annotations

import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from toolchain import Toolchain, call

ARCHIVES = Path("/usr/src/gcc-12")
UNPACKED = Path.home() / ".cache/cloneprune-gcc-tests"
SUITES = ("torture", "vect", "c++", "versions")

TRUE_OF_ALL = {"lp64", "int128", "int32", "int32plus", "fpic", "pie", "tls", "c99_runtime", "ifunc", "c++11", "c++14"}
# What GCC's test driver adds for files whose names begin so.
VECT_FLAGS = {
    "fast-math-": ["-ffast-math"],
    "no-math-errno-": ["-fno-math-errno"],
    "no-trapping-math-": ["-fno-trapping-math"],
    "no-scevccp-": ["-fno-tree-scev-cprop"],
    "no-section-anchors-": ["-fno-section-anchors"],
    "wrapv-": ["-fwrapv"],
    "trapv-": ["-ftrapv"],
    "ggc-": ["--param=ggc-min-expand=0", "--param=ggc-min-heapsize=0"],
}
BUILTINS_FLAGS = ["-fno-tree-dse", "-fno-tree-loop-distribute-patterns", "-fno-ipa-ra", "-fno-inline-functions"]
USES_VERSIONS = re.compile(r'target_clones|target_*\s*\(+"default"')


@dataclass(frozen=True)
class Test:
    name: str
    sources: list[Path]
    flags: list[str]
    runs: bool

    def driver(self, chain: Toolchain) -> list[str]:
        """Newer compilers reject much that GCC 12's tests take for granted."""
        if self.sources[0].suffix != ".c":
            return [chain.cxx, "-w", "-std=gnu++17"]
        return [chain.cc, "-w", "-std=gnu17", "-fpermissive"]


def testsuite() -> Path:
    if not UNPACKED.is_dir():
        archive = next(ARCHIVES.glob("gcc-12*.tar.xz"), None)
        if not archive:
            raise SystemExit("GCC's tests are missing; install Debian's gcc-12-source")
        UNPACKED.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=UNPACKED.parent) as folder:
            wanted = [f"*/gcc/testsuite/{name}" for name in ("gcc.*", "g++.*", "c-c++-common")]
            call(["tar", "-xf", str(archive), "-C", folder, "--strip-components=2", "--wildcards", *wanted])
            Path(folder, "testsuite").rename(UNPACKED)
    return UNPACKED


def selects(selector: str, chain: Toolchain) -> bool:
    """Evaluate a selector such as `{ i?86-*-* x86_64-*-* } && { ! ia32 }`."""
    words = iter(re.findall(r"[{}!]|&&|\|\||[^\s{}!\"]+", selector))

    def operand(word: str) -> bool:
        if word == "{":
            return group()
        if word == "!":
            return not operand(next(words, ""))
        return word in TRUE_OF_ALL or fnmatchcase(f"{chain.arch}-unknown-linux-gnu", word)

    def group() -> bool:
        holds = False
        for word in words:
            if word == "}":
                break
            if word == "&&":
                holds &= operand(next(words, ""))
            elif word != "||":
                holds |= operand(word)
        return holds

    return group()


def directive(text: str, name: str, chain: Toolchain) -> list[str]:
    """The words of each such directive that applies to the compiler."""
    found = re.findall(rf'\{{\s*{name}\s+"([^"]*)"\s*(?:\{{\s*target(.*))?', text)
    return " ".join(words for words, selector in found if not selector or selects(selector, chain)).split()


def read(path: Path, chain: Toolchain, runs_by_default: bool, flags: list[str], helpers: list[Path]) -> Test:
    text = path.read_text(errors="replace")
    action = re.search(r"dg-do\s+(\w+)", text)
    options = directive(text, "dg-options", chain) + directive(text, "dg-additional-options", chain)
    others = [path.parent / name for name in directive(text, "dg-additional-sources", chain)]
    return Test(
        name=str(path.relative_to(UNPACKED)),
        sources=[path, *others, *helpers],
        flags=flags + [option for option in options if not option.startswith(("-fdump-", "-fopt-info"))],
        runs=action[1] == "run" if action else runs_by_default,
    )


def tests_of(suite: str, chain: Toolchain) -> Iterator[Test]:
    root = testsuite()
    if suite == "torture":
        folder = root / "gcc.c-torture/execute"
        yield from (read(path, chain, True, [], []) for path in folder.glob("*.c"))
        yield from (read(path, chain, True, ["-fno-inline"], []) for path in folder.glob("ieee/*.c"))
        for library in folder.glob("builtins/*-lib.c"):
            path = library.with_name(library.name.replace("-lib", ""))
            yield read(path, chain, True, BUILTINS_FLAGS, [library, folder / "builtins/lib/main.c"])
    elif suite == "vect":
        for path in root.glob("gcc.dg/vect/*.c"):
            flags = next((flags for start, flags in VECT_FLAGS.items() if path.name.startswith(start)), [])
            test = read(path, chain, bool(re.search(rb"\bmain\s*\(", path.read_bytes())), flags, [])
            if test.runs:
                yield test
    elif suite == "c++":
        paths = [*root.glob("g++.dg/eh/*.C"), *root.glob("g++.dg/torture/*.C")]
        yield from (read(path, chain, False, [], []) for path in paths)
    else:
        paths = [path for path in root.rglob("*.[cC]") if USES_VERSIONS.search(path.read_text(errors="replace"))]
        yield from (read(path, chain, False, [], []) for path in paths)
