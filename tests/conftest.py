import json
import os
from importlib import import_module
from pathlib import Path

# Small matrices gain nothing from threads, and parallel test workers would fight over them.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

_QUIET = {"deadline": None, "database": None, "suppress_health_check": [HealthCheck.too_slow]}
settings.register_profile("quick", max_examples=40, derandomize=True, **_QUIET)
settings.register_profile("long", max_examples=2000, derandomize=False, **_QUIET)
settings.load_profile("quick")

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
SLOW = tuple(Path(__file__).with_name("slow.txt").read_text(encoding="utf-8").splitlines()[1:])


def pytest_configure(config):
    """A costly property takes the profile "few": ten examples where the slow tests are left out, and else the usual."""
    usual = settings.get_profile(config.getoption("hypothesis_profile") or "quick")
    short = config.getoption("markexpr") == "not slow" and not config.getoption("hypothesis_profile")
    settings.register_profile("few", usual, max_examples=10 if short else usual.max_examples)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.nodeid.startswith(SLOW):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="module")
def short_search_from_below():
    """`prove` tries only a few members of its class."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("bounds.worst_case.members._DRAWS", 10)
        patch.setattr("bounds.worst_case.members._CLIMBS", 5)
        yield


@pytest.fixture
def data():
    """The folder of real data sets, which are not part of the project."""
    if not DATA.is_dir():
        pytest.skip("the real data sets are absent")
    return DATA


@pytest.fixture
def run():
    """Run a command in this process: run("theorem2", "--dim", 5)."""

    def invoke(name, *arguments):
        main = import_module(f"checks.{name}").main
        return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)

    return invoke


@pytest.fixture
def record(run):
    """The strict JSON of a command that must end with the given status."""

    def invoke(name, *arguments, status=0):
        result = run(name, *arguments, "--json", "-")
        assert result.exit_code == status, result.stderr
        return json.loads(result.stdout, parse_constant=pytest.fail)

    return invoke


@pytest.fixture
def refusal(run):
    """The one message of a command that must refuse its input."""

    def invoke(name, *arguments):
        result = run(name, *arguments)
        assert result.exit_code == 2, result.output
        assert result.stdout == ""
        assert result.stderr.count("Error:") == 1
        assert "unforeseen" not in result.stderr
        return result.stderr

    return invoke


@pytest.fixture
def instance():
    """The arrays of a tall problem with a nearly perfect network, on which both theorems apply."""
    rng = np.random.default_rng(1)
    X = rng.standard_normal((3, 120, 6))
    theta = np.array([1.0, -0.5, 0, 0, 0, 0])
    W = 1e-4 * np.eye(3) + (1 - 1e-4) / 3
    return {"X": X, "y": X @ theta + 0.3 * rng.standard_normal((3, 120)), "W": W, "theta_star": theta}


@pytest.fixture
def eyedata(data, tmp_path):
    """The options of the eyedata reference problem."""
    missing = {(0, 1), (2, 3), (4, 5), (0, 6)}
    graph = tmp_path / "eyedata.edges"
    graph.write_text("".join(f"{i} {j}\n" for j in range(10) for i in range(j) if (i, j) not in missing))
    return {"data": data / "eyedata.rda", "train_rows": 80, "radius": 0.2, "graph": str(graph), "rounds": 7}
