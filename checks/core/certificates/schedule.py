"""Checks a stored schedule: its costs, and the proof that it stays within the tolerance for ever."""

import shlex
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, starmap

import numpy as np

import bounds.limit
from checks.core.certificates.arithmetic import FLOATS, Arithmetic
from checks.core.certificates.claim import Claim, Row, about, all_hold, fact, near, needed, same, summarized
from checks.core.certificates.limit import verify_limit
from checks.core.certificates.tails import TAILS, follow, target
from checks.core.certificates.worst_case import verify_certificate
from checks.inputs.plugins import Catalog
from reports.records.schedule import LimitEvidence, Schedule, Schedules
from solvers import Method, Network, Problem, Trace, solve
from solvers.methods import with_momentum
from solvers.mixer import BYTES_PER_NUMBER, Mixer
from solvers.needs import unmet

MOST_PREFIX = 10**6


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
