import base64
import csv
import hashlib
import json
import shutil
import subprocess
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt

from checks import Result
from checks.__main__ import main
from reports import OutputError
from reports.document import Table
from reports.folder import LOCK, MANIFEST, write_files
from reports.latex import latex_text, to_latex
from reports.markup import markdown_text, text, to_csv, to_markdown

NAMES = ["<b>", "a|b", "50%_x", "=1+1", r"\input{x}&$y$", "基因"]


class Page(HTMLParser):
    """What a browser would find in a page."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.texts = set(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


def rendered(markdown):
    return Page(MarkdownIt().enable(["table", "strikethrough"]).render(markdown))


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """The report on a data file and a graph file whose names are markup in one medium or another."""
    import networkx as nx
    from click.testing import CliRunner

    folder = tmp_path_factory.mktemp("report")
    rng = np.random.default_rng(0)
    X = rng.standard_normal((120, 3))
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "c": X[:, 2], "<b>50%_x": X @ [1, 2, 0] + rng.random(120)})
    frame.to_csv(folder / "data.csv", index=False)
    nx.write_graphml(nx.cycle_graph(NAMES), folder / "net.graphml")
    options = ["--data", folder / "data.csv", "--response", "<b>50%_x", "--graph", folder / "net.graphml"]
    done = CliRunner().invoke(main, ["theorem2", *map(str, options), "--out", str(folder / "out")])
    assert done.exit_code == 0, done.output
    return folder / "out"


def test_a_report_holds_the_result_its_tables_and_its_figure(report):
    stored = Result.load(report)
    table = pd.read_csv(report / "tables/bounds.csv", index_col="bound")
    assert table.loc["theorem2", "floor"] == pytest.approx(stored.bounds["theorem2"]["floor"], rel=1e-12)
    assert r"\toprule" in (report / "tables/premises.tex").read_text()
    assert (
        (report / "tables/constants.md")
        .read_text()
        .startswith(to_markdown(Table("", "", stored.tables()["constants"])))
    )
    for suffix, start in {"png": b"\x89PNG", "pdf": b"%PDF", "svg": b"<?xml"}.items():
        assert (report / f"figures/envelopes.{suffix}").read_bytes().startswith(start)


def test_the_page_needs_no_other_file(report):
    page = Page((report / "report.html").read_text())
    assert not page.tags & {"script", "link"}
    assert {link.partition(",")[0] for link in page.links} == {"data:image/svg+xml;base64"}
    assert (report / "figures/envelopes.svg").read_bytes() in [
        base64.b64decode(link.split(",")[1]) for link in page.links
    ]


@pytest.mark.parametrize(
    "name",
    [
        "report.html",
        "report.md",
        "report.tex",
        "tables/bounds.md",
        "tables/bounds.tex",
        "figures/envelopes.svg",
        "tables/provenance.csv",
    ],
)
def test_each_medium_states_its_origin(report, name):
    content = (report / name).read_text()
    digest = hashlib.sha256((report.parent / "data.csv").read_bytes()).hexdigest()
    for fact in ("dgd2 theorem2", "Seeds", digest, f"numpy {np.__version__}"):
        assert fact in content


def test_users_text_stays_text_in_pages(report):
    for page in (Page((report / "report.html").read_text()), rendered((report / "report.md").read_text())):
        assert "b" not in page.tags
        assert set(NAMES) <= set(page.texts)
    with (report / "tables/agents.csv").open() as file:
        assert [row["node"] for row in csv.DictReader(file)] == [*NAMES[:3], "'=1+1", *NAMES[4:]]


def test_users_text_stays_text_in_tables():
    table = Table("names", "Names", pd.DataFrame({"name": NAMES[:4], "value": [-1.5, 0, 1, 2]}))
    assert to_csv(table).splitlines()[1:] == ["<b>,-1.5", "a|b,0.0", "50%_x,1.0", "'=1+1,2.0"]
    assert to_latex(table).splitlines()[4:7] == [r"$<$b$>$ & -1.5 \\", r"a$|$b & 0 \\", r"50\%\_x & 1 \\"]
    assert latex_text("--dim θ̂") == r"-{}-dim $\hat{\theta}$"


@pytest.mark.parametrize("plain", ["*a*", "_a_ b_c", "[a](b)", "# a", "1. a", "- a", "`a`", "~~a~~", "&amp;", "a\\"])
def test_markdown_shows_text_unchanged(plain):
    page = rendered(markdown_text(plain))
    assert (page.tags, "".join(page.texts).strip()) == ({"p"}, plain)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_the_latex_compiles(report, tmp_path):
    command = ["pdflatex", "-interaction=nonstopmode", f"-output-directory={tmp_path}", "report.tex"]
    done = subprocess.run(command, cwd=report, capture_output=True, text=True, errors="replace", timeout=120)
    assert done.returncode == 0, done.stdout


def test_rendering_again_gives_the_same_files_and_needs_no_input(run, report, tmp_path, monkeypatch):
    monkeypatch.setattr("checks.jobs.check.run.check", None)
    shutil.copy(report / "result.json", tmp_path / "kept.json")
    assert run("report", tmp_path / "kept.json", "--out", tmp_path / "again").exit_code == 0
    assert contents(tmp_path / "again") == contents(report)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "format 2"),
        ({"kind": "poem"}, "kind 'poem'"),
        ({"bounds": {}}, "damaged"),
        ({"run": 3}, "damaged"),
    ],
)
def test_a_damaged_result_is_refused(refusal, report, tmp_path, change, message):
    (tmp_path / "bad.json").write_text(json.dumps(json.loads((report / "result.json").read_text()) | change))
    assert message in refusal("report", tmp_path / "bad.json")


@pytest.mark.parametrize("name", ["result.json", "tables/bounds.csv", "report.html"])
def test_a_users_file_is_never_overwritten(refusal, report, tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    with pytest.raises(OutputError, match="not written by dgd2"):
        Result(json.loads((report / "result.json").read_text())).save(tmp_path)
    assert "not written by dgd2" in refusal("theorem2", "--json", tmp_path / name)
    assert contents(tmp_path) == {name: b"mine"}


def test_no_file_is_written_through_a_link_or_removed_outside_the_report(tmp_path):
    elsewhere, out = tmp_path / "elsewhere", tmp_path / "out"
    write_files({"mine.csv": b"1"}, elsewhere)
    write_files({"flat.csv": b"1"}, out)
    (out / MANIFEST).write_text((out / MANIFEST).read_text().replace("flat.csv", "../elsewhere/mine.csv"))
    (out / "figures").symlink_to(elsewhere)
    with pytest.raises(OutputError, match="figures was not written"):
        write_files({"figures/a.svg": b"2"}, out)
    (out / "figures").unlink()
    write_files({"figures/a.svg": b"2"}, out)
    assert contents(elsewhere).keys() - {LOCK, MANIFEST} == {"mine.csv"}


def test_a_new_report_removes_only_the_unedited_files_of_the_old_one(tmp_path):
    write_files({"old.csv": b"1", "edited.csv": b"2", "both.csv": b"3"}, tmp_path)
    (tmp_path / "edited.csv").write_text("mine")
    (tmp_path / "notes.txt").write_text("mine")
    write_files({"both.csv": b"4"}, tmp_path)
    assert contents(tmp_path).keys() == {LOCK, MANIFEST, "edited.csv", "notes.txt", "both.csv"}
    with pytest.raises(OutputError, match="edited"):
        write_files({"both.csv": b"5", "edited.csv": b"6"}, tmp_path)
    assert (tmp_path / "both.csv").read_bytes() == b"4"


@pytest.mark.parametrize("name", ["theorem2", "scaling", "map"])
def test_a_stored_example_still_opens(name):
    folder = Path(__file__).parents[2] / "reports" / "examples" / name
    tables = Result(json.loads((folder / "result.json").read_text(encoding="utf-8"))).tables()
    assert set(tables["bounds"]["bound"]) >= {"theorem2", "theorem2-sharp", "cone"}


def test_a_rate_just_below_one_does_not_print_as_one():
    assert text(1 - 1.23e-7) == "0.999999877"
