"""The compiled loop on any traced map, against that map called on NumPy arrays."""

from dataclasses import replace

import numpy as np
import pytest

from checks import load_problem
from solvers import Method, Operators, Problem, methods, solve
from solvers.kernels import drawn, local, paths, screening, working
from solvers.kernels.lowering import lower
from solvers.problem.losses import Logistic, Squared
from solvers.problem.regularizers import L1Ball, L1Penalty
from solvers.run import iterates


@pytest.fixture(autouse=True)
def widths(monkeypatch):
    """The columns that the compiled loop held at each call. Small runs are tuned too."""
    held, attempt = [], working.WorkingSet.attempt
    monkeypatch.setattr(paths, "_WORTH_SECONDS", 0)
    monkeypatch.setattr(screening, "_REFIT_SECONDS", 0)
    monkeypatch.setattr(screening, "GATHER", 1)
    monkeypatch.setattr(working.WorkingSet, "attempt", lambda *given: held.append(given[0].width) or attempt(*given))
    return held


def heavy(ops, step, theta, velocity):
    following = methods.dgd2(ops, step, theta + 0.3 * velocity)
    return following, following - theta


def relaxed_tracking(ops, step, theta, s):
    following, s = methods.tracking(ops, step, theta, s)
    return (theta + 3 * following) / 4, s


def twice(ops, step, theta):
    return ops.project(ops.mix(methods.atc(replace(ops, project=lambda stack: stack), step, theta)))


def diffusion(ops, step, theta, s):
    v = theta - step * ops.gradient(theta) - s
    c = (v - ops.mix(v)) / 2
    return ops.project(v - c), s + c


def lookahead(ops, step, theta):
    ahead = theta - step / 20 * ops.gradient(theta)
    return ops.project(ops.mix(theta - step / 20 * ops.gradient(ahead)))


def random_map(seed):
    """Any calls on any sums, with stacks that swap, stay or vanish."""
    stacks = seed % 3 + 1

    def advance(ops, step, *state):
        rng, values = np.random.default_rng(seed), list(state)

        def total():
            picks = rng.integers(len(values), size=rng.integers(1, 4))
            return sum(float(rng.choice([1, 1, 0.5, -0.25])) * values[pick] for pick in picks)

        for op in rng.choice(["mix", "gradient", "project", "average"], rng.integers(2, 7)):
            value = getattr(ops, op)(total())
            values.append(step * value if op == "gradient" else value)
        return values[-1] + total() / 4, *(total() for _ in state[1:])

    return [
        lambda ops, step, a: advance(ops, step, a),
        lambda ops, step, a, b: advance(ops, step, a, b),
        lambda ops, step, a, b, c: advance(ops, step, a, b, c),
    ][stacks - 1]


def apart(problem, advance, step, iterations):
    method, steps = Method.from_map("map", advance), problem.network.steps()
    ops = Operators(
        lambda stack: next(steps) @ stack,
        problem.gradients,
        lambda stack: problem.regularizer.prox(stack, step),
        lambda stack: 0 * stack + stack.mean(axis=0),
    )
    state, worst = [problem.theta0, *[0 * problem.theta0] * (method.program.stacks - 1)], 0.0
    for theta in iterates(problem, method, step, iterations):
        state = advance(ops, step, *state)
        state = state if isinstance(state, tuple) else [state]
        worst = max(worst, np.abs(theta - state[0]).max() / max(np.abs(state[0]).max(), 1))
    return worst


@pytest.fixture(scope="module")
def wide():
    return load_problem(dim=1500, agents=4, samples=40, sparsity=2, rounds=6)


def variant(problem, kind):
    rng, network = np.random.default_rng(0), problem.network
    strength = 0.5 * np.abs(problem.y @ problem.X).max() / problem.rows
    changes = {
        "ball": {},
        "penalty": {"penalty": L1Penalty(strength)},
        "weights": {"penalty": L1Penalty(strength, rng.choice([0, 0.3, 1, 4], problem.dim, p=[0.01, 0.02, 0.5, 0.47]))},
        "logistic": {"datafit": Logistic(), "y": 1.0 * (problem.y > 0)},
        "chebyshev": {"network": network.with_rounds(2).with_gossip("chebyshev")},
        "lossy": {"network": network.with_rounds(20).with_loss(0.2), "penalty": L1Penalty(strength)},
    }
    return replace(problem, **changes[kind])


