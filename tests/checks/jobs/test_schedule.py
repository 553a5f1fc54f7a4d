import re
import shlex
from copy import deepcopy
from dataclasses import replace
from fractions import Fraction
from itertools import count, islice

import cvxpy
import numpy as np
import pytest
from scipy.stats import binomtest

import checks
import reports
from bounds.worst_case.bound import class_of
from bounds.worst_case.search import certify
from checks.core.certificates.rounding import simulate
from checks.core.certificates.tails import Contraction, Face, follow
from checks.core.goal import arrival, watch
from checks.core.result import Result
from reports.records.schedule import Schedule
from solvers import InputError, Logistic, Method, Problem, Trace
from solvers.methods import METHODS, as_method, with_momentum
from solvers.program import Operators
from solvers.run import iterates

SIZES = {"dim": 6, "samples": 25, "sparsity": 2, "agents": 4, "graph": "path"}
OPTIONS = [*(f"--{name}={value}" for name, value in SIZES.items()), "--no-search-samples"]


def project(stack, radius):
    falling = -np.sort(-np.abs(stack))
    level = ((falling.cumsum(axis=1) - radius) / np.arange(1, stack.shape[1] + 1)).max(axis=1, keepdims=True)
    return np.sign(stack) * np.maximum(np.abs(stack) - np.maximum(level, 0), 0)


def pooled(problem):
    theta = cvxpy.Variable(problem.dim)
    loss = cvxpy.sum_squares(problem.X @ theta - problem.y) / problem.rows
    cvxpy.Problem(cvxpy.Minimize(loss), [cvxpy.norm1(theta) <= problem.ball.radius]).solve(
        solver=cvxpy.CLARABEL, tol_gap_abs=1e-13, tol_gap_rel=1e-13, tol_feas=1e-13
    )
    return theta.value


def naive(problem, schedule, count, centre, network=None):
    """The worst agent's relative distance at t = 0, …, count."""
    method, step, rounds = schedule["method"], schedule["step"], schedule["rounds"]
    W = None if network else np.linalg.matrix_power(problem.network.base, rounds)
    if schedule.get("gossip") == "chebyshev":
        values, vectors = np.linalg.eigh(problem.network.base)
        polynomial = np.polynomial.Chebyshev.basis(rounds, domain=(values[0], values[-2]))
        W = (vectors * polynomial(values) / polynomial(1)) @ vectors.T
    each = network and network.each_round()

    def mix(stack):
        for matrix in islice(each, rounds) if network else [W]:
            stack = matrix @ stack
        return stack

    def gradient(stack):
        return problem.weight * np.array([(X @ row - y) @ X for (X, y), row in zip(problem.shards, stack, strict=True)])

    theta = last = tracked = earlier = np.zeros((problem.agents, problem.dim))
    distances = [1.0]
    for _ in range(count):
        theta, last = theta + schedule.get("momentum", 0) * (theta - last), theta
        if method == "exact-diffusion":  # Its usual statement, which eliminates the correction.
            adapted = theta - step * gradient(theta)
            corrected = adapted + tracked - earlier
            ahead = tracked = (corrected + mix(corrected)) / 2
            earlier = adapted
        elif method == "pg-extra":
            mixed = mix(theta)
            ahead = tracked = tracked + mixed - step * gradient(theta) - earlier
            earlier = (theta + mixed) / 2 - step * gradient(theta)
        elif method == "cta":
            ahead = mix(theta) - step * gradient(theta)
        elif method == "atc":
            ahead = mix(theta - step * gradient(theta))
        elif method == "dgd2":
            mixed = mix(theta)
            ahead = mix(mixed - step * gradient(mixed))
        else:
            mixed = mix(theta)
            tracked, earlier = mix(tracked + gradient(mixed) - earlier), gradient(mixed)
            ahead = mixed - step * tracked
        theta = project(ahead, problem.ball.radius)
        distances.append(np.linalg.norm(theta - centre, axis=1).max() / np.linalg.norm(centre))
    return np.array(distances)


