import tracemalloc
from dataclasses import replace
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from scipy.linalg import eigvalsh, toeplitz

from bounds import assess
from bounds.concentration import entry_bracket
from bounds.estimation.bracket import Search
from bounds.estimation.certificate import _ceiling, certify_split
from bounds.estimation.hessian import Deviation, Hessian, global_hessian
from checks import check, load_problem
from solvers import InputError, Problem
from solvers.problem import Ball


def brute_force_tau(A):
    """The maximum over the ℓ1 ball is 0 or a stationary point inside one of its faces."""
    best = 0.0
    for signs in map(np.array, product((-1, 0, 1), repeat=len(A))):
        if (face := signs != 0).any():
            block = A[np.ix_(face, face)]
            v = np.linalg.solve(block, signs[face])
            best = max(best, v @ block @ v / np.abs(v).sum() ** 2)
    return best


def positive_definite(M):
    """By elimination, on a matrix of fractions."""
    while M.size and M[0, 0] > 0:
        M = M[1:, 1:] - np.outer(M[1:, 0], M[0, 1:]) / M[0, 0]
    return M.size == 0


def brackets(problem, side, gamma):
    """The quick bracket on one global form, and the narrowed one."""
    search = Search(problem.ball, patient=True)
    quick = search.bracket([Deviation(global_hessian(problem), side, gamma)])
    return quick, search.narrow(quick)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(("side", "gamma"), [("lower", 0.5), ("lower", 0.1), ("upper", 0.0), ("upper", 1.0)])
def test_the_bracket_contains_the_brute_force_value(seed, side, gamma):
    problem = load_problem(dim=6, agents=2, samples=2 + seed, covariance="toeplitz:0.4", seed=seed)
    H, sigma = problem.X.T @ problem.X / problem.rows, toeplitz(0.4 ** np.arange(6))
    truth = brute_force_tau((sigma - H if side == "lower" else H - sigma) - gamma * sigma)
    quick, narrow = brackets(problem, side, gamma)
    assert 0.9 * truth <= quick.lower <= narrow.lower <= truth <= narrow.upper <= quick.upper
    assert narrow.lower >= 0.999 * truth
    assert narrow.upper <= 1.1 * truth


@pytest.mark.parametrize("side", ["lower", "upper"])
@pytest.mark.parametrize("norm", ["l1", "nuclear"])
def test_the_split_reaches_the_optimum_of_its_program(norm, side):
    cp = pytest.importorskip("cvxpy")
    problem = load_problem(
        model="gaussian" if norm == "l1" else "matrix-regression", dim=16 if norm == "l1" else 4, samples=4
    )
    A = Deviation(global_hessian(problem), side, 0.5).dense()
    E, t = cp.Variable((16, 16), symmetric=True), cp.Variable()
    if norm == "l1":
        P = cp.Variable((16, 16), PSD=True)
        limits = [t >= P + E, cp.multiply(P - E - t, 1 - np.eye(16)) <= 0]
    else:
        turned = cp.partial_transpose(E, (4, 4), 1)
        limits = [turned << t * np.eye(16), turned >> -t * np.eye(16)]
    optimum = cp.Problem(cp.Minimize(t), [E >> A, *limits]).solve(cp.CLARABEL)
    quick, narrow = brackets(problem, side, 0.5)
    assert narrow.lower <= optimum * (1 + 1e-6)
    assert optimum * (1 - 1e-6) <= narrow.upper <= 1.03 * optimum
    assert narrow.upper < quick.upper


def test_a_single_measurement_has_the_nuclear_tau_of_its_singular_values():
    M = np.random.default_rng(0).standard_normal((5, 5))
    problem = Problem.from_rows(M.reshape(1, 25), [1], [[1]], np.eye(5).ravel(), "nuclear")
    # By von Neumann's inequality the best V for ⟨M, V⟩² − ‖V‖² shares M's singular vectors.
    values = np.linalg.svd(M, compute_uv=False)
    truth = brute_force_tau(np.outer(values, values) - np.eye(5))
    quick, narrow = brackets(problem, "upper", 0.0)
    assert quick.upper == pytest.approx((M**2).sum() - 1)
    assert quick.lower == pytest.approx(truth, rel=1e-4)
    assert truth <= narrow.upper <= 1.03 * truth


