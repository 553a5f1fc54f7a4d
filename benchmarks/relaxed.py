"""The theorems with weak premises on hostile instances: `python -m benchmarks.relaxed`.

The cases are those of `falsify`, with τ_g drawn up to where no rate is left. Of 300 draws of the parameters, each
gets those that make its first step's bound least. Every iteration is then held against the one-step recursion, which
implies the envelope.
"""

from collections import Counter
from typing import Any

import click
import numpy as np
from scipy.special import expit
from sympy import Rational

from bounds import Condition, symbols as s
from bounds.catalog import RELAXED
from bounds.formula import FEASIBLE_START, ON_BOUNDARY, evaluate
from bounds.lemmas import LEMMAS, Instance
from bounds.prediction import exact, highs
from bounds.relaxed import Relaxed
from checks.core.running import run
from checks.jobs.falsify.cases import Space

_PREMISES = (
    ON_BOUNDARY,
    FEASIBLE_START,
    Condition("curvature", "", s.mu * Rational(1, 2), s.curvature),
    Condition("tolerance", "", 16 * s.psi2 * s.tau_g, s.curvature),
)


def _hardest(theorem: Relaxed, instance: Instance, rng: np.random.Generator) -> Instance | None:
    """The instance with the drawn parameters that leave the least room. None if none of them contracts."""
    noises = theorem.noises(instance.gradients, instance.deviation, instance.theta_star, instance.ball)
    values: dict[str, Any] = {**highs(theorem.options(exact(**instance.constants, **noises))[0])}
    values |= {"epsilon": expit(rng.normal(0, 4, 300)), "delta": np.exp(rng.normal(-1, 4, 300))}
    values |= {"kappa": 0.5 * rng.random(300) ** 4 * (rng.random(300) < 0.7), "by_gap": rng.integers(0, 2, 300)}
    values = theorem.evaluated(values)
    with np.errstate(all="ignore"):
        bound = values["rate"] * instance["start_error"] + (1 - values["rate"]) * evaluate(theorem.floor, values)
    bound = np.where((values["rate"] < 1 - 1e-9) & np.isfinite(bound), bound, np.inf)
    chosen = {name: float(each[bound.argmin()] if np.ndim(each) else each) for name, each in values.items()}
    return instance.knowing(chosen) if bound.min() < np.inf else None


def attack(name: str, cases: int, seed: int = 0) -> tuple[Counter[str], float]:
    """The counts of each kind among so many admissible cases, and the closest that one step came to its bound."""
    space, rng = Space(negative=True), np.random.default_rng(seed)
    theorem, step, counts, closest = RELAXED[name[:8]], LEMMAS[f"{name}-recursion"], Counter[str](), 0.0
    while counts["cases"] < cases:
        case = space.build(space.draw(rng), _PREMISES)
        if (instance := _hardest(theorem, case.instance(both_points=False), rng)) is None:
            continue
        instance = run(instance, theorem.method, case.iterations)
        found = step.compare(instance, rounding=False)
        found = found if found.holds else step.compare(instance)
        closest = float(np.fmax(closest, found.ratio))
        kinds = {
            "cases": True,
            "escapes": not found.holds,
            "τ > 0": instance["tau"] > 1e-6 * instance["mu"] / instance["psi2"],
            "Chebyshev": case.chebyshev > 0,
            "negative weight": (instance.deviation + 1 / len(case.W)).min() < -1e-6,
            "misfit": instance["misfit"] > 0,
        }
        counts.update({kind: int(seen) for kind, seen in kinds.items()})
    return counts, closest


@click.command()
@click.option("--cases", default=5000, help="Admissible cases for each theorem.")
def main(cases: int) -> None:
    """Count the escapes."""
    for name in ("theorem2-relaxed", "theorem3-relaxed"):
        counts, closest = attack(name, cases)
        click.echo(f"{name}: {dict(counts)}, closest step {closest:.6f}")


if __name__ == "__main__":
    main()
