"""The opening of a check's report: the problem, the answer, and then what the answer is worth."""

import re

from reports.markup import counted, text
from reports.records.problem import network_phrase, problem_sentence, target
from reports.records.theorem import BoundRecord, TheoremRecord
from reports.records.theorem.limit import limit_row, limit_sentences


def opening(record: TheoremRecord) -> tuple[str, ...]:
    """The data and the sites; then the network, the method, and who chose its settings."""
    problem, run, choices = record.problem, record.run, record.choices
    rounds = f"A mixing step is {counted(problem.rounds, 'gossip round')} of averaging with neighbours"
    step = f"The step size is {text(run.step)}"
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
        f"The network: {network_phrase(problem)}. The agents run {run.title}, in which each takes gradient steps on "
        f"its own rows and mixes the results with the others'. {rounds}. {step}.",
    )


def promises(row: BoundRecord) -> bool:
    """Whether its rate and floor claim anything, if only as estimates."""
    return row.verdict != "not-applicable"


def answer(record: TheoremRecord) -> list[str]:
    """The theorem's verdict explained. A violation, or a bound that is verified in its place, comes first."""
    bound = record.bounds[record.theorem]
    lines = [f"{row.title}: violated. {_violation(row)}" for row in _others(record) if row.verdict == "violated"]
    if rescuers := _rescuers(record):
        stated = [f"{row.title}: verified." for row in rescuers]
        stated.append(f"{'They are' if len(rescuers) > 1 else 'It is'} certified here, where {bound.title} is not.")
        lines.append(" ".join([*stated, *(limit_sentences(record) or [_promise(rescuers[0], record)])]))
    lines.append(_finding(bound, record))
    if _says_nothing(record) and (limit := limit_row(record)) and (said := limit_sentences(record)):
        lines.append(" ".join([f"{limit.title}: verified.", *said]))
    return lines


def details(record: TheoremRecord) -> list[str]:
    """How loose the theorem is, or what would make it apply, and then each other bound."""
    bound, rescuers, limit = record.bounds[record.theorem], _rescuers(record), limit_row(record)
    lines = [*(_looseness(bound, record) if promises(bound) else []), *([] if bound.refused else bound.advice)]
    for row in _others(record):
        if row is limit and row.verdict == "verified":
            said = [] if rescuers or _says_nothing(record) else limit_sentences(record)
        elif row in rescuers or (promises(row) and not _restates(row, bound)):
            said = [*row.advice, *_looseness(row, record)]
        else:
            said = [] if _restates(row, bound) else _advice(row) or [_finding(row, record)]
        if said and row.verdict != "violated":
            lines.append(" ".join([f"{row.title}: {row.verdict}.", *said]))
    if bound is limit and not _says_nothing(record):
        lines += limit_sentences(record)
    shown = (row for row in record.bounds.values() if promises(row) and row is not limit)
    if record.problem.reference == "theta_hat" and any(row.looseness.floor for row in shown):
        lines.append(
            "The error is measured from the centralized solution, so the observed floor is only what the network "
            "leaves, and a ratio to it can be huge."
        )
    return lines


def why_not(row: BoundRecord) -> str:
    """Why a bound promises nothing, as a clause."""
    meanings = {each.name: each.meaning or each.formula for each in row.statement.premises} if row.statement else {}
    if refuted := [premise for premise in row.premises if premise.status == "refuted"]:
        named = [f"that {meanings.get(premise.name, premise.statement)}" for premise in refuted]
        return f"{'a premise fails' if len(named) == 1 else f'{len(named)} premises fail'} ({', and '.join(named)})"
    if row.refused:
        return "it does not cover this case"
    if row.skipped:
        return "it was not computed"
    if row.first_escape is not None:
        return f"a premise is undecided, and the run leaves the estimated envelope at iteration {row.first_escape}"
    return "its rate is not below 1" if row.statement else "no rate below 1 could be certified"


def _others(record: TheoremRecord) -> list[BoundRecord]:
    return [row for name, row in record.bounds.items() if name != record.theorem]


def _says_nothing(record: TheoremRecord) -> bool:
    """Whether the theorem is verified, but with a floor that any feasible run meets."""
    return record.verdict == "verified" and bool(record.bounds[record.theorem].floor_exceeds_diameter)


def _rescuers(record: TheoremRecord) -> list[BoundRecord]:
    """The bounds that are verified where the result's theorem is not. Empty ones count only as a last resort."""
    wanting = record.verdict not in ("verified", "violated")
    verified = [row for row in _others(record) if wanting and row.verdict == "verified"]
    return [row for row in verified if not row.floor_exceeds_diameter] or verified


def _restates(row: BoundRecord, bound: BoundRecord) -> bool:
    """Whether it is a form of the result's theorem that is no news, as it fares the same or promises nothing."""
    form = (row.statement or "step_limit" in row.terms) and row.constants is None and not row.refused
    return bool(form) and row.verdict in (bound.verdict, "not-applicable")


def _finding(bound: BoundRecord, record: TheoremRecord) -> str:
    if bound.verdict == "violated":
        return _violation(bound)
    if bound.verdict == "not-applicable":
        reason = f" {_advice(bound)[0]}" if bound.refused else ""
        return f"{bound.title} promises nothing here, because {why_not(bound)}.{reason} {_outcome(bound, record)}"
    if bound.verdict == "verified":
        found = "Every premise is certified, and the run stays under the envelope at every iteration."
    else:
        found = "The run stays under an estimated envelope. That proves nothing while a premise is undecided."
    return f"{found} {_promise(bound, record)} {_outcome(bound, record)}"


def _violation(bound: BoundRecord) -> str:
    where = "" if bound.first_escape is None else f" at iteration {bound.first_escape}"
    return f"The premises hold, yet the run leaves the envelope{where}: theorem or code is wrong."


def _promise(bound: BoundRecord, record: TheoremRecord) -> str:
    whose = "The estimate is of" if bound.verdict == "consistent" else "The envelope bounds"
    drawn = ", for the links that this run drew" if record.problem.link_loss else ""
    empty = ", which any point within the constraint meets" if bound.floor_exceeds_diameter else ""
    ending = f"levels off at {'or below ' * bool(record.problem.period)}{text(bound.floor)}{empty}"
    if bound.floor is None:
        ending = f"covers the run's {counted(len(bound.envelope) - 1, 'iteration')} and no later one"
    return f"{whose} the agents' mean squared distance from {target(record.problem)}{drawn}, and {ending}."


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
    loose, lines, slack = bound.looseness, [], []
    start = (bound.run or record.run).error[0]
    if record.problem.reference == "theta_hat" and start and bound.floor is not None:
        slack.append(f"its floor is {bound.floor / start:.3g} times the starting error")
    elif loose.floor is not None:
        slack.append(f"its floor is {loose.floor:.3g} times the observed one")
    if loose.rate is not None:
        # The fit is to the error less its floor, which no envelope bounds, so it can come out the slower.
        faster = f"the run contracts {loose.rate:.3g} times as fast"
        slack.append(faster if loose.rate > 1 else "its rate is as fast as the one fitted to the run")
    if loose.closest is not None:
        slack.append(f"at its closest the envelope is {loose.closest:.3g} times the error")
    if slack:
        lines.append(f"How loose the bound is: {'; '.join(slack)}.")
    if bound.floor_exceeds_diameter:
        lines.append("The floor exceeds the squared diameter of the feasible set, so any feasible run would pass.")
    return lines
