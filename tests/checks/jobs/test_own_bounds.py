"""A user's theorem or bound, wherever a built-in one works."""

import math
from dataclasses import dataclass, replace
from itertools import count

import numpy as np
import pytest
import sympy
from matplotlib.figure import Figure

import bounds
import reports
from bounds import Condition, Constant, Prediction, Theorem, symbols as s
from bounds.formula import evaluate
from checks import check, follow_proof, load_problem
from reports.layout import on_terminal
from solvers import InputError, Method, Problem
from solvers.methods import METHODS
from solvers.problem import L1Ball
from solvers.problem.losses import Logistic
from solvers.problem.regularizers import L1Penalty

SHARP = bounds.THEOREMS["theorem2-sharp"]
MINE = replace(SHARP, name="mine", title="Mine")
x = sympy.Symbol("x")


@pytest.fixture(scope="module")
def problem():
    return load_problem(rounds=12)


@dataclass(frozen=True)
class Diameter:
    """Feasible points are at most two radii apart."""

    name: str = "diameter"
    title: str = "Diameter"
    share: float = 1.0

    def refuses(self, problem, method):
        return None if method.mixes else "it is about methods that mix."

    def predict(self, problem, method, step):
        return Prediction(self.name, self.title, (), 0.0, self.share * (2 * problem.ball.radius) ** 2)


def test_a_renamed_theorem_is_verified_and_a_false_one_violated():
    problem = load_problem()
    result = check(problem, MINE, rounds="auto")
    assert (result.theorem, result.verdict, result.failed) == ("mine", "verified", False)
    false = check(problem, replace(MINE, floor=MINE.floor / 10**4), rounds="auto")
    assert (false.verdict, false.failed) == ("violated", True)


def test_an_extra_theorem_gets_the_numbers_of_the_built_in_one(problem):
    rows = check(problem, bounds=[MINE]).bounds
    for key in ("rate", "floor", "envelope"):
        assert rows["mine"][key] == pytest.approx(rows["theorem2-sharp"][key])


def test_a_theorem_about_another_method_gets_a_run_of_that_method(problem):
    row, alone = check(problem, bounds=["theorem3"]).bounds["theorem3"], check(problem, "theorem3")
    assert row["run"] == alone.run
    assert (row["verdict"], row["floor"]) == (alone.verdict, alone.bounds["theorem3"]["floor"])


def test_a_bound_that_refuses_gets_a_row_and_the_check_goes_on(problem):
    result = check(problem, Diameter(), method="pgd")
    assert result.run["method"] == "pgd"
    assert {row["verdict"] for row in result.bounds.values()} == {"not-applicable"}
    assert result.bounds["diameter"]["advice"] == ["it is about methods that mix."]
    assert "DGD²" in result.bounds["theorem2"]["advice"][0]
    assert check(problem, Diameter(), method="tracking").verdict == "verified"
    assert check(problem, Diameter(share=1e-6)).verdict == "violated"


def test_a_norm_that_no_theorem_covers_still_has_its_run_and_a_users_bound(instance):
    class Other(L1Ball):
        pass

    problem = Problem.from_arrays(**instance)
    result = check(replace(problem, ball=Other(problem.ball.radius)), bounds=[Diameter()])
    assert result.run["status"] == "converged"
    assert "Other" in result.bounds["theorem2"]["advice"][0]
    assert (result.verdict, result.bounds["diameter"]["verdict"]) == ("not-applicable", "verified")
    assert "bounds" in result.tables()


@pytest.mark.parametrize(
    ("measured", "floor", "verdict"),
    [
        (2.0, x, "verified"),
        (Constant(2.0, "estimated"), x, "consistent"),
        (Constant(2.0, "assumed"), x, "consistent"),
        (Constant.between(1.0, 2.0), x, "verified"),
        (Constant.between(1.0, math.inf), x, "consistent"),
        (Constant.between(1.0, 2.0), 4 / x, "consistent"),
        (Constant(1e-9, "estimated"), x, "not-applicable"),
    ],
)
def test_only_a_symbol_that_is_known_on_the_safe_side_verifies(problem, measured, floor, verdict):
    theorem = replace(MINE, floor=floor, symbols={x: lambda problem: measured})
    assert check(problem, theorem).verdict == verdict


def test_the_prefactor_scales_the_start_alone(problem):
    result = check(problem, replace(MINE, prefactor=3 * s.L))
    row, start = result.bounds["mine"], result.run["error"][0]
    assert row["envelope"][2] == pytest.approx(3 * row["rate"] ** 2 * start + row["floor"])


