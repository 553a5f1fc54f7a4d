"""No field of a result can be changed without `verify` noticing."""

import copy
import json
import random
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from bounds import Theorem
from checks import Result, check, load_problem, plan_run, verify_result
from checks.jobs.verify.run import EXEMPT, KINDS
from solvers import InputError, Method, Problem

STORED = Path(__file__).parents[2] / "stored"
TALL = {"dim": 4, "agents": 3, "samples": 200, "sparsity": 1, "graph": "path"}
SMALL = "--dim 4 --agents 3 --samples 200 --sparsity 1 --graph path"
COMMANDS = {
    "theorem": f"theorem2 {SMALL}",
    "theorem, two runs": f"theorem3 {SMALL} --bound theorem2 --iterations 4",
    "theorem, data": "theorem2 --data sites.csv --response y --agent-column site --train-rows 39 --penalty 0.1",
    "theorem, entries": "theorem2 --data ratings.csv --entries row,column --response value --agents 2 --iterations 4",
    "theorem, lossy": f"theorem2 {SMALL} --link-loss 0.2 --rounds 4 --iterations 4",
    "theorem, long step": f"theorem2 {SMALL} --step 3 --iterations 4",
    "theorem, penalized": f"theorem2 {SMALL} --form penalized --penalty 0.05 --gossip chebyshev --rounds 3",
    "theorem, more bounds": f"theorem2 {SMALL} --step 0.3 --iterations 4 --bound theorem2-relaxed,worst-case",
    "plan, exact": f"plan {SMALL} --tolerance 0.001 --methods exact-diffusion --no-search-samples",
    "prove": "prove --method atc --step 0.5 --pooled 0.5,1 --local 0,2 --spectrum 0,0.3 --claim 0.95",
    "prove, a problem": "prove --method tracking --dim 2 --agents 2 --samples 9 --step 0.25 --iterations 4",
    "fit": "fit --data sites.csv --response y --agent-column site --site-intercepts --folds 2",
    "plan": f"plan {SMALL} --tolerance 0.05 --methods dgd2 --rounds 4 --no-search-samples",
}
REMOVED = object()
WORDS = [
    ("verified", "consistent", "not-applicable", "violated"),
    ("certified", "undecided", "refuted"),
    ("exact", "estimated"),
    ("converged", "out-of-iterations"),
]


