"""The tuned paths against the methods as they are written."""

import subprocess
import sys
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from threadpoolctl import threadpool_limits

from bounds.estimation.hessian import global_hessian, local_hessians
from checks import load_problem
from solvers import InputError, L1Ball, Problem, methods, solve
from solvers.kernels import compiled, compiler, paths, screening, working
from solvers.kernels.compiler import frozen
from solvers.problem.arrays import images
from solvers.problem.graphs import gossip_weights, named_graph
from solvers.run import iterates

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True, scope="module")
def _small_runs_are_tuned_too():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(paths, "_WORTH_SECONDS", 0)
        patch.setattr(screening, "_REFIT_SECONDS", 0)
        patch.setattr(screening, "GATHER", 1)
        yield


def written(problem, method, step, iterations):
    """Without a count, `iterates` runs the update in `methods` on the problem's own operators."""
    return np.array(list(islice(iterates(problem, method, step), iterations)))


def assert_same_run(problem, method, step, iterations, tolerance=1e-12):
    expected = written(problem, method, step, iterations)
    scale = np.abs(expected).max()
    assert np.abs(np.array(list(iterates(problem, method, step, iterations))) - expected).max() <= tolerance * scale
    trace, stacks = solve(problem, method, step=step, iterations=iterations), np.array([problem.theta0, *expected])
    assert np.abs(trace.theta - expected[-1]).max() <= tolerance * scale
    for measured, differences in (trace.error, stacks - problem.theta_star), (trace.moves, np.diff(stacks, axis=0)):
        lengths = np.sqrt((differences**2).sum(axis=2).mean(axis=1))
        np.testing.assert_allclose(np.sqrt(measured), lengths, rtol=1e-12, atol=10 * tolerance * scale)


