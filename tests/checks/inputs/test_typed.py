"""Labels stay labels, gaps are what the user says, and every format gives one problem."""

import re
from pathlib import Path

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pytest
import rdata
import scipy.io
import scipy.sparse

import checks
from checks.inputs import headers
from checks.inputs.coding import Coding, Schema
from checks.inputs.problem_settings import DataSettings
from checks.inputs.rows import read_rows
from checks.inputs.units import UNITS, Moments
from solvers import InputError

Y = [1.5, -2, 0.25, 3, 7, 1]
A = [3.0, 1, 4, 1, 5, 9]


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def load(data, **settings):
    return checks.load_problem(data=data, **{"response": "y", "standardize": False, "radius": 0.1} | settings)


def save_arff(frame, path):
    """As Weka writes it."""

    def cell(value):
        return "?" if pd.isna(value) else f"'{value}'" if isinstance(value, str) else repr(value)

    kinds = {
        name: "numeric" if values.dtype.kind in "if" else "{" + ",".join(map(cell, values.dropna().unique())) + "}"
        for name, values in frame.items()
    }
    lines = ["@relation r", *(f"@attribute {name} {kind}" for name, kind in kinds.items()), "@data"]
    Path(path).write_text("\n".join([*lines, *(",".join(map(cell, row)) for row in frame.to_numpy(object))]), "utf-8")


def as_factors(frame):
    return frame.astype({name: "category" for name in frame if frame[name].dtype.kind == "O"})


def save_matlab(frame, path):
    cells = {name: frame[name].fillna("").to_numpy(object) for name in frame if frame[name].dtype.kind == "O"}
    scipy.io.savemat(path, {name: frame[name].to_numpy() for name in frame} | cells)


WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "tsv.gz": lambda frame, path: frame.to_csv(path, sep="\t"),
    "txt": lambda frame, path: frame.to_csv(path, sep=";", decimal=",", index=False),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "dta": lambda frame, path: frame.to_stata(path, write_index=False, version=118),
    "rds": lambda frame, path: rdata.write_rds(path, as_factors(frame)),
    "rda": lambda frame, path: rdata.write_rda(
        path,
        {name: v.to_numpy(object, na_value=None) if v.dtype.kind == "O" else v.to_numpy() for name, v in frame.items()},
    ),
    "arff": save_arff,
    "mat": save_matlab,
    "npz": lambda frame, path: np.savez(
        path, **{name: v.fillna("").to_numpy(str) if v.dtype.kind == "O" else v for name, v in frame.items()}
    ),
}
TEXTS = ("csv", "tsv.gz", "txt", "xlsx")


def saved(frame, suffix, stem="d"):
    WRITERS[suffix](frame, f"{stem}.{suffix}")
    return f"{stem}.{suffix}"


LABELS = [
    *("250.1", "250.10", "0389", "389", "1e5", "100000", "123456789012345678", "123456789012345679", "-1", "T"),
    *("NA", "null", "None", "nan", "Zürich", "東京", "a b", "a,b", "x;y", "<b>", "50%", "#1", "R&D", "2020-01-02"),
]


@pytest.mark.parametrize("seed", range(8))
def test_a_random_table_gives_one_problem_from_every_format(seed):
    rng, rows = np.random.default_rng(seed), 230 if seed % 4 == 0 else 30  # Long text takes another way.
    pools = [rng.choice([label for label in LABELS if label != "None"], 3, replace=False), rng.choice(LABELS, 4)]
    frame = pd.DataFrame({name: rng.choice(pool, rows) for name, pool in zip(("site", "k"), pools, strict=True)})
    frame = frame.assign(a=rng.standard_normal(rows).round(6), n=rng.integers(-5, 5, rows), y=rng.random(rows).round(3))
    frame = frame.mask((rng.random(frame.shape) < 0.05) & (frame.columns != "n"))
    kept = frame.dropna()
    levels = sorted(set(kept.k))
    for suffix in WRITERS:
        missing = {"missing": "none"} if suffix in TEXTS else {}
        problem = load(saved(frame, suffix), agent_column="site", categorical="k", drop_incomplete=True, **missing)
        found = problem.origin["categorical"]["k"]
        assert (sorted(found), sorted(problem.origin["holders"])) == (levels, sorted(set(kept.site))), suffix
        for site, (X, y) in zip(problem.origin["holders"], problem.shards, strict=True):
            own = kept[kept.site == site]
            expected = {"a": own.a, "n": own.n, **{f"k={level}": own.k == level for level in found[1:]}}
            assert X.T.tolist() == [expected[name].tolist() for name in problem.origin[UNITS].names], suffix
            assert y.tolist() == own.y.tolist()


