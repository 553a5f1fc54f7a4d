"""The proof that a schedule stays within the tolerance for ever. docs/theory/schedules.md gives the argument."""

import math
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice, starmap
from typing import Any, ClassVar, NamedTuple

import numpy as np

import bounds.limit
from bounds.worst_case import bound as worst_case, exact
from bounds.worst_case.search import spread
from checks.core.certificates.arithmetic import FLOATS, Arithmetic
from checks.core.certificates.claim import Claim, Row, about, all_hold, fact, near, needed, same, summarized
from checks.core.certificates.face import Face
from checks.core.certificates.limit import stored_point, verify_limit
from checks.core.certificates.rounding import NEEDS, Iteration, Tail, curvature_bound, simulate
from checks.core.certificates.worst_case import verify_certificate
from checks.inputs.plugins import Catalog
from reports.records.schedule import LimitEvidence, Schedule, Schedules
from solvers import Method, Network, Problem, Trace, solve
from solvers.methods import with_momentum
from solvers.mixer import BYTES_PER_NUMBER, Mixer
from solvers.needs import Need, unmet
from solvers.problem import Array

MOST_PREFIX = 10**6


class Limit:
    """The exact run never gets farther from the point that its limit bound is about."""

    name: ClassVar[str] = "limit"
    title: ClassVar[str] = "the proof by the limit bound"
    needs: ClassVar[tuple[Need, ...]] = (*NEEDS, *bounds.limit.Limit.needs)
    key: ClassVar[str | None] = "run"

    def __init__(self, problem: Problem, method: Method, step: float, evidence: LimitEvidence) -> None:
        self.point, self.residual, self.reach = _closing(evidence, problem.theta0.shape)

    def carried(self, now: Iteration, drift: float) -> float:
        """The bound's premise on M says that the map expands nothing."""
        return drift + now.rounding

    def ball(self, now: Iteration, drift: float) -> tuple[Array, float]:
        """One around that point."""
        away = float(np.linalg.norm(now.state[0] - self.point)) + drift + self.residual
        return self.point, float(np.maximum(away, 4 * self.reach)) + 2 * self.residual


class Contraction:
    """A Lyapunov function V contracts the whole state, among the states that have the start's conserved means.

    Rounding takes the computed state off those means, so it is held against the nearest state that has them.
    """

    name: ClassVar[str] = "worst-case"
    title: ClassVar[str] = "the proof by the worst-case bound"
    needs: ClassVar[tuple[Need, ...]] = (*NEEDS, *worst_case.NEEDS)
    key: ClassVar[str | None] = "lyapunov"

    def __init__(self, problem: Problem, method: Method, step: float, evidence: Mapping[str, Any]) -> None:
        program, certificate = needed(method.program, "program"), exact.Certificate.read(evidence)
        self.norm = worst_case.Norm(problem, program, certificate)
        self.gap = float(1 - certificate.rate) / 2 * (1 - 1e-9)
        """At most 1 − q."""
        gains = spread(program.at(step), [1.0] * program.stacks, {"gradient": curvature_bound(problem)})
        self.lipschitz = (1 + 1e-9) * math.hypot(*gains[-program.stacks :])
        """That of one iteration, of whose operators only the gradient expands."""
        self.off = self.apart = 0.0
        """How far the computed state is from that nearest one, and the √V between the nearest and the exact."""

    def carried(self, now: Iteration, drift: float) -> float:
        """The map keeps the distance from the conserved means, and V takes back a share of the rest."""
        self.apart = (1 - self.gap) * self.apart + self.norm.largest * self._error(now)
        self.off += now.rounding
        return self.norm.gain * self.apart + self.off

    def ball(self, now: Iteration, drift: float) -> tuple[Array, float]:
        """One around this iterate, whose move says how near the fixed point is."""
        move = self.norm(now.following - now.state) + self.norm.largest * (self.off + self._error(now))
        return now.state[0], drift + 2 * self.norm.gain * move / self.gap

    def _error(self, now: Iteration) -> float:
        """From the computed next state to the exact image of the nearest one."""
        return self.lipschitz * self.off + now.rounding


