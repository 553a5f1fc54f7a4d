"""No page may use a symbol that it does not define.

The finder here shares nothing with the glossary: it takes every Greek letter, lone Latin letter and decorated
letter in the rendered page for a symbol, so a symbol that the glossary lacks is found too.
"""

import json
import re
from html.parser import HTMLParser
from pathlib import Path

import pytest

import checks
import reports
from reports import layout
from reports.document import Document, Table
from reports.layout import on_page
from reports.pages import notebook_html, report_files

STORED = sorted((Path(__file__).parents[1] / "stored").glob("*.json"))

LETTER = r"(?:[α-ωΑ-ΩĤē]\u0302?|(?<![A-Za-z_'’])[A-Za-z](?![A-Za-zö]))"
SYMBOL = re.compile(rf"Δ²(?:_[a-z]+)?|{LETTER}(?:_[A-Za-z0-9ℓΣ]+|\*|₁|₊(?!₁)|₋)?")
PLAIN = re.compile(
    r"“.*?”|--?[a-z][\w-]*|[\w-]+\.(?:csv|json|md|py|npz)|\de[-+]?\d|\b[aA](?= [\w“])"
    r"|s\.d\.|Section [A-H]|[A-H]\.\d|1\(a\)|\bl1\b|^Data: .*|\b[a-z]_[a-z]{2,}\b"
)
"""Names, options, files, exponents, the article, places in the paper, the note on the data, and keys."""

SPELLED = re.compile(r"\b(?:mu|rho|omega|zeta|eta|beta|psi2|sigma1|(?:gamma|tau)_[gl][12]?)\b")


def symbols(text):
    text = PLAIN.sub(" ", text.replace("-th", " "))
    return set(SYMBOL.findall(text)) | set(SPELLED.findall(text))


class Reader(HTMLParser):
    """Reads a page, and keeps the symbols that its list does not define."""

    def __init__(self, html):
        super().__init__()
        self.defined, self.used, self.text = set(), set(), ""
        self.feed(html[html.find("<h1>") if "<h1>" in html else 0 :].partition("How this was made")[0])
        self.undefined = self.used - self.defined

    def handle_starttag(self, tag, attrs):
        self.text += {"sub": "_", "sup": "^"}.get(tag, "")

    def handle_data(self, data):
        self.text += data

    def handle_endtag(self, tag):
        if tag in ("dt", "code"):
            self.defined |= symbols(self.text.strip() if tag == "dt" else self.text.split()[-1])
        if tag in ("dt", "dd", "p", "td", "th", "li", "h1", "h2", "h3", "h4", "summary"):
            self.used |= symbols(self.text.strip())
            self.text = ""


def undefined_on_terminal(record, capsys):
    capsys.readouterr()
    reports.show(record, verbose=True)
    shown, _, listed = capsys.readouterr().out.partition("\nSymbols: ")
    defined = {symbol for entry in listed.split(" · ") for symbol in symbols(entry.partition(": ")[0])}
    return {symbol for line in (*shown.splitlines(), listed) for symbol in symbols(line)} - defined


@pytest.fixture(autouse=True)
def quick_figures(monkeypatch):
    """The figures are drawn, for their labels, and never rasterized."""
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *args, **kwargs: None)


def require_defined(record, capsys):
    files = report_files(record, figures=("svg",))
    page = Reader(files["report.html"].decode())
    assert page.undefined == set()
    assert Reader(notebook_html(record)).undefined == set()
    assert undefined_on_terminal(record, capsys) == set()
    count = files["report.html"].count(b"<dt") - files["report.html"].partition(b"How this was made")[2].count(b"<dt")
    assert files["report.md"].count(b"\n- **") == files["report.tex"].count(b"\\item[") == count
    assert b"U+" not in files["report.tex"]
    return page


@pytest.mark.parametrize("file", STORED, ids=lambda file: file.stem)
def test_a_released_result_defines_its_symbols(file, capsys):
    stored = json.loads(file.read_text(encoding="utf-8"))
    # The reader would take a feature or a site of one letter for a symbol.
    if stored["kind"] == "fit":
        stored = json.loads(re.sub(r'"([a-z])"', r'"name\1"', json.dumps(stored)))
    elif fit := stored.get("coefficients"):
        fit["names"] = [f"feature{name}" for name in fit["names"]]
        for key in ("agents", "agent_intercepts", "held_out"):
            fit[key] = {f"site{name}": value for name, value in fit[key].items()}
        stored["problem"]["holders"] = list(fit["agents"])
    require_defined(stored, capsys)


@pytest.mark.parametrize(
    "command",
    [
        "theorem2 --dim 6",
        "theorem2 --dim 30 --samples 4 --rounds 1 --iterations 50",
        "theorem2 --dim 6 --link-loss 0.2 --rounds 9 --iterations 20",
        "theorem3 --dim 6 --iterations 50",
        "theorem2 --model matrix-completion --dim 4 --iterations 20",
        "sweep --dim 4 --samples 20 --seeds 2",
        "plan --dim 4 --samples 40 --no-search-samples --methods dgd2",
        "corollaries --model matrix-completion --dim 4",
        "lemmas --theorem theorem3 --dim 4 --iterations 5",
        "errata",
    ],
)
def test_a_new_result_defines_its_symbols(command, record, capsys):
    require_defined(record(*command.split()), capsys)


def test_a_symbol_that_the_glossary_lacks_is_found(monkeypatch):
    kept = [entry for entry in layout.SYMBOLS if not {"ν", "γ_ℓ", "G"} & set(entry.spellings)]
    monkeypatch.setattr(layout, "SYMBOLS", kept)
    result = checks.check(checks.load_problem(dim=4), rounds="auto")
    page = report_files(result.record, figures=("svg",))["report.html"].decode()
    assert Reader(page).undefined >= {"ν", "γ_ℓ", "G"}


def test_a_users_name_is_no_symbol():
    import pandas as pd

    table = Table("agents", "Agents", pd.DataFrame({"node": ["q", "W"]}), names=("node",))
    report = Document("The column “ζ” of x.csv, with --q", ("São Paulo's ρ",), (table,))
    defined = [each.term for each in on_page(report, {})[-1].blocks[0].content]
    assert defined == ["ρ", "W", "J"]  # The last two are in the definition of the first.
