"""`--entries`: a table of observed entries, completed."""

import csv

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest

import checks
from checks.inputs.formats import read_arrays
from solvers import InputError

ROLES = {"entries": "user,item", "response": "rating"}
OPTIONS = ("--entries=user,item", "--response=rating", "--limit-seconds=0")


def long_form(matrix, seed=0):
    """Every entry once, in a random order."""
    places = np.random.default_rng(seed).permutation(matrix.size)
    rows, columns = np.divmod(places, matrix.shape[1])
    return pd.DataFrame({"user": rows + 1, "item": columns + 1, "rating": matrix.ravel()[places]})


def solved(frame, shape, radius=None, penalty=0.0):
    Z = cp.Variable(shape)
    loss = cp.sum_squares(Z[frame.user.to_numpy() - 1, frame.item.to_numpy() - 1] - frame.rating.to_numpy()) / 2
    objective = loss + penalty * len(frame) * cp.normNuc(Z) if penalty else loss
    cp.Problem(cp.Minimize(objective), [cp.normNuc(Z) <= radius] if radius else []).solve("SCS", eps=1e-11)
    return Z.value


@pytest.fixture
def ratings():
    rng = np.random.default_rng(0)
    matrix = 3 + rng.standard_normal((12, 1)) * rng.standard_normal(9) + 0.1 * rng.standard_normal((12, 9))
    return long_form(matrix.round(3))


@pytest.fixture
def file(ratings, tmp_path):
    ratings.to_csv(tmp_path / "ratings.csv", index=False)
    return tmp_path / "ratings.csv"


def test_half_of_the_gene_table_is_completed_by_five_agents(data, tmp_path, record):
    genes = np.asarray(read_arrays(data / "eyedata.rda")["genes"])
    frame = long_form(genes)
    frame.to_csv(tmp_path / "genes.csv", index=False)
    found = record("theorem2", "--data", tmp_path / "genes.csv", *OPTIONS, "--train-rows=12000", "--iterations=30")
    assert (found["problem"]["shape"], found["problem"]["shards"]) == ([120, 200], [2400] * 5)
    assert found["completion"]["agents"]["test_mse"] < 0.4 * found["completion"]["means_test_mse"]

    corner = frame[:12000].query("user <= 12 and item <= 20")
    problem = checks.load_problem(data=corner, **ROLES, radius=90, standardize=False)
    np.testing.assert_allclose(problem.theta_star.reshape(12, 20), solved(corner, (12, 20), 90), atol=1e-6, rtol=0)


def test_a_repeated_entry_is_a_second_observation(ratings):
    frame = pd.concat([ratings[:80], ratings[:20].assign(rating=1.0)])
    problem = checks.load_problem(data=frame, **ROLES, radius=25, standardize=False)
    assert problem.X.shape == (100, 108)
    assert problem.X.nnz == 100
    assert any("further observation: 20" in note for note in problem.notes)
    np.testing.assert_allclose(problem.theta_star.reshape(12, 9), solved(frame, (12, 9), 25), atol=1e-7)


def test_a_penalty_gives_the_penalized_solution(ratings):
    problem = checks.load_problem(data=ratings[:80], **ROLES, penalty=0.01, standardize=False)
    expected = solved(ratings[:80], (12, 9), penalty=0.01)
    np.testing.assert_allclose(problem.theta_star.reshape(12, 9), expected, atol=1e-7)
    assert problem.ball.radius == pytest.approx(np.linalg.norm(expected, "nuc"))


@pytest.mark.parametrize("unit", [1.0, 1e-12])
def test_the_default_is_the_square_root_lasso(ratings, unit):
    frame, Z = ratings[:80], cp.Variable((12, 9))
    residual = Z[frame.user.to_numpy() - 1, frame.item.to_numpy() - 1] - frame.rating.to_numpy()
    cp.Problem(cp.Minimize(cp.norm(residual) + (12**-0.5 + 9**-0.5) * cp.normNuc(Z))).solve("SCS", eps=1e-11)
    problem = checks.load_problem(data=frame.assign(rating=unit * frame.rating), **ROLES, standardize=False)
    np.testing.assert_allclose(problem.theta_star.reshape(12, 9) / unit, Z.value, atol=1e-6)


def test_the_report_has_the_matrix_and_its_errors(ratings, tmp_path, run):
    names = {1: "=1+1", 2: "007", 3: "7", 4: "Zoë, B"}
    frame = ratings.assign(user=[names.get(user, f"u{user}") for user in ratings.user])
    frame.to_csv(tmp_path / "r.csv", index=False)
    shown = run("theorem2", "--data", tmp_path / "r.csv", *OPTIONS, "--train-rows=80", "--out", tmp_path / "out")
    assert shown.exit_code == 0
    result = checks.Result.load(tmp_path / "out")
    train, test, found = frame[:80], frame[80:], result.completion
    means = train.groupby("item").rating.mean()
    assert found["means_test_mse"] == pytest.approx(np.mean((test.rating - test.item.map(means)) ** 2))
    by_user = (train.rating - train.item.map(means)).groupby(train.user).mean()
    baseline = np.mean((test.rating - test.item.map(means) - test.user.map(by_user)) ** 2)
    assert found["baseline_test_mse"] == pytest.approx(baseline)
    assert f"{baseline:.4g} for the row and column means" in " ".join(shown.stdout.split())

    with (tmp_path / "out" / "tables" / "completed.csv").open(encoding="utf-8-sig") as written:
        header, *lines = csv.reader(written)
    assert header == ["user", *map(str, range(1, 10))]
    table = {line[0].removeprefix("'"): list(map(float, line[1:])) for line in lines}
    assert "'=1+1" in [line[0] for line in lines]
    assert table.keys() == set(frame.user)
    errors = [(table[user][item - 1] - rating) ** 2 for user, item, rating in test.itertuples(index=False)]
    assert found["agents"]["test_mse"] == pytest.approx(np.mean(errors), rel=1e-6)
    assert np.mean(errors) < found["means_test_mse"] / 2
    assert result.tables()["completed-centralized"].shape == (12, 10)
    assert run("verify", tmp_path / "out", "--data", tmp_path / "r.csv").exit_code == 0


