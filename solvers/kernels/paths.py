"""Which code runs a method. The choice rests on sizes alone, never on a clock or a cache, so a run repeats exactly."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from solvers import needs
from solvers.kernels.batch import Batch, measured
from solvers.methods import Method
from solvers.mixer import Mixer
from solvers.problem import Array, Problem, spectral
from solvers.problem.losses import Logistic, Squared
from solvers.program import Operators

_KNOWN_LOSS = needs.Need(
    "the squared or the logistic loss",
    lambda problem, _: problem.built_in and type(problem.datafit) in (Squared, Logistic),
    needs.QUADRATIC.instead,
)

COMPILED_LOOP = (needs.TRACED, _KNOWN_LOSS, needs.L1, needs.DENSE)
WARM_PROJECTION = (needs.TRACED, needs.CONSTRAINED, needs.KNOWN_NORM)
ENTRY_GRADIENT = (needs.TRACED, _KNOWN_LOSS)
"""What each kernel needs. Without it, the problem's own operator runs."""

_WORTH_SECONDS = 0.1
"""A run that NumPy ends sooner than this never loads the compiler."""


def plain_operators(problem: Problem, step: float, mixer: Mixer | None = None) -> Operators:
    """The problem's own operators, in NumPy, for one run."""
    prox = problem.regularizer.prox
    return Operators(mixer or Mixer(problem.network), problem.gradients, lambda stack: prox(stack, step))


def plain_seconds(problem: Problem) -> float:
    """About what an iteration takes in NumPy."""
    agents = problem.agents
    return float(1e-9 * (3e4 + 3e3 * agents + 0.5 * problem.X.size + (15 + 0.05 * agents) * problem.theta0.size))


def plain_iterations(problem: Problem, method: Method) -> float:
    """The longest run that is left to NumPy. It is infinite where the compiled loop cannot serve."""
    return np.inf if needs.unmet("", COMPILED_LOOP, problem, method) else _WORTH_SECONDS // plain_seconds(problem)


def batches(
    problem: Problem, method: Method, step: float, iterations: int, mixer: Mixer | None = None, *, eager: bool = False
) -> Iterator[Batch]:
    """Exactly `iterations` iterates of `method`, by the quickest path. A generator's mixes go through `mixer`.

    An `eager` run takes the compiled loop however short it is, as suits one of many runs.
    """
    short = plain_iterations(problem, method)
    if iterations > short or (eager and short < np.inf):
        from solvers.kernels.screening import run  # This loads Numba, which takes longer than a short run does.

        return run(problem, method, step, iterations)
    operators, program = plain_operators(problem, step, mixer), method.program
    # The warm projection starts from its last call, so it serves one call in an iteration.
    once = program is not None and program.count("project") == 1
    if once and problem.norm_name == "nuclear" and not needs.unmet("", WARM_PROJECTION, problem, method):
        operators = replace(operators, project=spectral.Projection(problem.ball))
    if problem.sparse and not needs.unmet("", ENTRY_GRADIENT, problem, method):
        operators = replace(operators, gradient=_entry_gradient(problem))
    stacks = (program or method.iterates)(operators, problem.theta0, step)
    return measured(islice(stacks, iterations), problem.theta0, problem.theta_star)


def _entry_gradient(problem: Problem) -> Callable[[Array], Array]:
    """In matrix completion each row of X holds one entry, so a gradient reads only N entries of the stack."""
    owners, x = np.repeat(np.arange(problem.agents), np.diff(problem.offsets)), np.asarray(problem.X.data)
    places = owners * problem.dim + problem.X.indices  # type: ignore[attr-defined]

    def gradient(stack: Array) -> Array:
        terms = problem.weight * problem.datafit.derivative(x * stack.take(places), problem.y) * x
        return np.asarray(np.bincount(places, terms, stack.size), float).reshape(stack.shape)

    return gradient
