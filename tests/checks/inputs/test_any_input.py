"""Any settings and any small arrays end in a result or in one clear message whose cause is really there.

Warnings of overflow count as failures. For a longer search, run this file with --hypothesis-profile long.
"""

import json
import re
import tempfile
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import event, example, given, settings as hypothesis_settings, strategies as st
from hypothesis.extra.numpy import arrays

import reports
from checks import load_problem
from solvers import InputError

one_of = st.sampled_from
FEW = hypothesis_settings.get_profile("few")
COMMANDS = one_of(["theorem2", "theorem3", "theorem2", "theorem3", "compare", "lemmas", "plan"])
SCALES = one_of([1.0, 1.0, 1.0, 1e-4, 1e4, 1e-12, 1e12, 1e-29, 1e29, 1e-200, 1e200])
SIZES = one_of([1e-300, 1e-30, 1e-9, 0.01, 0.3, 1, 50, 1e9, 1e30, 1e100, 1e300])
MISTAKES = one_of(["", " ", "0", "-1", "1.5", "0,5", "nan", "inf", "1e999", "9" * 40, "true", "x:y", "é", ".", "a\nb"])

RUN = {"step": SIZES, "radius": SIZES, "rounds": one_of([1, 2, 40, 10**9])}
NETWORK = {
    "graph": one_of(["ring", "path", "star", "grid", "complete", "erdos-renyi:0.6"]),
    "weights": one_of(["metropolis", "lazy"]),
    "seed": st.integers(0, 2**70),
}
MODEL = {
    "model": one_of(["gaussian", "subgaussian", "matrix-regression", "matrix-completion"]),
    "sparsity": st.integers(1, 2),
    "noise": st.just(0) | SIZES,
    "q": one_of([0, 1e-9, 0.5, 1]),
    "covariance": one_of(["identity", "toeplitz:0.5", "toeplitz:-0.9999"]),
}
ITERATIONS = {"iterations": one_of([0, 1, 2, 30])}
SYNTHETIC = st.fixed_dictionaries(
    {"dim": st.integers(1, 4), "samples": one_of([1, 2, 30]), "agents": st.integers(1, 4), **ITERATIONS},
    optional=MODEL | NETWORK | RUN,
)


@st.composite
def numbers(draw, *shape):
    """Few distinct values give ties, zeros and singular matrices; normal draws give the ordinary case."""
    if draw(st.booleans()):
        return np.random.default_rng(draw(st.integers(0, 99))).standard_normal(shape)
    return draw(arrays(one_of([np.float32, np.int8]), shape, elements=one_of([1, 0, -1, 2])))


def out_of_range(values, limit=1e30):
    size = np.abs(values).max()
    return size > limit or 0 < size < 1 / limit


def unit(values):
    return values / (np.abs(values).max() or 1)


def flaws(name, settings):
    """The start of each refusal that these settings may meet, and whether its cause is there."""
    return {
        "iterations is 0": name == "lemmas" and settings["iterations"] == 0,
        "radius cannot be": out_of_range(settings.get("radius", 1)),
        "the step is .* above the limit": settings.get("step", 1) > 1e100,
    }


def array_flaws(settings, X, y):
    return {
        "X is of size": out_of_range(X),
        "y is of size": out_of_range(y),
        "the nuclear norm needs": settings.get("regularizer") == "nuclear" and X.shape[-1] == 2,
    }


def ends_well(name, settings, causes):
    words = [f"--{key}" if value is True else f"--{key}={value}" for key, value in settings.items()]
    result = CliRunner().invoke(import_module(f"checks.{name}").main, [*words, "--json=-"], catch_exceptions=False)
    event(f"exit status {result.exit_code}")
    if result.exit_code == 2:
        assert (result.stdout, result.stderr.count("Error: ")) == ("", 1)
        message = result.stderr.partition("Error: ")[2]
        assert any(present and re.match(cause, message) for cause, present in causes.items()), message
        return
    # Status 1 would say that a proved bound failed.
    assert result.exit_code == 0, result.stdout[:300]
    assert reports.document(json.loads(result.stdout, parse_constant=pytest.fail)).headline


@FEW
@given(COMMANDS, SYNTHETIC)
def test_settings(name, settings):
    causes = {
        "sparsity is 2, but dim is only 1": settings.get("sparsity", 1) > settings["dim"],
        "y is of size": settings.get("noise", 0) >= 1e30,
        "(--)?covariance|matrix completion": settings.get("model") == "matrix-completion"
        and settings.get("covariance", "identity") != "identity",
    }
    ends_well(name, settings, flaws(name, settings) | causes)


@given(one_of([*MODEL, *NETWORK, *RUN, "dim", "samples", "agents", "iterations", "data", "instance"]), MISTAKES)
def test_mistyped_settings(key, value):
    sizes = {} if key in ("data", "instance") else {"dim": 3, "samples": 9}
    causes = {
        f"{key} (cannot be|is) |the {key} ": True,
        f"cannot read {re.escape(value)}|. is a folder": key in ("data", "instance", "covariance", "graph"),
        ".*(memory|limit|of size)": value == "9" * 40,
    }
    ends_well("theorem2", sizes | {"iterations": 3, key: value}, causes)


