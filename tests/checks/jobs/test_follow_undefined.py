"""A side that is NaN is evidence neither for a step nor against it."""

import gc
import tracemalloc

import numpy as np
import pytest
import sympy

import checks
from bounds import Lemma
from bounds.lemmas import quantities
from reports import document


def followed(left, right, **options):
    problem = checks.load_problem(dim=4, agents=2, samples=30)
    result = checks.follow_proof(problem, extra=[Lemma("mine", "Mine", left, right)], iterations=6, **options)
    return result, result.steps[-1]


@pytest.mark.parametrize(
    ("left", "right", "reason"),
    [
        (lambda s: np.nan, 1, "its left side is NaN at iteration 1"),
        (0, sympy.sqrt(3 - quantities.t), "its right side is NaN at iteration 4"),
    ],
)
def test_a_nan_side_is_undefined_with_its_reason(monkeypatch, left, right, reason):
    monkeypatch.setattr("checks.jobs.lemmas._BLOCK", 16)
    result, step = followed(left, right)
    assert (step["verdict"], step["holds"], step["undefined"]) == ("undefined", None, reason)
    assert (result.violated, result.failed) == ([], False)
    assert f"mine is undefined: {reason}." in document(result.record).summary
    assert followed(left, right, require="mine")[0].failed


def test_a_later_nan_hides_no_violation():
    result, step = followed(2, sympy.sqrt(3 - quantities.t))
    assert (step["verdict"], step["iteration"], result.violated) == ("violated", 3, ["mine"])


def test_the_blocks_of_a_long_run_are_freed_without_the_collector(monkeypatch):
    """The commands all but turn the collector off."""
    monkeypatch.setattr("checks.jobs.lemmas._BLOCK", 20_000)
    problem, held = checks.load_problem(dim=500, agents=2, samples=5), []

    def note(stage, done, total):
        if total and stage.startswith("Following"):
            tracemalloc.start()
            held.append(tracemalloc.get_traced_memory()[0])

    gc.disable()
    try:
        checks.follow_proof(problem, step=1e-3, iterations=100, certificate_dim=0, progress=note)
    finally:
        tracemalloc.stop()
        gc.enable()
    assert len(held) == 5
    assert held[-1] < 1.2 * held[1]
