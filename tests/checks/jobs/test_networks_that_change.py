import copy
import re
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
import scipy.linalg

import bounds
import checks
from benchmarks import carried
from benchmarks.networks import closest, instances
from bounds import theorem2
from bounds.cone import routes
from checks.core.result import Result
from solvers import InputError, Network, Problem, solve
from solvers.methods import METHODS
from solvers.problem.graphs import one_way_rounds

SMALL = {"dim": 4, "samples": 40, "sparsity": 1}
FLAGS = ["--dim=4", "--samples=40", "--sparsity=1", "--iterations=30"]


def test_the_path_bound_is_verified_and_tight_on_abilene(data):
    problem = checks.load_problem(graph=data / "Abilene.graphml", link_loss=0.2, dim=8, samples=100, rounds=2)
    result = checks.check(problem, iterations=60)
    cone = result.bounds["cone"]
    assert cone["verdict"] == "verified"
    assert np.max(np.divide(cone["envelope"], result.run["error"])[-20:]) < 10
    drawn = [np.linalg.norm(A - 1 / 11, 2) for A in islice(problem.network.steps(), 120)]
    assert result.constants["rho"]["value"] == pytest.approx(max(drawn), rel=1e-12)
    assert (result.problem["edges"], result.problem["link_loss"]) == (14, 0.2)


def test_no_loss_is_the_fixed_network(record):
    plain, lossless = (record("theorem2", *FLAGS, *more) for more in ([], ["--link-loss=0"]))
    assert (plain["run"], plain["bounds"]["cone"]) == (lossless["run"], lossless["bounds"]["cone"])


def test_no_random_run_leaves_the_path_bound():
    ratios = [closest(*case) for _, *case in islice(instances(8), 48)]
    assert 0.9 < max(ratios) <= 1


@pytest.mark.parametrize("method", ["dgd2", "cta", "atc"])
def test_each_q_is_the_norm_of_what_an_iteration_does_and_the_spectra_stay_above_it(method):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((5, 30, 3)) * rng.uniform(0.5, 1.5, (5, 1, 1))
    W = [0.3 * each + 0.7 * rng.permutation(each) for each in one_way_rounds("one-peer", 5)]
    problem = Problem.from_arrays(X, np.zeros((5, 30)), W, np.ones(3), radius=1e6)
    # Far inside the ball and with y = 0, one iteration is linear, and the method itself gives its matrix.
    starts = np.eye(15).reshape(15, 5, 3)
    M = [solve(replace(problem, theta0=e), method, step=0.4, iterations=1).theta.ravel() for e in starts]
    bound = bounds.cone_bound(replace(problem, ball=replace(problem.ball, radius=3)), method, step=0.4, iterations=1)
    steps = np.array([list(islice(problem.network.steps(), METHODS[method].mixes))])
    factors, norm = routes.Factors.of(METHODS[method].scheme, steps), np.linalg.norm(M, 2)
    assert routes.by_matrix(problem, 0.4)(factors)[0][0] == pytest.approx(norm, rel=1e-10)
    assert bound.path.q[0] <= norm + 1e-10
    assert norm < routes.Spectra.of(problem, 0.4).route(factors)[0][0] < 2 * norm


@pytest.mark.parametrize("sides", carried.TRUE.values(), ids=carried.TRUE)
def test_the_steps_of_theorem2_hold_with_two_one_way_steps(sides):
    assert carried.climb(sides, seed=0, starts=2, moves=40) <= 1


def test_what_needs_one_symmetric_w_says_so(record, refusal):
    found = record("theorem3", *FLAGS, "--graph=one-peer", "--agents=8")
    assert [each["status"] for each in found["bounds"]["theorem3"]["premises"]] == ["refuted"]
    for name in ("theorem3", "theorem3-sharp", "limit"):
        assert found["bounds"][name]["verdict"] == "not-applicable"
        assert "symmetric W" in found["bounds"][name]["advice"][0]
    assert "symmetric W" in found["local_rate"]["skipped"]
    # ρ is 1 here, at which the theorem's own formula would give no step.
    assert found["constants"]["rho"]["value"] == pytest.approx(1)
    assert 0.01 < found["run"]["step"] < 1 / 16
    assert "symmetric W" in refusal("lemmas", *FLAGS, "--link-loss=0.1")
    assert "symmetric W" in refusal("corollaries", "--run", *FLAGS, "--link-loss=0.1")
    assert "needs --run" in refusal("corollaries", "--link-loss=0.1")