def test_observed_entries_have_their_tau_at_any_size():
    problem = load_problem(model="matrix-completion", dim=60, samples=500, sparsity=1)
    most = np.bincount(problem.X.indices).max() * 3600 / 2500
    for found in brackets(problem, "upper", 1.0):
        assert found.lower <= most - 2 <= found.upper == pytest.approx(found.lower)


@pytest.mark.parametrize("model", ["gaussian", "matrix-regression"])
@pytest.mark.parametrize("seed", range(10))
def test_any_proposed_split_proves_only_what_is_true(model, seed):
    problem = load_problem(model=model, dim=9 if model == "gaussian" else 3, samples=2, seed=seed)
    form, rng = Deviation(global_hessian(problem), "upper", 0.2), np.random.default_rng(seed)
    witness = brackets(problem, "upper", 0.2)[1].lower
    for size in (0, 0.01, 1, 1e9):
        for centre in (form.dense(), 0):
            E, P = centre + size * rng.standard_normal((9, 9)), size * rng.standard_normal((9, 9))
            proposal = (E, P) if model == "gaussian" else (E,)
            assert certify_split(form, problem.ball, witness * rng.uniform(0.01, 1), *proposal).bound >= witness


@pytest.mark.parametrize("seed", range(20))
def test_an_eigenvalue_ceiling_holds_in_exact_arithmetic(seed):
    rng = np.random.default_rng(seed)
    root = rng.standard_normal((7, 4)) * 10.0 ** rng.integers(-6, 6, 4)
    M = -(root @ root.T)  # Its top eigenvalues are 0 but for rounding, on either side.
    ceiling = _ceiling(M)
    assert ceiling <= 1e-12 * np.linalg.norm(M)
    assert positive_definite(Fraction(ceiling) * np.eye(7, dtype=int) - np.vectorize(Fraction)(M))


def test_the_bracket_is_narrowed_only_where_a_verdict_or_the_user_asks():
    def outcome(samples, **options):
        assessment = assess(load_problem(dim=100, samples=samples, sparsity=1), "theorem2", rounds="auto", **options)
        methods = {each.certificate.method for each in assessment.brackets["tau_g"].evidence}
        return assessment.predictions["theorem2"].status, "split" in methods

    assert outcome(20) == ("refuted", False)
    assert outcome(20, tighten=True) == ("refuted", True)
    assert outcome(130) == ("certified", True)
    assert outcome(200) == ("certified", False)


def test_without_a_certificate_the_split_that_comes_nearest_is_used():
    problem = load_problem(dim=100, samples=200, sparsity=2)
    assert assess(problem, "theorem2", rounds="auto", certificate_dim=0).constants["psi2"].value == 1


@pytest.mark.parametrize("theorem", ["theorem2", "theorem3"])
@pytest.mark.parametrize(
    "settings",
    [
        {"dim": 40, "samples": 40},
        {"dim": 40, "samples": 60, "covariance": "toeplitz:0.2"},
        {"dim": 40, "samples": 4},
        {"model": "matrix-regression", "dim": 6, "samples": 70},
    ],
)
def test_no_premise_depends_on_the_units(theorem, settings):
    base = load_problem(sparsity=1, **settings)

    def outcome(x, y):
        scaled = x * base.X, y * base.y, base.network, y / x * base.theta_star, base.ball.name
        problem = Problem.from_rows(*scaled, Sigma=x**2 * base.covariance.dense())
        result = check(problem, theorem, rounds="auto", iterations=5)
        statuses = [[p["status"] for p in b["premises"]] + [b["verdict"]] for b in result.bounds.values()]
        return statuses, [result.constants["tau_g"][end] / x**2 for end in ("lower", "upper")]

    statuses, ends = outcome(1, 1)
    for units in ((3e-15, 7e9), (7e20, 1e-3)):
        assert outcome(*units) == (statuses, pytest.approx(ends, rel=0.01))


