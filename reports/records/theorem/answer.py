"""The opening of a check's report: the answer, what it is worth, and the problem."""

import re

from reports.markup import as_typed, counted, quoted, text
from reports.records.base import PremiseRecord
from reports.records.problem import network_phrase, problem_sentence, target
from reports.records.theorem import BoundRecord, TheoremRecord
from reports.records.theorem.limit import limit_row, limit_sentences

_REACHED = 1.1
"""A run has reached a floor once it is within this factor of it."""


def opening(record: TheoremRecord) -> tuple[str, ...]:
    """The data and the sites; then the network, the method, and who chose its settings."""
    problem, run, choices = record.problem, record.run, record.choices
    rounds = f"A mixing step is {counted(problem.rounds, 'gossip round')} of averaging with neighbours"
    step = f"The step size is {as_typed(run.step)}"
    if choices and choices.rounds:
        needed = record.verdict != "not-applicable" and not problem.link_loss
        rounds += f", the fewest that {choices.rounds} needs" if needed else f", chosen with {choices.rounds} in mind"
    if choices and choices.step:
        changing = problem.link_loss or problem.period or problem.directed
        loose = changing or choices.fastest
        step += f", chosen with {choices.step} in mind" if loose else f", the largest that {choices.step} allows"
    elif choices:
        step += ", as given" if choices.step_given else ", chosen from the agents' largest curvature"
    return (
        problem_sentence(problem),
        f"The network: {network_phrase(problem)}. The agents run {run.label}, in which each takes gradient steps on "
        f"its own rows and mixes the results with the others'. {rounds}. {step}.",
    )


def promises(row: BoundRecord) -> bool:
    """Whether its rate and floor claim anything, if only as estimates."""
    return row.verdict not in ("not-applicable", "skipped")


def headline(record: TheoremRecord) -> str:
    """What was run, on what."""
    problem, run = record.problem, record.run
    files = problem.file_names
    data = "simulated data" if problem.model else "the given data"
    data = data if not files else quoted(files[0]) if len(files) == 1 else f"{len(files)} files"
    sizes = [(problem.rows, "row"), (problem.dim, "feature"), (problem.agents, "agent")]
    mixing = f"{counted(problem.rounds, 'gossip round')} per mix"
    return f"{run.label} on {data}: {', '.join(counted(*size) for size in sizes)}, {mixing}, step {as_typed(run.step)}"


def asked(record: TheoremRecord) -> list[BoundRecord]:
    """The bounds that the user named, or brought in place of a theorem of the paper."""
    own = record.bounds[record.theorem]
    names = [record.theorem] * bool(own.statement and not own.statement.source) + record.asked
    return [record.bounds[name] for name in dict.fromkeys(names) if name in record.bounds]


def answer(record: TheoremRecord) -> list[str]:
    """A violation, the bounds that were asked for, the most useful one that is proved, and the command's theorem."""
    own = record.bounds[record.theorem]
    return [*(_finding(row, record) for row in _leading(record)), _outcome(own, record)]


def details(record: TheoremRecord) -> list[str]:
    """Each other bound, how loose each is, and what would make one apply."""
    leading, lines = _leading(record), []
    for row in record.bounds.values():
        said = [*_looseness(row, record)] * promises(row) + _advice(row)[bool(row.skipped) :] * (not row.refused)
        if row not in leading:
            lines.append(" ".join([_finding(row, record), *said]))
        elif said:
            lines.append(" ".join([f"{row.title}.", *said]))
    if record.problem.reference == "theta_hat":
        lines.append(
            "The error is measured from the centralized solution, so the observed floor is only what the network "
            "leaves, and a ratio to it can be huge."
        )
    return lines


def floor_ratio(row: BoundRecord, record: TheoremRecord) -> float | None:
    """The bound's floor over the run's, if the run has reached its own: one that stops above its limit has not."""
    run, limit, ratio = row.run or record.run, record.limit, row.looseness.floor
    short = not row.run and limit and limit.reached and (run.observed_floor or 0) > _REACHED * (limit.floor or 0)
    return None if short or not promises(row) or (row.verdict == "verified" and (ratio or 0) * _REACHED < 1) else ratio


def why_not(row: BoundRecord, most: int | None = None) -> str:
    """Why a bound promises nothing, as a clause that names at `most` so many premises."""
    if refuted := [premise for premise in row.premises if premise.status == "refuted"]:
        named = [
            f"the premise “{each.name}” fails (that {row.in_words(each)}{_sides(each)})" for each in refuted[:most]
        ]
        if others := len(refuted) - len(named):
            named.append("so does 1 other" if others == 1 else f"so do {others} others")
        return ", and ".join(named)
    if row.refused:
        return "it does not cover this case"
    if row.skipped:
        return "it was not computed"
    if row.first_escape is not None:
        return f"a premise is undecided, and the run leaves the estimated envelope at iteration {row.first_escape}"
    return "its rate is not below 1" if row.statement else "no rate below 1 could be certified"


