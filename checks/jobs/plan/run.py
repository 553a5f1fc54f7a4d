"""A plan: the answers of theory beside those of runs, or from constants alone."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

from bounds import assess
from bounds.assessment import Assessment
from bounds.catalog import RELAXED, THEOREMS
from bounds.estimation.measured import gradient_terms, splits
from bounds.prediction import Constants
from bounds.rounds import stand_in
from checks.core.baseline import baseline
from checks.core.check_step import plain_step
from checks.core.describe import describe_constants, describe_problem
from checks.core.progress import Progress, silent
from checks.core.result import Result
from checks.inputs.build import build_problem
from checks.inputs.networks import Wiring, build_network
from checks.inputs.plugins import Catalog
from checks.inputs.problem_settings import Frames, ProblemSettings
from checks.inputs.settings import CommandSettings
from checks.inputs.sizes import model_sizes
from checks.jobs.plan.measured import measured_answer, measured_samples
from checks.jobs.plan.radius import choose_radius
from checks.jobs.plan.schedules import Request, chosen_methods, find_schedules
from checks.jobs.plan.theory import (
    DGD2,
    FORMS_OF_THEOREM_2,
    Question,
    assumed_answers,
    corollary_answer,
    theorem_answers,
)
from checks.options import PlanOptions
from checks.plan import PlanSettings, ScheduleSettings
from reports.records.plan import Answer, CrossValidation, PlanRecord, Theory, Undrawn
from solvers import InputError, Method, Network, Problem
from solvers.problem.arrays import squared_rows

_MOST_ENTRIES = 5 * 10**7
"""Nothing larger than this, which is 400 MB, is drawn unasked."""

_SEARCH_DIM = 200
_WITH_A_PROBLEM = (
    "step",
    "rounds",
    "gossip",
    "iterations",
    "target",
    "certificate_dim",
    "plugin",
    *ScheduleSettings.model_fields,
)


def plan_run(
    problem: Problem | None = None,
    *,
    methods: str | Sequence[str | Method] | None = None,
    progress: Progress = silent,
    **settings: Unpack[PlanOptions],
) -> Result:
    """The cheapest schedule that brings every agent within `tolerance`, and what DGD² needs by Theorem 2 and in fact.

    Parameters
    ----------
    problem
        Your own. Without one, the settings describe it.
    methods
        The names or `Method`s to search. By default all that are decentralized.
    progress
        Is told each stage, the work done and the work in all.
    **settings
        The command's, such as `dim=2000` or `constant={"gamma_l": 43}`. With a `problem` they may only be `step`,
        `rounds`, `iterations`, `target`, `certificate_dim`, `plugin` and those of the schedule, such as its `gossip`.

    Examples
    --------
    >>> import checks
    >>> plan = checks.plan_run(checks.load_problem(dim=5), methods="atc", step=0.5, rounds=20)
    >>> plan.schedule["cheapest"]["basis"]
    'certified'
    """
    if problem is not None and (others := [name for name in settings if name not in _WITH_A_PROBLEM]):
        raise InputError(f"{others[0]} does not go with a given problem; only {', '.join(_WITH_A_PROBLEM)} do")
    if isinstance(methods, Method):
        raise InputError("methods must be a list of names or Methods")
    given: dict[str, Any] = dict(settings)
    if methods is not None:  # The settings hold names alone.
        given["methods"] = methods if isinstance(methods, str) else [getattr(each, "label", each) for each in methods]
    if problem is not None and problem.network.loss:
        given["link_loss"] = problem.network.loss
    return _run(problem, PlanSettings.gather(given), methods, progress)


def run_command(settings: PlanSettings, progress: Progress) -> Result:
    """The plan for what the settings describe."""
    return _run(None, settings, settings.methods, progress)


def _run(
    problem: Problem | None, settings: PlanSettings, methods: str | Sequence[str | Method] | None, progress: Progress
) -> Result:
    catalog = Catalog.of(settings.plugin)
    request = Request(settings, chosen_methods(catalog, methods, settings.momentum))
    if problem is not None:
        plan = _measured(problem, request, progress)
    else:
        if request.methods.items() <= catalog.methods.items():
            request = replace(request, options=_options(settings))
        progress("Building the problem", 0, None)
        plan = (_from_a_file if settings.data or settings.instance else _from_a_model)(request, progress)
    own = settings.model_fields_set - {*ProblemSettings.model_fields, *CommandSettings.model_fields} | {"rounds"}
    own |= settings.model_fields_set & {"gossip"}
    arguments = settings.model_dump(include=own) | ({"methods": list(request.methods)} if methods else {})
    return Result.holding(plan.model_copy(update={"arguments": arguments})).made_with(catalog.plugins)


def _options(settings: PlanSettings) -> list[str] | None:
    """Those that give another command the same problem and plug-ins. No command line can hold a DataFrame."""
    if isinstance(settings.data, Frames):
        return None
    shared = settings.model_fields_set & {*ProblemSettings.model_fields, "plugin"} - {"rounds", "gossip"}
    return PlanSettings.model_construct(**{name: getattr(settings, name) for name in shared}).options()


def _plan(answers: Mapping[str, Answer], **rest: Any) -> PlanRecord:
    names = (*(form.name for form in FORMS_OF_THEOREM_2), "measured")
    rounds = {name: answers[name].rounds if name in answers else None for name in names}
    return PlanRecord(rounds=rounds, answers=answers, samples=None, cross_validation=None, **rest)


def _from_a_file(request: Request, progress: Progress) -> PlanRecord:
    settings = request.settings
    problem = build_problem(settings)
    if not settings.cross_validate:
        return _measured(problem, request, progress)
    chosen = choose_radius(problem, settings.folds, settings.seed, progress)
    settings = settings.model_copy(update={"radius": chosen.radius})
    problem, request = build_problem(settings), replace(request, options=request.options and _options(settings))
    trials = chosen.trials.to_dict("records")
    choice = CrossValidation(radius=chosen.radius, folds=settings.folds, seed=settings.seed, trials=trials)
    return _measured(problem, request, progress).model_copy(update={"cross_validation": choice})


def _from_a_model(request: Request, progress: Progress) -> PlanRecord:
    settings = request.settings
    wiring = build_network(settings)
    network = wiring.network
    sizes = model_sizes(settings, network.agents) | ({"step": settings.step} if settings.step else {})
    # The models draw a θ* of unit length, and start at 0.
    question = Question(network, 1.0, settings.rounds, settings.target)
    most = _most_samples(settings, network.agents)
    asked = settings.measure or settings.search_samples or settings.iterations is not None
    asked = asked or bool(settings.radius or settings.penalty or settings.schedule_option)
    if settings.constant or settings.measure is False or (settings.samples > most and not asked):
        return _unmeasured(settings, question, sizes, wiring)

    problem = build_problem(settings)
    plan = _measured(problem, request, progress)
    if not plan.constants:  # No theorem covers it.
        return plan
    if settings.dim > 1 and network.fixed and (network.nonnegative or not problem.sparse):
        sizes |= {"spikiness": problem.origin["spikiness"]} if "spikiness" in problem.origin else {}
        plan.answers["corollary"] = corollary_answer(question, settings.model, sizes)
    if settings.search_samples or (settings.search_samples is None and settings.columns <= _SEARCH_DIM):

        def draw(samples: int) -> Problem:
            # The premise on ζ is about the data alone.
            drawn = build_problem(settings.model_copy(update={"samples": samples}))
            return drawn if network.fixed else replace(drawn, network=stand_in(network))

        most = max(most, settings.samples)
        samples = measured_samples(draw, settings.samples, most, settings.certificate_dim, progress)
        return plan.model_copy(update={"samples": samples})
    return plan


def _most_samples(settings: PlanSettings, agents: int) -> int:
    if settings.model != "matrix-completion":
        return _MOST_ENTRIES // (agents * settings.columns)
    # A row takes about four numbers here, and a run about ten stacks of iterates.
    return (_MOST_ENTRIES // agents - 10 * settings.columns) // 4


def _unmeasured(settings: PlanSettings, question: Question, sizes: dict[str, float], wiring: Wiring) -> PlanRecord:
    question.network.require_fixed("a plan from constants alone, with nothing drawn,")
    if settings.model == "matrix-completion" and settings.spikiness is None:
        raise InputError("with nothing drawn, matrix completion needs --spikiness, the a of its box ‖Θ‖_∞ ≤ a/p")
    if settings.model == "matrix-completion" and not question.network.nonnegative:
        raise InputError("Corollary 2 needs mixed points to stay in the box, and Chebyshev gossip may take them out")
    answers, constants = assumed_answers(question, settings.model, sizes, settings.constants)
    notes = list(wiring.notes)
    if not settings.constant and settings.measure is None:
        notes.append("The problem would take more than 400 MB, so it was not drawn. --measure draws it.")
    problem = Undrawn(
        model=settings.model,
        agents=question.network.agents,
        dim=settings.columns,
        rows=sizes["rows"],
        samples=settings.samples,
        base_rho=question.network.base_rho,
        notes=notes,
        **wiring.origin,
    )
    return _plan(
        answers, measured=False, start_error=question.start, problem=problem, constants=constants, schedule=None
    )


def _noise(found: Assessment, network: Network) -> Constants:
    problem = found.problem.with_rounds(network.rounds)
    return {**gradient_terms(problem), **RELAXED["theorem2"].facts(replace(found, problem=problem))}


def _measured(problem: Problem, request: Request, progress: Progress) -> PlanRecord:
    settings, start = request.settings, squared_rows(problem.theta0 - problem.theta_star)
    question = Question(problem.network, start, settings.rounds, settings.target)
    theories: dict[str, Theory] = {}
    if reason := THEOREMS["theorem2"].refuses(problem, DGD2):
        step, constants = settings.step or plain_step(problem, DGD2), {}
        problem = problem.with_rounds(settings.rounds or 1)
    else:
        progress("Measuring the constants", 0, None)
        found = assess(problem, "theorem2", step=settings.step, rounds="auto", certificate_dim=settings.certificate_dim)
        problem, step, constants = found.problem, found.step, describe_constants(found)
        if not (reason := problem.network.unfit("their choice of rounds")):
            theories = theorem_answers(question, found.constants, partial(_noise, found), splits(problem))
    notes = [f"The theorems have no answer here: {reason}."] if reason else []
    progress("Solving the centralized problem", 0, None)
    central, schedule = baseline(problem), None
    answers = {**theories, "measured": measured_answer(problem, central, question, step, settings.iterations, progress)}
    if settings.schedule and central.solution.theta.any():
        schedule = find_schedules(problem, central.solution.theta, request, answers.values(), progress)
    elif settings.schedule:
        notes.append("The centralized solution is 0, so no share of its norm is a tolerance, and there is no schedule.")
    described = {"problem": describe_problem(problem), "constants": constants}
    return _plan(answers, measured=True, start_error=start, schedule=schedule, notes=notes, **described)
