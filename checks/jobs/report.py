"""A stored result, opened to be rendered again."""

from dataclasses import replace

import click

from checks.core.progress import Progress
from checks.core.result import Result
from checks.inputs.problem_settings import CheckSettings
from checks.jobs.check.run import run_check
from checks.report import ReportSettings


def run_command(settings: ReportSettings, progress: Progress) -> Result:
    """The stored result, or else the example of `theorem2`."""
    if settings.result is None:
        return run_check("theorem2", CheckSettings.gather({}), progress)
    stored = Result.load(settings.result)
    if not (settings.out or settings.json_file):
        click.echo("Add --out DIR for the HTML page, Markdown, CSV, LaTeX and figures.", err=True)
    # Otherwise the result of a Python call would be credited to the command that merely renders it.
    return replace(stored, record=stored.record | {"command": stored.record.get("command", "a Python call")})
