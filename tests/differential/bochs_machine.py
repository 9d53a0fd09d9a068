"""One boot of Debian's Linux on a CPU with AVX-512, which Bochs emulates.

The machine has no disk, network or BIOS. The kernel is unpacked here and placed in memory with its initramfs,
since the emulator would take many seconds over either job. bochs_guest/ has the code that runs inside.
"""

from __future__ import annotations

import os
import re
import shutil
import stat
import struct
import subprocess
import tempfile
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from toolchain import Failure, Outcome, call

GUEST = Path(__file__).with_name("bochs_guest")
CACHE = Path.home() / ".cache/cloneprune-bochs"
PACKAGES = "bochs bochs-term vgabios lz4"

MIB = 1 << 20
IMAGE_START = 16 * MIB  # Where Debian's kernel is linked to run.
INITRAMFS_START = 96 * MIB
SPARE_MEMORY = 384 * MIB
# The guest's clock counts instructions, so its time limits do not depend on the host's load.
INSTRUCTIONS_PER_SECOND = 50_000_000

# The slowest parts of the kernel's start that no program needs.
NEEDLESS_STEPS = [
    *("trace_eval_init", "tracer_init_tracefs", "cubictcp_register", "inet6_init", "slab_sysfs_init"),
    *("load_system_certificate_list", "blake2s_mod_init", "init_ima", "init_evm", "i8042_init"),
]
KERNEL_OPTIONS = [
    "console=ttyS0,115200 quiet",
    "panic=-1 reboot=triple",  # Either way of ending stops Bochs.
    # Bochs gives a wrong size for the compact XSAVE area, at which Linux would turn AVX off.
    # Without ERMS and FSRM, Linux copies by words, which takes an eighth of the steps.
    "clearcpuid=xsaves,xsavec,erms,fsrm",
    f"tsc_early_khz={INSTRUCTIONS_PER_SECOND // 1000} tsc=reliable",
    "acpi=off pci=off nolapic mitigations=off init_on_alloc=0 cryptomgr.notests lsm=capability audit=0",
    f"initcall_blacklist={','.join(NEEDLESS_STEPS)}",
]

CONFIGURATION = """\
cpu: model=corei7_skylake_x, ips={ips}, reset_on_triple_fault=0
memory: guest={megabytes}, host={megabytes}
romimage: file=rom
vgaromimage: file=/usr/share/bochs/VGABIOS-lgpl-latest
optramimage1: file=image, address={address:#x}
display_library: term
plugin_ctrl: speaker=0, parallel=0
sound: driver=dummy
pci: enabled=0
clock: sync=none
com1: enabled=1, mode=file, dev=console
port_e9_hack: enabled=1
log: log
panic: action=fatal
"""


def kernel() -> Path:
    """The kernel as it lies in memory. It is fetched once, and not installed."""
    image = CACHE / "kernel"
    if image.exists():
        return image
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as name:
        folder = Path(name)
        newest = call(["apt-cache", "depends", "linux-image-cloud-amd64"])
        call(["apt-get", "download", *re.findall(r"linux-image-\d\S+", newest)], folder)
        call(["dpkg-deb", "--extract", str(next(folder.glob("*.deb"))), "."], folder)
        packed = next(folder.glob("boot/vmlinuz-*")).read_bytes()
        # The boot protocol's header says where the payload is. Its last four bytes are its unpacked size.
        offset, length = struct.unpack_from("<II", packed, 0x248)
        start = (packed[0x1F1] + 1) * 512 + offset
        (folder / "vmlinux.lz4").write_bytes(packed[start : start + length - 4])
        call(["lz4", "-d", "vmlinux.lz4", "vmlinux"], folder)
        call(["objcopy", "-O", "binary", "vmlinux", "kernel"], folder)
        (folder / "kernel").replace(image)
    return image


def entry_point(image: bytes) -> int:
    """The address in the kernel's XEN_ELFNOTE_PHYS32_ENTRY note."""
    note = re.search(rb"\x04\0\0\0[\x04\x08]\0\0\0\x12\0\0\0Xen\0(....)", image, re.DOTALL)
    if not note:
        raise Failure(f"the kernel in {CACHE} has no PVH entry")
    return int.from_bytes(note[1], "little")


