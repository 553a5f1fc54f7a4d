"""The centralized solution θ̂ for any loss and penalty, and the λ and the radius that give the same one.

No rule here reads the size of the loss, which an offset in y can make as large as it likes without moving θ̂.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
from scipy.sparse import issparse

from solvers.problem.arrays import EPSILON, Array, InputError
from solvers.problem.fista import Backtracking, fista
from solvers.problem.losses import SQUARED, Logistic, Loss, Squared
from solvers.problem.regularizers import Ball, L1Ball, L1Penalty, NuclearBall, NuclearPenalty, Penalty
from solvers.problem.snapshot import Sealed, Source

Few = tuple[Array, Array] | None
"""The `condensed` X and y."""

TOLERANCE = 1e-14
"""The solver stops once a proximal gradient step moves θ by at most this share of its norm."""

_APPROXIMATE = 1e-9
"""A result that such a step still moves by this share is not called solved."""

_LEAST_PENALTY = 1e-9
"""As a share of the penalty that makes θ̂ = 0. Below it, the gradient at θ̂ is mostly the solver's error."""

_MAX_ITERATIONS = 100_000
_PATIENCE = 2000
_CHECK_EVERY = 10
_BATCH = 200
"""The columns that join a working set at a time."""
_RIDGE = 1e-12


@dataclass(frozen=True, eq=False)
class Reference(Sealed):
    """A feasible point whose objective is at most `gap` above the least. The gap is NaN where no dual is known."""

    theta: Array
    loss: float
    """Without the penalty."""
    gap: float
    solved: bool = True
    """False if the solver stopped at its limit of work."""
    source: Source | None = None
    """The X, y, regularizer, `theta_star` and loss of the problem that it belongs to."""


@dataclass(frozen=True, eq=False)
class _Objective:
    """The mean loss of the rows, plus the regularizer."""

    X: Any
    y: Array
    regularizer: Penalty
    loss: Loss

    @cached_property
    def _moment(self) -> Array:
        return np.asarray(self.X.T @ self.y)

    def gradient(self, theta: Array) -> Array:
        fit = self.X @ theta
        # In Xθ − y, an offset in y would round away the last digits of θ. Without one, that form is the more accurate.
        if type(self.loss) is Squared and 100 * (fit @ fit) < self.y @ self.y:
            return np.asarray(self.X.T @ fit - self._moment) / len(fit)
        return np.asarray(self.X.T @ self.loss.derivative(fit, self.y)) / len(fit)

    def form(self, move: Array) -> float:
        return self.loss.curvature[1] * float(np.mean((self.X @ move) ** 2))

    def prox(self, point: Array, step: float) -> Array:
        return self.regularizer.prox(point[None], step)[0]

    def mean_loss(self, theta: Array) -> float:
        return float(np.mean(self.loss.value(self.X @ theta, self.y)))

    def value(self, theta: Array) -> float:
        return self.mean_loss(theta) + float(self.regularizer.value(theta))

    def residual(self, theta: Array, curvature: float) -> float:
        """How far a step moves θ beyond the step's own rounding, as a share of ‖θ‖."""
        descent = self.gradient(theta) / curvature
        move = np.linalg.norm(self.prox(theta - descent, 1 / curvature) - theta) - 4 * EPSILON * np.linalg.norm(descent)
        return 0.0 if move <= 0 else float(move) / (float(np.linalg.norm(theta)) or float(move))

    def gap(self, theta: Array) -> float:
        """Frank and Wolfe's duality gap. Under a penalty it is taken over a ball that must hold θ̂."""
        gradient, regularizer = self.gradient(theta), self.regularizer
        if isinstance(regularizer, Ball):
            return max(float(gradient @ theta) + regularizer.support(-gradient, theta), 0.0)
        if type(regularizer) is NuclearPenalty:
            dual = float(NuclearBall(1.0, shape=regularizer.shape).dual(gradient)) / regularizer.strength
        elif type(regularizer) is L1Penalty and (thresholds := regularizer.thresholds(len(theta))).all():
            dual = float(np.abs(gradient / thresholds).max())
        else:
            return math.nan
        # A loss that is never negative keeps the penalty of θ̂ below the objective at any point.
        beyond = max(dual - 1, 0) * self.value(theta) if type(self.loss) in (Squared, Logistic) else math.nan
        return float(np.maximum(gradient @ theta + regularizer.value(theta) + beyond, 0))

    @property
    def is_lasso(self) -> bool:
        """Whether θ̂ is sparse, and X has columns to choose from."""
        return type(self.regularizer) in (L1Ball, L1Penalty) and not issparse(self.X)

    @cached_property
    def thresholds(self) -> Array:
        """A lasso's λⱼ, which are 0 in the constrained form."""
        dim = self.X.shape[1]
        return self.regularizer.thresholds(dim) if isinstance(self.regularizer, L1Penalty) else np.zeros(dim)