def test_a_hopeless_wide_problem_costs_few_passes(monkeypatch):
    products, apply = [], Hessian.apply
    monkeypatch.setattr(Hessian, "apply", lambda self, rows: products.append(len(rows)) or apply(self, rows))
    assess(load_problem(dim=20_000, samples=4, sparsity=1), "theorem2", rounds="auto")
    assert 0 < sum(products) <= 6


@pytest.mark.parametrize("samples", [3, 150])
def test_measured_constants_agree_with_dense_algebra(samples):
    problem = load_problem(dim=7, agents=4, samples=samples, covariance="toeplitz:0.3", rounds=30, graph="path")
    X, y = problem.X.reshape(4, samples, 7), problem.y.reshape(4, samples)
    sigma, A = toeplitz(0.3 ** np.arange(7)), np.linalg.matrix_power(problem.network.base, 30) - 1 / 4
    H = X.mT @ X / samples
    g = np.einsum("inj,in->ij", X, X @ problem.theta_star - y) / samples
    h = np.abs(A @ g).max(axis=1)
    expected = {
        "omega": np.abs(A).sum(axis=1).max(),
        "eta": max(np.linalg.norm(sigma - Hi, 2) for Hi in H),
        "gamma_l": max(np.abs(eigvalsh(Hi, sigma) - 1).max() for Hi in H),
        "gamma_g2": eigvalsh(H.mean(axis=0), sigma)[-1] - 1,
        "dual_gradient": np.abs(g.mean(axis=0)).max(),
        "net_gradient": h.mean(),
        "net_gradient_squared": (h**2).mean(),
        "gradient_energy": (g**2).sum() / 4,
    }
    constants = assess(problem, "theorem3").constants
    assert {name: constants[name].value for name in expected} == pytest.approx(expected, rel=1e-9)


def test_the_split_has_the_least_floor(instance):
    truth = np.array([1, 0.2, 0.003, -0.001, 0, 0])
    noise = instance["y"] - instance["X"] @ instance["theta_star"]
    problem = Problem.from_arrays(instance["X"], instance["X"] @ truth + noise, instance["W"], truth)
    constants = assess(problem, "theorem2").constants
    assert (constants["psi2"].value, constants["misfit"].value) == pytest.approx((2, 0.004))


def test_a_local_tolerance_rescues_a_network_too_slow_for_tau_zero():
    problem = load_problem(dim=40, samples=150, sparsity=1, rounds=11)
    assessment = assess(problem, "theorem2")
    assert assessment.predictions["theorem2"].applies
    gamma, tau = assessment.constants["gamma_l"].value, assessment.constants["tau_l"]
    assert 0 < tau.lower <= tau.upper == tau.value
    worst = max(np.linalg.eigvalsh(X.T @ X / 150)[-1] - 1 for X, _ in problem.shards)
    assert gamma < worst


def test_a_form_that_applies_is_not_traded_for_an_undecided_one():
    problem = load_problem(dim=40, samples=150, sparsity=1, rounds=11)
    predictions = assess(problem, "theorem2", certificate_dim=0).predictions
    assert predictions["theorem2-sharp"].applies


def test_a_witness_allows_for_a_nearly_singular_sigma():
    problem = load_problem(dim=4, agents=1, samples=2, covariance="toeplitz:0.9999")
    exact = np.vectorize(Fraction)
    X, sigma = exact(problem.X), Fraction(0.9999) ** np.abs(np.arange(4)[:, None] - np.arange(4)).astype(object)
    for side, A in (("lower", sigma - X.T @ X / 2), ("upper", X.T @ X / 2 - sigma)):
        found = brackets(problem, side, 0.0)[1]
        v = exact(found.witness.vector)
        assert found.lower <= v @ A @ v / np.abs(v).sum() ** 2 <= found.upper


