"""Shows that an object does not depend on the folder that it is built in, and its code not on -g."""

from __future__ import annotations

import random
import sys
from dataclasses import dataclass
from pathlib import Path

import dejagnu
from harness import KEEP_ALL, Skip, Tally, cloned_levels, options
from toolchain import Failure, Toolchain, call

CASES = Path(__file__).resolve().parents[1] / "cases"


@dataclass(frozen=True)
class Job:
    test: dejagnu.Test
    level: str
    keeps_all: bool

    def __str__(self) -> str:
        return f"{self.test.name} {self.level}{' keep-all' * self.keeps_all}"


def compare_builds(job: Job, chain: Toolchain, tool: list[str], root: Path) -> Path:
    """Return one of the objects."""
    source = job.test.sources[0]

    def build(name: str, *flags: str) -> Path:
        folder = root / name
        folder.mkdir(parents=True)
        (folder / "src").symlink_to(source.parent)
        command = [*tool, *job.test.driver(chain), job.level, *job.test.flags, f"-ffile-prefix-map={folder}=."]
        environment = {"TMPDIR": str(folder)} | (KEEP_ALL if job.keeps_all else {})
        call([*command, "-frandom-seed=1", *flags, "-c", f"src/{source.name}", "-o", "a.o"], folder, environment)
        return folder / "a.o"

    def code(built: Path) -> str:
        return call([chain.binutil("objdump"), "-dr", built.name], built.parent)

    here, elsewhere = build("here", "-g"), build("some other/folder", "-g")
    if here.read_bytes() != elsewhere.read_bytes():
        raise Failure("the objects from two folders differ")
    # -fcompare-debug compiles again with -g and compares GCC's instructions, but cannot see what is done to the text.
    if code(build("bare", "-g0", "-fcompare-debug")) != code(here):
        raise Failure("-g changes the code")
    return here


def main() -> int:
    args = options(__doc__, count=200).parse_args()
    chain: Toolchain = args.cc
    tally = Tally(args)

    def check(job: Job, folder: Path) -> None:
        try:
            built = compare_builds(job, chain, [args.tool, "--auto"], folder / "ours")
        except Failure:
            try:
                compare_builds(job, chain, [], folder / "plain")
            except Failure as plain:
                raise Skip from plain
            raise
        tally.count("had clones", bool(cloned_levels(built)))

    cases = [path for path in CASES.rglob("*") if path.suffix in (".c", ".cc")]
    suites = [[dejagnu.Test(str(path.relative_to(CASES)), [path], [], runs=False) for path in cases]]
    suites += [list(dejagnu.tests_of(suite, chain)) for suite in dejagnu.SUITES]
    chance = random.Random(args.seed)
    jobs = []
    for tests in suites:
        tests.sort(key=lambda test: test.name)
        for test in chance.sample(tests, min(args.count // len(suites), len(tests))):
            jobs.append(Job(test, chance.choice(["-O2", "-O3"]), keeps_all=chance.random() < 0.5))
    tally.run(check, jobs)
    return tally.finish()


if __name__ == "__main__":
    sys.exit(main())
