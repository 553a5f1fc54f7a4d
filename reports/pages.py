"""Every file of a report: the HTML, Markdown and LaTeX pages, and the tables and figures on their own."""

import base64
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np

from reports import latex, markup
from reports.document import Table, data_frame
from reports.figures import render
from reports.layout import PAGE_ROWS, in_notebook, on_page
from reports.records.schema import RESULT_FILE, OutputError, Record, document, to_json

if TYPE_CHECKING:
    from jinja2 import Environment


PAGES = ("report.html", "report.md", "report.tex")

TABLES, FIGURES = FOLDERS = ("tables", "figures")
_WIDEST = 10


def report_files(record: Record, figures: tuple[str, ...] = ("png", "pdf", "svg")) -> dict[str, bytes]:
    """The files by path. `figures` lists their formats, and the page needs "svg" among them."""
    laid_out, origin = document(record), provenance(record)
    for name in [table.name for table in (*laid_out.tables, *laid_out.files)] + [plot.name for plot in laid_out.plots]:
        if not re.fullmatch(r"[\w-][\w.-]*", name, re.ASCII):
            raise OutputError(f"{name!r} cannot name a file of a report")
    lines = [markup.one_line(f"{label}: {value}") for label, value in origin]
    texts = {
        RESULT_FILE: to_json(record),
        f"{TABLES}/provenance.csv": markup.to_csv(Table("", "", data_frame(origin, columns=["item", "value"]))),
    }
    texts |= {f"{TABLES}/{table.name}.csv": markup.to_csv(table) for table in laid_out.files}
    markdown_comment = "".join(f"<!-- {line.replace('>', '&gt;')} -->\n" for line in lines)
    latex_comment = "".join(f"% {line}\n" for line in lines)
    for table in laid_out.tables:
        texts[f"{TABLES}/{table.name}.csv"] = markup.to_csv(table)
        texts[f"{TABLES}/{table.name}.md"] = f"{markup.to_markdown(table)}\n{markdown_comment}"
        as_latex = latex.to_latex_float if table.floating else latex.to_latex
        texts[f"{TABLES}/{table.name}.tex"] = as_latex(table) + latex_comment
    drawn = {plot.name: render(plot, figures, "\n".join(lines)) for plot in laid_out.plots}
    parts = on_page(laid_out, {name: each.formulas for name, each in drawn.items()})
    for page in PAGES:
        template = _templates().get_template(page)
        texts[page] = template.render(report=laid_out, parts=parts, origin=origin, drawn=drawn)
    files = {name: content.encode() for name, content in texts.items()}
    return files | {
        f"{FIGURES}/{name}.{suffix}": content for name, each in drawn.items() for suffix, content in each.files.items()
    }


def notebook_html(record: Record) -> str:
    """The summary as a fragment of HTML."""
    laid_out = document(record)
    return _templates().get_template("notebook.html").render(report=laid_out, parts=in_notebook(laid_out))


def _strips(table: Table) -> list[Table]:
    """A wide table as narrower ones, which each repeat its first column."""
    count = len(table.frame.columns)
    if count <= _WIDEST:
        return [table]
    groups = np.array_split(np.arange(1, count), -(-(count - 1) // (_WIDEST - 1)))
    return [replace(table, frame=table.frame.iloc[:, [0, *group]]) for group in groups]


@cache
def _templates() -> "Environment":
    import jinja2
    from markupsafe import Markup

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("reports"),
        autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals |= {"limit": PAGE_ROWS, "tones": markup.TONES}
    environment.filters |= {
        "html": lambda plain: Markup(markup.html_text(plain)),
        "tex_math": latex.latex_math,
        "base64": lambda content: base64.b64encode(content).decode(),
        "part": lambda table, start, stop: replace(table, frame=table.frame.iloc[start:stop]),
        "strips": _strips,
        "rows": markup.rows,
        "numeric": markup.numeric_columns,
        "md": markup.markdown_text,
        "md_table": markup.to_markdown,
        "tex": latex.latex_text,
        "tex_table": latex.to_latex,
    }
    return environment


def provenance(record: Record) -> list[tuple[str, str]]:
    """The command, the seeds, the inputs' hashes and the versions, taken from any depth of a record of any kind."""
    seeds: set[int] = set()
    inputs: dict[str, None] = {}
    for part in _mappings(record):
        if type(part.get("seed")) is int:
            seeds.add(part["seed"])
        if isinstance(part.get("seeds"), list):
            seeds.update(part["seeds"])
        if {"name", "sha256"} <= part.keys():
            inputs[f"{part['name']}, SHA-256 {part['sha256']}"] = None
    return [
        ("Command", str(record.get("command", "a Python call"))),
        ("Seeds", _ranges(seeds) or "none"),
        *(("Input", line) for line in inputs or ["no file"]),
        ("Versions", ", ".join(f"{name} {version}" for name, version in record["versions"].items())),
    ]


def _mappings(value: Any) -> Iterator[Record]:
    if isinstance(value, Mapping):
        yield value
        value = list(value.values())
    for item in value if isinstance(value, list) else ():
        if not isinstance(item, float):
            yield from _mappings(item)


def _ranges(numbers: set[int]) -> str:
    """As in "0 to 4, 7"."""
    runs = ([n for _, n in run] for _, run in groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0]))
    return ", ".join(f"{run[0]} to {run[-1]}" if len(run) > 2 else ", ".join(map(str, run)) for run in runs)