LONG = [f"{row % 7}.5,{'uv'[row % 2]},{row**2 % 11},{row % 5}" for row in range(260)]


@pytest.mark.parametrize(
    "line",
    [
        *("1.5,u,2,3", "1.5,u,,3", "1.5,u,2,", "1.5,u,2", "1.5,u,2,3,4", "1.5,u,2,3,", "", ",,,", " 1.5 , u ,2 ,3 "),
        *('1.5,"u,w",2', '1.5,"u\nw",2,3', '1.5,"u,2,3', '"1,5",u,2,3', "NA,NA,2,3", "x,u,2,3", "−1,007,1e3,3"),
        *("-9,u,2,3", "TRUE,u,2,3", "1_0,u,2,3", "Total,u,2,3", "a,k,b,y"),
    ],
)
@pytest.mark.parametrize("options", [{}, {"drop_incomplete": True}])
def test_long_text_is_read_as_short_text_is(monkeypatch, line, options):
    def outcome():
        try:
            problem = load("d.csv", categorical="k", **options)
        except InputError as error:
            return str(error)
        return problem.X.tolist(), problem.y.tolist(), problem.notes

    Path("d.csv").write_text("\n".join(["Title", "a,k,b,y", *LONG[:250], line, *LONG[250:]]), "utf-8")
    quick = outcome()
    monkeypatch.setattr(headers, "_plain_frame", lambda *_: None)
    assert quick == outcome()


def test_a_clean_long_table_is_never_cut_into_cells(monkeypatch):
    Path("d.csv").write_text("\n".join(["a,k,b,y", *LONG]))
    monkeypatch.setattr(headers, "cell_frame", None)
    assert load("d.csv", categorical="k").rows == 260


def test_a_point_zero_is_dropped_only_where_it_is_the_files_one_spelling():
    Path("a.csv").write_text("k,y\n1.0,1\n2.0,2\n2.50,4\n")
    Path("b.csv").write_text("k,y\n1,1\n3,2\n3.0,5\n")
    assert load(["a.csv", "b.csv"], categorical="k").origin["categorical"] == {"k": ["1", "2", "2.50", "3", "3.0"]}


def test_long_ids_beside_a_gap_keep_every_digit():
    import pyarrow as pa
    import pyarrow.parquet

    ids = [10**17 + 1, 10**17 + 2, None] * 2
    pyarrow.parquet.write_table(pa.table({"k": ids, "y": Y}), "d.parquet")
    problem = load("d.parquet", categorical="k", drop_incomplete=True, agents=1)
    assert problem.origin["categorical"] == {"k": list(map(str, ids[:2]))}


@pytest.mark.parametrize("by_column", [False, True])
def test_a_level_in_another_case_at_another_site_is_refused(by_column):
    frame = pd.DataFrame({"sex": ["Male", "F", "F", "male", "F", "F"], "y": Y})
    given = {"data": frame.assign(site=[*"aaabbb"]), "agent_column": "site"}
    with pytest.raises(InputError, match="'Male' at one site and 'male' at another"):
        load(**given if by_column else {"data": {"a": frame[:3], "b": frame[3:]}}, categorical="sex")


def test_levels_come_from_the_training_rows():
    with pytest.raises(InputError, match="row 6: k has the level 'a', which no training row has"):
        load(pd.DataFrame({"k": [*"bcbcba"], "y": Y}), categorical="k", train_rows=5, agents=1)


def test_namibia_in_text_is_a_gap_that_names_its_remedy():
    name = saved(pd.DataFrame({"k": ["NA", "ZA"] * 3, "a": A, "y": Y}), "csv")
    with pytest.raises(InputError, match=r"row 2, column 'k' is missing.*--missing none"):
        load(name, categorical="k")
    assert "--missing none" in " ".join(load(name, categorical="k", drop_incomplete=True, agents=1).notes)
    assert load(name, categorical="k", missing="k=none").rows == 6


