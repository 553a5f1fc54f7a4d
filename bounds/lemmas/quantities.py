"""The symbols that lemmas use beside the constants, each with the way to measure it on an instance.

Inner products and squared norms are averaged over the agents, D = Σ − Ĥᵢ on row i, and a prime marks the next point.
A quantity has one value for each pair of points, on its last axis. A few have one for each agent too.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import sympy

from bounds.lemmas.instance import QUANTITIES, Errors, Instance
from solvers.problem import Array

NOTATION: dict[str, str] = {}
"""Each one's LaTeX."""


def _quantity(name: str, notation: str, measure: Callable[[Instance], Any]) -> sympy.Symbol:
    QUANTITIES[name], NOTATION[name] = measure, notation
    return sympy.Symbol(name, real=True)


def _pair(name: str, notation: str, measure: Callable[[Instance, Errors], Any]) -> tuple[sympy.Symbol, ...]:
    """A quantity at this point and at the next. `@` in the notation is the place of the prime."""
    return (
        _quantity(name, notation.replace("@", ""), lambda s: measure(s, s.now)),
        _quantity(f"{name}_next", notation.replace("@", "'"), lambda s: measure(s, s.next)),
    )


def inner(a: Array, b: Array) -> Array:
    """meanᵢ aᵢᵀbᵢ."""
    return np.asarray((a * b).sum(axis=(-2, -1)) / a.shape[-2])


def _form(operator: Callable[[Array], Array], a: Array) -> Array:
    return inner(operator(a), a)


def _square(a: Array) -> Array:
    return inner(a, a)


def _gap(s: Instance, a: Array, b: Array) -> Array:
    return inner(s.sigma(a) - s.hessian(a), b)


def _mix(s: Instance, a: Array) -> Array:
    return s.deviation @ a + a.mean(axis=-2, keepdims=True)


def _slope(s: Instance, function: Callable[[Array], Array]) -> Array:
    """The derivative at e along e'. A central difference is exact for a quadratic, so it can be of any length."""
    here, along = s.now.each, s.next.each
    # As long as e where that is possible, so that neither is lost to rounding beside the other.
    length = np.sqrt((_square(here) + _square(along)) / np.where(_square(along) > 0, _square(along), 1))
    length = np.where(length > 0, length, 1)
    reach = length[:, None, None] * along
    return (function(here + reach) - function(here - reach)) / (2 * length)


def _mixed_loss(s: Instance, e: Array) -> Array:
    mixed = _mix(s, e)
    return inner(s.hessian(mixed) / 2 + s.gradients, mixed)


def _split(s: Instance) -> tuple[Array, Array]:
    """The kept part of θ*, and each e' off its support, or off its row and column spaces."""
    kept, errors = int(s["kept"]), s.next.each
    if s.ball.entrywise:
        inside = np.isin(np.arange(len(s.theta_star)), np.argsort(-np.abs(s.theta_star), kind="stable")[:kept])
        return s.theta_star * inside, errors * ~inside
    left, values, right = np.linalg.svd(s.ball.matrices(s.theta_star))
    columns, rows = left[:, kept:] @ left[:, kept:].T, right[kept:].T @ right[kept:]
    outside = columns @ errors.reshape(*errors.shape[:2], len(left), len(right)) @ rows
    return ((left[:, :kept] * values[:kept]) @ right[:kept]).ravel(), outside.reshape(errors.shape)


def _start_error(s: Instance) -> Array:
    return _square((s.points[0] if s.start is None else s.start) - s.theta_star)


epsilon = sympy.Symbol("epsilon", positive=True)
"""The free weight of Young's inequality, in Lemma 7 and (29)."""
kept = sympy.Symbol("kept", positive=True)
"""k, which is Ψ² unless the norm is rescaled."""

