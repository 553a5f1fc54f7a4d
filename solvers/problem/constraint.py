"""From a radius, a λ or a penalty to what a problem holds: its ball, its penalty and its centralized solution."""

from dataclasses import replace
from typing import Any, Literal

from scipy.sparse import issparse

from solvers.problem.arrays import Array, InputError, positive
from solvers.problem.completion import complete
from solvers.problem.losses import Loss, Squared
from solvers.problem.reference import Few, Reference, active_radius, centralized, require_useful
from solvers.problem.regularizers import Ball, BoxedNuclearBall, NuclearBall, Penalty, penalty_on

Form = Literal["constrained", "penalized"]

_NEAR_BOUNDARY = 1e-6


def unit_ball(kind: type[Ball], box: float | None, shape: tuple[int, int] | None) -> Ball:
    """The ball of radius 1, which stands for the norm until the radius is known."""
    if box is None and shape is None:
        return kind(1.0)
    if kind.entrywise:
        raise InputError(f"a {'shape' if box is None else 'box'} goes only with the nuclear norm")
    if box is None:
        return NuclearBall(1.0, shape=shape)
    return BoxedNuclearBall(1.0, positive("the box", box), shape=shape)


def regularized(
    X: Any,
    y: Array,
    unit: Ball,
    truth: Array | None,
    radius: float | None,
    penalty: float | Penalty | None,
    form: Form | None,
    loss: Loss,
    few: Few = None,
) -> tuple[Ball, Penalty | None, Reference | None]:
    """A problem's `ball`, `penalty` and `reference`, for the arguments of `from_rows`. `unit` gives the norm."""
    if form not in (None, "constrained", "penalized"):
        raise InputError(f"unknown form {form!r}: use constrained or penalized")
    if penalty is not None and radius is not None:
        raise InputError("a penalty does not go with a radius: each sets the other")
    if isinstance(penalty, Ball):
        unit, radius, penalty = penalty, penalty.radius, None
    penalized = form == "penalized" or isinstance(penalty, Penalty)
    if penalized and (penalty is None or form == "constrained"):
        raise InputError(f"the {form} form needs {'a penalty' if penalty is None else 'a radius, or a number for λ'}")
    radius = None if radius is None else positive("the radius", radius)
    term, strength = (penalty, None) if isinstance(penalty, Penalty) else (None, penalty)
    if strength is not None:
        term = penalty_on(unit, strength)
        require_useful(X, y, unit, strength, loss)

    found = None
    if truth is not None and (penalized or term is None):
        radius = radius or float(unit.norm(truth))
    elif issparse(X) and type(unit) is NuclearBall and type(loss) is Squared and (strength or not term):
        found, radius = complete(X, y, unit.sides(X.shape[1]), radius, strength)
    elif term:
        found = centralized(X, y, term, loss, few=few)
        if not (radius := float(unit.norm(found.theta))):
            raise InputError("the penalty makes every coefficient 0; lower it")
        if not (penalized or found.solved):
            raise InputError(f"the lasso with the penalty {strength:g} was not solved to its tolerance; give a radius")
        if not penalized:  # For the gap of the constrained problem.
            found = centralized(X, y, replace(unit, radius=radius), loss, found.theta, few)
    elif issparse(X) and radius is None:
        raise InputError("a sparse X with a box, the l1 norm or another loss needs theta_star, a radius or a penalty")
    else:
        radius = radius or active_radius(X, y, unit, loss, few)
        found = centralized(X, y, replace(unit, radius=radius), loss, few=few)
    ball = replace(unit, radius=positive("the radius", radius))
    return ball, term if penalized else None, found if truth is None else None


def onto_boundary(theta: Array, ball: Ball) -> Array:
    """The bounds are exact for any boundary point, so put an approximate θ̂ there. An interior one stays."""
    share = float(ball.norm(theta)) / ball.radius
    return theta / share if share >= 1 - _NEAR_BOUNDARY and ball.contains(theta / share) else theta
