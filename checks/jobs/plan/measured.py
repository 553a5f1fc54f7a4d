"""What DGD² needs in fact: gossip rounds found by running, and samples found by drawing."""

import math
from collections.abc import Callable

import numpy as np

from bounds import assess
from checks.core.baseline import Baseline
from checks.core.goal import NOISY_STAY, SAFETY, arrival
from checks.core.observation import observe, remaining
from checks.core.progress import Progress
from checks.jobs.plan.theory import DGD2, Question, ample_rounds, onset, step_rate, with_costs
from reports.records.plan import Measured, RoundsTrial, Samples, SamplesTrial
from solvers import Network, Problem, Trace, solve
from solvers.problem import EPSILON
from solvers.run import iteration_budget

_FIRST_LENGTH = 50


def measured_answer(
    problem: Problem, central: Baseline, question: Question, step: float, iterations: int | None, progress: Progress
) -> Measured:
    """The rounds with which DGD² reaches the goal at this step, and what its run then shows."""
    needed, trials = _fewest_rounds(problem, step, central.goal, iterations, progress)
    # Where no K is enough, the one trial is on a perfect network, and shows how near the run comes.
    problem = problem.with_rounds(question.rounds or needed or trials[-1].rounds)
    if problem.network.loss and iterations is None:  # A longer run would meet rarer losses than the trial did.
        iterations = next((trial.iterations for trial in trials if trial.rounds == problem.network.rounds), None)
    trace = solve(problem, DGD2, step=step, iterations=iterations)
    seen = observe(trace, float(np.linalg.norm(problem.theta_star)))
    target = question.target or central.goal
    return with_costs(
        Measured,
        needed,
        problem.network,
        arrival(trace, target),
        title="Measured",
        status=trace.status,
        step=step,
        rate=seen.rate,
        floor=seen.floor,
        target=target,
        goal=central.goal,
        centralized_error=central.error,
        test_mse=problem.test_error(trace.theta),
        notes=seen.notes,
        trials=trials,
    )


def _fewest_rounds(
    problem: Problem, step: float, goal: float, iterations: int | None, progress: Progress
) -> tuple[int | None, list[RoundsTrial]]:
    """A K at which DGD² ends at or below `goal` while at K − 1 it does not, and every K that was tried.

    None if even a perfect network misses the goal. With `iterations`, every run has exactly that many.
    """
    trials: list[RoundsTrial] = []

    def enough(network: Network) -> bool:
        progress("Running DGD² with more and fewer rounds", len(trials), None)
        mixed = problem.with_rounds(network.rounds)
        if iterations is None:
            trace = settle(mixed, step, goal, iteration_budget(problem))
        else:
            trace = solve(mixed, DGD2, step=step, iterations=iterations)
        reached = arrival(trace, goal) is not None
        ending = {"error": trace.error[-1], "iterations": trace.iterations, "status": trace.status}
        trials.append(RoundsTrial(rounds=network.rounds, rho=step_rate(network), enough=reached, **ending))
        return reached

    # One run shows that the search is hopeless, where doubling K would take dozens to.
    if not enough(problem.network.with_rounds(ample_rounds(problem.network, EPSILON))):
        return None, trials
    return problem.network.fewest_rounds(enough), sorted(trials, key=lambda trial: trial.rounds)


def settle(problem: Problem, step: float, goal: float, limit: int) -> Trace:
    """Run DGD² ever longer, up to `limit` iterations, until it is clear on which side of `goal` the error ends."""
    length = min(_FIRST_LENGTH, limit)
    while True:
        trace = solve(problem, DGD2, step=step, iterations=length)
        if length == limit or _is_clear(trace, goal, float(np.linalg.norm(problem.theta_star))):
            return trace
        length = min(4 * length, limit)


def _is_clear(trace: Trace, goal: float, scale: float) -> bool:
    if trace.status in ("oscillating", "stationary"):
        # One that has just come under the goal needs more time to show that it stays.
        staying = arrival(trace, goal) is None and trace.error[-NOISY_STAY:].max() <= goal
        return trace.iterations > _FIRST_LENGTH and not staying
    room = math.sqrt(goal) - math.sqrt(trace.error[-1])
    # A fast early phase can hide a slow one, so a run above the goal must also show its floor.
    return SAFETY * remaining(trace) <= abs(room) and (room >= 0 or observe(trace, scale).floor is not None)


def measured_samples(
    draw: Callable[[int], Problem], start: int, most: int, certificate_dim: int | None, progress: Progress
) -> Samples:
    """Rows per agent, to within 10%, at which the premise on ζ is no longer refuted, and at which it is certified.

    `draw(n)` is the problem with n rows per agent, and n stays at or below `most`. The other premises
    can be met at any n, by the step and the rounds.
    """
    trials: dict[int, SamplesTrial] = {}

    def status(samples: int) -> str:
        if samples not in trials:
            progress("Drawing more and fewer rows", len(trials), None)
            assessment = assess(draw(samples), "theorem2", rounds="auto", certificate_dim=certificate_dim)
            zeta = next(premise for premise in assessment.predictions["theorem2"].premises if premise.name == "zeta")
            trials[samples] = SamplesTrial(samples=samples, zeta=zeta.left, limit=zeta.right, status=zeta.status)
        return trials[samples].status

    unrefuted = onset(lambda samples: status(samples) != "refuted", start, most)
    certified = unrefuted and onset(lambda samples: status(samples) == "certified", unrefuted, most)
    # The second search may go below the first, since one draw's τ_g need not fall with every row.
    unrefuted = min((n for n, trial in trials.items() if trial.status != "refuted"), default=None)
    return Samples(not_refuted=unrefuted, certified=certified, most=most, trials=[trials[n] for n in sorted(trials)])
