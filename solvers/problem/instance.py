"""One decentralized regression problem: the data, who holds it, the constraint and the reference."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, issparse

from solvers.problem.arrays import Array, InputError, condensed, finite_array, images, positive, scaled_array
from solvers.problem.completion import Layout
from solvers.problem.constraint import Form, onto_boundary, regularized, unit_ball
from solvers.problem.covariance import Covariance, Empirical, Given, Identity, Isotropic
from solvers.problem.losses import SQUARED, Logistic, Loss, Squared
from solvers.problem.network import Network
from solvers.problem.reference import Reference
from solvers.problem.regularizers import BALLS, Ball, NuclearPenalty, Penalty
from solvers.problem.snapshot import Sealed, Source, is_sealed, seal, snapshot


@dataclass(frozen=True, eq=False)
class Problem(Sealed):
    """Agent i holds rows `offsets[i]:offsets[i + 1]` and the loss Lᵢ(θ) = (m/N)Σφ, by default m‖yᵢ − Xᵢθ‖²/(2N).

    Build one with `from_arrays` or `from_rows`, which validate their input.

    A problem is a snapshot: its arrays are read-only copies. Only a dense X above 64 MiB is borrowed from the
    caller, and `require_unchanged` refuses the problem once that X has been edited.
    """

    X: Array
    """(N, d). Where `sparse`, it is a `csr_array` with one entry in each row."""
    y: Array
    offsets: tuple[int, ...]
    network: Network
    ball: Ball
    """The constraint. Beside a `penalty` it is not applied, and only sets the norm and the scale of θ."""
    theta_star: Array
    """The point that errors are measured from: the truth if it is known, or else θ̂."""
    covariance: Covariance
    theta0: Array
    reference: Reference | None = None
    """The centralized solution, where `theta_star` was taken from it."""
    test: tuple[Array, Array] | None = None
    origin: Mapping[str, Any] = field(default_factory=dict)
    """How the problem was built. It is stored with every result."""
    notes: tuple[str, ...] = ()
    source: Source | None = field(default=None, repr=False)
    """X as it was when the problem was built. `dataclasses.replace` hands it on, so that an edit stays known."""
    layout: Layout | None = field(default=None, repr=False)
    """The labels of a matrix that was read as entries."""
    datafit: Loss = field(default=SQUARED, kw_only=True)
    """φ, the loss of one row."""
    penalty: Penalty | None = field(default=None, kw_only=True)
    """In the penalized form, what the agents apply in place of the projection."""

    def __post_init__(self) -> None:
        # `dataclasses.replace` comes here too, with new data beside what was derived from the old.
        own = vars(self)
        own |= {name: snapshot(own[name], borrow=name == "X") for name in ("X", "y", "theta_star", "theta0")}
        own["test"] = self.test and (snapshot(self.test[0], borrow=True), snapshot(self.test[1]))
        if self.X.shape != (needed := (self.offsets[-1], self.covariance.dim)):
            raise InputError(f"X has shape {self.X.shape}, but the agents' rows and Sigma need shape {needed}")
        if not (self.source and self.source.is_of(self.X)):
            own["source"] = Source(self.X)
        source = self.reference and self.reference.source
        if source and not source.is_of(self.X, self.y, self.regularizer, self.theta_star, self.datafit):
            own["reference"] = None
        if isinstance(self.covariance, Empirical) and not self.covariance.source.is_of(self.X):
            own["covariance"] = copy(self.covariance)
            self.covariance.description = "given"

    @classmethod
    def from_arrays(
        cls,
        X: ArrayLike,
        y: ArrayLike,
        W: ArrayLike | Network,
        theta_star: ArrayLike | None = None,
        regularizer: str = "l1",
        *,
        radius: float | None = None,
        Sigma: ArrayLike | Covariance | None = None,
        theta0: ArrayLike | None = None,
        shape: tuple[int, int] | None = None,
        loss: Loss = SQUARED,
        form: Form | None = None,
        penalty: float | Penalty | None = None,
    ) -> "Problem":
        """Data that is already dealt to the agents, with n rows at each.

        Parameters
        ----------
        X, y
            (m, n, d) and (m, n).
        W, theta_star, regularizer, radius, Sigma, theta0, shape, loss, form, penalty
            As in `from_rows`.

        Examples
        --------
        >>> Problem.from_arrays([[[1, 1]], [[1, -1]]], [[3], [1]], [[0.5, 0.5], [0.5, 0.5]], [2, 1]).ball
        L1Ball(radius=3.0)
        """
        design = finite_array("X", X)
        if design.ndim != 3:
            raise InputError(f"X must have shape (agents, rows, features), not shape {design.shape}")
        agents, rows, dim = design.shape
        return cls.from_rows(
            design.reshape(-1, dim),
            finite_array("y", y, (agents, rows)).ravel(),
            W,
            theta_star,
            regularizer,
            radius=radius,
            Sigma=Sigma,
            theta0=theta0,
            sizes=[rows] * agents,
            shape=shape,
            loss=loss,
            form=form,
            penalty=penalty,
        )

    @classmethod
    def from_rows(
        cls,
        X: ArrayLike,
        y: ArrayLike,
        W: ArrayLike | Network,
        theta_star: ArrayLike | None = None,
        regularizer: str = "l1",
        *,
        radius: float | None = None,
        Sigma: ArrayLike | Covariance | None = None,
        theta0: ArrayLike | None = None,
        sizes: Sequence[int] | None = None,
        box: float | None = None,
        shape: tuple[int, int] | None = None,
        loss: Loss = SQUARED,
        form: Form | None = None,
        penalty: float | Penalty | None = None,
    ) -> "Problem":
        """Rows of data, dealt to the agents of a network.

        Parameters
        ----------
        X, y
            (N, d) and (N,). For matrix completion, X is a SciPy sparse matrix with one entry in each row; with
            `theta_star`, scale it so that Σ = I.
        W
            The gossip weights (m, m), or a `Network`.
        theta_star
            The true parameter (d,). Without it, the centralized solution θ̂ takes its place.
        regularizer
            The norm R, "l1" or "nuclear". Under the nuclear norm θ is a matrix, flattened row by row.
        radius
            The constraint's. By default R(θ*), or without `theta_star` one that binds.
        Sigma
            (d, d). By default I with `theta_star`, and else the empirical Hessian Ĥ, or for a sparse X the multiple
            of I that has Ĥ's trace.
        theta0
            The agents' start (m, d). By default 0.
        sizes
            The consecutive rows of each agent. By default they are dealt evenly.
        box
            A bound on the entries of a matrix.
        shape
            The rows and columns of a matrix. It is square unless this is given, or `theta_star` is itself a matrix.
        loss
            That of one row, such as `Logistic()`. By default least squares.
        form
            "constrained", in which the agents project on a ball, or "penalized", in which they apply the proximal
            map of the `penalty`. By default the first, unless `penalty` is a `Penalty`.
        penalty
            The λ of λR(θ), or any `Penalty`. In the constrained form λ sets the radius that has the same solution.

        Examples
        --------
        >>> X, y, W = [[1, 1], [1, -1]], [3, 1], [[0.5, 0.5], [0.5, 0.5]]
        >>> Problem.from_rows(X, y, W, form="penalized", penalty=0.5).theta_star.round(6).tolist()
        [1.5, 0.5]
        """
        if issparse(X) and not (Sigma is None or isinstance(Sigma, Isotropic)):
            raise InputError("a sparse X needs Sigma = I; otherwise pass X.toarray()")
        design = _observed_entries(X) if issparse(X) else np.ascontiguousarray(scaled_array("X", X))
        if design.ndim != 2:
            raise InputError(f"X must have shape (rows, features), not shape {design.shape}")
        rows, dim = design.shape
        design, response = snapshot(design, borrow=True), snapshot(scaled_array("y", y, (rows,)))
        network = W if isinstance(W, Network) else Network.from_matrix(W)
        offsets = _offsets(rows, network.agents, sizes)
        stack = (network.agents, dim)
        start = seal(np.zeros(stack)) if theta0 is None else scaled_array("theta0", theta0, stack)
        if isinstance(penalty, NuclearPenalty):
            regularizer, shape = penalty.name, penalty.shape or shape
        if regularizer not in BALLS:
            raise InputError(f"unknown regularizer {regularizer!r}: use {' or '.join(BALLS)}")
        if theta_star is not None and not BALLS[regularizer].entrywise:
            given = finite_array("theta_star", theta_star)
            if given.ndim == 2 and min(given.shape) > 1 and (shape is None or np.array_equal(shape, given.shape)):
                theta_star, shape = given.ravel(), (len(given), given.shape[1])
        truth = None if theta_star is None else scaled_array("theta_star", theta_star, (dim,))
        if truth is not None and radius is None and not truth.any():
            raise InputError("theta_star is zero, so the radius is 0; the theorems need theta_star ≠ 0")
        unit = unit_ball(BALLS[regularizer], box, shape)
        if truth is not None and box is not None and np.abs(truth).max() > box:
            raise InputError(f"theta_star has an entry of size {np.abs(truth).max():g}, outside the box ±{box:g}")
        _require_loss(loss, response)
        few = condensed(design, response) if Sigma is None and truth is None and not issparse(design) else None
        if Sigma is None:
            Sigma = _empirical(design, few[0] if few else None) if truth is None else Identity(dim)
        covariance = Sigma if isinstance(Sigma, Covariance) else Given(dim, Sigma)

        ball, applied, reference = regularized(design, response, unit, truth, radius, penalty, form, loss, few)
        notes: tuple[str, ...] = ()
        if truth is None:
            assert reference
            truth = snapshot(reference.theta if applied else onto_boundary(reference.theta, ball))
            source = Source(design, response, applied or ball, truth, loss)
            reference = replace(reference, theta=seal(reference.theta), source=source)
            notes = () if reference.solved else (_approximate(reference),)
        parts = design, response, offsets, network, ball, truth, covariance, start, reference
        return cls(*parts, notes=notes, datafit=loss, penalty=applied)

    @property
    def agents(self) -> int:
        """m."""
        return self.network.agents

    @property
    def rows(self) -> int:
        """N."""
        return self.X.shape[0]

    @property
    def dim(self) -> int:
        """d."""
        return self.X.shape[1]

    @property
    def weight(self) -> float:
        """m/N, by which the losses of unequal shards still average to the global loss."""
        return self.agents / self.rows

    @property
    def sparse(self) -> bool:
        """Whether X holds only the observed entries of matrix completion."""
        return bool(issparse(self.X))

    @property
    def regularizer(self) -> Penalty:
        """What the agents apply: the `penalty`, or else the `ball`."""
        return self.ball if self.penalty is None else self.penalty

    @property
    def norm_name(self) -> str | None:
        """That of the regularizer's norm, "l1" or "nuclear". None for a user's class, which may do anything."""
        kind = type(self.regularizer)
        return getattr(kind, "name", None) if kind.__module__ == Ball.__module__ else None

    @property
    def built_in(self) -> bool:
        """Whether its loss is that of its `datafit`. A user's subclass may have changed it."""
        return all(getattr(type(self), name) is getattr(Problem, name) for name in ("gradients", "loss"))

    @property
    def quadratic(self) -> bool:
        """Whether the loss is that of least squares. That is read off the classes, and never declared."""
        return self.built_in and type(self.datafit) is Squared

    @cached_property
    def shards(self) -> tuple[tuple[Array, Array], ...]:
        """Each agent's (Xᵢ, yᵢ), as views unless X is sparse."""
        runs = (slice(*ends) for ends in pairwise(self.offsets))
        return tuple((seal(self.X[run]) if self.sparse else self.X[run], self.y[run]) for run in runs)

    def require_unchanged(self) -> None:
        """Refuse a problem whose X was edited after it was built. This reads a borrowed X once, and no other."""
        # SciPy adds an entry to a sparse matrix by swapping its arrays, which no flag prevents.
        if (self.source and self.source.edited()) or (self.sparse and not is_sealed(self.X)):
            raise InputError("X was edited after the problem was built from it; build the problem again")

    def with_rounds(self, rounds: int) -> "Problem":
        """The same problem with `rounds` gossip rounds per mixing step."""
        return replace(self, network=self.network.with_rounds(rounds))

    def with_gossip(self, gossip: Literal["plain", "chebyshev"]) -> "Problem":
        """The same problem with another way to make a mixing step of its rounds."""
        return replace(self, network=self.network.with_gossip(gossip))

    def gradients(self, stack: Array) -> Array:
        """∇Lᵢ at row i of an (m, d) stack."""
        gradients = np.empty(stack.shape)
        for (X, y), point, gradient in zip(self.shards, stack, gradients, strict=True):
            gradient[:] = self.weight * self.datafit.derivative(images(X, point), y) @ X
        return gradients

    def loss(self, stack: Array) -> float:
        """The global loss, such as ‖y − Xθ‖²/(2N), averaged over the rows θ of `stack`."""
        return _mean_loss(self.datafit, self.X, self.y, stack)

    def test_error(self, stack: Array) -> float | None:
        """Twice the loss on the held-out rows: their mean squared error, or their deviance. None without such rows."""
        return None if self.test is None else 2 * _mean_loss(self.datafit, *self.test, stack)


