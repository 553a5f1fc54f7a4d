"""What the tests of the screening paths that make their iterates outside the compiled loop share."""

import numpy as np
import pytest

from solvers import solve
from solvers.kernels import paths, screening, working
from solvers.run import iterates


@pytest.fixture
def accepted(monkeypatch):
    """The iterations that such a path made. Small runs are tuned too."""
    made, accept, advance = [], working.WorkingSet.accept, working.WorkingSet.advance
    monkeypatch.setattr(paths, "_WORTH_SECONDS", 0)
    monkeypatch.setattr(screening, "_REFIT_SECONDS", 0)
    monkeypatch.setattr(working.WorkingSet, "accept", lambda *given: made.append(given[0].done) or accept(*given))
    monkeypatch.setattr(working.WorkingSet, "advance", lambda *given: (advance(*given), made.pop())[0])
    return made


@pytest.fixture
def assert_measures(accepted):
    """That a run took such a path, and that its errors and moves are those of its iterates."""

    def compare(problem, method, step):
        trace = solve(problem, method, step=step, iterations=40)
        stacks = np.array([problem.theta0, *iterates(problem, method, step, 40)])
        assert accepted
        for found, apart in (trace.error, stacks - problem.theta_star), (trace.moves, np.diff(stacks, axis=0)):
            np.testing.assert_allclose(found, (apart**2).sum(axis=2).mean(axis=1), rtol=1e-12)

    return compare
