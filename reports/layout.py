"""A document as the blocks that one medium shows. The glossary's entries that they use are defined last."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from reports.document import Document, Formulas, Plot, Section, Table, Verbatim
from reports.glossary import SYMBOLS, TERMS, Entry

_LETTER = "A-Za-zÀ-ÖØ-öø-ɏ"
_NO_SYMBOLS = re.compile(
    r"“[^”]*”|\bs\.d\.|Section [A-H]\b|\b[A-H]\.\d|(?<!\S)--?[a-z][\w-]*|[\w-]+\.[A-Za-z]{2,}\w*|\d[eE][-+]?\d"
)
"""Quoted names, an abbreviation, the appendix's sections, options, file names and exponents."""


@dataclass(frozen=True)
class Definition:
    """`key` is given where the report also uses that name for it."""

    term: str
    key: str
    value: str
    meaning: str
    exactly: str
    is_word: bool


def _definitions(report: Document, texts: Iterable[str], brief: bool) -> list[Definition]:
    """What the texts use, and then what those definitions use. `brief` ones leave out words, and all formulas."""
    known = [entry for entry in SYMBOLS if not entry.kinds or report.kind in entry.kinds] + [*TERMS] * (not brief)
    entries = {spelling: entry for entry in known for spelling in _spellings(entry)}
    for name, meaning in report.symbols.items():
        usual = entries.get(name)
        entries[name] = Entry((name,), f"{meaning}; elsewhere, {usual.meaning}" if usual else meaning, name)
    pattern = re.compile("|".join(map(_alone, sorted(entries, key=len, reverse=True))))
    phrases = sorted(filter(None, report.foreign), key=len, reverse=True)
    skipped = re.compile("|".join([*map(_alone, phrases), _NO_SYMBOLS.pattern]))

    def found(text: str) -> list[str]:
        return [] if isinstance(text, Verbatim) else pattern.findall(skipped.sub(" ", text))

    used = list(dict.fromkeys(spelling for text in texts for spelling in found(text)))
    for spelling in [] if brief else used:
        used += [each for each in dict.fromkeys(found(entries[spelling].exactly)) if each not in used]

    def defined(entry: Entry) -> Definition:
        is_word, value = entry in TERMS, report.values.get(entry.key, "")
        spelled = [each for each in entry.spellings if each in used and each != "ᵗ" and not is_word]
        key = entry.key if entry.key in used and entry.key not in entry.spellings else ""
        term = ", ".join(spelled) if spelled and not value else entry.spellings[0]
        return Definition(term, key, value, entry.meaning, "" if brief else entry.exactly, is_word)

    return [defined(entry) for entry in dict.fromkeys(entries[spelling] for spelling in used)]


def _spellings(entry: Entry) -> tuple[str, ...]:
    """A constant's name counts too, unless it is an everyday word."""
    return entry.spellings if entry.key in ("", "step", "agents") else (*entry.spellings, entry.key)


def _alone(spelling: str) -> str:
    """Latin letters must not be part of a word. Greek ones may touch anything, as in αμ."""
    before = f"(?<![{_LETTER}_'’])" if re.match(f"[{_LETTER}]", spelling) else ""
    after = f"(?![{_LETTER}_])" if re.search(f"[{_LETTER}]$", spelling) else ""
    return before + re.escape(spelling) + after


PAGE_ROWS = 200
"""A page shows this many rows of a table, and points to its CSV file for the rest."""


@dataclass(frozen=True)
class Block:
    """The `content` is paragraphs, or else the Formulas, Table, Plot or Definitions that the `form` names."""

    form: Literal["answer", "prose", "formulas", "table", "plot", "definitions"]
    content: Any


@dataclass(frozen=True)
class Part:
    """What stands under one heading. A browser shows a `folded` one on request."""

    title: str
    blocks: Sequence[Block]
    folded: bool = False


def on_page(report: Document, labels: Mapping[str, Sequence[str]]) -> list[Part]:
    """The terminal's answer with one figure, the main tables, and all else folded. `labels` has the figures' text."""
    figures = [Part(plot.title, [Block("plot", plot)], place > 0) for place, plot in enumerate(report.plots)]
    parts = [
        _paragraphs("", report.summary[: report.answer], "answer"),
        *map(_table, report.tables[: report.leading]),
        *figures,
        *map(_table, report.tables[report.leading :]),
        _paragraphs("The problem", (*report.problem, *report.cautions)),
        replace(_details(report), folded=True),
        *map(_section, report.sections),
        replace(_paragraphs("Notes", [note for note in report.notes if note not in report.cautions]), folded=True),
    ]
    return _defined(report, sorted(parts, key=lambda part: part.folded), labels, brief=False)


def on_terminal(report: Document, verbose: bool) -> list[Part]:
    """The answer and its tables, which fit a screen, or else everything but the figures and the formulas."""
    answer = _paragraphs("", report.summary[: report.answer], "answer")
    if not verbose:
        tables = [replace(table, frame=table.frame if table.brief is None else table.brief) for table in report.tables]
        return [answer, *(_table(table) for table in tables if table.on_terminal), _paragraphs("", report.cautions)]
    tables = [replace(table, caption="") for table in report.tables]
    parts = [answer, _details(report), _paragraphs("", report.problem), *map(_table, tables)]
    return _defined(report, [*parts, _paragraphs("", report.notes)], {}, brief=True)


def in_notebook(report: Document) -> list[Part]:
    """What the terminal shows."""
    return _defined(report, on_terminal(report, verbose=False), {}, brief=True)


def _paragraphs(title: str, paragraphs: Sequence[str], form: Literal["answer", "prose"] = "prose") -> Part:
    return Part(title, [Block(form, paragraphs)] if paragraphs else [])


def _details(report: Document) -> Part:
    return _paragraphs("In more detail", report.summary[len(report.summary[: report.answer]) :])


def _table(table: Table) -> Part:
    return Part(table.title, [Block("table", table)], folded=not (table.on_terminal or table.prominent))


def _section(section: Section) -> Part:
    blocks = [Block("prose", [part]) if isinstance(part, str) else Block("formulas", part) for part in section.parts]
    return Part(section.title, blocks, folded=not section.prominent)


def _defined(report: Document, parts: list[Part], labels: Mapping[str, Sequence[str]], brief: bool) -> list[Part]:
    parts = [part for part in parts if part.blocks]
    texts = (text for part in parts for block in part.blocks for text in (part.title, *_texts(block.content, labels)))
    found = _definitions(report, [report.headline, *texts], brief)
    return [*parts, Part("Symbols and terms", [Block("definitions", found)], folded=True)] if found else parts


def _texts(content: Formulas | Table | Plot | Iterable[str], labels: Mapping[str, Sequence[str]]) -> Iterator[str]:
    if isinstance(content, Formulas):
        yield from (text for line in content.lines for text in line)
    elif isinstance(content, Plot):
        yield from (*labels[content.name], content.caption)
    elif isinstance(content, Table):
        shown = content.frame.iloc[:PAGE_ROWS].drop(columns=list(content.names), errors="ignore")
        cells = (*shown.columns, *shown.select_dtypes(exclude="number").to_numpy().ravel())
        yield from dict.fromkeys(cell for cell in (*cells, content.caption) if isinstance(cell, str))
    else:
        yield from content
