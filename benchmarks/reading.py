"""How long a large CSV file takes to become a problem, beside `pandas.read_csv` alone."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.measure import against, duration, print_table, seconds
from checks import load_problem
from checks.inputs.problem_settings import DataSettings
from checks.inputs.rows import read_rows


@click.command()
@click.option("--rows", default=10**6, help="Of 20 columns each.")
@click.option("--digits", default=6, help="Decimals of each number.")
def main(rows: int, digits: int) -> None:
    """Print the CPU times and their ratios, whose target is at most 3."""
    values = np.random.default_rng(0).standard_normal((rows, 20))
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        path = Path(folder, "table.csv")
        np.savetxt(path, values, f"%.{digits}f", ",", header=",".join(["y", *"abcdefghijklmnopqrs"]), comments="")
        plain = seconds(partial(pd.read_csv, path))
        works: dict[str, Callable[[], object]] = {
            "The typed table, with the file's hash": partial(read_rows, DataSettings(data=path, response="y")),
            "The whole problem, with its centralized solution": partial(load_problem, data=path, response="y"),
        }
        times = {"pandas.read_csv": plain} | {name: seconds(work) for name, work in works.items()}
    ratios = ((name, duration(time), against(time / plain, 3, most=True)) for name, time in times.items())
    print_table(("Reading", "Time", "Ratio"), ratios)


if __name__ == "__main__":
    main()
