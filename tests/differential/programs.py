"""Runs generated programs, from csmith and from loops.py, with and without cloneprune.

With --auto, each must print the plain build's bits at every level. With `target_clones` on every function, the pruned
build must print what the unpruned build prints, natively and on one of QEMU's CPUs.
"""

from __future__ import annotations

import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import harness
import loops
from bochs import Avx512Batch
from harness import Skip, Tally
from toolchain import Failure, Outcome, Toolchain, call

HERE = Path(__file__).resolve().parent
CSMITH = (
    "csmith --max-funcs 4 --max-block-depth 3 --max-block-size 3 --max-array-dim 2 --max-expr-complexity 5 --no-argc"
)
CSMITH_FUNCTION = re.compile(r"^static (?=[^=\n]* func_\d+\()", re.MULTILINE)
CSMITH_SHARE = 0.3
# Many of csmith's programs never end.
PLAIN_SECONDS = 1

OPTIONAL_FLAGS = [["-g"], ["-flto"], ["-fPIC"], ["-fno-math-errno"], ["-fno-trapping-math"]]
RARE_FLAGS = [
    *([["-ffast-math"]] * 4),
    *([["-ffp-contract=off"]] * 2),
    ["-ffp-contract=on"],
    ["-ffinite-math-only"],
    ["-fno-signed-zeros"],
    ["-fcx-limited-range"],
    ["-funroll-loops"],
    ["-fno-pie", "-no-pie"],
    ["-fstack-protector-strong"],
]
ARCH_FLAGS = {
    "x86_64": [["-march=x86-64-v2"], ["-march=x86-64-v3"], ["-mfma"], ["-fcf-protection"]],
    "aarch64": [["-mbranch-protection=standard"]],
}
NEEDS_AVX = {"-march=x86-64-v3", "-mfma"}
LEVELS = {
    "x86_64": ["", "", "", "=x86-64-v2,x86-64-v3,x86-64-v4", "=x86-64-v2,x86-64-v4"],
    "aarch64": ["", "=sve", "=sve2"],
}
TARGETS = {
    "x86_64": [["sse3", "sse4.2", "popcnt", "arch=nehalem"], ["avx", "avx2", "arch=x86-64-v3", "arch=haswell"]],
    "aarch64": [["lse", "fp16", "dotprod"], ["sve", "sve2"]],
}


class Program:
    """The seed and `number` decide its source and its options."""

    def __init__(self, chain: Toolchain, seed: int, number: int) -> None:
        self.rng = rng = random.Random(f"{chain.name} {seed} {number}")
        self.name = f"{chain.name} seed {seed} program {number}"
        self.generator = "csmith" if rng.random() < CSMITH_SHARE else "loops"
        self.flags = [rng.choice(["-O2", "-O2", "-O3"])]
        self.flags += [flag for flags in OPTIONAL_FLAGS if rng.random() < 0.2 for flag in flags]
        self.flags += rng.choice(RARE_FLAGS + ARCH_FLAGS[chain.arch]) if rng.random() < 0.6 else []
        self.auto = "--auto" + rng.choice(LEVELS[chain.arch])
        self.env = harness.KEEP_ALL if rng.random() < 0.85 else {}
        self.targets = ["default", *map(rng.choice, TARGETS[chain.arch])]

    def __str__(self) -> str:
        return self.name

    def source(self, folder: Path) -> str:
        if self.generator == "loops":
            return loops.program(self.rng)
        text = call([*CSMITH.split(), "--seed", str(self.rng.getrandbits(31))], folder)
        return CSMITH_FUNCTION.sub("VERSIONED static ", text)


