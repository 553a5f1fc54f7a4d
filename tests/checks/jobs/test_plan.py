import math

import numpy as np
import pytest
from scipy.linalg import eigvalsh

import checks
from checks.jobs.plan.theory import onset
from solvers import InputError, Problem, solve

SMALL = {"dim": 8, "samples": 100, "sparsity": 2, "search_samples": False}
RING = (1 + 2 * math.cos(2 * math.pi / 5)) / 3
BACKBONES = {"Abilene.graphml": (11, 15, 0.9184536902), "Geant2012.gml": (40, 4, 0.9788343965)}


def answers(*problem, **settings):
    """The schedule has tests of its own."""
    return checks.plan_run(*problem, **settings, schedule=False)


def problem_of(**settings):
    return checks.load_problem(**{key: value for key, value in settings.items() if key != "search_samples"})


@pytest.fixture(scope="module")
def small():
    return answers(**SMALL)


@pytest.mark.parametrize("graph", BACKBONES)
def test_with_the_measured_gamma_the_rounds_meet_the_condition_on_rho_and_one_fewer_does_not(data, graph):
    agents, samples, rho = BACKBONES[graph]
    problem = checks.load_problem(dim=2000, sparsity=2, samples=samples, graph=str(data / graph))
    plan = answers(problem, certificate_dim=0)
    gamma = max(np.linalg.norm(X, 2) ** 2 / samples for X, _ in problem.shards) - 1
    assert plan.constants["gamma_l"]["value"] == pytest.approx(gamma)
    assert plan.constants["tau_l"]["value"] == 0
    rounds, answer = plan.rounds["theorem2"], plan.answers["theorem2"]
    assert rho**rounds <= 1 / (108 * agents**1.5 * gamma) < rho ** (rounds - 1)
    assert {premise["name"]: premise["status"] for premise in answer["premises"]}["rho"] == "certified"
    assert 10 * plan.rounds["measured"] < plan.rounds["theorem2-sharp"] < rounds
    # So few rows refute the premise on ζ, and no number of rounds mends that.
    assert (answer["status"], answer["iterations"], answer["floor"]) == ("refuted", None, None)


@pytest.mark.parametrize(("graph", "rounds"), [("Abilene.graphml", 142), ("Geant2012.gml", 715)])
def test_corollary_1_on_the_backbones(record, data, graph, rounds):
    sizes = ("--dim", 2000, "--sparsity", 2, "--samples", BACKBONES[graph][1])
    plan = record("plan", *sizes, "--graph", data / graph, "--no-measure")
    assert plan["rounds"]["theorem2"] == plan["answers"]["corollary"]["rounds"] == rounds


def test_wine_over_abilene(data):
    wine = {"data": data / "winequality-red.csv", "response": "quality", "radius": 0.5}
    plan = answers(**wine, graph=str(data / "Abilene.graphml"), iterations=150)
    assert plan.rounds["theorem2"] == 154
    assert plan.answers["theorem2"]["status"] == "certified"


def test_the_relaxed_form_needs_fewer_rounds_and_its_promise_is_kept(small):
    problem, rounds = problem_of(**SMALL), small.rounds["theorem2-relaxed"]
    assert rounds < small.rounds["theorem2-sharp"]
    step = small.answers["theorem2-relaxed"]["step"]
    for count, verdict in ((rounds, "verified"), (rounds - 1, "not-applicable"))[:rounds]:
        assert checks.check(problem, "theorem2-relaxed", step=step, rounds=count, iterations=5).verdict == verdict
    answer = answers(problem, rounds=8).answers["theorem2-relaxed"]
    error = solve(problem.with_rounds(8), step=step, iterations=3 * answer["iterations"]).error
    assert error[answer["iterations"] :].max() <= answer["target"] < error[0]


def test_the_rounds_of_both_forms_are_the_fewest_that_meet_their_conditions(small):
    problem = problem_of(**SMALL)
    gamma = max(np.abs(eigvalsh(X.T @ X / 100) - 1).max() for X, _ in problem.shards)

    def c(rounds):
        omega = np.abs(np.linalg.matrix_power(problem.network.base, rounds) - 1 / 5).sum(axis=1).max()
        return 3 * gamma * omega * (2 + omega)

    paper, sharp = small.rounds["theorem2"], small.rounds["theorem2-sharp"]
    assert RING**paper <= 1 / (108 * 5**1.5 * gamma) < RING ** (paper - 1)
    assert small.answers["theorem2"]["rho_limit"] == pytest.approx(1 / (108 * 5**1.5 * gamma))
    assert c(sharp) <= 5 / 144 < c(sharp - 1)
    fewer = answers(problem, rounds=paper - 1)
    assert fewer.rounds == small.rounds
    assert [p["name"] for p in fewer.answers["theorem2"]["premises"] if p["status"] != "certified"] == ["rho"]


