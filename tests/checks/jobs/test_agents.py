import json
import os
import shutil
import subprocess
import sys
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

import checks
import solvers
from checks.agents import AgentSettings
from checks.core.describe import describe_problem
from checks.core.world import require_alike, stated_settings

pytest.importorskip("mpi4py")

MPIEXEC = shutil.which("mpiexec", path=Path(sys.executable).parent)
pytestmark = pytest.mark.skipif(not MPIEXEC, reason="the mpich wheel is not installed")

# Each process saves its own iterates. Then all make the Python call, holding no other's rows while they iterate:
# for every method, on unequal shards, and with a faulty agent.
SCRIPT = """
import gc, json
from itertools import islice
from dataclasses import replace
import numpy as np, pandas as pd
from mpi4py import MPI
import checks, solvers
from checks.core.gossip import MpiMixer
from checks.jobs.agents import Agent
from solvers.methods import METHODS
from solvers.problem.losses import Logistic
from solvers.problem.regularizers import L1Penalty

world = MPI.COMM_WORLD
whole = checks.load_problem(instance="problem.npz", rounds=3)
agent, mixer = Agent.of(whole, world.rank), MpiMixer(whole.network, world)
np.savez(f"agent{world.rank}", **{m: list(islice(agent.iterates(mixer, METHODS[m], 0.3), 25)) for m in ("dgd2", "cta")})
whole = replace(whole, y=1.0 * (whole.y > 0), network=whole.network.with_gossip("chebyshev"))
whole = replace(whole, datafit=Logistic(), penalty=L1Penalty(0.02))
own = checks.run_agents(whole, method="tracking", step=0.3, iterations=10)
counted = solvers.solve(whole, "tracking", step=0.3, iterations=10)
assert world.rank or (own.agrees and (own.run["rounds"], own.run["bytes"]) == (60, counted.bytes[-1]))
del agent, whole, counted
try:
    checks.run_agents(data=pd.DataFrame({"a": [1, 2, 4, 8, world.rank], "y": [1, 3, 2, 0, 1]}), response="y")
    assert world.rank, "tables that differ were accepted"
except solvers.InputError as error:
    assert "differ in --data" in str(error)
gc.collect()
iterates = Agent.iterates

def alone(self, *arguments):
    held = [thing for thing in gc.get_objects() if type(thing) in (Agent, solvers.Problem)]
    assert held == [self] and getattr(self.X.base, "size", 0) <= self.X.size, "more than one shard is held"
    return iterates(self, *arguments)

Agent.iterates = alone
common = {"graph": "path", "rounds": 2, "step": 0.2, "iterations": 10}
results = {m: checks.run_agents(method=m, **common) for m in ("dgd2", "cta", "atc", "tracking")}
results["unequal"] = checks.run_agents(data="data.csv", response="y", **common)
results["lossy"] = checks.run_agents(link_loss=0.4, seed=3, **common)
results["lossy data"] = checks.run_agents(link_loss=0.4, data="data.csv", response="y", **common)
results["one-peer"] = checks.run_agents(**common | {"graph": "one-peer", "rounds": 1})
results["chebyshev"] = checks.run_agents(gossip="chebyshev", **common)
results["penalized"] = checks.run_agents(form="penalized", penalty=0.1, **common)
results["deferring"] = checks.run_agents(**({} if world.rank else common))
built, build = [], solvers.Problem.__post_init__
solvers.Problem.__post_init__ = lambda self: built.append(len(self.y)) or build(self)
checks.run_agents(**common)
assert set(built) == {200}, "a process built more than its shard"
if world.rank == 2:
    exact = Agent._gradient
    Agent._gradient = lambda self, row: exact(self, row) * (1 + 1e-8)
results["faulty"] = checks.run_agents(**common)
if world.rank == 0:
    print(json.dumps({name: result.record | {"failed": result.failed} for name, result in results.items()}))
"""

STAR = np.array([[1, 1, 1, 1], [1, 3, 0, 0], [1, 0, 3, 0], [1, 0, 0, 3]]) / 4


