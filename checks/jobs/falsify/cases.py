"""Small cases from genes, built so that given premises hold, and often with nothing to spare.

A gene is a number in [−1, 1], or an array of them, and 0 is its plainest value. Of a lemma, only the premises are
read: each says how far τ_g, the network's deviation and the step may go, and a gene takes a share of that. The radius,
the start and γ_g1 are drawn freely, and put back only where a premise objects.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bounds.formula import Condition, largest
from bounds.lemmas import Case
from bounds.lemmas.case import least_tau, mixing, network_of, relative_eigenvalues, spectra, unit_ball
from solvers.problem import Array, Ball, L1Ball, NuclearBall

Genes = Mapping[str, Any]


@dataclass(frozen=True)
class Norm:
    """A family of norms that the paper's assumptions allow."""

    kind: type[Ball]
    scaled: bool = False
    """Whether it is any multiple of that ball's norm."""
    repeated: bool = False
    """Whether the last feature stands for up to 10⁸ equal ones. Only in many features is R(v) far above ‖v‖."""


NORMS = {
    "l1": Norm(L1Ball),
    "nuclear": Norm(NuclearBall),
    "scaled": Norm(L1Ball, scaled=True),
    "repeated": Norm(L1Ball, repeated=True),
}
PLAIN_NORMS = tuple(name for name, norm in NORMS.items() if not (norm.scaled or norm.repeated))
"""Those that a `Problem` can have."""

SCALARS = (
    *("agents", "dim", "norm", "norm_scale", "kept", "iterations", "units", "condition", "prime", "prime_scale"),
    *("bias", "heterogeneity", "gamma_g1", "gamma_g2", "gamma_l", "tau_g", "slack", "weight", "rho", "step"),
    *("epsilon", "noise", "net_noise", "distance0", "disagreement0", "distance1", "disagreement1", "reach", "gossip"),
)

_INSIDE = 1 - 1e-6
"""A limit is approached this closely, so that rounding does not cross it."""