class Tester:
    def __init__(self, tool: str, chain: Toolchain, tally: Tally, batch: Avx512Batch | None, shared: Path) -> None:
        self.tool, self.chain, self.tally, self.batch = tool, chain, tally, batch
        self.driver = shared / "loops_driver.o"
        call([chain.cc, "-O2", "-fPIE", "-fno-strict-aliasing", "-c", str(HERE / "loops_driver.c")], shared)

    def test(self, program: Program, folder: Path) -> None:
        (folder / "program.c").write_text(program.source(folder))
        self.check_auto(program, folder)
        self.check_pruning(program, folder)
        self.tally.count(f"programs from {program.generator}")

    def build(self, program: Program, output: Path, wrapper: list[str], attribute: str = "") -> Path:
        inputs = [f"-I{HERE}", str(self.driver)] if program.generator == "loops" else ["-I/usr/include/csmith"]
        command = [*wrapper, self.chain.cc, "-w", *program.flags, f"-DVERSIONED={attribute}", "program.c", *inputs]
        try:
            call([*command, "-lm", "-o", output.name], output.parent, program.env)
        except Failure:
            if wrapper:
                raise
            raise Skip from None
        return output

    def check_auto(self, program: Program, folder: Path) -> None:
        plain = self.build(program, folder / "plain", [])
        cpu = "native" if self.chain.native else self.chain.cpus[0]
        limit = PLAIN_SECONDS if program.generator == "csmith" else harness.RUN_SECONDS
        try:
            expected = self.chain.execute(plain, cpu, timeout=limit)
        except subprocess.TimeoutExpired:
            raise Skip from None
        if expected.status != 0:
            raise Skip
        cloned = self.build(program, folder / "auto", [self.tool, program.auto])
        outcomes = harness.outcomes_by_level(self.chain, cloned)
        for level, outcome in outcomes.items():
            require_same(expected, outcome, f"{program.auto} {' '.join(program.flags)} at {level}")
        for level in outcomes.keys() - {"baseline"}:
            self.tally.count(f"programs with clones for {level}")
        self.tally.count("programs with clones", len(outcomes) > 1)
        if self.batch:
            self.batch.add(program.name, cloned, expected, plain)

    def check_pruning(self, program: Program, folder: Path) -> None:
        attribute = f'__attribute__((target_clones("{",".join(program.targets)}")))'.replace(",", '","')
        unpruned = self.build(program, folder / "unpruned", [], attribute)
        pruned = self.build(program, folder / "pruned", [self.tool], attribute)
        before, after = (self.count_versions(build, program.targets[1:]) for build in (unpruned, pruned))
        self.tally.count("versions beside the defaults", before)
        self.tally.count("versions pruned", before - after)
        self.tally.count("programs with pruned versions", after < before)
        # QEMU's older CPUs take the versions that the host does not.
        older = program.rng.choice(self.chain.cpus[:-1] if self.chain.native else self.chain.cpus)
        for cpu in ["native"] * self.chain.native + [older] * NEEDS_AVX.isdisjoint(program.flags):
            expected, outcome = (
                self.chain.execute(build, cpu, None, harness.RUN_SECONDS) for build in (unpruned, pruned)
            )
            require_same(expected, outcome, f"pruning {program.targets} {' '.join(program.flags)} on {cpu}")

    def count_versions(self, build: Path, targets: list[str]) -> int:
        suffixes = "|".join(re.sub(r"\W", "_", target) for target in targets)
        symbols = call([self.chain.binutil("nm"), str(build)])
        return len(set(re.findall(rf"^(\w+) [tT] \w+\.(?:_M)?(?:{suffixes})(?:\.\d+)?$", symbols, re.MULTILINE)))


def require_same(expected: Outcome, outcome: Outcome, what: str) -> None:
    if outcome != expected:
        lines = [line for line in outcome.output.splitlines() if line not in expected.output.splitlines()]
        raise Failure(f"{what}: status {outcome.status} for {expected.status}, and {lines[:1]}")


def main() -> int:
    parser = harness.options(__doc__, 100)
    parser.add_argument("--first", type=int, default=0, metavar="N", help="the number of the first program")
    parser.add_argument("--bochs", action="store_true", help="run x86-64-v4 clones on an emulated CPU")
    args = parser.parse_args()
    tally = Tally(args)
    batch = Avx512Batch(args.cc) if args.bochs else None
    programs = [Program(args.cc, args.seed, args.first + index) for index in range(args.count)]
    with tempfile.TemporaryDirectory(prefix="cloneprune-test-") as shared:
        tally.run(Tester(args.tool, args.cc, tally, batch, Path(shared)).test, programs)
    if batch:
        batch.finish(tally)
    return tally.finish()


if __name__ == "__main__":
    sys.exit(main())