t = _quantity("iteration", r"(t+1)", lambda s: s.elapsed + np.arange(1, len(s.points)))
start_error = _quantity("start_error", r"r_0^2", _start_error)
error, error_next = _pair("error", r"{r@}^2", lambda s, e: _square(e.each))
error_prime, error_prime_next = _pair(
    "error_prime", r"\lVert e@\rVert^2_{\Sigma'}", lambda s, e: _form(s.sigma_prime, e.each)
)
x, x_next = _pair("mean", r"\lVert \bar e@\rVert^2", lambda s, e: _square(e.mean))
y, y_next = _pair("spread", r"\lVert p@\rVert^2", lambda s, e: _square(e.spread))
x_prime, x_prime_next = _pair(
    "mean_prime", r"\lVert \bar e@\rVert^2_{\Sigma'}", lambda s, e: _form(s.sigma_prime, e.mean)
)
x_hessian, x_hessian_next = _pair(
    "mean_hessian", r"\lVert \bar e@\rVert^2_{\hat H}", lambda s, e: _form(s.hessian, e.mean)
)
x_sigma = _quantity("mean_sigma", r"\lVert \bar e\rVert^2_\Sigma", lambda s: _form(s.sigma, s.now.mean))
y_sigma_next = _quantity("spread_sigma_next", r"\lVert p'\rVert^2_\Sigma", lambda s: _form(s.sigma, s.next.spread))
R_mean, R_mean_next = _pair("mean_norm", r"R(\bar e@)", lambda s, e: s.norm(e.mean[:, 0]))
R2, R2_next = _pair("norm_squared", r"\mathrm{mean}\,R(e_i@)^2", lambda s, e: np.mean(s.norm(e.each) ** 2, axis=1))

u = _quantity("mixed", r"\lVert u\rVert^2", lambda s: _square(s.now.mixed))
u_sigma, u_sigma_next = _pair("mixed_sigma", r"\lVert u@\rVert^2_\Sigma", lambda s, e: _form(s.sigma, e.mixed))
move = _quantity("move", r"\lVert u - u'\rVert^2", lambda s: _square(s.now.mixed - s.next.mixed))
move_sigma = _quantity(
    "move_sigma", r"\lVert u - u'\rVert^2_\Sigma", lambda s: _form(s.sigma, s.now.mixed - s.next.mixed)
)
move_prime = _quantity(
    "move_prime", r"\lVert \bar e - \bar e'\rVert^2_{\Sigma'}", lambda s: _form(s.sigma_prime, s.now.mean - s.next.mean)
)
penalty = _quantity("penalty", r"\lVert e'\rVert^2_{I-W^2}", lambda s: _square(s.next.spread) - _square(s.next.leak))
penalty_W = _quantity(
    "penalty_W", r"\lVert e'\rVert^2_{I-W}", lambda s: inner(s.next.spread, s.next.spread - s.next.leak)
)

D_mixed = _quantity("gap_mixed", r"\langle Du, u'\rangle", lambda s: _gap(s, s.now.mixed, s.next.mixed))
D_means = _quantity("gap_means", r"\langle D\bar e, \bar e'\rangle", lambda s: _gap(s, s.now.mean, s.next.mean))
D_mean_leak = _quantity("gap_mean_leak", r"\langle D\bar e, Ae'\rangle", lambda s: _gap(s, s.now.mean, s.next.leak))
D_leak_mean = _quantity("gap_leak_mean", r"\langle DAe, \bar e'\rangle", lambda s: _gap(s, s.now.leak, s.next.mean))
D_leaks = _quantity("gap_leaks", r"\langle DAe, Ae'\rangle", lambda s: _gap(s, s.now.leak, s.next.leak))
D_mean_spread = _quantity(
    "gap_mean_spread", r"\langle D\bar e, p'\rangle", lambda s: _gap(s, s.now.mean, s.next.spread)
)
D_spreads = _quantity("gap_spreads", r"\langle Dp, p'\rangle", lambda s: _gap(s, s.now.spread, s.next.spread))

means = _quantity("means", r"\langle \bar e, \bar e'\rangle", lambda s: inner(s.now.mean, s.next.mean))
spreads = _quantity("spreads_mixed", r"\langle Wp, p'\rangle", lambda s: inner(s.now.leak, s.next.spread))
H_means = _quantity(
    "hessian_means", r"\langle H\bar e, \bar e'\rangle", lambda s: inner(s.hessian(s.now.mean), s.next.mean)
)
H_rest = _quantity(
    "hessian_rest",
    r"(\langle H\bar e, p'\rangle + \langle Hp, e'\rangle)",
    lambda s: inner(s.hessian(s.now.mean), s.next.spread) + inner(s.hessian(s.now.spread), s.next.each),
)

