import pandas as pd
import pytest

from checks import Result
from reports.document import Table
from reports.markup import text, to_csv, to_latex, to_markdown


def test_a_report_holds_the_result_its_tables_and_its_figure(run, tmp_path):
    assert run("theorem2", "--out", tmp_path).exit_code == 0
    assert run("theorem3", "--out", tmp_path).exit_code == 0
    stored = Result.load(tmp_path)
    table = pd.read_csv(tmp_path / "bounds.csv", index_col="bound")
    assert table.loc["theorem3", "floor"] == pytest.approx(stored.bounds["theorem3"]["floor"], rel=1e-12)
    assert r"\toprule" in (tmp_path / "premises.tex").read_text()
    assert (tmp_path / "constants.md").read_text() == to_markdown(Table("", "", stored.tables()["constants"]))
    assert (tmp_path / "envelopes.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("name", ["result.json", "bounds.csv"])
def test_a_users_file_is_never_overwritten(run, refusal, tmp_path, name):
    (tmp_path / name).write_text("mine")
    assert run("theorem2", "--out", tmp_path).exit_code == 2
    assert "not written by dgd2" in refusal("theorem2", "--json", tmp_path / name)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: "mine"}


def test_users_text_stays_text():
    table = Table("names", "Names", pd.DataFrame({"name": ["<b>", "a|b", "50%_x", "=1+1"]}))
    assert to_csv(table).splitlines()[1:] == ["<b>", "a|b", "50%_x", "'=1+1"]
    assert to_markdown(table).splitlines()[2:5] == ["| &lt;b&gt; |", r"| a\|b |", r"| 50%\_x |"]
    assert to_latex(table).splitlines()[4:7] == [r"$<$b$>$ \\", r"a$|$b \\", r"50\%\_x \\"]


def test_a_rate_just_below_one_does_not_print_as_one():
    assert text(1 - 1.23e-7) == "0.999999877"
