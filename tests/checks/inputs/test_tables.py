"""CSV, TSV and Excel files, as people save them."""

import re

import numpy as np
import openpyxl
import pandas as pd
import pytest

from checks import load_problem
from solvers import InputError

CLEAN = "age,dose,y\n31,0.5,1.25\n45,-1.5,2\n27,2.25,-0.75\n52,1,4.5\n"
X = [[31, 0.5], [45, -1.5], [27, 2.25], [52, 1]]
Y = [1.25, 2, -0.75, 4.5]
HEADER, *BODY = CLEAN.splitlines()
SHEET = [HEADER.split(","), *([*row, y] for row, y in zip(X, Y, strict=True))]
AS_READ = {"response": "y", "agents": 2, "standardize": False}


@pytest.fixture
def load(tmp_path):
    def invoke(content, name="data.csv", **settings):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return load_problem(data=tmp_path / name, **AS_READ | settings)

    return invoke


@pytest.fixture
def workbook(tmp_path):
    def save(**sheets):
        book = openpyxl.Workbook(write_only=True)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "data.xlsx")
        return tmp_path / "data.xlsx"

    return save


def lines(*rows):
    return "\n".join(rows) + "\n"


def each(form):
    return lines(*map(form.format, (HEADER, *BODY)))


def indexed(header, separator=","):
    return lines(header, *(f"{number},{row}" for number, row in enumerate(BODY, 1))).replace(",", separator)


SAME = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned with spaces": each("  {} ").replace(",", "   "),
    "space after separator": CLEAN.replace(",", ", "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": each('"{}"').replace(",", '","').replace(".", ","),
    "typographic minus": CLEAN.replace("-", "−"),
    "BOM": "\ufeff" + CLEAN,
    "UTF-16": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "blank rows": lines("", HEADER, BODY[0], "", "  ", *BODY[1:], ",,", ""),
    "empty columns": each(",{},"),
    "title": "Trial 7, second arm\n\n" + CLEAN,
    "title as wide as the table": "Trial,2024,second arm\n" + CLEAN,
    "title above numbers for names": "Trial 7, second arm\n" + CLEAN.replace("age,dose", "900,902"),
    "details that name the response": "Response,y\n" + CLEAN,
    "title with separators": "Trial 7;;\n;;\n" + CLEAN.replace(",", ";").replace(".", ","),
    "export details": "Exported by,Ann\nRows,4\n" + CLEAN,
    "group names": "inputs,,outcome\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "code fence": f"```csv\n{CLEAN}```\n",
    "another case": CLEAN.replace(",y", ", Y "),
    "header of two lines": CLEAN.replace("dose", '"dose\n(mg)"'),
    "numbers for names": CLEAN.replace("age,dose", "900,902"),
    "repeated name": CLEAN.replace("dose", "age"),
    "savetxt": "# " + CLEAN.replace(",", " "),
    "pandas index": indexed("," + HEADER),
    "pandas index, saved twice": indexed("Unnamed: 0," + HEADER),
    "R write.csv": indexed('"","age","dose","y"'),
    "R write.table": indexed('"age","dose","y"', " "),
}


@pytest.mark.parametrize("form", SAME)
def test_every_form_gives_the_clean_files_numbers(load, form):
    problem = load(SAME[form])
    assert (problem.X.tolist(), problem.y.tolist()) == (X, Y)


