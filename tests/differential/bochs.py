"""Runs x86-64-v4 clones on a host without AVX-512, many programs to a boot of Bochs.

    batch = Avx512Batch(chain)
    batch.add(name, program, expected)  # In each test, from any thread.
    batch.finish(tally)                 # Before tally.finish().

Bochs has faults of its own, so a program that differs is run again at the baseline, and so is its plain build
if there is one. Where the plain build differs in the same way, cloneprune is not the cause, and that is no
failure. Where only the v4 clones differ, build plainly with -O3 -march=x86-64-v4 -ffp-contract=off and add that:
if it differs too, the fault is GCC's or Bochs's.
"""

from __future__ import annotations

import itertools
import re
import shutil
import signal
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from bochs_machine import GUEST, MIB, boot
from harness import RUN_SECONDS, Tally, cloned_levels
from toolchain import Failure, Outcome, Toolchain, call

LEVEL = "x86-64-v4"
CANARY_OUTCOME = Outcome(0, b"48\n")
# Bochs 2.7 gets these wrong, as one inline instruction shows. It misreads the short displacement of an EVEX vpinsrb
# or vpextrw, and converts wrongly between floats and unsigned integers whose top bit is set.
MISEMULATED = re.compile(r":\t62 .*\tvp(insrb|extrw) .*\(|vcvtt[sp]d2u(si|qq)|vcvtusi2s[sd]")
BYTES_PER_BOOT = 400 * MIB  # Bochs gives a guest at most 2 GiB, and it holds the files more than once.


class Run(NamedTuple):
    """A program that `Guest.copy` returned, and the CLONEPRUNE_LEVEL to run it with."""

    program: Path
    level: str = LEVEL


class Guest:
    """Keeps one toolchain's programs, with the libraries that they load, and runs them under Bochs."""

    def __init__(self, chain: Toolchain) -> None:
        self.chain = chain
        self.store = tempfile.TemporaryDirectory(prefix="cloneprune-avx512-")
        self.root = Path(self.store.name)
        self.libraries: dict[str, Path] = {}

    def copy(self, program: Path) -> Path:
        """Keep a program and the shared libraries beside it."""
        folder = Path(tempfile.mkdtemp(dir=self.root))
        for file in [program, *libraries_beside(program)]:
            shutil.copy(file, folder)
        self.note_libraries(folder / program.name)
        return folder / program.name

    def note_libraries(self, program: Path) -> None:
        headers = call([self.chain.binutil("readelf"), "-l", str(program)], env={"LC_ALL": "C"})
        for loader in re.findall(r"interpreter: (.+)\]", headers):
            path = ":".join(map(str, [program.parent, *self.chain.libdirs]))
            listing = call([loader, "--list", str(program)], env={"LD_LIBRARY_PATH": path})
            self.libraries[loader] = Path(loader)
            for name, file in re.findall(r"^\s([^/\s]+) => (/.+) \(", listing, re.MULTILINE):
                if not (program.parent / name).exists():
                    self.libraries[f"/lib/{name}"] = Path(file)

    def build(self, name: str) -> Path:
        program = self.root / name / name
        if not program.exists():
            program.parent.mkdir(exist_ok=True)
            # The C library loads libgcc_s by itself to end a thread, so the guest must always have it.
            call(["gcc", "-O2", str(GUEST / f"{name}.c"), "-o", str(program), "-Wl,--no-as-needed", "-lgcc_s"])
            self.note_libraries(program)
        return program

    def inside(self, file: Path) -> str:
        return f"/programs/{file.relative_to(self.root)}"

    def run(self, runs: list[Run], seconds_each: int = RUN_SECONDS, seconds_per_boot: float = 3600) -> list[Outcome]:
        """A program that outlasts `seconds_each` of the guest's time ends by SIGKILL."""
        outcomes = []
        for share in shares(runs):
            jobs = [Run(self.build("canary")), *share]
            (self.root / "jobs").write_text("".join(f"{job.level} {self.inside(job.program)}\n" for job in jobs))
            files = {self.inside(file): file for job in jobs for file in job.program.parent.iterdir()}
            files |= {"/init": self.build("init"), "/jobs": self.root / "jobs"}
            reported, last_words = boot(files | self.libraries, seconds_each, seconds_per_boot)
            if len(reported) != len(jobs):
                raise Failure(f"the guest ran {len(reported)} of {len(jobs)} programs: {last_words}")
            if reported[0] != CANARY_OUTCOME:
                raise Failure(f"the guest lacks {LEVEL}: the canary gives {reported[0]}")
            outcomes += reported[1:]
        return outcomes


