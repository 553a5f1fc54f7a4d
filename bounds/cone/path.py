"""The bound r_{t+1} ≤ q_t·r_t + αβ_t along the mixing steps that a network draws. It sees no iterate."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import accumulate, islice
from typing import Any

import numpy as np

from bounds.cone import spectral, stretch
from bounds.cone.iteration import iteration_mixes
from bounds.cone.premises import contraction, no_route, offset, support_is_singular
from bounds.cone.result import ConeBound, Evidence
from bounds.cone.stretch import Factors, Route
from bounds.cone.tangent import TangentCone, tangent_cone
from bounds.cone.witness import Witness, find_witness
from bounds.estimation import measured
from solvers.methods import Scheme
from solvers.problem import EPSILON, Array, InputError, Network, Problem
from solvers.problem.allowance import projection_error
from solvers.problem.arrays import squared_rows

_BATCH = 2**18
"""The numbers in the stacks of the iterations that are handled at a time."""


@dataclass(frozen=True, eq=False)
class Path:
    """q_t, β_t and all that iteration t may add, αβ_t with its rounding, for each iteration of the run."""

    q: Array
    beta: Array
    push: Array
    methods: tuple[str, ...]
    """The certificates of which each q_t is the least."""
    central: Evidence | None = None

    def distances(self, start: float) -> Array:
        """The bounds on r₀, r₁, … from r₀ = `start`."""
        pairs = zip(self.q.tolist(), self.push.tolist(), strict=True)
        return np.array(list(accumulate(pairs, lambda r, pair: pair[0] * r + pair[1], initial=start)))

    def floor(self, period: int) -> float:
        """The top of the cycle that the envelope tends to, if the path repeats with this period. Else NaN."""
        kept = math.exp(float(np.log(self.q[:period]).sum()))
        if not kept < 1:
            return math.nan
        return float(self.distances(self.distances(0.0)[period] / (1 - kept))[:period].max()) ** 2


@dataclass(frozen=True)
class PathBound(ConeBound):
    """Its q is the geometric mean of the q_t. It has a floor only if the path holds a whole period of the network."""

    path: Path | None = None
    ground: "Groundwork | None" = field(default=None, repr=False, compare=False)
    """What gives the same bound along another network, at little cost."""

    def envelope(self, start: float, iterations: int) -> Array:
        """The bound on r_t², as far as the iterations that it was made for."""
        if not (self.path and self.rate < 1):
            return np.full(iterations + 1, math.nan)
        if iterations > len(self.path.q):
            raise InputError(f"the bound along the path was made for {len(self.path.q)} iterations, not {iterations}")
        with np.errstate(over="ignore"):
            return self.path.distances(math.sqrt(start))[: iterations + 1] ** 2

    def evidence(self) -> dict[str, Any]:
        """The path too."""
        if not (path := self.path):
            return super().evidence()
        stored = {"q": path.q, "beta": path.beta, "push": path.push, "methods": path.methods}
        return super().evidence() | {"path": stored | {"central": path.central and path.central.stored()}}


@dataclass(frozen=True, eq=False)
class Groundwork:
    """All of the bound that no network changes. Its costly parts are computed once, and only if they are needed."""

    empty: ConeBound
    """The bound with its premises on θ* and the start, and nothing else."""
    problem: Problem
    iteration: Scheme
    step: float
    stiffness: float
    """α·maxᵢ tr Ĥᵢ."""

    def along(self, network: Network) -> PathBound:
        """The bound for the iterations within the horizon of `network`."""
        if network.horizon is None:
            raise InputError("on a network that changes, the cone bound needs the run's length: give iterations")
        empty, lower, m = self.empty, self._witness.value, network.agents
        terms, premises = {**empty.terms, "q_lower": lower}, (*empty.premises[:2], contraction(lower, math.inf, True))
        bound = PathBound(
            empty.name, empty.title, premises, math.nan, math.nan, terms, witness=self._witness, ground=self
        )
        iterations = -(-network.horizon // iteration_mixes(self.iteration))
        distinct = min(iterations, network.distinct_steps or iterations)
        if not (routes := self._routes(network, distinct)):
            return replace(bound, skipped=no_route(self.problem))

        def least(factors: Factors, done: int = distinct) -> Array:
            found = np.min([route(factors) for name, route in routes.items() if name != "matrix"], axis=0)
            # If not every M_t can be formed, the last are: the envelope forgets what came long before.
            late = done + np.arange(len(factors)) >= distinct - stretch.affordable_matrices(self.problem)
            if "matrix" in routes and len(loose := np.flatnonzero(late & (found > self._tight_enough))):
                found[loose] = np.minimum(found[loose], routes["matrix"](factors.only(loose)))
            return np.asarray(found)

        found, done = [], 0
        for factors in self._factors(network, distinct):
            found.append(np.broadcast_arrays(least(factors, done), self._betas(factors)))
            done += len(factors)
        q, beta = (np.resize(each, iterations) for each in np.hstack(found))
        rounding, shift = self._allowances
        push = self.step * (beta + rounding) + (1 + q + self.stiffness) * shift
        push += projection_error(self.problem, self.step)
        path = Path(q, beta, push, tuple(routes), self._blocks and self._blocks[1])
        mean = float(np.exp(np.mean(np.log(q))))
        floor = path.floor(distinct) if mean < 1 and distinct == network.distinct_steps else math.nan
        return replace(
            bound,
            premises=(*premises[:2], contraction(lower, mean, True)),
            rate=mean * mean,
            floor=floor,
            horizon=iterations if math.isnan(floor) else None,
            terms=terms | {"q": mean, "q_max": float(q.max()), "beta": float(beta.max())},
            path=path,
            rounds_help=bool(mean >= 1 > least(Factors.of(self.iteration, np.full((1, 2, m, m), 1 / m)))[0]),
        )

    def _factors(self, network: Network, iterations: int) -> Iterator[Factors]:
        steps, mixes, m = network.steps(), iteration_mixes(self.iteration), network.agents
        batch = max(_BATCH // (m * max(m, self.problem.dim)), 1)
        for done in range(0, iterations, batch):
            taken = list(islice(steps, mixes * min(batch, iterations - done)))
            yield Factors.of(self.iteration, np.reshape(taken, (-1, mixes, m, m)))

    def _betas(self, factors: Factors) -> Array:
        noise = self._gradients[None] if factors.after is None else factors.after @ self._gradients
        inward = self._cone.project(-noise.reshape(-1, self.problem.dim)).reshape(len(noise), -1)
        return np.asarray(np.linalg.norm(inward, axis=1) / math.sqrt(self.problem.agents))

    def _routes(self, network: Network, iterations: int) -> dict[str, Route]:
        """Every certificate that could be the least and below 1."""
        problem, routes = self.problem, {"blocks": self._blocks[0]} if self._blocks else {}
        # With fewer rows than features Ĥ is singular, so that ‖M_t‖₂ ≥ 1.
        if problem.rows < problem.dim:
            return routes
        if routes and all(routes["blocks"](each).max() < self._below for each in self._factors(network, iterations)):
            return routes
        return routes | self._by_norm

    @cached_property
    def _by_norm(self) -> dict[str, Route]:
        if not (spectra := spectral.spectra(self.problem)).least > 0:
            return {}
        formed = (
            {"matrix": stretch.by_matrix(self.problem, self.step)} if stretch.affordable_matrices(self.problem) else {}
        )
        return {"spectra": partial(stretch.by_spectra, spectra, self.step), **formed}

    @cached_property
    def _below(self) -> float:
        return spectral.from_below(self.problem, self.step)

    @property
    def _tight_enough(self) -> float:
        """Below this, forming M_t could add at most a ninth to 1 − q_t."""
        return self._below + (1 - self._below) / 10

    @cached_property
    def _blocks(self) -> tuple[Route, Evidence] | None:
        problem = self.problem
        if not (self.iteration.sandwich and problem.ball.entrywise) or problem.sparse or support_is_singular(problem):
            return None
        route, central = stretch.by_blocks(problem, self.step)
        return route, Evidence(central.value, "blocks", central)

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
    def _allowances(self) -> tuple[float, float]:
        """For rounding in the noise, and in the points. A q_t above 1 amplifies the run's own, so that is in them."""
        problem, size = self.problem, math.sqrt(squared_rows(self._gradients))
        share = (64 + 16 * problem.agents) * EPSILON
        rounding = 2 * measured.gradient_rounding(problem) + (4 * (problem.dim + 4) * EPSILON + share) * size
        return rounding, offset(problem, self._cone, self.empty.premises[1]) + share * problem.ball.radius
