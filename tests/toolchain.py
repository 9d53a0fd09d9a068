"""A compiler under test, and how to run what it builds."""

from __future__ import annotations

import os
import platform
import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

CPUS = {"x86_64": ["qemu64", "Nehalem", "Haswell"], "aarch64": ["cortex-a57", "a64fx", "max"]}
TIMEOUT = 600


class Failure(Exception):
    """A test does not hold; the message is the cause."""


class Outcome(NamedTuple):
    """How a program ended. A signal is a negative status."""

    status: int
    output: bytes


def call(argv: list[str], cwd: Path | None = None, env: dict[str, str] | None = None) -> str:
    """Return the standard output of a command that has to succeed. `env` adds to the environment."""
    done = subprocess.run(
        argv, cwd=cwd, env=os.environ | (env or {}), capture_output=True, errors="replace", timeout=TIMEOUT, check=False
    )
    if done.returncode != 0:
        lines = done.stderr.splitlines() or [""]
        cause = next((x for x in lines if re.search("error|undefined|multiple", x, re.IGNORECASE)), lines[-1])
        raise Failure(f"{Path(argv[0]).name} exited {done.returncode}: {cause.strip()}")
    return done.stdout


def locate(program: str) -> str:
    """Return the absolute path of a program that the command line names."""
    found = shutil.which(program)
    if not found:
        raise SystemExit(f"cannot find {program}")
    return os.path.abspath(found)


class Toolchain:
    """A C compiler, and all that is derived from it."""

    def __init__(self, cc: str) -> None:
        self.cc = cc = locate(cc)
        self.cxx = re.sub(r"gcc(?=[^/]*$)", "g++", cc)
        self.arch = call([cc, "-dumpmachine"]).split("-")[0]
        self.major = int(call([cc, "-dumpversion"]).split(".")[0])
        self.name = f"{self.arch}-{self.major}"
        self.native = self.arch == platform.machine()
        self.sysroot = call([cc, "-print-sysroot"]).strip()
        names = ["libstdc++.so", "libgomp.so"] + ([] if self.native else ["libc.so.6"])
        found = [Path(call([cc, f"-print-file-name={name}"]).strip()) for name in names]
        self.libdirs = [path.resolve().parent for path in found if path.is_absolute()]
        if not self.native and not self.sysroot:
            self.sysroot = str(self.libdirs[-1].parent)
        self.cpus = CPUS[self.arch]
        start = call([cc, "-print-file-name=crt1.o"]).strip()
        if re.search("ISA needed:.*x86-64-v2", call([self.binutil("readelf"), "-n", start])):
            self.cpus = self.cpus[1:]  # No program from this compiler starts on a baseline CPU.

    def binutil(self, name: str) -> str:
        beside = re.sub(r"gcc[^/]*$", name, self.cc)
        return beside if beside != self.cc and shutil.which(beside) else name

    def execute(self, program: Path, cpu: str, level: str | None = None, timeout: float = TIMEOUT) -> Outcome:
        """Run a program on "native" or one of QEMU's CPUs, with its clones capped at `level`."""
        path = ":".join(map(str, [program.parent, *self.libdirs]))
        env, argv = os.environ | ({"CLONEPRUNE_LEVEL": level} if level else {}), [str(program)]
        if cpu == "native":
            env["LD_LIBRARY_PATH"] = path
        else:
            root = [] if self.native else ["-L", self.sysroot]
            argv = [f"qemu-{self.arch}", "-cpu", cpu, *root, "-E", f"LD_LIBRARY_PATH={path}", *argv]
        done = subprocess.run(
            argv, cwd=program.parent, env=env, input=b"", capture_output=True, timeout=timeout, check=False
        )
        return Outcome(done.returncode, done.stdout)
