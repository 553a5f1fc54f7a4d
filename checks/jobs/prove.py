"""A proved rate for a method, the slowest member that is found, and on a problem the bound against a run."""

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

from bounds.prediction import objection
from bounds.worst_case import exact, members, search
from bounds.worst_case.bound import WorstCase, bound_from, class_of
from bounds.worst_case.exact import Class
from checks.core.describe import describe_problem
from checks.core.progress import Progress, silent
from checks.core.result import Result
from checks.inputs.build import build_problem
from checks.inputs.plugins import Catalog
from checks.jobs.check.rows import Run, refusal
from checks.prove import ProveSettings
from reports.records.prove import ProveRecord
from solvers import InputError, Method, Problem, with_momentum
from solvers.program import Program

Range = str | Sequence[float]
Curve = dict[float, float | None]

_OWN = {"momentum", "step", "pooled", "local", "spectrum", "claim", "iterations", "rounds"}
_COARSE, _ON_A_PROBLEM, _FINE = 1e-2, 1e-3, 1e-5
"""The share of 1 − q² to which a rate is sought. A certificate at the very edge has a poorer envelope."""


def run_command(settings: ProveSettings, progress: Progress) -> Result:
    """`prove`."""
    method = Catalog.of(settings.plugin).method(settings.method)
    progress("Building the problem", 0, None)
    problem = None if settings.pooled else build_problem(settings)
    return prove_rate(method, problem, progress=progress, **settings.model_dump(include=_OWN))


def prove_rate(
    method: str | Method = "dgd2",
    problem: Problem | None = None,
    *,
    step: float | None = None,
    pooled: Range | None = None,
    local: Range | None = None,
    spectrum: Range | Sequence[Range] | None = None,
    claim: float | None = None,
    momentum: float = 0.0,
    rounds: int | None = None,
    iterations: int | None = None,
    progress: Progress = silent,
) -> Result:
    """Prove a rate q² for a method, in exact arithmetic, on every least-squares problem and network of a class.

    Parameters
    ----------
    method
        A name, or a method made by `Method.from_map`.
    problem
        In place of a class. The class is then certified from the data, and the bound is held against a run.
    step
        By default, the one with the best proved rate.
    pooled, local
        The least and the largest eigenvalue that the pooled Hessian may have, and those of each agent's.
    spectrum
        The range of the eigenvalues of one mixing step, off the mean, or a list of such bands. "none" is one agent.
    claim
        A rate to prove or to refute.
    momentum
        As in `solvers.with_momentum`.
    rounds, iterations
        On a problem: the gossip rounds of a mixing step, and the length of the run.
    progress
        Is told each stage, the work done and the work in all.

    Returns
    -------
    Result
        `verdict` is proved, refuted or undecided. `rate` is the proved q², and `lower` that of the slowest member
        found.

    Examples
    --------
    >>> import checks
    >>> result = checks.prove_rate("tracking", step=0.5, pooled=(0.1, 1), local=(0, 2), spectrum=(-0.2, 0.3))
    >>> result.verdict, result.lower <= result.rate < 1
    ('proved', True)
    """
    given: dict[str, Any] = {name: value for name, value in locals().items() if name in _OWN}
    settings, method = ProveSettings.gather(given), with_momentum(method, momentum)
    if (problem is None) == (settings.pooled is None):
        raise InputError("give either a problem, or a class by pooled, local and spectrum")
    if not (program := method.program):
        raise InputError(f"a proof needs a method made by Method.from_map: {method.label} is a generator")
    search.require_small(program)
    record: dict[str, Any] = {"method": method.name, "label": method.label, "claim": settings.claim}
    record |= {"step": settings.step, "verdict": "undecided", "rate": None, "lower": None, "certificate": None}
    record["arguments"] = settings.model_dump(include=_OWN, exclude_defaults=True)
    if problem is None:
        covers = _class_given(settings)
    else:
        problem.require_unchanged()
        problem = problem.with_rounds(settings.rounds or problem.network.rounds)
        record["problem"] = describe_problem(problem)
        if reason := objection(WorstCase(), problem, method):
            return Result.holding(ProveRecord(**record, bounds={WorstCase.name: refusal(WorstCase(), reason)}))
        covers = class_of(problem)

    by_step = {} if settings.step else _by_step(program, covers, progress)
    step = settings.step or min(by_step, key=lambda each: (by_step[each] or 1, abs(math.log(each * covers.local[1]))))
    progress("Proving a rate", 0, None)
    found = search.fastest(program, step, covers, _FINE if problem is None else _ON_A_PROBLEM)
    claimed = Fraction(repr(settings.claim)) if settings.claim else None
    if claimed and not (found and found.rate <= claimed):
        found = search.certify(program, step, covers, float(claimed)) or found
    progress("Searching the class from below", 0, None)
    lower, member = members.slowest(program, step, covers)
    if found:
        record |= {"rate": float(found.rate), "certificate": found.stored()}
    if found and found.rate <= (claimed or 1):
        record["verdict"] = "proved"
    elif claimed and (refuting := members.refutation(program, step, covers, member, claimed)):
        record["verdict"], member = "refuted", refuting
    record |= {"step": step, "lower": lower, "instance": member.stored(), **_describe_class(program, step, covers)}
    if by_step:
        record["curves"] = {
            "step": sorted((by_step | {step: record["rate"]}).items()),
            "rho": sorted(_by_rho(program, step, covers, progress).items()) if found else [],
        }
    failed = record["verdict"] == "refuted"
    if problem is not None:
        run = Run.of(problem, method, step, settings.iterations, progress)
        row = run.judge(bound_from(problem, program, found))
        record |= {"run": run.record(), "bounds": {WorstCase.name: row}}
        failed |= row.verdict == "violated"
    return Result.holding(ProveRecord(**record), failed)


