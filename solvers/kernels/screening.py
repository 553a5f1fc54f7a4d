"""Exact screening: which columns provably stay zero, so that an iteration need not read them.

Where Θ is zero in column j, the value to be projected is uᵢⱼ = s Σₗ Aᵢₗ xₗⱼᵀrₗ, with rₗ agent l's residual, s and A
as in `Sparsity`. Write r = c·r⁰ + e, with r⁰ the residual of the last full pass. Cauchy–Schwarz on e gives

    |uᵢⱼ| ≤ |s|(|c|·reachⱼ + drift·‖xⱼ‖),  reachⱼ = maxᵢ |Σₗ Aᵢₗ xₗⱼᵀr⁰ₗ|,  drift² = maxᵢ Σₗ Aᵢₗ²‖eₗ‖²,

whatever the signs in A. On a ball, more columns only raise a row's threshold. So a column whose bound is below the
least threshold of the working columns stays zero, and leaves every threshold as it is. A penalty treats each entry
alone, so there the bound need only be below the column's own threshold, αλ times its weight.

Where A changes, reachⱼ is taken over fixed rows of which each row of A is a convex combination. With coefficients
C (m, N), uᵢⱼ = s·Cᵢxⱼ, so there reachⱼ = |xⱼᵀr⁰|/m and drift = maxᵢ ‖Cᵢ − c·r⁰/m‖.

Costs are counted in columns: a full pass and an iteration on every column each cost d. They decide only how much is
read, never what an iterate is.
"""

import math
from collections.abc import Iterator

import numpy as np

from solvers.kernels import compiled, drawn, local
from solvers.kernels.batch import Batch
from solvers.kernels.compiler import share
from solvers.kernels.working import EVERYTHING, Demand, Design, Screen, WorkingSet
from solvers.methods import Method
from solvers.problem import Array, Indices, Problem
from solvers.problem.arrays import GATHER

_REFIT_SECONDS = 1e-4
"""What Python spends on a change of columns."""

_COPY_ENTRIES = 2**21
"""The working columns may take a sixteenth of X, or up to half of it within this size."""

_BLOCK_ENTRIES = 2**16
"""The agents' sums over one block of columns stay in the second-level cache."""

_SAMPLE = 2**14


