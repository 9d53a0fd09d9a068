"""Checks PRUNE by running the versions: no two whose outputs differ may be merged.

Each pair is a default and one other hand-written version, which differ by one mutation. A plain build calls both on
the same inputs. What was merged is read from the symbols of a pruned build, and from an audit of the plain one.
Nothing here shares code with the comparison; pairs_weakened.py shows that a faulty one is caught.
An x86-64 host needs AVX2, BMI2 and FMA.
"""

from __future__ import annotations

import argparse
import json
import random
import re
import sys
import tempfile
from pathlib import Path

import harness
import mutations
from toolchain import Failure, Toolchain, call

HERE = Path(__file__).resolve().parent
PAIRS_IN_A_UNIT = 250
VERSION_SYMBOL = re.compile(r"_Z\d+pair(\d+)P6Memory\w+(\.(?!resolver|ifunc)[\w.]+(?<!\.cold))?")

# Other encodings and other tunings, so that equal versions are seldom the same bytes.
TARGETS = {
    "x86_64": ["sse3", "sse4.2", "popcnt", "avx", "avx", "avx2", "avx2", "bmi2", "fma"]
    + [f"arch={cpu}" for cpu in ["core2", "nehalem", "silvermont", "sandybridge", "haswell", "znver2"]],
    "aarch64": ["dotprod", "lse", "fp16", "rdm", "sve", "sve", "sve2"],
}
# Not -O0, where GCC leaves out a dispatcher that has only its address taken.
LEVELS = ["-O2", "-O3", "-O1", "-O2", "-Os", "-O2", "-O3", "-Og"]
EXTRA_FLAGS = {
    "x86_64": ["-fPIC", "-fno-pie", "-mavx2", "-msse4.2", "-fno-plt", "-fcf-protection", "-fschedule-insns"],
    "aarch64": ["-fPIC", "-fno-pie", "-mcmodel=tiny", "-mno-outline-atomics", "-mbranch-protection=standard"],
}
COMMON_EXTRA_FLAGS = ["-g", "-fno-math-errno", "-fno-omit-frame-pointer", "-ffunction-sections", "-frename-registers"]


class Unit:
    """Many pairs in one source file. `number` and the seed decide all of it."""

    def __init__(self, chain: Toolchain, seed: int, number: int, size: int) -> None:
        rng = random.Random(f"{chain.name} {seed} {number}")
        self.chain, self.name = chain, f"unit {number} of seed {seed}"
        self.flags = [LEVELS[number % len(LEVELS)]]
        self.flags += [rng.choice(extras) for extras in (EXTRA_FLAGS[chain.arch], COMMON_EXTRA_FLAGS)][number % 3 :]
        wide = "-mavx2" in self.flags
        self.functions = [mutations.Generator(rng, f"helper{index}", wide).function() for index in range(size)]
        # An `arch=` version drops the command line's extensions, and with them the way wide vectors are passed.
        targets = [target for target in TARGETS[chain.arch] if not (wide and target.startswith("arch="))]
        self.targets = [rng.choice(targets) for _ in self.functions]

    def __str__(self) -> str:
        return f"{self.name} ({' '.join(self.flags)})"

    def pair_source(self, index: int) -> str:
        function = self.functions[index]
        attribute = "target" if self.chain.arch == "x86_64" else "target_version"
        result, parameters = function.signature, "PARAMETERS"
        if function.signature == "variadic":
            result, parameters = "i64", "VARIADIC_PARAMETERS"
        heads = [f'__attribute__(({attribute}("{target}")))' for target in ("default", self.targets[index])]
        lines = [f"// Mutation: {function.mutation}"]
        for head, body in zip(heads, function.helpers, strict=True):
            lines += [f"{head} __attribute__((noinline)) static i64 helper{index}(i64 a, i64 b) {{ {body} }}"] * bool(
                body
            )
        for head, body in zip(heads, function.bodies, strict=True):
            lines.append(f"{head} {result} pair{index}({parameters}) {{ {body} }}")
        return "\n".join([*lines, f"{result} (*dispatcher{index})({parameters}) = pair{index};\n"])

    def compile(self, folder: Path, name: str, tool: list[str], env: dict[str, str] | None = None) -> Path:
        source = "".join(map(self.pair_source, range(len(self.functions))))
        (folder / "unit.cc").write_text(mutations.DEFINITIONS + source)
        call([*tool, self.chain.cxx, "-w", f"-I{HERE}", *self.flags, "-c", "unit.cc", "-o", name], folder, env)
        return folder / name

    def versions(self, unit: Path) -> list[dict[str, str]]:
        """For each pair, its two symbols with their places, the default first."""
        found: list[dict[str, str]] = [{} for _ in self.functions]
        for line in call([self.chain.binutil("nm"), "--format=sysv", str(unit)]).splitlines():
            name, *fields = map(str.strip, line.split("|"))
            if (match := VERSION_SYMBOL.fullmatch(name)) and fields[1] == "T":
                found[int(match[1])][name] = f"{fields[-1]} {fields[0]}"
        for places in found:
            # Where the default has a suffix, the bare name is the dispatcher's.
            if any(name.endswith(".default") for name in places):
                places.pop(next(iter(places)).split(".")[0], None)
            if len(places) != 2:
                raise Failure(f"{unit.name} has the versions {list(places)}")
        return [dict(sorted(places.items(), key=lambda item: is_version(item[0]))) for places in found]

    def differing(self, folder: Path, driver: Path) -> set[int]:
        """Builds the program `plain`, and runs it."""
        versions = self.versions(self.compile(folder, "plain.o", []))
        lines = [" ".join([one.signature, *names]) for one, names in zip(self.functions, versions, strict=True)]
        (folder / "pairs.txt").write_text("\n".join(lines))
        position = "-no-pie" if "-fno-pie" in self.flags else "-pie"
        call([self.chain.cxx, position, "-rdynamic", "plain.o", str(driver), "-ldl", "-o", "plain"], folder)
        outcome = self.chain.execute(folder / "plain", "native" if self.chain.native else "max,sve256=on")
        verdicts = outcome.output.split()
        if outcome.status != 0 or len(verdicts) != len(self.functions):
            raise Failure(f"the plain build ended with status {outcome.status} at pair {len(verdicts)}")
        return {index for index, verdict in enumerate(verdicts) if verdict == b"differ"}

    def merged(self, folder: Path, tool: str, env: dict[str, str] | None = None) -> set[int]:
        """An exported version that goes leaves its symbol on the one that stays."""
        pruned = self.versions(self.compile(folder, "pruned.o", [tool], env))
        return {index for index, places in enumerate(pruned) if len(set(places.values())) == 1}


