import json
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from socket import socket

import numpy as np
import pandas as pd
import psutil
import pytest
from pydantic import create_model
from threadpoolctl import threadpool_info, threadpool_limits

import checks
from checks.jobs.sweep import cluster, job
from checks.jobs.sweep.summary import exponents, summarize
from checks.jobs.sweep.workers import on_workers
from solvers import InputError

SMALL = {"dim": 4, "agents": 2, "samples": 40}
GRID = {"dim": 4, "agents": 2, "vary": {"samples": [30, 60]}, "seeds": 12}
OPTIONS = ["--dim=4", "--agents=2", "--vary=samples=30,60", "--seeds=12"]
ENV = os.environ | {"PYTHONPATH": str(Path(__file__).parents[3])}
PLUGIN = """
from dataclasses import replace
import bounds, solvers
sharp = bounds.THEOREMS["theorem2-sharp"]
def broken(ops, theta, step):
    yield 1 / 0
METHODS = {"broken": solvers.Method("Broken", broken, 1)}
BOUNDS = {"mine": replace(sharp, floor=3 * sharp.floor), "faulty": replace(sharp, method="broken")}
"""


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    out = tmp_path_factory.mktemp("unbroken")
    checks.run_sweep(**GRID, out=out)
    return out


@pytest.fixture
def sweep(tmp_path, monkeypatch):
    """A sweep that keeps its runs, without the time that drawing its report takes."""
    monkeypatch.setattr(checks.Result, "save", lambda *_: None)
    return lambda **settings: checks.run_sweep(**settings, out=tmp_path / "out")


