"""A result on the terminal."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from reports.document import Table
from reports.layout import Definition, on_terminal
from reports.markup import TONES, numeric_columns, one_line, rows
from reports.records.schema import Record, document

if TYPE_CHECKING:
    from rich.table import Table as Grid
    from rich.text import Text

_COLOURS = {"good": "green", "open": "yellow", "bad": "red"}


def show(record: Record, verbose: bool = False, saved: bool = False) -> None:
    """Print the headline and the answer or, if `verbose`, all the sentences and tables with their symbols."""
    from rich.console import Console
    from rich.text import Text

    laid_out = document(record)
    console = Console()
    if not console.is_terminal:
        console.width = 1000 if verbose else 120

    def say(paragraph: Text) -> None:
        # A terminal gets whole words on each row, and a pipe gets whole sentences on each line.
        console.print(paragraph, soft_wrap=not console.is_terminal)

    say(_styled(laid_out.headline, "bold"))
    for part in on_terminal(laid_out, verbose):
        for block in part.blocks:
            if block.form == "table":
                console.print(Text(f"\n{one_line(part.title)}", "bold"), _grid(block.content), sep="\n")
            elif block.form == "definitions":
                say(Text(f"\n{one_line(_explained(block.content))}", "dim"))
            else:
                say(Text("\n" + "\n".join(map(one_line, block.content))))
    if not verbose:
        report = "" if saved else ", and --out DIR writes the report"
        say(Text(f"--verbose shows every table and note{report}.", "dim"))


def _explained(definitions: Sequence[Definition]) -> str:
    def named(each: Definition) -> str:
        return each.term + (f" ({each.key})" if each.key else "") + (f" = {each.value}" if each.value else "")

    return "Symbols: " + " · ".join(f"{named(each)}: {each.meaning}" for each in definitions)


def _styled(plain: str, style: str = "") -> "Text":
    from rich.text import Text

    marked = Text(one_line(plain), style)
    for word, tone in TONES.items():
        marked.highlight_regex(rf"\b{word}\b", _COLOURS[tone])
    return marked


def _grid(table: Table) -> "Grid":
    from rich import box
    from rich.table import Column, Table as Grid
    from rich.text import Text

    header, *body = rows(table)
    columns = (
        Column(Text(one_line(name)), justify="right" if numeric else "left", overflow="fold")
        for name, numeric in zip(header, numeric_columns(table), strict=True)
    )
    shown = Grid(*columns, box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0))
    for row in body:
        shown.add_row(*map(_styled, row))
    return shown
