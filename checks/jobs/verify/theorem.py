"""The second check of a result of `theorem2` or `theorem3`."""

import math
from collections.abc import Generator, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from checks.core.baseline import baseline
from checks.core.certificates.claim import TOLERANCE, Claim, all_hold, mismatches, needed, summarized
from checks.core.certificates.limit import stored_point
from checks.core.certificates.rows import verify_record
from checks.core.fitted import describe_coefficients, describe_completion
from checks.core.observation import observe
from checks.core.result import Result
from checks.inputs.problem_settings import TheoremSettings
from checks.jobs.check.rows import Run
from checks.jobs.check.run import check
from checks.jobs.verify.received import Kind, Received
from reports.records.theorem import RunRecord, TheoremRecord
from reports.records.theorem.limit import limit_row
from solvers import InputError, Problem, Trace
from solvers.problem import EPSILON
from solvers.problem.arrays import squared_rows
from solvers.run import TOLERANCE as CONVERGED

_RELATIVE = 1e-9
_ROUNDING = 1e-11
"""Two machines agree on an iterate to this share of its size, and to 64ε more with each iteration."""


def _claims(received: Received) -> Iterator[Claim]:
    record: TheoremRecord = received.record
    if unknown := [name for name in record.bounds if name not in received.catalog.bounds]:
        raise InputError(f"the bound {unknown[0]!r} is not built in: give it with --plugin, or in Python with bounds=")
    claims = [*verify_record(received.problem, record, received.catalog, received.arithmetic)]
    yield from claims
    # Another build may choose another step, so the rebuilt result need not hold these runs.
    if received.repeat and all_hold(claims) and received.elsewhere:
        run = yield from verify_run("the run", received.problem, record.run, received)
        yield from summarized("the agents' estimates and the limit's distances follow", _estimates(received, run))
        for name, row in record.bounds.items():
            yield from verify_run(f"the run of {name}", received.problem, row.run, received) if row.run else ()


def _estimates(received: Received, run: Run | None) -> list[Claim]:
    """What follows from the stored run and the stored fixed point, which the rebuilt result need not share."""
    record, problem, fresh = received.record, received.problem, dict[str, Any]()
    if run and record.coefficients and record.coefficients.agents:
        found = needed(describe_coefficients(problem, run.trace.theta), "coefficients")
        fresh["coefficients"] = found.model_dump(include={"agents", "agent_intercepts", "held_out"})
    if run and (completion := describe_completion(problem, run.trace.theta)):
        fresh["completion"] = completion.model_dump(include={"agents": {"train_mse", "test_mse"}})
    if record.limit and (row := limit_row(record)) and row.closing:
        pooled = baseline(problem).solution.theta
        apart = np.sum((stored_point(row.closing, problem.theta0.shape) - pooled) ** 2, axis=1)
        fresh["limit"] = {
            "stat": np.sum((pooled - problem.theta_star) ** 2),
            "net": apart.mean(),
            "worst_agent": apart.max(),
        }
    # These are squared distances from θ̂, which is found again.
    shift = 10 * TOLERANCE * problem.ball.radius
    allowances = {
        f"limit.{name}": shift * (2 * math.sqrt(value) + shift) for name, value in fresh.get("limit", {}).items()
    }
    return mismatches(received.stored, fresh, TOLERANCE, allowances | _allowances(received))


def _rebuild(received: Received) -> Result:
    record, catalog, arguments = received.record, received.catalog, dict(received.arguments)
    rounds = arguments.pop("rounds", None)
    settings = TheoremSettings.gather({name: value for name, value in arguments.items() if value is not None})
    if record.options is not None:
        rounds = "auto" if not {"rounds", "instance"} & record.options.keys() else None
    given = settings.model_dump(exclude_unset=True, exclude={"bound", "require"})
    # `check` makes the bounds that it always judges from its own arguments.
    names = [name for name in record.bounds if name not in ("cone", "limit")]
    headline = record.theorem if record.theorem not in names else catalog.bound(record.theorem)
    asked = record.asked if "asked" in record.model_fields_set else names
    return check(
        received.problem,
        headline,
        bounds=[catalog.bound(name) if name in names else name for name in asked],
        method=catalog.method(record.run.method),
        rounds=rounds,
        progress=received.progress,
        **given,
    )


