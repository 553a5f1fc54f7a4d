"""What the limit bound adds to the report of a check."""

import math
from decimal import ROUND_CEILING, Context

from reports.document import Table, data_frame
from reports.markup import counted
from reports.records.theorem import BoundRecord, LimitRecord, TheoremRecord

_SHARE = "0.0001"


def limit_row(record: TheoremRecord) -> BoundRecord | None:
    """The row whose limit is certified, if there is one."""
    return next((row for row in record.bounds.values() if row.closing), None)


def limit_sentences(record: TheoremRecord) -> list[str]:
    """Where the method is certified to lead and how soon, whether this run got there, and what that is worth."""
    row, limit = limit_row(record), record.limit
    if not (row and limit and row.verdict == "verified"):
        return []
    # The true limit is within `reach` of the computed point, which the stored distances are measured from.
    reach = (row.terms["reach"] or 0) / math.sqrt(record.problem.agents)
    known = {"the computed centralized solution": limit.net}
    known |= {"the true coefficients": limit.floor} if record.problem.reference == "theta_star" else {}
    near = [f"{_above(math.sqrt(squared) + reach)} of {name}" for name, squared in known.items() if squared is not None]
    claim = f"The method's limit lies within {' and '.join(near)}" if near else "The method converges"
    if count := (row.iterations or {}).get(_SHARE):
        within = float(_SHARE) * (row.terms["start_distance"] or 0) / math.sqrt(record.problem.agents) + reach
        claim += f", and the agents are within {_above(within)} of that limit after {counted(count, 'iteration')}"
    made = []
    if (seen := limit.observed_iterations.get(_SHARE)) is None:
        made = [f"This run stopped short of the limit, after {counted(record.run.iterations, 'iteration')}."]
    elif count:
        made = [f"This run took {seen:,}."]
    return [
        f"{claim} (root mean squares over the agents).",
        *made,
        "The bound holds for this instance, and is no statistical theorem.",
    ]


def limit_tables(record: TheoremRecord) -> list[Table]:
    """The true floor and its parts, beside those of each theorem that splits its own."""
    if not (limit := record.limit):
        return []
    rows: list[tuple[object, ...]] = [
        (_subject(limit), limit.floor, limit.stat, limit.net, limit.worst_agent),
    ]
    for name, row in record.bounds.items():
        if {"stat", "net"} <= row.terms.keys() and not row.run:
            claimed = (row.floor, row.terms["stat"], row.terms["net"])
            exact = (limit.floor, limit.stat, limit.net)
            rows.append((name + ("" if row.verdict == "verified" else f" ({row.verdict})"), *claimed, None))
            ratios = (
                top / below if top is not None and below else None for top, below in zip(claimed, exact, strict=True)
            )
            rows.append((f"{name} ÷ {_subject(limit)}", *ratios, None))
    columns = ["source", "floor", "statistical part", "network part", "worst agent"]
    return [Table("floor", "The floor and its parts (squared distances)", data_frame(rows, columns=columns))]


def limit_notes(record: TheoremRecord) -> list[str]:
    """How to read that table, and what it does not claim."""
    if not (limit := record.limit):
        return []
    notes = [
        "Floor: the statistical part is the error of the centralized solution, which is computed and not certified; "
        "the network part is the agents' mean squared distance from that solution, and the worst agent's is the "
        "largest. They need not add up."
    ]
    if not limit.reached:
        residual = "" if limit.residual is None else f", found to a residual of {limit.residual:.2g}"
        notes.append(f"These are the figures of one fixed point{residual}. Nothing proves that the run ends there.")
    elif (row := limit_row(record)) and (reach := row.terms["reach"] or 0) ** 2 > 1e-4 * (limit.net or 0):
        notes.append(
            f"The limit is certified to within a distance of {reach:.2g}. A squared distance near {reach**2:.0e} or "
            "below is therefore known only to be that small."
        )
    return notes


def _above(distance: float) -> str:
    """Three digits, rounded up, so that "within" stays true."""
    return f"{float(Context(3, ROUND_CEILING).create_decimal(distance)):.3g}"


def _subject(limit: LimitRecord) -> str:
    return "exact" if limit.reached else "one fixed point"