def libraries_beside(program: Path) -> list[Path]:
    return [*program.parent.glob("*.so"), *program.parent.glob("*.so.[0-9]*")]


def shares(runs: list[Run]) -> Iterator[list[Run]]:
    """Split runs into as many as fit one boot."""
    sizes = (sum(file.stat().st_size for file in run.program.parent.iterdir()) for run in runs)
    placed = zip(runs, itertools.accumulate(sizes))
    for _, share in itertools.groupby(placed, lambda pair: pair[1] // BYTES_PER_BOOT):
        yield [run for run, _ in share]


def host_has_v4() -> bool:
    flags = set(Path("/proc/cpuinfo").read_text().split())
    return flags >= {"avx512f", "avx512vl", "avx512bw", "avx512dq", "avx512cd"}


def difference(got: Outcome, expected: Outcome) -> str:
    if got.status != expected.status:
        return f"exits {got.status}, not {expected.status}"
    lines = itertools.zip_longest(got.output.split(b"\n"), expected.output.split(b"\n"))
    return next((f"prints {ours!r}, not {theirs!r}" for ours, theirs in lines if ours != theirs), "is right")


class Entry(NamedTuple):
    name: str
    program: Path
    expected: Outcome
    plain: Path | None


class Avx512Batch:
    """Programs whose v4 clones the host cannot run. It stays empty where `outcomes_by_level` covers them."""

    def __init__(self, chain: Toolchain, reads_output: bool = True) -> None:
        self.reads_output = reads_output
        self.needed = chain.arch == "x86_64" and chain.native and not host_has_v4()
        self.guest = Guest(chain)
        self.entries: list[Entry] = []
        self.lock = threading.Lock()

    def add(self, name: str, program: Path, expected: Outcome, plain: Path | None = None) -> None:
        """Copy an unstripped program at once, if it or a library beside it has v4 clones."""
        if self.needed and any(LEVEL in cloned_levels(file) for file in [program, *libraries_beside(program)]):
            with self.lock:
                copy = self.guest.copy
                self.entries.append(Entry(name, copy(program), expected, copy(plain) if plain else None))

    def finish(self, tally: Tally, seconds_each: int = RUN_SECONDS, seconds_per_boot: float = 3600) -> None:
        """Run all that was added. The guest's second is 50 million instructions, about one of the host's."""

        def run(runs: list[Run]) -> list[Outcome]:
            outcomes = self.guest.run(runs, seconds_each, seconds_per_boot)
            return outcomes if self.reads_output else [Outcome(status, b"") for status, _ in outcomes]

        entries, self.entries = self.entries, []
        try:
            outcomes = run([Run(entry.program) for entry in entries])
            suspects = [(entry, got) for entry, got in zip(entries, outcomes) if got != entry.expected]
            controls = run([Run(entry.plain or entry.program, "baseline") for entry, _ in suspects])
        except (Failure, subprocess.TimeoutExpired) as error:
            tally.fail("Bochs", error)
            return
        if entries:
            tally.count(f"runs at {LEVEL} under Bochs", len(entries))
        for (entry, got), control in zip(suspects, controls):
            if got.status == control.status == -signal.SIGKILL:
                tally.count("runs under Bochs that say nothing, as even the baseline is out of time")
            elif entry.plain and got == control:
                tally.count("runs under Bochs that say nothing, as the plain build differs alike")
            elif MISEMULATED.search(call([self.guest.chain.binutil("objdump"), "-d", str(entry.program)])):
                tally.count("runs under Bochs that say nothing, as it gets one of their instructions wrong")
            else:
                other = "its plain build" if entry.plain else "its baseline"
                ours, theirs = difference(got, entry.expected), difference(control, entry.expected)
                tally.fail(entry.name, f"{ours} at {LEVEL} under Bochs, where {other} {theirs}")
