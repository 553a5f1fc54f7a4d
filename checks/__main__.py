"""The `dgd2` program."""

import re
from importlib import import_module

import click

from checks import __version__
from checks.cli import COMMANDS, HELP, QUESTIONS, Program

_EPILOG = """\b
Start with:
  dgd2 theorem2                     a built-in example
  dgd2 theorem2 --data my.csv --response y --out results
  dgd2 theorem2 --help              every option
"""


class _Commands(Program, click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"checks.{cmd_name}").main if cmd_name in self.list_commands(ctx) else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Each command's first sentence, whole: click would cut it at the line's end."""
        for question, jobs in QUESTIONS.items():
            texts = {name: " ".join(import_module(f"checks.{name}").main.help.split()) for name in jobs}
            with formatter.section(question):
                formatter.write_dl([(f"{name:13}", re.split(r"(?<=[.?]) ", text)[0]) for name, text in texts.items()])


@click.group(cls=_Commands, context_settings=HELP, epilog=_EPILOG)
@click.version_option(__version__)
def main() -> None:
    """Check the convergence theory of decentralized regression against real runs."""


if __name__ == "__main__":
    main()