def centralized(
    X: Any, y: Array, regularizer: Penalty, loss: Loss = SQUARED, start: Array | None = None, few: Few = None
) -> Reference:
    """Minimize the mean loss of the rows plus a penalty, or over a ball. `start` and `few` are hints."""
    objective = _Objective(X, y, regularizer, loss)
    theta = np.zeros(X.shape[1]) if start is None else start
    wide = objective.is_lasso and X.shape[1] > 2 * max(_BATCH, len(y))
    residual = math.inf
    if few and type(loss) is Squared:
        theta, residual = _by_few_rows(objective, _Objective(*few, regularizer, loss), theta)
    if residual > TOLERANCE:
        theta, residual = (_by_columns if wide else _minimize)(objective, theta)
    return Reference(theta, objective.mean_loss(theta), objective.gap(theta), residual <= _APPROXIMATE)


def _minimize(objective: _Objective, theta: Array) -> tuple[Array, float]:
    """The best iterate of FISTA and its residual. On a lasso, Newton steps do what FISTA would be slow at."""
    descend = Backtracking(objective.gradient, objective.form, objective.prox)
    run, best, least = fista(theta, descend), theta, math.inf
    mark, marked, newton_at = math.inf, 0, _CHECK_EVERY
    for done in range(_CHECK_EVERY, _MAX_ITERATIONS, _CHECK_EVERY):
        theta = next(islice(run, _CHECK_EVERY - 1, None))
        if objective.is_lasso and done >= newton_at:
            settled = _on_face(objective, theta, done)
            if settled is not theta and objective.value(settled) <= objective.value(theta) * (1 + 1e-12):
                theta, run = settled, fista(settled, descend)
            newton_at = done + done // 4
        if (residual := objective.residual(theta, descend.curvature)) < least:
            best, least = theta, residual
        if least < mark / 2:
            mark, marked = least, done
        # Rounding in a user's loss or proximal map can hold the residual above the tolerance.
        if least <= TOLERANCE or (least <= _APPROXIMATE and done > 2 * marked + _PATIENCE):
            break
    # A short move can hide a long way to go where the curvature is low. Newton's step goes that way.
    settled = _on_face(objective, best, done) if objective.is_lasso else best
    return (settled, least) if objective.residual(settled, descend.curvature) <= TOLERANCE else (best, least)


def _by_few_rows(objective: _Objective, small: _Objective, theta: Array) -> tuple[Array, float]:
    """Least squares on the condensed rows, with the residual on all. One refinement takes off the factor's rounding."""
    theta, _ = _minimize(small, theta)
    error = len(small.y) * (small.gradient(theta) - objective.gradient(theta))
    shift = np.linalg.lstsq(small.X.T, error, math.sqrt(EPSILON))[0]
    theta, _ = _minimize(replace(small, y=small.y + shift), theta)
    bend = small.form(theta)
    return theta, objective.residual(theta, bend / float(theta @ theta)) if bend > 0 else math.inf


def _by_columns(objective: _Objective, theta: Array) -> tuple[Array, float]:
    """A wide lasso, solved on a growing set of columns so that it costs few passes over X."""
    regularizer, thresholds = objective.regularizer, objective.thresholds
    theta, chosen, residual = theta.copy(), theta != 0, None
    while True:
        excess = np.abs(objective.gradient(theta)) - thresholds
        # A ball's multiplier is the largest gradient among the chosen columns.
        level = excess.max(where=chosen, initial=0) if isinstance(regularizer, Ball) else 0
        others = np.flatnonzero(~chosen & (excess > level))
        if not len(others) and (residual is not None or not chosen.any()):
            return theta, residual or 0.0
        chosen[others[np.argsort(-excess[others])[:_BATCH]]] = True
        part = regularizer if isinstance(regularizer, Ball) else L1Penalty(1.0, thresholds[chosen])
        theta[chosen], residual = _minimize(
            replace(objective, X=objective.X[:, chosen], regularizer=part), theta[chosen]
        )


