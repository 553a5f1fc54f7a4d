import copy
import json
from dataclasses import replace

import numpy as np
import pytest

from bounds import THEOREMS
from checks import Result, check, load_problem, verify_result
from checks.core.certificates import tau
from checks.inputs.files import fingerprint
from solvers import InputError, Problem

SPLIT = {"dim": 40, "samples": 50, "sparsity": 1}


@pytest.fixture(scope="module")
def stored():
    """A verified result that rests on a stored split, and its problem."""
    problem = load_problem(**SPLIT)
    result = check(problem, rounds="auto", step=0.5, tighten=True)
    assert result.verdict == "verified"
    assert result.constants["tau_g"]["certificates"][0]["method"] == "split"
    return json.loads(result.to_json()), problem


@pytest.mark.parametrize("theorem", ["theorem2", "theorem3"])
@pytest.mark.parametrize(
    "options",
    [
        "",
        "--dim 40 --samples 150 --sparsity 1 --rounds 11",
        "--dim 40 --samples 150 --sparsity 1 --rounds 11 --tighten",
        "--dim 50 --samples 4 --covariance toeplitz:0.6 --step 0.1 --tighten",
        "--dim 70 --samples 6 --certificate-dim 10 --noise 0",
        "--model matrix-regression --dim 5 --samples 20 --sparsity 1 --tighten",
        "--model matrix-completion --dim 8 --samples 40 --sparsity 1",
        "--model subgaussian --q 0.5 --agents 1 --radius 9",
    ],
)
def test_an_honest_result_holds(run, record, tmp_path, theorem, options):
    assert run(theorem, *options.split(), "--iterations", 20, "--json", tmp_path / "r.json").exit_code == 0
    assert record("verify", tmp_path / "r.json")["holds"]


def first(record):
    return record["constants"]["tau_g"]["certificates"][0]


def scale(entry, factor, *keys):
    entry.update({key: entry[key] * factor for key in keys})


def lower_the_bound(record):
    scale(first(record), 0.97, "bound", "threshold")
    scale(record["constants"]["tau_g"], 0.97, "upper", "value")


def edit_matrix(record, key, change):
    first(record)[key] = tau.pack(change(tau.unpack(first(record)[key], 40)).astype(np.int32))


def without_an_upper_end(record):
    record["constants"]["tau_g"] = {"value": 0.0, "lower": 0.0, "basis": "exact", "meaning": ""}


TAMPERING = {
    "bound": (lower_the_bound, "tau_g is at most"),
    "upper": (lambda r: scale(r["constants"]["tau_g"], 1 - 1e-6, "upper", "value"), "tau_g is at most"),
    "lower": (lambda r: scale(r["constants"]["tau_g"], 1 + 1e-6, "lower"), "tau_g is at least"),
    "witness": (lambda r: r["constants"]["tau_g"]["witness"]["entries"].reverse(), "tau_g is at least"),
    "split": (lambda r: edit_matrix(r, "split", lambda E: E - 50 * np.eye(40)[0]), "tau_g is at most"),
    "margin": (lambda r: edit_matrix(r, "margin", lambda M: M + 50), "tau_g is at most"),
    "text": (lambda r: first(r).update(split=first(r)["split"][:-8]), "tau_g is at most"),
    "method": (lambda r: first(r).update(method="clipped"), "tau_g is at most"),
    "dropped": (lambda r: r["constants"]["tau_g"]["certificates"].clear(), "gamma_g1 needs no"),
    "gamma": (lambda r: scale(r["constants"]["gamma_l"], 1 - 1e-6, "value"), "gamma_l needs no"),
    "gamma's ends": (lambda r: r["constants"]["gamma_l"].update(lower=0, upper=0), "gamma_l is the problem's"),
    "mu": (lambda r: scale(r["constants"]["mu"], 1.01, "value"), "mu is the problem's"),
    "G": (lambda r: scale(r["constants"]["dual_gradient"], 0.9, "value"), "dual_gradient is the problem's"),
    "floor": (lambda r: scale(r["bounds"]["theorem2"], 0.9, "floor"), "its floor follows"),
    "premise": (lambda r: r["bounds"]["theorem2"]["premises"][0].update(status="refuted"), "premise.radius.status"),
    "negative gamma": (lambda r: r["constants"]["gamma_g1"].update(value=-0.1), "gamma_g1 is not negative"),
    "negative lower": (lambda r: r["constants"]["tau_g"].update(lower=-0.01), "0 ≤ lower"),
    "basis": (lambda r: r["constants"]["tau_g"].update(upper=None), "tau_g has this basis"),
    "no upper end": (without_an_upper_end, "tau_g has this basis"),
    "w_min": (lambda r: r["constants"]["w_min"].update(value=0.7), "w_min is the problem's"),
    "zeta": (lambda r: scale(r["bounds"]["theorem2"], 0.9, "zeta"), "its zeta follows"),
    "limit": (lambda r: scale(r["bounds"]["theorem2"], 2, "step_limit"), "its step_limit follows"),
    "side": (lambda r: r["bounds"]["theorem2"]["premises"][3].update(right=99), "premise.step.right"),
    "envelope": (lambda r: r["bounds"]["theorem2"]["envelope"].reverse(), "its envelope"),
    "run's method": (lambda r: r["run"].update(method="cta"), "the run's method"),
    "first error": (lambda r: r["run"]["error"].__setitem__(0, 1e9), "the first error is that"),
    "verdict": (lambda r: r.update(verdict="violated"), "the verdict follows"),
    "run": (lambda r: r["run"]["error"].__setitem__(3, 100.0), "its verdict follows"),
}


