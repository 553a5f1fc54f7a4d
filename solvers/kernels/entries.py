"""Matrix completion, where each row of X holds one entry, so that a gradient touches only N entries of the stack."""

from collections.abc import Callable, Iterator

import numpy as np

from solvers.methods import Scheme
from solvers.problem import Array, Problem


class Entries:
    """Where each observation lies in the flattened stack."""

    def __init__(self, problem: Problem) -> None:
        owners = np.repeat(np.arange(problem.agents), np.diff(problem.offsets))
        self._places = owners * problem.dim + problem.X.indices  # type: ignore[attr-defined]
        self._x, self._y, self._weight = np.asarray(problem.X.data), problem.y, problem.weight

    def slopes(self, stack: Array) -> Array:
        """Each observation's term of the gradient."""
        return self._weight * (self._x * stack.take(self._places) - self._y) * self._x

    def add(self, terms: Array, stack: Array) -> Array:
        """Add one term for each observation to a contiguous stack, and return that."""
        np.add.at(stack.reshape(-1), self._places, terms)
        return stack

    def gradient(self, stack: Array) -> Array:
        """`Problem.gradients`."""
        return self.add(self.slopes(stack), np.zeros(stack.shape))


def run(problem: Problem, form: Scheme, step: float, project: Callable[[Array], Array]) -> Iterator[Array]:
    """The iterates of a plain DGD method, in two stacks that are used again."""
    entries, steps, theta = Entries(problem), problem.network.steps(), problem.theta0
    point, spare = np.empty(theta.shape), np.empty(theta.shape)
    while True:
        mixed = np.matmul(next(steps), theta, out=spare if form.beside else point) if form.before else theta
        slopes = entries.slopes(mixed)
        if form.beside:
            np.matmul(next(steps), mixed, out=point)
        elif not form.before:
            point[:] = theta
        entries.add(-step * slopes, point)
        theta = project(np.matmul(next(steps), point, out=spare) if form.after else point)
        yield theta