@pytest.mark.parametrize(
    ("content", "settings", "note"),
    [
        (SAME["title"], {}, "row 1 ('Trial 7 second arm')"),
        (SAME["pandas index"], {}, "the rows' index"),
        (SAME["R write.table"], {}, "the rows' index"),
        (lines(*BODY), {"response": 3}, "no header"),
        (lines("0,1,2", *BODY), {"response": 2}, "No radius"),
        (each("{},n/a").replace("n/a", "remark", 1), {"ignore": "Remark"}, "Not used: remark"),
        (each("{},n/a").replace("n/a", "remark", 1), {"features": ["age", "dose"]}, "Not used: remark"),
    ],
)
def test_what_is_passed_over_is_noted(load, content, settings, note):
    problem = load(content, **settings)
    assert (problem.X.tolist(), problem.y.tolist()) == (X, Y)
    assert note in " ".join(problem.notes)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (each("{},f").replace(",f", ",sex", 1), "row 2, column 'sex' holds 'f'.*--ignore"),
        (each("{},2020_01").replace("2020_01", "batch", 1), "column 'batch' holds '2020_01'"),
        ("Title\n\n" + CLEAN.replace("-1.5", ""), "row 5, column 'dose' is missing"),
        *((CLEAN.replace("0.5", bad), "row 2, column 'dose'") for bad in ("", "NaN", "inf", "n/a", "(0.5)", "5%")),
        (CLEAN.replace(",-1.5", ""), "row 3 .* ends before column 'y'"),
        (CLEAN.replace(",0.5,1.25", ""), "row 2 .* ends before column 'dose'"),
        (CLEAN.replace("-1.5", "-1,5"), "row 3 .* more than 3 cells"),
        ("a,y\n1,2,5\n4,5,75\n", "row 2 .* more than 2 cells"),
        (CLEAN + CLEAN, "row 6, column 'age' holds 'age'"),
        (CLEAN.replace("dose", ""), "column 2 holds a value but has no name"),
        (lines(HEADER, "y,mg,points", *BODY), "row 2, column 'age' holds 'y'.* units"),
        (indexed("," + HEADER) + "Total,155,2.25,7\n", "row 6: 'Total' marks a summary"),
        (CLEAN.replace("45", '"45'), "row 3: a quotation mark"),
        (CLEAN.replace("45", '"1,045.5"'), "row 3, column 'age' .* thousands separators"),
        (SAME["decimal commas"].replace("45", "1.045"), "row 3, column 'age' holds '1.045'; .* one decimal mark"),
        ("a;y\n1,234;1\n5,678;2\n", "row 2, column 'a' holds '1,234', .* decimals or thousands"),
        (CLEAN.replace("age", "y"), r"no column .* y \(column 1\)"),
        (CLEAN.replace(",y", ",z"), r"no column or variable 'y'.* age, dose, z"),
        (CLEAN.replace("age", "âge").encode("cp1252"), "not UTF-8 text; save it again as UTF-8"),
        ("", "is empty"),
        (HEADER, "no rows of data"),
        ("y\n1\n2\n", "no feature"),
    ],
)
def test_a_fault_is_named_with_its_place(load, content, cause):
    with pytest.raises(InputError, match=cause):
        load(content)


def test_a_bad_first_row_is_not_taken_for_a_header(load):
    with pytest.raises(InputError, match="row 1, column '2' is missing"):
        load(lines("1,NA,3", *BODY), response=3)


def test_points_that_may_mark_thousands_are_noted(load):
    assert re.search(r"1\.234.*decimal", load("a;y\n1.234;1\n987;2\n").notes[0])
    assert "decimal" not in load("a;y\n1.234;1\n0.987;2\n").notes[0]


def test_every_digit_survives(load):
    frame = pd.DataFrame(np.random.default_rng(0).standard_normal((20, 3)), columns=["a", "b", "y"])
    assert (frame[["a", "b"]].to_numpy() == load(frame.to_csv()).X).all()


@pytest.mark.parametrize(
    "sheets",
    [
        {"Data": SHEET},
        {"Notes": [["Collected in", 2024], ["by Ann"]], "Data": SHEET, "Empty": []},
        {"Data": [[], [None, "Trial 7"], [], *([None, *row] for row in SHEET)]},
        {"Data": [[str(cell).replace(".", ",") for cell in row] for row in SHEET]},
    ],
)
def test_workbooks(workbook, sheets):
    problem = load_problem(data=workbook(**sheets), **AS_READ)
    assert (problem.X.tolist(), problem.y.tolist(), problem.origin["sheet"]) == (X, Y, "Data")


def test_several_sheets_are_listed_and_one_is_chosen(workbook):
    path = workbook(Pilot=SHEET[:3], Main=SHEET)
    with pytest.raises(InputError, match=r"Pilot \(3×3\), Main \(5×3\); .* --sheet"):
        load_problem(data=path, **AS_READ)
    assert load_problem(data=path, sheet="main", **AS_READ).y.tolist() == Y


@pytest.mark.parametrize("cell", [None, "#DIV/0!", True, pd.Timestamp("2024-01-02")])
def test_a_workbooks_bad_cell_is_named(workbook, cell):
    with pytest.raises(InputError, match="row 7, column 'dose'"):
        load_problem(data=workbook(Data=[[], *SHEET, [1, cell, 3]]), **AS_READ)


@pytest.mark.parametrize("scale", [1, 1e-200, 1e200])
def test_standardization_uses_the_training_rows_in_any_units(load, scale):
    content = lines("a,flat,y", *(f"{a * scale},0.1,{y}" for a, y in [(1, 1), (3, 2), (5, 6), (7, 0)]))
    problem = load(content, standardize=True, train_rows=3)
    np.testing.assert_allclose(problem.X, np.sqrt(1.5) * np.array([[-1, 0], [0, 0], [1, 0]]), atol=1e-15)
    np.testing.assert_allclose(problem.test[0], [[2 * np.sqrt(1.5), 0]])
    assert (problem.y.tolist(), problem.test[1].tolist()) == ([-2, -1, 3], [-3])
    assert re.search("constant.*flat", problem.notes[0])


