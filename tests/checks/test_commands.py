import errno
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from checks import load_problem
from checks.__main__ import main


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--step", -1], "step"),
        (["--step", "nan"], "finite"),
        (["--dim", "many"], "dim"),
        (["--sparsity", 50], "sparsity"),
        (["--graph", "torus"], "torus"),
        (["--graph", "erdos-renyi:2"], "probability"),
        (["--covariance", "toeplitz:1"], "correlation"),
        (["--data", "absent.csv"], "absent.csv"),
        (["--response", "y"], "does not go with"),
        (["--model", "matrix-regression", "--regularizer", "l1"], "which uses nuclear"),
        (["--regularizer", "nuclear"], "which uses l1"),
        (["--stpe", 1], "--stpe"),
    ],
)
def test_bad_options(refusal, options, cause):
    assert cause in refusal("theorem2", *options)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"y": np.zeros((3, 5))}, "y has shape (3, 5)"),
        ({"theta_star": [1, 0, np.nan, 0, 0, 0]}, "theta_star[2] is NaN"),
        ({"theta_star": np.zeros(6)}, "theta_star is zero"),
        ({"W": np.eye(3)}, "not connected"),
        ({"W": np.full((2, 2), 0.5)}, "3 agents"),
        ({"Sigma": np.ones((6, 6))}, "positive definite"),
        ({"sigma": np.eye(6)}, "case-sensitive"),
        ({"X": np.array([{}], dtype=object)}, "pickle"),
    ],
)
def test_bad_instances(refusal, instance, tmp_path, change, cause):
    np.savez(tmp_path / "bad.npz", **instance | change)
    assert cause in refusal("theorem2", "--instance", tmp_path / "bad.npz")


def test_an_instance_is_used_as_given(record, instance, tmp_path):
    np.savez(tmp_path / "slow.npz", **instance | {"W": np.float32(0.5 * np.eye(3) + 0.5 / 3)})
    result = record("theorem2", "--instance", tmp_path / "slow.npz")
    assert result["constants"]["rho"]["value"] == pytest.approx(0.5)
    assert result["verdict"] == "not-applicable"


def test_options_override_the_settings_file(record, refusal, tmp_path):
    file = tmp_path / "settings.toml"
    file.write_text("dim = 7\nagents = 3\n")
    problem = record("theorem2", file, "--agents", 4)["problem"]
    assert (problem["dim"], problem["agents"]) == (7, 4)
    file.write_text("agent = 3\n")
    assert re.search("unknown.*'agent'.*'agents'", refusal("theorem2", file))


def test_the_stated_command_repeats_the_result(record):
    result = record("theorem2", "--dim", 9, "--seed", 4, "--covariance", "toeplitz:0.2")
    assert record(*shlex.split(result["command"])[1:]) == result


def test_the_program_lists_its_commands():
    assert "theorem3" in CliRunner().invoke(main, ["--help"]).stdout
    assert CliRunner().invoke(main, ["result"]).exit_code == 2


@pytest.mark.parametrize("command", [[], ["theorem2"]])
def test_help_loads_no_numerical_library_and_needs_no_greek(command):
    shown = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "checks", *command, "--help"],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        capture_output=True,
        check=True,
    )
    assert b"Does Theorem 2 apply" in shown.stdout
    assert not re.findall(rb"\| +(numpy|sympy|pandas|matplotlib)$", shown.stderr, re.MULTILINE)


def test_help_groups_the_options(run):
    assert re.search(r"Data file:\n +--data .*Network:\n +--graph ", run("theorem2", "--help").stdout, re.DOTALL)


