"""Runs one of the paper's experiments."""

from collections.abc import Sequence
from pathlib import Path

from checks.core.progress import Progress, silent
from checks.core.result import Result
from checks.inputs.plugins import Catalog
from checks.jobs.reproduce.eyedata import eyedata
from checks.jobs.reproduce.scaling import dimension, invariance
from checks.reproduce import ReproduceSettings


def reproduce_experiment(
    experiment: str | None = None,
    *,
    quick: bool = False,
    seeds: int | None = None,
    dims: Sequence[int] | None = None,
    data: str | Path | None = None,
    response: str | None = None,
    features: str | Sequence[str] | None = None,
    progress: Progress = silent,
) -> Result:
    """Run one of the paper's experiments.

    Parameters
    ----------
    experiment
        "invariance", "dimension" or "eyedata". With none, the quick form of "invariance" is run.
    quick
        Take smaller sizes, fewer seeds and fewer iterations.
    seeds, dims
        The draws at each d, and the values of d, in place of those of a synthetic experiment.
    data, response, features
        The file of "eyedata" and, if it is in another format, the names in it.
    progress
        Called with the stage, the work done in it, and its total.

    Examples
    --------
    >>> result = reproduce_experiment("invariance", dims=[100, 1000], seeds=2)
    >>> len(result.runs)
    4
    """
    given = {"seeds": seeds, "dims": dims, "data": data, "response": response, "features": features}
    return run_command(ReproduceSettings.gather({"experiment": experiment, "quick": quick, **given}), progress)


def run_command(settings: ReproduceSettings, progress: Progress) -> Result:
    """The experiment that the settings name."""
    Catalog.of(settings.plugin)  # No experiment uses a plug-in, but a fault in one is still reported.
    if settings.data:
        return Result.holding(eyedata(settings.data, settings.response, settings.features, settings.quick, progress))
    study = dimension if settings.experiment == "dimension" else invariance
    return Result.holding(study(settings.dims, settings.seeds, settings.quick or not settings.experiment, progress))