@pytest.mark.parametrize("name", TAMPERING)
def test_a_tampered_result_fails_on_the_claim_that_was_changed(stored, name):
    record, (tamper, claim) = copy.deepcopy(stored[0]), TAMPERING[name]
    tamper(record)
    outcome = verify_result(Result(record), stored[1], repeat=False)
    assert outcome.failed
    assert any(claim in row["claim"] and not row["holds"] for row in outcome.claims)


@pytest.mark.parametrize(
    ("settings", "tighten", "method"),
    [
        ({"dim": 30, "samples": 5}, False, "clipped"),
        ({"model": "matrix-regression", "dim": 5, "samples": 10}, False, "spectral"),
        ({"model": "matrix-regression", "dim": 5, "samples": 10}, True, "split"),
        ({"model": "matrix-completion", "dim": 5, "samples": 10}, False, "spectral"),
    ],
)
def test_no_kind_of_certificate_proves_less_than_the_witness(settings, tighten, method):
    problem = load_problem(**settings)
    result = check(problem, "theorem3", iterations=1, tighten=tighten, limit_seconds=0)
    assert first(result.record)["method"] == method
    least = result.constants["tau_g"]["lower"]
    first(result.record).update(threshold=least / 2)
    rows = [row for row in verify_result(result, problem).claims if "at most" in row["claim"]]
    assert rows[0]["recomputed"] >= least


def test_a_split_of_huge_terms_that_cancel_proves_nothing():
    X = 0.3 * np.random.default_rng(0).standard_normal((20, 2))
    problem = Problem.from_rows(X, X[:, 0], np.full((2, 2), 0.5), [1, 0])
    result = check(problem, iterations=1)
    identity = np.eye(2, dtype=np.int32)
    forged = {"split": tau.pack(identity), "margin": tau.pack(0 * identity), "unit": 2.0**60}
    first(result.record).update(method="split", threshold=0.0, **forged)
    row = next(row for row in verify_result(result, problem).claims if "split certificate" in row["claim"])
    assert row["recomputed"] >= result.constants["tau_g"]["lower"] > 0


@pytest.mark.parametrize("size", [1e-200, 1e153])
def test_the_size_of_a_witness_does_not_matter(stored, size):
    record = copy.deepcopy(stored[0])
    tau_g = record["constants"]["tau_g"]
    tau_g["witness"]["entries"] = [size * 100 * entry for entry in tau_g["witness"]["entries"]]
    assert verify_result(Result(record), stored[1], repeat=False).claims[0]["recomputed"] == pytest.approx(
        tau_g["lower"]
    )


