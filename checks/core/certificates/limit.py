"""Checks a stored limit bound against the data. Its certificate is checked with none of the search's code."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import islice, pairwise

import numpy as np

from bounds import Bound
from checks.core.certificates.claim import TOLERANCE, Claim, Row, close, needed, same, summarized
from checks.core.certificates.inertia import Linear
from checks.core.verdict import escape_from, verdict_on
from reports.records.theorem import Closing, LimitRecord
from solvers.problem import EPSILON, Array, BoxedNuclearBall, Problem

_CLOSING_MARGIN = 100
_ACCURACY = 1e-6
_CAP = 1e3


def verify_limit(limit: LimitRecord | None, bound: Bound, row: Row) -> Iterator[Claim]:
    """The fixed point, the premise on M, every stage, and then all that follows from them."""
    stored, problem, closing = row.stored, row.problem, row.stored.closing
    if closing is None:
        stated = [stored.rate, stored.floor, *stored.envelope, *(stored.iterations or {}).values()]
        silent = stored.verdict == "not-applicable" and not (limit and limit.reached)
        silent &= all(each is None for each in stated) and any(each.status != "certified" for each in stored.premises)
        yield Claim("limit: without a closing stage it promises nothing", stored.verdict, "not-applicable", silent)
        return
    terms = {name: needed(value, name) for name, value in stored.terms.items()}
    linear = Linear.of(problem, needed(row.method.scheme, "scheme"), row.run.step)
    theta = np.zeros(problem.theta0.shape)
    theta.flat[closing.index] = closing.entries
    if problem.ball.entrywise:
        normal, left = _normal(problem, linear, theta, np.array(closing.levels))
        grows = partial(linear.grows, normal=normal, closing=closing)
    else:
        left, grows = (
            _curved_residual(problem, linear, theta),
            partial(linear.grows_curved, theta=theta, closing=closing),
        )
    residual, mu, size = terms["residual"], terms["mu_minus"], float(np.linalg.norm(theta))
    yield Claim("limit: the point is fixed, to this residual", residual, left, left + EPSILON * size <= residual)
    descends = 0 <= mu < 1 and linear.is_above(-mu)
    yield Claim("limit: no eigenvalue of M is below minus this", mu, "holds" if descends else "fails", descends)
    if not descends:
        return
    keep, last = (1 - mu) / (1 + mu), closing.stages[-1]
    shares = 0 <= closing.split <= 1 and 0 <= closing.apart <= 1 and 0 < closing.cap <= _CAP
    stages = []
    for place, stage in enumerate(closing.stages, 1):
        fast = 0 < stage.q < 1 and math.sqrt((1 - stage.q) / stage.weight) >= _CLOSING_MARGIN * residual * (1 - 1e-9)
        holds = shares and fast and stage.weight * 1e300 > closing.cap and grows(keep, stage=stage)
        stages.append(Claim(f"limit: stage {place} has this q", stage.q, "holds" if holds else "fails", holds))
    yield from summarized("limit: every stage holds, by the inertia of its matrix", stages)
    if not all(claim.holds for claim in stages):
        return

    away = problem.theta0 - theta
    distance = float(np.linalg.norm(away))
    height = math.sqrt(max(distance**2 - keep * float(np.vdot(away, linear.times_a(away))), 0.0))
    floor, reach = float(np.sum((theta - problem.theta_star) ** 2)) / problem.agents, residual / (1 - last.q)
    descent = Recursion(closing, max(height, reach), residual, mu, 0.0 if problem.ball.entrywise else 0.5)
    claimed, limit = needed(stored.floor, "floor"), needed(limit, "limit")
    yield Claim("limit: the floor is the point's error", claimed, floor, _near(claimed, floor, problem))
    beyond = np.append(distance, descent.distances(len(row.run.error) - 1)) / math.sqrt(problem.agents)
    envelope, least = np.array(stored.envelope, dtype=float), (math.sqrt(claimed) + beyond) ** 2
    facts = {
        "the rate is the last stage's q²": close(stored.rate, last.q**2, 1e-12),
        "the premises are certified": [each.status for each in stored.premises] == ["certified"] * 2,
        "the start is this far away": close(terms["start_distance"], distance, 1e-9),
        "the start has this height": 0 <= terms["start_height"] - height <= 1e-3 * distance + 2 * residual,
        "the run ends near the point": reach <= terms["reach"] * (1 + 1e-9) and reach <= _ACCURACY * size * (1 + 1e-9),
        "the envelope is no lower than the stages allow": envelope.shape == least.shape
        and bool(np.all(envelope >= least * (1 - 1e-7))),
        "the limit is reached, and has this floor": limit.reached
        and (limit.floor, limit.residual) == (claimed, residual),
    }
    for share, count in (stored.iterations or {}).items():
        facts[f"the share {share} is reached in time"] = count is None or descent.within(float(share) * distance, count)
    yield from summarized(
        "limit: the rate, the envelope and the iterations follow",
        [Claim(f"limit: {fact}", True, holds, holds) for fact, holds in facts.items()],
    )
    escape = escape_from(envelope, last.q**2, np.array(row.run.error), problem, row.run.step)
    verdict = verdict_on("certified", escape is None and limit.left_at is None)
    yield same("limit: the verdict follows, on the stored errors", stored.verdict, verdict)


def _near(stored: float, again: float, problem: Problem) -> bool:
    """θ̂ differs a little between machines, and with it every squared distance that is measured from it."""
    return stored >= 0 and close(math.sqrt(stored), math.sqrt(again), 1e-9, 1e-3 * TOLERANCE * problem.ball.radius)


def _normal(problem: Problem, linear: Linear, theta: Array, levels: Array) -> tuple[Array, float]:
    """The normal vector with these largest entries that is nearest to the move, and the residual that it leaves."""
    move, radius = linear.displacement(theta), problem.ball.radius
    normal = np.where(theta == 0, np.clip(move.T, -levels, levels).T, (np.sign(theta).T * levels).T)
    excess = np.array([math.fsum([*row[row > 0], -radius]) for row in np.abs(theta)])
    moved = np.linalg.norm(np.where((levels > 0) | (excess > 0), excess, 0))
    return normal, float(np.linalg.norm(move - normal) + 3 * moved) if levels.min() >= 0 else math.inf


def _curved_residual(problem: Problem, linear: Linear, theta: Array) -> float:
    """The projection of Θ + move is exactly fixed for a b that is moved by no more than Θ is. No box may bind there."""
    projected = problem.ball.project_rows(theta + linear.displacement(theta))
    binds = isinstance(problem.ball, BoxedNuclearBall) and np.abs(projected).max() >= problem.ball.box * (1 - 1e-12)
    return math.inf if binds else 2 * float(np.linalg.norm(projected - theta))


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
        steps = self._steps(1e-3, min(count, 2**52) - 1) if count >= 1 and distance > self.residual else ()
        for height, share in steps:
            if max(height, level) * math.sqrt(1 - share) + self.residual <= distance * (1 + 1e-4):
                return True
            if height < 1.001 * level:
                break
        return False
