"""Method, loss, form and gossip are independent: each combination against a naive loop, and against cvxpy."""

from functools import cache

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from numpy.polynomial.chebyshev import Chebyshev
from own_terms import GroupLasso, Huber
from sklearn.linear_model import Lasso

from bounds import Prediction
from checks import check, load_problem, verify_result
from solvers import InputError, L1Ball, L1Penalty, Logistic, Network, NuclearPenalty, Problem, Squared, solve
from solvers.methods import METHODS
from solvers.problem.reference import centralized
from solvers.problem.spectral import projection_error

AGENTS, ROWS, DIM, ROUNDS = 5, 8, 4, 2
RING = sum(np.roll(np.eye(AGENTS), shift, axis=0) for shift in (-1, 0, 1)) / 3
RNG = np.random.default_rng(0)
X = RNG.normal(size=(AGENTS * ROWS, DIM))
REAL = X @ [1.5, -1, 0, 0] + RNG.normal(size=len(X))
WEIGHTS = np.array([0, 1, 2, 0.5])

# The object, its response, its derivative written out again, and its sum for cvxpy.
LOSSES = {
    "squared": (Squared(), REAL, lambda u, y: u - y, lambda u, y: cp.sum_squares(u - y) / 2),
    "logistic": (
        Logistic(),
        1.0 * (REAL > 0),
        lambda u, y: 1 / (1 + np.exp(-u)) - y,
        lambda u, y: cp.sum(cp.logistic(u)) - y @ u,
    ),
    "huber": (
        Huber(),
        REAL,
        lambda u, y: (u - y) / np.maximum(abs(u - y), 1),
        lambda u, y: cp.sum(cp.huber(u - y)) / 2,
    ),
}


def soft(v, level):
    return np.sign(v) * np.maximum(np.abs(v) - level, 0)


def onto_ball(v, step):
    levels = (np.cumsum(np.sort(np.abs(v))[::-1]) - 1) / np.arange(1, DIM + 1)
    return soft(v, max(levels.max(), 0))


def soft_values(v, step):
    left, values, right = np.linalg.svd(v.reshape(2, 2))
    return (left @ np.diag(soft(values, 0.1 * step)) @ right).ravel()


def soft_pairs(v, step):
    return np.concatenate([p * soft(np.hypot(*p), 0.1 * step) / (np.hypot(*p) or 1) for p in (v[:2], v[2:])])


# The keywords, the proximal map written out again, and the term for cvxpy.
FORMS = {
    "ball": ({"radius": 1}, onto_ball, None),
    "l1": ({"form": "penalized", "penalty": 0.1}, lambda v, step: soft(v, 0.1 * step), cp.norm1),
    "weighted": (
        {"penalty": L1Penalty(0.1, WEIGHTS)},
        lambda v, step: soft(v, 0.1 * step * WEIGHTS),
        lambda x: WEIGHTS @ cp.abs(x),
    ),
    "nuclear": ({"penalty": NuclearPenalty(0.1)}, soft_values, lambda x: cp.normNuc(cp.reshape(x, (2, 2), "C"))),
    "group": ({"penalty": GroupLasso(0.1)}, soft_pairs, lambda x: cp.norm(x[:2]) + cp.norm(x[2:])),
}
POLYNOMIAL = Chebyshev.basis(ROUNDS, domain=np.linalg.eigvalsh(RING)[[0, -2]]).convert(kind=np.polynomial.Polynomial)
MIXING = {
    "plain": RING @ RING,
    "chebyshev": sum(c * np.linalg.matrix_power(RING, k) for k, c in enumerate(POLYNOMIAL.coef)) / POLYNOMIAL(1),
}
EXACT = [name for name in METHODS if name not in ("dgd2", "cta", "atc")]

each_case = pytest.mark.parametrize(("loss", "form"), [(loss, form) for loss in LOSSES for form in FORMS])


@cache
def built(loss, form, gossip):
    network = Network.from_matrix(RING).with_rounds(ROUNDS).with_gossip(gossip)
    return Problem.from_rows(X, LOSSES[loss][1], network, loss=LOSSES[loss][0], **FORMS[form][0])


