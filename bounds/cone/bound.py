"""The bound r_{t+1} ≤ q·r_t + αβ, from the data, W, the step and θ*. It never sees a run."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

from bounds.cone import blocks, spectral
from bounds.cone.iteration import iteration_mixes, iteration_of, uncovered_method
from bounds.cone.network import coupling
from bounds.cone.path import Groundwork
from bounds.cone.premises import contraction, no_route, offset, support_is_singular
from bounds.cone.result import ConeBound, Evidence
from bounds.cone.tangent import tangent_cone
from bounds.cone.witness import find_witness
from bounds.estimation import measured
from bounds.estimation.hessian import local_hessians
from bounds.formula import FEASIBLE_START, ON_BOUNDARY
from bounds.prediction import judge, lasting
from solvers.methods import Method, Scheme, as_method
from solvers.problem import EPSILON, InputError, Network, Problem
from solvers.problem.arrays import bounded_step, count, squared_rows
from solvers.problem.network import MAX_ROUNDS

CONE_DIM = 20_000
"""The largest d at which the bound is computed by default. Its cost is that of XᵀX, so it grows as N·d²."""


@dataclass(frozen=True)
class Cone:
    """The cone bound as a `Bound`, computed up to d = `dim`."""

    dim: int = CONE_DIM
    name: ClassVar[str] = "cone"
    title: ClassVar[str] = "Cone bound (this project's own)"

    def refuses(self, problem: Problem, method: Method) -> str | None:
        """Why it does not cover this method or norm, or None."""
        if not problem.ball.certifiable:
            return f"the cone bound knows the l1 and nuclear balls, not {type(problem.ball).__name__}"
        return uncovered_method(as_method(method))

    def predict(self, problem: Problem, method: Method, step: float) -> ConeBound:
        """`cone_bound`, with advice."""
        found = cone_bound(problem, method, step=step, cone_dim=self.dim)
        return replace(found, advice=tuple(_advice(found)))


def cone_bound(
    problem: Problem,
    method: str | Method = "dgd2",
    *,
    step: float,
    cone_dim: int = CONE_DIM,
    iterations: int | None = None,
) -> ConeBound:
    """The cone bound for "dgd2", "cta" or "atc". Above d = `cone_dim` it is skipped, at no cost.

    On a network that changes it is the bound along the path of so many `iterations`.
    """
    iteration, step = iteration_of(method), bounded_step(step)
    problem.require_unchanged()
    if reason := Cone().refuses(problem, as_method(method)):
        raise InputError(reason)
    geometry = measured.geometry(problem)
    boundary, start = judge(ON_BOUNDARY, geometry), judge(FEASIBLE_START, geometry)
    terms = {"q": math.inf, "q_lower": math.nan, "beta": math.nan, "limit_floor": math.nan}
    premises = (boundary, start, contraction(math.nan, math.inf))
    empty = ConeBound(Cone.name, Cone.title, premises, math.nan, math.nan, terms)
    if problem.dim > count("cone_dim", cone_dim, least=0):
        reason = f"d = {problem.dim} is above its limit of {cone_dim}. Use --cone-dim {problem.dim} to compute it."
        return replace(empty, skipped=no_route(problem) if problem.sparse and problem.rows < problem.dim else reason)
    if boundary.status != "certified":
        return replace(empty, skipped="θ* is not on the boundary of the ball.")
    stiffness = step * max(float(part.diagonal.sum()) for part in local_hessians(problem))
    if stiffness * EPSILON >= 1:
        return replace(empty, skipped="the step is so long that rounding alone would put q above 1.")
    if not problem.network.fixed:
        if iterations is not None:
            problem = lasting(problem, iteration_mixes(iteration) * count("iterations", iterations, least=0))
        return Groundwork(empty, problem, iteration, step, stiffness).along(problem.network)

    cone = tangent_cone(problem)
    noise = iteration.factors(problem.network)[2] @ measured.reference_gradients(problem)
    beta = math.sqrt(squared_rows(cone.project(-noise)))
    witness = find_witness(problem, cone, step)
    terms = terms | {"q_lower": witness.value, "beta": beta}
    routes = _routes(problem, iteration, step)
    if not routes:
        premises = (boundary, start, contraction(witness.value, math.inf))
        return replace(empty, premises=premises, terms=terms, witness=witness, skipped=no_route(problem))

    def best(network: Network) -> list[Evidence]:
        found = [route(network) for route in routes]
        return [min(column, key=lambda evidence: evidence.value) for column in zip(*found, strict=True)]

    certificate, limit = best(problem.network)
    q, rounds = certificate.value, None
    if q >= 1 and best(problem.network.with_rounds(MAX_ROUNDS))[0].value < 1:
        rounds = problem.network.fewest_rounds(lambda network: best(network)[0].value < 1)
    # β may be far below the noise that it is projected from, so its rounding is a share of the noise.
    rounding = measured.gradient_rounding(problem) + 4 * (problem.dim + 4) * EPSILON * math.sqrt(squared_rows(noise))
    push = step * (beta + rounding) + (2 + stiffness) * offset(problem, cone, start)
    return replace(
        empty,
        premises=(boundary, start, contraction(witness.value, q)),
        rate=q * q,
        floor=_floor(push, q),
        terms=terms | {"q": q, "limit_floor": _floor(push, limit.value)},
        certificate=certificate,
        limit_certificate=limit,
        witness=witness,
        rounds=rounds,
        rounds_help=rounds is not None,
    )


_Route = Callable[[Network], tuple[Evidence, Evidence]]
"""Upper bounds on q and q₊ over a given network."""


def _routes(problem: Problem, iteration: Scheme, step: float) -> list[_Route]:
    """Every certificate that could be the least and below 1. The costly part of each is done here, once."""
    routes = []
    if iteration.sandwich and problem.ball.entrywise and not (problem.sparse or support_is_singular(problem)):
        routes.append(_by_blocks(problem, step))
        if routes[0](problem.network)[0].value < spectral.from_below(problem, step):
            return routes
    # With fewer rows than features Ĥ is singular, so that ‖M‖₂ ≥ 1.
    if problem.rows < problem.dim:
        return routes
    if problem.agents * problem.dim <= spectral.DENSE_SIZE:
        routes.append(_by_norm("matrix", partial(spectral.dense_norm, problem, iteration, step)))
    elif (spectra := spectral.spectra(problem)).least > 0:
        routes.append(_by_norm("spectra", partial(spectra.norm, iteration, step)))
    return routes


def _by_blocks(problem: Problem, step: float) -> _Route:
    (bilinear, quadratic), coupled = blocks.certify(problem, step), coupling(problem, step)
    return lambda network: (
        Evidence(coupled.over(network, bilinear.value), "blocks", bilinear),
        Evidence(coupled.over(network, quadratic.value, quadratic=True), "blocks", quadratic),
    )


def _by_norm(source: str, norm: Callable[[Network], tuple[float, float]]) -> _Route:
    def route(network: Network) -> tuple[Evidence, Evidence]:
        bilinear, quadratic = norm(network)
        return Evidence(bilinear, source), Evidence(quadratic, source)

    return route


def _floor(push: float, q: float) -> float:
    return (push / (1 - q)) ** 2 if q < 1 else math.nan


def _advice(bound: ConeBound) -> list[str]:
    _, start, below_one = bound.premises
    q, lower = bound.terms["q"], bound.terms["q_lower"]
    advice = ["The start is outside the ball."] if start.status == "refuted" else []
    if below_one.status == "refuted":
        return [*advice, f"A witness shows that q is at least {lower:.4g}. Use a smaller --step."]
    if bound.skipped:
        return [*advice, f"It was skipped: {bound.skipped}"]
    if below_one.status == "undecided":
        remedy = f"Use --rounds {bound.rounds}." if bound.rounds else "Use more --rounds."
        remedy = remedy if bound.rounds_help else "More rounds do not mend it."
        advice.append(f"It needs q < 1, and q is known only to lie between {_short(lower)} and {_short(q)}. {remedy}")
    return advice


def _short(q: float) -> str:
    return f"{q:.4g}" if abs(q - 1) > 1e-3 else f"1 {'−' if q < 1 else '+'} {abs(q - 1):.2g}"