def test_a_users_theorem_is_not_stretched_to_such_a_network():
    mine = replace(theorem2.SHARP, name="mine", changing_networks=False, symbols={"w": lambda p: p.network.W[0, 0]})
    problem = checks.load_problem(**SMALL, link_loss=0.1, rounds=40)
    result = checks.check(problem, mine, iterations=5)
    assert result.verdict == "not-applicable"
    assert "w" not in result.constants
    assert checks.verify_result(result, problem, bounds=[mine]).holds


def test_nothing_is_certified_under_loss_before_the_length_is_known():
    problem = checks.load_problem(**SMALL, link_loss=0.1, rounds=40)
    found = bounds.assess(problem, replace(theorem2.SHARP, changing_networks=True))
    assert found.predictions["theorem2-sharp"].status == "undecided"
    assert found.lasting(100).predictions["theorem2-sharp"].applies
    with pytest.raises(InputError, match="give iterations"):
        bounds.cone_bound(problem, step=0.5)


def test_a_prediction_ends_where_the_measured_steps_do():
    X = np.tile(np.sqrt(2) * np.eye(2), (2, 2, 1))
    # Twenty iterations mix perfectly. In the next one the agents do not mix, and their noise pulls them apart.
    steps = [np.full((2, 2), 0.5)] * 40 + [np.eye(2)] * 2
    problem = Problem.from_arrays(X, np.array([X[0] @ [1, 0.5], X[1] @ [1, -0.5]]), steps, np.array([1.0, 0]))
    found = bounds.assess(problem, "theorem2")
    early = found.lasting(40).predictions["theorem2-sharp"]
    error = solve(problem, "dgd2", step=found.step, iterations=21).error
    assert early.applies
    assert error[21] > 100 * early.envelope(error[0], 20)[20]
    with pytest.raises(InputError, match=r"20 iterations.* 21"):
        early.envelope(error[0], 21)
    assert found.lasting(42).predictions["theorem2-sharp"].horizon is None


def test_verify_follows_a_repeated_step_from_one_certificate_to_the_next(monkeypatch):
    monkeypatch.setattr(routes, "affordable_matrices", lambda _: 5)
    problem = checks.load_problem(dim=6, samples=30, sparsity=1, link_loss=1e-6, rounds=1)
    result = checks.check(problem, "cone", method="cta", step=0.2, iterations=10, certificate_dim=0)
    q = result.bounds["cone"]["path"]["q"]
    assert q[4] > q[5]
    assert checks.verify_result(result, problem, repeat=False).holds


@pytest.fixture(scope="module")
def stored():
    problem = checks.load_problem(**SMALL, link_loss=0.3, rounds=2)
    return problem, checks.check(problem, iterations=12).record


def test_verify_vouches_for_a_path_and_only_on_its_own_draws(stored):
    problem, record = stored
    assert checks.verify_result(Result(record), problem).holds
    with pytest.raises(InputError, match="differs in losses"):
        checks.verify_result(Result(record), replace(problem, network=problem.network.with_seed(1)))


@pytest.mark.parametrize(("key", "claim"), [("q", "each q_t"), ("beta", "each β_t"), ("push", "each αβ_t")])
def test_verify_notices_one_lowered_number_of_a_path(stored, key, claim):
    problem, record = stored[0], copy.deepcopy(stored[1])
    path = record["bounds"]["cone"]["path"]
    path[key][int(np.argmax(path[key]))] *= 0.999
    claims = checks.verify_result(Result(record), problem, repeat=False).claims
    assert any(claim in each["claim"] for each in claims if not each["holds"])


@pytest.mark.parametrize(
    ("sizes", "method", "certificate"),
    [
        ({"dim": 300, "samples": 40, "rounds": 12}, "dgd2", "blocks"),
        ({"dim": 60, "samples": 400, "agents": 26}, "cta", "spectra"),
        ({"dim": 60, "samples": 400, "agents": 26}, "atc", "spectra"),
    ],
)
def test_verify_finds_the_same_q_with_its_own_code(sizes, method, certificate):
    problem = checks.load_problem(**sizes, sparsity=1, link_loss=0.2)
    result = checks.check(problem, "cone", method=method, step=0.25, iterations=5, certificate_dim=0)
    assert (result.verdict, result.bounds["cone"]["path"]["methods"]) == ("verified", [certificate])
    verified = checks.verify_result(result, problem, repeat=False)
    (claim,) = (each for each in verified.claims if "each q_t" in each["claim"])
    assert verified.holds
    assert claim["recomputed"] == pytest.approx(claim["stored"], rel=1e-6)