def test_every_row_is_used_when_the_agents_do_not_divide_them(load):
    assert [y.tolist() for _, y in load(CLEAN, agents=3).shards] == [Y[:2], Y[2:3], Y[3:]]


def test_a_named_index_is_refused_unless_an_option_settles_it(load):
    content = lines("no,ID,a,y", *(f"{1000 + row},{row**3},{row**2},{row % 2}" for row in range(1, 7)))
    for ignored, name in (("ID", "no"), ("no", "ID")):
        with pytest.raises(InputError, match=f"'{name}' looks like an index.*--ignore.*--features"):
            load(content, ignore=ignored)
    assert (load(content, ignore="no,id").dim, load(content, features="no,id,a").dim) == (1, 3)


@pytest.mark.parametrize("options", [["--ignore", "a", "--ignore", "b"], ["--features", "c", "--features", "d,e"]])
def test_repeated_lists_of_columns_add_up(record, tmp_path, options):
    np.savetxt(tmp_path / "d.csv", np.random.default_rng(0).random((9, 6)), header="a b c d e y")
    result = record("theorem2", "--data", tmp_path / "d.csv", "--response=y", "--agents=1", "--iterations=1", *options)
    assert result["problem"]["features"] == "c, d, e"


def test_an_array_is_pointed_to_the_call_that_takes_it():
    with pytest.raises(InputError, match=r"^data cannot be of type ndarray: .*from_rows$"):
        load_problem(data=np.array(X))


def held_by(*sites):
    return lines(HEADER + ",site", *(f"{row},{site}" for row, site in zip(BODY, sites, strict=True)))


@pytest.mark.parametrize(
    ("sites", "graph", "shards"),
    [
        (["s10", "s2", "s10", "s2"], None, [[2, 4.5], [1.25, -0.75]]),
        (["1.0", "0", "1.0", "1.0"], None, [[2], [1.25, -0.75, 4.5]]),
        (
            ["2", "1", "2", "2"],
            "graph [ node [ id 0 ] node [ id 1 ] edge [ source 0 target 1 ] ]",
            [[2], [1.25, -0.75, 4.5]],
        ),
        (
            ["Lund", "Oslo", "Lund", "Lund"],
            'graph [ node [ id 0 label "OSLO" ] node [ id 1 label "Lund" ] edge [ source 0 target 1 ] ]',
            [[2], [1.25, -0.75, 4.5]],
        ),
    ],
)
def test_a_column_deals_the_rows(load, tmp_path, sites, graph, shards):
    (tmp_path / "net.gml").write_text(graph or "")
    problem = load(held_by(*sites), agent_column="site", graph=tmp_path / "net.gml" if graph else "ring")
    assert [y.tolist() for _, y in problem.shards] == shards
    assert problem.X.tolist() == [X[Y.index(y)] for shard in shards for y in shard]


@pytest.mark.parametrize(
    ("sites", "settings", "cause"),
    [
        (["a", "", "b", "a"], {}, "row 3, column 'site' is missing"),
        ("abca", {}, "agents is 2, but the column 'site' names 3"),
        ("aaab", {"train_rows": 3}, "agent b holds none"),
        ("aacc", {"graph": "net.txt"}, r"2 values \(a, c\), and the graph has 2 nodes \(a, b\)"),
    ],
)
def test_a_bad_agent_column_is_refused(load, tmp_path, monkeypatch, sites, settings, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "net.txt").write_text("a b\n")
    with pytest.raises(InputError, match=cause):
        load(held_by(*sites), agent_column="site", **settings)


def test_a_run_says_what_it_read_and_did(run, tmp_path):
    (tmp_path / "trial.csv").write_text(held_by(*"abbb"))
    shown = run(
        "theorem2", "--data", tmp_path / "trial.csv", "--response", "Y", "--agent-column", "site", "--verbose"
    ).stdout
    shown = " ".join(shown.split())
    assert re.search(r"trial\.csv.* y .*age, dose.*features standardized.*response centred", shown)
    assert re.search("4 rows.* 2 features.* 2 agents.* 1 to 3 .*column site", shown)


@pytest.mark.parametrize(("age", "standardize", "noted"), [(31, False, False), (3e6, False, True), (3e6, True, False)])
def test_mixed_units_get_a_note_unless_they_are_standardized(load, age, standardize, noted):
    problem = load(CLEAN.replace("31", str(age)), standardize=standardize)
    assert any("10,000-fold" in note for note in problem.notes) == noted
