"""The q and β of r_{t+1} ≤ q_t·r_t + αβ_t, on a fixed network and along the path of one that changes."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice

import numpy as np

from bounds.cone import blocks, routes
from bounds.cone.prediction import NAME, TITLE, ConeBound, Evidence, Path
from bounds.cone.routes import Factors, Route
from bounds.cone.tangent import TangentCone, Witness, find_witness, tangent_cone
from bounds.estimation import measured
from bounds.estimation.hessian import local_hessians
from bounds.formula import FEASIBLE_START, ON_BOUNDARY
from bounds.prediction import Premise, below_one, judge
from solvers.methods import Scheme
from solvers.problem import EPSILON, Array, InputError, Network, Problem
from solvers.problem.arrays import squared_rows
from solvers.problem.spectral import projection_error

_WITNESS_ROUNDING = 1e-9
_BATCH = 2**18
"""The numbers in the stacks of the iterations that are handled at a time."""


@dataclass(frozen=True, eq=False)
class Contraction:
    """All of the bound that no network changes. Its costly parts are computed once, and only if they are needed."""

    problem: Problem
    scheme: Scheme
    step: float

    def skipped(self, cone_dim: int) -> ConeBound | None:
        """The bound with the reason why it is not worth computing, or None if it is."""
        problem, empty = self.problem, self._empty
        if problem.dim > cone_dim:
            if problem.rows < problem.dim and not _has_blocks(problem, self.scheme):
                return replace(empty, skipped=_no_route(problem))
            reason = f"d = {problem.dim} is above its limit of {cone_dim}. Use --cone-dim {problem.dim} to compute it."
            return replace(empty, skipped=reason, untried=True)
        if empty.premises[0].status != "certified":
            return replace(empty, skipped="θ* is not on the boundary of the ball.")
        if self._stiffness * EPSILON >= 1:
            return replace(empty, skipped="the step is so long that rounding alone would put q above 1.")
        return None

    def along(self, network: Network) -> ConeBound:
        """Unless `skipped`: the bound on a fixed network, or within the horizon of one that changes."""
        if not network.fixed and network.horizon is None:
            raise InputError("on a network that changes, the cone bound needs the run's length: give iterations")
        lower = self._witness.value
        bound = replace(self._empty, terms={**self._empty.terms, "q_lower": lower}, witness=self._witness)
        bound = self._fixed(bound, network) if network.fixed else self._changing(bound, network)
        premises = (*bound.premises[:2], _contraction(lower, q := bound.terms["q"], along=not network.fixed))
        return replace(bound, premises=premises, rate=q * q if q < math.inf else math.nan)

    def _fixed(self, bound: ConeBound, network: Network) -> ConeBound:
        beta = float(self._betas(Factors.fixed(self.scheme, network))[0])
        bound = replace(bound, terms={**bound.terms, "beta": beta})
        if not (known := self._routes(network, 1)):
            return replace(bound, skipped=_no_route(self.problem))

        def best(network: Network) -> list[Evidence]:
            found, factors = [], Factors.fixed(self.scheme, network)
            for name, route in known.items():
                centrals = self._central if name == "blocks" and self._central else (None, None)
                found.append([Evidence(float(q[0]), name, at) for q, at in zip(route(factors), centrals, strict=True)])
            return [min(column, key=lambda evidence: evidence.value) for column in zip(*found, strict=True)]

        (certificate, limit), rounds = best(network), None
        if (q := certificate.value) >= 1 > best(network.with_rounds(network.most_rounds))[0].value:
            rounds = network.fewest_rounds(lambda trial: best(trial)[0].value < 1)
        elif q >= 1 and network.rounds < network.most_rounds:
            # An even K leaves W no negative eigenvalue, which can serve DGD-CTA better than a perfect network does.
            following = network.with_rounds(network.rounds + 1)
            rounds = following.rounds if best(following)[0].value < 1 else None
        push = self.step * (beta + self._noise_rounding(network.rounding)) + (2 + self._stiffness) * self._offset
        floor, limit_floor = ((push / (1 - each)) ** 2 if each < 1 else math.nan for each in (q, limit.value))
        return replace(
            bound,
            floor=floor,
            terms={**bound.terms, "q": q, "limit_floor": limit_floor},
            certificate=certificate,
            limit_certificate=limit,
            rounds=rounds,
            rounds_help=rounds is not None,
        )

    def _changing(self, bound: ConeBound, network: Network) -> ConeBound:
        problem, m, iterations = self.problem, network.agents, -(-(network.horizon or 1) // self.scheme.mixes)
        distinct = min(iterations, network.distinct_steps or iterations)
        if not (known := self._routes(network, distinct)):
            return replace(bound, skipped=_no_route(problem))

        def least(factors: Factors, done: int = distinct) -> Array:
            found = np.min([route(factors)[0] for name, route in known.items() if name != "matrix"], axis=0)
            if "matrix" in known:
                # If not every M_t can be formed, the last are: the envelope forgets what came long before.
                last = done + np.arange(len(factors)) >= distinct - routes.affordable_matrices(problem)
                # Below this, forming M_t could add at most a ninth to 1 − q_t.
                if len(loose := np.flatnonzero(last & (found > self._below + (1 - self._below) / 10))):
                    found[loose] = np.minimum(found[loose], known["matrix"](factors.only(loose))[0])
            return np.asarray(found)

        found, done = [], 0
        for factors in self._factors(network, distinct):
            found.append(np.broadcast_arrays(least(factors, done), self._betas(factors)))
            done += len(factors)
        q, beta = (np.resize(each, iterations) for each in np.hstack(found))
        # A q_t above 1 amplifies the run's own rounding, so that is in what an iteration may add.
        share = (64 + 16 * m) * EPSILON
        push = self.step * (beta + self._noise_rounding(share) + measured.gradient_rounding(problem))
        push += (1 + q + self._stiffness) * (self._offset + share * problem.ball.radius)
        push += projection_error(problem, self.step)
        central = self._central and Evidence(self._central[0].value, "blocks", self._central[0])
        path, mean = Path(q, beta, push, tuple(known), central), float(np.exp(np.mean(np.log(q))))
        floor = path.floor(distinct) if mean < 1 and distinct == network.distinct_steps else math.nan
        return replace(
            bound,
            floor=floor,
            horizon=iterations if math.isnan(floor) else None,
            terms={**bound.terms, "q": mean, "q_max": float(q.max()), "beta": float(beta.max())},
            path=path,
            rounds_help=bool(mean >= 1 > least(Factors.of(self.scheme, np.full((1, 2, m, m), 1 / m)))[0]),
        )

    def _factors(self, network: Network, iterations: int) -> Iterator[Factors]:
        if network.fixed:
            yield Factors.fixed(self.scheme, network)
            return
        steps, mixes, m = network.steps(), self.scheme.mixes, network.agents
        batch = max(_BATCH // (m * max(m, self.problem.dim)), 1)
        for done in range(0, iterations, batch):
            taken = list(islice(steps, mixes * min(batch, iterations - done)))
            yield Factors.of(self.scheme, np.reshape(taken, (-1, mixes, m, m)))

    def _betas(self, factors: Factors) -> Array:
        noise = self._gradients[None] if factors.after is None else factors.after @ self._gradients
        inward = self._cone.project(-noise.reshape(-1, self.problem.dim)).reshape(len(noise), -1)
        return np.asarray(np.linalg.norm(inward, axis=1) / math.sqrt(self.problem.agents))

    def _noise_rounding(self, mixing: float) -> float:
        """β may be far below the noise that it is projected from, so its rounding is a share of the noise."""
        share = 4 * (self.problem.dim + 4) * EPSILON + mixing
        return measured.gradient_rounding(self.problem) + share * math.sqrt(squared_rows(self._gradients))

    def _routes(self, network: Network, iterations: int) -> dict[str, Route]:
        """Every certificate that could be the least and below 1."""
        known = dict(self._by_blocks)
        # With fewer rows than features Ĥ is singular, so that ‖M‖₂ ≥ 1.
        if self.problem.rows < self.problem.dim:
            return known
        if known and all(known["blocks"](each)[0].max() < self._below for each in self._factors(network, iterations)):
            return known
        return known | self._by_norm

    @cached_property
    def _empty(self) -> ConeBound:
        """The bound with its premises on θ* and the start, and nothing else."""
        geometry = measured.geometry(self.problem)
        premises = (judge(ON_BOUNDARY, geometry), judge(FEASIBLE_START, geometry), _contraction(math.nan, math.inf))
        terms = {"q": math.inf, "q_lower": math.nan, "beta": math.nan, "limit_floor": math.nan}
        return ConeBound(NAME, TITLE, premises, math.nan, math.nan, terms)

    @cached_property
    def _stiffness(self) -> float:
        return self.step * max(part.trace for part in local_hessians(self.problem))

    @cached_property
    def _by_blocks(self) -> dict[str, Route]:
        if not self._central:
            return {}
        coupling = routes.Coupling.of(self.problem, self.step)
        return {"blocks": partial(coupling.route, self._central[0].value, self._central[1].value)}

    @cached_property
    def _by_norm(self) -> dict[str, Route]:
        problem, step = self.problem, self.step
        formed = {"matrix": routes.by_matrix(problem, step)} if routes.affordable_matrices(problem) else {}
        # One fixed M is formed once, and nothing is sharper.
        if formed and problem.network.fixed:
            return formed
        spectra = routes.Spectra.of(problem, step)
        return {"spectra": spectra.route, **formed} if spectra.least > 0 else {}

    @cached_property
    def _central(self) -> tuple[blocks.Certificate, blocks.Certificate] | None:
        return blocks.certify(self.problem, self.step) if _has_blocks(self.problem, self.scheme) else None

    @cached_property
    def _below(self) -> float:
        return routes.from_below(self.problem, self.step)

    @cached_property
    def _cone(self) -> TangentCone:
        return tangent_cone(self.problem)

    @cached_property
    def _witness(self) -> Witness:
        return find_witness(self.problem, self._cone, self.step)

    @cached_property
    def _gradients(self) -> Array:
        return measured.reference_gradients(self.problem)

    @cached_property
    def _offset(self) -> float:
        """How far θ* and the start may be from points that meet their premises exactly."""
        ball, start = self.problem.ball, self._empty.premises[1]
        outside = max(start.left - ball.radius, 0.0) if start.status == "certified" else 0.0
        return abs(float(ball.norm(self.problem.theta_star)) - ball.radius) + 2 * self._cone.dropped + outside


def _singular(problem: Problem) -> bool:
    """Whether X has a null vector on the support, which is in the cone with one of its signs."""
    return bool(np.count_nonzero(problem.theta_star) > problem.rows)


def _has_blocks(problem: Problem, scheme: Scheme) -> bool:
    return scheme.sandwich and problem.ball.entrywise and not (problem.sparse or _singular(problem))


def _no_route(problem: Problem) -> str:
    """Why no certificate could put q below 1."""
    if problem.ball.entrywise and _singular(problem):
        return "θ* has more non-zero entries than the data has rows, so q is at least 1."
    if problem.sparse:
        return "some entry is never observed, so ‖M‖₂ ≥ 1, and a sparse design has no other certificate."
    why = "there are fewer rows than features" if problem.rows < problem.dim else "the features are linearly dependent"
    return f"{why}, so ‖M‖₂ ≥ 1, and only DGD² with the l1 norm has another certificate."


def _contraction(lower: float, upper: float, along: bool = False) -> Premise:
    """From the two ends of q. `along` a path, q is a geometric mean."""
    statement = "the geometric mean of the q_t < 1" if along else "q < 1"
    return below_one("contraction", statement, upper, lower, _WITNESS_ROUNDING)
