"""Checks the installed module's result, and whether its `original` or a `clone` computed it."""

import subprocess
import sys

import pixels

row = bytes(x * x % 251 for x in range(1000))
smoothed, distance = pixels.smooth(row)
assert list(smoothed) == [(a + 2 * b >> (c & 7)) % 256 for a, b, c in zip(row, row[1:], row[2:])]

listing = subprocess.check_output(["nm", "-n", "--defined-only", pixels.__file__], text=True)
symbols = {line.split()[2]: int(line.split()[0], 16) for line in listing.splitlines()}
ran = [name for name, start in symbols.items() if start <= symbols["smooth"] + distance][-1]
print(f"{ran} ran, and its result is right.")
assert ran.startswith("smooth_row") and (ran == "smooth_row") == (sys.argv[1] == "original")
