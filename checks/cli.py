"""Turns a settings class and a job into a command, with the exit statuses that all commands share."""

import atexit
import gc
import io
import sys
import types
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, Union, get_args, get_origin

import click
from pydantic.fields import FieldInfo

from checks.core.exits import guarded
from checks.inputs.problem_settings import EntriesSettings, ModelSettings, NetworkSettings, ProblemSettings
from checks.inputs.settings import CommandSettings, OutputSettings, RunSettings, Settings
from solvers import InputError

QUESTIONS: dict[str, dict[str, str]] = {
    "To check a theorem against a run": {
        "theorem2": "checks.jobs.check.run",
        "theorem3": "checks.jobs.check.run",
        "lemmas": "checks.jobs.lemmas",
        "falsify": "checks.jobs.falsify.run",
    },
    "To prove a rate for a method": {"prove": "checks.jobs.prove"},
    "To choose a method and its settings": {
        "plan": "checks.jobs.plan.run",
        "compare": "checks.jobs.compare",
        "sweep": "checks.jobs.sweep.run",
        "agents": "checks.jobs.agents",
    },
    "To fit a model across sites": {
        "fit": "checks.jobs.fit.run",
        "predict": "checks.jobs.fit.predict",
    },
    "To see what the paper claims": {
        "corollaries": "checks.jobs.corollaries",
        "concentration": "checks.jobs.concentration",
        "errata": "checks.jobs.errata",
        "reproduce": "checks.jobs.reproduce",
    },
    "To check or show a stored result": {
        "verify": "checks.jobs.verify.run",
        "report": "checks.jobs.report",
    },
}
"""The commands by what a user wants, each with the module whose `run_command` does its work. It loads only to run."""

COMMANDS = {name: job for jobs in QUESTIONS.values() for name, job in jobs.items()}

HELP = {"help_option_names": ["-h", "--help"], "max_content_width": 120}

# An option stands under the first of these that has it. The rest are the command's own.
_SECTIONS: dict[str, type[Settings]] = {
    "Synthetic problem": ModelSettings,
    "Data file": EntriesSettings,
    "Network": NetworkSettings,
    "Instance, constraint and seed": ProblemSettings,
    "Run": RunSettings,
    "Output": OutputSettings,
}
_ACCUMULATED = ("features", "ignore", "categorical", "positive", "unpenalized")
_EPILOG = (
    "SETTINGS.toml takes the options' names as keys, and options override it. "
    "Exit status: 0 done, 1 a bound was violated or a requirement not met, 2 bad input or any other error."
)


class Program(click.Command):
    """What every entry point does around its work."""

    def main(self, *args: Any, **kwargs: Any) -> Any:
        # A pipe on Windows, or an ASCII locale, has no θ or ρ.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        # The libraries load very many lasting objects. Searching them for cycles, again and again and once more
        # at exit, would take a third of a small job. No large array waits for that search: they are in no cycle.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
        with guarded():  # Showing a usage error can fail too.
            return super().main(*args, **kwargs)

    # click's own main would answer a closed pipe or Ctrl-C in either of these with status 1.
    def make_context(self, *args: Any, **kwargs: Any) -> click.Context:
        with guarded():
            return super().make_context(*args, **kwargs)

    def invoke(self, ctx: click.Context) -> Any:
        with guarded():
            return super().invoke(ctx)


class _Command(Program):
    """Its help lists the options by topic."""

    def __init__(self, name: str, model: type[Settings], **parts: Any) -> None:
        super().__init__(name, HELP, epilog=_EPILOG, **parts)
        self.sections = {
            title: part for title, part in _SECTIONS.items() if any(issubclass(each, part) for each in _parts(model))
        }

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        listed: dict[str, list[tuple[str, str]]] = {title: [] for title in ("Options", *self.sections)}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (entry := parameter.get_help_record(ctx)):
                homes = (title for title, part in self.sections.items() if parameter.name in part.model_fields)
                listed[next(homes, "Options")].append(entry)
        for title, entries in listed.items():
            with formatter.section(title):
                formatter.write_dl(entries, col_max=28)


def command(
    name: str,
    model: type[CommandSettings],
    question: str,
    argument: str | None = None,
    around: Callable[[Callable[[], Any], Callable[[Any], bool]], bool | None] = lambda read, work: work(read()),
) -> click.Command:
    """The command `name`, with one option per field of `model` and a TOML file as its argument.

    `argument` names a field that is given by position instead, ahead of the file. The command shows
    its job's result, and exits with 1 if that result has `failed`. `around` is handed two calls: one that
    reads the settings, and one that does the rest with them.
    """

    def invoke(settings_file: Path | None, **options: Any) -> None:
        context = click.get_current_context()
        typed = click.core.ParameterSource.COMMANDLINE
        given = {key: value for key, value in options.items() if context.get_parameter_source(key) is typed}
        given |= {key: ",".join(given[key]) for key in _ACCUMULATED if key in given}
        if argument and not settings_file and given.get(argument, "").lower().endswith(".toml"):
            settings_file = Path(given.pop(argument))
        # This loads NumPy, which --help must not wait for.
        from checks.delivery import run_and_deliver

        # Under `python -m`, `model` is a second copy, in __main__. The job and its workers know the module's own.
        own = getattr(import_module(f"checks.{name}"), model.__name__)
        failed = around(
            lambda: own.gather(given, settings_file), lambda read: run_and_deliver(name, COMMANDS[name], read, argument)
        )
        context.exit(1 if failed else 0)

    parameters: list[click.Parameter] = [click.Argument([argument], required=False)] if argument else []
    parameters.append(click.Argument(["settings_file"], required=False, type=Path, metavar="[SETTINGS.toml]"))
    fields = {key: field for part in _parts(model) for key, field in part.model_fields.items() if not field.exclude}
    parameters += [_option(key, field) for key, field in fields.items() if key != argument]
    return _Command(name, model, callback=invoke, params=parameters, help=question)


def _parts(model: type[Settings]) -> list[type[Settings]]:
    """The settings that `model` holds in an excluded field, whose options stand beside its own, and then itself."""
    held: list[Any] = [field.annotation for field in model.model_fields.values() if field.exclude]
    return [*held, model]


def _option(key: str, field: FieldInfo) -> click.Option:
    """Values stay text here: the settings class converts and checks them, as it does those of a file."""
    flag = (field.alias or key).replace("_", "-")
    kinds = get_args(field.annotation) if get_origin(field.annotation) in (Union, types.UnionType) else ()
    kind, *_ = kinds = kinds or (field.annotation,)
    text = field.description or ""
    if kind is bool:
        on = "  [default: on]" if field.default else ""
        return click.Option([f"--{flag}/--no-{flag}", key], default=field.default, help=text + on)
    repeated = any(get_origin(each) in (list, tuple) for each in kinds) or key in _ACCUMULATED
    if not (field.is_required() or repeated or field.default is None):
        text += f"  [default: {field.default}]"
    names: dict[Any, str] = {int: "INTEGER", float: "NUMBER", Path: "PATH", list[Path]: "PATH"}
    metavar = "|".join(map(str, get_args(kind))) if get_origin(kind) is Literal else names.get(kind, "TEXT")
    return click.Option(
        [f"--{flag}", key], multiple=True, callback=None if repeated else _one, metavar=metavar, help=text
    )


def _one(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> str | None:
    """click would keep the last value in silence."""
    first, *others = dict.fromkeys(values or [None])
    if others:
        raise InputError(f"{option.opts[0]} takes one value, but was given both {first!r} and {others[0]!r}")
    return first