@contextmanager
def started(*arguments, **options):
    # A suite that was started in the background would pass on its deafness to Ctrl-C.
    options |= {"env": ENV, "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with subprocess.Popen([sys.executable, "-m", *map(str, arguments)], **options) as process:
        try:
            yield process
        finally:
            process.kill()


def until(condition):
    deadline = time.monotonic() + 180
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return value


def kept(out):
    return len(list(out.glob("runs/*.json")))


def test_a_row_is_the_single_run_with_its_settings(unbroken, record):
    table = pd.read_csv(unbroken / "tables/results.csv").set_index(["samples", "seed"])
    assert list(table.index) == [(samples, seed) for samples in (30, 60) for seed in range(12)]
    assert table["observed_floor"].is_unique
    single = record("theorem2", "--dim=4", "--agents=2", "--samples=60", "--seed=7")
    row = table.loc[60, 7]
    assert row["verdict"] == single["verdict"]
    assert row["observed_floor"] == pytest.approx(single["run"]["observed_floor"], rel=1e-12)
    assert row["theorem2-sharp.floor"] == pytest.approx(single["bounds"]["theorem2-sharp"]["floor"], rel=1e-12)
    summary = pd.read_csv(unbroken / "tables/summary.csv", index_col="samples")
    assert summary.loc[60, "floor"] == pytest.approx(table.loc[60, "observed_floor"].median())
    assert pd.read_csv(unbroken / "tables/exponents.csv")["predicted"].item() == pytest.approx(-1)


def test_a_file_and_the_command_that_it_states_give_the_same_runs(record, tmp_path):
    file = tmp_path / "sweep.toml"
    file.write_text('dim = 4\nagents = 2\nseed = 3\n[vary]\nnoise = [0.1, 1]\ngraph = ["ring", "beside.edges"]\n')
    (tmp_path / "beside.edges").write_text("0 1\n")
    first = record("sweep", file)
    assert not any(run["failure"] for run in first["runs"])
    assert (first["axes"]["noise"], first["seeds"]) == ([0.1, 1.0], [3])
    assert record("sweep", *first["command"].split()[2:])["runs"] == first["runs"]


def test_only_what_is_missing_is_computed(sweep, monkeypatch):
    first = sweep(**SMALL, seeds=2)
    computed, run_check = [], job.run_check
    monkeypatch.setattr(job, "run_check", lambda *given, **more: computed.append(given[1]) or run_check(*given, **more))
    assert sweep(**SMALL, seeds=2).runs == first.runs
    assert not computed
    assert sweep(**SMALL, seeds=2, vary=["noise=0.50,1,1.0"]).reused == 2
    assert [(settings.noise, settings.seed) for settings in computed] == [(1, 0), (1, 1)]
    assert sweep(**SMALL, seeds=2, step=0.1).reused == 0
    assert sweep(**SMALL, seeds=2, theorem="theorem3", iterations=5).reused == 0
    monkeypatch.setattr(job, "code_digest", lambda: "edited")
    assert sweep(**SMALL, seeds=2).reused == 0


def test_a_changed_input_is_never_reused(sweep, instance, tmp_path):
    file, graph = tmp_path / "problem.npz", tmp_path / "net.edges"
    reused = []
    for shift, edges in ((0, "0 1\n1 2\n"), (0, "0 1\n1 2\n"), (1, "0 2\n1 2\n")):
        np.savez(file, **instance | {"y": instance["y"] + shift})
        graph.write_text(edges)
        reused.append((sweep(instance=file).reused, sweep(dim=4, graph=str(graph)).reused))
    assert reused == [(0, 0), (1, 1), (0, 0)]


def test_an_input_that_changes_during_a_sweep_fails_the_later_runs(sweep, instance, tmp_path):
    def progress(stage, done, total):
        if done == 1:
            np.savez(tmp_path / "problem.npz", **instance | {"y": 2 * instance["y"]})

    np.savez(tmp_path / "problem.npz", **instance)
    runs = sweep(instance=tmp_path / "problem.npz", vary={"iterations": [3, 4]}, progress=progress).runs
    first, second = (run["failure"] for run in runs)
    assert first is None
    assert re.match("problem.npz.*began", second)


def test_a_fixed_setting_may_need_a_varied_one(sweep, tmp_path):
    rng = np.random.default_rng(0)
    files = [tmp_path / "a, b.csv", tmp_path / "c.csv"]
    for file in files:
        np.savetxt(file, rng.standard_normal((40, 4)), delimiter=",", header="u,v,w,y", comments="")
    result = sweep(response="y", vary={"data": files, "features": [["u", "v"], ["u", "v", "w"]]})
    assert [(run["dim"], run["failure"]) for run in result.runs] == [(2, None), (3, None)] * 2
    assert [file["name"] for file in result.inputs] == ["a, b.csv", "c.csv"]
    runs = sweep(dim=3, spikiness=3, iterations=5, vary={"model": ["gaussian", "matrix-completion"]}).runs
    assert [run["verdict"] == "failed" for run in runs] == [True, False]


def test_a_damaged_or_altered_run_is_computed_again(sweep, tmp_path):
    first = sweep(**SMALL, seeds=3)
    cut, altered, _ = (tmp_path / "out").glob("runs/*.json")
    cut.write_bytes(cut.read_bytes()[:99])
    altered.write_text(altered.read_text().replace('"observed_floor": 0', '"observed_floor": 1'))
    second = sweep(**SMALL, seeds=3)
    assert (second.reused, second.runs) == (1, first.runs)


def test_a_failed_run_is_recorded_and_stops_no_other(run, tmp_path):
    options = ["--dim=4", "--vary=sparsity=9,1", "--vary=graph=<b>.edges,ring"]
    assert run("sweep", *options, "--out", tmp_path).exit_code == 0
    table = pd.read_csv(tmp_path / "tables/results.csv")
    assert list(table["verdict"]) == ["failed", "failed", "failed", "verified"]
    assert "sparsity" in table["failure"][1]
    assert "<b>" not in (tmp_path / "report.html").read_text()
    assert (tmp_path / "figures/map.svg").exists()
    assert run("sweep", *options, "--require=verified").exit_code == 1


def test_a_violation_of_any_bound_is_exit_status_1(run, monkeypatch):
    row = job._row
    monkeypatch.setattr(job, "_row", lambda *given: row(*given) | {"theorem2-sharp.verdict": "violated"})
    done = run("sweep", "--dim=4")
    assert (done.exit_code, "theorem2-sharp is violated" in done.stdout) == (1, True)


def test_a_run_has_one_blas_thread(sweep, monkeypatch):
    threads, run_check = [], job.run_check
    monkeypatch.setattr(
        job, "run_check", lambda *given, **more: threads.extend(threadpool_info()) or run_check(*given, **more)
    )
    with threadpool_limits(2):
        sweep(**SMALL)
    assert {library["num_threads"] for library in threads} == {1}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--vary=dims=1,2"], "did you mean 'dim'"),
        (["--require=mine"], "unknown bound 'mine'"),
        (["--vary=theorem=theorem2,mine"], "unknown bound 'mine'"),
        (["--vary=plugin=a.py"], "cannot vary"),
        (["--vary=dim"], "NAME=V1,V2"),
        (["--vary=dim=5,,6"], "empty value"),
        (["--vary=dim=5,x"], "dim cannot be 'x'"),
        (["--vary=noise=1,nan"], "noise cannot be"),
        (["--vary=dim=5", "--vary=dim=6"], "varied twice"),
        (["--vary=seed=1,2", "--seeds=2"], "does not go with"),
        (["--seeds=1000000000"], "above the limit"),
        (["--data=absent.csv"], "absent.csv"),
        (["--workers=2", "--scheduler=127.0.0.1:8786"], "does not go with"),
        (["--scheduler=:8786"], "needs an address"),
        (["--scheduler=127.0.0.1:99999"], "needs an address"),
        (["--scheduler=127.0.0.1:8786"], 'pip install ".[dask]"'),
    ],
)
def test_bad_input_is_refused(refusal, monkeypatch, options, message):
    monkeypatch.setitem(sys.modules, "distributed", None)  # As without the extra, so nothing can connect.
    assert message in refusal("sweep", *options)


