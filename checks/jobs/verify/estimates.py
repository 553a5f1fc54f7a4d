"""What a result says was learned from a user's data, against the repeated run."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from checks.core.certificates.claim import TOLERANCE, Claim, close, same, summarized
from checks.core.completion import describe_completion
from checks.jobs.check.rows import Run, coefficients_of
from reports.records.coefficients import CoefficientsRecord
from reports.records.completion import CompletionRecord, Factors
from reports.records.theorem import TheoremRecord
from solvers.problem import Array
from solvers.problem.penalty import penalty_at


def verify_estimates(record: TheoremRecord, run: Run, steady: bool) -> Iterator[Claim]:
    """The agents' own can be compared only if the run is `steady` to its end."""
    problem, theta = run.problem, run.trace.theta
    if (penalty := record.problem.penalty) is not None and problem.reference:
        found = penalty_at(problem.X, problem.y, problem.ball, problem.theta_star)
        largest = float(problem.ball.dual(problem.y @ problem.X)) / problem.rows
        yield Claim("the penalty is the radius's", penalty, found, close(penalty, found, 0, 2 * TOLERANCE * largest))
    if record.coefficients:
        claims = _coefficients(record.coefficients, coefficients_of(run, record.limit, record.bounds.values()), steady)
        yield from summarized("the coefficients and their held-out errors are found again", [*claims])
    if record.completion:
        claims = _completion(record.completion, describe_completion(problem, theta), steady)
        yield from summarized("the completed matrices and their errors are found again", [*claims])


def _near(name: str, stored: Any, again: Any, absolute: Any) -> Claim:
    """Of two lists, the entries that are farthest apart are shown."""
    left, right = (np.atleast_1d(np.array(each, dtype=float)) for each in (stored, again))
    at = int(np.nan_to_num(np.abs(left - right) - absolute, nan=np.inf).argmax())
    return Claim(f"{name} is found again", left[at], right[at], close(left, right, TOLERANCE, absolute))


def _coefficients(stored: CoefficientsRecord, again: CoefficientsRecord | None, steady: bool) -> Iterator[Claim]:
    def labels(each: CoefficientsRecord) -> Any:
        return each.names, [*(each.agents or ())], [(name, part.rows) for name, part in each.held_out.items()]

    fits = again is not None and labels(stored) == labels(again)
    yield Claim("the coefficients are for the data's features, agents and test rows", True, fits, fits)
    if not (again and fits):
        return
    # Each feature has units of its own. A coefficient times its feature's spread is in those of the response.
    scales = np.array(again.scales)
    least = TOLERANCE * float(np.linalg.norm(scales * np.array(again.centralized, dtype=float)))
    each = least / np.where(scales > 0, scales, np.inf)
    yield _near("each feature's scale", stored.scales, scales, 0.0)
    yield _near("each centralized coefficient", stored.centralized, again.centralized, each)
    yield _near("the centralized intercept", stored.intercept, again.intercept, least)
    if not (steady and again.agents and stored.agents and again.agent_intercepts and stored.agent_intercepts):
        return
    for name in again.agents:
        yield _near(f"each coefficient of agent {name}", stored.agents[name], again.agents[name], each)
        yield _near(
            f"the intercept of agent {name}", stored.agent_intercepts[name], again.agent_intercepts[name], least
        )
        if name in again.held_out:
            errors = [[side.held_out[name].mse, side.held_out[name].centralized_mse] for side in (stored, again)]
            yield _near(f"each held-out error of agent {name}", errors[0], errors[1], least**2)


def _completion(stored: CompletionRecord, again: CompletionRecord | None, steady: bool) -> Iterator[Claim]:
    fits = again is not None and (stored.rows, stored.columns) == (again.rows, again.columns)
    yield same("the completion is for the file's rows and columns", True, fits)
    if not (again and fits):
        return
    least = TOLERANCE**2 * again.means_train_mse
    yield _near("each column's centre", stored.centres, again.centres, least**0.5)
    for key in ("means_train_mse", "means_test_mse"):
        yield _near(key, getattr(stored, key), getattr(again, key), least)
    for name in ("centralized", "agents") if steady else ("centralized",):
        one, other = getattr(stored, name), getattr(again, name)
        for key in ("train_mse", "test_mse"):
            yield _near(f"the {name} {key}", getattr(one, key), getattr(other, key), least / TOLERANCE)
        # Factors are not unique, and their product is.
        found, expected = (_matrix(each, len(again.rows), len(again.columns)) for each in (one, other))
        yield _near(f"each entry of the {name} matrix", found, expected, 10 * TOLERANCE * np.linalg.norm(expected))


def _matrix(factors: Factors, rows: int, columns: int) -> Array:
    return (np.reshape(factors.left, (-1, rows)).T @ np.reshape(factors.right, (-1, columns))).ravel()