def _class_given(settings: ProveSettings) -> Class:
    """The class that the settings state."""

    def read(text: str | None) -> exact.Interval:
        low, high = map(Fraction, str(text).split(","))
        return low, high

    if len(bands := sorted(read(band) for band in settings.spectrum or () if band != "none")) > search.MOST_BANDS:
        raise InputError(f"the spectrum has {len(bands)} bands, above the limit of {search.MOST_BANDS}: join some")
    return Class(read(settings.pooled), read(settings.local or settings.pooled), tuple(bands))


def _describe_class(program: Program, step: float, covers: Class) -> dict[str, Any]:
    """A result's keys on what is covered."""
    return {
        "pooled": [*map(float, covers.pooled)],
        "local": [*map(float, covers.local)],
        "spectrum": [[*map(float, band)] for band in covers.bands],
        "stacks": program.stacks,
        "conserved": exact.conserved(program, step).astype(float).tolist(),
    }


def _rate(program: Program, step: float, covers: Class) -> float | None:
    found = search.fastest(program, step, covers, _COARSE, balanced=False)
    return float(found.rate) if found else None


def _by_step(program: Program, covers: Class, progress: Progress) -> Curve:
    """The step is halved from 8/L until it is three times past the best, and the grid is then refined there."""
    curve: Curve = {}

    def best_of(*steps: float) -> float | None:
        for step in {float(f"{each:.4g}") for each in steps} - curve.keys():
            progress("Searching for the best step", len(curve), None)
            curve[step] = _rate(program, step, covers)
        return min((step for step in sorted(curve) if curve[step]), key=lambda step: curve[step] or 1, default=None)

    for halvings in range(18):
        if (best := best_of(step := 8 / float(covers.pooled[1]) / 2**halvings)) and best > 7 * step:
            break
    while best == max(curve) and len(curve) < 30:  # A map may scale its step down.
        best = best_of(2 * max(curve))
    for ratio in (2**2.0**-level for level in range(1, 5)):
        best = best and best_of(best / ratio, best * ratio)
    return curve


def _by_rho(program: Program, step: float, covers: Class, progress: Progress) -> Curve:
    """The bands are scaled so that their farthest end is ρ from 0."""
    curve: Curve = {}
    reach = max((abs(end) for band in covers.bands for end in band), default=None)
    for rho in () if reach is None else (Fraction(each, 20) for each in (0, 4, 8, 11, 14, 16, 18, 19)):
        progress("Varying ρ", len(curve), None)
        scaled = tuple((low * rho / reach, high * rho / reach) for low, high in covers.bands) if reach and rho else ()
        curve[float(rho)] = _rate(program, step, replace(covers, bands=scaled or ((-rho, rho),)))
    return curve