def write_initramfs(out: BinaryIO, files: dict[str, Path]) -> None:
    """Write a cpio archive in the "newc" format. `files` maps the guest's paths to the host's."""

    def entry(name: str, mode: int, data: bytes = b"") -> None:
        path = name.encode() + b"\0"
        fields = [0, mode, 0, 0, 1, 0, len(data), 0, 0, 0, 0, len(path), 0]
        header = b"070701" + b"".join(b"%08x" % field for field in fields) + path
        out.writelines(part + bytes(-len(part) % 4) for part in (header, data))

    folders = {str(parent) for name in files for parent in PurePosixPath(name).parents}
    for name in sorted(folders - {"/"} | {"/dev", "/proc", "/tmp"}):
        entry(name, stat.S_IFDIR | 0o755)
    for name, source in files.items():
        entry(name, stat.S_IFREG | 0o755, source.read_bytes())
    entry("TRAILER!!!", 0)


def assemble_machine(folder: Path, files: dict[str, Path], argument: str) -> None:
    """Write the memory image, the ROM and the configuration."""
    code = kernel().read_bytes()
    with (folder / "image").open("wb") as image:
        image.write(code)
        start = image.seek(INITRAMFS_START - IMAGE_START)
        write_initramfs(image, files)
        size = image.tell() - start
    megabytes = (SPARE_MEMORY + 3 * size) // MIB
    command_line = " ".join([*KERNEL_OPTIONS, "--", argument])
    names = {
        "IMAGE_START": IMAGE_START,
        "KERNEL_ENTRY": entry_point(code),
        "INITRAMFS_START": INITRAMFS_START,
        "INITRAMFS_SIZE": size,
        "MEMORY_SIZE": megabytes * MIB,
        "COMMAND_LINE": f'"{command_line}"',
    }
    call(["gcc", "-c", *(f"-D{name}={value}" for name, value in names.items()), str(GUEST / "rom.S")], folder)
    call(["objcopy", "-O", "binary", "-j", ".text", "rom.o", "rom"], folder)
    settings = CONFIGURATION.format(ips=INSTRUCTIONS_PER_SECOND, megabytes=megabytes, address=IMAGE_START)
    (folder / "bochsrc").write_text(settings)


def parse_outcomes(stream: bytes) -> list[Outcome]:
    """Read what init.c sent, which lies among Bochs's own messages."""
    outcomes, position = [], 0
    header = re.compile(rb"\nOUTCOME (-?\d+) (\d+)\n")
    while found := header.search(stream, position):
        position = found.end() + int(found[2])
        if position <= len(stream):
            outcomes.append(Outcome(int(found[1]), stream[found.end() : position]))
    return outcomes


def boot(files: dict[str, Path], seconds_each: int, seconds_in_all: float) -> tuple[list[Outcome], str]:
    """Start /init among `files`. Return the outcomes that it sent, and the machine's last words."""
    if not shutil.which("bochs") or not shutil.which("lz4"):
        raise Failure(f"AVX-512 is emulated by Bochs; install the Debian packages {PACKAGES}")
    with tempfile.TemporaryDirectory(prefix="cloneprune-bochs-") as name:
        folder = Path(name)
        assemble_machine(folder, files, str(seconds_each))
        try:
            # Debian's Bochs starts in its debugger, and draws its screen on a terminal of its own making.
            done = subprocess.run(
                ["bochs", "-q", "-f", "bochsrc"],
                cwd=folder,
                env={"PATH": os.environ["PATH"], "TERM": "vt100"},
                input=b"continue\nquit\n",
                capture_output=True,
                timeout=seconds_in_all,
                check=False,
            )
        except subprocess.TimeoutExpired as late:
            return parse_outcomes(late.stdout or b""), f"Bochs was stopped after {seconds_in_all} seconds"
        console = folder / "console"
        words = console.read_bytes() if console.exists() else done.stderr
        return parse_outcomes(done.stdout), words[-2000:].decode(errors="replace")
