"""`python -m benchmarks.kills`: a sweep that is killed again and again ends with the tables of an undisturbed one."""

import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import click
import numpy as np

_POLL = 0.001
_PATIENCE = 600


def tables(out: Path) -> dict[str, bytes]:
    """Every table of a report."""
    return {path.name: path.read_bytes() for path in out.glob("tables/*.csv")}


def _kept(out: Path) -> int:
    return len(list(out.glob("runs/*.json")))


def _start(options: Sequence[str], out: Path) -> "subprocess.Popen[bytes]":
    words = [sys.executable, "-m", "checks.sweep", *options, f"--out={out}"]
    return subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def finish(options: Sequence[str], out: Path) -> None:
    """Let the sweep run to its end."""
    if status := _start(options, out).wait():
        raise subprocess.CalledProcessError(status, options)


def kill(options: Sequence[str], out: Path, kept: int | None, delay: float) -> bool:
    """Kill it `delay` seconds after it has `kept` runs or, for None, begins to write its report. Was it still alive?"""
    staging, deadline = out / ".dgd2-staging", time.monotonic() + _PATIENCE

    def stamp() -> int | None:
        try:
            return staging.stat().st_mtime_ns
        except FileNotFoundError:
            return None

    earlier = stamp()
    with _start(options, out) as process:
        while process.poll() is None and time.monotonic() < deadline:
            if stamp() not in (earlier, None) if kept is None else _kept(out) >= kept:
                break
            time.sleep(_POLL if kept is None else 10 * _POLL)
        time.sleep(delay)
        alive = process.poll() is None
        process.kill()
    return alive


@click.command()
@click.option("--kills", default=20)
@click.option("--seed", default=0, help="Of the moments.")
def main(kills: int, seed: int) -> None:
    """Moments are drawn by the sweep's progress, so that they cover it on a machine of any speed."""
    rng, runs, hit = np.random.default_rng(seed), 2 * kills, Counter[str]()
    options = ["--dim=4", "--agents=2", "--vary=samples=30,60", f"--seeds={kills}"]
    late = kills // 4
    moments: list[tuple[str, int | None, float]] = [
        *(("starting or computing", int(n), rng.uniform(0, 0.2)) for n in np.sort(rng.integers(0, runs, kills - late))),
        ("drawing", runs, rng.uniform(0, 0.5)),
        *(("writing", None, rng.uniform(0, 0.003)) for _ in range(late - 1)),
    ]
    with tempfile.TemporaryDirectory() as folder:
        calm, killed = Path(folder, "calm"), Path(folder, "killed")
        finish(options, calm)
        for stage, kept, delay in moments:
            alive = kill(options, killed, kept, delay)
            hit[stage if alive else "already ended"] += 1
            hit["left staged files"] += (killed / ".dgd2-staging").exists()
        finish(options, killed)
        same = tables(calm) == tables(killed)
        print(f"Kills: {dict(hit)}. The {len(tables(calm))} tables are {'the same' if same else 'NOT the same'}.")
    sys.exit(int(not same))


if __name__ == "__main__":
    main()