@pytest.mark.parametrize("theorem", ["theorem2", "theorem3"])
@pytest.mark.parametrize("factor", [1 - 9e-13, 1 + 9e-13])
def test_a_radius_that_its_premise_forgives_is_no_violation(theorem, factor):
    base = load_problem(dim=20, samples=400, sparsity=1, noise=0)
    problem = Problem.from_rows(base.X, base.y, np.full((5, 5), 0.2), base.theta_star, radius=factor)
    result = check(problem, theorem, iterations=300)
    assert {bound["verdict"] for bound in result.bounds.values()} == {"verified"}
    assert verify_result(result, problem).holds


def test_the_command_exits_with_1_and_writes_its_report(run, stored, tmp_path):
    record = copy.deepcopy(stored[0])
    lower_the_bound(record)
    (tmp_path / "r.json").write_text(json.dumps(record))
    options = [f"--{name}={value}" for name, value in SPLIT.items()]
    outcome = run("verify", tmp_path / "r.json", *options, "--out", tmp_path / "report")
    assert outcome.exit_code == 1
    assert "Fails: tau_g" in outcome.stdout
    assert not Result.load(tmp_path / "report").holds


@pytest.mark.parametrize("name", ["X", "y", "theta_star", "theta0"])
def test_other_data_is_refused_but_other_rounding_is_not(stored, name):
    record, problem = stored
    changed = getattr(problem, name).copy()
    assert verify_result(Result(record), replace(problem, **{name: changed * (1 + 2e-16)})).holds
    changed.flat[7] += 1e-5
    with pytest.raises(InputError, match=f"differs in {name}"):
        verify_result(Result(record), replace(problem, **{name: changed}))


def test_refusals_name_their_cause(run, refusal, stored, tmp_path):
    path = tmp_path / "r.json"
    run("theorem2", "--rounds", 20, "--iterations", 2, "--json", path)
    assert "differs in X, y" in refusal("verify", path, "--seed", 1)
    assert "differs in W" in refusal("verify", path, "--graph", "star")
    assert "differs in dim" in refusal("verify", path, "--dim", 21)
    assert "made with 20 rounds" in refusal("verify", path, "--rounds", 21)
    record = json.loads(path.read_text())
    del record["constants"]["tau_l"]["certificates"]
    path.write_text(json.dumps(record))
    assert "damaged" in refusal("verify", path)
    del record["problem"]["fingerprint"]
    path.write_text(json.dumps(record))
    assert "without its certificates" in refusal("verify", path)
    path.write_text(json.dumps(stored[0]))
    assert "Python call" in refusal("verify", path)
    run("verify", "--json", path)
    assert "only results of kind" in refusal("verify", path)


@pytest.fixture
def sent(run, tmp_path, monkeypatch):
    """A result beside its data, as a referee in another folder has them."""
    for name in ("sent", "home"):
        (tmp_path / name).mkdir()
    table = np.random.default_rng(0).standard_normal((60, 5))
    np.savetxt(tmp_path / "sent/a.csv", table, delimiter=",", header="a,b,c,d,y", comments="")
    monkeypatch.chdir(tmp_path / "sent")
    run("theorem2", "--data", "a.csv", "--response", "y", "--iterations", 3, "--json", "r.json")
    monkeypatch.chdir(tmp_path / "home")
    return tmp_path / "sent/r.json"


def test_a_data_file_is_found_beside_the_result_or_named_again(record, refusal, sent, tmp_path):
    assert record("verify", sent)["holds"]
    sent.with_name("a.csv").rename(tmp_path / "b.csv")
    assert "a.csv" in refusal("verify", sent)
    assert record("verify", sent, "--data", tmp_path / "b.csv")["holds"]


@pytest.mark.parametrize("way", ["absolute", "upward", "link", "tilde", "other content", "graph"])
def test_a_file_that_a_result_merely_names_is_not_read(refusal, sent, tmp_path, monkeypatch, way):
    """The reader's message would quote it."""
    private, made = tmp_path / ("home" if way == "other content" else "") / "private.csv", json.loads(sent.read_text())
    private.write_text("secret,token\n1,2\n3,4\n")
    sent.with_name("link.csv").symlink_to(private)
    path = {"upward": "../private.csv", "link": str(sent.with_name("link.csv"))}.get(way, str(private))
    if way == "tilde":
        monkeypatch.setenv("HOME", str(tmp_path))
        (tmp_path / "home/~").mkdir()
        (tmp_path / "home/~/private.csv").write_bytes(sent.with_name("a.csv").read_bytes())
        path = "~/private.csv"
    if way == "graph":
        made["options"]["graph"] = path
    else:
        made["options"]["data"] = [path]
    if way != "other content":
        made["problem"]["graph_file"] = fingerprint(private)
    sent.write_text(json.dumps(made))
    message = refusal("verify", sent)
    assert "SHA-256" in message
    assert "secret" not in message