TAILS: dict[str, type[Tail]] = {tail.name: tail for tail in (Limit, Face, Contraction)}


class Prefix(NamedTuple):
    """The exact run is inside from `first` to `time`. Afterwards its worst agent is at most `floor` + `stay` away."""

    time: int
    first: int
    drift: float
    floor: float
    stay: float


def follow(
    problem: Problem, method: Method, step: float, tail: Tail, centre: Array, allowed: float, spare: float = 1
) -> Iterator[Prefix]:
    """What the prefixes up to t = 0, 1, … prove, where inside means within `allowed` of `centre`."""

    def worst(stack: Array) -> float:
        return float(np.linalg.norm(stack - centre, axis=1).max())

    first, drift = 0, 0.0
    for now in simulate(problem, needed(method.program, "program"), step, spare):
        if worst(now.state[0]) + drift <= allowed:
            point, stay = tail.ball(now, drift)
            yield Prefix(now.time, first, drift, worst(point), stay)
        else:
            first = now.time + 1
            yield Prefix(now.time, first, drift, math.inf, math.inf)
        drift = tail.carried(now, drift)


def target(pooled: LimitEvidence, problem: Problem, tolerance: float, held_back: float) -> tuple[Array, float, float]:
    """A point, how far every θ̂ is from it at most, and the distance from it that is then sure to be inside.

    The share that is `held_back` covers the rounding of the norms.
    """
    point, _, reach = _closing(pooled, (1, problem.dim))
    error = 2 * reach
    return point[0], error, (tolerance * (float(np.linalg.norm(point)) - error) - error) * (1 - held_back)


def pooled_problem(problem: Problem) -> Problem:
    """The same data at one agent. The fixed points of DGD² on it are the centralized solutions."""
    alone = Network.from_matrix([[1.0]])
    return replace(problem, offsets=(0, problem.rows), network=alone, theta0=np.zeros((1, problem.dim)))


def as_run(schedule: Schedule, problem: Problem, catalog: Catalog) -> tuple[Problem, Method]:
    """The problem with a schedule's gossip, and its method."""
    method = with_momentum(catalog.method(schedule.method), schedule.momentum)
    return problem.with_rounds(schedule.rounds).with_gossip(schedule.gossip), method


def verify_schedule(
    problem: Problem, schedules: Schedules, catalog: Catalog, arithmetic: Arithmetic = FLOATS
) -> Iterator[Claim]:
    """The limit bounds in that `arithmetic`, and in floats the prefix of the run and what takes over from it."""
    schedule = needed(schedules.certified, "certified")
    proof, alone = needed(schedules.certificate, "certificate"), pooled_problem(problem)
    problem, method = as_run(schedule, problem, catalog)
    stated = list(_stated(problem, method, schedules))
    claims = summarized("schedule: the proof is for its method and step, and its costs add up", stated)
    if all_hold(claims):
        claims += _limit("centralized", proof.pooled, alone, catalog.method("dgd2"), arithmetic)
        if proof.run:
            claims += _limit("schedule", proof.run, problem, method, arithmetic)
        if proof.lyapunov:
            claims += verify_certificate(problem, method, schedule.step, proof.lyapunov, arithmetic)
    yield from claims
    if not all_hold(claims):
        return
    centre, error, allowed = target(proof.pooled, problem, schedules.tolerance, held_back=1e-9)
    tail = TAILS[proof.proof](problem, method, schedule.step, proof.run or proof.lyapunov)
    seen = next(islice(follow(problem, method, schedule.step, tail, centre, allowed), proof.handover, None))
    yield near("schedule: its floor is the point's", proof.floor, seen.floor, 1e-6, 1e-9 * allowed)
    yield near("schedule: this distance from θ̂ is allowed", proof.allowed, allowed, 1e-6, 1e-9 * allowed)
    yield near("schedule: θ̂ is known to this error", proof.pooled_error, error, 1e-9)
    first, later = schedule.iterations, seen.floor + seen.stay
    yield Claim("schedule: every agent is within it from this iteration on", first, seen.first, seen.first <= first)
    yield Claim("schedule: after the handover, every agent is within it", allowed, later, later <= allowed)


