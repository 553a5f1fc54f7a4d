"""The second check of a result of `prove`. Its proof and its refutation are checked in fractions, with no solver."""

from collections.abc import Iterator
from fractions import Fraction

from bounds.prediction import objection
from bounds.worst_case import exact, members
from bounds.worst_case.bound import WorstCase, class_of
from checks.core.certificates.claim import TOLERANCE, Claim, Row, close, needed, same
from checks.core.certificates.worst_case import verify_certificate, verify_class, verify_worst_case
from checks.core.result import Result
from checks.jobs.prove import prove_rate
from checks.jobs.verify.received import Kind, Received
from checks.jobs.verify.theorem import verify_run
from checks.prove import ProveSettings
from reports.records.prove import ProveRecord


def _claims(received: Received) -> Iterator[Claim]:
    record: ProveRecord = received.record
    method, problem = received.catalog.method(record.method), received.problem if record.problem else None
    row = record.bounds.get(WorstCase.name)
    yield same("the label is the method's", record.label, method.label)
    if problem is not None and (needed(row, "its bound").refused or objection(WorstCase(), problem, method)):
        stated = record.verdict, record.rate, needed(row, "its bound").verdict, needed(row, "its bound").rate
        yield same("it promises nothing where it refuses", True, stated == ("undecided", None, "not-applicable", None))
        return
    program, step = needed(method.program, "the method's program"), needed(record.step, "step")
    pooled, local, *bands = ((Fraction(repr(a)), Fraction(repr(b))) for a, b in record.ranges)
    covers, claimed = exact.Class(pooled, local, tuple(bands)), record.claim and Fraction(repr(record.claim))
    yield same(
        "the conserved means follow", True, record.conserved == exact.conserved(program, step).astype(float).tolist()
    )
    yield same("the stacks are the method's", record.stacks, program.stacks)
    if problem is not None and not record.certificate:
        yield from verify_class(problem, covers, received.arithmetic)
    if problem is not None and record.verdict == "refuted":  # A wider class would refute any claim.
        own = class_of(problem)
        ends = [[*map(float, each)] for each in (own.pooled, own.local, *own.bands)]
        yield same(
            "the class is no wider than the data's",
            True,
            close(record.ranges, ends, TOLERANCE, 1e-9 * min(ends[0][0], 1)),
        )
    verdict, rate = "undecided", None
    if record.certificate:
        certificate = exact.Certificate.read(record.certificate)
        yield from verify_certificate(None, method, step, record.certificate)
        yield same("the certificate is for the stated class", True, certificate.covers == covers)
        verdict, rate = "proved" if certificate.rate <= (claimed or 1) else verdict, float(certificate.rate)
    member = exact.Member.read(needed(record.instance, "instance"))
    inside = not exact.outside(member, covers) and member.stored() == record.instance
    yield Claim("the instance is a member of the class", True, inside, inside, "exact")
    lower = members.rate_of(program, step, member)
    yield Claim("the instance has the rate `lower`", record.lower, lower, close(record.lower, lower, TOLERANCE, 1e-12))
    if claimed and inside and exact.refutes(program, step, member, claimed):
        verdict = "refuted"
    yield same("the rate is the certificate's", record.rate, rate)
    yield Claim("the verdict follows", record.verdict, verdict, record.verdict == verdict, "exact")
    if problem is not None and row:
        run = needed(record.run, "run")
        stated_run = [run.method, run.label, run.step, (row.model_extra or {}).get("proof") == record.certificate]
        yield same(
            "the bound has this method, step and certificate",
            True,
            stated_run == [method.name, method.label, step, True],
        )
        yield from verify_worst_case(WorstCase(), Row(row, problem, method, run, {}, received.arithmetic))
        if received.repeat and received.elsewhere:
            yield from verify_run("the run", problem, run, received)


def _rebuild(received: Received) -> Result:
    record, arguments = received.record, dict(received.arguments)
    # A name such as atc+0.9 holds the momentum already, which is given again so that the arguments are the same.
    name = record.method.rpartition("+")[0] if arguments.get("momentum") else record.method
    arguments.pop("method", None)
    problem = received.problem if record.problem else None
    given = ProveSettings.gather(arguments).model_dump(exclude_unset=True)
    return prove_rate(received.catalog.method(name), problem, progress=received.progress, **given)


KIND: Kind = Kind(
    _claims,
    _rebuild,
    lambda record: (f"the rate of {record.label}", record.verdict),
    searched={
        **dict.fromkeys(("certificate*", "instance*", "curves*", "bounds.*"), ("rate", "lower", "verdict")),
        **dict.fromkeys(("pooled*", "local*", "spectrum*", "step", "run.*"), ()),
    },
)
