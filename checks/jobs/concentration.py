"""How often a high-probability claim fails over many draws."""

from dataclasses import replace
from typing import Unpack

import numpy as np
from scipy.special import betaincinv

from bounds import Forecast, forecast
from bounds.concentration import measure_claims, problem_sizes
from bounds.corollaries import OPEN_CONSTANTS, Claim
from bounds.estimation.bracket import Search
from checks.concentration import ConcentrationSettings
from checks.core.describe import describe_inputs
from checks.core.progress import Progress, silent
from checks.core.result import Result
from checks.inputs.build import load_problem
from checks.inputs.synthetic import build_model
from checks.options import ConcentrationOptions
from reports.records.concentration import ConcentrationRecord, Finding
from solvers.problem import Array, models

CONFIDENCE = 0.95


def measure_concentration(**settings: Unpack[ConcentrationOptions]) -> Result:
    """How often each high-probability claim of a model fails. It takes the command's settings.

    Parameters
    ----------
    **settings
        The options of `dgd2 concentration`.

    Examples
    --------
    >>> import checks
    >>> checks.measure_concentration(dim=5, draws=2).draws
    2
    """
    return run_command(ConcentrationSettings.gather(settings), silent)


def run_command(settings: ConcentrationSettings, progress: Progress) -> Result:
    """The command."""
    # No claim depends on the graph or on θ*. Loading one problem refuses what is too large to draw.
    sizes = settings.model_dump(include={"model", "dim", "width", "samples", "covariance", "agents"})
    network = load_problem(**sizes, graph="complete").network
    model = replace(build_model(settings)[0], spikiness=None)
    seeds = models.stream(settings.seed, "draws").choice(2**32, settings.draws, replace=False).tolist()
    ratios = []
    for done, seed in enumerate(seeds):
        progress("Drawing", done, len(seeds))
        problem = models.draw(model, network, seed)
        predicted = forecast(settings.model, **problem_sizes(problem), **settings.given(*OPEN_CONSTANTS))
        claims = predicted.corollary.claims + predicted.corollary.asides
        found = measure_claims(problem, predicted, Search(problem.ball, settings.certificate_dim, settings.tighten))
        ratios.append(
            [np.array([found[c.quantity].low, found[c.quantity].high]) / predicted.at(c.bound) for c in claims]
        )
    lower, upper = np.transpose(ratios)
    judged = [_judge(*each, predicted, seeds) for each in zip(claims, lower, upper, strict=True)]
    formulas = [part for c in claims for part in (c.bound, c.failure, *(premise.left for premise in c.premises))]
    used, open_constants = describe_inputs(predicted, formulas, settings)
    # C is measured on each draw, so it has no one value.
    used.pop("column_norm", None)
    record = ConcentrationRecord(
        model=settings.model,
        title=predicted.corollary.title,
        covariance=model.covariance.description,
        draws=settings.draws,
        seed=settings.seed,
        confidence=CONFIDENCE,
        sizes=used,
        open_constants=open_constants,
        claims=judged,
    )
    failed = any(claim.proved and row.finding == "contradicted" for claim, row in zip(claims, judged, strict=True))
    return Result.holding(record, failed)


def interval(certain: int, possible: int, draws: int) -> tuple[float, float]:
    """The Clopper–Pearson interval, stretched over every count of failures from `certain` to `possible`."""
    tail = (1 - CONFIDENCE) / 2
    low = float(betaincinv(certain, draws - certain + 1, tail)) if certain else 0.0
    high = float(betaincinv(possible + 1, draws - possible, 1 - tail)) if possible < draws else 1.0
    return low, high


def _judge(claim: Claim, lower: Array, upper: Array, predicted: Forecast, seeds: list[int]) -> Finding:
    """`lower` and `upper` bracket the quantity over its bound, in each draw."""
    certain, possible = int(np.sum(lower > 1)), int(np.sum(upper > 1))
    low, high = interval(certain, possible, len(seeds))
    claimed = predicted.at(claim.failure)
    if any(premise.name in predicted.unmet for premise in claim.premises):
        finding = "not-applicable"
    elif claimed >= 1:
        finding = "vacuous"
    else:
        finding = "contradicted" if low > claimed else "supported" if high <= claimed else "undecided"
    factor = predicted.at(claim.factor) if claim.factor else 1.0
    # The claim itself excuses a share of the draws.
    needed = len(seeds) - 1 - int(min(claimed, 1) * len(seeds))
    ratios = {"lower": lower, "upper": upper}
    return Finding(
        name=claim.name,
        source=claim.source,
        statement=claim.statement,
        finding=finding,
        claimed=min(claimed, 1.0),
        failures={"lower": certain, "upper": possible},
        interval={"lower": low, "upper": high},
        constant=claim.factor and str(claim.factor),
        fit={end: factor * r.max() for end, r in ratios.items()},
        fit_at_claim={end: factor * np.sort(r)[needed] if needed >= 0 else 0.0 for end, r in ratios.items()},
        worst_seed=seeds[int(lower.argmax())],
        ratios=ratios,
    )
