"""Turns a settings class and a function into a command, with the exit statuses that all commands share."""

import sys
import types
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar, Union, get_args, get_origin

import click
from pydantic.fields import FieldInfo

from checks.inputs.settings import OutputSettings

if TYPE_CHECKING:
    from checks.result import Result

S = TypeVar("S", bound=OutputSettings)


class BadInput(click.ClickException):
    """One message on standard error, and exit status 2."""

    exit_code = 2


def command(
    name: str, model: type[S], argument: str | None = None
) -> Callable[[Callable[[S], "Result"]], click.Command]:
    """Make a command with one option per field of `model`, and a TOML file as its optional first argument.

    `argument` names a field that is given by position instead, ahead of the file. The command shows
    the function's result, and exits with 1 if that result has `failed`.
    """

    def decorate(run: Callable[[S], "Result"]) -> click.Command:
        def invoke(settings_file: Path | None, **options: Any) -> None:
            from reports import OutputError
            from solvers import InputError

            context = click.get_current_context()
            typed = click.core.ParameterSource.COMMANDLINE
            given = {key: value for key, value in options.items() if context.get_parameter_source(key) is typed}
            try:
                settings = model.gather(given, settings_file)
                result = _run_and_deliver(run, settings)
            except (InputError, OutputError) as error:
                raise BadInput(str(error)) from error
            except KeyboardInterrupt:
                click.echo("Interrupted.", err=True)
                context.exit(130)
            context.exit(int(result.failed))

        parameters: list[click.Parameter] = [click.Argument([argument], required=False)] if argument else []
        parameters.append(click.Argument(["settings_file"], required=False, type=Path, metavar="[SETTINGS.toml]"))
        parameters += [_option(key, field) for key, field in model.model_fields.items() if key != argument]
        shown = {"help_option_names": ["-h", "--help"], "max_content_width": 110}
        return click.Command(name, shown, invoke, parameters, run.__doc__)

    return decorate


def _run_and_deliver(run: Callable[[S], "Result"], settings: S) -> "Result":
    """Refuse an unusable destination before the work, not after it."""
    import reports

    to_stdout = str(settings.json_file) == "-"
    json_file = None if to_stdout else settings.json_file
    reports.require_writable(json_file, settings.out)
    result = run(settings).made_by(settings)
    if to_stdout:
        sys.stdout.write(result.to_json())
    else:
        reports.show(result.record)
    if json_file:
        reports.write_json(result.record, json_file)
    if settings.out:
        result.save(settings.out)
        click.echo(f"Report written to {settings.out}", err=True)
    return result


def _option(key: str, field: FieldInfo) -> click.Option:
    """Values stay text here: the settings class converts and checks them, as it does those of a file."""
    flag = (field.alias or key).replace("_", "-")
    kind = field.annotation
    if get_origin(kind) in (Union, types.UnionType):
        kind = get_args(kind)[0]
    text = field.description or ""
    if kind is bool:
        return click.Option([f"--{flag}/--no-{flag}", key], default=field.default, help=text)
    repeated = get_origin(kind) in (list, tuple)
    if not (field.is_required() or repeated or field.default is None):
        text += f"  [default: {field.default}]"
    names: dict[Any, str] = {int: "INTEGER", float: "NUMBER", Path: "PATH"}
    metavar = "|".join(map(str, get_args(kind))) if get_origin(kind) is Literal else names.get(kind, "TEXT")
    return click.Option([f"--{flag}", key], multiple=repeated, metavar=metavar, help=text)