def test_a_settings_file_finds_the_inputs_beside_it(record, tmp_path):
    (tmp_path / "my data.csv").write_text('a,"b, c",d,y\n1,2,x,3\n2,1,x,2\n3,5,x,9\n4,3,x,6\n')
    (tmp_path / "net.txt").write_text("0 1\n")
    lines = [
        'data = "my data.csv"',
        'graph = "net.txt"',
        'response = "y"',
        'features = ["a", "b, c"]',
        "train-rows = 3",
    ]
    (tmp_path / "run.toml").write_text("\r\n".join(lines), encoding="utf-8-sig")
    result = record("theorem2", tmp_path / "run.toml")
    assert [result["problem"][key] for key in ("rows", "dim", "agents")] == [3, 2, 2]
    assert record(*shlex.split(result["command"])[1:])["run"] == result["run"]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("s.toml", "dim = true", "not true or false"),
        ("s.toml", "noise = nan", "finite"),
        ("s.toml", "dim = 3\nnoise = 0,5\n", "line 2"),
        ("s.toml", "graph = ring\n", 'graph = "ring"'),
        ("s.toml", 'data = "C:\\data\\x.csv"\n', "single quotes"),
        ("s.toml", 'data = "C:\\temp\\new.csv"\n', "single quotes"),
        ("s.toml", "[problem]\ndim = 3\n", "unknown section [problem]"),
        ("s.toml", "DIM = 3\n", "did you mean 'dim'"),
        ("s.toml", 'out = ""\n', "needs a value"),
        ("d.csv", "a,y\n1,2\n", "data goes with --data"),
    ],
)
def test_bad_settings_files(refusal, tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    assert cause in refusal("theorem2", tmp_path / name)


def test_a_settings_file_may_stand_in_for_a_named_argument(refusal, tmp_path):
    (tmp_path / "s.toml").write_text('name = "no-such-lemma"\n')
    assert "no-such-lemma" in refusal("falsify", tmp_path / "s.toml")


def test_a_closed_pipe_does_not_cost_the_files(run, monkeypatch, tmp_path):
    def closed(record):
        raise BrokenPipeError(errno.EPIPE, "Broken pipe")

    monkeypatch.setattr("reports.show", closed)
    run("theorem2", "--json", tmp_path / "result.json")
    assert json.loads((tmp_path / "result.json").read_text())["verdict"] == "verified"


@pytest.mark.parametrize("kind", [np.int8, np.float32])
def test_narrow_arrays_are_computed_in_float64(record, instance, tmp_path, kind):
    whole = instance | {name: np.round(20 * instance[name]) for name in ("X", "y")} | {"Sigma": 400 * np.eye(6)}
    np.savez(tmp_path / "wide.npz", **whole)
    np.savez(tmp_path / "narrow.npz", **whole | {name: whole[name].astype(kind) for name in ("X", "y")})
    wide, narrow = (record("theorem2", "--instance", tmp_path / name) for name in ("wide.npz", "narrow.npz"))
    assert (narrow["run"], narrow["bounds"]) == (wide["run"], wide["bounds"])


def test_python_takes_a_commands_settings_file(tmp_path):
    (tmp_path / "s.toml").write_text('model = "matrix-regression"\nregularizer = "nuclear"\ndim = 3\nstep = 0.1\n')
    problem = load_problem(tmp_path / "s.toml", agents=2)
    assert (problem.dim, problem.agents, problem.ball.name) == (9, 2, "nuclear")


def test_a_result_in_another_place_gets_the_remedy(run, refusal, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("net.txt").write_text("0 1\n")
    run("theorem2", "--graph", "net.txt", "--json", "out/result.json")
    monkeypatch.chdir("out")
    assert "with --graph" in refusal("verify", ".")
    Path("report.html").write_text("<html>")
    assert "give the report's folder" in refusal("report", "report.html")


def test_a_far_name_gets_no_guess(refusal):
    assert "did you mean" not in refusal("sweep", "--vary", "alpha=1,2")


def test_out_is_suggested_only_where_it_was_not_given(run, tmp_path):
    assert "--out" in run("theorem2").stdout
    assert "--out" not in run("theorem2", "--out", tmp_path / "out").stdout
