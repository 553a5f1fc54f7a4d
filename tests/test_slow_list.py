"""A line of slow.txt that outlives its test would let a renamed slow test into CI, unnoticed."""

from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_every_line_names_a_test():
    lines = (ROOT / "tests" / "slow.txt").read_text(encoding="utf-8").splitlines()[1:]
    named = {tuple(line.partition("[")[0].split("::")) for line in lines}
    assert {(file, name) for file, name in named if f"def {name}" not in (ROOT / file).read_text("utf-8")} == set()