def test_rs_characters_made_from_numbers_keep_their_gaps():
    """as.character(c(1, NA, 2, …)) is stored as the numbers and the option scipen."""
    build = rdata.conversion.to_r
    frame = rdata.conversion.convert_python_to_r_data(pd.DataFrame({"site": 0.0, "a": A, "y": Y}))
    convert = rdata.conversion.ConverterFromPythonToR().convert_to_r_object
    state = build.build_r_list([convert(np.array([1, np.nan, 2, 1, 2, 2])), convert(np.array([0], np.int32))])
    state.value = (state.value[0], state.value[1].value[0])
    names = [symbol(name) for name in ("deferred_string", "base")]
    info = build.build_r_list([*names, convert(np.array([16], np.int32))])
    kind = rdata.parser.RObjectType
    frame.object.value[0] = build.build_r_object(kind.ALTREP, value=(info, state, convert(None)))
    rdata.unparser.unparse_file("d.rds", frame)
    problem = load("d.rds", agent_column="site", drop_incomplete=True)
    assert (problem.origin["holders"], problem.rows) == (["1", "2"], 5)


def symbol(name):
    kind, build = rdata.parser.RObjectType, rdata.conversion.to_r.build_r_object
    return build(kind.SYM, value=build(kind.CHAR, value=name.encode(), gp=rdata.parser.CharFlags.ASCII))


def test_rs_protected_factor_is_a_factor():
    stored = rdata.conversion.convert_python_to_r_data(pd.DataFrame({"k": pd.Categorical([*"uvwuvw"]), "y": Y}))
    node = stored.object.value[0].attributes
    while node.value[0].value[0].value != b"factor":
        node = node.value[1]
    node.value[0].value.insert(0, symbol("AsIs").value)
    rdata.unparser.unparse_file("d.rds", stored)
    assert load("d.rds", categorical="k").origin["categorical"] == {"k": [*"uvw"]}


def test_an_r_object_that_cannot_be_converted_is_passed_over():
    stored = rdata.conversion.convert_python_to_r_data(
        {"odd": pd.Categorical([*"uv"]), "X": np.c_[A, np.square(A)], "y": np.array(Y)}, file_type="rda"
    )
    stored.object.value[0].value = np.array([1, 9], np.int32)  # A code with no level.
    rdata.unparser.unparse_file("d.RData", stored, file_type="rda")
    with pytest.raises(IndexError, match="out of bounds"):
        rdata.read_rda("d.RData")
    assert load("d.RData").X[:, 0].tolist() == A


@pytest.mark.parametrize("code", [-9, -99, -999, -9999])
@pytest.mark.parametrize("suffix", ["csv", "dta", "npz"])
def test_a_code_for_not_measured_must_be_settled(suffix, code):
    name = saved(pd.DataFrame({"a": [code, *A[1:]], "b": [code, -1, *A[2:]], "y": Y}), suffix)
    with pytest.raises(InputError, match=f"column 'a' holds {code},.*--missing {code};.*--missing none"):
        load(name)
    assert load(name, missing=code, drop_incomplete=True).y.tolist() == Y[1:]
    assert load(name, missing="none").X[0, 0] == load(name, ignore="a").X[0, 0] == code


def test_the_table_of_sites_shows_a_feature_that_one_site_did_not_measure():
    frame = pd.DataFrame({"chol": [200, 240, 0, 0, 0, 0], "a": [1, 2, 4, None, 8, 3], "y": Y, "site": [*"uuuvvv"]})
    problem = load(frame, agent_column="site", drop_incomplete=True)
    assert "column chol is 0 throughout v." in " ".join(problem.notes)
    table = checks.check(problem, iterations=1, limit_seconds=0).tables()["site-features"]
    found = table.set_index(["feature", "site"])
    assert found.loc["a", "v"].tolist() == [5.5, 2.5, 1]
    assert found.loc["chol", "u"].tolist() == pytest.approx([440 / 3, np.std([200, 240, 0]), 0])
    problem = load(frame.assign(a=[0, *A[1:]]), agent_column="site", missing="chol=0", drop_incomplete=True)
    assert (problem.X.tolist(), problem.origin["dropped"]) == ([[200, 0], [240, 1]], {"u": 1, "v": 3})


def test_the_four_heart_hospitals(data, run):
    options = ["--response=14", "--ignore=11,12,13", "--drop-incomplete"]
    problem = load(data / "heart", response=14, ignore=[11, 12, 13], drop_incomplete=True)
    assert np.diff(problem.offsets).tolist() == [303, 261, 46, 130]
    shown = run("theorem2", "--data", data / "heart", *options, "--iterations=1", "--limit-seconds=0").stdout
    assert re.search(r"column 5 is 0 throughout \S*switzerland", " ".join(shown.split()))
    assert "180 of 920 rows" in shown
    assert "Not used" not in shown