def is_version(symbol: str) -> bool:
    return "." in symbol and not symbol.endswith(".default")


def audited(tool: str, program: Path) -> dict[int, str]:
    """The pairs that an audit calls redundant, each with its reason."""
    groups = json.loads(call([tool, "audit", "-j1", "--format", "json", str(program)]))["groups"]
    return {
        int(match[1]): version["reason_code"]
        for group in groups
        for version in group["versions"]
        if version["verdict"] == "PRUNE" and (match := VERSION_SYMBOL.fullmatch(version["symbol"] or ""))
    }


def build_driver(chain: Toolchain, folder: Path) -> Path:
    wide = ["-mavx2"] if chain.arch == "x86_64" else []
    call([chain.cxx, "-std=c++17", "-O1", "-fPIE", "-w", *wide, "-c", str(HERE / "pairs_driver.cc")], folder)
    return folder / "pairs_driver.o"


def units(args: argparse.Namespace) -> list[Unit]:
    starts = enumerate(range(0, args.count, PAIRS_IN_A_UNIT))
    return [Unit(args.cc, args.seed, number, min(PAIRS_IN_A_UNIT, args.count - start)) for number, start in starts]


def main() -> int:
    parser = harness.options(__doc__, 1000)
    parser.add_argument("--by-kind", action="store_true", help="also count each kind of mutation")
    args = parser.parse_args()
    tally = harness.Tally(args)

    def test(unit: Unit, folder: Path) -> None:
        differing = unit.differing(folder, driver)
        merged, redundant = unit.merged(folder, args.tool), audited(args.tool, folder / "plain")
        tally.count("pairs", len(unit.functions))
        tally.count("pairs whose outputs differ", len(differing))
        tally.count("pairs merged by the build", len(merged))
        for reason in redundant.values():
            tally.count(f"pairs redundant by the audit, as {reason}")
        for index, function in enumerate(unit.functions if args.by_kind else []):
            fate = "differ" if index in differing else "merged" if index in merged else "agree but stay"
            tally.count(f"{function.mutation}: {fate}")
        if wrong := sorted(differing & (merged | redundant.keys())):
            judge = "the build" if wrong[0] in merged else "the audit"
            raise Failure(f"false PRUNE of pairs {wrong}, the first by {judge}:\n{unit.pair_source(wrong[0])}")

    with tempfile.TemporaryDirectory(prefix="cloneprune-test-") as shared:
        driver = build_driver(args.cc, Path(shared))
        tally.run(test, units(args))
    if not tally.counts["pairs whose outputs differ"] or not tally.counts["pairs merged by the build"]:
        tally.fail("the run", "it needs both pairs that differ and pairs that merge")
    return tally.finish()


if __name__ == "__main__":
    sys.exit(main())
