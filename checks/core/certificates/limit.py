"""Checks a stored limit bound against the data. Its certificate is checked with none of the search's code."""

import math
from collections.abc import Iterator
from itertools import islice, pairwise, starmap
from typing import Any

import numpy as np

from bounds import Bound, Prediction, Premise
from checks.core.certificates.claim import (
    TOLERANCE,
    Claim,
    Row,
    about,
    all_hold,
    close,
    fact,
    follows,
    needed,
    summarized,
)
from checks.core.certificates.stages import Linear
from reports.records.theorem import Closing, LimitRecord
from solvers.problem import Array, Problem

_CLOSING_MARGIN = 100
_ACCURACY = 1e-6
_CAP = 1e3


def verify_limit(limit: LimitRecord | None, bound: Bound, row: Row) -> Iterator[Claim]:
    """The fixed point, the premise on M, every stage, and then all that follows from them."""
    stored, problem, closing, arithmetic = row.stored, row.problem, row.stored.closing, row.arithmetic
    if closing is None:
        stated = [stored.rate, stored.floor, *stored.envelope, *(stored.iterations or {}).values()]
        silent = stored.verdict in ("not-applicable", "skipped") and not (limit and limit.reached)
        silent &= all(each is None for each in stated) and any(each.status != "certified" for each in stored.premises)
        yield Claim("limit: without a closing stage it promises nothing", stored.verdict, "not-applicable", silent)
        return
    linear = Linear(problem, needed(row.method.scheme, "scheme"), row.run.step, arithmetic)
    theta = stored_point(closing, problem.theta0.shape)
    point = linear.point(theta, np.array(closing.levels))
    residual, mu = (needed(stored.terms[name], name) for name in ("residual", "mu_minus"))

    def claim(text: str, value: float, holds: bool) -> Claim:
        return Claim(f"limit: {text}", value, "holds" if holds else "fails", holds, arithmetic.name)

    fixed = claim("the point is fixed, to this residual", residual, point.residual <= residual)
    claims = [fixed._replace(recomputed=point.residual)]
    claims.append(claim("no eigenvalue of M is below minus this", mu, 0 <= mu < 1 and linear.descends(mu)))
    if all_hold(claims):
        shares = 0 <= closing.split <= 1 and 0 <= closing.apart <= 1 and 0 < closing.cap <= _CAP
        stages = []
        for place, stage in enumerate(closing.stages, 1):
            # A speed that is out of range is no use, and would overflow below.
            speed = math.sqrt((1 - stage.q) / stage.weight) if 0 < stage.q < 1 else math.nan
            usable = shares and _CLOSING_MARGIN * residual * (1 - 1e-9) <= speed and 1e-200 < stage.weight < 1e200
            holds = usable and linear.holds(stage, mu, point, closing)
            stages.append(claim(f"stage {place} has this q", stage.q, holds))
        claims += summarized("limit: every stage holds", stages, arithmetic.name)
    yield from claims
    if all_hold(claims):
        away = arithmetic.exact(problem.theta0) - theta
        curvature = float(arithmetic.lower(np.sum(away * linear.times(away))))
        # Under a penalty the point may well be 0.
        size = max(float(np.linalg.norm(theta)), arithmetic.length(point.normal) if problem.penalty else 0.0)
        yield from _conclusions(needed(limit, "limit"), bound, row, theta, size, curvature)


def _conclusions(
    limit: LimitRecord, bound: Bound, row: Row, theta: Array, size: float, curvature: float
) -> Iterator[Claim]:
    """`size` is the scale of the point, and `curvature` is ‖e‖²_A at the start."""
    stored, problem, closing = row.stored, row.problem, needed(row.stored.closing, "closing")
    q = closing.stages[-1].q
    terms = {name: needed(value, name) for name, value in stored.terms.items()}
    residual, mu, claimed = terms["residual"], terms["mu_minus"], needed(stored.floor, "floor")
    distance, reach = float(np.linalg.norm(problem.theta0 - theta)), residual / (1 - q)
    height = math.sqrt(np.maximum(distance**2 - (1 - mu) / (1 + mu) * curvature, 0.0))
    descent = Recursion(closing, max(height, reach), residual, mu, 0.0 if problem.norm_name == "l1" else 0.5)
    floor = float(np.sum((theta - problem.theta_star) ** 2)) / problem.agents
    yield Claim("limit: the floor is the point's error", claimed, floor, _same_distance(claimed, floor, problem))
    beyond = np.append(distance, descent.distances(len(row.run.error) - 1)) / math.sqrt(problem.agents)
    envelope, least = np.array(stored.envelope, dtype=float), (math.sqrt(claimed) + beyond) ** 2
    facts = {
        "the start has this height": 0 <= terms["start_height"] - height <= 1e-3 * distance + 2 * residual,
        "the run ends near the point": reach + residual <= terms["reach"] * (1 + 1e-9) and reach <= _ACCURACY * size,
        "the envelope is no lower than the stages allow": envelope.shape == least.shape
        and bool(np.all(envelope >= least * (1 - 1e-7))),
        "the limit is reached, and has this floor": limit.reached
        and (limit.floor, limit.residual) == (claimed, residual),
    }
    for share, count in (stored.iterations or {}).items():
        facts[f"the share {share} is reached in time"] = count is None or descent.within(float(share) * distance, count)
    claims = about("limit", starmap(fact, facts.items()))
    yield from summarized("limit: the envelope and the iterations follow from the stages", claims)
    if envelope.shape == least.shape:
        premises = (Premise("descent", "", "certified", mu, 1.0), Premise("closing", "", "certified", q, 1.0))
        found = Prediction(bound.name, bound.title, premises, q * q, claimed, {"start_distance": distance})
        escaped: dict[str, Any] = {"verdict": "violated", "first_escape": stored.first_escape}
        yield from follows(row, found, envelope, **({} if limit.left_at is None else escaped))


