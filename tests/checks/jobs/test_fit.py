"""`fit` and `predict`, against scikit-learn, cvxpy and published coefficients."""

import copy
import json
import os
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Lasso, LogisticRegression

from checks import Fit, Result, compare_methods, fit_model, load_problem, verify_result
from checks.jobs.fit import run as job
from reports import OutputError, document
from reports.layout import on_page
from solvers import InputError

MPIEXEC = shutil.which("mpiexec", path=Path(sys.executable).parent)
needs_mpi = pytest.mark.skipif(not MPIEXEC, reason="the mpich wheel is not installed")
BINARY = {"response": "ill", "ignore": "y", "family": "binomial", "categorical": "arm"}
LINEAR = {"response": "y", "ignore": "ill", "categorical": "arm"}
NAMES = ["age", "dose", "noise", "arm=b", "arm=c"]


def study(sizes=(40, 25, 60, 30), seed=0):
    rng, sites = np.random.default_rng(seed), {}
    for place, (name, rows) in enumerate(zip(("bern", "graz", "lund", "oslo"), sizes, strict=False)):
        frame = pd.DataFrame({"age": rng.normal(50 + 3 * place, 10, rows), "dose": rng.gamma(2, 0.01, rows)})
        frame = frame.assign(noise=rng.normal(size=rows), arm=rng.choice(list("abc" if place else "ab"), rows))
        u = 0.1 * (frame.age - 55) - 50 * (frame.dose - 0.02) + (frame.arm == "b") + 0.3 * place
        sites[name] = frame.assign(y=u + rng.normal(size=rows), ill=np.where(rng.logistic(size=rows) < u, "yes", "no"))
    return sites


def pooled(sites):
    frame = pd.concat(sites.values())
    X = frame[["age", "dose", "noise"]].assign(b=frame.arm == "b", c=frame.arm == "c").to_numpy(float)
    return X, frame, np.repeat(np.arange(len(sites)), [len(each) for each in sites.values()])


def written(sites, folder):
    folder.mkdir()
    for name, frame in sites.items():
        frame.to_csv(folder / f"{name}.csv", index=False)
    return folder


def words(settings):
    return [f"--{name.replace('_', '-')}" + f"={value}" * (value is not True) for name, value in settings.items()]


@pytest.mark.parametrize("standardize", [True, False])
def test_least_squares_is_scikit_learns_lasso(standardize):
    X, frame, _ = pooled(sites := study())
    scales = X.std(axis=0) if standardize else 1
    expected = Lasso(0.1, tol=1e-14, max_iter=10**6).fit(X / scales, frame.y)
    fit = fit_model(data=sites, **LINEAR, penalty=0.1, tolerance=1e-10, standardize=standardize)
    assert fit.coefficients["names"] == NAMES
    assert fit.coefficients["values"] == pytest.approx(expected.coef_ / scales, rel=1e-7, abs=0)
    assert fit.coefficients["intercept"] == pytest.approx(expected.intercept_, rel=1e-7)
    assert verify_result(fit, data=sites).holds


@pytest.mark.parametrize("family", [LINEAR, BINARY])
@pytest.mark.parametrize("own", [False, True])
@pytest.mark.parametrize(
    "more",
    [
        {"penalty": 0.05, "unpenalized": ["arm", "Noise"], "graph": "path", "gossip": "chebyshev", "rounds": 2},
        {"penalty": 0},
    ],
)
def test_unpenalized_features_and_site_intercepts_agree_with_cvxpy(family, own, more):
    X, frame, owners = pooled(sites := study())
    beta, levels = cp.Variable(5), cp.Variable(4 if own else 1)
    u = (X - X.mean(axis=0)) / X.std(axis=0) @ beta + levels[owners * own]
    loss = cp.sum_squares(u - frame.y.to_numpy()) / 2
    if family is BINARY:
        loss = cp.sum(cp.logistic(u)) - (frame.ill == "yes").to_numpy(float) @ u
    cp.Problem(cp.Minimize(loss / len(X) + more["penalty"] * cp.norm1(beta[:2]))).solve(solver="SCS", eps=1e-11)
    fit = fit_model(data=sites, **family, site_intercepts=own, tolerance=1e-9, **more)
    assert fit.coefficients["values"] * X.std(axis=0) == pytest.approx(beta.value, abs=1e-7)
    found = pd.concat(fit.predict(each, site=name if own else None) for name, each in sites.items())
    assert found.iloc[:, -1].to_numpy() == pytest.approx(u.value, abs=1e-6)
    assert verify_result(fit, data=sites).holds


