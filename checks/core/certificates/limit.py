"""Checks a stored limit bound against the data. Its certificate is checked with none of the search's code."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from bounds import Bound
from bounds.limit.floor import exact_floor
from checks.core.certificates.claim import TOLERANCE, Claim, Row, close, needed, same, summarized
from checks.core.certificates.inertia import Linear
from checks.core.certificates.recursion import Recursion
from checks.core.verdict import escape_from, verdict_on
from reports.records.limit import LimitRecord
from solvers.problem import EPSILON, Array, BoxedNuclearBall, Problem

_CLOSING_MARGIN = 100
_ACCURACY = 1e-6
_CAP = 1e3


def verify_limit(limit: LimitRecord | None, bound: Bound, row: Row) -> Iterator[Claim]:
    """The certificate, and then the floor's parts. Those rest on no proof, and are simply computed again."""
    yield from _certificate(row, limit)
    if limit:
        _, again = exact_floor(row.problem, row.method, step=row.run.step, seconds=limit.seconds)
        names, shift = ("floor", "stat", "net", "worst_agent"), _shift(row.problem)
        pairs = {name: (getattr(limit, name), getattr(again, name)) for name in names}
        claims = [Claim(f"limit: {name} is found again", *pair, _near(*pair, shift)) for name, pair in pairs.items()]
        yield from summarized("limit: the floor and its parts are found again", claims)


def _shift(problem: Problem) -> float:
    """θ̂ differs a little between machines, and with it every distance that is measured from it."""
    return 1e-3 * TOLERANCE * problem.ball.radius


def _certificate(row: Row, figures: LimitRecord | None) -> Iterator[Claim]:
    """The fixed point, the premise on M, every stage, and then all that follows from them."""
    stored, problem, closing = row.stored, row.problem, row.stored.closing
    if closing is None:
        stated = [stored.rate, stored.floor, *stored.envelope, *(stored.iterations or {}).values()]
        silent = stored.verdict == "not-applicable" and not (figures and figures.reached)
        silent &= all(each is None for each in stated) and any(each.status != "certified" for each in stored.premises)
        yield Claim("limit: without a closing stage it promises nothing", stored.verdict, "not-applicable", silent)
        return
    terms = {name: needed(value, name) for name, value in stored.terms.items()}
    linear = Linear.of(problem, needed(row.method.scheme, "iteration"), row.run.step)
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
        holds = shares and fast and grows(keep, stage=stage)
        stages.append(Claim(f"limit: stage {place} has this q", stage.q, "holds" if holds else "fails", holds))
    yield from summarized("limit: every stage holds, by the inertia of its matrix", stages)
    if not all(claim.holds for claim in stages):
        return

    away = problem.theta0 - theta
    distance = float(np.linalg.norm(away))
    height = math.sqrt(max(distance**2 - keep * float(np.vdot(away, linear.times_a(away))), 0.0))
    floor, reach = float(np.sum((theta - problem.theta_star) ** 2)) / problem.agents, residual / (1 - last.q)
    descent = Recursion(closing, max(height, reach), residual, mu, 0.0 if problem.ball.entrywise else 0.5)
    claimed, limit = needed(stored.floor, "floor"), needed(figures, "limit")
    yield Claim("limit: the floor is the point's error", claimed, floor, _near(claimed, floor, _shift(problem)))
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


def _near(stored: float | None, again: float, shift: float) -> bool:
    """For squared distances from a point that is known to within `shift`."""
    return stored is not None and stored >= 0 and close(math.sqrt(stored), math.sqrt(again), 1e-9, shift)


def _normal(problem: Problem, linear: Linear, theta: Array, levels: Array) -> tuple[Array, float]:
    """The normal vector with these largest entries that is nearest to the pull, and the residual that it leaves."""
    pull, radius = linear.pull(theta), problem.ball.radius
    normal = np.where(theta == 0, np.clip(pull.T, -levels, levels).T, (np.sign(theta).T * levels).T)
    excess = np.array([math.fsum([*row[row > 0], -radius]) for row in np.abs(theta)])
    moved = np.linalg.norm(np.where((levels > 0) | (excess > 0), excess, 0))
    return normal, float(np.linalg.norm(pull - normal) + 3 * moved) if levels.min() >= 0 else math.inf


def _curved_residual(problem: Problem, linear: Linear, theta: Array) -> float:
    """The projection of Θ + pull is exactly fixed for a b that is moved by no more than Θ is. No box may bind there."""
    projected = problem.ball.project_rows(theta + linear.pull(theta))
    binds = isinstance(problem.ball, BoxedNuclearBall) and np.abs(projected).max() >= problem.ball.box * (1 - 1e-12)
    return math.inf if binds else 2 * float(np.linalg.norm(projected - theta))
