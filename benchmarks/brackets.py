"""How wide the bracket on τ_g is, quick and tightened: `python -m benchmarks.brackets`."""

import json
import time
from typing import Any

import click
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.measure import print_table
from bounds.estimation.bracket import Search
from bounds.estimation.hessian import Deviation, global_hessian
from checks import check, load_problem, verify_result

_HEADER = "Problem", "Quick width", "24τ_g, tightened", "Width", "Premise on ζ", "Time", "Stored", "`verify`"
_CASES: list[tuple[Any, int, int]] = [
    ("gaussian", 600, 600),
    ("gaussian", 600, 2400),
    ("matrix-regression", 16, 250),
    ("matrix-regression", 16, 1000),
]


def _row(model: Any, dim: int, rows: int, seeds: int) -> tuple[str, ...]:
    quick, ends, statuses, seconds, sizes, held = [], [], [], [], [], 0
    for seed in range(seeds):
        problem = load_problem(model=model, dim=dim, samples=rows // 5, sparsity=1, seed=seed)
        hessian = global_hessian(problem)
        found = Search(problem.ball).bracket([Deviation(hessian, "lower", 0.5), Deviation(hessian, "upper", 1.0)])
        quick.append(found.upper / found.lower)
        started = time.process_time()
        # With Σ = I, the step ½ sets γ_g2 = 1.
        result = check(problem, step=0.5, rounds="auto", iterations=0, tighten=True)
        seconds.append(time.process_time() - started)
        tau = result.constants["tau_g"]
        ends.append((24 * tau["lower"], 24 * tau["upper"]))
        statuses += [each["status"] for each in result.bounds["theorem2"]["premises"] if each["name"] == "zeta"]
        sizes.append(len(json.dumps(tau)))
        held += verify_result(result, problem).holds
    lower, upper = np.transpose(ends)
    return (
        f"{problem.ball.name}, d = {problem.dim}, N = {rows}",
        f"{min(quick):.1f}–{max(quick):.1f}",
        f"{np.median(lower):.3g} to {np.median(upper):.3g}",
        f"{min(upper / lower):.2f}–{max(upper / lower):.2f}",
        ", ".join(f"{statuses.count(status)} {status}" for status in sorted(set(statuses))),
        f"{np.median(seconds):.1f} s",
        f"{np.median(sizes) / 1e6:.2f} MB",
        f"{held} hold",
    )


@click.command()
@click.option("--seeds", default=6, type=click.IntRange(1), help="How many consecutive seeds, from 0.")
def main(seeds: int) -> None:
    """Print a Markdown table. Widths are upper/lower, as ranges over the seeds; the rest are medians."""
    with threadpool_limits(1):
        print_table(_HEADER, (_row(*case, seeds) for case in _CASES))


if __name__ == "__main__":
    main()
