"""The proof of both theorems with weak premises, step by step. Only `Parts` differs between the two."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from sympy import Expr, Integer, S, sqrt

from bounds import relaxed as r
from bounds.formula import ON_BOUNDARY
from bounds.lemmas import quantities as q
from bounds.lemmas.general import FEASIBLE
from bounds.lemmas.instance import Instance
from bounds.lemmas.lemma import Lemma, Proof, proof_step
from bounds.prediction import exact
from bounds.symbols import alpha, misfit, psi2


def chosen(theorem: r.Relaxed, instance: Instance) -> Mapping[str, float]:
    """The theorem's symbols on a case, at the parameters that a check would choose."""
    noises = theorem.noises(instance.gradients, instance.deviation, instance.theta_star, instance.ball)
    found = theorem.tuned(exact(**instance.constants, **noises)).values
    return {name: constant.value for name, constant in found.items()}


def drawn(theorem: r.Relaxed, instance: Instance) -> Mapping[str, float]:
    """The same at parameters that are as free as the case's weight, which also picks the way to bound each noise."""
    noises = theorem.noises(instance.gradients, instance.deviation, instance.theta_star, instance.ball)
    weight, (option,) = instance["epsilon"], theorem.options(exact(**instance.constants, **noises))
    way = int(1000 * weight) % 4
    values = {name: constant.value for name, constant in option.items()}
    values |= {"epsilon": min(weight, 1.0), "delta": weight, "by_gap": way // 2}
    values["kappa"] = weight / 100 if way % 2 or "net_gradient" not in theorem.inputs else 0.0
    return {name: float(value) for name, value in theorem.evaluated(values).items()}


def _proof(theorem: r.Relaxed, parts: r.Parts, forms: tuple[Expr, Expr], network_noise: Expr) -> Proof:
    def step(name: str, title: str, left: Expr, right: Expr, *rest: object) -> Lemma:
        make: Callable[..., Lemma] = proof_step
        return make(f"{theorem.name}-{name}", title, left, right, *rest, derive=partial(drawn, theorem))

    def noise(added: tuple[Expr, ...]) -> Expr:
        return 2 * sqrt(psi2) * added[0] * sqrt(q.error_next) + 2 * misfit * added[1] + added[2]

    errors, slack = q.error + q.error_next, 1 - r.rate
    sums = parts.sums[0] * q.sum_mean + parts.sums[1] * q.sum_spread
    differences = parts.differences[0] * q.difference_mean + parts.differences[1] * q.difference_spread
    on_sum, on_difference = parts.sums[2] * q.sum_norm, parts.differences[2] * q.difference_norm
    projected = (forms[0] - forms[1]) / 4 - alpha * (q.g_mean + network_noise)
    cone = r.tau * (2 * r.CONE * psi2 * errors + 32 * misfit**2)
    collected = sums + differences + 4 * r.kappa * q.y_next
    network = alpha * noise(parts.network) + r.kappa * q.y_next
    cross = 4 * alpha * sqrt(psi2) * r.n2 * sqrt(q.error_next)
    young = slack * q.error_next + 4 * alpha**2 * psi2 * r.n2**2 / slack
    steps = (
        (step("projection", "The projection", q.error_next, projected, (ON_BOUNDARY,), theorem.method), Integer(2)),
        (step("sum", "Restricted strong convexity, on the sum", forms[0], sums + alpha * on_sum), S.Half),
        (step("difference", "Smoothness, on the difference", -forms[1], differences + alpha * on_difference), S.Half),
        (step("cone", "From R to the Euclidean norm", on_sum + on_difference, cone, FEASIBLE), alpha / 2),
        (step("collect", "The largest factor serves all", collected, 2 * r.rate0 * errors), S.Half),
        (step("noise", "The statistical noise", -q.g_mean, noise(r.STATISTICAL), FEASIBLE), 2 * alpha),
        (step("network", "The network's noise", -alpha * network_noise, network, FEASIBLE), Integer(2)),
        (step("young", "Noise: Young", cross, young, (r.CONTRACTION,)), Integer(1)),
    )
    recursion = r.rate * q.error + slack * r.FLOOR
    one_step = step("recursion", "One step", q.error_next, recursion, theorem.premises, theorem.method)
    return Proof(steps, replace(one_step, derive=partial(chosen, theorem)), r.rate, (), ())


PROOFS = {
    r.THEOREM2.name: _proof(r.THEOREM2, r.DGD2, (q.sum_dgd2, q.difference_dgd2), q.g_leak),
    r.THEOREM3.name: _proof(r.THEOREM3, r.CTA, (q.sum_cta, q.difference_cta), q.g_spread),
}


def as_lemma(theorem: r.Theorem) -> Lemma:
    """Any theorem's conclusion, with the way to choose its parameters if it has some."""
    lemma = Lemma.of(theorem)
    return replace(lemma, derive=partial(chosen, theorem)) if isinstance(theorem, r.Relaxed) else lemma