def _sides(premise: PremiseRecord) -> str:
    return "" if None in (premise.left, premise.right) else f": {text(premise.left)} against {text(premise.right)}"


def _leading(record: TheoremRecord) -> list[BoundRecord]:
    rows = list(record.bounds.values())
    # Only a bound on the same run competes, and a user's theorem has been tested but not proved.
    proved = [row for row in rows if row.verdict == "verified" and not (row.run or row.floor_exceeds_diameter)]
    proved = [row for row in proved if not row.measure and (not row.statement or row.statement.source)]
    best = sorted(proved, key=lambda row: (not row.closing, row.floor is None, row.floor))[:1]
    listed = [*(row for row in rows if row.verdict == "violated"), *asked(record), *best, record.bounds[record.theorem]]
    return list({id(row): row for row in listed}.values())


def _finding(bound: BoundRecord, record: TheoremRecord) -> str:
    title = bound.title
    if bound.run and bound.run.method == record.run.method:
        title += f", at a step of {as_typed(bound.run.step)},"
    if bound.verdict == "violated":
        where = "" if bound.first_escape is None else f" at iteration {bound.first_escape}"
        return (
            f"{title} is violated: its premises hold, yet the run leaves its envelope{where}. It or the code is wrong."
        )
    if not promises(bound):
        reason = f" {_advice(bound)[0]}" if bound.advice and (bound.refused or bound.skipped) else ""
        found = "was skipped" if bound.verdict == "skipped" else f"does not apply: {why_not(bound, 1)}"
        return f"{title} {found}.{reason}"
    if bound.verdict == "consistent":
        found = "is consistent with the run, which proves nothing while a premise is undecided."
    elif bound is limit_row(record):
        return " ".join([f"{title} is verified.", *limit_sentences(record)])
    elif bound.floor_exceeds_diameter:
        return (
            f"{title} is verified but vacuous: its floor, {text(bound.floor)}, is above the squared diameter of the "
            "ball, so any feasible point meets it."
        )
    else:
        found = "is verified: every premise is certified, and the run stays under its envelope."
    return f"{title} {found} {_promise(bound, record)}"


def _promise(bound: BoundRecord, record: TheoremRecord) -> str:
    whose = "The estimate is of" if bound.verdict == "consistent" else "That bounds"
    drawn = ", for the links that this run drew" if record.problem.link_loss else ""
    ending = f"levels off at {'or below ' * bool(record.problem.period)}{text(bound.floor)}"
    if bound.statement and not bound.statement.rate:
        ending = f"stands at {text(bound.envelope[-1])} after {counted(len(bound.envelope) - 1, 'iteration')}"
    elif bound.floor is None:
        ending = f"covers the run's {counted(len(bound.envelope) - 1, 'iteration')} and no later one"
    elif ratio := floor_ratio(bound, record):
        ending += f", which is {ratio:.3g} times the observed floor"
    if bound.measure:
        ending += f". The run ends at {text(bound.measure.values[-1])}"
    subject = (
        bound.measure.words if bound.measure else f"the agents' mean squared distance from {target(record.problem)}"
    )
    return f"{whose} {subject}{drawn}, and {ending}."


def _advice(row: BoundRecord) -> list[str]:
    """As sentences, which a bound's reason for refusing need not be."""
    return [re.sub("^the ", "The ", line) + "." * (not line.endswith(".")) for line in row.advice]


def _outcome(bound: BoundRecord, record: TheoremRecord) -> str:
    run = bound.run or record.run
    ending = {"converged": "converged", "oscillating": "was still oscillating"}.get(run.status, "was stopped")
    if record.problem.link_loss and run.status == "oscillating":
        ending = "fluctuated with the links that failed, and was stopped"
    return (
        f"The run {ending} after {counted(run.iterations, 'iteration')}, at a squared error of {text(run.error[-1])}."
    )


def _looseness(bound: BoundRecord, record: TheoremRecord) -> list[str]:
    loose, slack = bound.looseness, []
    start = (bound.run or record.run).error[0]
    if record.problem.reference == "theta_hat" and start and bound.floor is not None and not bound.measure:
        slack.append(f"its floor is {bound.floor / start:.3g} times the starting error")
    elif ratio := floor_ratio(bound, record):
        slack.append(f"its floor is {ratio:.3g} times the observed one")
    if loose.rate is not None:
        # The fit is to the error less its floor, which no envelope bounds, so it can come out the slower.
        faster = f"the run contracts {loose.rate:.3g} times as fast"
        slack.append(faster if loose.rate > 1 else "its rate is as fast as the one fitted to the run")
    if loose.closest is not None:
        slack.append(
            f"at its closest the envelope is {loose.closest:.3g} times the {'measure' if bound.measure else 'error'}"
        )
    return [f"How loose the bound is: {'; '.join(slack)}."] if slack else []