@pytest.mark.parametrize("settings", [{"model": "matrix-regression", "dim": 2, "samples": 40}, {"dim": 4}])
@pytest.mark.parametrize("weight", [1e-310, 1e-300, 1e300])
def test_a_stage_at_the_end_of_the_range_of_floats_proves_nothing(settings, weight):
    problem = load_problem(**settings, sparsity=1, rounds=3)
    result = check(problem, "limit", iterations=2)
    result.bounds["limit"]["closing"]["stages"].insert(0, {"weight": weight, "q": 1e-3})
    claims = verify_result(result, problem, repeat=False).claims
    assert any("stage 1" in row["claim"] and not row["holds"] for row in claims)


def test_a_number_that_is_not_finite_is_refused(stored):
    record = copy.deepcopy(stored[0])
    first(record)["bound"] = float("nan")
    with pytest.raises(InputError, match="damaged"):
        verify_result(Result(record), stored[1])


@pytest.mark.parametrize(
    "settings",
    [{"gossip": "chebyshev", "rounds": 3}, {"form": "penalized", "penalty": 0.05}, {"dim": 400, "samples": 10}],
)
def test_each_axis_of_a_problem_is_honoured(settings):
    problem = load_problem(**{"dim": 5, "rounds": 3} | settings)
    result = check(problem, iterations=5)
    assert verify_result(result, problem).holds
    with pytest.raises(InputError, match="differs in"):
        verify_result(result, load_problem(dim=5, rounds=3))


def test_an_ill_conditioned_sigma_excuses_no_gamma():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((120, 20)) * np.geomspace(1, 2e-5, 20)
    problem = Problem.from_rows(X, rng.standard_normal(120), np.full((2, 2), 0.5))
    result = check(problem, iterations=1, limit_seconds=0)
    assert verify_result(result, problem, repeat=False).holds
    needs = [row for row in verify_result(result, problem, repeat=False).claims if "gamma_l needs no" in row["claim"]]
    result.constants["gamma_l"]["value"] = max(row["recomputed"] for row in needs) - 1e-5
    claims = verify_result(result, problem, repeat=False).claims
    assert any("gamma_l needs no" in row["claim"] and not row["holds"] for row in claims)


def test_a_singular_hessian_as_the_source_of_sigma_holds():
    rng = np.random.default_rng(0)
    problem = Problem.from_rows(rng.standard_normal((12, 30)), rng.standard_normal(12), np.full((3, 3), 1 / 3))
    assert verify_result(check(problem, iterations=3, tighten=True), problem).holds


PLUGIN = """
from dataclasses import dataclass, replace
from pathlib import Path

import sympy

import bounds
import solvers

Path(__file__).with_name("ran").touch()


def lazy(ops, theta, step):
    while True:
        theta = ops.project(ops.mix(theta - step / 2 * ops.gradient(theta)))
        yield theta


@dataclass(frozen=True)
class Diameter:
    name: str = "diameter"
    title: str = "The diameter"
    covers: bool = True

    def refuses(self, problem, method):
        return None if self.covers else "It covers nothing."

    def predict(self, problem, method, step):
        premise = bounds.Premise("ball", "0 < radius", "certified", 0.0, problem.ball.radius)
        return bounds.Prediction(self.name, self.title, (premise,), 0.5, 4 * problem.ball.radius**2)


width = sympy.Symbol("width")
wide = bounds.Condition("wide", "radius ≤ width", bounds.symbols.radius, width)
own = {width: lambda problem: 2 * problem.ball.radius}
METHODS = {"lazy": solvers.Method("Lazy", lazy, 1)}
BOUNDS = {
    "mine": bounds.Theorem("mine", "Mine", METHODS["lazy"], (wide,), sympy.Rational(1, 2), width**2, symbols=own),
    "diameter": Diameter(),
    "never": Diameter("never", covers=False),
}
"""