def leaves(value, path=()):
    """Every path to a plain value. Of a long list, the two ends and the middle stand for it."""
    if isinstance(value, dict) and value:
        for key, item in value.items():
            yield from leaves(item, (*path, key))
    elif isinstance(value, list) and value:
        for index in sorted({0, len(value) // 2, len(value) - 1}):
            yield from leaves(value[index], (*path, index))
    else:
        yield path, value


def other(value, rng):
    """A near value of the same type, which the schema is likely to take."""
    if isinstance(value, str):
        words = next((words for words in WORDS if value in words), [value + "?"])
        return rng.choice([word for word in words if word != value])
    if isinstance(value, bool):
        return not value
    if isinstance(value, int | float):
        return value + 1 if isinstance(value, int) else value * rng.choice([0.999, 1.001]) or 0.5
    return {list: ["?"], dict: {"?": 1}}.get(type(value), 0.5)


def changed(record, path, value):
    record = part = copy.deepcopy(record)
    for key in path[:-1]:
        part = part[key]
    part[path[-1]] = value
    if value is REMOVED:
        del part[path[-1]]
    return record


def passes(record):
    try:
        return verify_result(Result(record)).holds
    except InputError:
        return False


@pytest.fixture
def made(record, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for data in STORED.glob("*.csv"):
        shutil.copy(data, tmp_path)
    return lambda name: record(*COMMANDS[name].split())


def test_every_kind_is_tried():
    assert {name.partition(",")[0] for name in COMMANDS} == set(KINDS)


@pytest.mark.parametrize(
    ("name", "count"),
    [*((kind, 8) for kind in KINDS), *(pytest.param(name, "all", marks=pytest.mark.slow) for name in COMMANDS)],
)
def test_a_changed_leaf_fails(made, name, count):
    record, rng = made(name), random.Random(name)
    honest = verify_result(Result(record))
    assert (honest.holds, honest.unconfirmed) == (True, [])
    places = [(path, value) for path, value in leaves(record) if path[0] not in ("versions", "format")]
    places = places if count == "all" else rng.sample(places, count)
    assert [path for path, value in places if passes(changed(record, path, other(value, rng)))] == []
    keys = rng.sample([path for path, _ in places if isinstance(path[-1], str)], 2)
    assert [path for path in keys if passes(changed(record, path, REMOVED))] == []
    assert EXEMPT == ("versions", "options", "plugins")


@pytest.mark.parametrize(
    ("name", "path", "value"),
    [
        ("plan", "answers.theorem2.rounds", 1),
        ("plan", "answers.measured.iterations", 1),
        ("theorem", "bounds.cone.premises.2.left", 0.1),
        ("theorem", "local_rate.window", [0, 1]),
        ("theorem", "problem.graph", "complete"),
        ("theorem, data", "coefficients", None),
    ],
)
def test_another_version_excuses_no_change_in_silence(made, name, path, value):
    record = changed(made(name), [int(key) if key.isdigit() else key for key in path.split(".")], value)
    assert not passes(record)
    record["versions"]["dgd2"] = "0.0.1"
    outcome = verify_result(Result(record))
    assert outcome.failed or outcome.unconfirmed[0]["claim"].startswith(path)
    assert outcome.failed or ("0.0.1" in outcome.excuse and "could not be confirmed" in repr(outcome))


@pytest.mark.parametrize(
    "path", ["problem.agent_column", "problem.penalty", "coefficients.intercept", "run.train_loss", "bounds.limit.rate"]
)
def test_what_the_data_decides_fails_in_any_version(made, path):
    record = json.loads((STORED / "format1-theorem2-data.json").read_text(encoding="utf-8"))
    assert passes(record)
    value = next(value for place, value in leaves(record) if place == tuple(path.split(".")))
    assert not passes(changed(record, path.split("."), other(value, random.Random(0))))


@pytest.mark.parametrize(
    "path", ["coefficients.centralized.0", "coefficients.agents.p.0", "problem.response", "limit.net"]
)
def test_no_other_edit_buys_an_excuse(made, path):
    record, keys = (
        made("theorem, data") | {"versions": {}, "*": 1},
        [int(key) if key.isdigit() else key for key in path.split(".")],
    )
    record["run"]["label"], record["options"]["data"] = "Other words", "gone/sites.csv"
    record["arguments"]["step"] = record["options"]["step"] = record["run"]["step"] / 2
    assert passes(record)
    assert not passes(changed(record, keys, "z" if path == "problem.response" else 99.0))


def test_a_removed_key_fails_or_is_named(made):
    record = made("theorem, data")
    del record["coefficients"], record["bounds"]["cone"]
    assert not passes(record)
    outcome = verify_result(Result(record | {"versions": {}}))
    assert (outcome.holds, set(outcome.lacking), bool(outcome.excuse)) == (True, {"coefficients", "bounds.cone"}, True)
    assert "lacks 2 keys" in repr(outcome)
    whole = Result(made("theorem, data"))
    headlines = map(repr, (outcome, verify_result(whole, repeat=False), verify_result(whole)))
    assert [": all " in each for each in headlines] == [False, False, True]
    record = made("theorem, long step")
    refuted = [each for each in record["bounds"]["theorem2"]["premises"] if each["status"] != "certified"]
    record["bounds"]["theorem2"]["premises"].remove(refuted[0])
    assert verify_result(Result(record), repeat=False).failed


def test_a_weaker_search_or_other_words_of_another_version_are_no_forgery():
    problem = load_problem(dim=30, samples=5)
    record = check(problem, step=0.5, iterations=3).record
    record["arguments"]["tighten"], record["notes"] = True, ["Said otherwise."]
    assert not verify_result(Result(record), problem).holds
    outcome = verify_result(Result(record | {"versions": {}}), problem)
    assert outcome.holds
    assert {"notes.0", "constants.tau_g.upper"} <= {row["claim"] for row in outcome.unconfirmed}


def test_a_radius_that_another_solver_found_is_taken_as_stored(made):
    record = made("theorem, data") | {"versions": {}}
    elsewhere = changed(record, ("options", "penalty"), 0.1 * (1 + 1e-8))
    assert verify_result(Result(elsewhere)).holds


@pytest.mark.parametrize("given", [{"problem": load_problem(**TALL)}, TALL])
def test_results_of_python_calls(given):
    problem = load_problem(**TALL)
    asked = {"tolerance": 0.05, "methods": ["dgd2"]}
    plan = plan_run(problem, **asked) if "problem" in given else plan_run(**TALL, **asked, search_samples=False)
    for result in plan, check(problem, "cone", method="cta", rounds=3, limit_seconds=0), check(problem, rounds="auto"):
        outcome = verify_result(result, **given)
        assert (outcome.holds, outcome.unconfirmed) == (True, [])


def test_an_error_under_the_envelope_is_caught_only_by_the_repeat(run, record, tmp_path):
    made = record("theorem2", "--dim=4", "--iterations=6")
    made["run"]["error"][3] *= 1 - 1e-6
    (tmp_path / "r.json").write_text(json.dumps(made))
    caught = run("verify", tmp_path / "r.json")
    assert (caught.exit_code, bool(re.search(r"Fails.*error\.3\b", caught.stdout))) == (1, True)
    skipped = run("verify", tmp_path / "r.json", "--no-repeat")
    assert (skipped.exit_code, "not repeated" in skipped.stdout) == (0, True)


def test_a_run_that_escapes_cannot_be_passed_off_as_verified():
    problem, false = load_problem(**TALL), Theorem("false", "False", "dgd2", (), 0.01, 0)
    result = check(problem, false, step=0.1, iterations=3)
    assert result.verdict == "violated"
    assert verify_result(result, problem, bounds=[false]).holds
    result.record["verdict"] = result.bounds["false"]["verdict"] = "verified"
    failing = [row["claim"] for row in verify_result(result, problem, bounds=[false]).claims if not row["holds"]]
    assert "false: its verdict follows" in failing


@pytest.mark.parametrize("iterations", [0, 1, None])
def test_an_honest_run_on_real_data_holds_under_other_rounding(iterations):
    rng = np.random.default_rng(0)
    X, y, W = rng.standard_normal((60, 5)), rng.standard_normal(60), np.full((3, 3), 1 / 3)
    result = check(Problem.from_rows(X, y, W), iterations=iterations)
    assert verify_result(result, Problem.from_rows(X * (1 + 4e-16), y, W)).holds


def test_a_chaotic_run_is_compared_only_as_far_as_rounding_allows():
    def doubling(ops, theta, step):
        while True:
            theta = (2 * theta + step) % 0.1 * 1.01
            yield theta

    problem, method = load_problem(**TALL), Method("Doubling", doubling, name="doubling")
    result = check(problem, method=method, step=0.013, iterations=80)
    result.record["versions"] = {}
    elsewhere = replace(method, update=lambda ops, theta, step: doubling(ops, theta, np.nextafter(step, 1)))
    (row,) = (
        row for row in verify_result(result, problem, method=elsewhere).claims if "errors are rep" in row["claim"]
    )
    assert row["holds"]
    assert 3 < row["recomputed"] < row["stored"] == 81
    result.run["error"][2] *= 1.001
    assert verify_result(result, problem, method=elsewhere).failed
