"""The problem that the settings describe."""

from dataclasses import replace
from pathlib import Path
from typing import Unpack

from checks.inputs.completion import completion_problem
from checks.inputs.files import fingerprint
from checks.inputs.footprint import Design, require_certificate, require_problem
from checks.inputs.formats import read_numpy
from checks.inputs.networks import build_network, given_network, is_named, network_origin
from checks.inputs.problem_settings import ProblemSettings, TheoremSettings
from checks.inputs.real import real_problem
from checks.inputs.settings import INPUT_FILES, BracketSettings
from checks.inputs.synthetic import synthetic_problem
from checks.options import ProblemOptions
from solvers import InputError, Problem
from solvers.problem.constraint import regularized
from solvers.problem.snapshot import seal

_REQUIRED_ARRAYS = ("X", "y", "W", "theta_star")
_OPTIONAL_ARRAYS = ("Sigma", "theta0")


def load_problem(file: str | Path | None = None, /, **settings: Unpack[ProblemOptions]) -> Problem:
    """Build a problem from the commands' settings.

    Parameters
    ----------
    file
        A TOML file of settings, which the keywords override. It may be one for `theorem2`, whose others are unused.
    **settings
        The options that describe a problem, such as `dim=100` or `data="wine.csv"`. `data` may also be a list of
        files, a folder, a DataFrame, or a dictionary of DataFrames by site.

    Examples
    --------
    >>> import checks
    >>> checks.load_problem(dim=8, agents=3, samples=10).X.shape
    (30, 8)
    """
    if file is None:
        return build_problem(ProblemSettings.gather(settings))
    return build_problem(TheoremSettings.gather(settings, Path(file)))


def names_a_file(name: str, text: str) -> bool:
    """Whether this value of a setting is a path, and not the name of a family of graphs or covariances."""
    if name == "covariance":
        return text != "identity" and not text.startswith("toeplitz")
    return not is_named(text) if name == "graph" else name in INPUT_FILES


def build_problem(settings: ProblemSettings) -> Problem:
    """The problem with the given rounds, or with one round if none are given."""
    problem = instance_problem(settings.instance, settings) if settings.instance else _over_a_network(settings)
    if isinstance(settings, BracketSettings) and problem.dim <= (settings.certificate_dim or 0) and not problem.sparse:
        require_certificate(problem.dim)
    if settings.penalty and not settings.radius:
        problem = _with_penalty(problem, settings.penalty, settings)
    elif problem.reference:
        problem = replace(problem, origin={**problem.origin, "radius_from": "radius" if settings.radius else "default"})
    return problem.with_rounds(settings.rounds or 1)


def _with_penalty(problem: Problem, penalty: float, settings: ProblemSettings) -> Problem:
    """Data has its penalty already. Where θ* is known, nothing else depends on the regularizer."""
    if not settings.data:
        given = problem.X, problem.y, problem.ball, problem.theta_star
        ball, applied, _ = regularized(*given, None, penalty, settings.form, problem.datafit)
        problem = replace(problem, ball=ball, penalty=applied)
    return replace(problem, origin={**problem.origin, "penalty": penalty, "radius_from": "penalty"})


def _over_a_network(settings: ProblemSettings) -> Problem:
    if settings.data:
        problem, wiring = completion_problem(settings) if settings.entries else real_problem(settings)
    else:
        if is_named(settings.graph):  # A large network takes long to build, and a refusal should not wait for it.
            _require_synthetic(settings, settings.agents)
        wiring = build_network(settings)
        _require_synthetic(settings, wiring.network.agents)
        problem = synthetic_problem(settings, wiring.network)
    return replace(problem, origin={**problem.origin, **wiring.origin}, notes=(*problem.notes, *wiring.notes))


def _require_synthetic(settings: ProblemSettings, agents: int) -> None:
    kind: Design = "sparse" if settings.model == "matrix-completion" else "dense"
    require_problem(agents * settings.samples, settings.columns, agents, kind)


def instance_problem(path: Path, settings: ProblemSettings) -> Problem:
    """The arrays of an .npz file."""
    arrays = read_numpy(path)
    if missing := [name for name in _REQUIRED_ARRAYS if name not in arrays]:
        raise InputError(f"{path} lacks {', '.join(missing)}; it holds {', '.join(arrays) or 'nothing'}")
    known = _REQUIRED_ARRAYS + _OPTIONAL_ARRAYS
    for name in arrays.keys() - set(known):
        if name.lower() in map(str.lower, known):
            raise InputError(f"{path} holds {name!r}, but names are case-sensitive: {', '.join(known)}")
    notes = tuple(f"{path.name}: the array {name!r} was not used." for name in arrays if name not in known)
    used = {name: seal(array) for name, array in arrays.items() if name in known}
    if len(shape := used["X"].shape) == 3 and all(shape):
        require_problem(shape[0] * shape[1], shape[2], shape[0], "dense")
    network = (
        given_network(used.pop("W"), settings).with_loss(settings.link_loss, settings.seed).with_gossip(settings.gossip)
    )
    problem = Problem.from_arrays(**used, W=network, regularizer=settings.regularizer, radius=settings.radius)
    origin = {"instance_file": fingerprint(path), **network_origin(network)}
    return replace(problem, origin=origin, notes=(*problem.notes, *notes))