def test_a_users_results_file_is_refused_before_any_run(refusal, tmp_path):
    (tmp_path / "tables").mkdir()
    (tmp_path / "tables/results.csv").write_text("mine")
    assert "not written by dgd2" in refusal("sweep", "--out", tmp_path)
    assert [path.name for path in tmp_path.rglob("*")] == ["tables", "results.csv"]


def test_summaries_match_values_worked_by_hand():
    """Three seeds with slopes −1, −2 and −3. The theorem applies to the first alone."""
    runs = [
        {"samples": n, "seed": seed, "observed_floor": n ** -(seed + 1), "order": 1 / n, "floor": 7.0 + seed}
        | {"verdict": "not-applicable" if seed else "verified", "failure": None, "radius": 1}
        | dict.fromkeys(["observed_rate", "iterations"])
        for n in (2, 4, 8)
        for seed in range(3)
    ]
    axes = {"samples": [2, 4, 8]}
    first = summarize(axes, runs)[0].model_dump()
    assert first["observed_floor"] == pytest.approx({"count": 3, "q10": 0.15, "median": 0.25, "q90": 0.45})
    assert (first["verdicts"], first["floor"]["median"]) == ({"verified": 1, "not-applicable": 2}, 7)
    (fit,) = exponents(axes, runs)
    assert [fit.fitted, fit.predicted, fit.high] == pytest.approx([-2, -1, -2 + 4.302653 / 3**0.5])
    assert fit.bound is None


@pytest.mark.parametrize(
    ("model", "complexity"), [("gaussian", np.log(4)), ("matrix-regression", 4), ("matrix-completion", 4 * np.log(4))]
)
def test_the_order_is_that_of_the_models_corollary(sweep, model, complexity):
    (run,) = sweep(**SMALL, model=model, sparsity=2, noise=0.3, iterations=1).runs
    assert run["order"] == pytest.approx(2 * 0.3**2 * complexity / 80)