def assert_they_stay(problem, found, network=False, longest=10**6):
    centre = pooled(problem)
    for schedule in filter(None, [found["cheapest"], found["certified"], *found["front"]]):
        first = schedule["iterations"]
        distances = naive(problem, schedule, min(100 * first, longest), centre, network and problem.network)
        # A proof gives up what is unknown of θ̂, and so may enter an iteration after the run does.
        unknown = 3 * found["certificate"]["pooled_error"] if schedule["basis"] == "certified" else 0
        assert distances[first:].max() <= found["tolerance"] < distances[first - 1] + unknown / np.linalg.norm(centre)
        mixes = 2 if schedule["method"] in ("dgd2", "tracking") else 1
        assert schedule["communication_rounds"] == mixes * schedule["rounds"] * first
        assert schedule["bytes"] == 8 * problem.dim * schedule["communication_rounds"]


@pytest.fixture(scope="module")
def problem():
    return checks.load_problem(**SIZES)


@pytest.fixture(scope="module")
def plan():
    return checks.plan_run(**SIZES, search_samples=False)


def test_every_schedule_is_inside_from_its_iteration_on_and_outside_before(problem, plan):
    assert plan.schedule["certified"]["basis"] == "certified"
    assert_they_stay(problem, plan.schedule)
    costs = np.array([(each["communication_rounds"], -each["iterations"]) for each in plan.schedule["front"]])
    assert (np.diff(costs, axis=0) > 0).all()
    assert plan.schedule["cheapest"] == plan.schedule["front"][0]


WINE = {"data": "winequality-red.csv", "response": "quality", "radius": 0.5}


@pytest.mark.parametrize(
    ("source", "graph", "cheapest", "certified"),
    [
        (WINE, "Abilene.graphml", 21, 50),
        (WINE, "Geant2012.gml", 48, 200),
        ({"data": "eyedata.rda", "train_rows": 80}, None, 660, 31_660),
    ],
    ids=["abilene", "geant", "eyedata"],
)
def test_real_data(data, source, graph, cheapest, certified):
    problem = checks.load_problem(
        **source | {"data": data / source["data"]}, graph=str(data / graph) if graph else "ring"
    )
    result = checks.plan_run(problem)
    found = result.schedule
    assert found["search"]["complete"]
    assert found["cheapest"]["communication_rounds"] <= cheapest
    assert found["certified"]["communication_rounds"] <= certified
    assert_they_stay(problem, found, longest=30_000)
    assert checks.verify_result(result, problem, repeat=False).holds


@pytest.mark.parametrize(("method", "momentum"), [("exact-diffusion", None), ("pg-extra", None), ("dgd2", 0.3)])
def test_each_new_method_on_chebyshev_gossip_is_repeated_by_a_naive_loop_and_by_its_command(
    record, problem, method, momentum
):
    found = checks.plan_run(
        **SIZES, search_samples=False, methods=method, gossip="chebyshev", momentum=momentum
    ).schedule
    chosen = found["cheapest"]
    assert (chosen["method"], chosen["gossip"], chosen["momentum"]) == (method, "chebyshev", momentum or 0)
    assert_they_stay(problem, found)
    ran = record(*shlex.split(chosen["command"])[1:])["methods"][method]
    assert (ran["iterations_to_goal"], ran["rounds_to_goal"]) == (chosen["iterations"], chosen["communication_rounds"])


def test_plain_gossip_and_no_momentum_can_be_asked_for_and_cost_more(problem, plan):
    result = checks.plan_run(problem, gossip="plain", momentum=0, methods="atc,dgd2")
    assert {(each["gossip"], each["momentum"]) for each in result.schedule["front"]} == {("plain", 0)}
    assert result.schedule["cheapest"]["communication_rounds"] > plan.schedule["cheapest"]["communication_rounds"]
    assert checks.verify_result(result, problem).holds


