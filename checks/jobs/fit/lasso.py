"""A lasso across sites, each of which holds only its own rows: proximal exact diffusion, stopped by the KKT residual.

A process holds all the sites, or one. Whatever passes between sites goes through the mixer, and every decision rests
on what it has agreed, so all processes take the same ones. Several fits to subsets of the rows, such as the folds of
a cross-validation, run side by side and share their messages: an array of coefficients has a row for each.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from checks.core.world import together
from checks.inputs.units import Moments
from solvers.memory import require_memory
from solvers.methods import exact_diffusion
from solvers.mixer import Mixer
from solvers.problem import Array, InputError
from solvers.problem.fista import fista
from solvers.problem.losses import Logistic, Squared
from solvers.program import Operators

Mask = NDArray[np.bool_]

_ROUNDING = 1e-13
"""Of the gradient, as a share of the response's standard deviation. No tolerance is below it."""

_NEGLIGIBLE = 1e-10
"""A λ_max below this share of that deviation is the null fit's error, and a smaller share of a curvature is none."""

_BETWEEN_CHECKS = 20
_PATIENCE = 40
"""The checks within which the residual must halve."""
_SPARE_COLUMNS = 20
_NEWTON_STEPS = 200


class Separated(InputError):
    """The logistic loss has no minimizer on one of the subsets of rows."""


def _moments(X: Array, y: Array, subsets: Mask) -> list[list[Moments]]:
    """For each subset, those of the features and the response, or none if it is empty."""
    return [[Moments.of(np.column_stack([X[subset], y[subset]]))] if subset.any() else [] for subset in subsets]


def _joined(one: list[list[Moments]], other: list[list[Moments]]) -> list[list[Moments]]:
    return [[Moments.pooled(parts)] if (parts := a + b) else [] for a, b in zip(one, other, strict=True)]


@dataclass(frozen=True, eq=False)
class _Site:
    """One site's rows. Fit f sees the features (X − centres[f])·inverse[f], and weighs row n by weights[f, n]."""

    X: Array
    y: Array
    weights: Array
    centres: Array
    inverse: Array
    loss: Squared | Logistic
    intercepts: Array | None
    """The site's own, as last solved for. None where the intercept is common, and so a coefficient."""

    def on(self, columns: Mask) -> "_Site":
        return replace(self, X=self.X[:, columns], centres=self.centres[:, columns], inverse=self.inverse[:, columns])

    def predictor(self, beta: Array) -> Array:
        """u for each fit and row, with the best intercept of its own for β."""
        scaled = beta * self.inverse
        u = scaled @ self.X.T - np.vecdot(scaled, self.centres)[:, None]
        if (own := self.intercepts) is None:
            return np.asarray(u)
        for _ in range(_NEWTON_STEPS):
            slopes = self.loss.derivative(u + own, self.y)
            step = np.vecdot(self.weights, slopes) / np.maximum(np.vecdot(self.weights, self._bends(slopes)), 1e-300)
            # Since |φ‴| ≤ φ″, a Newton step that is shortened like this cannot overshoot.
            own[:, 0] -= step if isinstance(self.loss, Squared) else np.copysign(np.log1p(np.abs(step)), step)
            if isinstance(self.loss, Squared) or np.abs(step).max() <= 1e-8:
                break
        return np.asarray(u + own)

    def gradient(self, beta: Array) -> Array:
        """Its share of the pooled gradient."""
        slopes = self.weights * self.loss.derivative(self.predictor(beta), self.y)
        return np.asarray((slopes @ self.X - slopes.sum(axis=1, keepdims=True) * self.centres) * self.inverse)

    def newton(self, beta: Array) -> Array:
        """Its share of the loss, the gradient and the Hessian, as one row for each fit."""
        u, hessians = self.predictor(beta), []
        for fit, bends in enumerate(self.weights * self._bends(self.loss.derivative(u, self.y))):
            features = self._features(fit, slice(None))
            if self.intercepts is not None:
                features -= bends @ features / max(bends.sum(), 1e-300)
            hessians.append(((features.T * bends) @ features).ravel())
        return np.column_stack([np.vecdot(self.weights, self.loss.value(u, self.y)), self.gradient(beta), hessians])

    def curvatures(self, chosen: Mask) -> Array:
        """For each fit, a bound on its share of the Hessian on the chosen columns."""
        found = []
        for fit, (weights, columns) in enumerate(zip(self.weights, chosen, strict=True)):
            part = self._features(fit, columns) * np.sqrt(weights)[:, None]
            gram = part.T @ part if len(part) > part.shape[1] else part @ part.T
            found.append(np.linalg.eigvalsh(gram).max(initial=0))
        return self.loss.curvature[1] * np.array(found)

    def _features(self, fit: int, columns: Mask | slice) -> Array:
        return np.asarray((self.X[:, columns] - self.centres[fit, columns]) * self.inverse[fit, columns])

    def _bends(self, slopes: Array) -> Array:
        """φ″, from φ′."""
        return np.ones_like(slopes) if isinstance(self.loss, Squared) else np.abs(slopes) * (1 - np.abs(slopes))


