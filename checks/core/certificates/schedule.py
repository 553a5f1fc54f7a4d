"""Checks a stored certified schedule against the data, with a plain loop and none of the planner's code."""

import math
import shlex
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from bounds.limit import Limit
from checks.core.certificates import face
from checks.core.certificates.claim import Claim, Row, close, needed, same, summarized
from checks.core.certificates.limit import verify_limit
from checks.inputs.plugins import Catalog
from reports.records.schedule import LimitEvidence, Schedule, Schedules
from solvers import BoxedNuclearBall, Method, Network, Problem
from solvers.methods import Scheme
from solvers.problem import EPSILON, Array
from solvers.run import iterates

MOST_PREFIX = 10**6
_COMPARED = 20
_OPTIONS = ("methods", "step", "rounds", "iterations", "tolerance")


def pooled_problem(problem: Problem) -> Problem:
    """The same data at one agent. The fixed points of DGD² on it are the centralized solutions."""
    alone = Network.from_matrix([[1.0]])
    return replace(problem, offsets=(0, problem.rows), network=alone, theta0=np.zeros((1, problem.dim)))


def uncovered(problem: Problem) -> str | None:
    """Why the rounding of an iteration on this problem has no bound here, or None."""
    if problem.sparse or isinstance(problem.ball, BoxedNuclearBall) or not problem.ball.built_in:
        return "the proof needs a dense design, and the l1 or the nuclear ball without a box."
    return None


def has_its_form(problem: Problem, method: Method, step: float) -> bool:
    """Whether the first iterates of a method's update are those of the `iteration` that it declares."""
    theta = problem.theta0
    for following in iterates(problem, method, step, _COMPARED):
        ahead, rounding = _ahead(problem, needed(method.scheme, "iteration"), step, theta)
        if not np.linalg.norm(following - problem.ball.project_rows(ahead)) <= 1e3 * rounding:
            return False
        theta = following
    return True


def verify_schedule(problem: Problem, schedules: Schedules, catalog: Catalog) -> Iterator[Claim]:
    """The limit bounds, the prefix of the run, and the inequality that takes over from it."""
    schedule = needed(schedules.certified, "certified")
    proof, method = needed(schedules.certificate, "certificate"), catalog.method(schedule.method)
    problem, alone = problem.with_rounds(schedule.rounds), pooled_problem(problem)
    claims = summarized(
        "schedule: the proof is for its method and step, and its costs add up", [*_stated(problem, method, schedules)]
    )
    if all(claim.holds for claim in claims):
        claims += _limit("centralized", proof.pooled, alone, catalog.method("dgd2"))
        claims += _limit("schedule", proof.run, problem, method) if proof.run else ()
    yield from claims
    if not all(claim.holds for claim in claims):
        return

    centre, error = _point(proof.pooled, alone)[0], 2 * _terms(proof.pooled)[1]
    allowed = (schedules.tolerance * (float(np.linalg.norm(centre)) - error) - error) * (1 - 1e-9)
    form, worst = needed(method.scheme, "iteration"), 0.0
    stretch = 1.0 if proof.run else face.stretch(problem, form, schedule.step)

    @cache
    def contraction(signs: bytes) -> float:
        faces = np.frombuffer(signs, np.int8).reshape(-1, problem.dim).astype(np.float64)
        return face.contraction(problem, form, schedule.step, faces)

    theta, drift, rounding, held = problem.theta0, 0.0, 0.0, None
    for time in range(proof.handover + 1):
        if time >= schedule.iterations:
            worst = max(worst, _worst(theta, centre) + drift)
        ahead, own = _ahead(problem, form, schedule.step, theta)
        following, rounding = problem.ball.project_rows(ahead), max(rounding, own)
        signs, margin = (b"", 0.0) if proof.run else face.face_of(problem, ahead)
        if time < proof.handover:
            grown = stretch * drift + rounding
            before, held = held, signs if 2 * (grown + rounding) <= margin else None
            if held and held == before and stretch >= 1 + 1e-10:
                grown = min(grown, contraction(held) * drift + (stretch + 2) * rounding)
            theta, drift = following, grown
    if proof.run:
        point, (residual, reach) = _point(proof.run, problem), _terms(proof.run)
        stay = max(float(np.linalg.norm(theta - point)) + drift + residual, 4 * reach) + 2 * residual
    else:
        q = contraction(signs)
        yield Claim("schedule: on its face the iteration contracts", 1, q, q < 1)
        push = stretch * (float(np.linalg.norm(following - theta)) + rounding) + rounding
        radius = max(stretch * drift + rounding, push / (1 - q)) if q < 1 else math.inf
        swing = 2 * (stretch * radius + push + rounding)
        yield Claim("schedule: the run keeps within the margin of that face", margin, swing, swing <= margin)
        point, stay = following, radius + rounding
    floor = _worst(point, centre)
    later = floor + stay
    yield Claim(
        "schedule: its floor is the point's", proof.floor, floor, close(proof.floor, floor, 1e-6, 1e-9 * allowed)
    )
    yield Claim("schedule: θ̂ is known to this error", proof.pooled_error, error, close(proof.pooled_error, error, 1e-9))
    yield Claim(
        "schedule: this distance from θ̂ is allowed", proof.allowed, allowed, close(proof.allowed, allowed, 1e-6)
    )
    yield Claim("schedule: up to the handover, every agent is within it", allowed, worst, worst <= allowed)
    yield Claim("schedule: after the handover, every agent is within it", allowed, later, later <= allowed)


