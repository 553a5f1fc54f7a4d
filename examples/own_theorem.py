"""A theorem of your own: projected gradient closes the objective gap at the rate 1/t, even on wide data.

Problem    Least squares over an ℓ1 ball, with more features than rows, so that nothing is strongly convex.
Method     Projected gradient on all rows together.
Guarantee  With a step α of at most 1/λ_max(Ĥ), the loss at iteration t is within ‖θ⁰ − θ̂‖²/(2αt) of its least
           value. From a feasible start that is at most 2·radius²/(αt).

This file is a plug-in, and also a script that asks three questions of it:

    dgd2 theorem2 --plugin examples/own_theorem.py --bound sublinear --dim 200 --samples 10
    dgd2 falsify sublinear --plugin examples/own_theorem.py --drop each --trials 300
    dgd2 falsify sublinear --plugin examples/own_theorem.py --tightness --trials 300
"""

import numpy as np
import sympy

import checks
from bounds import Condition, Theorem
from bounds.symbols import alpha, radius, reference_norm, start_norm, t

smoothness = sympy.Symbol("smoothness")


def largest_eigenvalue(problem):
    """The largest eigenvalue of the pooled Hessian."""
    return np.linalg.norm(problem.X, 2) ** 2 / problem.rows


SUBLINEAR = Theorem(
    name="sublinear",
    title="Sublinear gap",
    method="pgd",
    premises=(
        Condition("step", "α ≤ 1/λ_max(Ĥ)", alpha, 1 / smoothness, meaning="the step is short enough"),
        Condition("start", "R(θ⁰) ≤ radius", start_norm, radius, meaning="the start is feasible"),
        # The proof never uses this one, and the search will find no need for it.
        Condition("truth", "R(θ*) ≤ radius", reference_norm, radius, meaning="the true parameter is feasible"),
    ),
    measure="gap",
    envelope=2 * radius**2 / (alpha * t),
    symbols={smoothness: largest_eigenvalue},
)
BOUNDS = {"sublinear": SUBLINEAR}

if __name__ == "__main__":
    wide = checks.load_problem(dim=200, samples=10)
    print("On 50 rows of 200 features:", checks.check(wide, SUBLINEAR, iterations=500).verdict)
    for row in checks.find_counterexample(SUBLINEAR, drop="each", trials=300).without_each:
        print(f"The premise {row['premise']}:", "needed" if row["needed"] else "no counterexample without it")
    closest = checks.find_counterexample(SUBLINEAR, tightness=True, trials=300)
    print(f"The closest run comes to {closest.tightness:.2f} of the bound")