def test_a_table_that_is_seen_whole_is_verified(ratings):
    frame = pd.concat([ratings.assign(site=site, rating=ratings.rating + site / 10) for site in range(3)])
    problem = checks.load_problem(data=frame, **ROLES, agent_column="site")
    result = checks.check(problem, rounds="auto", limit_seconds=0)
    assert result.verdict == "verified"
    assert result.constants["mu"]["value"] == pytest.approx(1 / 108)
    assert not checks.verify_result(result, problem).failed


def test_every_form_of_the_file_gives_one_problem(ratings, file, tmp_path):
    expected = checks.load_problem(data=file, **ROLES, agents=3)
    (tmp_path / "ratings.dat").write_text(
        "".join(f"{u}::{i}::{r}::978300760\r\n" for u, i, r in ratings.to_numpy(object))
    )
    np.save(tmp_path / "ratings.npy", ratings.to_numpy())
    ratings.to_excel(tmp_path / "ratings.xlsx", index=False)
    (tmp_path / "sites").mkdir()
    for site, name in enumerate("abc"):
        part = ratings[36 * site : 36 * site + 36].astype({"item": float if site else int})
        part[["rating", "item", "user"]].to_csv(tmp_path / "sites" / f"{name}.csv", index=False)
    numbered = {"entries": (1, 2), "response": 3, "agents": 3}
    for given in (
        {"data": tmp_path / "ratings.dat", **numbered},
        {"data": tmp_path / "ratings.npy", **numbered},
        {"data": tmp_path / "ratings.xlsx", **ROLES, "agents": 3},
        {"data": tmp_path / "sites", **ROLES},
        {"data": ratings.assign(site=np.repeat(["a", "b", "c"], 36)), **ROLES, "agent_column": "site"},
    ):
        problem = checks.load_problem(**given)
        assert (problem.offsets, problem.layout.columns) == (expected.offsets, expected.layout.columns)
        np.testing.assert_array_equal(problem.X.indices, expected.X.indices)
        np.testing.assert_allclose(problem.y, expected.y, atol=1e-14)


def test_a_column_without_a_training_entry_gets_the_overall_mean(ratings):
    frame = pd.concat([ratings, pd.DataFrame({"user": [1], "item": [10], "rating": [5.0]})])
    problem = checks.load_problem(data=frame, **ROLES, train_rows=108)
    assert any("no training entry" in note and note.endswith("10.") for note in problem.notes)
    assert problem.test_error(problem.theta_star[None]) == pytest.approx((5 - ratings.rating.mean()) ** 2)


def test_a_missing_value_is_refused_or_left_out(ratings):
    ratings.loc[4, "rating"] = np.nan
    with pytest.raises(InputError, match="--drop-incomplete"):
        checks.load_problem(data=ratings, **ROLES)
    assert checks.load_problem(data=ratings, **ROLES, drop_incomplete=True).rows == 107


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"entries": "user"}, "takes two columns"),
        ({"entries": "user,rating"}, "beside the response"),
        ({"entries": "user,film"}, "no column or variable 'film'"),
        ({"response": None}, "with --response"),
        ({"features": "user"}, "does not go with --entries"),
        ({"regularizer": "l1"}, "does not go with --entries"),
        ({"train_rows": 109}, "only 108 rows"),
        ({"train_rows": 1, "agents": 1}, "add --no-standardize"),
        ({"penalty": 10}, "every coefficient 0"),
        ({"data": None, "response": None}, "--entries does not go with a synthetic problem"),
    ],
)
def test_what_cannot_be_completed_is_refused(file, change, cause):
    with pytest.raises(InputError, match=cause):
        checks.load_problem(**{"data": file, **ROLES} | change)


def test_a_matrix_that_cannot_fit_is_refused_with_its_memory(tmp_path, refusal, monkeypatch):
    monkeypatch.setenv("DGD2_MEMORY_GB", "1")
    (tmp_path / "r.csv").write_text("user,item,rating\n" + "".join(f"{k},{k},{k % 5}\n" for k in range(5000)))
    message = " ".join(refusal("theorem2", "--data", tmp_path / "r.csv", *OPTIONS).split())
    assert "5000 × 5000" in message
    assert "GB of memory" in message


def test_labels_that_look_alike_are_kept_apart_and_pointed_out():
    frame = pd.DataFrame(
        {"user": ["1.0", "2.0", "1.0", "2.0"], "item": ["Up", "Up", "UP.", "UP."], "rating": [1, 2, 3, 5]}
    )
    problem = checks.load_problem(data=frame, **ROLES, agents=2)
    assert (problem.layout.rows, problem.layout.columns) == (("1", "2"), ("UP.", "Up"))
    assert any("'UP.' and 'Up'" in note for note in problem.notes)
