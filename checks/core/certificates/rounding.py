"""Any traced program, simulated with a bound on the rounding of each iteration."""

import math
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from solvers import Problem, needs
from solvers.problem import EPSILON, Array, BoxedNuclearBall
from solvers.program import Program, Sum

NEEDS = (
    needs.FIXED_NETWORK,
    needs.QUADRATIC,
    needs.DENSE,
    needs.KNOWN_NORM,
    needs.Need(
        "a projection whose rounding is known",
        lambda problem, _: not isinstance(problem.regularizer, BoxedNuclearBall),
        lambda *_: "that on ball and box is iterative",
    ),
    needs.TRACED,
)


class Iteration(NamedTuple):
    """One computed iteration, from `state` to `following`. Each is the stacks, θ first.

    `ahead` is what was projected. `rounding` bounds its error and that of `following`, here and in each earlier one.
    """

    time: int
    state: Array
    ahead: Array
    following: Array
    rounding: float


def simulate(problem: Problem, program: Program, step: float, spare: float = 1) -> Iterator[Iteration]:
    """Iterations 0, 1, …, with the usual worst-case bounds for sums and products, taken `spare` times."""
    program, W, (agents, dim) = program.at(step), problem.network.W, problem.theta0.shape
    lengths = np.sqrt([np.einsum("ij,ij->j", X, X) for X, _ in problem.shards])
    sizes, rows = np.linalg.norm(lengths, axis=1), np.diff(problem.offsets)
    responses = np.array([np.linalg.norm(y) for _, y in problem.shards])
    # This covers the sums, and the distance of W from that of exact rounds, which expands nothing.
    mixing = (agents + 1) * EPSILON * float(np.abs(W).sum(axis=1).max()) + problem.network.rounding
    projection, across = 2 * (dim + 4) * math.sqrt(dim) * EPSILON, math.sqrt(agents) * problem.ball.radius

    def total(terms: Sum) -> tuple[Array, float]:
        value, error = np.zeros((agents, dim)), 0.0
        for register, factor in terms:
            stack, own = registers[register]
            value += factor * stack
            error += abs(factor) * (own + (len(terms) + 1) * EPSILON * _norm(stack))
        return value, error

    def call(op: str, stack: Array, error: float) -> tuple[Array, float]:
        if op == "project":
            return problem.regularizer.prox(stack, step), error + projection * (_norm(stack) + across)
        if op == "gradient":
            terms = rows + np.count_nonzero(stack.any(axis=0)) + 4
            own = EPSILON * _norm(terms * sizes * ((lengths * np.abs(stack)).sum(axis=1) + responses))
            return problem.gradients(stack), problem.weight * (float(sizes.max()) ** 2 * error + own)
        mixed = W @ stack if op == "mix" else np.broadcast_to(stack.mean(axis=0), stack.shape)
        return mixed, error + mixing * (_norm(stack) + error)

    state, rounding = np.zeros((program.stacks, agents, dim)), 0.0
    state[0] = ahead = problem.theta0
    for time in count():
        registers = [(stack, 0.0) for stack in state]
        for op, argument in program.calls:
            stack, error = total(argument)
            ahead = stack if op == "project" else ahead
            registers.append(call(op, stack, error))
        stacks, errors = zip(*map(total, program.outputs), strict=True)
        rounding = float(np.maximum(rounding, spare * math.hypot(*errors)))
        yield (now := Iteration(time, state, ahead, np.array(stacks), rounding))
        state = now.following


def curvature_bound(problem: Problem) -> float:
    """A bound on every agent's ‖Ĥᵢ‖₂."""
    grams = ((X @ X.T if len(X) < X.shape[1] else X.T @ X, sum(X.shape)) for X, _ in problem.shards)
    bounds = [np.linalg.eigvalsh(gram)[-1] + 32 * terms * EPSILON * gram.trace() for gram, terms in grams]
    return problem.weight * float(np.max(bounds))


def _norm(values: Array) -> float:
    return math.sqrt(np.vdot(values, values))