def verify_costs(name: str, problem: Problem, method: Method, schedule: Schedule, plan: Schedules) -> Iterator[Claim]:
    """Its rounds, bytes and seconds as its run counts them, and the end of its command."""
    trace = solve(problem, method, step=schedule.step, iterations=schedule.iterations)
    rounds, sent = link_costs(problem, trace)
    words, costs = schedule.options(plan.tolerance), (plan.round_seconds, plan.iteration_seconds)
    seconds = None if costs == (None, None) else (costs[0] or 0) * rounds + (costs[1] or 0) * schedule.iterations
    given = words if schedule.command is None else shlex.split(schedule.command)
    # These two are left out at their defaults, so an earlier one would count.
    earlier = any(word.startswith(("--momentum", "--gossip")) for word in given[: -len(words)])
    yield same(f"{name}: its label", schedule.label, method.label)
    yield fact(f"{name}: its command runs it", given[-len(words) :] == words and not earlier)
    yield near(f"{name}: its seconds add up", schedule.seconds, seconds, 1e-12)
    yield fact(f"{name}: its method is decentralized", not method.centralized)
    yield same(f"{name}: its communication rounds", schedule.communication_rounds, rounds)
    yield same(f"{name}: its bytes", schedule.bytes, sent)


def link_costs(problem: Problem, trace: Trace) -> tuple[int, int]:
    """The rounds that the mixer counted in a run, and the bytes over a link that is used in each of them, one way."""
    rounds, narrow = Mixer(problem.network).cost(int(trace.mixes[-1]), 1)
    # A generator may send stacks of any width. One agent has no link to count on.
    return rounds, round(BYTES_PER_NUMBER * rounds * (trace.bytes[-1] / narrow if narrow else problem.dim))


def _stated(problem: Problem, method: Method, schedules: Schedules) -> Iterator[Claim]:
    schedule, proof = needed(schedules.certified, "certified"), needed(schedules.certificate, "certificate")
    tail, listed = TAILS[proof.proof], (schedules.cheapest, *schedules.front)
    facts = {
        "the proof covers this method, problem and network": not unmet(tail.title, tail.needs, problem, method),
        "the proof is of the kind that it names": all(
            bool(getattr(proof, each.key)) == (each is tail) for each in TAILS.values() if each.key
        ),
        "the prefix is not too long to repeat": max(proof.handover, schedule.iterations) <= MOST_PREFIX,
        "no other schedule is called certified": all(
            each == schedule for each in listed if each and each.basis == "certified"
        ),
    }
    yield from about("schedule", starmap(fact, facts.items()))
    yield from verify_costs("schedule", problem, method, schedule, schedules) if all(facts.values()) else ()
    if proof.run:
        yield same("schedule: the limit is that of its method", schedule.method, proof.run.run.method)
        yield same("schedule: the limit is that of its step", schedule.step, proof.run.run.step)


def _limit(
    name: str, evidence: LimitEvidence, problem: Problem, method: Method, arithmetic: Arithmetic
) -> Iterator[Claim]:
    yield same(f"{name}: its limit bound is verified", evidence.bound.verdict, "verified")
    row = Row(evidence.bound, problem, method, evidence.run, {}, arithmetic)
    yield from about(name, verify_limit(evidence.limit, bounds.limit.Limit(), row))


def _closing(evidence: LimitEvidence, shape: tuple[int, ...]) -> tuple[Array, float, float]:
    """The point of a limit bound, its residual, and how near to it the run ends."""
    point, terms = stored_point(needed(evidence.bound.closing, "closing"), shape), evidence.bound.terms
    return point, needed(terms["residual"], "residual"), needed(terms["reach"], "reach")
