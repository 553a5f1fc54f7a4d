"""Runs a command's job, and hands its result to the terminal and to files."""

import csv
import os
import shlex
import sys
from contextlib import nullcontext, redirect_stdout
from dataclasses import replace
from importlib import import_module
from itertools import chain
from pathlib import Path

import click

import reports
from checks.core.exits import CtrlC, watching
from checks.core.progress import progress_bar
from checks.core.result import Result
from checks.inputs.plugins import Plugin, blaming
from checks.inputs.settings import CommandSettings
from reports.folder import locked, write_files
from reports.pages import TABLES, report_files
from solvers import InputError


def run_and_deliver(name: str, job: str, settings: CommandSettings, argument: str | None) -> bool:
    """Whether the result has `failed`. An unusable destination is refused before the work, not after it."""
    to_stdout = str(settings.json_file) == "-"
    json_file = None if to_stdout else settings.json_file
    try:
        with watching() as ctrl_c:
            reports.require_writable(json_file, settings.out)
            _require_apart(settings)
            result = _run(name, job, settings, argument, ctrl_c)
            ctrl_c.check()
            try:
                _print(result, to_stdout, settings)
            except Exception:  # A closed pipe, as after `| head`, must not cost the files.
                _store(result, json_file, settings.out, ctrl_c)
                raise
            _store(result, json_file, settings.out, ctrl_c)
    except reports.OutputError as error:
        raise InputError(str(error)) from error
    if settings.out:
        click.echo(f"Report written to {settings.out}", err=True)
    return result.failed


def _require_apart(settings: CommandSettings) -> None:
    """A report has tables, which would be read as sites from then on."""
    given = settings.given_options()
    data = given.get("data") or []
    varied = (values for name, _, values in (each.partition("=") for each in given.get("vary", [])) if name == "data")
    for path in [*([data] if isinstance(data, str) else data), *chain(*csv.reader(varied))]:
        for folder in (settings.out, settings.out / TABLES) if settings.out else ():
            if folder.is_dir() and os.path.isdir(path) and folder.samefile(path):
                raise InputError(f"--out would write to {folder}, the folder of the data; choose another one")


def _print(result: Result, as_json: bool, settings: CommandSettings) -> None:
    try:
        if as_json:
            click.echo(result.to_json(), nl=False)
        else:
            reports.show(result.record, settings.verbose, saved=bool(settings.out))
    except (BrokenPipeError, SystemExit) as error:  # rich answers a closed pipe with SystemExit(1).
        raise BrokenPipeError from error
    except OSError as error:
        raise InputError(f"cannot write to standard output: {error.strerror}") from error


def _store(result: Result, json_file: Path | None, out: Path | None, ctrl_c: CtrlC) -> None:
    """The report is drawn, which takes long, before anything is replaced."""
    try:
        files = report_files(result.record) if out else {}
    except Exception:  # A fault in a figure must not cost the JSON.
        _store(result, json_file, None, ctrl_c)
        raise
    with locked(out) if out else nullcontext():
        ctrl_c.finish()
        if json_file:
            reports.write_json(result.record, json_file)
        if out:
            write_files(files, out)


def _run(name: str, job: str, settings: CommandSettings, argument: str | None, ctrl_c: CtrlC) -> Result:
    def progress(stage: str, done: int, total: int | None) -> None:
        ctrl_c.check()
        draw(stage, done, total)

    plugins = [Plugin.read(path) for path in settings.plugin]
    # What a plug-in prints must not end up in the JSON.
    with blaming(plugins), redirect_stdout(sys.stderr), progress_bar() as draw:
        result: Result = import_module(job).run_command(settings, progress)
    if "command" in result.record:  # A stored result that is only rendered keeps the command that made it.
        return result
    stated = {"command": shlex.join(["dgd2", name, *settings.options(argument)]), "options": settings.given_options()}
    return replace(result, record=result.record | stated).made_with(plugins)