def test_no_exponent_is_fitted_to_rounding(sweep):
    assert sweep(dim=4, noise=0, vary={"samples": [40, 80]}).exponents == []


@pytest.mark.parametrize(("how", "workers"), [(signal.SIGKILL, ["--workers=2"]), (signal.SIGINT, ["--workers=2"])])
def test_a_stopped_sweep_resumes_to_the_same_table(unbroken, run, tmp_path, how, workers):
    with started(
        "checks.sweep", *OPTIONS, *workers, "--out", tmp_path, stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as process:
        until(lambda: kept(tmp_path) >= 2)
        # A terminal sends Ctrl-C to the workers too.
        (os.killpg if how == signal.SIGINT else os.kill)(process.pid, how)
        # Workers share this pipe, so it closes only once they have gone too.
        message = process.communicate(timeout=60)[1]
    before = kept(tmp_path)
    assert 2 <= before < 24
    assert "Traceback" not in message
    assert how == signal.SIGKILL or (process.returncode == 130 and "Repeat the command" in message)
    assert run("sweep", *OPTIONS, "--out", tmp_path).exit_code == 0
    assert json.loads((tmp_path / "result.json").read_text())["reused"] == before
    assert (tmp_path / "tables/results.csv").read_bytes() == (unbroken / "tables/results.csv").read_bytes()


@pytest.fixture
def plugin(tmp_path):
    (tmp_path / "mine.py").write_text(PLUGIN)
    return tmp_path / "mine.py"


def test_a_plugins_bound_has_its_own_columns_and_its_source_is_in_the_key(sweep, plugin):
    given = SMALL | {"plugin": plugin, "bound": "mine", "vary": {"theorem": ["theorem2", "mine"]}}
    first = sweep(**given, require="mine")
    added, own = first.runs
    assert added["mine.floor"] == pytest.approx(3 * added["theorem2-sharp.floor"])
    assert (own["floor"], first.failed, first.plugins[0]["name"]) == (own["mine.floor"], False, "mine.py")
    assert "mine" in set(first.tables()["bounds"]["bound"])
    assert sweep(**given).reused == 2
    plugin.write_text(PLUGIN + "# edited")
    assert sweep(**given).reused == 0


def test_require_looks_at_the_bound_that_it_names(run):
    wanted = ("verified", "theorem2", "cone", "any")
    assert [run("sweep", "--dim=4", "--rounds=1", "--require", name).exit_code for name in wanted] == [1, 1, 0, 0]


def test_a_script_runs_once_and_hears_of_a_plugins_fault_in_a_worker(plugin, tmp_path):
    (tmp_path / "script.py").write_text(
        "import checks\n"
        "print(checks.run_sweep(dim=4, seeds=2, workers=2, plugin='mine.py', theorem='mine').runs[1]['mine.verdict'])\n"
        "checks.run_sweep(dim=4, workers=1, plugin='mine.py', theorem='faulty')\n"
    )
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, env=ENV, capture_output=True, text=True)
    assert done.stdout == "verified\n"
    assert "InputError: mine.py, line 6: ZeroDivisionError" in done.stderr.splitlines()[-1]


def test_a_job_that_kills_its_worker_twice_is_given_up():
    assert list(on_workers(os._exit, [1], 2, "lost")) == [(1, "lost")]


def test_each_file_of_a_list_is_in_the_key(tmp_path, monkeypatch):
    monkeypatch.setattr(job, "PointSettings", create_model("More", __base__=job.PointSettings, more=(list[Path], [])))
    files, keys = [tmp_path / "a", tmp_path / "b"], set()
    for content in "xxy":
        files[0].write_text("same")
        files[1].write_text(content)
        keys.add(job.make_job({"more": files}, job.fingerprint, ()).key)
    assert len(keys) == 2