@pytest.mark.parametrize("form", ["theorem2", "theorem2-sharp"])
def test_following_the_plan_verifies_the_bound_and_reaches_the_target_on_time(small, form):
    answer = small.answers[form]
    result = checks.check(problem_of(**SMALL), step=answer["step"], rounds=answer["rounds"], iterations=100)
    assert result.bounds[form]["verdict"] == "verified"
    envelope, iterations = result.bounds[form]["envelope"], answer["iterations"]
    assert envelope[iterations] <= answer["target"] < envelope[iterations - 1]
    assert answer["communication_rounds"] == 2 * answer["rounds"] * iterations


def test_the_measured_rounds_are_the_fewest_within_ten_percent_of_the_centralized_error():
    problem = checks.load_problem(dim=60, samples=8, sparsity=2, agents=10, graph="path")
    centralized = solve(problem, "pgd", step=0.3).error[-1]
    plan = answers(problem, step=0.3, target=0.3)
    traces = [solve(problem.with_rounds(K), step=0.3) for K in range(1, plan.rounds["measured"] + 1)]
    assert len(traces) > 2
    assert traces[-1].error[-1] <= 1.1 * centralized < min(trace.error[-1] for trace in traces[:-1])
    assert plan.answers["measured"]["iterations"] == np.argmax(traces[-1].error <= 0.3)


def test_an_unstable_step_gets_no_rounds_and_no_promise(run):
    plan = answers(**SMALL, step=50)
    assert plan.rounds["measured"] is None
    assert {answer["iterations"] for answer in plan.answers.values()} == {None}
    assert "Lower --step" in run("plan", "--dim", 8, "--step", 50, "--no-search-samples", "--no-schedule").stdout


def test_a_target_below_every_floor_gets_no_iterations():
    assert {answer["iterations"] for answer in answers(**SMALL, target=1e-9).answers.values()} == {None}


def test_the_samples_found_are_where_the_verdict_changes():
    sizes = {"dim": 30, "sparsity": 1, "agents": 2}
    found = answers(**sizes, samples=5).samples
    tried = [trial["samples"] for trial in found["trials"]]

    def verdict(samples):
        return checks.check(checks.load_problem(**sizes, samples=samples), rounds="auto", iterations=5).verdict

    assert verdict(found["certified"]) == "verified"
    below = max(n for n in tried if n < found["not_refuted"])
    assert verdict(below) == "not-applicable"
    assert found["not_refuted"] <= max(1.1 * below, below + 1)


@pytest.mark.parametrize("start", [1, 7, 500])
@pytest.mark.parametrize("least", [1, 2, 37, 999, 1001])
def test_the_search_finds_a_threshold_from_either_side(start, least):
    assert onset(lambda n: n >= least, start, 1000, resolution=1) == (least if least <= 1000 else None)


def test_a_size_too_large_to_draw_is_planned_from_corollary_1(record):
    plan = record("plan", "--dim", 10**12, "--sparsity", 2, "--samples", 10**5)
    assert (plan["measured"], plan["rounds"]["measured"]) == (False, None)
    answer = plan["answers"]["theorem2"]
    assert (answer["status"], answer["step"]) == ("assumed", 0.5)
    assert answer["rounds"] == math.ceil(math.log(108 * 5**1.5 * 19) / -math.log(RING))
    # 24 s · 9 log d/N ≤ 5/36, with N = 5n.
    assert plan["answers"]["corollary"]["samples"] == math.ceil(24 * 2 * 9 * math.log(10**12) * 36 / 5 / 5)


def test_given_constants_replace_the_corollarys():
    given = {"mu": 0.5, "L": 2, "gamma_g2": 0, "gamma_l": 3, "tau_g": 0, "tau_l": 0, "dual_gradient": 0.001}
    plan = answers(constant=given | {"local_gradient": 0}, sparsity=1, rounds=200, target=0.01)
    answer = plan.answers["theorem2"]
    assert answer["rounds"] == math.ceil(math.log(108 * 5**1.5 * 2 * 3 / 0.5) / -math.log(RING))
    assert (answer["step"], answer["rate"], answer["floor"]) == pytest.approx((0.5, 0.875, 256e-6))
    assert answer["iterations"] == math.ceil(math.log(0.01 - 256e-6) / math.log(0.875))