@pytest.fixture
def plugged(run, tmp_path):
    """A result with a user's theorem for their own method, a plain bound and one that refuses, and its plug-in."""
    path, plugin = tmp_path / "r.json", tmp_path / "mine.py"
    plugin.write_text(PLUGIN, encoding="utf-8")
    done = run("theorem2", "--plugin", plugin, "--bound", "mine,diameter,never", "--iterations", 9, "--json", path)
    assert done.exit_code == 0, done.output
    (tmp_path / "ran").unlink()
    return path, plugin


def test_a_plugin_runs_only_if_it_is_given_unchanged_to_verify(run, record, refusal, plugged, tmp_path):
    path, plugin = plugged
    assert record("verify", path, "--plugin", plugin)["holds"]
    plugin.write_text(PLUGIN + "# edited\n", encoding="utf-8")
    assert "--plugin" in refusal("verify", path)
    assert "has that content" in refusal("verify", path, "--plugin", plugin)
    assert run("report", path, "--plugin", plugin).exit_code == 0
    assert not (tmp_path / "ran").exists()


def test_each_kind_of_a_users_row_is_checked(plugged):
    path, plugin = plugged
    changes = {
        "mine: width is the problem's": lambda b: scale(b["mine"]["constants"]["width"], 2, "value"),
        "mine: mu is the problem's": lambda b: scale(b["mine"]["constants"]["mu"], 2, "value"),
        "mine: its floor follows": lambda b: scale(b["mine"], 0.9, "floor"),
        "mine: its verdict follows": lambda b: b["mine"]["run"]["error"].__setitem__(3, 1e3),
        "mine: it promises nothing": lambda b: b["mine"].update(refused=True, run=None),
        "mine: the run's method": lambda b: b["mine"]["run"].update(method="cta"),
        "diameter: its floor follows": lambda b: scale(b["diameter"], 0.9, "floor"),
        "diameter: it promises nothing": lambda b: b["diameter"].update(refused=True),
        "bounds.never.refused": lambda b: b["never"].update(refused=False),
        "never: it promises nothing": lambda b: b["never"].update(verdict="verified"),
    }
    for claim, change in changes.items():
        result = Result.load(path)
        change(result.bounds)
        rows = verify_result(result, plugin=plugin).claims
        assert any(claim in row["claim"] and not row["holds"] for row in rows), claim


def test_a_theorem_from_python_is_given_again(stored):
    problem, mine = stored[1], replace(THEOREMS["theorem2-sharp"], name="mine")
    result = check(problem, mine, rounds="auto", step=0.5, iterations=5)
    assert verify_result(result, problem, bounds=[mine]).holds
    assert not verify_result(result, problem, bounds=[replace(mine, floor=2 * mine.floor)]).holds
    with pytest.raises(InputError, match="bounds="):
        verify_result(result, problem)


@pytest.mark.parametrize("method", ["cta", "atc"])
@pytest.mark.parametrize(("agents", "certificate"), [(5, "matrix"), (51, "spectra")])
def test_the_cone_is_checked_for_any_plain_method(method, agents, certificate):
    problem = load_problem(dim=20, agents=agents, samples=60, graph="star", rounds=20)
    result = check(problem, "cone", method=method, step=0.2, iterations=5)
    assert result.bounds["cone"]["certificate"]["method"] == certificate
    outcome = verify_result(result, problem)
    ends = [row for row in outcome.claims if f"by the {certificate}" in row["claim"]]
    assert outcome.holds
    assert len(ends) == 2
    assert [row["recomputed"] for row in ends] == pytest.approx([row["stored"] for row in ends], abs=1e-8)


def test_the_options_build_the_problem_and_the_command_only_without_them(record):
    made = record("theorem2", "--dim", 7, "--iterations", 2)
    claims = verify_result(Result(made | {"command": "dgd2 theorem2 --dim=8"})).claims
    assert [(row["stored"], row["recomputed"]) for row in claims if not row["holds"]] == [
        ("dgd2 theorem2 --dim=8", made["command"])
    ]
    del made["options"]
    assert verify_result(Result(made)).failed
    assert verify_result(Result(made | {"versions": {}})).holds
