"""Certificates against closed forms and random members, and the exact check against false ones."""

import math
import subprocess
import sys
from dataclasses import replace
from fractions import Fraction
from itertools import islice

import numpy as np
import pytest
import sympy

from benchmarks.worst_case import MAPS, certificates, contraction
from bounds.worst_case import exact, members, search
from bounds.worst_case.bound import WorstCase, class_of
from bounds.worst_case.exact import Certificate, Class
from checks import load_problem
from solvers import InputError, L1Penalty, Method, Problem, solve
from solvers.methods import METHODS, as_method

TRACKING = METHODS["tracking"].program


def ranges(*texts):
    pooled, local, *bands = (tuple(map(Fraction, text.split(","))) for text in texts)
    return Class(pooled, local, tuple(bands))


COVERS = ranges("0.1,1", "0,2", "-0.2,0.3")


pytestmark = pytest.mark.usefixtures("short_search_from_below")


@pytest.fixture(scope="module")
def proof():
    return search.fastest(TRACKING, 0.5, COVERS)


@pytest.mark.parametrize("step", [0.01, 1, 1.95])
@pytest.mark.parametrize("unit", [1, 10**8])
def test_with_one_agent_the_rate_is_the_tight_one(step, unit):
    covers, tight = ranges(*[f"{unit / 20},{unit}"] * 2), max(abs(1 - step / 20), abs(1 - step)) ** 2
    rate = search.fastest(METHODS["dgd2"].program, step / unit, covers, 1e-5).rate
    assert tight <= rate <= tight + 2e-5 * (1 - tight)
    assert members.slowest(METHODS["dgd2"].program, step / unit, covers)[0] == pytest.approx(tight, rel=1e-12)
    assert search.certify(METHODS["dgd2"].program, step / unit, covers, tight - 1e-9) is None


@pytest.mark.parametrize("unit", [1e-8, 1e8])
def test_the_units_of_the_data_change_no_rate(proof, unit):
    found = search.fastest(TRACKING, 0.5 / unit, ranges(f"{unit / 10},{unit}", f"0,{2 * unit}", "-0.2,0.3"))
    assert 1 - found.rate == pytest.approx(1 - proof.rate, rel=2e-3)


def test_the_lyapunov_function_contracts_on_random_members():
    rng = np.random.default_rng(0)
    for advance, found in islice(certificates(rng), len(MAPS)):
        assert 0.5 < max(contraction(advance, found, rng) for _ in range(25)) <= 1
        lower, member = members.slowest(Method.from_map("", advance).program, found.step, found.covers)
        assert lower <= found.rate
        assert not exact.outside(member, found.covers)


def test_that_comparison_catches_a_rate_that_is_too_good():
    rng = np.random.default_rng(0)
    advance, found = next(certificates(rng))
    assert max(contraction(advance, replace(found, rate=found.rate**3), rng) for _ in range(25)) > 1


def test_one_changed_fraction_fails(proof):
    assert not any(exact.faults(TRACKING, Certificate.read(proof.stored())))
    for name, matrix in {"": proof.lyapunov, **proof.multipliers}.items():
        for place in np.ndindex(matrix.shape):
            changed = matrix.copy()
            changed[place] -= 2 * max(abs(matrix[place]), 1)
            parts = {"multipliers": {**proof.multipliers, name: changed}} if name else {"lyapunov": changed}
            assert any(exact.faults(TRACKING, replace(proof, **parts))), (name, place)


@pytest.mark.parametrize(
    "change",
    [
        {"rate": Fraction(9, 10)},
        {"rate": Fraction(1)},
        {"step": 0.4},
        {"multipliers": {}},
        {"covers": ranges("0.09,1", "0,2", "-0.2,0.3")},
        {"covers": ranges("0.1,1", "0,2.2", "-0.2,0.3")},
        {"covers": ranges("0.1,1", "0,2", "-0.2,0.35")},
        {"covers": ranges("0.1,1", "0,2", "-0.2,0", "0.1,0.3")},
    ],
)
def test_a_certificate_proves_nothing_else(proof, change):
    assert any(exact.faults(TRACKING, replace(proof, **change)))
    assert any(exact.faults(METHODS["exact-diffusion"].program, proof))