def _empirical(X: Any, few: Array | None) -> Covariance:
    if not (X.data if issparse(X) else X).any():
        raise InputError("every feature is zero, so there is nothing to estimate")
    rows, dim = X.shape
    return Isotropic(dim, float(X.data @ X.data) / (rows * dim)) if issparse(X) else Empirical(X, few)


def _require_loss(loss: Loss, y: Array) -> None:
    if not isinstance(loss, Loss) or isinstance(loss, type):
        raise InputError(f"a loss is an object with curvature, value and derivative, such as Logistic(), not {loss!r}")
    positive("the largest curvature of the loss", loss.curvature[1])
    if isinstance(loss, Logistic) and not 0 <= y.min() <= y.max() <= 1:
        raise InputError(f"the logistic loss needs y between 0 and 1, but it runs from {y.min():g} to {y.max():g}")


def _approximate(found: Reference) -> str:
    above = f" that may be up to {found.gap:.2g} above the least" if found.gap >= 0 else ""
    return (
        f"The centralized solution is approximate: its solver stopped at its limit of work, with a loss of "
        f"{found.loss:.6g}{above}. Errors and bounds are distances to that point. "
        "A smaller radius or a larger penalty is solved sooner."
    )


def _observed_entries(X: ArrayLike) -> Any:
    design = csr_array(X)
    if design.ndim != 2 or np.any(np.diff(design.indptr) != 1):
        raise InputError("a sparse X must have exactly one entry in each row; otherwise pass X.toarray()")
    return csr_array((scaled_array("X", design.data), design.indices, design.indptr), shape=design.shape)


def _mean_loss(datafit: Loss, X: Array, y: Array, stack: Array) -> float:
    """A few points at a time, since all residuals together are agents × rows numbers."""
    points, size = np.atleast_2d(stack), max(2**22 // len(y), 1)
    fits = (images(X, points[start : start + size]) for start in range(0, len(points), size))
    return sum(float(datafit.value(each, y).sum()) for each in fits) / (len(points) * len(y))


def _offsets(rows: int, agents: int, sizes: Sequence[int] | None) -> tuple[int, ...]:
    if sizes is None:
        sizes = [rows // agents + (agent < rows % agents) for agent in range(agents)]
    if len(sizes) != agents:
        raise InputError(f"W has shape ({agents}, {agents}), but the data has {len(sizes)} agents")
    if sum(sizes) != rows or min(sizes) < 1:
        raise InputError(f"{rows} rows cannot be dealt to {agents} agents so that each has at least one")
    return (0, *np.cumsum(sizes).tolist())