def awkward_problem(seed, columns, start):
    rng = np.random.default_rng(seed)
    agents, dim = rng.integers(1, 7), rng.integers(150, 500)
    sizes = rng.integers(1, 25, agents)
    X = rng.standard_normal((sizes.sum(), dim))
    if columns == "correlated":
        X = 0.4 * X + X[:, rng.integers(5, size=dim)]
    elif columns == "tied":
        X = np.sign(X)[:, rng.integers(dim // 3, size=dim)] * rng.choice([-1, 0, 1], dim, p=[0.45, 0.1, 0.45])
    elif columns == "scaled":
        X *= rng.lognormal(0, 0.7, dim)
    truth = np.zeros(dim)
    truth[rng.choice(dim, 3, replace=False)] = rng.standard_normal(3)
    y = X @ truth + rng.choice([0, 0.5]) * rng.standard_normal(len(X))
    theta0 = rng.standard_normal((agents, dim)) * (rng.random((agents, dim)) < start)
    W = gossip_weights(named_graph("path", agents, rng), "lazy")
    radius = rng.choice([0.1, 0.5, 1]) * np.abs(truth).sum()
    problem = Problem.from_rows(X, y, W, truth, radius=radius, theta0=theta0, sizes=sizes.tolist())
    return problem.with_rounds(rng.choice([1, 50]))


@settings(max_examples=max(150, settings().max_examples))
@given(
    seed=st.integers(0, 2**32),
    columns=st.sampled_from(["independent", "correlated", "tied", "scaled"]),
    start=st.sampled_from([0, 0.005, 1]),
    method=st.sampled_from(list(methods.METHODS)),
)
def test_screening_changes_no_iterate(seed, columns, start, method):
    """At unstable steps rounding grows, so there each iterate is compared with one written step from the last."""
    problem = awkward_problem(seed, columns, start)
    stable = 1 / max(np.linalg.norm(X, 2) ** 2 for X, _ in problem.shards) * problem.rows / problem.agents
    assert_same_run(problem, method, stable / 4, 30)
    if methods.METHODS[method].program.stacks == 1:
        for step in 10 * stable, 0.5:
            theta = problem.theta0
            for following in iterates(problem, method, step, 30):
                expected = next(iterates(replace(problem, theta0=theta), method, step))
                assert np.abs(following - expected).max() <= 1e-12 * problem.ball.radius * (1 + step / stable)
                theta = following


@pytest.fixture
def wide():
    return load_problem(dim=6000, agents=4, samples=40, sparsity=2, rounds=8)


def test_a_sparse_run_reads_little_and_computes_every_iteration(wide, monkeypatch):
    read, made = [], []
    advance, renew = working.WorkingSet.advance, screening.Survey.renew

    def counted(self, *arguments):
        batch, demand = advance(self, *arguments)
        made.append(len(batch.stacks))
        read.append((made[-1] + 1) * self.width)
        return batch, demand

    monkeypatch.setattr(working.WorkingSet, "advance", counted)
    monkeypatch.setattr(screening.Survey, "renew", lambda *arguments: (read.append(wide.dim), renew(*arguments)))
    assert solve(wide, step=0.5, iterations=400).status == "converged"
    assert sum(made) == 400
    assert sum(read) < 40 * wide.dim


def test_the_comparison_catches_a_screen_that_ignores_the_drift(wide, monkeypatch):
    assert_same_run(wide, "dgd2", 0.5, 60)
    doubtful = compiled.doubtful
    monkeypatch.setattr(compiled, "doubtful", lambda *given: doubtful(*given[:3], 0.0, given[4]))
    with pytest.raises(AssertionError):
        assert_same_run(wide, "dgd2", 0.5, 60)


@pytest.mark.parametrize(("x_unit", "y_unit"), [(1e-28, 1e-28), (1e28, 1e28), (1e14, 1e-14), (1e-8, 1e8)])
def test_screening_holds_in_any_units(wide, x_unit, y_unit):
    arrays = x_unit * wide.X, y_unit * wide.y, wide.network, wide.theta_star * y_unit / x_unit
    trace = solve(Problem.from_rows(*arrays), step=0.5 / x_unit**2, iterations=20)
    np.testing.assert_allclose(trace.theta * x_unit / y_unit, written(wide, "dgd2", 0.5, 20)[-1], atol=1e-12)


@pytest.mark.parametrize("method", methods.METHODS)
@pytest.mark.parametrize("radius", [1.5, 100])
def test_the_gram_form_changes_no_iterate(instance, method, radius):
    assert_same_run(Problem.from_arrays(**instance, radius=radius), method, 0.3, 80)


@pytest.mark.parametrize("method", methods.METHODS)
@pytest.mark.parametrize(("step", "status"), [(0.3, "converged"), (50, "oscillating")])
def test_a_run_without_a_count_stops_where_the_written_one_does(instance, method, step, status, monkeypatch):
    problem, traces = Problem.from_arrays(**instance), []
    for seconds in 0, 6e-4, 1e9:
        monkeypatch.setattr(paths, "_WORTH_SECONDS", seconds)
        traces.append(solve(problem, method, step=step))
    assert {(trace.status, trace.iterations) for trace in traces} == {(status, traces[-1].iterations)}


@given(st.lists(st.sampled_from([0, 1, -1, 0.5, 1e-300, 1e18, -1e18]) | st.floats(-9, 9), min_size=1), st.floats(0, 9))
def test_the_projection_matches_the_sort_from_any_start(entries, level):
    stack, out = np.array([entries], dtype=float), np.empty((1, len(entries)))
    compiled.prox(stack, True, 2.0, frozen(np.empty(0)), np.array([level]), np.empty(1), out)
    np.testing.assert_allclose(out, L1Ball(2.0).project_rows(stack), atol=1e-14)


def test_an_overflow_is_refused(wide):
    with pytest.raises(InputError, match="overflowed"):
        solve(replace(wide, y=1e10 * wide.y), step=1e308, iterations=5)


def test_a_trace_that_cannot_fit_is_refused(wide):
    with pytest.raises(InputError, match="memory"):
        solve(wide, step=0.5, iterations=10**15)


def test_another_update_runs_as_it_is_written(wide, monkeypatch):
    def uphill(ops, theta, step):
        return methods.Scheme.DGD2.program(ops, theta, -step)

    monkeypatch.setitem(methods.METHODS, "dgd2", methods.Method("broken", uphill, 2))
    assert solve(wide, step=0.5, iterations=20).error[-1] > 1


def test_the_built_in_examples_load_no_compiler():
    script = (
        "import sys; from checks import theorem2, theorem3\n"
        "for each in theorem2, theorem3: each.main([], standalone_mode=False)\n"
        "sys.exit('numba' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout.count("verified") >= 2) == (0, True), done.stderr


def test_kernels_compile_where_no_cache_can_be_written():
    # Numba finds no place for the cache of a function without a file, just as in a read-only install.
    assert compiler.exact(eval("lambda x: x + 1"))(1) == 2


def test_a_second_thread_changes_no_bit(monkeypatch):
    problem = load_problem(dim=30_000, agents=3, samples=30, sparsity=1, rounds=8)
    monkeypatch.setattr(compiler, "_SHARED_ENTRIES", 0)
    runs = []
    for count in 1, 2:
        with threadpool_limits(count):
            runs.append(solve(problem, step=0.3, iterations=30).theta)
    assert np.array_equal(*runs)


@pytest.mark.parametrize("density", [0, 0.002, 1])
def test_images_skip_only_columns_that_are_zero(density):
    rng = np.random.default_rng(0)
    X, points = rng.standard_normal((300, 4000)), rng.standard_normal((3, 4000)) * (rng.random((3, 4000)) < density)
    np.testing.assert_allclose(images(X, points), points @ X.T, atol=1e-11)
    np.testing.assert_allclose(images(X, points[0]), X @ points[0], atol=1e-11)


@pytest.mark.parametrize("dim", [10, 40])
def test_local_hessians_are_the_same_inside_the_global_one(dim):
    problem = load_problem(dim=dim, agents=3, samples=7, covariance="toeplitz:0.5")
    alone, inside = local_hessians(problem), local_hessians(problem, global_hessian(problem))
    np.testing.assert_allclose([part.gammas for part in inside], [part.gammas for part in alone], rtol=1e-12)
