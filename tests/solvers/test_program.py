"""Tracing, the mixer's count, Chebyshev gossip, and requirements as data."""

import math
import pickle
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from numpy.polynomial.chebyshev import Chebyshev

from solvers import InputError, L1Ball, L1Penalty, Logistic, Method, Network, Problem, needs, solve
from solvers.kernels.paths import plain_operators
from solvers.methods import METHODS, Scheme
from solvers.mixer import Mixer
from solvers.problem import Ball

RING = sum(np.roll(np.eye(7), shift, axis=0) for shift in (-1, 0, 1)) / 3


@pytest.fixture(scope="module")
def problem():
    rng = np.random.default_rng(0)
    return Problem.from_rows(rng.normal(size=(28, 5)), rng.normal(size=28), RING, radius=0.3).with_rounds(3)


def reworded_cta(ops, step, theta):
    slope = ops.gradient(theta + 0 * theta)
    return ops.project(sum([np.float64(-0.5) * (2 * step) * slope, ops.mix(theta)]))


def test_a_scheme_is_recognized_from_the_program_however_it_is_written():
    assert Method.from_map("mine", reworded_cta).scheme is Scheme.CTA
    halved = Method.from_map("DGD-CTA", lambda ops, step, theta: reworded_cta(ops, step / 2, theta), name="cta")
    assert halved.scheme is None
    assert replace(METHODS["cta"], update=lambda *given: METHODS["cta"].update(*given)).scheme is None


def test_a_map_is_called_once_and_its_program_runs(problem):
    calls = []

    def advance(ops, step, theta, s, share=0.5):
        calls.append(1)
        v = theta - step**0.5 * ops.gradient(theta) - s
        c = (v - ops.mix(v)) * share
        return ops.project(v - c), s + c

    method = pickle.loads(pickle.dumps(Method.from_map("mine", advance)))
    found = solve(problem, method, step=0.04, iterations=9).theta
    assert len(calls) == 1
    state = problem.theta0, problem.theta0
    for _ in range(9):
        state = advance(plain_operators(problem, 0.04), 0.04, *state)
    np.testing.assert_allclose(found, state[0], atol=1e-15)


@pytest.mark.parametrize(
    "wrong",
    [
        lambda step, theta: theta + 1,
        lambda step, theta: theta * theta,
        lambda step, theta: np.sign(theta),
        lambda step, theta: np.clip(theta, 0, 1),
        lambda step, theta: theta[::-1],
        lambda step, theta: theta.mean(axis=0),
        lambda step, theta: theta * np.ones(5),
        lambda step, theta: np.eye(7) @ theta,
        lambda step, theta: theta if step < 1 else -theta,
        lambda step, theta: theta if theta == 0 else -theta,
        lambda step, theta: math.sqrt(step) * theta,
        lambda step, theta: math.nan * theta,
        lambda step, theta: theta / 0,
    ],
)
def test_anything_else_is_refused_with_its_line(wrong):
    with pytest.raises(InputError, match=f"test_program.py, line {wrong.__code__.co_firstlineno}:"):
        Method.from_map("wrong", lambda ops, step, theta: ops.project(wrong(step, theta)))


def test_a_map_must_return_its_stacks():
    with pytest.raises(InputError, match="as many stacks"):
        Method.from_map("wrong", lambda ops, step, theta, s: theta)


def more_and_more(ops, theta, step):
    for t in range(1, 10**9):
        for _ in range(t):
            theta = ops.mix(theta)
        yield (theta := ops.project(theta - step * ops.gradient(theta)))


def test_a_generators_rounds_are_counted_and_a_false_figure_is_refused(problem):
    trace = solve(problem, Method("more and more", more_and_more), step=0.1, iterations=4)
    assert trace.mixes.tolist() == [0, 1, 3, 6, 10]
    assert (trace.rounds[-1], trace.bytes[-1]) == (30, 30 * 14 * 5 * 8)
    with pytest.raises(InputError, match="3 times by iteration 2"):
        solve(problem, Method("more and more", more_and_more, 1), step=0.1, iterations=4)
    with pytest.raises(InputError, match="mixes=1"):
        replace(METHODS["dgd2"], mixes=1)


