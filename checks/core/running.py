"""Hands a lemma the points that it speaks of."""

import math
from dataclasses import replace
from itertools import islice

import numpy as np

from bounds.lemmas import Case, Instance, Lemma
from solvers.methods import Method, Operators, as_method


def run(instance: Instance, method: str | Method, iterations: int) -> Instance:
    """The instance with the iterates of `method` from its first point."""
    start = instance.points[0]
    operators = Operators(
        (instance.deviation + 1 / len(start)).__matmul__,
        lambda theta: instance.hessian(theta - instance.theta_star) + instance.gradients,
        instance.ball.project_rows,
    )
    following = islice(as_method(method).iterates(operators, start, instance["step"]), iterations)
    return replace(instance, points=np.array([start, *following]))


def instance_for(lemma: Lemma, case: Case) -> Instance:
    """A run of the lemma's method or, if it names none, the case's two points. An unproved symbol is NaN."""
    own = lemma.measure(case.problem) if lemma.measure else {}
    instance = case.instance(both_points=lemma.method is None)
    instance = instance.knowing({name: c.high if c.proved else math.nan for name, c in own.items()})
    instance = replace(instance, problem=case.problem) if lemma.measure else instance
    instance = instance.knowing(lemma.derive(instance)) if lemma.derive else instance
    return instance if lemma.method is None else run(instance, lemma.method, case.iterations)
