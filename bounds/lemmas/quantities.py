"""The symbols that lemmas use beside the constants, each with the way to measure it on an instance.

Inner products and squared norms are averaged over the agents, D = Σ − Ĥᵢ on row i, and a prime marks the next point.
A quantity has one value for each pair of points, on its last axis. A few have one for each agent too.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy

from solvers.problem import Array, NuclearBall

if TYPE_CHECKING:
    from bounds.lemmas.instance import Errors, Instance


@dataclass(frozen=True)
class Quantity:
    """A symbol's notation, and its value on an instance."""

    notation: str
    measure: Callable[["Instance"], Any]


QUANTITIES: dict[str, Quantity] = {}


def _quantity(name: str, notation: str, measure: Callable[["Instance"], Any]) -> sympy.Symbol:
    QUANTITIES[name] = Quantity(notation, measure)
    return sympy.Symbol(name, real=True)


def _pair(name: str, notation: str, measure: Callable[["Instance", "Errors"], Any]) -> tuple[sympy.Symbol, ...]:
    """A quantity at this point and at the next. `{}` in the notation is the place of the prime."""
    return (
        _quantity(name, notation.format(""), lambda s: measure(s, s.now)),
        _quantity(f"{name}_next", notation.format("'"), lambda s: measure(s, s.next)),
    )


def inner(a: Array, b: Array) -> Array:
    """meanᵢ aᵢᵀbᵢ."""
    return np.asarray((a * b).sum(axis=(-2, -1)) / a.shape[-2])


def _form(operator: Callable[[Array], Array], a: Array) -> Array:
    return inner(operator(a), a)


def _square(a: Array) -> Array:
    return inner(a, a)


def _gap(s: "Instance", a: Array, b: Array) -> Array:
    return inner(s.sigma(a) - s.hessian(a), b)


def _mix(s: "Instance", a: Array) -> Array:
    return s.deviation @ a + a.mean(axis=-2, keepdims=True)


def _slope(s: "Instance", function: Callable[[Array], Array]) -> Array:
    """The derivative at e along e'. A central difference is exact for a quadratic, so it can be of any length."""
    here, along = s.now.each, s.next.each
    # As long as e where that is possible, so that neither is lost to rounding beside the other.
    length = np.sqrt((_square(here) + _square(along)) / np.where(_square(along) > 0, _square(along), 1))
    length = np.where(length > 0, length, 1)
    reach = length[:, None, None] * along
    return (function(here + reach) - function(here - reach)) / (2 * length)


def _mixed_loss(s: "Instance", e: Array) -> Array:
    mixed = _mix(s, e)
    return inner(s.hessian(mixed) / 2 + s.gradients, mixed)


def _split(s: "Instance") -> tuple[Array, Array]:
    """The kept part of θ*, and each e' off its support, or off its row and column spaces."""
    kept, errors = int(s["kept"]), s.next.each
    if not isinstance(s.ball, NuclearBall):
        inside = np.isin(np.arange(len(s.theta_star)), np.argsort(-np.abs(s.theta_star))[:kept])
        return s.theta_star * inside, errors * ~inside
    side = math.isqrt(len(s.theta_star))
    left, values, right = np.linalg.svd(s.theta_star.reshape(side, side))
    columns, rows = left[:, kept:] @ left[:, kept:].T, right[kept:].T @ right[kept:]
    outside = columns @ errors.reshape(*errors.shape[:2], side, side) @ rows
    return ((left[:, :kept] * values[:kept]) @ right[:kept]).ravel(), outside.reshape(errors.shape)


def _start_error(s: "Instance") -> Array:
    return _square((s.points[0] if s.start is None else s.start) - s.theta_star)


epsilon = sympy.Symbol("epsilon", positive=True)
"""The free weight of Young's inequality, in Lemma 7 and (29)."""
kept = sympy.Symbol("kept", positive=True)
"""k, which is Ψ² unless the norm is rescaled."""

t = _quantity("iteration", "t + 1", lambda s: s.elapsed + np.arange(1, len(s.points)))
start_error = _quantity("start_error", "r₀²", _start_error)
error, error_next = _pair("error", "r{}²", lambda s, e: _square(e.each))
error_prime, error_prime_next = _pair("error_prime", "‖e{}‖²_Σ'", lambda s, e: _form(s.sigma_prime, e.each))
x, x_next = _pair("mean", "‖ē{}‖²", lambda s, e: _square(e.mean))
y, y_next = _pair("spread", "‖p{}‖²", lambda s, e: _square(e.spread))
x_prime, x_prime_next = _pair("mean_prime", "‖ē{}‖²_Σ'", lambda s, e: _form(s.sigma_prime, e.mean))
x_hessian, x_hessian_next = _pair("mean_hessian", "‖ē{}‖²_Ĥ", lambda s, e: _form(s.hessian, e.mean))
x_sigma = _quantity("mean_sigma", "‖ē‖²_Σ", lambda s: _form(s.sigma, s.now.mean))
y_sigma_next = _quantity("spread_sigma_next", "‖p'‖²_Σ", lambda s: _form(s.sigma, s.next.spread))
R_mean, R_mean_next = _pair("mean_norm", "R(ē{})", lambda s, e: s.norm(e.mean[:, 0]))
R2, R2_next = _pair("norm_squared", "mean R(eᵢ{})²", lambda s, e: np.mean(s.norm(e.each) ** 2, axis=1))