@pytest.mark.parametrize("kind", ["ball", "penalty", "weights", "logistic", "chebyshev", "lossy"])
@pytest.mark.parametrize("advance", [methods.dgd2, methods.pgd, heavy, relaxed_tracking, twice, diffusion, lookahead])
def test_a_map_is_screened_where_that_is_proved(wide, advance, kind, widths):
    assert apart(variant(wide, kind), advance, *((0.02, 300) if advance is diffusion else (0.15, 50))) < 1e-12
    assert (min(widths) < wide.dim / 2) == (advance is not lookahead)


def test_negative_weights_change_no_screened_iterate(widths):
    problem = load_problem(dim=1500, agents=7, samples=25, sparsity=2, graph="erdos-renyi:0.6", rounds=1)
    problem = replace(problem, network=problem.network.with_gossip("chebyshev"))
    assert problem.network.W.min() < -0.01
    assert apart(problem, methods.dgd2, 0.1, 60) < 1e-12
    assert widths[-1] < problem.dim / 2


@pytest.mark.parametrize("advance", [methods.cta, heavy])
def test_the_agents_own_bounds_hold_for_a_penalty(wide, advance, accepted, monkeypatch):
    monkeypatch.setattr(local, "LEAST_ENTRIES", 0)
    monkeypatch.setattr(local, "_SHARE", 0.7)
    monkeypatch.setattr(drawn, "LEAST_ENTRIES", 0)
    monkeypatch.setattr(screening, "_COPY_ENTRIES", 0 if advance is methods.cta else 2**21)
    problem = replace(variant(wide, "penalty"), network=wide.network.with_rounds(2).with_loss(0.3))
    assert apart(problem, advance, 0.05, 50) < 1e-12
    assert len(accepted) > 30


@pytest.mark.parametrize("seed", range(60))
def test_a_random_map_runs_as_it_is_written(wide, seed):
    assert apart(variant(wide, ["ball", "weights", "lossy"][seed // 3 % 3]), random_map(seed), 0.02, 8) < 1e-12


def test_a_stack_is_used_again_once_it_is_done_with():
    assert lower(methods.METHODS["dgd2"].program, 1.0, 1.0)[0].slots == 2


class Ridge(Problem):
    def gradients(self, stack):
        return super().gradients(stack) + stack


class Halved(Squared):
    def derivative(self, u, y):
        return (u - y) / 2


class Positive(L1Ball):
    def project_rows(self, stack):
        return super().project_rows(np.maximum(stack, 0))


class Elastic(L1Penalty):
    def prox(self, stack, step):
        return super().prox(stack, step) / (1 + step)


@pytest.mark.parametrize("model", [{"dim": 300}, {"model": "matrix-completion", "dim": 8, "sparsity": 1}])
def test_a_users_loss_or_penalty_is_never_replaced_by_a_kernel(model, widths):
    problem = load_problem(agents=3, samples=30, **model)
    subclass = Ridge(problem.X, problem.y, *(vars(problem)[name] for name in list(Problem.__dataclass_fields__)[2:8]))
    changes = {"datafit": Halved()}, {"ball": Positive(1.0)}, {"penalty": Elastic(0.1)}
    for each in subclass, *(replace(problem, **change) for change in changes):
        assert apart(each, methods.dgd2, 0.1, 20) < 1e-12
    assert not widths


def test_a_compiled_run_has_the_counts_of_the_mixer(wide, widths):
    method = Method.from_map("twice", twice)
    generator = Method("generator", lambda *given: method.update(*given))
    compiled, counted = (solve(wide, each, step=0.1, iterations=30) for each in (method, generator))
    assert widths
    assert counted.rounds[-1] == 2 * 6 * 30
    for name in "mixes", "rounds", "bytes":
        assert np.array_equal(getattr(compiled, name), getattr(counted, name))
