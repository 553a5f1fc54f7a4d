"""Runs on a network that changes: the tuned loop against a naive one, and the status with which they end."""

from dataclasses import replace

import numpy as np
import pytest

from checks import load_problem
from solvers import Method, Network, Problem, solve
from solvers.kernels import paths, screening, working
from solvers.problem.graphs import gossip_weights, named_graph
from solvers.run import iterates

NAMES = ["dgd2", "cta", "atc", "tracking"]


@pytest.fixture
def tuned(monkeypatch):
    monkeypatch.setattr(paths, "_WORTH_SECONDS", 0)
    monkeypatch.setattr(screening, "_REFIT_SECONDS", 0)
    monkeypatch.setattr(screening, "GATHER", 1)
    monkeypatch.setattr(working, "_DRAWN_ITERATIONS", 7)


def network(kind, agents):
    rng = np.random.default_rng(0)
    if kind == "lossy":
        return Network.from_matrix(gossip_weights(named_graph("path", agents, rng), "lazy")).with_loss(0.3)
    shifts = np.array([np.roll(np.eye(agents), shift, axis=1) for shift in range(agents)])
    weights = rng.dirichlet(np.ones(agents), size={"periodic": 5, "directed": 1}[kind])
    return Network.from_matrix(np.tensordot(weights, shifts, 1))


def naive(problem, method, step, iterations):
    rounds, theta, gradient = problem.network.each_round(), problem.theta0, problem.gradients
    tracked = latest = 0

    def mix(stack):
        for _ in range(problem.network.rounds):
            stack = next(rounds) @ stack
        return stack

    for _ in range(iterations):
        if method == "cta":
            point = mix(theta) - step * gradient(theta)
        elif method == "atc":
            point = mix(theta - step * gradient(theta))
        elif method == "dgd2":
            mixed = mix(theta)
            point = mix(mixed - step * gradient(mixed))
        else:
            mixed = mix(theta)
            tracked, latest = mix(tracked + gradient(mixed) - latest), gradient(mixed)
            point = mixed - step * tracked
        theta = problem.ball.project_rows(point)
        yield theta


def apart(problem, method, step, iterations):
    pairs = zip(iterates(problem, method, step, iterations), naive(problem, method, step, iterations), strict=True)
    return max(np.abs(ours - theirs).max() for ours, theirs in pairs)


@pytest.fixture(scope="module")
def wide():
    return load_problem(dim=1500, agents=4, samples=40, sparsity=2)


@pytest.mark.parametrize("method", NAMES)
@pytest.mark.parametrize(("kind", "rounds"), [("lossy", 40), ("periodic", 3), ("directed", 4)])
def test_the_screened_loop_equals_a_naive_one(wide, kind, rounds, method, tuned, monkeypatch):
    problem, widths = replace(wide, network=network(kind, 4).with_rounds(rounds)), []
    advance = working.WorkingSet.advance
    monkeypatch.setattr(working.WorkingSet, "advance", lambda *given: widths.append(given[0].width) or advance(*given))
    assert apart(problem, method, 0.01 if method == "cta" else 0.2, 60) < 1e-12
    assert method == "cta" or widths[-1] < wide.dim / 2  # The iterates of DGD-CTA are too dense for that.


def test_the_comparison_catches_a_screen_that_ignores_the_change(wide, tuned, monkeypatch):
    problem, ahead = replace(wide, network=network("lossy", 4).with_rounds(8)), working.Steps.ahead
    assert apart(problem, "dgd2", 0.1, 60) < 1e-12
    monkeypatch.setattr(
        working.Steps, "ahead", lambda self, left: (ahead(self, left), vars(self).update(corners=self.mean))[0]
    )
    assert apart(problem, "dgd2", 0.1, 60) > 1e-6


@pytest.mark.parametrize("method", NAMES)
def test_completion_and_the_gram_form_equal_a_naive_loop(instance, method, tuned):
    tall = Problem.from_arrays(**instance)
    for problem in tall, load_problem(model="matrix-completion", dim=8, sparsity=1, agents=3, samples=90):
        assert apart(replace(problem, network=network("periodic", problem.agents)), method, 0.2, 12) < 1e-12


@pytest.fixture(scope="module")
def tall():
    return load_problem(dim=8, agents=4, samples=40, sparsity=3)


@pytest.mark.parametrize(
    ("kind", "method", "step", "status"),
    [
        ("lossy", "dgd2", 0.3, "stationary"),
        ("lossy", "cta", 0.2, "stationary"),
        ("periodic", "atc", 0.3, "stationary"),
        ("lossy", "dgd2", 5, "oscillating"),
        ("periodic", "cta", 3, "oscillating"),
        ("lossy", "tracking", 0.1, "converged"),
        ("lossy", "pgd", 0.3, "converged"),
        ("directed", "dgd2", 0.3, "converged"),
    ],
)
def test_a_run_without_a_count_ends_soon_and_rightly(tall, kind, method, step, status):
    trace = solve(replace(tall, network=network(kind, 4)), method, step=step)
    assert (trace.status, trace.iterations < 3000) == (status, True)


def test_a_stationary_run_has_reached_the_level_of_a_far_longer_one(tall, tuned):
    problem = replace(tall, network=network("lossy", 4))
    short, long = solve(problem, step=0.01), solve(problem, step=0.01, iterations=30_000)
    assert short.status == long.status == "stationary"
    assert short.error[short.iterations // 2 :].mean() == pytest.approx(long.error[15_000:].mean(), rel=0.02)
    assert solve(problem, step=0.01, iterations=300).status == "out-of-iterations"


def test_a_long_calm_is_not_convergence(tall):
    """Between two rounds that mix, each agent comes to rest at its own solution."""
    rounds = np.array([np.eye(4)] * 149 + [np.full((4, 4), 0.25)])
    problem = replace(tall, network=Network.from_matrix(rounds))
    calm = solve(problem, "atc", step=0.7, iterations=149)
    assert calm.moves[-20:].max() < 1e-24
    assert (calm.status, solve(problem, "atc", step=0.7).status) == ("out-of-iterations", "stationary")


def test_a_users_method_takes_the_next_step_at_each_call(tall):
    def gossip(ops, theta, step):
        while True:
            yield (theta := ops.mix(ops.mix(ops.mix(theta))))

    periodic = network("periodic", 4)
    problem = replace(tall, network=periodic, theta0=np.eye(4, 8))
    expected = np.linalg.multi_dot([*periodic.base[[0, 4, 3, 2, 1, 0]], problem.theta0])
    np.testing.assert_allclose(
        solve(problem, Method("gossip", gossip, 3), step=1, iterations=2).theta, expected, atol=1e-15
    )
