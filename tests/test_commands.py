import shlex

import numpy as np
import pytest
from click.testing import CliRunner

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
    assert "unknown setting 'agent' (did you mean 'agents'?)" in refusal("theorem2", file)


def test_the_stated_command_repeats_the_result(record):
    result = record("theorem2", "--dim", 9, "--seed", 4, "--covariance", "toeplitz:0.2")
    assert record(*shlex.split(result["command"])[1:]) == result


def test_the_program_lists_its_commands():
    assert "theorem3" in CliRunner().invoke(main, ["--help"]).stdout
    assert CliRunner().invoke(main, ["result"]).exit_code == 2
