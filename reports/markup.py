"""Cells and tables as plain text, CSV, HTML and Markdown, with users' text kept as text."""

import html
import math
import re
from collections.abc import Sequence
from typing import Any

from reports.document import Table

SUBSCRIPT = re.compile(r"((?:[α-ωΔ]²?|(?<![A-Za-z])[rRD]))_(g[12]?|ℓ[12]?|min|max|stat|net|[Σtq])(?![A-Za-z_])")
"""The glossary's symbols that have one. Any other underscore is a user's, and stays."""

POWER = re.compile(r"(\bm|[θΘ]ᵢ?)\^(\d\.5|∞)")

TONES = {
    **dict.fromkeys(("verified", "certified"), "good"),
    **dict.fromkeys(("consistent", "undecided", "estimated", "assumed", "not-applicable", "skipped"), "open"),
    **dict.fromkeys(("violated", "refuted", "oscillating", "failed"), "bad"),
}
"""The words that the terminal and the page colour."""


def one_line(plain: str) -> str:
    """Text with a space for each line break, control character or mark of direction, which no medium shows as text."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]", " ", plain)


def text(value: Any) -> str:
    """A cell as people read it. A number just below 1 keeps the digits that tell it from 1."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "–"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, float):
        return str(value)
    if value.is_integer() and abs(value) < 1e7:
        return str(int(value))
    near_one = 1e-12 < abs(1 - value) < 0.01
    return f"{value:.{2 - math.floor(math.log10(abs(1 - value))) if near_one else 4}g}"


def as_typed(value: float) -> str:
    """A setting with all its digits if a person may have typed it: a step of 1.99999 is stable where 2 is not."""
    return typed if float(typed := f"{value:.10g}") == value else text(value)


def quoted(name: str | None) -> str:
    """A user's name within a sentence. The quotes keep it from being taken for a symbol."""
    return f"“{name}”"


def some(names: Sequence[str]) -> str:
    """The first four, as in “a”, “b”, “c”, “d”, …"""
    return ", ".join([*map(quoted, names[:4]), *["…"] * (len(names) > 4)])


def shortened(name: str, most: int, tail: int) -> str:
    """A long name without its middle: names often differ only in their last `tail` characters."""
    return name if len(name) <= most else f"{name[: most - tail - 1]}…{name[-tail:]}"


def counted(count: int, noun: str) -> str:
    """As in "1 row" and "5 rows"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def rows(table: Table) -> list[list[str]]:
    """The header, then every row, as text."""
    body = table.frame.to_dict("split")["data"]

    def cell(value: Any, column: str) -> str:
        if isinstance(value, float) and column == "step":
            return as_typed(value)
        return text(
            float(f"{value:.4g}") if column in table.ratios and isinstance(value, float) and value < 2 else value
        )

    return [list(map(cell, row, table.frame.columns)) for row in (table.frame.columns, *body)]


def numeric_columns(table: Table) -> list[bool]:
    """Which columns hold numbers, and so are aligned to the right."""
    return [dtype.kind in "iuf" for dtype in table.frame.dtypes]


def to_csv(table: Table) -> str:
    """Numbers at full precision. A leading apostrophe stops a spreadsheet from running text as a formula."""

    def guarded(value: Any) -> Any:
        return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(tuple("=+-@")) else value

    frame = table.data.rename(columns=guarded)
    for place, numeric in enumerate(numeric_columns(table)):
        if not numeric:
            frame.isetitem(place, frame.iloc[:, place].astype(object).map(guarded))
    return str(frame.to_csv(index=False, lineterminator="\n"))


def html_text(plain: str) -> str:
    """Escaped text, with the symbols' subscripts lowered and their powers raised."""
    lowered = SUBSCRIPT.sub(r"\1<sub>\2</sub>", html.escape(plain, quote=False))
    return POWER.sub(r"\1<sup>\2</sup>", lowered)


def markdown_text(plain: str) -> str:
    """Plain text that Markdown shows unchanged."""
    escaped = re.sub(r"([\\`*\[\]|$~#]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", one_line(plain).strip())
    escaped = re.sub(r"^(\d+(?=[.)] )|(?=[-+] ))", r"\1\\", escaped)  # It would start a list.
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def to_markdown(table: Table) -> str:
    """A pipe table."""
    header, *body = ([markdown_text(cell) for cell in row] for row in rows(table))
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *body))
