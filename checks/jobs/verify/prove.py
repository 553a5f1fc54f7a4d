"""The second check of a result of `prove`. Its proof and its refutation are checked in fractions, with no solver."""

from collections.abc import Iterator
from fractions import Fraction

from bounds.prediction import objection
from bounds.worst_case import exact, members
from bounds.worst_case.bound import WorstCase, class_of
from checks.core.certificates.claim import TOLERANCE, Claim, Row, close, fact, near, needed, same
from checks.core.certificates.worst_case import verify_certificate, verify_class, verify_worst_case
from checks.core.result import Result
from checks.jobs.prove import prove_rate
from checks.jobs.verify.received import Kind, Received
from checks.jobs.verify.theorem import verify_run
from checks.prove import ProveSettings
from reports.records.prove import ProveRecord
from solvers import Method


def _claims(received: Received) -> Iterator[Claim]:
    record: ProveRecord = received.record
    method, problem = received.catalog.method(record.method), received.problem if record.problem else None
    yield same("the label is the method's", record.label, method.label)
    if problem is None:
        yield from _on_the_class(record, method)
        return
    row = record.bounds[WorstCase.name]
    if row.refused or objection(WorstCase(), problem, method):
        silent = (record.verdict, record.rate, row.verdict, row.rate) == ("undecided", None, "not-applicable", None)
        yield fact("it promises nothing where it refuses", silent)
        return
    yield from _on_the_class(record, method)
    if not record.certificate:
        yield from verify_class(problem, _stated_class(record), received.arithmetic)
    if record.verdict == "refuted":  # A wider class would refute any claim.
        own = class_of(problem)
        ends = [[*map(float, each)] for each in (own.pooled, own.local, *own.bands)]
        narrow = close(record.ranges, ends, TOLERANCE, 1e-9 * min(ends[0][0], 1))
        yield fact("the class is no wider than the data's", narrow)
    run = needed(record.run, "run")
    stated = run.method, run.label, run.step, (row.model_extra or {}).get("proof")
    expected = method.name, method.label, record.step, record.certificate
    yield fact("the bound has this method, step and certificate", stated == expected)
    yield from verify_worst_case(WorstCase(), Row(row, problem, method, run, {}, received.arithmetic))
    if received.repeat and received.elsewhere:
        yield from verify_run("the run", problem, run, received)


def _on_the_class(record: ProveRecord, method: Method) -> Iterator[Claim]:
    """The certificate, the slowest member, and the verdict that the two give."""
    program, step = needed(method.program, "the method's program"), needed(record.step, "step")
    covers, claimed = _stated_class(record), record.claim and Fraction(repr(record.claim))
    yield fact("the conserved means follow", record.conserved == exact.conserved(program, step).astype(float).tolist())
    yield same("the stacks are the method's", record.stacks, program.stacks)
    verdict, rate = "undecided", None
    if record.certificate:
        certificate = exact.Certificate.read(record.certificate)
        yield from verify_certificate(None, method, step, record.certificate)
        yield fact("the certificate is for the stated class", certificate.covers == covers)
        verdict, rate = "proved" if certificate.rate <= (claimed or 1) else verdict, float(certificate.rate)
    member = exact.Member.read(needed(record.instance, "instance"))
    inside = not exact.outside(member, covers) and member.stored() == record.instance
    yield fact("the instance is a member of the class", inside, "exact")
    lower = members.rate_of(program, step, member)
    yield near("the instance has the rate `lower`", record.lower, lower, TOLERANCE, 1e-12)
    if claimed and inside and exact.refutes(program, step, member, claimed):
        verdict = "refuted"
    yield same("the rate is the certificate's", record.rate, rate)
    yield Claim("the verdict follows", record.verdict, verdict, record.verdict == verdict, "exact")


def _stated_class(record: ProveRecord) -> exact.Class:
    pooled, local, *bands = ((Fraction(repr(low)), Fraction(repr(high))) for low, high in record.ranges)
    return exact.Class(pooled, local, tuple(bands))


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
