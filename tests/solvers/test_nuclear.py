"""The warm-started nuclear projection against the full SVD, and each of its tests against a case that must fail it."""

from collections import Counter
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.sparse import csr_array, eye_array

from checks import load_problem
from solvers import BoxedNuclearBall, InputError, NuclearBall, Problem, methods, solve
from solvers.problem import spectral, subspace
from solvers.problem.spectral import Projection, projection_error
from solvers.run import iterates


@pytest.fixture(autouse=True, scope="module")
def _small_matrices_are_tuned_too():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(subspace, "LEAST_ENTRIES", 0)
        yield


@pytest.fixture
def calls(monkeypatch):
    counts = Counter()

    def count(owner, name):
        function = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given, **named: counts.update([name]) or function(*given, **named))

    count(subspace, "decompose")
    count(np.linalg, "svd")
    return counts


def with_values(values, shape, seed=0):
    """A flat matrix with these singular values. The seed sets its singular vectors."""
    rng, side = np.random.default_rng(seed), min(shape)
    left, right = (np.linalg.qr(rng.standard_normal((size, side)))[0] for size in shape)
    return ((left * np.pad(values, (0, side - len(values)))) @ right.T).reshape(1, -1)


@pytest.mark.parametrize("method", methods.METHODS)
def test_matrix_completion_changes_no_iterate(method, calls):
    problem = load_problem(model="matrix-completion", dim=48, sparsity=2, agents=3, samples=1500, noise=1, rounds=9)
    tuned = np.array(list(iterates(problem, method, 0.3, 16)))
    # Agents that do not mix their whole gradient are far apart, so each needs decompositions of its own.
    assert calls["decompose"] < 30 or method in ("cta", "exact-diffusion", "pg-extra")
    written = np.array(list(islice(iterates(problem, method, 0.3), 16)))
    assert np.abs(tuned - written).max() <= 1e-10 * np.abs(written).max()


def test_the_measures_of_a_stack_that_takes_several_blocks():
    problem = load_problem(model="matrix-completion", dim=130, sparsity=1, agents=2, samples=9000)
    stacks, trace = (
        np.array([problem.theta0, *iterates(problem, "cta", 0.3, 3)]),
        solve(problem, "cta", step=0.3, iterations=3),
    )
    np.testing.assert_allclose(trace.error, ((stacks - problem.theta_star) ** 2).sum(axis=2).mean(axis=1), rtol=1e-12)
    np.testing.assert_allclose(trace.moves, (np.diff(stacks, axis=0) ** 2).sum(axis=2).mean(axis=1), rtol=1e-12)


@given(
    seed=st.integers(0, 2**32),
    values=st.lists(st.sampled_from([1, 1 + 1e-13, 1 - 1e-8, 0.5, 0.3, 0.01, 1e-5, 0]), min_size=1, max_size=20),
    shape=st.sampled_from([(30, 30), (20, 45), (45, 20)]),
    share=st.sampled_from([1e-9, 0.1, 0.5, 0.9, 0.99, 1 - 1e-7, 2]),
    unit=st.sampled_from([1e-170, 1e-45, 1, 1e45, 1e170]),
    moves=st.lists(st.sampled_from([0, 1e-13, 1e-9, 1e-5, 1e-3, 0.1]), min_size=3, max_size=3),
)
def test_the_projection_matches_the_svd_with_tied_values_and_any_history(seed, values, shape, share, unit, moves):
    ball, rng = NuclearBall(share * unit * sum(values), shape=shape), np.random.default_rng(seed)
    stack, project = np.repeat(with_values(values, shape, seed), 3, axis=0), Projection(ball)
    for move in 0, *moves:
        stack = stack + move * rng.standard_normal(stack.shape) / 10
        np.testing.assert_allclose(project(unit * stack), ball.project_rows(unit * stack), atol=1e-11 * unit, rtol=0)


def rising(level):
    """A value far down the list rises. Its vectors are orthogonal to the followed span, so no residual shows it."""
    values = np.r_[3.0, 2.0, np.linspace(0.6, 0.1, 28)]
    return with_values(values, (30, 40)), with_values(np.r_[values[:-1], level], (30, 40))


@pytest.mark.parametrize(("level", "decompositions"), [(0.2, 1), (1 - 1e-9, 1), (1 + 1e-9, 2), (2.5, 2)])
def test_a_value_that_rises_above_the_threshold_is_not_missed(level, decompositions, calls):
    ball = NuclearBall(3.0, shape=(30, 40))  # The threshold is 1.
    project = Projection(ball)
    for stack in rising(level):
        np.testing.assert_allclose(project(stack), ball.project_rows(stack), atol=1e-13, rtol=0)
    assert calls["decompose"] == decompositions


def test_without_that_test_it_would_be_missed(monkeypatch):
    monkeypatch.setattr(subspace, "nothing_missed", lambda *given: given[-1])
    ball = NuclearBall(3.0, shape=(30, 40))
    project = Projection(ball)
    assert [np.allclose(project(stack), ball.project_rows(stack)) for stack in rising(1.5)] == [True, False]