class Lasso:
    """The fits at one penalty after another, each started from the last. It begins at the null fit.

    `data` has (X, y, subsets) for each site of this process, where `subsets` marks the rows of each fit.
    `free` marks the features that have no penalty. The intercepts never have one.
    """

    def __init__(
        self,
        data: Sequence[tuple[Array, Array, Mask]],
        mixer: Mixer,
        loss: Squared | Logistic,
        free: Mask,
        site_intercepts: bool,
        standardize: bool,
    ) -> None:
        self._mixer, self.iterations = mixer, 0
        own = [_moments(*each) for each in data]
        pooled = [each for (each,) in mixer.agree(own, _joined)]
        if pooled[0].constant[-1]:
            raise InputError(f"the response is {pooled[0].mean[-1]:g} in every row, so there is nothing to fit")
        self.scales, self.spread = pooled[0].spread[:-1], float(pooled[0].spread[-1])
        """The standard deviations of the features, and of the response about its intercepts, on the first subset."""
        if site_intercepts:
            squares = [np.array(each[0][0].rows * each[0][0].spread[-1] ** 2) for each in own]
            self.spread = math.sqrt(self._total(squares) / pooled[0].rows)

        # The last column is a common intercept's, and stays 0 beside intercepts of the sites' own.
        self._inverse = np.array([~each.constant / each.scales for each in pooled])
        self._inverse[:, -1], shape = not site_intercepts, self._inverse.shape
        self._free = np.append(free, True)
        self._factors = ~self._free * (np.ones(shape) if standardize else self._inverse)
        self._sites, self._shifts = [], []
        for (X, y, subsets), moments in zip(data, own, strict=True):
            means = np.array([each.mean for each in (chain(*moments) if site_intercepts else pooled)])
            shift = np.append(means[0, :-1], means[0, -1] if isinstance(loss, Squared) else 0)
            design, centres = np.column_stack([X - shift[:-1], np.ones(len(y))]), means - shift
            centres[:, -1], intercepts = 0, np.zeros((len(subsets), 1)) if site_intercepts else None
            weights = subsets / np.array([[each.rows] for each in pooled])
            self._sites.append(_Site(design, y - shift[-1], weights, centres, self._inverse, loss, intercepts))
            self._shifts.append(shift)

        self._chosen, self._steps = np.zeros(shape, bool), np.zeros(shape)
        self.collinear = False
        """Whether the intercepts and the unpenalized features leave some of their coefficients open."""
        self._move_to(self._null_fit())
        penalized = self._factors[0] > 0
        slopes = np.abs(self._gradient[0, penalized])
        self.largest_penalty = float((slopes / self._factors[0, penalized]).max(initial=0))
        """λ_max, the least penalty at which the null fit is the answer. It is 0 if it is the answer at any."""
        self.unit = float(slopes.max(initial=0))
        """What residuals are shares of: λ_max on standardized features, or the `spread` where that is 0."""
        if self.unit <= _NEGLIGIBLE * self.spread:
            self.largest_penalty, self.unit = 0.0, self.spread or 1.0
        self.accuracy = _ROUNDING * self.spread / self.unit if self.largest_penalty else _NEGLIGIBLE
        """The least tolerance."""

    def solve(self, penalty: float, tolerance: float, limit: int, progress: Callable[[], None]) -> float:
        """Iterate until the KKT residual is within `tolerance`, or `limit` times. Return that residual."""
        thresholds, end = penalty * self._factors, self.iterations + limit
        length, mark, waited, run = _BETWEEN_CHECKS, math.inf, 0, None

        def descend(beta: Array) -> Array:
            return self._iterate(beta, thresholds, min(length, end - self.iterations))

        while (residuals := self._residuals(thresholds)).max() > tolerance and self.iterations < end:
            progress()
            if residuals[~self._chosen].max(initial=0) > tolerance:
                self._choose_columns(thresholds)
                run = None
            # Momentum from check to check is not proved to help, so it gives way to longer runs of the method itself.
            mark, waited = (residuals.max(), 0) if residuals.max() < mark / 2 else (mark, waited + 1)
            if waited > _PATIENCE:
                length, waited, run = 2 * length, 0, None
            run = run or fista(self._beta, descend)
            self._move_to(next(run))
        return float(residuals.max())

    @property
    def coefficients(self) -> Array:
        """Those of the first fit, in the data's units."""
        return np.asarray(self._beta[0, :-1] * self._inverse[0, :-1] + 0.0)  # No −0.

    @property
    def intercepts(self) -> list[float]:
        """That of each site of this process in the first fit, in the data's units."""
        own = (self._beta[0, -1] if site.intercepts is None else site.intercepts[0, 0] for site in self._sites)
        shifts = (shift[-1] - shift[:-1] @ self.coefficients for shift in self._shifts)
        return [float(level + shift) for level, shift in zip(own, shifts, strict=True)]

    def held_out(self) -> Array:
        """For each fit, twice the summed loss of the rows that it leaves out: their squared error or deviance."""
        losses = ((site.weights == 0, site.loss.value(site.predictor(self._beta), site.y)) for site in self._sites)
        return 2 * self._total([np.vecdot(left_out, loss) for left_out, loss in losses])

    def _total(self, parts: Sequence[Array]) -> Array:
        return self._mixer.agree(parts, np.add)

    def _move_to(self, beta: Array) -> None:
        self._beta, self._shares = beta, np.array([site.gradient(beta) for site in self._sites])
        self._gradient = self._total(list(self._shares))

    def _residuals(self, thresholds: Array) -> Array:
        active = np.abs(self._gradient + thresholds * np.sign(self._beta))
        return np.where(self._beta != 0, active, np.maximum(np.abs(self._gradient) - thresholds, 0)) / self.unit

    def _choose_columns(self, thresholds: Array) -> None:
        """Those in use and those nearest to entering. On few columns the messages are short and the step is long."""
        used = (self._beta != 0) | self._free
        urges = np.where(used, np.inf, np.abs(self._gradient) - thresholds)
        ranks = np.argsort(np.argsort(-urges, kind="stable"))
        self._chosen = ranks < 1.25 * used.sum(axis=1, keepdims=True) + _SPARE_COLUMNS
        largest = self._mixer.agree([site.curvatures(self._chosen) for site in self._sites], np.maximum)
        self._steps = self._chosen / np.where(largest > 0, self._mixer.network.agents * largest, 1)[:, None]

    def _iterate(self, start: Array, thresholds: Array, count: int) -> Array:
        """From one agreed point to the next: the agents' mean after `count` iterations, and one step from there."""
        columns, agents = np.asarray(self._chosen.any(axis=0)), self._mixer.network.agents
        sites, steps = [site.on(columns) for site in self._sites], self._steps[:, columns]
        limits, shape = (steps * thresholds[:, columns]).ravel(), (len(sites), *steps.shape)

        def gradient(stack: Array) -> Array:
            shares = [site.gradient(beta) for site, beta in zip(sites, stack.reshape(shape), strict=True)]
            return (agents * steps * shares).reshape(stack.shape)

        def shrink(stack: Array) -> Array:
            return stack - np.clip(stack, -limits, limits)

        # Each fit has a step of its own, so the operators apply it. The correction starts as it is at a solution.
        ops = Operators(self._mixer, gradient, shrink)
        correction = steps * (self._gradient - agents * self._shares)[..., columns]
        state = np.tile(start[:, columns].ravel(), (len(sites), 1)), correction.reshape(len(sites), -1)
        for _ in range(count):
            state = exact_diffusion(ops, 1.0, *state)
        self.iterations += count
        mean = self._total(list(state[0].reshape(shape))) / agents
        # The mean has lost the agents' zeros, and near the solution this step restores them.
        moved, beta = mean - steps * self._total([site.gradient(mean) for site in sites]), np.zeros(self._beta.shape)
        beta[:, columns] = shrink(moved.ravel()).reshape(moved.shape)
        return beta

    def _null_fit(self) -> Array:
        """The intercepts and the unpenalized features alone, by Newton's method on sums over the sites.

        A step that moves no row's u by 1 proves that a minimizer exists. Where the classes are separated, even weakly,
        there is no such step, and the curvature along the separating direction dies out.
        """
        columns = self._free & self._inverse.any(axis=0)
        beta, fits, size = np.zeros(self._inverse.shape), len(self._inverse), int(columns.sum())
        if not size:
            return beta
        needed = 8 * (len(self._sites) + 8) * fits * size**2
        together(lambda: require_memory(needed, f"a fit with {size} unpenalized features", "penalize more of them"))
        sites, (point, step) = [site.on(columns) for site in self._sites], np.zeros((2, fits, size))
        least, whiten = np.full(fits, np.inf), None
        for _ in range(_NEWTON_STEPS):
            sums = self._total([site.newton(point + step) for site in sites])
            loss, gradient, hessian = sums[:, 0], sums[:, 1 : size + 1], sums[:, size + 1 :].reshape(fits, size, size)
            if (worse := loss > least + 1e-12 * self.spread**2 + 1e-12 * least).any():
                step[worse] /= 2
                continue
            point, least = point + step, loss
            if whiten is None:
                values, vectors = np.linalg.eigh(hessian)
                flat = values <= _NEGLIGIBLE * values[:, -1:].clip(1e-3)
                whiten, self.collinear = vectors / np.sqrt(np.where(flat, np.inf, values))[:, None], flat[0].any()
            hessian = whiten.mT @ hessian @ whiten + flat[:, None] * np.eye(size)
            if not np.linalg.eigvalsh(hessian).min() > _NEGLIGIBLE:
                break
            whitened = np.linalg.solve(hessian, -whiten.mT @ gradient[..., None])
            step = (whiten @ whitened)[..., 0]
            if np.abs(whitened).max() <= 1e-7 * self.spread:
                beta[:, columns] = point + step
                return beta
        raise Separated("the intercepts and the unpenalized features separate the classes")