def naive(name, loss, form, W, step, iterations):
    _, y, slope, _ = LOSSES[loss]
    shards = list(zip(np.split(X, AGENTS), np.split(y, AGENTS), strict=True))

    def grad(stack):
        return np.array([A.T @ slope(A @ row, b) / ROWS for (A, b), row in zip(shards, stack, strict=True)])

    def prox(stack):
        return np.array([FORMS[form][1](row, step) for row in stack])

    theta = earlier = tracked = last = z = np.zeros((AGENTS, DIM))
    lazy = (np.eye(AGENTS) + W) / 2
    for _ in range(iterations):
        if name == "tracking":
            tracked, last = W @ (tracked + grad(W @ theta) - last), grad(W @ theta)
            z = W @ theta - step * tracked
        elif name == "exact-diffusion":
            z, last = lazy @ (z + theta - earlier - step * (grad(theta) - last)), grad(theta)
        elif name == "pg-extra":
            z, last = z + W @ theta - lazy @ earlier - step * (grad(theta) - last), grad(theta)
        else:
            z = {
                "dgd2": W @ (W @ theta - step * grad(W @ theta)),
                "cta": W @ theta - step * grad(theta),
                "atc": W @ (theta - step * grad(theta)),
                "pgd": theta - step * grad(theta).mean(axis=0),
            }[name]
        theta, earlier = prox(z), theta
    return theta


@each_case
@pytest.mark.parametrize("gossip", MIXING)
def test_every_method_agrees_with_a_naive_loop(loss, form, gossip):
    for name in METHODS:
        found = solve(built(loss, form, gossip), name, step=0.15, iterations=12).theta
        assert np.abs(found).max() > 0.05
        np.testing.assert_allclose(found, naive(name, loss, form, MIXING[gossip], 0.15, 12), atol=1e-12, err_msg=name)


@each_case
def test_the_centralized_solution_and_the_exact_methods_agree_with_cvxpy(loss, form):
    x, (_, y, _, total), term = cp.Variable(DIM), LOSSES[loss], FORMS[form][2]
    objective = total(X @ x, y) / len(y) + (0.1 * term(x) if term else 0)
    program = cp.Problem(cp.Minimize(objective), [] if term else [cp.norm1(x) <= 1])
    program.solve(solver="SCS", eps=1e-11, max_iters=200_000)
    for gossip in MIXING:
        problem = built(loss, form, gossip)
        np.testing.assert_allclose(problem.theta_star, x.value, atol=1e-7)
        for name in EXACT:
            trace = solve(problem, name, step=0.1 / problem.datafit.curvature[1])
            np.testing.assert_allclose(trace.theta, np.tile(x.value, (AGENTS, 1)), atol=1e-7, err_msg=name)
    known = form not in ("weighted", "group") and (form == "ball" or loss != "huber")
    assert problem.reference.gap < 1e-12 if known else np.isnan(problem.reference.gap)


@pytest.mark.parametrize("dim", [30, 1200])
@pytest.mark.parametrize("form", ["constrained", "penalized"])
def test_a_penalty_gives_scikit_learns_lasso_in_both_forms(dim, form):
    rng = np.random.default_rng(1)
    design = rng.normal(size=(40, dim)) + rng.normal(size=(40, 1))
    y = design[:, :5].sum(axis=1) + rng.normal(size=40)
    expected = Lasso(0.05, fit_intercept=False, tol=1e-14, max_iter=10**6).fit(design, y).coef_
    problem = Problem.from_rows(design, y, RING, penalty=0.05, form=form)
    np.testing.assert_allclose(problem.theta_star, expected, atol=1e-9)
    assert (problem.penalty is None) == (form == "constrained")


@pytest.mark.parametrize("form", FORMS)
def test_a_check_of_any_loss_and_form_is_stored_and_verified(form):
    problem = built("huber", form, "chebyshev")
    result = check(problem, iterations=5)
    stored = result.problem
    assert {row["verdict"] for row in result.bounds.values()} == {"not-applicable"}
    assert (stored["loss"], stored["gossip"], stored["form"] == "constrained") == ("Huber", "chebyshev", form == "ball")
    assert not verify_result(result, problem).failed
    for other in built("squared", form, "chebyshev"), built("huber", form, "plain"):
        with pytest.raises(InputError, match="not the problem"):
            verify_result(result, other)


