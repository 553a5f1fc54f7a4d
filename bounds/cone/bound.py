"""The cone bound as a call and as a `Bound`: from the data, the mixing steps, the step and θ*. It never sees a run."""

from dataclasses import dataclass, replace
from typing import ClassVar

from bounds.cone.contraction import Contraction
from bounds.cone.prediction import NAME, TITLE, ConeBound
from solvers.methods import Method, Scheme, as_method
from solvers.needs import CONSTRAINED, KNOWN_NORM, QUADRATIC, Need, scheme, unmet
from solvers.problem import InputError, Problem
from solvers.problem.arrays import bounded_step, count

CONE_DIM = 20_000
"""The largest d at which the bound is computed by default. Its cost is that of XᵀX, so it grows as N·d²."""


@dataclass(frozen=True)
class Cone:
    """The cone bound as a `Bound`, computed up to d = `dim`. It needs nothing of W's signs, and no fixed W."""

    dim: int = CONE_DIM
    name: ClassVar[str] = NAME
    title: ClassVar[str] = TITLE
    needs: ClassVar[tuple[Need, ...]] = (QUADRATIC, CONSTRAINED, KNOWN_NORM, scheme(*Scheme))

    def refuses(self, problem: Problem, method: Method) -> str | None:
        """The first of its `needs` that is not met, or None."""
        return unmet("the cone bound", self.needs, problem, as_method(method))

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
    """How fast the error falls, and to what level, from how an iteration acts on the feasible directions at θ*.

    Parameters
    ----------
    problem
        Least squares on the ℓ1 or the nuclear ball.
    method
        "dgd2", "cta" or "atc", or a method with the same program.
    step
        The step size.
    cone_dim
        Above this d the bound is skipped, at no cost.
    iterations
        On a network that changes, the length of the path that the bound covers.

    Examples
    --------
    >>> import checks
    >>> cone_bound(checks.load_problem(rounds=10), step=0.5).applies
    True
    """
    method, step = as_method(method), bounded_step(step)
    problem.require_unchanged()
    if (reason := Cone().refuses(problem, method)) or not method.scheme:
        raise InputError(reason)
    contraction, network = Contraction(problem, method.scheme, step), problem.network
    if skipped := contraction.skipped(count("cone_dim", cone_dim, least=0)):
        return skipped
    if iterations is not None:
        network = network.lasting(method.scheme.mixes * count("iterations", iterations, least=0))
    return contraction.along(network)


def _advice(bound: ConeBound) -> list[str]:
    _, start, below_one = bound.premises
    q, lower = bound.terms["q"], bound.terms["q_lower"]
    advice = ["The start is outside the ball."] if start.status == "refuted" else []
    if below_one.status == "refuted":
        return [*advice, f"A witness shows that q is at least {lower:.4g}. Use a smaller --step."]
    if bound.skipped:
        return [*advice, f"It was not computed: {bound.skipped}"]
    if below_one.status == "undecided":
        remedy = f"Use --rounds {bound.rounds}." if bound.rounds else "Use more --rounds."
        remedy = remedy if bound.rounds_help else "No larger number of rounds was found to mend it."
        advice.append(f"It needs q < 1, and q is known only to lie between {_short(lower)} and {_short(q)}. {remedy}")
    return advice


def _short(q: float) -> str:
    return f"{q:.4g}" if abs(q - 1) > 1e-3 else f"1 {'−' if q < 1 else '+'} {abs(q - 1):.2g}"