def _allowances(received: Received) -> dict[str, Any]:
    """θ̂ is found again to a share of its size. Each feature has units of its own, which its spread converts."""
    problem, coefficients = received.problem, received.rebuilt.get("coefficients")
    square = float(np.mean(problem.y**2))
    found: dict[str, Any] = {
        "*mse": _ROUNDING * square,
        "*loss": _ROUNDING * square,
        "*.duality_gap": _RELATIVE * square,
    }
    found["problem.penalty"] = 2 * TOLERANCE * float(problem.ball.dual(problem.y @ problem.X)) / problem.rows
    found["completion.centres"] = TOLERANCE * math.sqrt(square)
    found["problem.fingerprint.*"] = found["run.error"] = math.inf  # These have tests of their own.
    if coefficients:
        scales = np.array(coefficients["scales"])
        least = TOLERANCE * float(np.linalg.norm(scales * np.array(coefficients["centralized"], dtype=float)))
        each = least / np.where(scales > 0, scales, np.inf)
        found |= {"coefficients.*intercept*": least, "coefficients.centralized": each, "coefficients.agents.*": each}
    return found


_OF_THE_RUN = ("coefficients.agent*", "coefficients.held_out.*.mse", "completion.agents.*", "local_rate*")

KIND: Kind = Kind(
    _claims,
    _rebuild,
    lambda record: (record.theorem, record.verdict),
    searched={
        "constants.*": ("problem.rounds",),
        "bounds.*": ("verdict",),
        "limit*": (),
        "choices.*": (),
        "run.*": _OF_THE_RUN,
        # Rounding decides these: the face of a run that has not settled, and the signs of singular vectors.
        **dict.fromkeys(("local_rate.*", "completion.*.left*", "completion.*.right*"), ()),
        "coefficients.iterations_needed": (),
        "coefficients.agents": _OF_THE_RUN,  # They are null until a run counts as finished.
    },
    allowances=_allowances,
)


def verify_run(
    title: str, problem: Problem, stored: RunRecord, received: Received
) -> Generator[Claim, None, Run | None]:
    """The run, made again at its stored step: its errors, and what is read from them. Returns it if it is stable."""
    method, count = received.catalog.method(stored.method), len(stored.error)
    run = Run.of(problem, method, stored.step, count - 1, received.progress)
    lengths, scale = np.sqrt(run.trace.error), float(np.linalg.norm(problem.theta_star))
    allowance = _RELATIVE * lengths + (_ROUNDING + 64 * EPSILON * np.arange(count)) * (scale + lengths.max())
    # θ̂ is found again, and so may have moved, while θ* is given.
    shift = TOLERANCE * scale if problem.reference else 0.0
    agrees = np.abs(np.sign(stored.error) * np.sqrt(np.abs(stored.error)) - lengths) <= allowance + shift
    steady = count
    if not agrees.all():  # An unstable run amplifies rounding until it differs on every machine.
        twin = Run.of(problem, method, stored.step * (1 + 64 * EPSILON), count - 1, received.progress)
        if (apart := np.abs(np.sqrt(twin.trace.error) - lengths) / allowance).max() > 1:
            steady = int(np.argmax(apart > 1e-3))
    if not agrees[:steady].all():
        t = int(agrees.argmin())
        yield Claim(f"{title}: the error at t = {t} is repeated", stored.error[t], run.trace.error[t], False)
        return None
    how_far = "" if steady == count else ", until its instability has amplified rounding"
    yield Claim(f"{title}: the errors are repeated{how_far}", count, steady, True)

    excused = steady < count or ("converged" in (stored.status, run.trace.status) and _just_converging(run.trace))
    # Fits reach down to rounding, so they are made to the stored errors, which were compared above.
    told = replace(run.trace, error=np.abs(stored.error), status=stored.status if excused else run.trace.status)
    fresh = replace(run, trace=told, seen=observe(told, scale)).record()
    least = _ROUNDING * float(np.mean(problem.y**2)) if steady == count else math.inf
    left, right = (each.model_dump(exclude={"label"}, exclude_unset=True) for each in (stored, fresh))
    failing = mismatches(left, right, TOLERANCE, {"train_loss": least, "test_mse": least}, f"{title}: ")
    yield from summarized(f"{title}: its status, floor, rate and losses follow", failing)
    return run if steady == count else None


def _just_converging(trace: Trace) -> bool:
    """A run stops at the first step below a threshold, which rounding may put one iteration later."""
    threshold = CONVERGED**2 * squared_rows(trace.theta)
    return bool(trace.iterations and math.isclose(trace.moves[-1], threshold, rel_tol=0.01))
