"""Which code runs a method. The choice rests on sizes alone, never on a clock or a cache, so a run repeats exactly."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from solvers import needs
from solvers.kernels import entries
from solvers.kernels.stretch import Stretch, measured
from solvers.methods import METHODS, Method
from solvers.mixer import Mixer
from solvers.problem import Problem, spectral
from solvers.program import Operators, Program

_RULES: dict[Program | None, tuple[bool, bool, bool, bool]] = {
    METHODS["dgd2"].program: (True, True, True, False),
    METHODS["cta"].program: (False, True, False, False),
    METHODS["atc"].program: (True, False, False, False),
    METHODS["pgd"].program: (True, True, True, False),
    METHODS["tracking"].program: (True, True, True, True),
}
"""The flags of each program's `Rule`. Any other runs in NumPy."""

_COMPILED = (needs.TRACED, needs.QUADRATIC, needs.CONSTRAINED, needs.L1, needs.DENSE)

_WORTH_SECONDS = 0.1
"""A run that NumPy ends sooner than this never loads the compiler."""


def plain_operators(problem: Problem, step: float, mixer: Mixer | None = None) -> Operators:
    """The problem's own operators, in NumPy, for one run."""
    prox = problem.regularizer.prox
    return Operators(mixer or Mixer(problem.network), problem.gradients, lambda stack: prox(stack, step))


def plain_iterations(problem: Problem, method: Method) -> float:
    """The longest run that is left to NumPy."""
    if method.program not in _RULES or needs.unmet("", _COMPILED, problem, method):
        return np.inf
    agents = problem.agents
    seconds = 1e-9 * (3e4 + 3e3 * agents + 0.5 * problem.X.size + (15 + 0.05 * agents) * problem.theta0.size)
    return _WORTH_SECONDS // seconds


def stretches(
    problem: Problem, method: Method, step: float, iterations: int, mixer: Mixer | None = None
) -> Iterator[Stretch]:
    """Exactly `iterations` iterates of `method`, by the quickest path. A generator's mixes go through `mixer`."""
    program, ball = method.program, problem.ball
    if program and iterations > plain_iterations(problem, method):
        # These load Numba, which takes longer than a short run does.
        from solvers.kernels.fused import run
        from solvers.kernels.steps import Steps
        from solvers.kernels.working import Rule

        rule = Rule(*_RULES[program], step * problem.weight, float(ball.radius))
        return run(problem, rule, Steps(problem.network, program.count("mix")), iterations)
    operators = plain_operators(problem, step, mixer)
    if program in _RULES and problem.penalty is None and ball.built_in and not ball.entrywise:
        operators = replace(operators, project=spectral.Projection(ball))
    if program is None:
        stacks = method.iterates(operators, problem.theta0, step)
    elif not (problem.sparse and problem.quadratic):
        stacks = program(operators, problem.theta0, step)
    elif method.scheme:
        stacks = entries.run(problem, method.scheme, step, operators.project)
    else:
        stacks = program(replace(operators, gradient=entries.Entries(problem).gradient), problem.theta0, step)
    return measured(islice(stacks, iterations), problem.theta0, problem.theta_star)