def test_a_theorem_without_premises_takes_the_step_of_theorem_2(problem):
    bare = Theorem("bare", "Bare", "dgd2", (), sympy.Integer(0), 4 * s.radius**2)
    result = check(problem, bare)
    constants = {name: entry["value"] for name, entry in result.constants.items()}
    assert result.verdict == "verified"
    assert result.run["step"] == pytest.approx(1 / (constants["L"] + constants["gamma_g2"] * constants["sigma1"]))


def test_the_rounds_follow_a_premise_on_a_symbol_of_the_theorems_own():
    premise = Condition("mixed", "x ≤ 0.01", x, sympy.Float(0.01))
    theorem = Theorem("own", "Own", "dgd2", (premise,), 0, 12, symbols={x: lambda problem: problem.network.rho})
    problem = load_problem()
    rounds = check(problem, theorem, rounds="auto").problem["rounds"]
    assert rounds == math.ceil(math.log(0.01) / math.log(problem.network.base_rho))


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        (sympy.Piecewise((x, x < 1), (2 * x, True)), [0.5, 4]),
        (sympy.tanh(x), np.tanh([0.5, 2])),
        (sympy.erf(x), [math.erf(0.5), math.erf(2)]),
        (sympy.Max(x, 1) + sympy.Min(x, 1, x**2) + sympy.ceiling(x), [2.25, 5]),
        (sympy.Symbol("x", positive=True) * sympy.pi, [math.pi / 2, 2 * math.pi]),
    ],
)
def test_a_formula_may_use_any_function_that_numpy_evaluates(expression, expected):
    assert evaluate(expression, {"x": np.array([0.5, 2])}) == pytest.approx(expected)


def test_a_premise_holds_at_equality_below_zero():
    assert Condition("low", "−1 ≤ x", sympy.Integer(-1), x).holds({"x": -1.0})


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: replace(MINE, floor=x), "uses 'x'"),
        (lambda: replace(MINE, floor=sympy.Function("f")(s.L)), "cannot evaluate"),
        (lambda: replace(MINE, symbols={"mu": float}), "built in"),
        (lambda: replace(MINE, terms={"verdict": s.L}), "term 'verdict'"),
        (lambda: replace(MINE, name="cone"), "two bounds are named"),
        (lambda: 3, "must be a name"),
    ],
)
def test_a_malformed_theorem_is_refused_with_the_cause(problem, make, message):
    with pytest.raises(InputError, match=message):
        check(problem, make())


def test_every_envelope_is_drawn_in_a_colour_of_its_own(problem):
    result, figure = check(problem, bounds=[MINE, Diameter()]), Figure()
    reports.document(result.record).plots[0].draw(figure)
    lines = [line for line in figure.axes[0].lines if "verified" in line.get_label()]
    assert len({line.get_color() for line in lines}) == len(result.bounds) >= 5


@pytest.mark.parametrize(
    ("require", "status"), [("verified", 1), ("theorem2", 1), ("cone", 0), ("any", 0), ("theorem3", 0)]
)
def test_require_names_the_bound_that_must_be_verified(record, require, status):
    assert record("theorem2", "--rounds", 3, "--require", require, status=status)["verdict"] == "not-applicable"


def test_an_unknown_requirement_is_refused(refusal):
    assert "require cannot be 'conee'" in refusal("theorem2", "--require", "conee")


def test_a_theorem_is_about_a_program_and_never_a_name(problem):
    def spelled_otherwise(ops, step, theta):
        mixed = ops.mix(theta)
        return ops.project(ops.mix(2 * mixed - ops.gradient(mixed) * step - mixed))

    impostor = replace(METHODS["atc"], label="DGD²", name="dgd2")
    assert check(problem, method=impostor).bounds["theorem2"]["refused"]
    assert check(problem, method=Method.from_map("Mine", spelled_otherwise), rounds="auto").verdict == "verified"


