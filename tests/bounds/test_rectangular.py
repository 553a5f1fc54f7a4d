"""Matrices that are not square, against cvxpy and against the same problem transposed."""

from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest

import checks
from bounds.cone.tangent import tangent_cone
from bounds.estimation.certificate import partial_transpose
from checks.jobs.falsify import saved
from checks.jobs.falsify.cases import Space
from solvers import BoxedNuclearBall, InputError, NuclearBall, Problem
from solvers.problem import singular

SHAPES = [(3, 5), (5, 2)]


@pytest.mark.parametrize("shape", SHAPES)
def test_the_projection_is_the_nearest_point(shape):
    V, Z = np.random.default_rng(0).standard_normal(shape), cp.Variable(shape)
    program = cp.Problem(cp.Minimize(cp.sum_squares(Z - V)), [cp.normNuc(Z) <= 2, cp.abs(Z) <= 0.5])
    program.solve("SCS", eps=1e-11)
    np.testing.assert_allclose(BoxedNuclearBall(2, 0.5, shape=shape).project(V.ravel()), Z.value.ravel(), atol=1e-8)


@pytest.mark.parametrize(("shape", "rank"), [((3, 5), 1), ((5, 2), 2)])
def test_the_tangent_cone_is_the_limit_of_the_ball(shape, rank):
    rng = np.random.default_rng(1)
    truth = rng.standard_normal((shape[0], rank)) @ rng.standard_normal((rank, shape[1]))
    problem = Problem.from_rows(np.eye(truth.size), truth.ravel(), [[1]], truth, "nuclear")
    rows, small = rng.standard_normal((6, truth.size)), 1e-7
    expected = (problem.ball.project_rows(truth.ravel() + small * rows) - truth.ravel()) / small
    np.testing.assert_allclose(tangent_cone(problem).project(rows), expected, atol=1e-5)


def test_the_partial_transpose_swaps_the_columns_of_two_rank_one_matrices():
    rng = np.random.default_rng(2)
    (u, x), (v, y), E = rng.standard_normal((2, 3)), rng.standard_normal((2, 5)), rng.standard_normal((15, 15))
    turned = partial_transpose(E, NuclearBall(1, shape=(3, 5)))
    assert np.kron(u, y) @ turned @ np.kron(x, v) == pytest.approx(np.kron(u, v) @ E @ np.kron(x, y))


@pytest.mark.parametrize("model", ["matrix-regression", "matrix-completion"])
def test_a_check_is_that_of_the_transposed_problem_and_verifies(model):
    # 4 × 9 has as many entries as 6 × 6, so a place that assumed a square would not fail by itself.
    problem = checks.load_problem(model=model, dim=4, width=9, sparsity=1, samples=500, agents=3)
    assert np.linalg.matrix_rank(problem.theta_star.reshape(4, 9)) == 1
    turn = np.arange(36).reshape(4, 9).T.ravel()
    ball = replace(problem.ball, shape=(9, 4))
    turned = replace(problem, X=problem.X[:, turn], theta_star=problem.theta_star[turn], ball=ball)
    own, other = (checks.check(each, rounds="auto", limit_seconds=0) for each in (problem, turned))
    assert own.verdict == other.verdict == own.bounds["cone"]["verdict"] == "verified"
    for name in ("theorem2", "cone"):
        assert own.bounds[name]["floor"] == pytest.approx(other.bounds[name]["floor"], rel=1e-6)
    assert not checks.verify_result(own, problem).failed


def test_a_narrowed_bracket_on_tau_verifies():
    problem = checks.load_problem(model="matrix-regression", dim=2, width=8, sparsity=1, samples=10, agents=2)
    result = checks.check(problem, tighten=True, iterations=5, limit_seconds=0)
    tau = result.constants["tau_g"]
    assert 0 < tau["lower"] <= tau["upper"]
    assert "split" in {each["method"] for each in tau["certificates"]}
    assert not checks.verify_result(result, problem).failed


def test_the_proof_is_followed(record):
    found = record("lemmas", "--model=matrix-regression", "--dim=2", "--width=8", "--sparsity=1", "--iterations=5")
    assert found["problem"]["shape"] == [2, 8]


def test_a_corollary_takes_the_longer_side(record):
    sizes = ("--model=matrix-regression", "--sparsity=2")
    assert record("corollaries", *sizes, "--dim=5", "--width=40")["error_order"] == pytest.approx(2 * 40 / 1000)


@pytest.mark.parametrize(
    ("options", "cause"),
    [(["--width=3"], "goes only with"), (["--model=matrix-regression", "--width=2", "--sparsity=3"], "no such rank")],
)
def test_a_width_that_cannot_be_is_refused(refusal, options, cause):
    assert cause in refusal("theorem2", *options)


def test_a_shape_must_fit():
    with pytest.raises(InputError, match="12 entries, but d = 9"):
        Problem.from_rows(np.eye(9), np.ones(9), [[1]], np.ones(9), "nuclear", shape=(3, 4))


@pytest.mark.parametrize(("rank", "unit"), [(0, 1.0), (7, 1e-200), (60, 1.0), (260, 1e200)])
def test_large_matrices_have_the_singular_values_of_the_svd(rank, unit):
    rng = np.random.default_rng(3)
    plain = (rng.standard_normal((300, rank)) * np.geomspace(1, 1e-6, rank)) @ rng.standard_normal((rank, 260))
    ball, expected = NuclearBall(1, shape=plain.shape), np.linalg.svd(plain, compute_uv=False)
    np.testing.assert_allclose(ball.magnitudes(unit * plain.ravel()) / unit, expected, atol=1e-13 * expected[0])
    np.testing.assert_allclose(ball.dual(unit * plain.reshape(1, -1)) / unit, expected[:1], rtol=1e-13)
    left, right = singular.factors(unit * plain, 1e-9)
    assert len(right) == rank
    assert np.linalg.norm(left / unit @ right - plain) <= 1e-9 * np.linalg.norm(plain)


def test_falsify_draws_rectangular_cases_that_survive_saving(tmp_path):
    space, rng = Space(agents=2, dim=6, norms=("nuclear",)), np.random.default_rng(0)
    case = next(case for case in (space.build(space.draw(rng)) for _ in range(50)) if case.shape)
    saved.save(case, "lemma2", tmp_path / "case.npz")
    again = saved.load(tmp_path / "case.npz")[0]
    assert case.shape == again.shape == again.problem.ball.shape == (2, 3)
    assert again.ball.radius == pytest.approx(case.reach * np.linalg.norm(case.theta_star.reshape(2, 3), "nuc"))