@pytest.mark.parametrize("own", [False, True])
def test_units_and_offsets_change_no_answer(own):
    sites = study()
    moved = {
        name: each.assign(age=each.age + 1e7, dose=each.dose * 1e-40, flat=0.3, y=each.y + 1e8 * (1 + own * place))
        for place, (name, each) in enumerate(sites.items())
    }
    plain, other = (fit_model(data=each, **LINEAR, site_intercepts=own) for each in (sites, moved))
    assert other.penalty == pytest.approx(plain.penalty, rel=1e-6)
    expected = [*np.multiply(plain.coefficients["values"], [1, 1e40, 1, 1, 1]), 0]
    assert other.coefficients["values"] == pytest.approx(expected, rel=1e-5)
    assert verify_result(other, data=moved).holds


HEART = {
    False: (
        "0.01751249 0.99097098 0.61224542 0.00056184 -0.00043385 0.21758027 0 -0.01215468 0.92449770 0.54714074 "
        "-2.725870"
    ),
    True: (
        "0.00689362 0.88348060 0.57560546 0.00064696 0.00067052 0.20200487 0 -0.00720209 0.90885033 0.62366390 "
        "-3.111443 -3.308179 0.790473 -2.592499"
    ),
}


@pytest.mark.parametrize("own", HEART)
def test_the_heart_study(data, own, run):
    given = {"data": data / "heart", "response": "14", "features": "1,2,3,4,5,6,7,8,9,10", "drop_incomplete": True}
    given |= {"family": "binomial", "positive": "1,2,3,4"} | ({"site_intercepts": True} if own else {})
    fit = fit_model(**given, penalty=0.02)
    levels = fit.coefficients["site_intercepts"].values() if own else [fit.coefficients["intercept"]]
    assert [*fit.coefficients["values"], *levels] == pytest.approx(list(map(float, HEART[own].split())), abs=1e-4)
    assert fit.communication["rounds"] <= 300
    assert [site["rows"] for site in fit.sites.values()] == [303, 261, 46, 130]
    done = run("fit", *words(given))
    assert done.exit_code == 0
    assert sum(max(-(-len(line) // 100), 1) for line in done.stdout.splitlines()) <= 30


def test_colon_agrees_with_scikit_learn(data):
    import rdata

    given = {"data": data / "Colon.rda", "response": "Y", "features": "X", "family": "binomial", "agents": 4}
    fit = fit_model(**given, penalty=0.1, tolerance=1e-8)
    colon = rdata.read_rda(data / "Colon.rda", default_encoding="utf8")["Colon"]
    X, y = np.asarray(colon["X"]), np.asarray(colon["Y"])
    # liblinear penalizes the intercept, by a share that this scaling makes negligible.
    model = LogisticRegression(l1_ratio=1, C=1 / 6.2, solver="liblinear", tol=1e-10, intercept_scaling=1e5)
    expected = model.set_params(max_iter=1000, random_state=0).fit((X - X.mean(axis=0)) / X.std(axis=0), y).coef_[0]
    assert fit.coefficients["values"] * X.std(axis=0) == pytest.approx(expected, abs=1e-4)
    assert np.count_nonzero(fit.coefficients["values"]) == np.count_nonzero(expected)


def test_pure_noise_keeps_no_feature():
    def kept(seed):
        frame = pd.DataFrame(np.random.default_rng(seed).normal(size=(200, 15))).add_prefix("x")
        return any(fit_model(data=frame, response="x0", agents=4).coefficients["values"])

    assert sum(map(kept, range(20))) <= 2


def test_the_held_out_curve_is_that_of_scikit_learn_on_the_same_folds(monkeypatch):
    seen, subsets = [], job._subsets
    monkeypatch.setattr(job, "_subsets", lambda *given: seen.append(subsets(*given)) or seen[0])
    X, frame, _ = pooled(sites := study((40, 12, 60, 7)))
    fit, y = fit_model(data=sites, **LINEAR), frame.y.to_numpy()
    path, trains = fit.path, np.hstack(seen[0][0])[1:]
    assert ((~trains).sum(axis=0) == 1).all()
    assert all(size == 0 or size >= 5 for site in seen[0][0] for size in (~site).sum(axis=1))
    for place in 0, 10, 30:
        errors = []
        for train in trains:
            Z = (X - X[train].mean(axis=0)) / X[train].std(axis=0)
            model = Lasso(path["penalty"][place], tol=1e-12).fit(Z[train], y[train])
            errors.append((model.predict(Z[~train]) - y[~train]) ** 2)
        assert path["held_out"][place] == pytest.approx(np.concatenate(errors).mean(), rel=1e-3)
        assert path["standard_error"][place] == pytest.approx(np.std([*map(np.mean, errors)]) / 3, rel=2e-3)
    best = np.argmin(path["held_out"])
    near = np.array(path["held_out"]) <= path["held_out"][best] + path["standard_error"][best]
    assert fit.penalty == np.array(path["penalty"])[near].max() > path["penalty"][best]


def test_the_test_rows_inform_nothing():
    sites = study((40, 35, 60, 30))
    fit = fit_model(data=sites, **LINEAR, train_rows=30)
    assert fit.coefficients == fit_model(data={name: each[:30] for name, each in sites.items()}, **LINEAR).coefficients
    test = pd.concat(each[30:] for each in sites.values())
    assert fit.test_error == pytest.approx(np.mean((fit.predict(test).prediction.to_numpy() - test.y) ** 2))


def test_features_that_explain_nothing_give_the_null_fit_and_no_path():
    frame = pd.DataFrame({"x": [1, -1] * 12, "y": [3, 3, 5, 5] * 6})
    fit = fit_model(data=frame, response="y", agents=2)
    assert (fit.status, fit.path, fit.coefficients["values"]) == ("converged", None, [0])
    assert fit.coefficients["intercept"] == pytest.approx(4)
    assert verify_result(fit, data=frame).holds


def changed(site, **columns):
    return study() | {site: study()[site].assign(**columns)}


def each_site(**columns):
    return {name: frame.assign(**columns) for name, frame in study().items()}


@pytest.mark.parametrize(
    ("sites", "given", "cause"),
    [
        (each_site(z=lambda f: (f.ill == "yes") + f.dose), {"unpenalized": "z"}, r"\(z\) separate"),
        (each_site(z=lambda f: 1.0 * (f.ill == "yes") * (f.noise > 1)), {"unpenalized": "z"}, "separate"),
        (each_site(z=lambda f: (f.ill == "yes") * f.noise.clip(0)), {"penalty": 0}, "separate"),
        (changed("graz", ill="no"), {"site_intercepts": True}, "graz is of one class"),
        (each_site(ill="no"), {}, "needs two"),
        (changed("graz", ill="maybe"), {}, "--positive"),
        (study(), {"positive": "yse"}, "'yse'"),
        (study(), {"positive": "yes,no"}, "nothing to fit"),
        (study(), {"unpenalized": "weight"}, "'weight'"),
        (study((40, 4, 60)), {}, "graz has 4 complete rows"),
        (study((40, 31, 60)), {"train_rows": 30}, "graz has 1 test row"),
        (study((9, 9)), {"site_intercepts": True}, "give --penalty"),
        (study(), {"link_loss": 0.1}, "loses links"),
        (study(), {"graph": "exponential"}, "one-way"),
        (study(), {"penalty": 1, "folds": 3}, "does not go with"),
    ],
)
def test_what_cannot_be_fitted_is_refused_with_its_cause(sites, given, cause):
    with pytest.raises(InputError, match=cause):
        fit_model(data=sites, **BINARY | given)


@pytest.mark.parametrize("given", [{"penalty": 0.01}, {}])
def test_a_fit_that_stops_has_no_coefficients(run, tmp_path, given):
    folder, out = written(study(), tmp_path / "sites"), tmp_path / "fit.json"
    assert run("fit", *words(BINARY | given | {"data": folder, "iterations": 1, "json": out})).exit_code == 1
    fit = Fit.load(out)
    assert (fit.status, fit.coefficients) == ("stopped", None)
    assert verify_result(out).holds
    with pytest.raises(InputError, match="did not converge"):
        fit.predict(study()["bern"])


@pytest.mark.parametrize("own", [False, True])
def test_a_small_class_is_named_in_the_answer(own):
    sites = study()
    for name, cases in ("bern", 39), ("graz", 4), ("lund", 5), ("oslo", 25):
        sites[name]["ill"] = np.where(sites[name].index < cases, "yes", "no")
    (warning,) = fit_model(data=sites, **BINARY, penalty=0.1, site_intercepts=own).warnings
    assert "bern has 1 row of class 0, graz has 4 rows of class 1." in warning
    assert ("intercept" in warning) == own


def test_a_stored_fit_predicts_for_a_new_file(run, tmp_path):
    folder, out, csv = written(study(), tmp_path / "sites"), tmp_path / "out", tmp_path / "new.csv"
    assert run("fit", *words(BINARY | {"data": folder, "site_intercepts": True, "out": out})).exit_code == 0
    fitted = Result.load(out).coefficients
    new = pd.DataFrame({"at": ["oslo", "bern"], "arm": ["c", "b"], "noise": 0, "dose": [0.01, 0], "Age": [40, 70]})
    new.to_csv(tmp_path / "rows.csv", index=False)
    command = "predict", out, "--data", tmp_path / "rows.csv"
    assert run(*command, "--agent-column", "at", "--csv", csv).exit_code == 0
    u = np.array([[40, 0.01, 0, 0, 1], [70, 0, 0, 1, 0]]) @ fitted["values"] + [
        *map(fitted["site_intercepts"].get, new["at"])
    ]
    assert pd.read_csv(csv).prediction.to_numpy() == pytest.approx(1 / (1 + np.exp(-u)))
    assert run(*command, "--site", "oslo", "--csv", tmp_path / "rows.csv").exit_code == 2
    assert pd.read_csv(tmp_path / "rows.csv").equals(new)
    assert len(Fit.load(out).predict(folder / "graz.csv")) == 25
    gappy = new.assign(dose=[np.nan, 0]).set_axis(["p", "q"])
    assert Fit.load(out).predict(gappy, site="bern", drop_incomplete=True).log_odds.to_dict() == {
        "p": pytest.approx(np.nan, nan_ok=True),
        "q": pytest.approx(u[1]),
    }
    for frame, site, cause in [
        (new.assign(arm="d"), "bern", "'d'"),
        (new.drop(columns="dose"), "bern", "'dose'"),
        (gappy, "bern", "dose"),
        (new, "rome", "'rome'"),
        (new, None, "--site"),
    ]:
        with pytest.raises(InputError, match=cause):
            Fit.load(out).predict(frame, site=site)


@pytest.mark.parametrize("given", [{}, {"agent_column": "at"}, {"site": "oslo"}])
def test_predictions_for_a_folder_name_each_rows_file(record, tmp_path, given):
    fit = fit_model(data=study(), **LINEAR, penalty=0.1, site_intercepts=True)
    (stored := tmp_path / "fit.json").write_text(fit.to_json(), "utf-8")
    sites = {name: each[:4].assign(at=["lund", "oslo"] * 2) for name, each in study((9, 9), seed=1).items()}
    folder, csv = written(sites, tmp_path / "new"), tmp_path / "new.csv"
    found = record("predict", stored, "--data", folder, "--csv", csv, *words(given))
    assert (found["file"], found["row"]) == (["bern"] * 4 + ["graz"] * 4, [2, 3, 4, 5] * 2)
    X, frame, _ = pooled(sites)
    owners = frame["at"] if "agent_column" in given else [given.get("site", name) for name in found["file"]]
    expected = X @ fit.coefficients["values"] + [*map(fit.coefficients["site_intercepts"].get, owners)]
    assert found["prediction"] == pytest.approx(expected)
    assert pd.read_csv(csv).file.tolist() == found["file"]


@pytest.mark.parametrize("unit", [1e-6, -1e-6])
def test_an_odds_ratio_out_of_range_is_given_per_standard_deviation(unit):
    tiny = {name: each.assign(age=each.age * unit) for name, each in study().items()}
    usual, found = (fit_model(data=each, **BINARY, penalty=0.01).tables()["coefficients"] for each in (study(), tiny))
    expected = usual["odds ratio"][1] ** (np.sign(unit) * pd.concat(tiny.values()).age.std(ddof=0) / abs(unit))
    assert np.isnan(found["odds ratio"][1])
    assert found["odds ratio per s.d."][1] == pytest.approx(expected, rel=1e-4)


def test_a_result_is_not_saved_among_its_sites_files(tmp_path):
    folder = written(study(), tmp_path / "tables")
    problem = load_problem(data=folder, **LINEAR)
    for result in fit_model(data=folder, **LINEAR, penalty=0.1), compare_methods(problem, ["atc"], iterations=2):
        for target in folder, tmp_path:
            with pytest.raises(OutputError, match="folder of the data"):
                result.save(target)
    assert len([*tmp_path.rglob("*")]) == 5


def test_the_page_has_the_coefficients_before_the_figure():
    parts = on_page(document(fit_model(data=study(), **LINEAR, folds=2).record), defaultdict(list))
    assert [part.blocks[0].form for part in parts[:3]] == ["answer", "table", "plot"]
    assert parts[1].title == "Coefficients"


@pytest.mark.parametrize("given", [{}, {"agent_column": "at"}])
@pytest.mark.parametrize("whole_folder", [False, True])
def test_an_incomplete_row_keeps_its_place_among_the_predictions(run, tmp_path, given, whole_folder):
    fit = fit_model(data=study(), **LINEAR, penalty=0.1, site_intercepts=True)
    (stored := tmp_path / "fit.json").write_text(fit.to_json(), "utf-8")
    full = {name: each.assign(at=["lund", "oslo"] * 3) for name, each in study((6, 6), seed=1).items()}
    gappy = {name: each.assign(age=each.age.mask(each.index.isin([0, 5]))) for name, each in full.items()}
    gappy["bern"].loc[2, "at"] = None
    found = {}
    for name, sites in ("full", full), ("gappy", gappy):
        data, csv = written(sites, tmp_path / name) / ("" if whole_folder else "bern.csv"), tmp_path / f"{name}.csv"
        answer = run("predict", stored, "--data", data, "--csv", csv, "--drop-incomplete", *words(given)).stdout
        found[name] = pd.read_csv(csv)
    found["full"].loc[[0, 5, *[2] * bool(given), *[6, 11] * whole_folder], "prediction"] = np.nan
    pd.testing.assert_frame_equal(found["gappy"], found["full"])
    assert f"{found['full'].prediction.count()} of {len(found['full'])} rows" in answer


def test_predictions_replace_only_predictions(run, refusal, tmp_path):
    folder, csv = written(sites := study(), tmp_path / "sites"), tmp_path / "new.csv"
    (stored := tmp_path / "fit.json").write_text(fit_model(data=sites, **LINEAR, penalty=0.1).to_json(), "utf-8")
    for name in "bern", "graz":
        assert run("predict", stored, "--data", folder / f"{name}.csv", "--csv", csv).exit_code == 0
        assert len(pd.read_csv(csv)) == len(sites[name])
    pd.read_csv(csv).assign(remark="mine").to_csv(csv, index=False)
    assert "edited" in refusal("predict", stored, "--data", folder, "--csv", csv)
    assert "remark" in pd.read_csv(csv)
    assert "--csv needs a file" in refusal("predict", stored, "--data", folder / "bern.csv", "--csv", tmp_path)


def test_verify_finds_a_changed_coefficient_without_fitting_again():
    fit = fit_model(data=(sites := study()), **BINARY, penalty=0.02)
    for place in range(5):
        record = copy.deepcopy(fit.record)
        record["coefficients"]["values"][place] += 1e-3 / record["coefficients"]["scales"][place]
        assert not verify_result(Result(record), data=sites, repeat=False).holds
    assert not verify_result(fit, data=study(seed=1), repeat=False).holds


def mpiexec(*processes):
    """One (folder, arguments) for each process. On this machine alone, over shared memory and loopback."""
    parts = [[":", "-n", "1", "-wdir", str(folder), sys.executable, *arguments] for folder, arguments in processes]
    launcher = [MPIEXEC, "-launcher", "fork", "-hosts", "127.0.0.1", "-iface", "lo"]
    env = os.environ | {"UCX_TLS": "self,sm", "PYTHONPATH": str(Path(__file__).parents[3]), "MPIEXEC_TIMEOUT": "240"}
    return subprocess.run(
        [*launcher, *[word for part in parts for word in part][1:]], capture_output=True, text=True, env=env
    )


def apart(sites, tmp_path, *arguments):
    """Each site in a folder that holds only its own file, in another order than that of their names."""
    folders = {name: written({name: sites[name]}, tmp_path / name) for name in reversed(sites)}
    return [(folder, [*arguments, "--data", f"{name}.csv"]) for name, folder in folders.items()]


@needs_mpi
def test_four_processes_give_the_fit_of_one(tmp_path):
    given = BINARY | {"site_intercepts": True, "unpenalized": "arm", "folds": 3, "graph": "path"}
    done = mpiexec(*apart(sites := study(), tmp_path, "-m", "checks.fit", *words(given), "--json", "-"))
    assert done.returncode == 0, done.stderr
    found, alone = json.loads(done.stdout), fit_model(data=sites, **given)
    for key in "values", "site_intercepts":
        assert found["coefficients"][key] == pytest.approx(alone.coefficients[key], rel=1e-9)
    assert found["path"]["held_out"] == pytest.approx(alone.path["held_out"], rel=1e-9)
    assert found["communication"] == alone.communication
    assert verify_result(Result(found), data=written(sites, tmp_path / "all")).holds


@needs_mpi
def test_processes_that_share_a_folder_take_a_file_each(tmp_path):
    written(sites := study((40, 25)), tmp_path / "sites")
    arguments = ["-m", "checks.fit", *words(LINEAR), "--penalty=0.1", "--data=sites", "--json=-"]
    found = json.loads(mpiexec(*[(tmp_path, arguments)] * 2).stdout)["coefficients"]["values"]
    assert found == pytest.approx(fit_model(data=sites, **LINEAR, penalty=0.1).coefficients["values"], rel=1e-9)


RECORDER = """
import json, pickle, sys
from mpi4py import MPI

sizes, real = [], MPI.COMM_WORLD

class Recording:
    "Every way to send that is not listed here is an AttributeError."
    def __init__(self, group):
        self.group, self.rank, self.size = group, group.rank, group.size
        for name in "Irecv", "recv", "Iprobe", "Ibarrier":
            setattr(self, name, getattr(group, name))
        for name in "Isend", "isend", "allgather":
            setattr(self, name, lambda what, *to, call=getattr(group, name): self.note(what) or call(what, *to))
    def note(self, what):
        sizes[-1].add(len(pickle.dumps(what)))
    def Split(self, key):
        return Recording(self.group.Split(key=key))

MPI.COMM_WORLD = Recording(real)
import checks, pandas as pd

frame = pd.read_csv(sys.argv[-1])
for rows in 300, 3000:
    sizes.append(set())
    checks.fit_model(data={sys.argv[-1][:-4]: frame[:rows]}, **json.loads(sys.argv[1]))
found = real.gather([sorted(each) for each in sizes])
if found:
    print(json.dumps(found))
"""


@needs_mpi
def test_no_message_grows_with_a_sites_rows(tmp_path):
    given = json.dumps(BINARY | {"site_intercepts": True, "unpenalized": "arm", "folds": 2})
    done = mpiexec(*apart(study([3000] * 4), tmp_path, "-c", RECORDER, given))
    assert done.returncode == 0, done.stderr
    for few, many in json.loads(done.stdout):
        # A count above 255 takes one more byte. The largest message is smaller than one column of the site.
        assert len(few) == len(many) > 5
        assert np.subtract(many, few).max() <= 8
        assert max(many) < 3000


@needs_mpi
@pytest.mark.parametrize(
    ("sites", "more", "cause"),
    [
        (changed("graz", dose="high"), [], "graz.csv"),
        (study(), ["--penalty=1"], "differ in --penalty"),
        (each_site(y=1), [], "nothing to fit"),
    ],
)
def test_a_fault_at_one_site_ends_all_with_one_message(tmp_path, sites, more, cause):
    processes = apart(
        {name: sites[name] for name in ("bern", "graz", "lund")}, tmp_path, "-m", "checks.fit", *words(LINEAR)
    )
    processes[1][1].extend(more)
    done = mpiexec(*processes)
    (message,) = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in message
