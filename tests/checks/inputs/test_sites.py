"""A file for each site, categorical columns, incomplete rows, transposed tables and DataFrames."""

import re
import unicodedata
from importlib import import_module

import numpy as np
import pandas as pd
import pytest

import checks
from checks import load_problem
from checks.cli import COMMANDS
from checks.inputs.files import fingerprint
from checks.inputs.problem_settings import DataSettings
from checks.jobs.sweep.job import make_job
from solvers import InputError

BERN = "age,arm,smoker,y\n31,old,TRUE,1.25\n45,new,FALSE,2\n27,old,FALSE,-0.75\n"
LUND = "Y;Smoker;age;arm\n4,5;true;52;none\n1;false;38;old\n"
X = [[31, 0, 1, 1], [45, 0, 0, 0], [27, 0, 1, 0], [52, 1, 0, 1], [38, 0, 1, 0]]
Y = [1.25, 2, -0.75, 4.5, 1]
AS_READ = {"response": "y", "categorical": "arm", "standardize": False}


@pytest.fixture
def sites(tmp_path, monkeypatch):
    """Write the files into the folder `sites`."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sites").mkdir()

    def save(**files):
        for name, content in ({"Bern": BERN, "Lund": LUND} | files).items():
            (tmp_path / "sites" / (name if "." in name else f"{name}.csv")).write_text(content, encoding="utf-8")
        return "sites"

    return save


def read(problem):
    return problem.X.tolist(), problem.y.tolist()


@pytest.mark.parametrize("given", ["sites", ["sites/Lund.csv", "sites/Bern.csv"]])
def test_columns_are_matched_by_name_and_levels_are_pooled(sites, given):
    sites()
    problem = load_problem(data=given, **AS_READ)
    assert (read(problem), problem.offsets) == ((X, Y), (0, 3, 5))
    result = checks.check(problem, iterations=None)
    assert result.coefficients["names"] == ["age", "arm=none", "arm=old", "smoker"]
    assert list(result.coefficients["agents"]) == result.problem["holders"] == ["Bern", "Lund"]
    assert [file["name"] for file in result.problem["data_files"]] == ["Bern.csv", "Lund.csv"]


def test_sites_meet_the_networks_nodes_by_name(sites):
    graph = 'graph [ node [ id 0 label "LUND" ] node [ id 1 label "Bern" ] edge [ source 0 target 1 ] ]'
    problem = load_problem(data=sites(**{"net.gml": graph}), graph="sites/net.gml", **AS_READ)
    assert [y.tolist() for _, y in problem.shards] == [Y[3:], Y[:3]]


def test_a_folder_may_hold_other_files(sites):
    others = {"links.txt": "Bern Lund\n", "README.md": "About", ".hidden.csv": "x", "~$Bern.xlsx": "x"}
    problem = load_problem(data=sites(**others), graph="sites/links.txt", **AS_READ)
    assert read(problem) == (X, Y)
    assert any(re.search("(?i)not read.*README.md", note) for note in problem.notes)


def test_sites_keep_their_spelling_and_sort_by_number(sites):
    sites(**{"010": BERN, "09": LUND})
    assert load_problem(data=["sites/010.csv", "sites/09.csv"], **AS_READ).origin["holders"] == ["09", "010"]


WITH_MORE = "Y;Smoker;age;arm;bmi\n4,5;true;52;none;20\n1;false;38;old;25\n"


def test_a_column_to_ignore_need_not_be_everywhere(sites):
    assert read(load_problem(data=sites(Lund=WITH_MORE), ignore="bmi", **AS_READ)) == (X, Y)


@pytest.mark.parametrize(
    ("files", "settings", "cause"),
    [
        (
            {"Lund": WITH_MORE},
            {},
            r"site Bern \(.*Bern.csv\) lacks the column 'bmi', which the site Lund .* has.*--ignore",
        ),
        ({"Lund": LUND.replace("age", "years")}, {}, "site Lund .* lacks the column 'age'"),
        ({"Lund": LUND.replace("Y;", "z;")}, {}, "no column or variable 'y'; .*Lund.csv has"),
        ({}, {"ignore": "bmi"}, "no column or variable 'bmi'"),
        ({}, {"categorical": None}, "Bern.csv, row 2, column 'arm' holds 'old'.*--categorical"),
        ({}, {"categorical": "arm,y"}, "response y cannot be categorical"),
        ({"Lund": LUND.replace("38", "NA")}, {}, "Lund.csv, row 3, column 'age' .*--drop-incomplete"),
        ({"Lund": LUND.replace("true", "")}, {}, "Lund.csv, row 2, column 'Smoker' is missing.*--drop-incomplete"),
        ({"Lund": LUND.replace("none", "")}, {}, "Lund.csv, row 2, column 'arm' is missing.*--drop-incomplete"),
        ({"Lund": LUND.replace("38", "3x")}, {"drop_incomplete": True}, "row 3, column 'age' holds '3x'"),
        ({"Lund": LUND.replace("38", "").replace("52", "")}, {"drop_incomplete": True}, "no complete row: 'age'"),
        ({"bern.tsv": BERN}, {}, "both name the site bern"),
        ({}, {"agents": 3}, "agents is 3, but the data comes from 2 sites"),
        ({"net.edges": "Bern Oslo\n"}, {"graph": "sites/net.edges"}, "Bern, Lund.*Bern, Oslo"),
        ({}, {"data": "."}, "holds no data file"),
        ({}, {"data": []}, "takes a file, a folder or a list"),
    ],
)
def test_a_refusal_names_the_site_the_column_and_the_remedy(sites, files, settings, cause):
    with pytest.raises(InputError, match=cause):
        load_problem(**{"data": sites(**files)} | AS_READ | settings)


def test_incomplete_rows_are_counted_for_each_site(sites):
    bern = BERN.replace("y\n", "y\n50,rare,TRUE,\n") + "NA,old,TRUE,3\n"
    problem = load_problem(data=sites(Bern=bern), drop_incomplete=True, **AS_READ)
    assert (read(problem), problem.origin["dropped"]) == ((X, Y), {"Bern": 2, "Lund": 0})
    for pattern in ("Bern.* age, y.*rows 2, 6", f"2 of {len(Y) + 2} rows.*2 at Bern"):
        assert any(re.search(pattern, note) for note in problem.notes)


def test_only_the_columns_in_use_make_a_row_incomplete():
    frame = pd.DataFrame({"a": [1, 2, None, 4, 5], "b": None, "y": [1, 3, 2, 5, 0], "site": [*"uvv", None, "u"]})
    problem = load_problem(data=frame, response="y", ignore="b", agent_column="site", drop_incomplete=True)
    assert (problem.offsets, problem.origin["dropped_rows"], problem.origin["dropped"]) == (
        (0, 2, 3),
        2,
        {"u": 0, "v": 1},
    )


def test_each_files_first_rows_train_whether_or_not_they_are_complete(sites):
    problem = load_problem(data=sites(Bern=BERN.replace("45", "")), train_rows=2, drop_incomplete=True, **AS_READ)
    assert (problem.y.tolist(), problem.test[1].tolist()) == ([1.25, 4.5, 1], [-0.75])


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["10", "9", "9.0", "2.0"], ["2", "9", "9.0", "10"]),
        (["b", "Aa", "aa", "None"], ["Aa", "None", "aa", "b"]),
        (["TRUE", "False", "true", "False"], ["False", "TRUE"]),
        (["é", unicodedata.normalize("NFD", "é"), "a", "a"], ["a", "é"]),
    ],
)
def test_levels(cells, levels):
    problem = load_problem(data=pd.DataFrame({"k": cells, "y": [1, 2, 4, 8]}), response="y", categorical="k", agents=1)
    assert (problem.origin["categorical"], problem.dim) == ({"k": levels}, len(levels) - 1)


def test_levels_that_look_alike_are_pointed_out(sites):
    notes = load_problem(data=sites(Lund=LUND.replace("none", "Old")), **AS_READ).notes
    assert re.search("alike.*'Old' and 'old'", " ".join(notes))


def test_dataframes_give_what_their_files_give():
    bern = pd.DataFrame({"age": [31, 45, 27], "arm": ["old", "new", "old"], "smoker": [True, False, False], "y": Y[:3]})
    lund = pd.DataFrame({"y": Y[3:], "smoker": [True, False], "arm": pd.Categorical(["none", "old"]), "age": [52, 38]})
    assert read(load_problem(data={"Lund": lund.convert_dtypes(), "Bern": bern}, **AS_READ)) == (X, Y)
    assert read(load_problem(data=pd.concat([bern, lund]), **AS_READ)) == (X, Y)
    assert read(load_problem(data=pd.concat([bern, lund]).T, transpose=True, **AS_READ)) == (X, Y)
    with pytest.raises(InputError, match=r"Lund.*row 2.*'age'.*missing"):
        load_problem(data={"Bern": bern, "Lund": lund.assign(age=[52, None])}, **AS_READ)
    with pytest.raises(InputError, match="two columns named 'age'"):
        load_problem(data=bern.rename(columns={"smoker": "age"}), **AS_READ)
    with pytest.raises(InputError, match="save each DataFrame"):
        checks.run_sweep(data=bern, response="y")


GENES = "g1,31,45,27\ng2,0.5,-1.5,2\ny,1,2,4\n"


@pytest.mark.parametrize(
    "top", ["", "gene,s1,s2,s3\n", ",s1,s2,s3\n", "s1,s2,s3\n", ",0,1,2\n", "gene,1,2,3\n", "Run 7\n\nid,a,b,c\n"]
)
def test_a_transposed_table(tmp_path, top):
    (tmp_path / "d.csv").write_text(top + GENES)
    problem = load_problem(data=tmp_path / "d.csv", response="y", transpose=True, agents=1, standardize=False)
    assert read(problem) == ([[31, 0.5], [45, -1.5], [27, 2]], [1, 2, 4])


@pytest.mark.parametrize("option", ["features", "ignore", "categorical"])
@pytest.mark.parametrize("span", ["1-3", "1:3", "1..3"])
def test_a_range_of_columns_is_refused_as_one(tmp_path, option, span):
    np.savetxt(tmp_path / "d.csv", np.random.default_rng(0).normal(size=(9, 4)), delimiter=",")
    with pytest.raises(InputError, match="list each column") as refused:
        load_problem(data=tmp_path / "d.csv", response="4", agents=1, **{option: span})
    assert "--transpose" not in str(refused.value)


@pytest.mark.parametrize(
    ("content", "transpose", "cause"),
    [
        ("gene,s1,s2,s3\n" + GENES, False, "add --transpose"),
        (",s1,s2,s3\n" + GENES, False, "add --transpose"),
        (GENES.replace("-1.5", ""), True, "column 3, row 'g2' is missing"),
        (GENES.replace("-1.5,", ""), True, "row 2 .* has 3 cells"),
        (GENES.replace("45,", ""), True, "row 1 .* has 3 cells"),
        (GENES.replace("g2", ""), True, "row 2 holds values but has no name"),
    ],
)
def test_a_fault_of_a_transposed_table(tmp_path, content, transpose, cause):
    (tmp_path / "d.csv").write_text(content)
    with pytest.raises(InputError, match=cause):
        load_problem(data=tmp_path / "d.csv", response="y", transpose=transpose, agents=1)


def held_by(*names):
    frame = pd.DataFrame({"a": [1, 2, 4], "y": [1, 3, 2], "site": names})
    return load_problem(data=frame, response="y", agent_column="site")


def test_an_agents_name_has_one_spelling():
    assert held_by("Zürich", unicodedata.normalize("NFD", "Zürich"), "Bern").origin["holders"] == ["Bern", "Zürich"]
    with pytest.raises(InputError, match=r"'Bern'.*'bern'.*case"):
        held_by("Bern", "Lund", "bern")


def test_pythons_none_as_text_is_no_agent():
    with pytest.raises(InputError, match="'None', which names no agent"):
        held_by("Bern", "None", "Bern")


def test_an_agent_column_deals_the_rows_of_several_files_and_may_be_a_feature(sites):
    problem = load_problem(data=sites(), agent_column="arm", **AS_READ)
    assert (problem.origin["holders"], problem.offsets) == (["new", "none", "old"], (0, 1, 2, 5))
    assert problem.X.tolist() == [X[row] for row in (1, 3, 0, 2, 4)]


@pytest.mark.parametrize("given", ['"sites"', '["sites/Bern.csv", "sites/Lund.csv"]'])
def test_site_files_are_found_beside_a_settings_file(sites, tmp_path, monkeypatch, given):
    (tmp_path / "study.toml").write_text(f"data = {given}")
    monkeypatch.chdir(sites())
    assert read(load_problem(tmp_path / "study.toml", **AS_READ)) == (X, Y)


def test_categorical_may_be_repeated(sites, record):
    result = record("theorem2", "--data", sites(), *OPTIONS, "--categorical", "smoker")
    assert list(result["problem"]["categorical"]) == ["arm", "smoker"]


def test_a_column_that_varies_only_by_rounding_is_constant():
    frame = pd.DataFrame({"flat": [0.3, 0.1 + 0.2, 0.3], "fine": 1 + 1e-12 * np.array([0, 1, 3]), "y": [1, 3, 2]})
    problem = load_problem(data=frame, response="y", agents=1)
    assert problem.X.std(axis=0) == pytest.approx([0, 1])
    assert "so set to 0: flat." in problem.notes[0]


@pytest.mark.parametrize(("y", "noted"), [([0, 1, 1], True), ([True, False, True], True), ([0, 1, 2], False)])
def test_a_response_with_two_values_gets_a_note(y, noted):
    problem = load_problem(data=pd.DataFrame({"a": [1, 2, 4], "y": y}), response="y", agents=1)
    assert any("logistic" in note for note in problem.notes) == noted


FILES = ["--data", "sites/Bern.csv", "--data", "sites/Lund.csv"]
OPTIONS = ["--response", "y", "--categorical", "arm", "--iterations", 5]


@pytest.mark.parametrize("given", [FILES, ["--data", "sites"]])
def test_a_result_on_site_files_is_verified_from_its_options(sites, run, record, refusal, given):
    sites()
    assert run("theorem2", *given, *OPTIONS, "--penalty", 0.1, "--json", "result.json").exit_code == 0
    assert record("verify", "result.json")["holds"]
    sites(Lund=LUND.replace("38", "39"))
    assert "SHA-256" in refusal("verify", "result.json")


@pytest.mark.parametrize("given", [FILES, ["--data", "sites"]])
def test_a_sweep_over_site_files_notices_an_edit(sites, given):
    sites()
    settings = {"data": given[1] if len(given) == 2 else given[1::2], "response": "y", "categorical": "arm"}
    runs = checks.run_sweep(**settings, iterations=5, vary={"penalty": [0.1, 0.5]}).runs
    assert runs[0]["train_loss"] != runs[1]["train_loss"]
    assert runs[0]["radius"] > runs[1]["radius"]
    key = make_job(settings, fingerprint, ()).key
    sites(Lund=LUND.replace("38", "39"))
    assert make_job(settings, fingerprint, ()).key != key


def test_one_file_is_stored_as_before(sites, record):
    sites()
    result = record("theorem2", "--data", "sites/Bern.csv", *OPTIONS, "--agents", 1)
    assert (result["options"]["data"], result["problem"]["data_file"]["name"]) == ("sites/Bern.csv", "Bern.csv")


def test_wine_in_site_files_gives_the_run_of_an_agent_column(data, tmp_path, record):
    rng, wine = np.random.default_rng(0), pd.read_csv(data / "winequality-red.csv", sep=None, engine="python")
    wine["site"] = rng.choice(["north", "east", "south"], len(wine), p=[0.6, 0.3, 0.1])
    wine.to_csv(tmp_path / "all.csv", index=False)
    (tmp_path / "sites").mkdir()
    for site, rows in wine.groupby("site"):
        rows[rng.permutation(wine.columns[:-1])].to_csv(tmp_path / "sites" / f"{site}.csv", index=False)
    options = ["--response", "quality", "--radius", 0.5, "--graph", "path", "--iterations", 60]
    one = record("theorem2", "--data", tmp_path / "all.csv", "--agent-column", "site", *options)
    many = record("theorem2", "--data", tmp_path / "sites", *options)
    assert len(set(many["problem"]["shards"])) == 3
    assert (many["verdict"], many["problem"]["shards"]) == (one["verdict"], one["problem"]["shards"])
    assert many["run"]["error"] == pytest.approx(one["run"]["error"], rel=1e-9)
    first, second = (pd.DataFrame(r["coefficients"]["agents"], r["coefficients"]["names"]) for r in (one, many))
    assert list(first.index) != list(second.index)
    pd.testing.assert_frame_equal(first, second, check_like=True, rtol=1e-9)


def test_every_command_takes_the_lists_that_load_problem_takes():
    given = {"data": ["a.csv", "b.csv"], "categorical": ["g"], "features": ["g", "a,b"], "ignore": ("c",)}
    for name in COMMANDS:
        import_module(f"checks.{name}")
    kinds = [DataSettings]
    for kind in kinds:
        kinds += kind.__subclasses__()
        assert kind.gather(given).features == '"g","a,b"', kind
    assert len(kinds) > 8


@pytest.mark.parametrize(
    "given", [["theorem2", "--data", "sites"], ["sweep", "--vary", "data=sites"], ["plan", "--data", "sites"]]
)
def test_a_report_is_not_written_among_the_sites_files(sites, refusal, tmp_path, given):
    assert "the folder of the data" in refusal(*given, *OPTIONS, "--out", tmp_path / sites())
    assert len(list((tmp_path / "sites").iterdir())) == 2


@pytest.mark.parametrize("option", ["--out", "--json"])
def test_an_unwritable_destination_is_refused_before_the_run(sites, refusal, monkeypatch, option):
    monkeypatch.setattr("checks.delivery._run", None)
    assert "cannot write" in refusal("theorem2", option, f"{sites()}/Bern.csv/deep/report")


@pytest.mark.parametrize("control", ["\x1b[2J", "\u202e", "\u2066", "\x9b"])
def test_no_control_character_of_a_name_reaches_the_terminal(sites, run, refusal, control):
    folder = sites(Bern=BERN.replace("age", f"a{control}ge").replace("new", f"n{control}ew"))
    shown = run("theorem2", "--data", "sites/Bern.csv", *OPTIONS, "--agents=1", "--penalty=0.1")
    assert shown.exit_code == 0
    assert control[0] not in shown.output + refusal("theorem2", "--data", folder, "--response=z")
