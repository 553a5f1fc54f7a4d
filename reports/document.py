"""What a result looks like, whichever medium shows it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    import matplotlib.figure
    import pandas as pd

# A job that only fills a record must not wait for either library to load.
Frame: TypeAlias = "pd.DataFrame"
Figure: TypeAlias = "matplotlib.figure.Figure"


def data_frame(data: Any, columns: Any = None, dtype: Any = None) -> Frame:
    """A pandas DataFrame."""
    import pandas as pd

    return pd.DataFrame(data, columns=columns, dtype=dtype)


def frame_of(rows: Iterable[object], columns: Mapping[str, str]) -> Frame:
    """One column for each field in `columns`, under the heading given there. A row without the field has a gap."""
    return data_frame([{name: getattr(row, key, None) for key, name in columns.items()} for row in rows])


class Verbatim(str):
    """A sentence full of users' names, in which nothing is a symbol."""


@dataclass(frozen=True, eq=False)
class Table:
    """`name` is its file's stem. Cells hold numbers and plain text, and are formatted when shown."""

    name: str
    title: str
    frame: Frame
    on_terminal: bool = True
    """Whether it is part of the answer, which the terminal shows without --verbose."""
    caption: str = ""
    """How to read it. The terminal leaves it out."""
    names: tuple[str, ...] = ()
    """The columns that hold users' text, or are headed by it, in which nothing is a symbol."""
    prominent: bool = False
    """Whether pages show it among the main tables although the terminal does not."""
    ratios: tuple[str, ...] = ()
    """The columns in which, unlike in a rate, the digits that tell a number from 1 do not matter."""
    brief: "Frame | None" = None
    """What the answer shows in place of the whole frame."""
    floating: bool = False
    """Whether its LaTeX file is a whole `table` with the caption, ready for a paper."""
    full: "Frame | None" = None
    """The frame with the figures that a reader is spared."""

    @property
    def data(self) -> Frame:
        """What programs get, in Python and as CSV."""
        return self.frame if self.full is None else self.full


@dataclass(frozen=True)
class Plot:
    """`name` is its file's stem, and `draw` fills an empty figure."""

    name: str
    title: str
    draw: Callable[[Figure], None]
    caption: str = ""


@dataclass(frozen=True)
class Formulas:
    """Displayed lines, each a formula in plain text with a remark, which may be empty."""

    lines: tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Section:
    """Prose and formulas, which only pages show. One that is not `prominent` is folded away."""

    title: str
    parts: tuple[str | Formulas, ...]
    prominent: bool = True


@dataclass(frozen=True)
class Document:
    """The answer in one line, the sentences that explain it, the evidence, and the fine print."""

    headline: str
    summary: Sequence[str] = ()
    tables: Sequence[Table] = ()
    plots: Sequence[Plot] = ()
    notes: Sequence[str] = ()
    problem: Sequence[str] = ()
    """What was asked, in full."""
    answer: int | None = None
    """How many paragraphs of the summary are the answer. The rest are shown on request."""
    sections: Sequence[Section] = ()
    cautions: Sequence[str] = ()
    """The notes that every medium shows unasked, such as what was done to the user's data."""
    files: Sequence[Table] = ()
    """Tables that are too large for a page, and are written only as CSV."""
    symbols: Mapping[str, str] = field(default_factory=dict)
    """The meanings of symbols that the glossary cannot know, such as those of a user's theorem."""
    foreign: Sequence[str] = ()
    """Phrases in a user's own notation, to which the glossary does not apply wherever they stand."""
    values: Mapping[str, str] = field(default_factory=dict)
    """The value that a definition gives with its symbol, by the constant's name."""
    leading: int = 0
    """How many of the tables a page shows before the figure."""
    kind: str = ""