def mpiexec(processes, *arguments, cwd=None):
    """Launch on this machine alone, over shared memory and loopback."""
    launcher = [MPIEXEC, "-launcher", "fork", "-hosts", "127.0.0.1", "-iface", "lo", "-n", str(processes)]
    env = os.environ | {"UCX_TLS": "self,sm", "PYTHONPATH": str(Path(__file__).parents[3]), "MPIEXEC_TIMEOUT": "240"}
    return subprocess.run([*launcher, sys.executable, *arguments], capture_output=True, text=True, env=env, cwd=cwd)


@pytest.fixture(scope="module")
def launched(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("agents"), np.random.default_rng(0)
    X, theta = rng.standard_normal((4, 15, 30)), np.eye(30)[3] - np.eye(30)[7]
    np.savez(folder / "problem", X=X, y=X @ theta + rng.standard_normal((4, 15)), W=STAR, theta_star=theta)
    np.savetxt(folder / "data.csv", rng.standard_normal((42, 4)), delimiter=",", header="a,b,c,y", comments="")
    done = mpiexec(4, "-c", SCRIPT, cwd=folder)
    assert done.returncode == 0, done.stderr
    return folder, json.loads(done.stdout)


def project(v, radius):
    """By bisection on the threshold."""
    low, high = 0, np.abs(v).max()
    for _ in range(100):
        middle = (low + high) / 2
        low, high = (middle, high) if np.maximum(np.abs(v) - middle, 0).sum() > radius else (low, middle)
    return np.sign(v) * np.maximum(np.abs(v) - high, 0)


@pytest.mark.parametrize("method", ["dgd2", "cta"])
def test_four_processes_give_the_iterates_of_the_equations(launched, method):
    folder, _ = launched
    arrays = np.load(folder / "problem.npz")
    X, y, W = arrays["X"], arrays["y"], np.linalg.matrix_power(STAR, 3)
    real = np.concatenate([np.load(folder / f"agent{i}.npz")[method] for i in range(4)], axis=1)
    assert real.shape == (25, 4, 30)
    theta = np.zeros((4, 30))
    for stack in real:
        at = W @ theta if method == "dgd2" else theta
        gradient = np.array([X[i].T @ (X[i] @ at[i] - y[i]) / 15 for i in range(4)])
        moved = W @ (at - 0.3 * gradient) if method == "dgd2" else W @ theta - 0.3 * gradient
        theta = np.array([project(row, 2) for row in moved])
        assert np.abs(stack - theta).max() < 1e-12


@pytest.mark.parametrize(("method", "mixes"), [("dgd2", 2), ("cta", 1), ("atc", 1), ("tracking", 2), ("unequal", 2)])
def test_agents_agree_with_the_simulation_and_talk_to_neighbours_alone(launched, method, mixes):
    result = launched[1][method]
    assert result["difference"] < 1e-12
    assert result["run"]["compared"] == list(range(11))
    assert result["run"]["error"] == pytest.approx(result["run"]["simulated_error"], rel=1e-10)
    sent = [dict.fromkeys(neighbours, 10 * mixes * 2) for neighbours in ("1", "02", "13", "2")]
    assert [process["sent"] for process in result["processes"]] == sent
    held = [11, 11, 10, 10] if method == "unequal" else [200] * 4
    assert [process["rows"] for process in result["processes"]] == held


def test_agents_draw_the_rows_and_the_losses_of_the_simulation(launched):
    result = launched[1]["lossy"]
    problem = checks.load_problem(graph="path", agents=4, rounds=2, link_loss=0.4, seed=3)
    assert result["run"]["error"] == pytest.approx(solvers.solve(problem, step=0.2, iterations=10).error, rel=1e-12)
    whole = describe_problem(problem).model_dump(mode="json", exclude_unset=True)
    for name, numbers in whole.pop("fingerprint").items():
        assert result["problem"]["fingerprint"][name] == pytest.approx(numbers, rel=1e-12)
    assert {key: result["problem"][key] for key in whole} == whole
    assert sum(W[0, 1] > 0 for W in islice(problem.network.each_round(), 40)) < 40
    assert (result["run"]["rounds"], result["run"]["bytes"]) == (40, 40 * 6 * 20 * 8)
    assert result["agrees"]
    assert launched[1]["lossy data"]["agrees"]


def test_agents_on_one_way_links_send_only_to_those_who_hear_them(launched):
    result = launched[1]["one-peer"]
    assert result["agrees"]
    assert result["processes"][0]["sent"] == {"2": 10, "3": 10}


def test_agents_run_either_form_and_gossip_and_may_leave_the_settings_to_the_first(launched):
    results = launched[1]
    assert all(results[name]["agrees"] for name in ("chebyshev", "penalized", "deferring"))
    assert (results["chebyshev"]["problem"]["gossip"], results["penalized"]["problem"]["form"]) == (
        "chebyshev",
        "penalized",
    )
    assert (
        results["chebyshev"]["run"]["error"] != results["dgd2"]["run"]["error"] == results["deferring"]["run"]["error"]
    )


def test_one_slightly_wrong_agent_is_noticed(launched):
    assert (launched[1]["faulty"]["agrees"], launched[1]["faulty"]["failed"]) == (False, True)


def test_the_command_speaks_once(tmp_path):
    done = mpiexec(2, "-m", "checks.agents", "--json", "-", "--out", str(tmp_path))
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["agrees"]
    assert "2 MPI processes agrees" in (tmp_path / "report.md").read_text()


def test_bad_input_ends_every_process_with_one_message():
    done = mpiexec(2, "-m", "checks.agents", "--agents", "3")
    assert (done.returncode, done.stdout, done.stderr.count("Error:")) == (2, "", 1)
    assert "mpiexec -n 3" in done.stderr


@pytest.mark.parametrize("other", [["--data=b/site.csv"], ["--data=a/site.csv", "--seed=1"]])
def test_processes_with_different_settings_are_refused(tmp_path, other):
    for name, last in (("a", 5), ("b", 6)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "site.csv").write_text(f"x,y\n1,2\n2,1\n4,3\n8,{last}\n")
    command = ["-m", "checks.agents", "--response=y"]
    done = mpiexec(1, *command, "--data=a/site.csv", ":", "-n", "1", sys.executable, *command, *other, cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr.count("Error:")) == (2, "", 1)
    assert f"differ in {other[-1].partition('=')[0]}" in done.stderr


def test_files_of_one_name_are_told_apart_by_their_content(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    stated = []
    for content in ("x,y\n1,2\n", "x,y\n1,3\n"):
        Path("site.csv").write_text(content)
        stated.append(stated_settings(AgentSettings(data="site.csv")))
    with pytest.raises(solvers.InputError, match="differ in --data"):
        require_alike(stated)


PLUGIN = """
from solvers import Method
print("loaded")
def twice(ops, theta, step):
    while True:
        theta = ops.project(ops.mix(ops.mix(theta - step * ops.gradient(theta))))
        yield theta
def faulty(ops, theta, step):
    from mpi4py import MPI
    1 / (MPI.COMM_WORLD.rank - 1)
    yield from twice(ops, theta, step)
METHODS = {"twice": Method("Twice", twice, 2), "faulty": Method("Faulty", faulty, 2)}
"""


def test_every_process_runs_a_plugin_and_only_the_first_speaks(tmp_path):
    (tmp_path / "mine.py").write_text(PLUGIN)
    command = ["-m", "checks.agents", "--plugin=mine.py", "--json=-", "--iterations=5", "--rounds=1", "--step=0.1"]
    done = mpiexec(2, *command, "--method=twice", cwd=tmp_path)
    result = json.loads(done.stdout)
    assert (result["agrees"], result["processes"][1]["sent"], done.stderr) == (True, {"0": 10}, "loaded\n")
    done = mpiexec(2, *command, "--method=faulty", cwd=tmp_path)
    assert (done.returncode, done.stderr.count("mine.py, line 10: ZeroDivisionError")) == (2, 1)


def test_a_missing_extra_names_its_install_command(refusal, monkeypatch):
    monkeypatch.setitem(sys.modules, "mpi4py.MPI", None)
    assert 'pip install ".[mpi]"' in refusal("agents")


def test_where_no_theorem_chooses_the_step_it_is_that_of_a_check():
    settings = {"form": "penalized", "penalty": 0.1, "dim": 5, "agents": 1}
    real = checks.run_agents(**settings, iterations=5)
    assert real.agrees
    assert real.run["step"] == checks.check(checks.load_problem(**settings), iterations=5).run["step"]
