"""What the differential tests share: their options, the levels that a program runs at, and the counting."""

from __future__ import annotations

import argparse
import re
import resource
import shutil
import subprocess
import tempfile
import threading
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from toolchain import Failure, Outcome, Toolchain, locate

Job = TypeVar("Job")

KEEP_ALL = {"CLONEPRUNE_TEST_KEEP_ALL": "1"}
RUN_SECONDS = 30


class Skip(Exception):
    """A test says nothing about cloneprune, as when it fails without it."""


def options(description: str | None, count: int | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--tool", type=locate, default="target/release/cloneprune", metavar="PATH")
    parser.add_argument("--cc", type=Toolchain, default="gcc", metavar="COMPILER")
    parser.add_argument("--seed", type=int, default=1, help="the same seed gives the same tests")
    parser.add_argument("--count", type=int, default=count, metavar="N", help="how many tests to run")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the files of failed tests here")
    parser.add_argument("-j", type=int, default=1, metavar="N", help="tests to run at once")
    return parser


def cloned_levels(program: Path) -> set[str]:
    """The levels that an unstripped program or object has clones for, spelt as CLONEPRUNE_LEVEL spells them."""
    suffixes = re.findall(rb"\.(x86_64_v[234]|sve2?)[.\0]", program.read_bytes())
    return {suffix.decode().replace("_", "-") for suffix in suffixes}


def outcomes_by_level(chain: Toolchain, program: Path) -> dict[str, Outcome]:
    """Run a program at the baseline, and at each level that it has clones for.

    x86-64-v4 is as much as the host has; see bochs.py for hosts without AVX-512.
    """
    emulated = {"baseline": "cortex-a57", "sve": "a64fx", "sve2": "max"}
    return {
        level: chain.execute(program, "native" if chain.native else emulated[level], level, RUN_SECONDS)
        for level in ["baseline", *sorted(cloned_levels(program))]
    }


class Tally:
    """Runs tests, each in a folder of its own, and counts what became of them."""

    def __init__(self, args: argparse.Namespace) -> None:
        self.workers: int = args.j
        self.keep: Path | None = args.keep
        self.counts: Counter[str] = Counter()
        self.lock = threading.Lock()
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    def count(self, label: str, number: int = 1) -> None:
        with self.lock:
            self.counts[label] += number

    def fail(self, name: str, cause: object) -> None:
        self.count("failed")
        print(f"FAIL {name}: {cause}", flush=True)

    def run(self, test: Callable[[Job, Path], None], jobs: Iterable[Job]) -> None:
        """A job's `str` is its name. A test passes unless it raises Failure or Skip."""

        def run_one(job: Job) -> None:
            with tempfile.TemporaryDirectory(prefix="cloneprune-test-") as folder:
                try:
                    test(job, Path(folder))
                    self.count("passed")
                except Skip:
                    self.count("skipped")
                except (Failure, subprocess.TimeoutExpired) as error:
                    self.fail(str(job), error)
                    if self.keep:
                        shutil.copytree(folder, self.keep / re.sub(r"[^\w.+-]+", "_", str(job)), dirs_exist_ok=True)

        with ThreadPoolExecutor(self.workers) as pool:
            list(pool.map(run_one, jobs))

    def finish(self) -> int:
        """Print the counts, and return the exit status. A run in which nothing passed is no success."""
        totals = ["passed", "failed", "skipped"]
        for label in sorted(self.counts.keys() - totals):
            print(f"{self.counts[label]:>8} {label}")
        print(", ".join(f"{self.counts[label]} {label}" for label in totals))
        return 1 if self.counts["failed"] or not self.counts["passed"] else 0