@pytest.mark.parametrize("rows", [3, 40])
@pytest.mark.parametrize("spread", [0, 4.5])
def test_the_relative_range_holds_in_exact_arithmetic(rows, spread):
    rng, exact = np.random.default_rng(rows), np.vectorize(Fraction)
    root = np.logspace(0, -spread, 5)[:, None] * np.linalg.qr(rng.standard_normal((5, 5)))[0]
    X = rng.standard_normal((rows, 5)) @ root
    problem = Problem.from_rows(X, X[:, 0], [[1]], np.eye(5)[0], Sigma=root.T @ root)
    H, sigma = exact(X).T @ exact(X) / rows, exact(problem.covariance.dense())
    least, most = map(Fraction, global_hessian(problem).relative_range)
    assert positive_definite(most * sigma - H)
    assert not positive_definite(most * Fraction(99, 100) * sigma - H)
    assert positive_definite(H - least * sigma) if rows > 5 else least == 0


def test_the_rounding_of_observed_entries_widens_their_bracket():
    # Both an exact 0 and the all-ones matrix's 9e-15/(2·3 + 4) fit entries that are 0 to within 1e-15.
    lower, upper = entry_bracket([np.full((3, 3), 1e-16)], 2, 1e-15)
    assert lower == 0
    assert upper >= 9e-16


def test_an_unknown_norm_is_refused():
    class Euclidean(Ball):
        magnitudes = project_rows = None

    with pytest.raises(InputError, match="Euclidean"):
        assess(replace(load_problem(), ball=Euclidean(1.0)), "theorem2")


def test_large_d_forms_no_square_matrix():
    problem = load_problem(dim=20_000, samples=4, sparsity=1)
    tracemalloc.start()
    tau = assess(problem, "theorem2", step=0.5).constants["tau_g"]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (tau.basis, tau.upper) == ("estimated", np.inf)
    assert peak < 20_000**2  # A d×d matrix takes eight times this.


@pytest.mark.parametrize("covariance", ["identity", "toeplitz:0.7"])
@pytest.mark.parametrize("dim", [6, 12, 300])
def test_the_cheap_gamma_is_never_above_the_one_that_needs_no_tau(covariance, dim):
    problem = load_problem(dim=dim, samples=2, covariance=covariance)
    values = eigvalsh(problem.X.T @ problem.X / problem.rows, problem.covariance.dense())
    hessian = global_hessian(problem)
    assert hessian.surely_needs("lower") <= max(1 - values[0], 0) + 1e-12
    assert hessian.surely_needs("upper") <= max(values[-1] - 1, 0)
    assert (hessian.surely_needs("upper") > 1) == (dim == 300)


@pytest.mark.parametrize("regularizer", ["l1", "nuclear"])
@pytest.mark.parametrize("size", [1e6, 1e8, 1e29])
def test_a_form_beyond_single_precision_keeps_a_true_bracket(size, regularizer):
    # Ĥ dwarfs Σ = I but has a null space. There (1, −1, 0, 0) gives ½ for ℓ1, and 1 as a matrix of rank one.
    X = size * np.array([[[0.0, 0, 1, 1], [1, 1, 1, 1]], [[1, 1, 1, 1], [1, 1, 1, 1]]])
    arrays = {"X": X, "y": X[..., 0], "W": np.full((2, 2), 0.5), "theta_star": np.eye(4)[0], "Sigma": np.eye(4)}
    quick, narrowed = brackets(Problem.from_arrays(**arrays, regularizer=regularizer), "lower", 0)
    assert (0.5 if regularizer == "l1" else 1) <= narrowed.upper <= quick.upper
