"""Prove a rate for a method that the package has never seen.

Problem: least squares with pooled curvature in [0.1, 1] and local curvature in [0, 2], under any convex constraint, on
any symmetric network whose eigenvalues off the mean lie in [−0.2, 0.3].
Algorithm: exact diffusion whose correction is a third of the disagreement, in place of a half.
Guarantee: a squared distance between two runs shrinks by the printed rate in each iteration.
Source: docs/theory/worst-case.md.

This file is also a plug-in: dgd2 prove --plugin examples/prove_rate.py --method damped
"""

import checks
from solvers import Method


def advance(ops, step, theta, s):
    v = theta - step * ops.gradient(theta) - s
    c = (v - ops.mix(v)) / 3
    return ops.project(v - c), s + c


METHODS = {"damped": Method.from_map("Damped diffusion", advance)}

if __name__ == "__main__":
    result = checks.prove_rate(METHODS["damped"], step=0.5, pooled=(0.1, 1), local=(0, 2), spectrum=(-0.2, 0.3))
    print(f"{result.verdict}: the worst q² lies between {result.lower:.4f} and {result.rate:.4f}")
    assert checks.verify_result(result, method=METHODS["damped"]).holds