@pytest.mark.parametrize(
    "damage", [lambda r: r["runs"][3].pop("status"), lambda r: r["summary"].pop(), lambda r: r["axes"].clear()]
)
def test_a_damaged_result_is_refused(unbroken, tmp_path, damage):
    record = json.loads((unbroken / "result.json").read_text())
    damage(record)
    (tmp_path / "result.json").write_text(json.dumps(record))
    with pytest.raises(ValueError, match="damaged"):
        checks.Result.load(tmp_path)


def test_a_lost_local_worker_changes_no_row(unbroken):
    def progress(stage, done, total):
        if done == 3:
            (worker,) = (new for new in set(psutil.Process().children()) - earlier if "--pipe" in new.cmdline())
            worker.kill()

    earlier = set(psutil.Process().children())
    result = checks.run_sweep(**GRID, workers=1, progress=progress)
    assert result.runs == json.loads((unbroken / "result.json").read_text())["runs"]


@contextmanager
def dask_cluster(folder, workers):
    """A real scheduler and real workers. Every address is given, since Dask's defaults reach beyond loopback."""
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    quiet = {"cwd": folder, "stderr": subprocess.DEVNULL}
    file = folder / "scheduler.json"
    with ExitStack() as stack:
        scheduler = stack.enter_context(
            started("dask", "scheduler", *local, "--port=0", "--scheduler-file", file, **quiet)
        )
        until(lambda: file.exists() and file.read_text().rstrip().endswith("\n}"))
        address = json.loads(file.read_text())["address"]
        worker = ["dask", "worker", address, *local, "--nthreads=1", "--no-nanny", "--local-directory", folder]
        yield address, scheduler, [stack.enter_context(started(*worker, **quiet)) for _ in range(workers)]


def test_a_dask_cluster_that_loses_its_parts(unbroken, sweep, plugin, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    expected = json.loads((unbroken / "result.json").read_text())["runs"]
    with dask_cluster(tmp_path, 2) as (address, scheduler, workers):
        with distributed.Client(address) as client:
            client.wait_for_workers(2, timeout=180)
        sockets = [s for process in (scheduler, *workers) for s in psutil.Process(process.pid).net_connections()]
        assert {opened.laddr.ip for opened in sockets} == {"127.0.0.1"}

        def killing(process, after):
            return lambda stage, done, total: process.kill() if done == after else None

        with monkeypatch.context() as elsewhere:  # The workers do not see the file under this name.
            elsewhere.chdir(tmp_path.parent)
            given = SMALL | {"scheduler": address, "plugin": plugin.relative_to(tmp_path.parent)}
            assert sweep(**given, theorem="mine").runs[0]["mine.verdict"] == "verified"
            with pytest.raises(InputError, match=r"mine\.py, line 6: ZeroDivisionError"):
                sweep(**given, theorem="faulty")

        assert sweep(**GRID, scheduler=address, progress=killing(workers[0], 3)).runs == expected
        assert workers[0].wait(10) == -signal.SIGKILL

        monkeypatch.setattr(cluster, "WORKER_SECONDS", 2)
        with pytest.raises(InputError, match=r"no worker|lost the Dask"):
            sweep(**SMALL, seeds=30, scheduler=address, progress=killing(workers[1], 2))
        assert kept(tmp_path / "out") >= 24 + 2


def test_an_absent_scheduler_is_named(refusal, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        assert re.search(f"cannot reach.*{address}", refusal("sweep", "--scheduler", address))


def test_an_interrupted_sweep_keeps_its_finished_runs(sweep):
    def interrupt(stage, done, total):
        if done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sweep(**SMALL, seeds=3, progress=interrupt)
    resumed = sweep(**SMALL, seeds=3)
    assert (resumed.reused, resumed.runs) == (2, checks.run_sweep(**SMALL, seeds=3).runs)


def test_a_dask_worker_gives_the_same_rows(tmp_path):
    pytest.importorskip("distributed")
    with dask_cluster(tmp_path, 1) as (address, _, _):
        assert checks.run_sweep(**SMALL, seeds=2, scheduler=address).runs == checks.run_sweep(**SMALL, seeds=2).runs