def stored_point(closing: Closing, shape: tuple[int, ...]) -> Array:
    """The fixed point, as a stack."""
    theta = np.zeros(shape)
    theta.flat[closing.index] = closing.entries
    return theta


def _same_distance(stored: float, again: float, problem: Problem) -> bool:
    """θ̂ differs a little between machines, and with it every squared distance that is measured from it."""
    return stored >= 0 and close(math.sqrt(stored), math.sqrt(again), 1e-9, 1e-3 * TOLERANCE * problem.ball.radius)


class Recursion:
    """Bounds on h = ‖e‖_Q and on the energy V, over the stages and the points between them."""

    def __init__(self, closing: Closing, height: float, residual: float, mu: float, linear: float) -> None:
        corners = [np.zeros(2), *(np.array([stage.weight, 1 - stage.q]) for stage in closing.stages)]
        between = [one + (other - one) * k / 16 for one, other in pairwise(corners) for k in range(1, 17)]
        weights, self.gains = np.array(between).T
        self.speeds, self.height, self.residual = np.sqrt(self.gains / weights), height, residual
        keep = (1 - mu) / (1 + mu)
        gamma = max(mu / (1 - mu), 2 * mu / (1 + mu))
        # With Φ = ‖e‖²_A + ℓ, a stage gives V ≤ max(flat·Φ, slope·Φ + curve·Φ²).
        self.flat = keep / self.gains - 1 + gamma
        self.slope = linear * (1 / self.gains - 1) + 2 * gamma
        self.curve = (1 - linear) ** 2 * weights / self.gains
        most = max(1 - (1 - gamma) / keep, 2 * gamma)
        peak = min(1.0, most / (2 * most - 2)) if most > 1 else 1.0
        self.energy = height**2 * (peak**2 + most * peak * (1 - peak))

    def _steps(self, fineness: float, end: int) -> Iterator[tuple[float, float]]:
        """h and the share that it loses next, at t = 0, 1 and on to `end`, in strides that change h by `fineness`."""
        time, height, energy = 0, self.height, self.energy
        while True:
            share = float(np.minimum(self.gains, self.speeds / height).max())
            yield height, share
            if time == end:
                return
            slowest = np.maximum(self.flat, self.slope / 2 + np.sqrt(self.slope**2 / 4 + self.curve * energy))
            gain = 1 / float(slowest.min()) if time and math.sqrt(energy) > self.residual else 0.0
            stride = min(max(int(fineness / max(share, gain)), 1), end - time) if time else 1
            level, time = self.residual / share, time + stride
            energy *= math.exp(-stride * math.log1p(2 * gain))
            height = level + (height - level) * math.exp(stride * math.log1p(-share))
            height = min(height, math.sqrt(energy) + time * self.residual)

    def distances(self, count: int) -> Array:
        """The bound on ‖e_t‖ for t = 1, …, count."""
        return np.array([h * math.sqrt(1 - share) + self.residual for h, share in islice(self._steps(0, count), count)])

    def within(self, distance: float, count: int) -> bool:
        """Whether ‖e_t‖ ≤ `distance` from t = `count` on. h never rises above the larger of itself and ε/λ."""
        level = self.residual / float(self.gains.max())
        # Any strides give a true bound. Long ones are quick, and short ones sharp.
        for fineness in (1e-2, 1e-3) if count >= 1 and distance > self.residual else ():
            for height, share in self._steps(fineness, min(count, 2**52) - 1):
                if max(height, level) * math.sqrt(1 - share) + self.residual <= distance * (1 + 1e-4):
                    return True
                if height < 1.001 * level:
                    break
        return False