@dataclass(frozen=True)
class Space:
    """The cases that genes stand for: up to `agents` agents and `dim` features, with one of `norms`."""

    agents: int = 5
    dim: int = 4
    norms: Sequence[str] = tuple(NORMS)
    negative: bool = False
    """Whether a mixing step may have negative entries, as Chebyshev gossip gives it."""
    least_agents: int = 1

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """The shape of each gene."""
        m, d = self.agents, self.dim
        return {
            **dict.fromkeys(SCALARS, ()),
            **dict.fromkeys(("target", "spectrum", "common", "mean0", "mean1"), (d,)),
            **dict.fromkeys(("axes", "prime_form", "bias_form"), (d, d)),
            **dict.fromkeys(("row_weights", "gradients", "spread0", "spread1"), (m, d)),
            "edges": (m, m),
            "rows": (m, d, d),
            **({"copies": (1,), "coupling": (d,)} if any(NORMS[name].repeated for name in self.norms) else {}),
        }

    def draw(self, rng: np.random.Generator) -> dict[str, Any]:
        """Random genes. Extremes and zeros are common, since that is where inequalities are tight."""
        scalars = dict(zip(SCALARS, draw_gene(rng, (len(SCALARS),)).tolist(), strict=True))
        arrays = {name: draw_gene(rng, shape) for name, shape in self.shapes.items() if shape}
        # One agent or one feature hides most terms, so these are not favoured.
        sizes = {name: math.sqrt(rng.random()) for name in ("agents", "dim")}
        return {**scalars, **arrays, **sizes, "norm": rng.random(), "units": rng.uniform(-1, 1)}

    def trim(self, genes: Genes) -> tuple[dict[str, Any], Norm]:
        """The part of each gene that the case's sizes use, and its norm."""
        norm = NORMS[self.norms[_count(genes["norm"], len(self.norms)) - 1]]
        m = self.least_agents - 1 + _count(genes["agents"], self.agents - self.least_agents + 1)
        d = _count(genes["dim"], self.dim) if norm.kind.entrywise else math.prod(self._sides(genes))
        shapes = Space(m, d, self.norms).shapes
        arrays = {name: genes[name][tuple(map(slice, shape))] for name, shape in shapes.items() if shape}
        return {**genes, **arrays}, norm

    def _sides(self, genes: Genes) -> tuple[int, int]:
        """Those of a matrix. The nuclear norm has no scale, so that gene widens it where there is room."""
        rows = _count(genes["dim"], math.isqrt(self.dim))
        return rows, rows - 1 + _count(genes["norm_scale"], self.dim // rows - rows + 1) if rows > 1 else 1

    def build(self, genes: Genes, premises: Sequence[Condition] = ()) -> Case:
        """The case of these genes. Premises of a kind that is not foreseen here may fail on it."""
        genes, norm = self.trim(genes)
        scale = 10 ** (2 * genes["norm_scale"]) if norm.scaled else 1.0
        limits = _Limits(premises, {"step": 0.0, "rho": 0.0, "omega": 0.0, "tau_l": 0.0, "gamma_l": 0.0})
        shape = sides if not norm.kind.entrywise and len(set(sides := self._sides(genes))) > 1 else None
        target = genes["target"] + np.eye(len(genes["target"]))[0] * (1 if genes["target"][0] >= 0 else -1)
        copies = round(10 ** (8 * abs(genes["copies"][0]))) if norm.repeated and len(target) > 1 else 1
        if copies > 1:
            target[-1] = 0
        ball = unit_ball(norm.kind, shape, copies)
        size, reach = float(ball.norm(target)), 10 ** (2 * genes["reach"] ** 3)
        limits.values["reference_norm"] = scale * size
        reach = next((each for each in (reach, 1 / reach) if limits.admit(radius=each * scale * size)), 1.0)
        ball = replace(ball, radius=reach * size)
        kept = _count(genes["kept"], len(ball.magnitudes(target)) - (copies > 1))
        limits.values.update(psi2=kept * scale**2, agents=len(genes["edges"]), radius=scale * ball.radius)

        Sigma, prime = _covariances(genes, limits)
        X, tolerances = _design(genes, Sigma, prime, limits, ball, scale, copies)
        W, chebyshev = _network(genes, limits, self.negative)
        top = float(np.linalg.eigvalsh(X.transpose(0, 2, 1) @ X).max()) / X.shape[1]
        step = limits.most("step", 4 / max(top, limits.values["L"])) * 10 ** (-2 * genes["step"] ** 2)
        starts = [target + _stack(genes, f"mean{k}", f"spread{k}", f"distance{k}", f"disagreement{k}") for k in "01"]
        if not limits.admit(start_norm=scale * float(ball.norm(np.array(starts)).max())):
            starts = [ball.project_rows(start) for start in starts]
        gradients = limits.values["mu"] * _stack(genes, "common", "gradients", "noise", "net_noise")
        noise = X.shape[1] * (gradients[:, None] @ np.linalg.pinv(X, rcond=1e-6))[:, 0]
        iterations = round(40 ** abs(genes["iterations"]))
        sizes = (ball.name, scale, kept, iterations, step, 10 ** (1.5 * genes["epsilon"]))
        arrays = (X, X @ target - noise, W, target, Sigma, prime, starts[0], starts[1])
        return Case(*arrays, *sizes, **tolerances, copies=copies, shape=shape, reach=reach, chebyshev=chebyshev)


def draw_gene(rng: np.random.Generator, shape: tuple[int, ...]) -> Any:
    """A gene that is 0 with probability 0.3, ±1 with 0.16, and otherwise uniform."""
    raw = rng.uniform(-1, 1, shape or None)
    return np.sign(raw) * np.minimum(np.maximum(np.abs(raw) - 0.3, 0) / 0.54, 1)


@dataclass(frozen=True)
class _Limits:
    """The premises, and the constants that are settled so far. Those still open stand at their easiest."""

    premises: Sequence[Condition]
    values: dict[str, float]

    def admit(self, **given: float) -> bool:
        """Whether these values meet the premises on them, as far as that can be said yet."""
        values = {**self.values, **given}
        known = (p for p in self.premises if p.constants & given.keys() and p.constants <= values.keys())
        return all(premise.holds(values) for premise in known)

    def most(self, name: str, otherwise: float) -> float:
        """The most of `name` that the premises allow, or `otherwise` if they set no limit."""
        easiest = {**self.values, name: 0.0}
        known = [p for p in self.premises if name in p.constants and p.constants <= easiest.keys()]
        binding = [premise for premise in known if premise.holds(easiest, tolerance=0)]
        limit = largest(name, binding, easiest) if binding else math.inf
        return otherwise if math.isinf(limit) else _INSIDE * limit


def _count(gene: float, most: int) -> int:
    return 1 + min(int(abs(gene) * most), most - 1)


def _size(gene: float) -> float:
    """0, or from 10⁻³ to 10."""
    return 10 ** (4 * abs(gene) - 3) if gene else 0.0


def _stack(genes: Genes, mean: str, spread: str, mean_size: str, spread_size: str) -> Array:
    apart = genes[spread] - genes[spread].mean(axis=0)
    return np.asarray(_size(genes[mean_size]) * genes[mean] + _size(genes[spread_size]) * apart)


def _function_of(matrix: Array, function: Any) -> Array:
    values, axes = np.linalg.eigh((matrix + matrix.T) / 2)
    result = (axes * function(values)) @ axes.T
    return np.asarray((result + result.T) / 2)


def _covariances(genes: Genes, limits: _Limits) -> tuple[Array, Array]:
    """Σ with μ from 10⁻⁶ to 10⁶ and κ up to 100, and Σ'."""
    dim = len(genes["axes"])
    axes = np.linalg.qr(np.eye(dim) + genes["axes"])[0]
    powers = np.abs(genes["spectrum"]) - np.abs(genes["spectrum"]).min()
    Sigma = 10 ** (6 * genes["units"]) * (axes * 100 ** (abs(genes["condition"]) * powers)) @ axes.T
    Sigma = (Sigma + Sigma.T) / 2
    bend = _function_of(genes["prime"] * genes["prime_form"] / dim, np.exp)
    prime = 10 ** genes["prime_scale"] * bend @ Sigma @ bend
    prime = (prime + prime.T) / 2
    comparison = relative_eigenvalues(prime, Sigma)[-1]
    return Sigma, prime * min(1, limits.most("comparison", math.inf) / comparison)


def _design(
    genes: Genes, Sigma: Array, prime: Array, limits: _Limits, ball: Ball, scale: float, copies: int
) -> tuple[Array, dict[str, Any]]:
    """X with the γ and τ that it meets. Each γ is a share of the one that would need no τ."""
    dim, values = len(Sigma), limits.values
    root = _function_of(Sigma, np.sqrt)
    gap = Sigma - root @ _function_of(3 * genes["bias"] * genes["bias_form"] / dim**0.5, np.exp) @ root
    needs = np.maximum(relative_eigenvalues(gap, prime)[[-1, 0]] * [1, -1], 0)
    most = [limits.most(name, math.inf) for name in ("gamma_g1", "gamma_g2")]
    gammas = np.minimum(needs * np.abs([genes["gamma_g1"], genes["gamma_g2"]]), most)
    drawn = spectra(Sigma, prime, gammas[0])
    values["mu"] = drawn["mu"]
    if not limits.admit(curvature=drawn["curvature"]):
        spare = Sigma - drawn["mu"] / 2 * np.eye(dim)
        gammas[0] = min(gammas[0], _INSIDE * relative_eigenvalues(spare, prime)[0])
    values.update(spectra(Sigma, prime, gammas[0]), gamma_g1=gammas[0], gamma_g2=gammas[1])

    def tau_of(gap: Array) -> float:
        return least_tau(np.array([gap - gammas[0] * prime, -gap - gammas[1] * prime]), ball) / scale**2

    tau, allowed = tau_of(gap), limits.most("tau_g", math.inf)
    allowed *= 1 - abs(genes["tau_g"]) if math.isfinite(allowed) else 1
    if tau > allowed:
        # τ is convex in the gap's size, so the chord from the last size with τ = 0 stays on the safe side.
        free = min(gamma / need for gamma, need in zip(gammas, needs, strict=True) if need > 0)
        gap, tau = gap * (free + (1 - free) * allowed / tau), allowed
    if copies > 1:
        # The copies are correlated with the other features, as far as what is left of τ pays for.
        shear = np.eye(dim)
        shear[-1, :-1] = copies**0.25 * genes["coupling"][:-1]
        coupled = Sigma - shear @ (Sigma - gap) @ shear.T
        needed = tau_of(coupled)
        share = (allowed - tau) / (needed - tau) if needed > allowed else 1
        gap, tau = gap + share * (coupled - gap), tau + share * (needed - tau)
    slack = max(genes["slack"], 0)
    values["tau_g"] = tau + slack * (allowed - tau if math.isfinite(allowed) else tau)

    # Agent 0 keeps full rank, so that the rows can be whitened to give the global Hessian exactly.
    spread = abs(genes["heterogeneity"])
    weights = np.maximum(1 + 2 * spread * genes["row_weights"], 0)
    rows = weights[:, :, None] * (np.eye(dim) + spread * genes["rows"])
    rows[0] = np.diag(np.maximum(weights[0], 0.25)) @ (np.eye(dim) + spread * genes["rows"][0] / (dim + 1))
    moment = (rows.transpose(0, 2, 1) @ rows).mean(axis=0) / dim
    X = rows @ _function_of(moment, lambda v: v**-0.5) @ _function_of(Sigma - gap, np.sqrt)
    gaps = Sigma - X.transpose(0, 2, 1) @ X / dim
    values["eta"] = np.abs(np.linalg.eigvalsh(gaps)).max()
    values["gamma_l"] = np.abs(relative_eigenvalues(gaps, prime)).max() * abs(genes["gamma_l"])
    forms = np.concatenate([gaps, -gaps]) - values["gamma_l"] * prime
    values["tau_l"] = least_tau(forms, ball) / scale**2
    return X, {name: float(values[name]) for name in ("gamma_g1", "gamma_g2", "gamma_l", "tau_g", "tau_l")}


def _network(genes: Genes, limits: _Limits, negative: bool) -> tuple[Array, int]:
    """A W that may have negative eigenvalues, moved toward J as far as the premises ask, and its Chebyshev rounds."""
    agents = len(genes["edges"])
    edges = np.triu(1.02 - np.abs(genes["edges"]), 1)
    laplacian = np.diag((edges + edges.T).sum(axis=1)) - edges - edges.T
    W = np.eye(agents) - (0.5 + 0.48 * genes["weight"]) * laplacian / (laplacian.max() or 1)
    own = mixing(W)
    share = min([1.0, *(limits.most(name, math.inf) / own[name] for name in ("rho", "omega") if own[name] > 0)])
    share *= 1 - max(genes["rho"], 0)
    # A deviation this small would be mostly rounding once it is added to J.
    W = 1 / agents + (share if share * own["rho"] > 1e-8 else 0) * (W - 1 / agents)
    limits.values.update(mixing(W))
    if negative and genes["gossip"] and limits.values["rho"] > 0.01:
        rounds = _count(genes["gossip"], 3)
        faster = mixing(network_of(W, rounds).W)
        if faster["rho"] > 1e-8 and limits.admit(**faster):
            limits.values.update(faster)
            return np.asarray(W), rounds
    return np.asarray(W), 0