g_mixed = _quantity("noise_mixed", r"\langle g, u'\rangle", lambda s: inner(s.gradients, s.next.mixed))
g_mean = _quantity("noise_mean", r"\langle g, \bar e'\rangle", lambda s: inner(s.gradients, s.next.mean))
g_leak = _quantity("noise_leak", r"\langle Ag, e'\rangle", lambda s: inner(s.gradients, s.next.leak))
g_spread = _quantity("noise_spread", r"\langle g, p'\rangle", lambda s: inner(s.gradients, s.next.spread))
h_norm = _quantity(
    "net_norm",
    r"\mathrm{mean}\,h_iR(e_i')",
    lambda s: np.mean(s.dual(s.deviation @ s.gradients) * s.norm(s.next.each), axis=1),
)
h_euclidean = _quantity(
    "net_euclidean", r"\mathrm{mean}\,\lVert (Ag)_i\rVert_2^2", lambda s: _square(s.deviation @ s.gradients)
)

agent_norm = _quantity("agent_norm", r"R(e_i')", lambda s: s.norm(s.next.each).T)
agent_length = _quantity("agent_length", r"\lVert e_i'\rVert", lambda s: np.linalg.norm(s.next.each, axis=-1).T)
agent_noise = _quantity(
    "agent_noise", r"\lvert g_i^\top e_i'\rvert", lambda s: np.abs((s.gradients * s.next.each).sum(axis=-1)).T
)
agent_dual = _quantity("agent_dual", r"R^*(g_i)", lambda s: s.dual(s.gradients)[:, None])
kept_norm = _quantity("kept_norm", r"R(\theta^*_k)", lambda s: s.norm(_split(s)[0]))
outside_norm = _quantity("outside_norm", r"R(e_{i\perp}')", lambda s: s.norm(_split(s)[1]).T)
joined_norm = _quantity("joined_norm", r"R(\theta^*_k + e_{i\perp}')", lambda s: s.norm(np.add(*_split(s))).T)

loss_slope = _quantity(
    "loss_slope", r"\partial_{e'} \mathrm{mean}\,L_i((W\Theta)_i)", lambda s: _slope(s, lambda e: _mixed_loss(s, e))
)
penalty_slope = _quantity(
    "penalty_slope",
    r"\partial_{e'} \lVert\Theta\rVert^2_{I-W^2}",
    lambda s: _slope(s, lambda e: _square(e) - _square(_mix(s, e))),
)
errors = _quantity("errors", r"\langle e, e'\rangle", lambda s: inner(s.now.each, s.next.each))
update = _quantity(
    "update",
    r"\langle W(u - \alpha(Hu + g)), e'\rangle",
    lambda s: inner(_mix(s, s.now.mixed - s["step"] * (s.hessian(s.now.mixed) + s.gradients)), s.next.each),
)


def _both(name: str, notation: str, measure: Callable[[Instance, Errors], Any]) -> tuple[sympy.Symbol, ...]:
    """A quantity of s = e + e' and of d = e − e'. `@` in the notation is the place of that letter."""
    return (
        _quantity(f"sum_{name}", notation.replace("@", "s"), lambda s: measure(s, s.combined(1))),
        _quantity(f"difference_{name}", notation.replace("@", "d"), lambda s: measure(s, s.combined(-1))),
    )


sum_mean, difference_mean = _both("mean", r"\lVert \bar @\rVert^2", lambda s, v: _square(v.mean))
sum_spread, difference_spread = _both("spread", r"\lVert \tilde @\rVert^2", lambda s, v: _square(v.spread))
sum_norm, difference_norm = _both("norm", r"\mathrm{mean}\,R(@_i)^2", lambda s, v: np.mean(s.norm(v.each) ** 2, axis=1))
sum_dgd2, difference_dgd2 = _both(
    "dgd2",
    r"\langle @, W(I - \alpha H)W@\rangle",
    lambda s, v: _square(v.mixed) - s["step"] * _form(s.hessian, v.mixed),
)
sum_cta, difference_cta = _both(
    "cta",
    r"\langle @, (W - \alpha H)@\rangle",
    lambda s, v: inner(v.each, v.mixed) - s["step"] * _form(s.hessian, v.each),
)
