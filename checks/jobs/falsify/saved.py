"""A case as an .npz file that `--instance` reads too. What only a lemma needs is JSON, in the one entry `falsify`."""

import io
import json
from dataclasses import fields
from pathlib import Path

import numpy as np

from bounds.lemmas import Case
from checks.inputs.files import reading
from reports import OutputError
from reports.folder import write_atomically, writing
from solvers import InputError, Problem
from solvers.problem.arrays import count, finite_array, positive
from solvers.problem.covariance import Given

MAX_AGENTS, MAX_DIM, MAX_ITERATIONS = 12, 16, 10_000
_MAX_BYTES = 2**20

_INSTANCE = ("X", "y", "W", "theta_star", "Sigma", "theta0")
_REST = tuple(field.name for field in fields(Case) if field.name not in (*_INSTANCE, "shape"))
_NUMBERS = _REST[_REST.index("norm_scale") :]


def save(case: Case, name: str, path: Path) -> None:
    """Write a case and the name of the lemma that it breaks. Only an earlier case is ever replaced."""
    require_replaceable(path)
    content = io.BytesIO()
    rest = {"lemma": name, **{key: np.asarray(getattr(case, key)).tolist() for key in _REST}}
    arrays = {key: getattr(case, key) for key in _INSTANCE}
    arrays["theta_star"] = case.theta_star.reshape(case.shape or -1)
    np.savez(content, falsify=json.dumps(rest), **arrays)
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, content.getvalue())


def require_replaceable(path: Path) -> None:
    """Raise if something other than a saved case is in the way."""
    try:
        if path.exists():
            load(path)
    except InputError as error:
        raise OutputError(f"{path} is not a case saved by falsify; move it or choose another --save") from error


def load(path: Path) -> tuple[Case, str]:
    """A saved case and its lemma's name. Nothing in it is trusted: its γ and τ are checked again."""
    with reading(path, "an .npz case"), np.load(path, allow_pickle=False) as file:
        if sum(entry.file_size for entry in file.zip.infolist()) > _MAX_BYTES:
            raise InputError(f"{path} holds more than {_MAX_BYTES} bytes, which is too much for a case")
        stored = {"copies": 1, "reach": 1, "chebyshev": 0, **file, **json.loads(str(file.get("falsify", "{}")))}
    if missing := [key for key in ("lemma", *_INSTANCE, *_REST) if key not in stored]:
        raise InputError(f"{path} is not a case saved by falsify: it lacks {', '.join(missing)}")
    X, regularizer = finite_array("X", stored["X"]), str(stored["regularizer"])
    if X.ndim != 3 or X.shape[0] > MAX_AGENTS or X.shape[2] > MAX_DIM:
        raise InputError(f"X in {path} must be (m, n, d) with m ≤ {MAX_AGENTS} and d ≤ {MAX_DIM}, not {X.shape}")
    given = {key: stored[key] for key in _INSTANCE[1:]}
    problem = Problem.from_arrays(X, regularizer=regularizer, **given)
    # The problem mends a W or Σ that is nearly right, and a replay must use what was checked.
    checked = {"W": problem.network.W, "Sigma": problem.covariance.dense(), "theta_star": problem.theta_star}
    checked["Sigma_prime"] = Given(problem.dim, finite_array("Sigma_prime", stored["Sigma_prime"])).dense()
    checked["theta1"] = finite_array("theta1", stored["theta1"], problem.theta0.shape)
    arrays = {key: finite_array(key, value) for key, value in given.items()} | checked
    numbers = {key: float(finite_array(key, stored[key], ())) for key in _NUMBERS}
    for key, value in numbers.items():
        if value < 0 or key in ("norm_scale", "step", "epsilon", "reach"):
            positive(key, value)
    limits = {"kept": len(problem.ball.magnitudes(problem.theta_star)), "iterations": MAX_ITERATIONS}
    for key, most in limits.items():
        if not numbers[key].is_integer() or count(key, int(numbers[key])) > most:
            raise InputError(f"{key} in {path} must be a whole number up to {most}, not {numbers[key]:g}")
    unkept = problem.ball.entrywise and numbers["kept"] < problem.dim and arrays["theta_star"][-1] == 0
    if count("copies", int(numbers["copies"])) != numbers["copies"] or not (numbers["copies"] == 1 or unkept):
        raise InputError(f"copies in {path} must be a whole number, of a last ℓ1 feature that θ* does not use")
    if numbers["chebyshev"] not in range(MAX_AGENTS):
        raise InputError(f"chebyshev in {path} must be a whole number below {MAX_AGENTS}")
    whole = {key: int(numbers[key]) for key in (*limits, "chebyshev")}
    shape = getattr(problem.ball, "shape", None)
    case = Case(X=X, regularizer=regularizer, shape=shape, **{**arrays, **numbers, **whole})  # type: ignore[arg-type]
    if not case.meets_assumptions():
        raise InputError(f"the γ and τ in {path} cannot be shown to meet Assumptions 3 and 4")
    return case, str(stored["lemma"])