@pytest.mark.parametrize("name", ["theorem2", "theorem3", "lemmas"])
def test_a_step_that_would_overflow_a_bound_is_refused(name, refusal):
    assert re.search(r"step.*1e\+300.*limit", refusal(name, "--step=1e300", "--iterations=1"))


@FEW
@given(COMMANDS, st.integers(1, 3), st.integers(1, 6), one_of([1, 2, 4]), st.data())
def test_instances(name, agents, rows, dim, data):
    draw = data.draw
    stay, scale = draw(one_of([0, 1e-9, 0.5, 1 - 1e-12])), draw(SCALES)
    instance = {
        "X": np.float64(scale) * draw(numbers(agents, rows, dim)),
        "y": np.float64(scale) * draw(numbers(agents, rows)),
        "W": stay * np.eye(agents) + (1 - stay) / agents,
        "theta_star": np.float64(draw(SCALES)) * draw(numbers(dim)),
    }
    optional = {"Sigma": SCALES.map(lambda c: c * np.eye(dim)), "theta0": numbers(agents, dim)}
    instance |= draw(st.fixed_dictionaries({}, optional=optional))
    settings = draw(st.fixed_dictionaries(ITERATIONS, optional=RUN | {"regularizer": one_of(["l1", "nuclear"])}))
    causes = flaws(name, settings) | array_flaws(settings, instance["X"], instance["y"])
    causes |= {
        "theta_star is of size": out_of_range(instance["theta_star"]),
        "theta_star is zero": not instance["theta_star"].any() and "radius" not in settings,
        "Sigma is of size": out_of_range(instance.get("Sigma", 1), 1e60),
    }
    with tempfile.TemporaryDirectory() as folder:
        np.savez(Path(folder, "case.npz"), **instance)
        ends_well(name, settings | {"instance": Path(folder, "case.npz")}, causes)


@FEW
@given(COMMANDS, st.integers(2, 9), one_of([1, 2, 4]), st.data())
def test_data_files(name, rows, dim, data):
    draw = data.draw
    X, y = (np.float64(draw(SCALES)) * draw(numbers(rows, width)) for width in (dim, 1))
    optional = {"no-standardize": st.just(True), "train-rows": st.integers(2, rows), "regularizer": st.just("nuclear")}
    settings = draw(st.fixed_dictionaries({"agents": st.integers(1, 2), **ITERATIONS}, optional=RUN | optional))
    seen = [values[: settings.get("train-rows")] for values in (X, y)]
    if "no-standardize" not in settings:
        seen = [np.where(np.ptp(values, axis=0) > 0, values - values.mean(axis=0), 0) for values in seen]
        seen[0] = unit(seen[0])
    causes = flaws(name, settings) | array_flaws(settings, *seen)
    causes["every feature is zero"] = not seen[0].any()
    causes["the response is constant or uncorrelated"] = np.abs(unit(seen[0]).T @ unit(seen[1])).max() < 1e-12
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(Path(folder, "case.csv"), np.c_[y, X], delimiter=",")
        ends_well(name, settings | {"data": Path(folder, "case.csv"), "response": 1}, causes)


CELLS = one_of(
    ["0", "1", "2", "3", "0.5", "0,5", "", "", " ", "y", "a", "#", '"', "nan", "source", "target", "1:2", "²"]
)


@given(st.lists(st.lists(CELLS, min_size=1, max_size=4), max_size=6), one_of(",;\t "), st.booleans())
@example([["#", ""], ["0"]], ",", False)
def test_any_text_is_read_or_refused(rows, separator, as_graph):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "case.txt")
        path.write_text("\n".join(map(separator.join, rows)), encoding="utf-8")
        try:
            problem = load_problem(graph=path) if as_graph else load_problem(data=path, response="y", agents=1)
        except InputError as error:
            message = str(error)
            assert re.search("case.txt|^W |^the network is not connected|^every feature|^the response", message)
            assert "cannot read" not in message
            if line := re.search(r"case.txt, row (\d+)", message):
                assert 1 <= int(line[1]) <= len(rows)
            return
    assert np.isfinite(problem.X).all()
    np.testing.assert_allclose(problem.network.W.sum(axis=0), 1)


@given(st.integers(3, 6), st.integers(1, 3), one_of(",;\t "), one_of(["\n", "\r\n"]), st.data())
def test_any_clean_table_is_read_exactly(rows, dim, separator, ending, data):
    table = np.random.default_rng(data.draw(st.integers(0, 99))).standard_normal((rows, dim + 1))
    lines = [["y", *"abc"[:dim]], *(map(repr, row) for row in table.tolist())]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "case.txt")
        path.write_bytes(ending.join(map(separator.join, lines)).encode(data.draw(one_of(["utf-8-sig", "utf-16"]))))
        problem = load_problem(data=path, response="y", agents=1, standardize=False)
    assert np.array_equal(np.c_[problem.y, problem.X], table)
