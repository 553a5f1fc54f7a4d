"""Theorems 2 and 3 with weak premises."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.optimize
import sympy

import bounds
import checks
from benchmarks.relaxed import attack
from bounds import relaxed
from bounds.lemmas import PROOFS
from bounds.prediction import exact
from solvers import Problem

NAMES = ["theorem2-relaxed", "theorem3-relaxed"]
QUICK = {"limit_seconds": 0, "cone_dim": 0}
BY_HAND = {"step": 0.1, "mu_g": 2, "L_g": 4, "L_l": 8, "rho": 0.5, "omega": 0.6, "tau_g": 0.01, "tau_l": 0.001}
BY_HAND |= {"psi2": 2, "misfit": 0.1, "dual_gradient": 0.5, "net_gradient": 0.2, "net_gradient_squared": 0.09}
BY_HAND |= {"gap": 0.3, "spread_energy": 4, "w_plus": 0.5, "w_minus": 0.1, "epsilon": 0.5, "delta": 1}
BY_HAND |= {"radius": 1, "reference_norm": 1, "start_norm": 0}


@pytest.mark.parametrize(
    ("name", "changes", "rate", "tau", "n2", "n1", "n0"),
    [
        # τ = 2.5·0.01 + 3·0.36·0.001, and the mean's 1 − 0.1·0.5·2 is the largest factor.
        (NAMES[0], {"kappa": 0, "by_gap": 0}, 0.9 + 1.6 * 0.02608, 0.02608, 0.8, 0.7, 0),
        # The network's 0.25·1.8 + 2κ is larger still, and without a misfit τ costs half.
        (NAMES[0], {"kappa": 0.25, "by_gap": 1, "misfit": 0}, 0.95 + 0.8 * 0.02608, 0.02608, 0, 0, 0.7),
        # w₊ + α(1/ε − 1)U + 2κ = 0.5 + 0.4 + 0.04.
        (NAMES[1], {"kappa": 0.02, "by_gap": 0, "L_l": 4}, 0.94 + 1.6 * 0.005, 0.005, 0.5, 0.5, 5),
        # αU − w₋ + 2κ = 0.4 + 0.53 + 0.04.
        (NAMES[1], {"kappa": 0.02, "by_gap": 1, "L_l": 4, "w_minus": -0.53}, 0.978, 0.005, 0, 0, 5.3),
    ],
)
def test_values_by_hand(name, changes, rate, tau, n2, n1, n0):
    values = BY_HAND | changes
    found, b = bounds.THEOREMS[name].at(exact(**values)), values["misfit"]
    floor = (0.2 * 2**0.5 * n2 / (1 - rate)) ** 2 + 0.2 * (2 * b * n1 + 8 * tau * b**2 + n0) / (1 - rate)
    assert (found.rate, found.floor) == pytest.approx((rate, floor))
    assert found.envelope(3, 2) == pytest.approx([3 * rate**t + (1 - rate**t) * floor for t in range(3)])


@pytest.mark.parametrize("name", NAMES)
def test_the_steps_add_up_to_the_recursion(name):
    proof, definitions = PROOFS[name], bounds.THEOREMS[name].definitions
    total = sum(weight * lemma.slack for lemma, weight in proof.steps) - proof.recursion.slack
    total = total.xreplace({each: definitions[each] for each in (relaxed.n2, relaxed.n1, relaxed.n0)})
    # Each case distinction is one unknown, and λ₀ is what λ leaves of it.
    total = total.xreplace({relaxed.rate0: relaxed.rate - definitions[relaxed.rate] + relaxed.rate0})
    atoms = sorted(total.atoms(sympy.Piecewise, sympy.Max), key=str)
    assert sympy.cancel(sympy.expand(total.xreplace({atom: sympy.Dummy() for atom in atoms}))) == 0


@pytest.mark.parametrize("name", NAMES)
def test_no_escape_on_hostile_instances(name):
    counts, closest = attack(name, 60, seed=1)
    assert counts["escapes"] == 0
    assert min(counts["τ > 0"], counts["Chebyshev"], counts["misfit"]) > 3
    assert closest > 0.9


def test_a_floor_that_is_too_low_is_found_out():
    theorem = bounds.THEOREMS[NAMES[0]]
    low = replace(theorem, name="low", floor=theorem.floor / 8)
    assert checks.find_counterexample(low, trials=500).found


def test_the_parameters_are_as_good_as_a_general_optimizer_finds():
    theorem = bounds.THEOREMS[NAMES[0]]
    found = bounds.assess(checks.load_problem(rounds=4), theorem, step=0.3).predictions[theorem.name]

    def at(point):
        return theorem.at({**found.values, **exact(epsilon=point[0], delta=point[1], kappa=point[2])})

    def search(cost):
        limits = [(1e-6, 1), (1e-6, 5), (0, 0.5)]
        return scipy.optimize.differential_evolution(cost, limits, seed=0, maxiter=25, popsize=8, polish=False).fun

    slowest = 1 - relaxed.NEAR_BEST * (1 - search(lambda point: np.nan_to_num(at(point).premises[-1].left)))
    assert found.rate <= slowest + 1e-3
    assert found.floor <= 1.02 * search(lambda point: each.floor if (each := at(point)).rate <= slowest else 1e9)


@pytest.fixture
def wine(data):
    path = data / "winequality-red.csv"
    return checks.load_problem(data=path, response="quality", radius=0.5, graph=data / "Abilene.graphml")


def test_wine_over_abilene(wine):
    slow = checks.check(wine, bounds=[NAMES[0]], rounds=1, **QUICK)
    row = slow.bounds[NAMES[0]]
    assert (slow.verdict, row["verdict"], slow.asked) == ("not-applicable", "verified", NAMES[:1])
    assert row["run"]["step"] < slow.run["step"]
    assert checks.verify_result(slow, wine).holds
    row = checks.check(wine, rounds=20, **QUICK).bounds[NAMES[0]]
    assert (row["verdict"], row["tau_g"], row["tau_l"]) == ("verified", 0, 0)
    assert row["rate"] <= 0.986
    assert row["floor"] <= 0.0035


@pytest.mark.parametrize("dim", [400, pytest.param(2000, marks=pytest.mark.slow)])
def test_wide_gaussian_data_where_the_papers_form_is_refuted(dim):
    problem = checks.load_problem(dim=dim, samples={400: 39, 2000: 100}[dim], agents=10, sparsity=1)
    result = checks.check(problem, rounds=30, iterations=100, tighten=dim < 1000, **QUICK)
    assert "refuted" in {premise["status"] for premise in result.bounds["theorem2"]["premises"]}
    assert result.bounds[NAMES[0]]["verdict"] == "verified"
    assert result.bounds[NAMES[0]]["tau_g"] == result.constants["tau_g"]["upper"] > 0
    assert checks.verify_result(result, problem, repeat=False).holds
    witnessed = checks.check(problem, rounds=30, iterations=100, certificate_dim=0, **QUICK)
    assert witnessed.bounds[NAMES[0]]["verdict"] == "consistent"
    assert checks.verify_result(witnessed, problem, repeat=False).holds


@pytest.mark.parametrize("name", NAMES)
def test_its_proof_is_followed_with_negative_weights_on_one_round(name, record):
    options = ("--graph", "star", "--gossip", "chebyshev", "--rounds", 1, "--dim", 5, "--samples", 30)
    result = record("lemmas", "--theorem", name, *options, "--require", "verified")
    budget = result["budget"]
    row = record("theorem" + name[7], *options, "--step", result["run"]["step"])["bounds"][name]
    assert budget["floor"] == pytest.approx(row["floor"])
    assert min(step["share"] for step in budget["steps"]) > -1e-9


@pytest.mark.parametrize("name", NAMES)
def test_no_verdict_depends_on_the_units(name, instance):
    rows = []
    for unit in (1e-4, 1e4):
        arrays = instance | {"X": unit * instance["X"], "y": unit * instance["y"], "W": 0.5 * np.eye(3) + 0.5 / 3}
        problem = Problem.from_arrays(**arrays, Sigma=unit**2 * np.eye(6))
        rows.append(checks.check(problem, name, step=0.05 / unit**2, iterations=5, **QUICK).bounds[name])
    assert rows[0]["verdict"] == rows[1]["verdict"] == "verified"
    assert (rows[0]["rate"], rows[0]["floor"]) == pytest.approx((rows[1]["rate"], rows[1]["floor"]), rel=1e-4)


@pytest.mark.parametrize(
    ("key", "factor"), [("mu_g", 1.01), ("L_g", 0.99), ("L_l", 0.99), ("gap", 0.5), ("spread_energy", 0.5)]
)
def test_verify_measures_the_constants_again(key, factor):
    problem = checks.load_problem(dim=5)
    result = checks.check(problem, rounds=3, iterations=5, **QUICK)
    result.bounds[NAMES[0]][key] *= factor
    claims = checks.verify_result(result, problem, repeat=False).claims
    assert any(key in claim["claim"] and not claim["holds"] for claim in claims)


@pytest.mark.parametrize("among_parameters", [True, False])
def test_no_stored_key_overrides_a_checked_constant(among_parameters):
    problem, theorem = checks.load_problem(dim=5), bounds.THEOREMS[NAMES[0]]
    result = checks.check(problem, rounds=9, step=0.3, iterations=3, **QUICK)
    row, forged = result.bounds[NAMES[0]], {"dual_gradient": result.constants["dual_gradient"]["value"] / 2}
    (row["parameters"] if among_parameters else row).update(forged)
    values = bounds.assess(problem, theorem, step=0.3, rounds=9).predictions[theorem.name].values
    found = theorem.at({**values, **exact(**forged)})
    assert found.floor < row["floor"]
    row.update(floor=found.floor, envelope=found.envelope(result.run["error"][0], 3).tolist())
    assert not checks.verify_result(result, problem, repeat=False).holds


def test_at_plain_constants_nothing_is_certified():
    constants = {"mu": 1, "L": 1, "agents": 4, "psi2": 1, "dual_gradient": 0.1, "net_gradient_squared": 0.01}
    found = bounds.predict(NAMES[0], **constants, rho=0.9, gamma_g2=1, gamma_l=15, tau_g=0.01, tau_l=0)
    assert found.rate < 1
    assert found.status == "undecided"


def test_corollary_1_needs_far_less_of_the_network():
    sizes = {"dim": 10**6, "samples": 10**5, "sparsity": 3}
    found = [checks.apply_corollary(**sizes, agents=agents) for agents in (4, 16)]
    assert all(each.relaxed["rho_limit"] > 1000 * each.rho_limit for each in found)
    assert all(each.relaxed["floor"] < each.floor for each in found)
    limit = found[0].relaxed["rho_limit"]
    assert checks.apply_corollary(**sizes, agents=4, rho=limit).relaxed["rate"] < 1
    assert checks.apply_corollary(**sizes, agents=4, rho=1.02 * limit).relaxed["rate"] is None
