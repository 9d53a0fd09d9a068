"""Shows that pairs.py can fail: it must catch each of several faults that are put into the comparison.

The faults go into a copy of the source, which is built once and picks one of them at run time.
"""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import harness
import pairs

ROOT = pairs.HERE.parent.parent
VARIABLE = "CLONEPRUNE_WEAKENING"


class Weakening(NamedTuple):
    """An edit to the one place in a crate where `old` stands. In `new`, OLD is that text and ON the switch."""

    ignores: str
    crate: str
    old: str
    new: str


def blurring(ignores: str, pattern: str, blurred: str) -> Weakening:
    """Gives one token to things that should have several."""
    edit = f"OLD let thing = match thing {{ {pattern} if ON => {blurred}, thing => thing }};"
    return Weakening(ignores, "elf", "pub fn of(&self, thing: Thing<'a>) -> Token {", edit)


WEAKENINGS = [
    Weakening("immediates", "core", "bytes: usize, bits: u64) -> Span {", "OLD let bits = if ON { 0 } else { bits };"),
    Weakening("offsets", "core", "from: Span, by: i64) -> Span {", "OLD let by = if ON { 0 } else { by };"),
    Weakening("signedness", "core", '("less", less, greater)', '(if ON { "below" } else { "less" }, less, greater)'),
    Weakening("the sense of a choice", "core", "if condition.negated {", "if condition.negated && !ON {"),
    Weakening("the order of operands", "core", "if commutes {", "if commutes || (ON && inputs.len() > 1) {"),
    Weakening("stored values", "core", "&[address, value]", "&[address, if ON { address } else { value }]"),
    Weakening(
        "stores before a load",
        "core",
        "[self.read(address, values), self.first(Span::WORLD)]",
        "[self.read(address, values), self.first(if ON { Span::FLOAT_CONTROL } else { Span::WORLD })]",
    ),
    Weakening("volatile order", "core", "self.body.ordered_accesses != Some(0)", "OLD && !ON"),
    Weakening("alignment", "core", "ours.alignment > theirs.alignment", "OLD && !ON"),
    Weakening("arguments", "elf", "transfer.reads.extend(&signature.arguments);", "if !ON { OLD }"),
    blurring("constant data", "Thing::Contents(_, alignment, offset)", "Thing::Contents(&[], alignment, offset)"),
    blurring("symbols", "Thing::Symbol(_, addend)", "Thing::Symbol(SymbolId(0), addend)"),
    blurring("the types that are caught", "Thing::Actions(_)", "Thing::Actions(Vec::new())"),
]


def weaken(tree: Path, weakening: Weakening) -> None:
    sources = sorted((tree / "crates" / f"cloneprune-{weakening.crate}" / "src").rglob("*.rs"))
    places = [path for path in sources for _ in range(path.read_text().count(weakening.old))]
    if len(places) != 1:
        raise SystemExit(f"`{weakening.old}` stands in {len(places)} places; bring WEAKENINGS up to date")
    switch = f'std::env::var("{VARIABLE}").is_ok_and(|name| name == "{weakening.ignores}")'
    new = weakening.new.replace("ON", switch, 1).replace("OLD", weakening.old)
    places[0].write_text(places[0].read_text().replace(weakening.old, new))


def build_weakened(tree: Path) -> str:
    shutil.rmtree(tree / "crates", ignore_errors=True)
    shutil.copytree(ROOT / "crates", tree / "crates")
    for path in ROOT.glob("Cargo.*"):
        shutil.copy2(path, tree)
    for weakening in WEAKENINGS:
        weaken(tree, weakening)
    env = os.environ | {"CARGO_TARGET_DIR": str(tree / "target")}
    subprocess.run(["cargo", "build", "--quiet", "--release", "--locked"], cwd=tree, env=env, check=True)
    return str(tree / "target/release/cloneprune")


def main() -> int:
    parser = harness.options(__doc__, 10_000)
    parser.add_argument("--tree", type=Path, default=ROOT / "target/weakened", help="where the copy is built")
    args = parser.parse_args()
    tally = harness.Tally(args)
    tool = build_weakened(args.tree.resolve())
    uncaught = [weakening.ignores for weakening in WEAKENINGS]
    with tempfile.TemporaryDirectory(prefix="cloneprune-test-") as name:
        folder = Path(name)
        driver = pairs.build_driver(args.cc, folder)
        for unit in pairs.units(args):
            differing = unit.differing(folder, driver)
            if differing & unit.merged(folder, tool):
                tally.fail(str(unit), "a false PRUNE with no weakening")
            for ignored in list(uncaught):
                if wrong := differing & unit.merged(folder, tool, {VARIABLE: ignored}):
                    print(f"ignoring {ignored} is caught by {len(wrong)} pairs of {unit}", flush=True)
                    uncaught.remove(ignored)
                    tally.count("passed")
            if not uncaught:
                break
    for ignored in uncaught:
        tally.fail(f"ignoring {ignored}", f"not caught by {args.count} pairs")
    return tally.finish()


if __name__ == "__main__":
    sys.exit(main())
