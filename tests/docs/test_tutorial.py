"""The tutorial's plug-in, saved outside the checkout, goes through the tutorial's own commands."""

import ast
import hashlib
import json
import re
import shlex
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

import checks
import reports

PAGE = next((Path(__file__).resolve().parents[2] / "docs").rglob("own-work.md")).read_text(encoding="utf-8")
METHOD, THEOREM, OWN_LOSS = re.findall(r"^```python\n(.*?)^```", PAGE, re.S | re.M)
SOURCE = METHOD + THEOREM
COMMANDS = {words[0]: words for words in map(shlex.split, re.findall(r"^dgd2 (.*)", PAGE, re.M))}


@pytest.fixture(autouse=True)
def plugin(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_bytes(SOURCE.encode())
    return tmp_path / "mine.py"


@pytest.fixture
def follow(run):
    """Run the page's line for a command, and give the result that it stores."""

    def invoke(name, status=0):
        outcome = run(*COMMANDS[name])
        assert outcome.exit_code == status, outcome.output
        return checks.Result.load(COMMANDS[name][-1])

    return invoke


def colours(result):
    """The colour of each labelled curve in the first figure."""
    figure = Figure()
    reports.document(result.record).plots[0].draw(figure)
    return {line.get_label(): to_hex(line.get_color()) for line in figure.axes[0].lines if line.get_label()[0] != "_"}


def sharing(curves, word):
    """The labels of all curves that have the colour of the one with `word` in its label."""
    (own,) = [colour for label, colour in curves.items() if word in label]
    return [label for label, colour in curves.items() if colour == own]


def test_the_file_is_short_and_uses_only_public_names():
    assert len(SOURCE.splitlines()) < 45
    for node in ast.walk(ast.parse(SOURCE)):
        if isinstance(node, ast.ImportFrom) and node.module != "bounds.symbols":
            assert node.module in ("solvers", "bounds", "checks")
            assert {each.name for each in node.names} <= set(import_module(node.module).__all__)


def test_compare_gives_the_method_a_row_and_a_colour(follow):
    result = follow("compare")
    mine, built_in = result.methods["two-steps"], result.methods["dgd2"]
    assert (mine["label"], mine["status"]) == ("Two local steps", "converged")
    assert 2 * mine["rounds_per_iteration"] == built_in["rounds_per_iteration"]
    assert len(sharing(colours(result), "Two local steps")) == 1


def test_the_method_alone_gets_a_proved_rate(follow, plugin):
    plugin.write_bytes(METHOD.encode())
    result = follow("prove")
    # Equal agents take two plain gradient steps of 0.5 at the curvature 0.5.
    assert 0.75**4 <= result.lower + 1e-12 <= result.rate < 1


def test_a_loss_and_a_penalty_reach_the_centralized_solution():
    exec(OWN_LOSS, namespace := {})
    assert namespace["trace"].theta[:, 0].all()


def test_the_theorem_is_verified_then_checked_again_and_rendered(follow, refusal, plugin):
    result = follow("theorem2")
    row = result.bounds["contraction"]
    assert (row["verdict"], row["run"]["method"]) == ("verified", "two-steps")
    assert result.plugins == [{"name": "mine.py", "sha256": hashlib.sha256(SOURCE.encode()).hexdigest()}]

    # The page's formula, from singular values and a loop.
    problem = checks.load_problem()
    spectra = [np.linalg.svd(X, compute_uv=False) ** 2 / len(X) for X, _ in problem.shards]
    low, high = np.min(spectra), np.max(spectra)
    V = np.mean([np.sum((X.T @ (X @ problem.theta_star - y) / len(X)) ** 2) for X, y in problem.shards])
    error = np.array(row["run"]["error"])
    assert row["run"]["step"] == pytest.approx(1 / high)
    assert row["envelope"] == pytest.approx(
        2 * (1 - low / high) ** (4 * np.arange(len(error))) * error[0] + 2 * V / low**2
    )
    curves = colours(result)
    own_run = f"Two local steps, step {1 / high:.4}"
    assert sharing(curves, "Local contraction") == [own_run, "Local contraction: verified"]
    assert len(sharing(curves, "Cone bound")) == 1

    verified = follow("verify")
    assert verified.holds
    assert any("contraction" in claim["claim"].lower() for claim in verified.claims)

    plugin.write_text("raise SystemExit('this must not run')", encoding="utf-8")
    assert "mine.py" in refusal(*COMMANDS["verify"])
    assert "must not run" not in refusal(*COMMANDS["verify"])
    assert follow("report").bounds == result.bounds
    assert "contraction" in Path("results/again/report.html").read_text(encoding="utf-8")


def test_verify_notices_a_floor_that_was_lowered(run):
    assert run("theorem2", "--plugin", "mine.py", "--bound", "contraction", "--json", "stored.json").exit_code == 0
    stored = json.loads(Path("stored.json").read_text(encoding="utf-8"))
    stored["bounds"]["contraction"]["floor"] /= 2
    Path("stored.json").write_text(json.dumps(stored), encoding="utf-8")
    assert run("verify", "stored.json", "--plugin", "mine.py").exit_code == 1


def test_two_workers_find_where_it_applies(follow):
    verdicts = [(row["samples"], row["contraction.verdict"]) for row in follow("sweep").runs]
    assert verdicts == [(10, "not-applicable")] * 2 + [(200, "verified")] * 2


def test_falsify_breaks_only_the_lowered_floor(follow, plugin):
    result = follow("falsify")
    assert not result.found
    assert result.search["admissible"] >= 30
    plugin.write_bytes(SOURCE.replace("floor=2 * V / low**2", "floor=2 * V / low**2 / 4").encode())
    assert follow("falsify", status=1).found
