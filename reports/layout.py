"""A document as the blocks that one medium shows. Each of the glossary's entries is defined where it first appears."""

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


class Definer:
    """Remembers what it has defined. If it is `brief`, it leaves out words and the definitions in symbols."""

    def __init__(self, report: Document, whole: Iterable[str], brief: bool) -> None:
        entries = [entry for entry in SYMBOLS if not entry.kinds or report.kind in entry.kinds]
        entries += [] if brief else TERMS
        self._entries = {spelling: entry for entry in entries for spelling in _spellings(entry)}
        for name, meaning in report.symbols.items():
            usual = self._entries.get(name)
            self._entries[name] = Entry((name,), f"{meaning}; elsewhere, {usual.meaning}" if usual else meaning, name)
        self._pattern = re.compile("|".join(map(_alone, sorted(self._entries, key=len, reverse=True))))
        phrases = sorted(filter(None, report.foreign), key=len, reverse=True)
        self._skipped = re.compile("|".join([*map(_alone, phrases), _NO_SYMBOLS.pattern]))
        self._report, self._brief = report, brief
        self._used = set(self._found(whole))
        self._used |= set(self._found([self._entries[each].exactly for each in self._used if not brief]))
        self._defined: set[Entry] = set()

    def new_in(self, texts: Iterable[str]) -> list[Definition]:
        """What these texts are the first to use, and then what those definitions are the first to use."""
        waiting, found = list(self._found(texts)), []
        for spelling in waiting:
            if (entry := self._entries[spelling]) not in self._defined:
                self._defined.add(entry)
                found.append(self._definition(replace(entry, exactly="") if self._brief else entry))
                waiting += self._found([found[-1].exactly])
        return found

    def _found(self, texts: Iterable[str]) -> Iterator[str]:
        for text in texts:
            if not isinstance(text, Verbatim):
                yield from self._pattern.findall(self._skipped.sub(" ", text))

    def _definition(self, entry: Entry) -> Definition:
        is_word = entry in TERMS
        used = [each for each in entry.spellings if each in self._used and each != "ᵗ" and not is_word]
        key = entry.key if entry.key in self._used and entry.key not in entry.spellings else ""
        value = self._report.values.get(entry.key, "")
        term = ", ".join(used) if used and not value else entry.spellings[0]
        return Definition(term, key, value, entry.meaning, entry.exactly, is_word)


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
    """The `content` is paragraphs, or else the Formulas, Table or Plot that the `form` names."""

    form: Literal["answer", "prose", "notes", "formulas", "table", "plot"]
    content: Any
    definitions: Sequence[Definition] = ()


@dataclass(frozen=True)
class Part:
    """What stands under one heading. A browser shows a `folded` one on request."""

    title: str
    blocks: Sequence[Block]
    folded: bool = False


def on_page(report: Document, labels: Mapping[str, Sequence[str]]) -> list[Part]:
    """The problem, the answer, the evidence and the fine print. `labels` has the formulas in each figure."""
    answer = report.summary[: report.answer]
    evidence = [(plot.name, Part(plot.title, [Block("plot", plot)])) for plot in report.plots]
    evidence += [(table.name, _table(table)) for table in report.tables]
    parts = [
        Part("The problem", _paragraphs("prose", report.problem)),
        Part("The answer" if report.problem else "", _paragraphs("answer", answer)),
        *(part for name, part in evidence if name in report.early),
        *map(_section, report.sections),
        Part("In more detail", _paragraphs("prose", report.summary[len(answer) :])),
        *(part for name, part in evidence if name not in report.early),
        Part("Notes", [Block("notes", [note]) for note in report.notes]),
    ]
    # What is folded comes last, so that nothing which is shown relies on a definition that is folded away.
    parts.sort(key=lambda part: part.folded)
    return _defined(report, parts, labels, brief=False)


def on_terminal(report: Document) -> list[Part]:
    """The answer comes first, under the headline that it explains."""
    parts = [
        Part("", _paragraphs("answer", report.summary)),
        Part("", _paragraphs("prose", report.problem)),
        *(
            _table(replace(table, caption="", frame=table.frame if table.brief is None else table.brief))
            for table in report.tables
            if table.on_terminal
        ),
        Part("", _paragraphs("notes", report.notes)),
    ]
    return _defined(report, parts, {}, brief=True)


def in_notebook(report: Document) -> list[Part]:
    """The opening of the page, and its first table."""
    parts = [
        Part("", _paragraphs("prose", report.problem)),
        Part("", _paragraphs("answer", report.summary)),
        *[_table(table) for table in report.tables if table.on_terminal][:1],
    ]
    return _defined(report, parts, {}, brief=True)


def _paragraphs(form: Literal["answer", "prose", "notes"], paragraphs: Sequence[str]) -> list[Block]:
    return [Block(form, paragraphs)] if paragraphs else []


def _table(table: Table) -> Part:
    return Part(table.title, [Block("table", table)], folded=not (table.on_terminal or table.prominent))


def _section(section: Section) -> Part:
    blocks = [Block("prose", [part]) if isinstance(part, str) else Block("formulas", part) for part in section.parts]
    return Part(section.title, blocks, folded=not section.prominent)


def _defined(report: Document, parts: list[Part], labels: Mapping[str, Sequence[str]], brief: bool) -> list[Part]:
    parts = [part for part in parts if part.blocks] or [Part("", [Block("prose", [])])]
    texts = [[[part.title, *_texts(block.content, labels)] for block in part.blocks] for part in parts]
    texts[0][0].insert(0, report.headline)
    definer = Definer(report, (text for part in texts for block in part for text in block), brief)
    return [
        replace(part, blocks=[replace(b, definitions=definer.new_in(t)) for b, t in zip(part.blocks, own, strict=True)])
        for part, own in zip(parts, texts, strict=True)
    ]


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