def test_a_long_path_forms_its_last_matrices_and_certifies_each_within_two_percent(monkeypatch):
    problem = checks.load_problem(dim=45, samples=150, link_loss=0.2)
    monkeypatch.setattr(routes, "_MATRIX_WORK", 3 * 325**3)
    result = checks.check(problem, "cone", method="atc", step=0.6, iterations=5)
    path = result.bounds["cone"]["path"]
    H = scipy.linalg.block_diag(*(X.T @ X / 150 for X, _ in problem.shards))
    norms = [
        np.linalg.norm(np.kron(B, np.eye(45)) @ (np.eye(225) - 0.6 * H), 2) for B in islice(problem.network.steps(), 5)
    ]
    ratios = np.divide(path["q"], norms)
    assert path["methods"] == ["spectra", "matrix"]
    assert 1 <= ratios[2:].min() <= ratios[2:].max() < 1.02 < ratios[:2].max()
    assert ratios.min() >= 1
    assert checks.verify_result(result, problem, repeat=False).holds


def test_a_sweep_varies_the_loss_with_the_draws_of_a_plain_run():
    swept = checks.run_sweep(**SMALL, rounds=2, step=0.5, iterations=10, vary={"link_loss": [0, 0.5]}, seed=4)
    for loss, row in zip((0, 0.5), swept.runs, strict=True):
        problem = checks.load_problem(**SMALL, rounds=2, link_loss=loss, seed=4)
        assert row["final_error"] == solve(problem, step=0.5, iterations=10).error[-1]


def test_a_directed_file_gets_weights_in_the_direction_of_its_edges(tmp_path, refusal):
    (path := tmp_path / "cycle.edges").write_text("a b\nb c\nc a\n")
    network = checks.load_problem(**SMALL, graph=path, directed=True).network
    assert np.abs(next(network.steps()) - np.array([[1, 0, 1], [1, 1, 0], [0, 1, 1]]) / 2).max() < 1e-15
    assert (network.edges, network.fixed) == (3, False)
    assert "two-way" in refusal("theorem2", f"--graph={path}", "--directed", "--link-loss=0.1")
    path.write_text("a b\nb c\nc b\n")
    message = refusal("theorem2", f"--graph={path}", "--directed")
    assert re.search("strongly connected.*node b.*node a", message)


def test_an_instance_may_hold_a_sequence(instance, tmp_path, record, refusal):
    W = one_way_rounds("one-peer", 3)
    np.savez(path := tmp_path / "instance.npz", **instance | {"W": W})
    found = record("theorem2", f"--instance={path}", "--iterations=10", "--step=0.5")
    expected = solve(Problem.from_arrays(**instance | {"W": Network.from_matrix(W)}), step=0.5, iterations=10)
    assert found["run"]["error"] == pytest.approx(expected.error, rel=1e-12)
    assert (found["problem"]["period"], found["problem"]["directed"]) == (2, True)
    W[1, 2, 2] += 0.1
    np.savez(path, **instance | {"W": W})
    assert re.search(r"W\[1\].*stochastic.*row 2", refusal("theorem2", f"--instance={path}"))


@pytest.mark.parametrize("loss", ["1", "-0.1", "20"])
def test_a_loss_outside_its_range_is_refused(refusal, loss):
    assert "should lie in [0, 1)" in refusal("theorem2", f"--link-loss={loss}")


@pytest.mark.parametrize("network", [{"link_loss": 0.2}, {"graph": "one-peer", "agents": 8}])
def test_theorem2_is_verified_with_the_rounds_that_it_picks(network):
    problem = checks.load_problem(**SMALL, **network)
    result = checks.check(problem, rounds="auto", iterations=20)
    assert result.verdict == result.bounds["theorem2-sharp"]["verdict"] == "verified"
    assert result.problem["rounds"] == 3 or "link_loss" in network
    assert checks.verify_result(result, problem, repeat=False).holds
    assert "Try --rounds" in " ".join(checks.check(problem, iterations=20).bounds["theorem2"]["advice"])


@pytest.mark.parametrize("graph", ["exponential", "one-peer"])
def test_the_floor_of_a_short_path_is_where_a_long_one_ends(graph):
    problem = checks.load_problem(graph=graph, agents=5, rounds=1)
    short, long = (bounds.cone_bound(problem, step=0.01, iterations=count) for count in (5, 6000))
    assert short.floor == pytest.approx(long.envelope(1.0, 6000)[-3:].max(), rel=1e-9)
    assert short.floor > solve(problem, step=0.01).error[-1]


def test_no_bound_has_a_floor_while_later_steps_are_unknown():
    result = checks.check(checks.load_problem(**SMALL, link_loss=0.1), rounds="auto", iterations=7)
    verified = [row for row in result.bounds.values() if row["verdict"] == "verified"]
    assert len(verified) >= 2
    assert {(row["floor"], row["horizon"], row["looseness"]["floor"]) for row in verified} == {(None, 7, None)}