def test_the_exact_check_loads_no_solver():
    script = (
        "import sys, bounds.worst_case.exact; sys.exit(bool({'cvxpy', 'bounds.worst_case.search'} & {*sys.modules}))"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_definiteness_is_that_of_sympy():
    rng = np.random.default_rng(0)
    for _ in range(60):
        root = rng.integers(-1, 2, (3, rng.integers(1, 5)))
        matrix = root @ root.T - np.diag(rng.random(3) < 0.15)
        ours, theirs = matrix.astype(object) * Fraction(1), sympy.Matrix(matrix)
        assert exact.definite(ours) == theirs.is_positive_definite
        assert exact.definite(ours, strictly=False) == all(root >= 0 for root in theirs.charpoly().real_roots())


def test_conserved_means_are_read_from_the_program():
    found = {name: exact.conserved(method.program, 0.5).tolist() for name, method in METHODS.items()}
    assert {name for name, rows in found.items() if rows} == {"tracking", "exact-diffusion", "pg-extra"}
    assert found["tracking"] == [[0, 1]]
    both = Method.from_map("", lambda ops, step, a, b: (ops.mix(a) - ops.gradient(a), b + 2 * ops.gradient(a)))
    assert exact.conserved(both.program, 1).tolist() == [[2, 1]]


def test_only_a_false_claim_is_refuted(proof):
    lower, member = members.slowest(TRACKING, 0.5, COVERS)
    refuting = members.refutation(TRACKING, 0.5, COVERS, member, Fraction(lower) * Fraction(999, 1000))
    assert refuting is not None
    assert members.refutation(TRACKING, 0.5, COVERS, member, proof.rate) is None
    assert not exact.refutes(TRACKING, 0.5, refuting, Fraction(lower) * Fraction(1001, 1000))
    assert not exact.refutes(TRACKING, 0.5, replace(refuting, form=0 * refuting.form), Fraction(1, 2))
    for changes in {"hessians": refuting.hessians * 30}, {"eigenvalues": refuting.eigenvalues + 1}:
        assert exact.outside(replace(refuting, **changes), COVERS)


def test_a_map_with_a_root_is_refused():
    rooted = Method.from_map("", lambda ops, step, theta: ops.mix(theta - step**0.5 * ops.gradient(theta)))
    with pytest.raises(InputError, match="fractions"):
        search.fastest(rooted.program, 0.5, COVERS)


@pytest.mark.parametrize("name", ["dgd2", "cta", "tracking", "exact-diffusion", "atc+0.2"])
@pytest.mark.parametrize("kind", ["ball", "penalty", "one row each", "one agent"])
def test_the_floor_is_where_the_run_ends_and_the_envelope_is_above_it(name, kind):
    sizes = {
        "one row each": {"agents": 12, "samples": 1, "dim": 2},
        "one agent": {"agents": 1, "samples": 60, "dim": 6},
    }
    problem = load_problem(**sizes.get(kind, {"agents": 4, "samples": 30, "dim": 6}), rounds=30)
    start = np.random.default_rng(0).standard_normal(problem.theta0.shape)
    problem = replace(problem, theta0=start, penalty=L1Penalty(0.1) if kind == "penalty" else None)
    step, method = 0.4 / float(class_of(problem).local[1]), as_method(name)
    bound = WorstCase().predict(problem, method, step)
    error = solve(problem, method, step=step, iterations=math.ceil(60 / (1 - bound.rate))).error
    assert bound.terms["floor_at_least"] <= error[-1] <= bound.floor <= error[-1] * (1 + 1e-6)
    assert np.all(error <= bound.envelope(error[0], len(error) - 1))


def test_a_singular_hessian_is_refused_with_its_cause():
    wide = load_problem(dim=30, agents=2, samples=10)
    assert "20 rows and 30 features" in WorstCase().refuses(wide, METHODS["atc"])
    X = np.repeat(np.random.default_rng(0).standard_normal((20, 1)), 2, axis=1)
    assert "collinear" in WorstCase().refuses(Problem.from_rows(X, X[:, 0], np.eye(1), [1, 0]), METHODS["atc"])