class Survey:
    """What the last full pass found out about every column of X, in units of the column's weight in the penalty."""

    def __init__(self, design: Design, scale: float, weights: Array) -> None:
        self._design, self._scale, self._weights = design, scale, weights
        self._anchor = np.zeros(len(design.y))
        self._reach = self._norms = np.empty(0)

    def renew(self, residual: Array, A: Array) -> None:
        """Read X once, for the reach over the rows of A. The first pass also takes the norms of the columns."""
        X, offsets = self._design.X, self._design.offsets
        self._anchor, dim = residual.copy(), X.shape[1]
        norms = np.empty(0)
        if not len(self._norms):
            self._reach = np.empty(dim)
            self._norms = norms = np.empty(dim)
        width = min(max(_BLOCK_ENTRIES // len(offsets), 256), 8192)

        def read(start: int) -> None:
            block = slice(start, start + width)
            compiled.survey(X, offsets, self._anchor, A, start, self._reach[block], norms[block])

        share(read, range(0, dim, width), X.size)
        if len(self._weights):
            # A weight of 0 gives infinity or NaN, and either keeps its column in doubt.
            with np.errstate(all="ignore"):
                self._reach /= self._weights
                norms /= self._weights[: len(norms)]

    def closed(self) -> Screen:
        """A screen that covers no iteration."""
        return Screen(self._anchor, 0.0, 0.0)

    def screen(self, demand: Demand, held: Indices, most: float) -> tuple[Screen, Indices] | None:
        """A screen that covers `demand`, and its columns: those `held` and at most `most` more, or else None."""
        if most < 0 or not demand.threshold > 0:
            return None
        # It covers more than is asked, and a little drift where there is none yet, so that it lasts.
        drift = max(1.3 * demand.drift, 2e-3 * float(np.linalg.norm(self._anchor)) / len(self._design.offsets))
        multiple, drift = 1.02 * demand.multiple / demand.threshold, drift / demand.threshold
        found = np.empty(int(most) + len(held) + 1, np.intp)
        count = compiled.doubtful(self._reach, self._norms, self._scale * multiple, self._scale * drift, found)
        columns = np.concatenate([held, np.setdiff1d(found[:count], held, assume_unique=True)])
        if len(columns) - len(held) > most:
            return None
        return Screen(self._anchor, multiple, drift), columns

    def level(self, count: int) -> float:
        """About the value that `count` columns exceed at the anchor, and a few in any case."""
        stride = len(self._reach) // _SAMPLE + 1
        sample = self._reach[::stride]
        rank = min(max(count // stride, 8), len(sample))
        return self._scale * float(np.partition(sample, -rank)[-rank])


def run(problem: Problem, method: Method, step: float, iterations: int) -> Iterator[Batch]:
    """Screen while that pays. When it does not, read every column for a spell, twice as long each time."""
    working = WorkingSet(problem, method, step, iterations)
    survey = Survey(working.design, abs(working.sparsity.scale), working.penalty.weights)
    most = min(problem.dim // 2, max(problem.dim // 16, _COPY_ENTRIES // problem.rows))
    refit = _REFIT_SECONDS / working.column_seconds
    until = spell = int(4 * refit / problem.dim)
    while working.left:
        if working.done >= until and working.may_screen:
            if 2 * len(used := working.used()) <= most:
                working.select(used)
                allowance = (4 + spell / 2) * problem.dim + 10 * refit
                if drawn.suits(working):
                    yield from drawn.run(working, most, allowance)
                else:
                    yield from _screened(working, survey, most, refit, allowance)
                if working.left:
                    working.widen()
            elif local.suits(working) and (yield from local.run(working, most // 2)):
                continue
            if not working.left:
                return
            spell = 2 * spell + 1
            until = working.done + spell
        yield working.advance(EVERYTHING, until - working.done if until > working.done else working.left)[0]


def _screened(working: WorkingSet, survey: Survey, most: int, refit: float, allowance: float) -> Iterator[Batch]:
    """Iterate on at most `most` columns, until that has lately cost `allowance` more than reading all would."""
    dim, screen, credit = working.dim, survey.closed(), allowance
    # A loose bound holds columns that a new pass would let go. The pass is due once they have cost as much as it.
    patience, since_pass = dim + 4 * refit, math.inf
    surveyed, strongest, rows = -1, 0, working.reach_rows()
    while working.left and credit > 0:
        if (latest := working.reach_rows()) is not rows:
            rows, screen, since_pass = latest, survey.closed(), math.inf
        batch, demand = working.advance(screen, working.left)
        made = len(batch.stacks)
        cost: float = (made + (demand is not None)) * working.width
        credit, since_pass = min(credit + made * dim - cost, allowance), since_pass + cost
        if made:
            yield batch
        if demand is None:
            if since_pass > patience:
                screen, patience, since_pass = survey.closed(), 2 * patience, math.inf
            continue
        kept = working.columns
        assert kept is not None
        # Right after a pass the drift is zero, except that of coefficients, which the next try shows.
        drift = demand.drift if surveyed == working.done else 0.0
        if surveyed < working.done:
            affordable = min((patience - since_pass) / GATHER, most - working.width)
            found = survey.screen(demand, kept, affordable)
            if found is None:
                survey.renew(working.residual, rows)
                kept = working.used()
                surveyed, strongest, since_pass, credit = working.done, 0, 0.0, credit - dim
        if surveyed == working.done:
            # Few columns give a ball too low a threshold, so the strongest come first, and raise it.
            strongest = 2 * max(strongest, len(kept))
            threshold = max(demand.threshold, survey.level(strongest) if working.penalty.ball else 0)
            found = survey.screen(Demand(1.0, drift, threshold), kept, most - len(kept))
        if found is None:
            return
        screen, columns = found
        cost = refit + min(GATHER * working.select(columns), dim)
        credit, since_pass = credit - cost, since_pass + cost
