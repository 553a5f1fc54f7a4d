"""Check the bounds on a study with a file for each site, and read the coefficients in the files' own units.

The files have what real ones have: a column of text, and -9 where the body mass index was not measured.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import checks

rng = np.random.default_rng(0)
with tempfile.TemporaryDirectory() as folder:
    for site, rows in {"Bern": 140, "Lund": 90, "Oslo": 120}.items():
        table = pd.DataFrame({"age": rng.integers(30, 80, rows), "bmi": rng.normal(26, 4, rows).round(1)})
        table["arm"] = rng.choice(["control", "treated"], rows)
        table["pressure"] = 95 + 0.4 * table.age + 0.8 * table.bmi - 9 * (table.arm == "treated")
        table["pressure"] += rng.normal(0, 6, rows)
        table.loc[:2, "bmi"] = -9
        table.to_csv(Path(folder, f"{site}.csv"), index=False)

    problem = checks.load_problem(
        data=folder, response="pressure", categorical="arm", missing="-9", drop_incomplete=True, penalty=0.5
    )

result = checks.check(problem, rounds="auto")
print(*problem.notes, sep="\n")
print(result.tables()["site-features"])
print(result.tables()["coefficients"])
print({name: bound["verdict"] for name, bound in result.bounds.items()})
assert result.bounds["limit"]["verdict"] == "verified"
