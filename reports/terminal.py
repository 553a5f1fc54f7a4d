"""A result on the terminal."""

from reports.document import document
from reports.markup import rows
from reports.stored import Record

_COLOURS = {
    r"\b(verified|certified)\b": "green",
    r"\b(consistent|undecided|estimated|assumed|not-applicable)\b": "yellow",
    r"\b(violated|refuted|oscillating)\b": "red",
}


def show(record: Record) -> None:
    """Print the headline, the summary, the tables and the notes."""
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    def styled(plain: str, style: str = "") -> Text:
        marked = Text(plain, style)
        for pattern, colour in _COLOURS.items():
            marked.highlight_regex(pattern, colour)
        return marked

    laid_out = document(record)
    console = Console()
    if not console.is_terminal:
        console.width = 120
    console.print(styled(laid_out.headline, "bold"), soft_wrap=True)
    for sentence in laid_out.summary:
        console.print(Text(sentence), soft_wrap=True)
    for table in laid_out.tables:
        if table.on_terminal:
            header, *body = rows(table)
            columns = (
                Column(Text(name), justify="right" if dtype.kind in "iuf" else "left", overflow="fold")
                for name, dtype in zip(header, table.frame.dtypes, strict=True)
            )
            shown = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0))
            for row in body:
                shown.add_row(*map(styled, row))
            console.print(Text(f"\n{table.title}", "bold"), shown, sep="\n")
    if laid_out.notes:
        console.print(Text("\n" + "\n".join(laid_out.notes)), soft_wrap=True)