def test_a_level_for_nearly_every_row_is_an_identifier():
    frame = pd.DataFrame({"k": [f"p{row % 38}" for row in range(40)], "y": np.sin(np.arange(40))})
    with pytest.raises(InputError, match=r"k has 38 levels in 40 rows.*identifier"):
        load(frame, categorical="k")


@pytest.mark.parametrize("index", [pd.Index([*"uvuvuv"], name="site"), pd.RangeIndex(6, name="site")])
def test_a_named_index_in_parquet_is_a_column(index):
    name = saved(pd.DataFrame({"a": A, "y": Y}, index), "parquet")
    assert load(name, agent_column="site").origin["holders"] == sorted(set(map(str, index)))


@pytest.mark.parametrize("folder", ["study", "study.parquet"])
def test_a_folder_of_parquet_parts_is_one_table(folder):
    frame = pd.DataFrame({"a": A, "y": Y, "site": ["007", "7"] * 3})
    frame.to_parquet(folder, partition_cols=["site"])
    problem = load(folder, agent_column="site")
    assert (problem.origin["holders"], problem.y.tolist()) == (["007", "7"], Y[::2] + Y[1::2])
    Path("spark").mkdir()
    Path("spark/_SUCCESS").touch()
    for part in (0, 1):
        frame[3 * part : 3 * part + 3].to_parquet(f"spark/part-0000{part}-c000.snappy.parquet", index=False)
    assert load("spark", ignore="site", agents=3).y.tolist() == Y


def test_numbered_samples_of_a_transposed_table_are_no_feature():
    Path("d.csv").write_text("sample,1001,1007,1003,1012\ng1,3,1,4,1\ny,1,2,4,3\n")
    with pytest.raises(InputError, match="samples' numbers or a feature; leave 'sample' out with --ignore"):
        load("d.csv", transpose=True, agents=1)
    assert load("d.csv", transpose=True, agents=1, ignore="sample").X.ravel().tolist() == A[:4]


def test_a_geo_series_matrix():
    lines = ['!Series_title\t"A study"', '!Sample_title\t"a"\t"b"\t"c"', "!series_matrix_table_begin"]
    lines += [
        '"ID_REF"\t"GSM1"\t"GSM2"\t"GSM3"',
        '"1007_s_at"\t3\t1\t4',
        '"1053_at"\t1\t2\t5',
        "!series_matrix_table_end",
    ]
    Path("d.txt").write_text("\n".join(lines))
    problem = load("d.txt", response="1053_at", transpose=True, agents=1)
    assert (problem.X.ravel().tolist(), problem.y.tolist()) == ([3, 1, 4], [1, 2, 5])


def test_libsvm_sites_share_one_base_and_width():
    Path("a.svm").write_text("1 0:1 2:5\n2 1:3\n")
    Path("b.svm").write_text("3 1:7 3:2\n5 2:4\n")
    assert load(["a.svm", "b.svm"]).X.tolist() == [[1, 0, 5, 0], [0, 3, 0, 0], [0, 7, 0, 2], [0, 0, 4, 0]]


@pytest.mark.parametrize("name", ["m.mtx", "m.txt"])
def test_matrix_market_gives_its_entries(name):
    scipy.io.mmwrite("m.mtx", scipy.sparse.coo_array([[1.0, 0, 2], [0, 3, 4]]), comment="ratings")
    problem = load(Path("m.mtx").rename(name), entries="1,2", response=3, agents=1)
    assert (problem.y @ problem.X).tolist() == [1, 0, 2, 0, 3, 4]


def test_arff_keeps_numbers_as_levels_and_refuses_a_long_row():
    text = "@relation r\n@attribute größe numeric\n@attribute k {1,2}\n@attribute y real\n@data\n3,1,1\n1,2,4\n4,2,2\n"
    Path("d.arff").write_text(text, "utf-8")
    assert load("d.arff", categorical="k", agents=1).origin[UNITS].names == ["größe", "k=2"]
    with pytest.raises(InputError, match=r"column 'k' holds '1'.*--categorical"):
        load("d.arff")
    Path("d.arff").write_text(text + "1,1,2,5\n", "utf-8")
    with pytest.raises(InputError, match="row 4 of the data has more than 3 cells"):
        load("d.arff", categorical="k")