def _on_face(objective: _Objective, theta: Array, done: int) -> Array:
    """Newton's step for a lasso, with no change of sign: an entry that reaches 0 stays there, and the rest go on."""
    support, ball = np.flatnonzero(theta), objective.regularizer
    # It gets about the time of a quarter of the iterations that are `done`.
    work = max(done // 4, _CHECK_EVERY) * (20 * objective.X.size + 2e6) - len(objective.y) * len(support) ** 2
    if not 0 < len(support) ** 3 <= work:
        return theta
    signs, fit, loss = np.sign(theta[support]), objective.X @ theta, objective.loss
    # φ″ by a difference. Its stated range makes that exact for least squares.
    bend = (loss.derivative(fit + 1e-6, objective.y) - loss.derivative(fit - 1e-6, objective.y)) / 2e-6
    columns = objective.X[:, support] * signs * np.sqrt(np.clip(bend, *loss.curvature) / len(fit))[:, None]
    lengths = np.linalg.norm(columns, axis=0)
    if not lengths.all():
        return theta
    # In these units each entry is positive and has a curvature of 1.
    columns, point = columns / lengths, np.abs(theta[support]) * lengths
    hessian = columns.T @ columns
    slope = (signs * objective.gradient(theta)[support] + objective.thresholds[support]) / lengths
    bound = isinstance(ball, Ball) and ball.norm(theta) >= (1 - 1e-9) * ball.radius
    while len(active := np.flatnonzero(point)) > 0 and (work := work - len(active) ** 3 - 1e6) > -1e6:
        # Where columns are dependent, the small ridge gives a long step along the dependence, until an entry is 0.
        system, target = hessian[np.ix_(active, active)] + _RIDGE * np.eye(len(active)), -slope[active]
        if bound:
            normal = lengths[active].min() / lengths[None, active]
            system, target = np.block([[system, normal.T], [normal, np.zeros((1, 1))]]), np.append(target, 0)
        step = np.linalg.solve(system, target)[: len(active)]
        crossing = np.flatnonzero(point[active] + step <= 0)
        shares = -point[active[crossing]] / step[crossing]
        step *= shares.min(initial=1)
        point[active] = np.maximum(point[active] + step, 0)
        if not len(crossing):
            break
        point[active[crossing[shares.argmin()]]] = 0
        slope += hessian[:, active] @ step
    settled = np.zeros_like(theta)
    settled[support] = signs * point / lengths
    return ball.project(settled) if isinstance(ball, Ball) else settled


def active_radius(X: Array, y: Array, ball: Ball, loss: Loss = SQUARED, few: Few = None) -> float:
    """A radius at which the constraint binds: by Hölder, no minimizer of the loss has a smaller norm."""
    slopes = loss.derivative(np.zeros(len(y)), y)
    if not (dual := float(ball.dual(X.T @ slopes))):
        raise InputError("the response is constant or uncorrelated with every feature, so the solution is 0")
    rows, target = (few[0], -few[1]) if few and type(loss) is Squared else (X, slopes)
    fitted = X @ np.linalg.lstsq(rows, target, EPSILON * max(X.shape))[0]
    return float(fitted @ fitted) / (loss.curvature[1] * dual)


def penalty_at(X: Any, y: Array, ball: Ball, theta: Array, loss: Loss = SQUARED) -> float:
    """The λ for the ball's solution θ̂: R*(∇L(θ̂)), or 0 where the constraint does not bind."""
    binds = float(ball.norm(theta)) >= (1 - 1e-9) * ball.radius
    return float(ball.dual(_Objective(X, y, ball, loss).gradient(theta))) if binds else 0.0


def require_useful(X: Any, y: Array, ball: Ball, penalty: float, loss: Loss = SQUARED) -> None:
    """Refuse a λ, on the norm of `ball`, that leaves no coefficient or is lost in rounding."""
    largest = penalty_at(X, y, replace(ball, radius=0.0), np.zeros(X.shape[1]), loss)
    if penalty >= largest:
        raise InputError(f"the penalty {penalty:g} makes every coefficient 0; here it must be below {largest:.9g}")
    if penalty < (least := _LEAST_PENALTY * largest):
        raise InputError(f"the penalty {penalty:g} is lost in rounding; here it must be above {least:.3g}")