def test_a_theorem_covers_only_what_it_lists(problem):
    chebyshev = replace(problem, network=problem.network.with_gossip("chebyshev"))
    mine = Theorem("mine", "Mine", "dgd2", (), 0, 4 * s.radius**2)
    rows = check(chebyshev, bounds=[mine, replace(mine, name="any-sign", needs=())]).bounds
    verdicts = [rows[name]["verdict"] for name in ("theorem2", "mine", "any-sign")]
    assert verdicts == ["verified", "not-applicable", "verified"]
    assert not bounds.assess(chebyshev, mine).predictions["mine"].applies
    logistic = replace(problem, y=(problem.y > 0) * 1.0, datafit=Logistic())
    for other, cause in ((logistic, "quadratic"), (replace(problem, penalty=L1Penalty(0.1)), "penalized")):
        assert cause in replace(mine, needs=()).refuses(other, METHODS["dgd2"])
        with pytest.raises(InputError, match=cause):
            follow_proof(other)
    with pytest.raises(InputError, match="negative entry"):
        follow_proof(chebyshev, mine)


@pytest.mark.parametrize("theorem", ["theorem2", "theorem3"])
def test_the_proofs_hold_along_a_run_with_negative_weights(theorem):
    problem = load_problem(graph="star", agents=6, dim=6, rounds=1)
    network = problem.network.with_gossip("chebyshev")
    assert network.W.min() < -0.05
    followed = follow_proof(replace(problem, network=network), theorem, iterations=30)
    assert followed.violated == []
    assert sum(step["verdict"] == "verified" for step in followed.steps) > 15


def test_the_fewest_rounds_are_found_where_omega_is_not_monotone():
    problem = load_problem(graph="path", agents=24, dim=3, sparsity=1, samples=5)
    network = problem.network.with_gossip("chebyshev")
    omegas = np.array([network.with_rounds(rounds).omega for rounds in range(1, 60)])
    assert (np.diff(omegas) > 0).any()
    for limit in omegas[np.flatnonzero(np.diff(omegas) > 0)[:4]] * (1 + 1e-9):
        mine = Theorem("mine", "", "dgd2", (Condition("omega", "", s.omega, limit),), 0, 12, needs=())
        found = bounds.assess(replace(problem, network=network), mine, rounds="auto")
        assert found.problem.network.rounds == 1 + np.argmax(omegas <= limit)


def test_a_generator_is_covered_for_the_iterations_that_were_counted():
    def seldom(ops, theta, step):
        for t in count():
            yield (theta := ops.project(ops.mix(theta) if t % 3 == 0 else theta))

    mine = Theorem("mine", "", Method("Seldom", seldom), (), 0, 12, changing_networks=True)
    found = bounds.assess(load_problem(link_loss=0.2), mine)
    assert [found.lasting(*counts).predictions["mine"].horizon for counts in ((4, 12), (4,))] == [12, 0]


@pytest.mark.parametrize("premise", ["positive step", "contracts", "0/0 on a perfect network"])
def test_a_redundant_premise_changes_nothing(premise):
    theorem = replace(bounds.THEOREMS["theorem3"], name="mine")
    sides = {"positive step": (0, s.alpha), "contracts": (theorem.rate, 1)}.get(premise, (0, s.rho / s.omega))
    padded = replace(theorem, premises=(*theorem.premises, Condition("spare", "", *sides, "<")))
    problem = load_problem(dim=60, samples=80, sparsity=1)
    plain, found = (bounds.assess(problem, each).predictions["mine"] for each in (theorem, padded))
    assert found.applies
    assert found.rate == pytest.approx(plain.rate, abs=1e-9)


def test_a_strict_limit_on_the_step_gives_no_rate_of_one(problem):
    strict = Condition("step", "α < 2/L", s.alpha, 2 / s.L, "<")
    mine = Theorem("mine", "Mine", "dgd2", (strict,), (1 - s.alpha * s.L) ** 2 / 2 + sympy.S.Half, 4 * s.radius**2)
    result = check(problem, mine)
    assert (result.run["step"], result.bounds["mine"]["rate"]) == pytest.approx((1, 0.5))
    assert result.choices["fastest"]
    assert check(problem, mine, step=math.nextafter(2, 0), iterations=5).verdict == "not-applicable"


def test_a_users_notation_is_not_defined_from_the_glossary(problem):
    premise = Condition("odd", "ν + κ ≤ σ", s.L, s.mu / 2, meaning="ε is small")
    shown = reports.document(check(problem, Theorem("mine", "Mine", "dgd2", (premise,), 0, 12)).record)
    texts = [shown.headline, *shown.summary]
    assert any(premise.statement in text for text in texts)
    brief = replace(shown, summary=(*shown.summary, "ρ"), tables=(), notes=())
    assert premise.meaning in brief.summary[0]
    assert not {"ν", "κ", "σ", "ε"} & {each.term for each in on_terminal(brief, True)[-1].blocks[0].content}
