"""The result of `concentration`, and its report."""

from collections import Counter
from functools import partial
from typing import Any, Literal

import numpy as np
from pydantic import Field, PositiveInt

from reports.document import Document, Figure, Plot, Table, data_frame
from reports.markup import text
from reports.records.base import Model, Number
from reports.records.claims import RECONSTRUCTED, ClaimsRecord, Span, inputs_table, placeholder_notes, span


class Failures(Model):
    """The draws in which a witness breaks the bound, and those in which no certificate proves it."""

    lower: int
    upper: int


class Ratios(Model):
    """The two ends of the quantity over its bound, in each draw."""

    lower: list[Number]
    upper: list[Number]


class Finding(Model):
    """One claim over all draws."""

    name: str
    source: str
    statement: str
    finding: Literal["not-applicable", "vacuous", "contradicted", "supported", "undecided"]
    claimed: Number
    failures: Failures
    interval: Span
    constant: str | None
    fit: Span
    fit_at_claim: Span
    worst_seed: int
    ratios: Ratios


class ConcentrationRecord(ClaimsRecord):
    """How often each claim of a model fails."""

    kind: Literal["concentration"] = "concentration"
    covariance: str
    draws: PositiveInt
    seed: int
    confidence: float
    claims: list[Finding] = Field(min_length=1)


def view(record: ConcentrationRecord) -> Document:
    """Each claim's failures beside its probability, and the constant that fits."""
    claims, draws = record.claims, record.draws
    counts = ", ".join(f"{count} {word}" for word, count in Counter(c.finding for c in claims).most_common())
    failures = [
        (c.name, c.finding, c.claimed, *(k / draws for k in _ends(c.failures)), *_ends(c.interval)) for c in claims
    ]
    columns = ["claim", "finding", "claimed", "failed", "may have failed", "interval from", "to"]
    fits = [(c.name, c.constant or "multiple", *_ends(c.fit), *_ends(c.fit_at_claim), c.worst_seed) for c in claims]
    ends = (f"{fit} {end}" for fit in ("every draw", "as claimed") for end in ("from", "to"))
    headings = ["claim", "constant", *ends, "worst seed"]
    stated = [(c.name, c.source, c.statement) for c in claims]
    notes = [
        f"The intervals are Clopper–Pearson at {record.confidence:.0%}, each on its own. Without one failure, "
        f"{draws} draws bound the probability only by about {min(3.7 / draws, 1):.2g}, so a smaller claim stays "
        "undecided. A fitted constant speaks only for these sizes and draws. Where a bound has no open constant, "
        "the fit is a multiple of the whole bound.",
        f"Σ is {record.covariance}; seed {record.seed}. Give a worst seed as --seed to any command that builds "
        "a problem, with the same model and sizes, to get that draw.",
    ]
    return Document(
        f"{draws} draws of {record.title}: {counts}",
        (*_findings(record), *placeholder_notes(record)),
        (
            Table("failures", "Probability of failure, claimed and observed", data_frame(failures, columns=columns)),
            Table(
                "fits",
                "The smallest constant with which every draw passes, and with which as many pass as claimed",
                data_frame(fits, columns=headings),
                on_terminal=False,
                prominent=True,
            ),
            Table("claims", "Claims", data_frame(stated, columns=["claim", "source", "statement"])),
            inputs_table(record),
        ),
        (Plot("tails", "How often each quantity exceeds a multiple of its bound", partial(_draw, claims)),),
        (*notes, *([RECONSTRUCTED] if any("†" in c.source for c in claims) else [])),
    )


def _ends(bracket: Span | Failures | Ratios) -> tuple[Any, Any]:
    return bracket.lower, bracket.upper


def _findings(record: ConcentrationRecord) -> list[str]:
    lines = []
    for claim in record.claims:
        name, (certain, possible) = f"{claim.name} ({claim.source})", _ends(claim.failures)
        if claim.finding == "contradicted":
            needed = f"{claim.constant} of " if claim.constant else "the bound multiplied by "
            lines.append(
                f"{name} fails in {certain} of {record.draws} draws, against a claimed probability of "
                f"{text(claim.claimed)}. These draws need {needed}{span(claim.fit_at_claim)}."
                + (" That rules out the constants in use, not the claim's form." if claim.constant else "")
            )
        if claim.finding == "not-applicable":
            lines.append(f"{name} needs more rows than these, so its failures do not count against it.")
        if possible > certain:
            lines.append(
                f"{name}: in {possible - certain} draws no witness breaks the bound and no certificate proves it, "
                f"so the {certain} failures found are only a lower bound."
            )
    return lines


def _draw(claims: list[Finding], figure: Figure) -> None:
    axes = figure.subplots()
    for claim in claims:
        lower, upper = (np.sort(np.array(ratios, dtype=float)) for ratios in _ends(claim.ratios))
        share = np.arange(len(lower), 0, -1) / len(lower)
        (line,) = axes.step(lower, share, label=claim.name)
        if not np.allclose(lower, upper):
            axes.step(upper, share, ":", color=line.get_color())
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xlabel="quantity over its bound (dotted: by the certificate)", ylabel="share of draws at or above")
    axes.set_yscale("log")
    figure.legend(loc="outside upper center", ncols=3)