@pytest.mark.parametrize(("model", "number"), [("subgaussian", 3), ("matrix-regression", 4), ("matrix-completion", 2)])
def test_every_model_is_planned_with_and_without_a_draw(run, model, number):
    sizes = {"model": model, "dim": 3, "sparsity": 2} | ({"spikiness": 3} if number == 2 else {})
    drawn, undrawn = answers(**sizes, search_samples=False), answers(**sizes, measure=False)
    assert drawn.answers["theorem2"]["status"] == "certified"
    assert 1 <= drawn.rounds["measured"] <= drawn.rounds["theorem2-sharp"] <= drawn.rounds["theorem2"]
    assert drawn.answers["corollary"] == undrawn.answers["corollary"]
    threshold = {2: 5**-5, 3: 1 / (54 * 5**2.5), 4: 1 / (432 * 5**2.5)}[number]
    assert undrawn.answers["corollary"]["rounds"] == math.ceil(math.log(threshold) / math.log(RING))
    assert (undrawn.rounds["theorem2"] is None) == (number == 2)
    assert f"Corollary {number}" in undrawn.tables()["needs"]["answer"].tolist()


@pytest.fixture
def table(tmp_path):
    """A CSV file whose last ten rows are for testing, with their responses shifted."""

    def write(shift):
        rng = np.random.default_rng(0)
        X = rng.normal(5, [1, 2, 3, 4, 5, 6], (30, 6))
        y = X[:, 0] + rng.standard_normal(30) + shift * (np.arange(30) >= 20)
        np.savetxt(tmp_path / "rows.csv", np.c_[X, y], delimiter=",", header="a,b,c,d,e,f,y", comments="")
        return X[:20], y[:20], {"data": tmp_path / "rows.csv", "response": "y", "train_rows": 20}

    return write


def test_leave_one_out_agrees_with_a_naive_one_on_the_raw_rows(table):
    X, y, source = table(0)
    chosen = checks.choose_radius(checks.load_problem(**source), folds=20)
    squares = []
    for held in range(20):
        kept = np.arange(20) != held
        scaled = (X - X[kept].mean(axis=0)) / X[kept].std(axis=0)
        fold = Problem.from_rows(scaled[kept], y[kept] - y[kept].mean(), [[1]], np.ones(6), radius=chosen.radius)
        theta = solve(fold, "pgd", step=0.3, iterations=150).theta[0]
        squares.append((scaled[held] @ theta + y[kept].mean() - y[held]) ** 2)
    assert chosen.trials["error"].min() == pytest.approx(np.mean(squares), rel=1e-6)
    assert chosen.trials["radius"].iloc[0] < chosen.radius < chosen.trials["radius"].iloc[-1]


def test_the_test_rows_do_not_move_the_radius(table, tmp_path):
    first, second = (answers(**table(shift)[2], cross_validate=True, iterations=60) for shift in (0, 100))
    assert first.cross_validation == second.cross_validation
    assert first.problem["radius"] == first.cross_validation["radius"]
    assert first.answers["measured"]["test_mse"] < 10 < second.answers["measured"]["test_mse"]
    first.save(tmp_path / "plan")
    assert {"radius", "rounds"} <= {file.stem for file in (tmp_path / "plan").rglob("*.pdf")}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--cross-validate",), "needs --data"),
        (("--folds", 3), "needs --cross-validate"),
        (("--data", "x.csv", "--cross-validate", "--radius", 1), "does not go with --radius"),
        (("--data", "x.csv", "--no-measure"), "does not go with --data"),
        (("--constant", "gamma_l"), "NAME=NUMBER"),
        (("--constant", "gamma=1"), "unknown constant 'gamma'"),
        (("--constant", "tau_g=-1"), "tau_g must be"),
        (("--constant", "local_gradient=nan"), "local_gradient must be"),
        (("--constant", "mu=2"), "mu ≤ L"),
        (("--model", "matrix-completion", "--no-measure"), "--spikiness"),
        (("--target", 0), "target"),
    ],
)
def test_refusals(refusal, arguments, message):
    assert message in refusal("plan", *arguments)


def test_a_given_problem_takes_no_model_settings(instance):
    with pytest.raises(InputError, match=r"^dim .*given problem"):
        answers(Problem.from_arrays(**instance), dim=5)


def test_a_floor_above_the_first_error_promises_no_iterations(run):
    noisy = {**SMALL, "noise": 20}
    answer = answers(**noisy).answers["theorem2"]
    assert (answer["status"], answer["iterations"]) == ("certified", None)
    assert answer["floor"] > 1
    assert "no progress is promised" in run("plan", "--dim", 8, "--samples", 100, "--noise", 20, "--no-schedule").stdout