u = _quantity("mixed", "‖u‖²", lambda s: _square(s.now.mixed))
u_sigma, u_sigma_next = _pair("mixed_sigma", "‖u{}‖²_Σ", lambda s, e: _form(s.sigma, e.mixed))
move = _quantity("move", "‖u − u'‖²", lambda s: _square(s.now.mixed - s.next.mixed))
move_sigma = _quantity("move_sigma", "‖u − u'‖²_Σ", lambda s: _form(s.sigma, s.now.mixed - s.next.mixed))
move_prime = _quantity("move_prime", "‖ē − ē'‖²_Σ'", lambda s: _form(s.sigma_prime, s.now.mean - s.next.mean))
penalty = _quantity("penalty", "‖e'‖²_{I−W²}", lambda s: _square(s.next.spread) - _square(s.next.leak))
penalty_W = _quantity("penalty_W", "‖e'‖²_{I−W}", lambda s: inner(s.next.spread, s.next.spread - s.next.leak))

D_mixed = _quantity("gap_mixed", "⟨Du, u'⟩", lambda s: _gap(s, s.now.mixed, s.next.mixed))
D_means = _quantity("gap_means", "⟨Dē, ē'⟩", lambda s: _gap(s, s.now.mean, s.next.mean))
D_mean_leak = _quantity("gap_mean_leak", "⟨Dē, Ae'⟩", lambda s: _gap(s, s.now.mean, s.next.leak))
D_leak_mean = _quantity("gap_leak_mean", "⟨DAe, ē'⟩", lambda s: _gap(s, s.now.leak, s.next.mean))
D_leaks = _quantity("gap_leaks", "⟨DAe, Ae'⟩", lambda s: _gap(s, s.now.leak, s.next.leak))
D_mean_spread = _quantity("gap_mean_spread", "⟨Dē, p'⟩", lambda s: _gap(s, s.now.mean, s.next.spread))
D_spreads = _quantity("gap_spreads", "⟨Dp, p'⟩", lambda s: _gap(s, s.now.spread, s.next.spread))

means = _quantity("means", "⟨ē, ē'⟩", lambda s: inner(s.now.mean, s.next.mean))
spreads = _quantity("spreads_mixed", "⟨Wp, p'⟩", lambda s: inner(s.now.leak, s.next.spread))
H_means = _quantity("hessian_means", "⟨Hē, ē'⟩", lambda s: inner(s.hessian(s.now.mean), s.next.mean))
H_rest = _quantity(
    "hessian_rest",
    "⟨Hē, p'⟩ + ⟨Hp, e'⟩",
    lambda s: inner(s.hessian(s.now.mean), s.next.spread) + inner(s.hessian(s.now.spread), s.next.each),
)

g_mixed = _quantity("noise_mixed", "⟨g, u'⟩", lambda s: inner(s.gradients, s.next.mixed))
g_mean = _quantity("noise_mean", "⟨g, ē'⟩", lambda s: inner(s.gradients, s.next.mean))
g_spread = _quantity("noise_spread", "⟨g, p'⟩", lambda s: inner(s.gradients, s.next.spread))
h_norm = _quantity(
    "net_norm", "mean hᵢR(eᵢ')", lambda s: np.mean(s.dual(s.deviation @ s.gradients) * s.norm(s.next.each), axis=1)
)
h_euclidean = _quantity("net_euclidean", "mean ‖(Ag)ᵢ‖₂²", lambda s: _square(s.deviation @ s.gradients))

agent_norm = _quantity("agent_norm", "R(eᵢ')", lambda s: s.norm(s.next.each).T)
agent_length = _quantity("agent_length", "‖eᵢ'‖", lambda s: np.linalg.norm(s.next.each, axis=-1).T)
agent_noise = _quantity("agent_noise", "|gᵢᵀeᵢ'|", lambda s: np.abs((s.gradients * s.next.each).sum(axis=-1)).T)
agent_dual = _quantity("agent_dual", "R*(gᵢ)", lambda s: s.dual(s.gradients)[:, None])
kept_norm = _quantity("kept_norm", "R(θ*ₖ)", lambda s: s.norm(_split(s)[0]))
outside_norm = _quantity("outside_norm", "R(eᵢ'⊥)", lambda s: s.norm(_split(s)[1]).T)
joined_norm = _quantity("joined_norm", "R(θ*ₖ + eᵢ'⊥)", lambda s: s.norm(np.add(*_split(s))).T)

loss_slope = _quantity("loss_slope", "∂ mean Lᵢ((WΘ)ᵢ) along e'", lambda s: _slope(s, lambda e: _mixed_loss(s, e)))
penalty_slope = _quantity(
    "penalty_slope", "∂ ‖Θ‖²_{I−W²} along e'", lambda s: _slope(s, lambda e: _square(e) - _square(_mix(s, e)))
)
errors = _quantity("errors", "⟨e, e'⟩", lambda s: inner(s.now.each, s.next.each))
update = _quantity(
    "update",
    "⟨W(u − α(Hu + g)), e'⟩",
    lambda s: inner(_mix(s, s.now.mixed - s["step"] * (s.hessian(s.now.mixed) + s.gradients)), s.next.each),
)
