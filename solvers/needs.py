"""Requirements as data. A bound or a kernel lists what it needs, and `unmet` gives the reason for a mismatch."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from solvers.methods import Method, Scheme
from solvers.problem import InputError, Problem


@dataclass(frozen=True)
class Need:
    """`what` is needed, and `met` tests for it. `instead` says what a case that fails has."""

    what: str
    met: Callable[[Problem, Method], bool] = field(compare=False)
    instead: Callable[[Problem, Method], str] = field(compare=False)


def unmet(subject: str, needs: Iterable[Need], problem: Problem, method: Method) -> str | None:
    """Why `subject` does not cover this problem and method, from the first need that fails. None if it does."""
    need = next((need for need in needs if not need.met(problem, method)), None)
    return f"{subject} needs {need.what}, and {need.instead(problem, method)}" if need else None


def require(subject: str, needs: Iterable[Need], problem: Problem, method: Method) -> None:
    """Refuse a case with an `unmet` need."""
    if reason := unmet(subject, needs, problem, method):
        raise InputError(reason)


def scheme(*schemes: Scheme) -> Need:
    """The method's program is one of these."""
    return Need(
        f"the program of {' or '.join(each.label for each in schemes)}",
        lambda _, method: method.scheme in schemes,
        lambda problem, method: f"{method.label} has another" if method.program else TRACED.instead(problem, method),
    )


TRACED = Need(
    "a method made by Method.from_map",
    lambda _, method: method.program is not None,
    lambda _, method: f"{method.label} is a generator, which can hide state",
)
QUADRATIC = Need(
    "a quadratic loss, that of least squares",
    lambda problem, _: problem.quadratic,
    lambda problem, _: f"this problem's is {type(problem.datafit if problem.built_in else problem).__name__}",
)
CONSTRAINED = Need(
    "the constrained form",
    lambda problem, _: problem.penalty is None,
    lambda *_: "this problem is in the penalized form",
)
KNOWN_NORM = Need(
    "the built-in ℓ1 or nuclear norm",
    lambda problem, _: problem.norm_name is not None,
    lambda problem, _: f"this problem has a {type(problem.regularizer).__name__}",
)
L1 = Need("the built-in ℓ1 norm", lambda problem, _: problem.norm_name == "l1", KNOWN_NORM.instead)
DENSE = Need("a dense design", lambda problem, _: not problem.sparse, lambda *_: "this one holds observed entries")
FIXED_NETWORK = Need(
    "a fixed symmetric W",
    lambda problem, _: problem.network.fixed,
    lambda problem, _: f"this network {problem.network.irregularity}",
)
NONNEGATIVE_W = Need(
    "a W with no negative entry",
    lambda problem, _: problem.network.nonnegative,
    lambda *_: "Chebyshev gossip may give it some",
)
