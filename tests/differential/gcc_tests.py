"""Builds and runs GCC's own tests through cloneprune. Whatever passes plainly must pass, at every level."""

from __future__ import annotations

import argparse
import random
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import dejagnu
from bochs import Avx512Batch
from harness import KEEP_ALL, Skip, Tally, cloned_levels, options, outcomes_by_level
from toolchain import Failure, Outcome, Toolchain, call

FLAG_SETS = ["-O2", "-O3 -g", "-O2 -flto", "-O3", "-O2 -g", "-O3 -g -flto"]
UNUSUAL_FLAGS = {
    "any": """-fPIC -static -ffunction-sections -fno-toplevel-reorder -fno-dwarf2-cfi-asm -fnon-call-exceptions -fno-plt
        -fno-asynchronous-unwind-tables -fno-omit-frame-pointer -fstack-protector-all -fstack-clash-protection -ftrapv
        -fsanitize=undefined -fprofile-arcs -pg -finstrument-functions -fpatchable-function-entry=3,1 -fipa-pta -Ofast
        -funroll-loops -frounding-math -ftrivial-auto-var-init=pattern -fzero-call-used-regs=all -fopenmp-simd -g3
        -gsplit-dwarf -gdwarf-4 -fverbose-asm -flto-partition=max
        --param=ggc-min-heapsize=0,--param=ggc-min-expand=10""",
    "x86_64": """-masm=intel -mcmodel=large -fcf-protection -mindirect-branch=thunk -mstackrealign -mno-red-zone -mavx
        -march=x86-64-v3 -mtune=znver3 -mtune=skylake-avx512 -mprefer-vector-width=512 -fsanitize=address""",
    "aarch64": """-mbranch-protection=standard -mcmodel=tiny -mcmodel=large,-fno-pie,-no-pie -mstrict-align
        -mcpu=neoverse-n1 -mtune=neoverse-v1 -march=armv8.2-a+fp16+dotprod -mtrack-speculation -mharden-sls=all""",
}
# The tests mark their most telling functions so, and cloneprune would leave those alone.
LIFT_BANS = ["-Dnoclone=used", "-Dnoipa=noinline,used", "-D__noclone__=used", "-D__noipa__=noinline,used"]


@dataclass(frozen=True)
class Job:
    test: dejagnu.Test
    flags: str
    mode: str  # "auto", "keep-all" or "prune"

    def __str__(self) -> str:
        return f"{self.test.name} {self.flags} {self.mode}"


class Runner:
    def __init__(self, args: argparse.Namespace) -> None:
        self.chain: Toolchain = args.cc
        self.tool: str = args.tool
        self.tally = Tally(args)
        self.avx512 = Avx512Batch(self.chain, reads_output=False)  # Some tests print addresses.

    def build_and_run(self, job: Job, tool: list[str], output: Path) -> None:
        test, keeps_all = job.test, job.mode == "keep-all"
        flags = [*job.flags.split(), *test.flags, *LIFT_BANS * keeps_all]
        # Without code in the object, a test that is not linked would never reach the plugin.
        inputs = [*map(str, test.sources), "-lm"] if test.runs else ["-ffat-lto-objects", "-c", str(test.sources[0])]
        command = [*tool, *test.driver(self.chain), *flags, *inputs, "-o", str(output)]
        call(command, output.parent, KEEP_ALL if keeps_all else None)
        outcomes = outcomes_by_level(self.chain, output) if test.runs else {}
        for level, outcome in outcomes.items():
            if outcome.status != 0:
                raise Failure(f"exits {outcome.status} at {level}")

    def check(self, job: Job, folder: Path) -> None:
        output = folder / "built"
        tool = [self.tool] if job.mode == "prune" else [self.tool, "--auto"]
        try:
            self.build_and_run(job, tool, output)
        except (Failure, subprocess.TimeoutExpired) as ours:
            try:
                self.build_and_run(job, [], folder / "plain")
            except (Failure, subprocess.TimeoutExpired) as plain:
                crashed = ["internal compiler error" in str(error) for error in (ours, plain)]
                if crashed != [True, False]:
                    raise Skip from plain
            raise
        self.tally.count(f"{job.mode}: {'ran' if job.test.runs else 'compiled'}")
        if cloned_levels(output):
            self.tally.count(f"{job.mode}: had clones")
        if job.test.runs:
            self.avx512.add(str(job), output, Outcome(0, b""), plain=output)


def unusual_flags(chain: Toolchain, seed: str) -> str:
    choices = f"{UNUSUAL_FLAGS['any']} {UNUSUAL_FLAGS[chain.arch]}".split()
    return " ".join(random.Random(seed).sample(choices, 3)).replace(",-", " -")


def plan(args: argparse.Namespace) -> list[Job]:
    """Tests take the sets of flags in turn, so six seeds in a row give each test every set."""
    jobs = []
    for suite in args.suite or dejagnu.SUITES:
        tests = sorted(dejagnu.tests_of(suite, args.cc), key=lambda test: test.name)
        numbered = [(number, test) for number, test in enumerate(tests, args.seed) if args.k in test.name]
        if args.count is not None:
            numbered = random.Random(args.seed).sample(numbered, min(args.count, len(numbered)))
        modes = ["keep-all"] + ["auto"] * (not args.unusual) + ["prune"] * (suite == "versions")
        for number, test in numbered:
            flag_sets = FLAG_SETS if args.all_flags else [FLAG_SETS[number % len(FLAG_SETS)]]
            if args.unusual:
                flag_sets = [f"{flags} {unusual_flags(args.cc, f'{args.seed} {test.name}')}" for flags in flag_sets]
            jobs += [Job(test, flags, mode) for flags in flag_sets for mode in modes]
    return jobs


def main() -> int:
    parser = options(__doc__, count=None)
    parser.add_argument("--suite", action="append", choices=dejagnu.SUITES, help="--count is for each suite")
    parser.add_argument("--all-flags", action="store_true", help="give each test every set of flags, not one")
    parser.add_argument("--unusual", action="store_true", help="add three seldom used flags to each test")
    parser.add_argument("-k", default="", metavar="SUBSTRING", help="only tests named like this")
    args = parser.parse_args()
    runner = Runner(args)
    runner.tally.run(runner.check, plan(args))
    runner.avx512.finish(runner.tally, seconds_each=5)
    return runner.tally.finish()


if __name__ == "__main__":
    sys.exit(main())