@pytest.mark.parametrize("name", [name for name, method in METHODS.items() if not method.centralized])
def test_a_program_costs_what_the_mixer_counts(problem, name):
    pairs = np.kron(np.eye(3), np.full((2, 2), 0.5))
    uneven = Network.from_matrix([RING, np.block([[pairs, np.zeros((6, 1))], [np.zeros((1, 6)), np.ones((1, 1))]])])
    problem, method = replace(problem, network=uneven.with_rounds(3)), METHODS[name]
    traced = solve(problem, method, step=0.1, iterations=5)
    watched = solve(problem, Method("watched", lambda *given: method.update(*given)), step=0.1, iterations=5)
    assert traced.rounds.tolist() == watched.rounds.tolist()
    assert traced.bytes.tolist() == watched.bytes.tolist()
    assert traced.bytes[-1] == 8 * 5 * sum([14, 6][k % 2] for k in range(3 * 5 * method.mixes))


@pytest.mark.parametrize("rounds", [1, 2, 3, 8])
def test_chebyshev_gossip_is_the_polynomial_and_its_recursion(rounds):
    values, vectors = np.linalg.eigh(RING)
    polynomial = Chebyshev.basis(rounds, domain=values[[0, -2]])
    W = vectors * (polynomial(values) / polynomial(1)) @ vectors.T
    network = Network.from_matrix(RING).with_rounds(rounds).with_gossip("chebyshev")
    np.testing.assert_allclose(Mixer(network)(np.eye(7)), W, atol=1e-12)
    np.testing.assert_allclose(network.polynomial.apply(RING.__matmul__, np.eye(7), rounds), W, atol=1e-12)
    np.testing.assert_allclose(network.eigenvalues, np.linalg.eigvalsh(W), atol=1e-12)
    assert network.rho == pytest.approx(1 / polynomial(1), rel=1e-11)


@pytest.mark.parametrize("agents", [1, 2, 5])
def test_one_chebyshev_round_is_exact_on_a_spectrum_of_one_point(agents):
    network = Network.from_matrix(0.7 * np.eye(agents) + 0.3 / agents).with_gossip("chebyshev")
    np.testing.assert_allclose(network.W, 1 / agents, atol=1e-13)
    assert network.with_rounds(10**9).rho == 0


def test_chebyshev_gossip_needs_a_fixed_network():
    with pytest.raises(InputError, match="loses links"):
        Network.from_matrix(RING).with_gossip("chebyshev").with_loss(0.1)


class Doubled(Problem):
    def gradients(self, stack):
        return 2 * super().gradients(stack)


def test_the_first_unmet_need_gives_the_reason(problem):
    listed, dgd2 = (needs.QUADRATIC, needs.CONSTRAINED, needs.NONNEGATIVE_W, needs.scheme(Scheme.DGD2)), METHODS["dgd2"]
    assert needs.unmet("It", listed, problem, dgd2) is None
    for changed, method, cause in [
        (replace(problem, datafit=Logistic()), dgd2, "Logistic"),
        (Doubled(**problem.__getstate__()), dgd2, "Doubled"),
        (replace(problem, penalty=L1Penalty(0.1)), dgd2, "penalized"),
        (replace(problem, network=problem.network.with_gossip("chebyshev")), dgd2, "negative"),
        (problem, METHODS["atc"], "ATC"),
        (problem, Method("mine", more_and_more), "generator"),
    ]:
        assert cause in needs.unmet("It", listed, changed, method)


def test_a_long_run_keeps_a_subclasss_loss(problem):
    doubled = Doubled(**problem.__getstate__())
    *_, naive = islice(METHODS["dgd2"].update(plain_operators(problem, 2e-5), problem.theta0, 2e-5), 4000)
    np.testing.assert_allclose(solve(doubled, step=1e-5, iterations=4000).theta, naive, atol=1e-13)


WEIGHTS = np.array([1.0, 4.0, 0.5])


class WeightedBall(Ball):
    name = "weighted"

    def magnitudes(self, points):
        return WEIGHTS * np.abs(points)

    def project_rows(self, stack):
        order = np.argsort(-np.abs(stack) / WEIGHTS)
        sums = np.take_along_axis(self.magnitudes(stack), order, 1).cumsum(1)
        level = ((sums - self.radius) / (WEIGHTS[order] ** 2).cumsum(1)).max(1, keepdims=True, initial=0)
        return np.sign(stack) * np.maximum(np.abs(stack) - level * WEIGHTS, 0)


def test_the_dual_of_a_weighted_ball_divides_by_the_weights():
    points = np.array([[1.0, 3.0, -0.25], [0.0, 1.0, 2.0], [0.0, 0.0, 0.0]])
    assert WeightedBall(2.0).dual(points) == pytest.approx([1, 4, 0], rel=1e-12)
    assert L1Ball(2.0).dual(points).tolist() == [3, 2, 0]
