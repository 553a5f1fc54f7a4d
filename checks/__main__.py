"""The `dgd2` program. Every module of this package that defines `main` is one of its commands."""

from importlib import import_module
from pkgutil import iter_modules

import click

import checks


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in iter_modules(checks.__path__) if self.get_command(ctx, module.name)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        modules = {module.name for module in iter_modules(checks.__path__) if not module.ispkg}
        if cmd_name not in modules - {"__main__"}:
            return None
        return getattr(import_module(f"checks.{cmd_name}"), "main", None)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="dgd2")
def main() -> None:
    """Check the convergence theory of decentralized regression against real runs."""


if __name__ == "__main__":
    main()
