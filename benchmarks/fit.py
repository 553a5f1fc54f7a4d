"""The time of a cross-validated fit to the four heart hospitals, and to ten times their rows."""

from functools import partial
from pathlib import Path

import click
import pandas as pd

from benchmarks.measure import against, duration, print_table, seconds
from checks import fit_model
from checks.options import FitOptions


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(folder: Path) -> None:
    """FOLDER holds the four processed files of UCI's Heart Disease. The larger sites are drawn from their rows."""
    files = {file.stem: pd.read_csv(file, header=None, na_values="?") for file in sorted(folder.iterdir())}
    sites = {name: frame[[*range(10), 13]].dropna().add_prefix("c") for name, frame in files.items()}
    larger = {name: frame.sample(frac=10, replace=True, random_state=0) for name, frame in sites.items()}

    def row(own: bool) -> list[str]:
        given = FitOptions(response="c13", family="binomial", positive="1,2,3,4", site_intercepts=own)
        once, tenfold = (seconds(partial(fit_model, **given | {"data": data}), 2) for data in (sites, larger))
        return ["For each site" if own else "One", duration(once), against(tenfold / once, 12, most=True)]

    print_table(("Intercepts", "Time", "Ten times the rows"), map(row, (False, True)))


if __name__ == "__main__":
    main()
