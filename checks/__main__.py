"""The `dgd2` program."""

import re
from importlib import import_module

import click

from checks import __version__
from checks.cli import COMMANDS, HELP, Program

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
        commands = {name: self.get_command(ctx, name) for name in self.list_commands(ctx)}
        texts = {name: " ".join(str(command.help).split()) for name, command in commands.items() if command}
        with formatter.section("Commands"):
            formatter.write_dl([(name, re.split(r"(?<=[.?]) ", text)[0]) for name, text in texts.items()])


@click.group(cls=_Commands, context_settings=HELP, epilog=_EPILOG)
@click.version_option(__version__)
def main() -> None:
    """Check the convergence theory of decentralized regression against real runs."""


if __name__ == "__main__":
    main()