@pytest.mark.parametrize("source", [{"dim": DIM}, {"data": "frame", "response": "y"}])
def test_the_settings_choose_the_form_and_the_gossip(source):
    source = source | ({"data": pd.DataFrame(X).assign(y=REAL)} if "data" in source else {})
    problem = load_problem(**source, form="penalized", penalty=0.1, gossip="chebyshev", rounds=ROUNDS)
    assert (problem.penalty.strength, problem.norm_name) == (0.1, "l1")
    np.testing.assert_allclose(problem.network.W, MIXING["chebyshev"], atol=1e-12)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"form": "penalized"}, "needs a penalty"),
        ({"form": "penalised", "penalty": 0.1}, "unknown form"),
        ({"form": "constrained", "penalty": GroupLasso(0.1)}, "needs a radius"),
        ({"penalty": GroupLasso(0.1), "radius": 1}, "does not go with"),
        ({"penalty": GroupLasso(100)}, "every coefficient 0"),
        ({"penalty": "lasso"}, "positive finite number"),
        ({"penalty": L1Penalty(0.1, [1, 2])}, "2 weights"),
        ({"penalty": 0.1, "regularizer": "nuclear", "box": 1}, "box"),
        ({"loss": Logistic()}, "between 0 and 1"),
        ({"loss": "logistic"}, "a loss is an object"),
    ],
)
def test_what_makes_no_problem_is_refused(given, cause):
    with pytest.raises(InputError, match=cause):
        Problem.from_rows(X, REAL, RING, **given)


def test_the_default_radius_binds_under_any_loss():
    for loss, y, *_ in LOSSES.values():
        problem = Problem.from_rows(X, y, RING, loss=loss)
        assert np.abs(centralized(X, y, L1Ball(1e3), loss).theta).sum() > problem.ball.radius


def test_a_result_states_the_change_to_a_typed_matrix_and_stores_the_one_used():
    stored = check(Problem.from_rows(X, REAL, np.full((3, 3), 0.33333333)), iterations=1, limit_seconds=0).problem
    assert stored["weights_changed_by"] == pytest.approx(1e-8, rel=1e-6)
    np.testing.assert_allclose(stored["W"], 0.33333333 + 1e-8 * np.eye(3), rtol=0, atol=1e-15)
    assert Network.from_matrix(RING).adjustment == 0


class Instant:
    """The false bound that a run ends at θ* in one iteration."""

    name = title = "instant"

    def refuses(self, problem, method):
        return None

    def predict(self, problem, method, step):
        return Prediction(self.name, self.title, (), 0.0, 0.0)


@pytest.mark.parametrize(("box", "verdict"), [(0.5, "not-applicable"), (1.9, "violated")])
def test_no_verdict_rests_on_the_projection_on_a_box(box, verdict):
    problem = Problem.from_rows(X, REAL, RING, [0.5, -0.5, 0, 0], "nuclear", box=box)
    assert projection_error(problem, 0.5) == 0
    assert check(problem, Instant(), step=1, iterations=3, limit_seconds=0).verdict == verdict


@pytest.mark.parametrize("given", [{}, {"penalty": 0.01}, {"penalty": 0.01, "form": "penalized"}, {"radius": 1e3}])
@pytest.mark.parametrize("kind", ["plain", "offset", "near copies", "copies"])
def test_condensed_rows_give_the_problem_of_all_rows(monkeypatch, given, kind):
    rng = np.random.default_rng(0)
    tall = rng.normal(size=(20_001, 5))
    if "copies" in kind:
        tall[:, 4] = tall[:, 0] + 1e-3 * tall[:, 4] * (kind != "copies")
    tall -= tall.mean(axis=0)
    y = tall @ [1, -2, 0, 0.5, 0] + rng.normal(size=len(tall)) + 1e5 * (kind == "offset")
    found = Problem.from_rows(tall, y, RING, **given)
    monkeypatch.setattr("solvers.problem.instance.condensed", lambda *_: None)
    expected = Problem.from_rows(tall, y, RING, **given)
    assert found.reference.solved
    assert found.ball.radius == pytest.approx(expected.ball.radius, rel=1e-9)
    assert found.covariance.mu == pytest.approx(expected.covariance.mu, rel=1e-10)
    np.testing.assert_allclose(found.covariance.dense(), expected.covariance.dense(), rtol=0, atol=1e-13)
    np.testing.assert_allclose(tall @ found.theta_star, tall @ expected.theta_star, rtol=0, atol=1e-9)