def test_a_given_problem_is_verified_as_it_was_given_whichever_gossip_was_planned(problem):
    result = checks.plan_run(problem, gossip="chebyshev", methods="atc", rounds=9, step=0.4, momentum=0)
    assert result.schedule["certified"]["gossip"] == "chebyshev"
    assert checks.verify_result(result, problem).holds


def test_the_bytes_of_exchanging_the_normal_equations(problem, plan):
    gram = problem.X.T @ problem.X
    assert plan.schedule["exchange_bytes"] == gram[np.triu_indices(6)].nbytes + (problem.y @ problem.X).nbytes


@pytest.mark.parametrize("more", [(), ("--no-schedule",), ("--form=penalized", "--penalty=0.05")])
def test_the_answer_fits_a_screen(run, more):
    lines = run("plan", *OPTIONS, *more).stdout.splitlines()
    assert sum(max(-(-len(line.rstrip()) // 100), 1) for line in lines) <= 30


def test_no_point_of_a_grid_is_much_cheaper(problem, plan):
    centre, least = pooled(problem), plan.schedule["cheapest"]["communication_rounds"]
    for method, mixes in (("atc", 1), ("tracking", 2)):
        for rounds in (1, 2, 3, 4, 6, 8, 11):
            for step in 2 ** np.arange(-2.5, 1, 0.5):
                last = int(least / 1.1 / (mixes * rounds))
                distances = naive(problem, {"method": method, "step": step, "rounds": rounds}, 2 * last + 5, centre)
                assert distances[last:].max() > 0.01, (method, rounds, step)


def test_the_command_runs_the_schedule(record, problem, plan):
    chosen = plan.schedule["cheapest"]
    program, *words = shlex.split(chosen["command"])
    ((name, ran),) = record(*words)["methods"].items()
    assert (program, name, ran["iterations_to_goal"]) == ("dgd2", chosen["method"], chosen["iterations"])
    assert ran["communication_rounds"] == chosen["communication_rounds"]
    centre = pooled(problem)
    expected = naive(problem, chosen, chosen["iterations"], centre) * np.linalg.norm(centre)
    assert np.sqrt(ran["worst_error"]) == pytest.approx(expected, rel=1e-6)


def test_dear_iterations_buy_more_rounds(problem):
    found = checks.plan_run(
        problem, methods="tracking", gossip="plain", round_seconds=1e-6, iteration_seconds=2
    ).schedule
    chosen = found["cheapest"]
    assert chosen == found["front"][-1] != found["front"][0]
    assert chosen["seconds"] == pytest.approx(1e-6 * chosen["communication_rounds"] + 2 * chosen["iterations"])
    assert chosen["command"] is None
    assert_they_stay(problem, found)


def test_a_plug_in_is_searched_and_its_command_runs(record, tmp_path):
    plugin = tmp_path / "my method.py"
    plugin.write_text("from solvers import Method, methods\nMETHODS = {'own': Method.from_map('Own', methods.atc)}\n")
    chosen = record("plan", *OPTIONS, "--plugin", plugin, "--methods", "own", "--rounds", 3)["schedule"]["cheapest"]
    assert record(*shlex.split(chosen["command"])[1:])["methods"]["own"]["iterations_to_goal"] == chosen["iterations"]


def test_a_run_that_passes_through_the_tolerance_has_not_arrived():
    def course(*distances):
        return watch(((each**2, False) for each in distances), 0.1**2, 4)

    assert course(1, 0.05, 0.2, 0.05, 0.04, 0.03).arrival == 3
    assert course(1, 0.05, 0.04, 0.03, 0.05, 0.08, 0.11).arrival is None


@pytest.mark.parametrize(
    ("limits", "cause"), [({"rounds": 1, "step": 0.3}, "floor"), ({"iterations": 1}, "iterations")]
)
def test_without_a_schedule_the_plan_says_how_near_it_came_and_why(problem, limits, cause):
    result = checks.plan_run(problem, methods="dgd2", **limits)
    found, nearest = result.schedule, result.schedule["nearest"]
    assert (found["cheapest"], found["certified"], found["front"], nearest["stopped_by"]) == (None, None, [], cause)
    reached = naive(problem, nearest, nearest["iterations"], pooled(problem))[-1]
    assert 0.01 < nearest["distance"] == pytest.approx(reached, rel=1e-3)
    assert "No schedule" in repr(result)


def test_equal_columns_are_never_certified(problem):
    X = np.column_stack([problem.X, problem.X[:, np.abs(problem.theta_star).argmax()]])
    twins = Problem.from_rows(X, problem.y, problem.network, radius=1.0)
    found = checks.plan_run(twins, methods="dgd2", rounds=20, step=0.4).schedule
    assert (found["cheapest"]["basis"], found["certified"]) == ("observed", None)
    assert "unique" in found["uncertified"]


@pytest.mark.parametrize(("shift", "cause"), [(-1, "every agent is inside"), (1, "outside an iteration sooner")])
def test_verify_repeats_a_schedule_that_was_only_observed(problem, shift, cause):
    undeclared = Method("Mine", lambda *given: METHODS["dgd2"].update(*given), 2, name="mine")
    result = checks.plan_run(problem, methods=[undeclared], rounds=20, step=0.4)
    again = checks.verify_result(result, problem, method=undeclared)
    assert (again.holds, again.checked["verdict"]) == (True, "consistent")
    for each in (result.schedule["cheapest"], *result.schedule["front"]):
        count = each["iterations"]
        each |= {key: each[key] // count * (count + shift) for key in ("iterations", "communication_rounds", "bytes")}
    (failing,) = (row for row in checks.verify_result(result, problem, method=undeclared).claims if not row["holds"])
    assert cause in failing["claim"]


@pytest.mark.parametrize(("method", "proof"), [("dgd2", "limit"), ("atc", "face"), ("exact-diffusion", "worst-case")])
def test_verify_accepts_a_certified_schedule_and_no_better_one(problem, monkeypatch, method, proof):
    if proof == "limit":
        monkeypatch.setattr("checks.core.certificates.tails.MOST_ENTRIES", 0)
    result = checks.plan_run(problem, methods=method, rounds=20, step=0.4, momentum=0)
    assert result.schedule["certificate"]["proof"] == proof
    assert checks.verify_result(result, problem).holds
    assert_they_stay(problem, result.schedule)

    def sooner(found):
        for each in (found["certified"], found["cheapest"], *found["front"]):
            count = each["iterations"]
            each |= {key: each[key] // count * (count - 1) for key in ("iterations", "communication_rounds", "bytes")}

    def unwatched(found):
        found["certificate"]["handover"] = 1

    def redirected(found):
        for each in (found["certified"], found["cheapest"], *found["front"]):
            each["command"] = "dgd2 compare --methods=cta --step=9"

    def hastened(found):
        for each in (found["certified"], found["cheapest"], *found["front"]):
            words = Schedule(**each).options(0.01)
            each["command"] = shlex.join(["dgd2", "compare", "--momentum=0.98", *words])

    def relabelled(found):
        for each in (found["certified"], found["cheapest"], *found["front"]):
            each["label"] = "PG-EXTRA"

    for forge in (hastened, relabelled, sooner, unwatched, redirected, lambda found: found.update(tolerance=1e-7)):
        forged = deepcopy(result.record)
        forge(forged["schedule"])
        assert checks.verify_result(Result(forged), problem, repeat=False).failed


def test_a_generator_gets_no_certificate_however_long_it_behaves(problem):
    def treacherous(ops, theta, step):
        for time in count():
            theta = ops.project(ops.mix(theta - (step if time < 5000 else 50) * ops.gradient(theta)))
            yield theta

    found = checks.plan_run(problem, methods=[Method("late", treacherous, 1)], rounds=20, step=0.4).schedule
    assert (found["cheapest"]["basis"], found["certified"]) == ("observed", None)
    assert "generator" in found["uncertified"]


def test_a_users_map_of_a_known_form_is_certified(problem):
    mine = Method.from_map("mine", lambda ops, step, x: ops.project(ops.mix(-ops.gradient(x) * step + x)))
    assert checks.plan_run(problem, methods=[mine], rounds=20, step=0.4).schedule["certified"]["method"] == "mine"


def chatty(ops, theta, step):
    """It mixes 30 times at first and 3 times later, on stacks of twice the width."""
    for time in count():
        wide = np.tile(theta - step * ops.gradient(theta), 2)
        for _ in range(3 if time else 30):
            wide = ops.mix(wide)
        theta = ops.project(wide[:, : theta.shape[1]])
        yield theta


def test_the_rounds_are_counted_and_never_believed(problem):
    with pytest.raises(InputError, match="declares mixes=1"):
        checks.plan_run(problem, methods=[Method("chatty", chatty, 1), "atc"], step=0.4)
    method = Method("chatty", chatty)
    chosen = checks.plan_run(problem, methods=[method], rounds=7, step=0.4).schedule["cheapest"]
    rounds = 7 * (30 + 3 * (chosen["iterations"] - 1))
    assert (chosen["communication_rounds"], chosen["bytes"]) == (rounds, rounds * 8 * 12)
    ran = checks.compare_methods(problem, [method], rounds=7, step=0.4, iterations=40, tolerance=0.01).methods["chatty"]
    assert (ran["rounds_to_goal"], ran["communication_rounds"]) == (rounds, 7 * (30 + 3 * 39))
    assert ran["bytes"] == ran["communication_rounds"] * 8 * 12 * 6  # A path of four has six directed links.


def test_a_method_that_takes_exact_averages_wins_nothing(problem):
    cheat = Method.from_map("cheat", lambda ops, step, x: ops.project(ops.mix(ops.average(x - step * ops.gradient(x)))))
    with pytest.raises(InputError, match="centralized"):
        checks.plan_run(problem, methods=[cheat, "atc"])
    result = checks.compare_methods(problem, [cheat, "dgd2"], rounds=20, step=0.4, iterations=40)
    assert result.methods["cheat"]["rounds_to_goal"] < result.methods["dgd2"]["rounds_to_goal"]
    assert "cheat" not in reports.document(result.record).headline


@pytest.mark.parametrize(("levels", "rows", "agents"), [(13, 130, 5), (9, 90, 3)])
def test_a_balanced_one_way_design_is_certified(levels, rows, agents):
    X = np.eye(levels)[np.arange(rows) % levels]
    X = (X - X.mean(axis=0))[:, 1:] / X.std(axis=0)[1:]
    y = X[:, 0] - X[:, 1] / 2 + np.random.default_rng(0).standard_normal(rows) / 10
    design = Problem.from_rows(X, y, checks.load_problem(agents=agents).network, radius=1.0)
    found = checks.plan_run(design, methods="dgd2", iterations=60).schedule
    assert found["certified"]
    assert_they_stay(design, found)


def test_a_step_at_which_the_run_leaves_is_not_certified(problem):
    centre, outcomes = pooled(problem), set()
    allowed = 0.05 * np.linalg.norm(centre)
    for name in ("dgd2", "atc", "cta"):
        for rounds, step in ((1, 0.5), (4, 0.5), (12, 0.9), (12, 1.6), (12, 2.5), (12, 0.05)):
            given = problem.with_rounds(rounds), METHODS[name], step
            prefixes = islice(follow(*given, Face(*given), centre, allowed), 60)
            proved = next((each for each in prefixes if each.floor + each.stay <= allowed), None)
            outcomes.add(proved is None)
            if proved:
                distances = naive(problem, {"method": name, "step": step, "rounds": rounds}, 200, centre)
                assert distances[proved.first :].max() <= 0.05
    assert outcomes == {True, False}


@pytest.mark.parametrize("method", ["dgd2", "atc"])
def test_the_ball_on_a_face_holds_the_rest_of_the_run(problem, method):
    mixed, drift, stays = problem.with_rounds(6), 0.0, []
    face, run = Face(mixed, METHODS[method], 0.9), list(islice(simulate(mixed, METHODS[method].program, 0.9), 40))
    for now in run:
        point, stay = face.ball(now, drift)
        assert max(np.linalg.norm(later.following[0] - point) for later in run[now.time :]) <= stay
        drift, stays = face.carried(now, drift), [*stays, stay]
    assert stays[0] == np.inf > stays[-1]


@pytest.mark.parametrize("method", ["exact-diffusion", "tracking", "atc+0.3"])
@pytest.mark.parametrize("start", ["zero", "solution"])
def test_the_ball_of_a_lyapunov_function_holds_the_rest_of_the_run(problem, method, start):
    """From θ̂ itself, a method with a second stack first moves away."""
    centre, method = pooled(problem), as_method(method)
    mixed = replace(problem.with_rounds(8), theta0=np.tile(centre * (start == "solution"), (4, 1)))
    stored = certify(method.program, 0.3, class_of(mixed), 0.99).stored()
    prefixes = list(islice(follow(mixed, method, 0.3, Contraction(mixed, method, 0.3, stored), centre, 9.0), 150))
    run = np.array([mixed.theta0, *iterates(mixed, method, 0.3, 400)])
    for seen in prefixes:
        assert np.linalg.norm(run[seen.time :] - run[seen.time], axis=(1, 2)).max() <= seen.stay
    assert prefixes[-1].stay < 1e-5


def test_a_lyapunov_function_of_another_step_or_network_proves_no_schedule(problem):
    result = checks.plan_run(problem, methods="exact-diffusion", rounds=8, step=0.3, gossip="plain")
    program = METHODS["exact-diffusion"].program
    for rounds, step in ((8, 0.2), (30, 0.3)):
        forged = deepcopy(result.record)
        other = certify(program, step, class_of(problem.with_rounds(rounds)), 0.99)
        forged["schedule"]["certificate"]["lyapunov"] = other.stored()
        assert checks.verify_result(Result(forged), problem, repeat=False).failed
    assert checks.verify_result(result, problem, repeat=False).holds


@pytest.mark.parametrize("method", METHODS)
def test_the_bound_on_an_iterations_rounding_holds_against_fractions(problem, method):
    exact = np.vectorize(Fraction, otypes=[object])
    mixed, program = problem.with_rounds(3), METHODS[method].program
    W, radius, shards = (
        exact(mixed.network.W),
        Fraction(mixed.ball.radius),
        [tuple(map(exact, s)) for s in mixed.shards],
    )

    def gradient(stack):
        return np.array([(X @ row - y) @ X for (X, y), row in zip(shards, stack, strict=True)]) * Fraction(4, 100)

    def onto_ball(stack):
        levels = ((-np.sort(-abs(stack))).cumsum(axis=1) - radius) / exact(np.arange(1, 7))
        return np.sign(stack) * np.maximum(abs(stack) - np.maximum(levels.max(axis=1, keepdims=True), 0), 0)

    ops = Operators(W.dot, gradient, onto_ball, lambda stack: stack.sum(axis=0, keepdims=True) / 4)
    for now in islice(simulate(mixed, program, 0.7), 4):
        true = program.at(0.7, lambda value: Fraction(value.p, value.q)).advance(ops, list(exact(now.state)))
        error = np.linalg.norm((np.array(true) - exact(now.following)).astype(float))
        assert 0 < error <= now.rounding < 1e-11


def test_a_periodic_network_gets_an_observed_schedule_and_no_theorem():
    problem = checks.load_problem(**SIZES | {"graph": "one-peer", "agents": 5})
    result = checks.plan_run(problem, methods="atc", step=0.6, iterations=30)
    assert (list(result.answers), result.schedule["certified"]) == (["measured"], None)
    assert_they_stay(problem, result.schedule, network=True)


def test_under_loss_the_share_is_that_of_fresh_seeds_and_nothing_is_certified():
    problem = checks.load_problem(**SIZES, link_loss=0.3)
    result = checks.plan_run(
        problem, methods="atc", step=0.6, tolerance=0.05, iterations=20, share=0.7, search_seconds=2
    )
    found = result.schedule
    chosen, centre = found["cheapest"], pooled(problem)
    test, first = chosen["reliability"], chosen["iterations"]
    assert (chosen["basis"], chosen["horizon"], found["certified"]) == ("sampled", 2 * first, None)
    seeds = range(test["first_seed"], test["first_seed"] + test["seeds"])
    runs = [naive(problem, chosen, 2 * first, centre, problem.network.with_seed(seed)) for seed in seeds]
    assert test["inside"] == sum(each[first:].max() <= 0.05 for each in runs)
    interval = binomtest(test["inside"], test["seeds"]).proportion_ci()
    assert test["interval"] == pytest.approx(interval)
    assert test["met"] == (interval.low >= 0.7)
    start, end = test["spread"]["window"]
    late = [
        naive(problem, chosen, end, centre, problem.network.with_seed(seed))[start:]
        for seed in seeds[: test["spread"]["seeds"]]
    ]
    assert test["spread"]["median"] == pytest.approx(np.median(late), rel=1e-5)
    assert problem.network.base_rho < found["mean_square_rate"] < 1
    assert result.tables()["front"]["basis"].iloc[0] == "sampled"
    assert checks.verify_result(result, problem).holds
    # A consistent forgery: one seed fewer inside, with the share and the interval that follow from that.
    fewer = binomtest(test["inside"] - 1, test["seeds"])
    for each in chosen, *(each for each in found["front"] if each == chosen):
        each["reliability"] |= {"inside": fewer.k, "share": fewer.statistic, "interval": list(fewer.proportion_ci())}
    failing = [row["claim"] for row in checks.verify_result(result, problem).claims if not row["holds"]]
    assert any(re.search("seeds.*inside", claim) for claim in failing)


def test_a_noisy_run_that_stays_under_the_goal_has_reached_it(problem):
    def noisy(ops, theta, step):
        rng = np.random.default_rng(0)
        while True:
            theta = ops.project(ops.mix(theta - step * ops.gradient(theta)) + 1e-4 * rng.standard_normal(theta.shape))
            yield theta

    for tolerance in (None, 0.01):
        given = {"step": 0.4, "rounds": 30, "iterations": 100, "tolerance": tolerance}
        runs = checks.compare_methods(problem, [Method("noisy", noisy, 1), "atc"], **given).methods
        assert runs["noisy"]["status"] == "oscillating"
        assert abs(runs["noisy"]["iterations_to_goal"] - runs["atc"]["iterations_to_goal"]) <= 1
    swinging = Trace("dgd2", 1.0, np.array([2.0, 0.5] * 30), np.ones(59), np.zeros((1, 1)), "oscillating")
    assert arrival(swinging, 1) is None


def test_compare_tunes_for_the_worst_agent(problem):
    centre = pooled(problem)
    ran = checks.compare_methods(problem, ["atc"], rounds=12, tune=True, tolerance=0.02, iterations=40).methods["atc"]
    for trial in filter(lambda trial: trial["arrival"], ran["tuning"]):
        distances = naive(problem, {"method": "atc", "step": trial["step"], "rounds": 12}, 40, centre)
        assert ran["iterations_to_goal"] <= trial["arrival"] == np.flatnonzero(distances > 0.02)[-1] + 1
    assert ran["iterations_to_goal"] == ran["tuning"][0]["arrival"] > 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--tolerance", 1), "tolerance"),
        (("--methods", "pgd"), "centralized"),
        (("--methods", "newton"), "unknown method"),
        (("--round-seconds", 0), "every schedule is free"),
        (("--share", 0.5), "needs --link-loss"),
        (("--no-schedule", "--tolerance", 0.1), "does not go with --no-schedule"),
        (("--no-measure", "--tolerance", 0.1), "does not go with --tolerance"),
        (("--no-measure", "--link-loss", 0.1), "needs a fixed symmetric W"),
    ],
)
def test_refusals(refusal, arguments, message):
    assert message in refusal("plan", *arguments)


@pytest.mark.parametrize("kind", ["penalized", "logistic"])
def test_where_no_theorem_applies_plan_and_compare_still_run_and_agree(problem, kind):
    given = {"form": "penalized", "penalty": 0.05} if kind == "penalized" else {"loss": Logistic(), "radius": 2.0}
    y = problem.y if kind == "penalized" else (problem.y > 0).astype(float)
    other = Problem.from_rows(problem.X, y, problem.network, **given)
    plan = checks.plan_run(other, methods="atc", rounds=25)
    assert (list(plan.answers), plan.constants) == (["measured"], {})
    assert {"penalized": "penalized", "logistic": "quadratic"}[kind] in plan.notes[0]
    chosen = plan.schedule["cheapest"]
    run = {"step": chosen["step"], "rounds": 25, "iterations": 4 * chosen["iterations"], "tolerance": 0.01}
    assert checks.compare_methods(other, ["atc"], **run).methods["atc"]["rounds_to_goal"] == 25 * chosen["iterations"]
    by_default = checks.compare_methods(other, ["tracking"], rounds="auto")
    assert (by_default.step_rule, by_default.rounds_rule) == ("curvature", "given")
    assert by_default.methods["tracking"]["worst_agent"] < 1e-12


@pytest.mark.parametrize("seeds", [range(6, 8), range(32)], ids=["few", "many"])
def test_no_certified_schedule_is_left_on_hostile_problems(seeds):
    proofs = []
    for seed in seeds:
        rng = np.random.default_rng(seed)
        agents, rows = int(rng.integers(1, 6)), int(rng.integers(2, 9))
        X = rng.standard_normal((agents * rows, 4)) @ (np.eye(4) + rng.uniform(0, 0.5)) * 10.0 ** rng.integers(-2, 3)
        X *= np.repeat(rng.uniform(0.5, 1.5, agents), rows)[:, None]
        y = X @ rng.standard_normal(4) + X.std() * rng.standard_normal(len(X))
        norm, strongest = rng.choice(["l1", "nuclear"], p=[0.7, 0.3]), np.abs(y @ X).max() / len(y)
        form = {"form": "penalized", "penalty": strongest / 10} if seed % 2 else {"radius": rng.uniform(0.2, 2)}
        network = checks.load_problem(agents=agents, graph="path", dim=3).network
        hostile = Problem.from_rows(X, y, network, regularizer=norm, theta0=rng.standard_normal((agents, 4)), **form)
        method, tolerance = ("exact-diffusion", "dgd2", "atc", "tracking", "cta")[seed % 5], rng.choice([0.1, 1e-3])
        found = checks.plan_run(hostile, methods=method, tolerance=tolerance, search_seconds=3, iterations=300).schedule
        if chosen := found["certified"]:
            mixed, centre = hostile.with_rounds(chosen["rounds"]).with_gossip(chosen["gossip"]), hostile.reference.theta
            run = np.array(
                [mixed.theta0, *iterates(mixed, with_momentum(method, chosen["momentum"]), chosen["step"], 3000)]
            )
            worst = np.linalg.norm(run[chosen["iterations"] :] - centre, axis=2).max()
            assert worst <= tolerance * np.linalg.norm(centre), seed
            proofs.append(found["certificate"]["proof"])
    assert len(proofs) >= len(seeds) // 2
