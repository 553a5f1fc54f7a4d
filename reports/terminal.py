"""A result on the terminal."""

from reports.document import document
from reports.markup import numeric_columns, one_line, rows
from reports.stored import Record

_COLOURS = {
    r"\b(verified|certified)\b": "green",
    r"\b(consistent|undecided|estimated|assumed|not-applicable)\b": "yellow",
    r"\b(violated|refuted|oscillating|failed)\b": "red",
}


def show(record: Record) -> None:
    """Print the headline, the summary, the tables and the notes."""
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    def styled(plain: str, style: str = "") -> Text:
        marked = Text(one_line(plain), style)
        for pattern, colour in _COLOURS.items():
            marked.highlight_regex(pattern, colour)
        return marked

    laid_out = document(record)
    console = Console()
    if not console.is_terminal:
        console.width = 120
    console.print(styled(laid_out.headline, "bold"), soft_wrap=True)
    for sentence in laid_out.summary:
        console.print(Text(one_line(sentence)), soft_wrap=True)
    for table in laid_out.tables:
        if table.on_terminal:
            header, *body = rows(table)
            columns = (
                Column(Text(one_line(name)), justify="right" if numeric else "left", overflow="fold")
                for name, numeric in zip(header, numeric_columns(table), strict=True)
            )
            shown = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0))
            for row in body:
                shown.add_row(*map(styled, row))
            console.print(Text(f"\n{one_line(table.title)}", "bold"), shown, sep="\n")
    if laid_out.notes:
        console.print(Text("\n" + "\n".join(map(one_line, laid_out.notes))), soft_wrap=True)
