"""A corollary's numbers, alone or beside those of one run."""

from typing import Unpack, cast

from bounds import Constant, Forecast, forecast
from bounds.concentration import measure_claims, problem_sizes
from bounds.corollaries import DERIVED, OPEN_CONSTANTS
from bounds.estimation.bracket import Search
from bounds.estimation.hessian import global_hessian, local_hessians
from bounds.notation import latex
from bounds.symbols import MEANINGS
from checks.core.describe import describe_inputs
from checks.core.progress import Progress, silent
from checks.core.result import Result
from checks.corollaries import CorollarySettings
from checks.inputs.build import load_problem
from checks.inputs.problem_settings import ModelSettings
from checks.inputs.sizes import model_sizes
from checks.jobs.check.run import check
from checks.options import CorollaryOptions
from reports.records.corollaries import AssumedConstant, AssumedPremise, CorollaryRecord, Measured, RelaxedPromise
from reports.records.theorem import TheoremRecord
from solvers import needs
from solvers.methods import as_method


def apply_corollary(**settings: Unpack[CorollaryOptions]) -> Result:
    """What the model's corollary promises. It takes the command's settings, such as `dim=10**6` or `run=True`.

    Parameters
    ----------
    **settings
        The options of `dgd2 corollaries`.

    Examples
    --------
    >>> import checks
    >>> checks.apply_corollary(dim=10**6, samples=10**5).premises_met
    True
    """
    return run_command(CorollarySettings.gather(settings), silent)


def run_command(settings: CorollarySettings, progress: Progress) -> Result:
    """The command. It has no verdict of its own, as every constant in it is assumed."""
    given = settings.given("step", "rho", "lq_radius", *OPEN_CONSTANTS)
    if settings.run:
        return _beside_run(settings, given, progress)
    sizes = model_sizes(settings, settings.agents) | given
    if settings.kappa:
        sizes |= {"L": settings.kappa, "variance": settings.kappa}
    return Result.holding(_describe(forecast(settings.model, **sizes), settings))


def _describe(predicted: Forecast, settings: CorollarySettings) -> CorollaryRecord:
    corollary = predicted.corollary
    answers = {
        "rate": corollary.rate,
        "floor": corollary.floor,
        "error_order": corollary.error_order,
        "rho_limit": corollary.rho_limit,
        "probability": 1 - corollary.failure,
    }
    sides = [side for premise in corollary.premises for side in (premise.left, premise.right)]
    formulas = [*answers.values(), *corollary.constants.values(), *sides]
    sizes, open_constants = describe_inputs(predicted, formulas, settings)
    return CorollaryRecord(
        corollary=corollary.number,
        title=corollary.title,
        model=settings.model,
        premises_met=not predicted.unmet,
        **{name: getattr(predicted, name) for name in answers},
        relaxed=_relaxed(predicted),
        latex={name: latex(formula) for name, formula in (answers | dict(corollary.constants)).items()},
        sizes=sizes,
        open_constants=open_constants,
        premises=[
            AssumedPremise(
                name=premise.name,
                statement=premise.statement,
                left=predicted.at(premise.left),
                right=predicted.at(premise.right),
                met=premise.name not in predicted.unmet,
            )
            for premise in corollary.premises
        ],
        constants={
            name: AssumedConstant(value=predicted.values[name], basis="assumed", meaning=(MEANINGS | DERIVED)[name])
            for name in corollary.constants
        },
    )


def _relaxed(predicted: Forecast) -> RelaxedPromise | None:
    """Theorem 2 with weak premises, where the corollary is Theorem 2 at some constants."""
    if not (found := predicted.relaxed()):
        return None
    bound, limit = found
    rate, floor = (bound.rate, bound.floor) if bound.rate < 1 else (None, None)
    return RelaxedPromise(rate=rate, floor=floor, rho_limit=limit, **bound.evidence())


def _beside_run(settings: CorollarySettings, given: dict[str, float], progress: Progress) -> Result:
    """Run at the corollary's step and rounds, so that its rate and floor speak of this very run."""
    progress("Building the problem", 0, None)
    wiring = ("agents", "seed", "graph", "weights", "directed", "link_loss", "gossip")
    problem = load_problem(**settings.given(*ModelSettings.model_fields, *wiring))
    # Lemma 6 bounds the entries of a mixed point, which must therefore stay in the box.
    boxed = (needs.NONNEGATIVE_W,) if problem.sparse else ()
    needs.require("This corollary", (needs.FIXED_NETWORK, *boxed), problem, as_method("dgd2"))
    sizes = problem_sizes(problem) | given
    limits = forecast(settings.model, **sizes)
    rounds = settings.rounds or problem.network.fewest_rounds(lambda network: network.rho <= limits.rho_limit)
    problem = problem.with_rounds(rounds or 1)
    # Corollary 2 names no step, and 1/L is far too long where few entries are observed: there the data choose it.
    step = settings.step if problem.sparse else limits.values["step"]
    limit = settings.certificate_dim
    result = check(problem, step=step, iterations=settings.iterations, certificate_dim=limit, progress=progress)
    checked = result.typed(TheoremRecord)
    predicted = forecast(settings.model, **sizes | {"rho": problem.network.rho, "step": checked.run.step})
    progress("Measuring the corollary's constants", 0, None)
    record = _describe(predicted, settings)

    found = measure_claims(problem, predicted, Search(problem.ball, limit, settings.tighten))
    for name in ("psi2", "misfit", "net_gradient", "net_gradient_squared"):
        found[name] = Constant(cast(float, checked.constants[name].value), "exact")
    local = [part.gammas for part in local_hessians(problem)]
    gammas = (*global_hessian(problem).gammas, max(lower for lower, _ in local), max(map(max, local)))
    for name, gamma in zip(("gamma_g1", "gamma_g2", "gamma_l1", "gamma_l"), gammas, strict=True):
        found[name] = Constant(gamma, "certified")
    constants, claimed = dict(record.constants), {claim.quantity for claim in predicted.corollary.claims}
    for name in found.keys() & constants.keys():
        seen, bound = found[name], predicted.values[name]
        within = {"within": True if seen.high <= bound else False if seen.low > bound else None}
        measured = Measured(basis=seen.basis, lower=seen.low, upper=seen.high, **(within if name in claimed else {}))
        constants[name] = constants[name].model_copy(update={"measured": measured})
    ran = {"constants": constants, "problem": checked.problem, "run": checked.run, "theorem2_verdict": checked.verdict}
    return Result.holding(record.model_copy(update=ran), checked.verdict == "violated")