def test_a_ceiling_for_a_higher_rank_proves_nothing():
    matrix = np.diag([3.0, 2.0, 0.1])
    one = subspace.Kept(np.eye(3)[:1], np.array([3.0]), np.array([2 / 3]), 1.0, 0.1)
    assert subspace.nothing_missed(matrix, matrix**2, one, subspace.Ceiling(matrix, 2, 0.1)) is None


def test_agents_that_are_close_share_one_decomposition(calls):
    ball, rng = NuclearBall(3.0, shape=(30, 40)), np.random.default_rng(0)
    stack = rising(0.1)[0] + 1e-5 * rng.standard_normal((6, 1200))
    found = Projection(ball)(stack)
    assert calls == {"decompose": 1}
    np.testing.assert_allclose(found, ball.project_rows(stack), atol=1e-12, rtol=0)


@pytest.mark.parametrize(("apart", "projected"), [(1e-16, 1), (1e-11, 3)])
def test_agents_that_agree_to_rounding_are_projected_once(apart, projected, monkeypatch):
    ball, stack = NuclearBall(3.0), np.repeat(with_values([3, 2, 0.5], (50, 50)), 3, axis=0)
    stack[2, 1] += apart
    rows, call = [], subspace.Warm.__call__
    monkeypatch.setattr(subspace.Warm, "__call__", lambda *given: rows.append(len(given[1])) or call(*given))
    misses = np.linalg.norm(Projection(ball)(stack) - ball.project_rows(stack), axis=1)
    assert misses.max() <= subspace.TOLERANCE * np.linalg.norm(stack[0])
    assert rows == [projected]


def test_a_matrix_that_is_not_finite_is_refused():
    with pytest.raises(InputError, match="the matrix"):
        Projection(NuclearBall(1.0))(np.full((2, 2500), np.inf))


@pytest.mark.parametrize("patience", [spectral._PATIENCE, 0])
@pytest.mark.parametrize("shape", [(10, 10), (14, 6)])
def test_a_box_that_binds_is_kept(shape, patience, monkeypatch):
    monkeypatch.setattr(spectral, "_PATIENCE", patience)
    rng = np.random.default_rng(0)
    stack = rng.standard_normal((2, shape[0] * shape[1]))
    largest = np.abs(NuclearBall(5.0, shape=shape).project_rows(stack)).max()
    ball = BoxedNuclearBall(5.0, 0.6 * largest, shape=shape)
    project = Projection(ball)
    for scale in 1, 1.01, 0.01, 1:
        np.testing.assert_allclose(project(scale * stack), ball.project_rows(scale * stack), atol=1e-10, rtol=0)


def test_a_run_against_the_box_needs_few_decompositions(calls):
    problem = load_problem(model="matrix-completion", dim=30, sparsity=2, agents=2, samples=900)
    problem = replace(problem, ball=replace(problem.ball, box=0.6 * np.abs(problem.theta_star).max()))
    calls.clear()
    tuned = np.array(list(iterates(problem, "dgd2", 0.5, 8)))
    ours = calls.total()
    written = np.array(list(islice(iterates(problem, "dgd2", 0.5), 8)))
    assert np.abs(written[-1]).max() == pytest.approx(problem.ball.box)
    assert np.abs(tuned - written).max() <= 1e-10 * problem.ball.box
    assert 5 * ours < calls.total() - ours


@pytest.mark.parametrize("seed", range(8))
def test_a_tiny_value_that_rounding_hides_in_the_gram_matrix_is_not_missed(seed):
    """The threshold is ½. The second value starts at 10⁻⁸, which G cannot show, and ends just above the threshold."""
    ball = NuclearBall(0.5, shape=(2, 60))
    project = Projection(ball)
    for second in 1e-8, 0.5 + 0.99e-8:
        stack = with_values([1, second], (2, 60), seed)
        np.testing.assert_allclose(project(stack), ball.project_rows(stack), atol=1e-12, rtol=0)


def test_a_far_point_lands_inside_ball_and_box():
    for stack in 1000 * np.random.default_rng(0).standard_normal((6, 1, 64)):
        ball = BoxedNuclearBall(1.0, 0.7 * np.abs(NuclearBall(1.0).project_rows(stack)).max())
        assert ball.contains(Projection(ball)(stack))


def test_the_allowance_covers_a_run_that_comes_to_rest_within_the_tolerance():
    """Each exact step would move by 4·10⁻¹³, which is too little for the projection to follow."""
    truth, start = np.eye(1, 2304)[0], np.eye(1, 2304) + 3.5e-10 * np.eye(1, 2304, 48)
    X, step = csr_array(48 * eye_array(2304)), 1.1e-3
    problem = Problem.from_rows(X, X @ (2 * truth), [[1.0]], truth, "nuclear", theta0=start)
    *_, theta, following = iterates(problem, "dgd2", step, 5)
    exact = next(iterates(replace(problem, theta0=theta), "dgd2", step))
    assert 1e-13 < np.linalg.norm(following - exact) <= projection_error(problem, step) < 2e-12
    assert projection_error(load_problem(), step) == 0