def test_merged_cells_are_refused_where_they_are_used():
    book = openpyxl.Workbook()
    for row in [["site", "a", "y"], *zip(["u", None, None, "v", None, None], A, Y, strict=True)]:
        book.active.append(row)
    book.active.merge_cells("A2:A4")
    book.active.merge_cells("A5:A7")
    book.save("d.xlsx")
    with pytest.raises(InputError, match="row 3, column 'site' is part of a merged cell"):
        load("d.xlsx", agent_column="site", drop_incomplete=True)
    assert load("d.xlsx", ignore="site").y.tolist() == Y


def test_statas_value_labels_are_numbers_unless_the_column_is_categorical():
    frame = pd.DataFrame({"k": [1, 2, 3] * 2, "twice": [1, 2] * 3, "y": [1, 2, 2, 1, 3, 3]})
    labels = {"k": {1: "low", 2: "mid", 3: "top"}, "twice": {1: "same", 2: "same"}, "y": {1: "poor", 3: "good"}}
    frame.to_stata("d.dta", write_index=False, value_labels=labels)
    assert np.c_[load("d.dta").X, load("d.dta").y].tolist() == frame.to_numpy().tolist()
    levels = load("d.dta", categorical="k,twice").origin["categorical"]
    assert levels == {"k": ["low", "mid", "top"], "twice": ["1", "2"]}


def test_matlabs_other_variables_do_not_hide_the_design():
    X = np.c_[A, np.square(A)]
    scipy.io.savemat("d.mat", {"X": X, "y": Y, "note": "", "mask": scipy.sparse.csc_array(np.eye(2, dtype=bool))})
    with h5py.File("new.mat", "w", userblock_size=512) as file:
        for name, values in {"X": X.T, "y": [Y], "#refs#/a": [[1.0, 2]]}.items():
            file.create_dataset(name, data=values).attrs["MATLAB_class"] = np.bytes_("double")
        cell = file.create_dataset("notes", data=[[file["#refs#/a"].ref]] * 2, dtype=h5py.ref_dtype)
        cell.attrs["MATLAB_class"] = np.bytes_("cell")
    with Path("new.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    assert load("d.mat").X.tolist() == load("new.mat").X.tolist() == X.tolist()


@pytest.mark.parametrize("suffix", ["csv", "rds", "parquet"])
def test_a_response_of_two_words_is_pointed_to_the_logistic_fit(suffix):
    with pytest.raises(InputError, match="fit --family binomial"):
        load(saved(pd.DataFrame({"a": A, "y": ["ill", "well"] * 3}), suffix))


def test_a_two_mode_network_is_refused():
    Path("out.net").write_text("% bip unweighted\n% 3 2 2\n1 1\n1 2\n2 2\n")
    with pytest.raises(InputError, match="two-mode"):
        checks.load_problem(graph="out.net")


@pytest.mark.parametrize(
    "text", ["depot #ops\nSmith, J #ops\n", "lab #1 #7\nlab #1 Smith, J\n", "#7 nan\n#7 n2\nnan u|v\nn10 u|v\n"]
)
def test_edges_that_can_be_split_in_two_ways_are_refused(text):
    Path("edges.txt").write_text(text)
    with pytest.raises(InputError, match="could also be split at a space"):
        checks.load_problem(graph="edges.txt")


def test_sites_read_alone_agree_on_the_pooled_design():
    Path("a.csv").write_text("a,k,y\n1,u,no\n2,v,yes\n")
    Path("b.csv").write_text("K,y,A\nw,no,4\nu,no,9\n")
    sites = [read_rows(DataSettings(data=f"{n}.csv", response="y", categorical="k"), "labels").sites[0] for n in "ab"]
    coding = Coding.agree([Schema.of(site) for site in sites])
    parts = [coding.design(site) for site in sites]
    assert (np.vstack(parts).tolist(), sites[0].y.tolist()) == (
        [[1, 0, 0], [2, 1, 0], [4, 0, 1], [9, 0, 0]],
        ["no", "yes"],
    )
    pooled = Moments.pooled([Moments.of(part) for part in parts])
    np.testing.assert_allclose([pooled.mean, pooled.spread], [np.vstack(parts).mean(0), np.vstack(parts).std(0)])
    Path("new.csv").write_text("id,k,a\n7,w,5\n")
    assert coding.design(read_rows(DataSettings(data="new.csv"), None, coding).sites[0]).tolist() == [[5, 0, 1]]


def test_a_repeated_name_of_a_long_table_keeps_its_labels():
    Path("d.csv").write_text("k,k,y\n" + "0389,1,2\n389,3,1\n389,0,5\n" * 70)
    assert load("d.csv", categorical="k (column 1)").origin["categorical"] == {"k (column 1)": ["0389", "389"]}