def verify_costs(name: str, problem: Problem, method: Method, schedule: Schedule, plan: Schedules) -> Iterator[Claim]:
    """Its rounds, bytes and seconds, and the end of its command."""
    rounds = method.mixes * schedule.rounds * schedule.iterations
    run = (schedule.method, schedule.step, schedule.rounds, schedule.iterations, plan.tolerance)
    words = [f"--{option}={value}" for option, value in zip(_OPTIONS, run, strict=True)]
    costs = (plan.round_seconds, plan.iteration_seconds)
    seconds = None if costs == (None, None) else (costs[0] or 0) * rounds + (costs[1] or 0) * schedule.iterations
    runs_it = schedule.command is None or shlex.split(schedule.command)[-len(words) :] == words
    yield Claim(f"{name}: its command runs it", True, runs_it, runs_it)
    yield Claim(f"{name}: its seconds add up", schedule.seconds, seconds, close(schedule.seconds, seconds, 1e-12))
    yield same(f"{name}: its communication rounds", schedule.communication_rounds, rounds)
    yield same(f"{name}: its bytes", schedule.bytes, 8 * problem.dim * rounds)


def _stated(problem: Problem, method: Method, schedules: Schedules) -> Iterator[Claim]:
    schedule, proof = needed(schedules.certified, "certified"), needed(schedules.certificate, "certificate")
    covered = not Limit().refuses(problem, method) if proof.run else bool(method.scheme) and problem.ball.entrywise
    covered = covered and problem.network.fixed and not uncovered(problem)
    facts = {
        "the method runs the iteration that the proof is about": covered
        and has_its_form(problem, method, schedule.step),
        "the proof covers this method, norm and network": covered,
        "the proof is of the kind that it names": proof.proof == ("limit" if proof.run else "face"),
        "the prefix is not too long to repeat": proof.handover <= MOST_PREFIX,
        "no other schedule is called certified": all(
            each == schedule for each in (schedules.cheapest, *schedules.front) if each and each.basis == "certified"
        ),
    }
    yield from (Claim(f"schedule: {fact}", True, holds, holds) for fact, holds in facts.items())
    yield from verify_costs("schedule", problem, method, schedule, schedules)
    if proof.run:
        yield same("schedule: the limit is that of its method", schedule.method, proof.run.run.method)
        yield same("schedule: the limit is that of its step", schedule.step, proof.run.run.step)


def _limit(name: str, evidence: LimitEvidence, problem: Problem, method: Method) -> Iterator[Claim]:
    yield same(f"{name}: its limit bound is verified", evidence.bound.verdict, "verified")
    for claim in verify_limit(evidence.limit, Limit(), Row(evidence.bound, problem, method, evidence.run, {})):
        yield claim._replace(claim=f"{name}: {claim.claim}")


def _point(evidence: LimitEvidence, problem: Problem) -> Array:
    closing, theta = needed(evidence.bound.closing, "closing"), np.zeros(problem.theta0.shape)
    theta.flat[closing.index] = closing.entries
    return theta


def _terms(evidence: LimitEvidence) -> tuple[float, float]:
    return needed(evidence.bound.terms["residual"], "residual"), needed(evidence.bound.terms["reach"], "reach")


def _worst(stack: Array, centre: Array) -> float:
    return math.sqrt(max(float(np.sum((row - centre) ** 2)) for row in stack))


def _ahead(problem: Problem, form: Scheme, step: float, theta: Array) -> tuple[Array, float]:
    """MΘ + b, agent by agent, and a bound on its rounding together with that of its projection."""
    before, beside, after = form.factors(problem.network)
    agents, dim, radius = problem.agents, problem.dim, problem.ball.radius
    mixed, sizes = before @ theta, np.abs(before) @ np.abs(theta)
    moved, errors, terms = beside @ mixed, [], np.count_nonzero(sizes.any(axis=0))
    for agent, (X, y) in enumerate(problem.shards):
        moved[agent] -= step * problem.weight * (X.T @ (X @ mixed[agent] - y))
        bulk = np.linalg.norm(np.abs(X).T @ (np.abs(X) @ sizes[agent] + np.abs(y)))
        errors.append((len(y) + terms + 8 * agents + 8) * step * problem.weight * bulk)
    ahead = after @ moved
    rounding = np.linalg.norm(errors) + (16 * agents + 8) * np.linalg.norm(theta)
    rounding += 2 * (dim + 4) * math.sqrt(dim) * (np.linalg.norm(ahead) + math.sqrt(agents) * radius)
    return ahead, EPSILON * float(rounding)
