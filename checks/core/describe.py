"""The parts of a stored result that describe the problem, its constants, a theorem, and who chose the settings."""

import inspect
import math
from collections.abc import Iterable
from dataclasses import asdict
from functools import cache, partial
from typing import Any, Literal

import numpy as np
from sympy import Expr

from bounds import Assessment, Bound, Forecast, Theorem, theorem2
from bounds.corollaries import OPEN_CONSTANTS, SIZES
from bounds.estimation.certificate import LEVELS, Certificate
from bounds.estimation.hessian import Deviation
from bounds.formula import names
from bounds.notation import written, written_condition
from bounds.relaxed import NOTATION, Relaxed
from bounds.sources import source_of
from bounds.statement import longest_step
from bounds.symbols import MEANINGS
from checks.core.certificates.fingerprint import fingerprint
from checks.core.certificates.tau import pack
from checks.inputs.files import Routine
from checks.inputs.networks import network_origin
from checks.inputs.problem_settings import ClaimSettings
from checks.inputs.units import UNITS
from reports.records.claims import OpenConstant, Size
from reports.records.problem import OWN_SYMBOL, Centralized, ConstantRecord, ProblemRecord, TauCertificate, TauWitness
from reports.records.theorem import BoundRecord, Choices, StatedPremise, StatementRecord
from solvers import L1Penalty, Network, NuclearPenalty, Problem
from solvers.problem.reference import penalty_at


def describe_problem(problem: Problem) -> ProblemRecord:
    """A result's `problem`: its sizes, and how it was built."""
    reference = problem.reference
    origin = {**problem.origin, **network_origin(problem.network)}
    return ProblemRecord(
        agents=problem.agents,
        dim=problem.dim,
        rows=problem.rows,
        shards=np.diff(problem.offsets),
        regularizer=problem.ball.name,
        own_penalty=type(problem.penalty).__name__ if problem.penalty and not problem.norm_name else None,
        form="penalized" if problem.penalty else "constrained",
        loss="Squared" if problem.quadratic else type(problem.datafit if problem.built_in else problem).__name__,
        radius=problem.ball.radius,
        **({"shape": shape} if (shape := getattr(problem.ball, "shape", None)) else {}),
        rounds=problem.network.rounds,
        gossip=problem.network.gossip,
        **describe_weights(problem.network),
        base_rho=problem.network.base_rho,
        covariance=problem.covariance.description,
        reference="theta_hat" if reference else "theta_star",
        centralized=reference
        and Centralized(loss=reference.loss, duality_gap=reference.gap, nonzeros=np.count_nonzero(reference.theta)),
        penalty=_penalty(problem),
        **{key: value for key, value in origin.items() if key not in (UNITS, "penalty", "shape")},
        fingerprint=fingerprint(problem),
        notes=problem.notes,
        routine_notes=[at for at, note in enumerate(problem.notes) if isinstance(note, Routine)],
    )


def describe_weights(network: Network) -> dict[str, Any]:
    """Where the given weights had to be changed: by how much, and those that every bound and run is about."""
    return {"weights_changed_by": network.adjustment, "W": network.base.tolist()} if network.adjustment else {}


def _penalty(problem: Problem) -> float | None:
    """A given λ keeps its digits, if it is the problem's."""
    if isinstance(problem.penalty, L1Penalty | NuclearPenalty):
        return problem.penalty.strength
    if problem.penalty:
        return None
    given: float | None = problem.origin.get("penalty")
    if problem.reference is None:
        return given
    found = penalty_at(problem.X, problem.y, problem.ball, problem.theta_star, problem.datafit)
    return given if given and math.isclose(given, found, rel_tol=1e-6) else found


def describe_constants(assessment: Assessment) -> dict[str, ConstantRecord]:
    """A result's `constants`, the built-in ones in the order of the symbols. A bracketed τ comes with its evidence."""
    described = {}
    for name in filter(assessment.constants.get, {**MEANINGS, **assessment.constants}):
        parts = {key: value for key, value in asdict(assessment.constants[name]).items() if value is not None}
        if bracket := assessment.brackets.get(name):
            found = bracket.witness
            parts["witness"] = found and TauWitness(**_form(found.form), index=found.index, entries=found.entries)
            parts["certificates"] = [_certificate(each.certificate) for each in bracket.evidence if each.certificate]
        described[name] = ConstantRecord(**parts, meaning=MEANINGS.get(name, OWN_SYMBOL))
    return described


def _certificate(found: Certificate) -> TauCertificate:
    parts = _form(found.form)
    if found.threshold is not None:
        parts["threshold"] = found.threshold
        if found.split is not None:
            parts |= {"unit": found.threshold / LEVELS, "split": pack(found.split)}
        if found.margin is not None:
            parts["margin"] = pack(found.margin)
    return TauCertificate(method=found.method, bound=found.bound, **parts)


def _form(form: Deviation) -> dict[str, Any]:
    return {"side": form.side, "gamma": form.gamma, "agent": form.hessian.agent}


# A sweep states the same theorem in every run, and substituting is slow.
_written, _written_condition = cache(written), cache(written_condition)


def stated(row: BoundRecord, bound: Bound) -> BoundRecord:
    """The row with its bound's statement, if the bound is made of formulas."""
    return row.model_copy(update={"statement": describe_statement(bound)}) if isinstance(bound, Theorem) else row


def describe_statement(theorem: Theorem) -> StatementRecord:
    """Every formula is written from the expression that the verdict evaluates."""
    source = source_of(theorem)
    short = source.abbreviations + source.inner
    own = theorem.definitions if isinstance(theorem, Relaxed) else {}
    notation = tuple((name, text) for name, (text, _) in NOTATION.items() if own)
    notation += () if theorem.envelope is None else (("r0", "r₀²" if theorem.measure == "truth" else "r0"),)
    write = partial(_written, abbreviations=short, notation=notation)
    definitions = {each.name: _written(each.value, () if each in source.inner else source.inner) for each in short}
    return StatementRecord(
        premises=[
            StatedPremise(name=each.name, formula=_written_condition(each, short, notation), meaning=each.meaning)
            for each in (*theorem.premises, *theorem.remarks)
        ],
        **{part: write(getattr(theorem, part)) if theorem.linear else None for part in ("rate", "floor")},
        prefactor=write(theorem.prefactor),
        **({} if theorem.envelope is None else {"envelope": write(theorem.envelope)}),
        definitions=definitions | {write(symbol): write(own[symbol]) for symbol in reversed([*own])},
        own_symbols={str(symbol): _described(function) for symbol, function in theorem.symbols.items()},
        source=source.citation,
        changes=source.changes,
    )


def _described(function: object) -> str:
    return (function.__doc__ or "").strip().partition("\n")[0] if inspect.isfunction(function) else ""


def describe_choices(leading: Assessment | None, step: float | None, rounds: int | Literal["auto"] | None) -> Choices:
    """`step` and `rounds` are as the user gave them. A theorem that puts no limit on the step is lent Theorem 2's."""
    if leading is None:
        return Choices(step=None, rounds=None, step_given=step is not None)
    first = leading.forms[0]
    if step is None and isinstance(last := leading.forms[-1], Relaxed) and leading.predictions[last.name].rate < 1:
        return Choices(
            step=last.title, rounds=first.title if rounds == "auto" else None, step_given=False, fastest=True
        )
    limit = leading.predictions[first.name].terms.get("step_limit", leading.step)
    limiting = first if first.conditions_on("step") and 0 < limit < math.inf else theorem2.PAPER
    return Choices(
        step=limiting.title if step is None else None,
        rounds=first.title if rounds == "auto" else None,
        step_given=step is not None,
        fastest=step is None and leading.step < 0.99 * longest_step(first, leading.constants),
    )


def describe_inputs(
    forecast: Forecast, formulas: Iterable[Expr], settings: ClaimSettings
) -> tuple[dict[str, Size], dict[str, OpenConstant]]:
    """The sizes and the open constants that stand in `formulas`."""
    used, values = names(*formulas), forecast.values
    meanings = SIZES | {name: MEANINGS[name] for name in ("agents", "mu", "L", "rho", "step")}
    return {name: Size(value=values[name], meaning=text) for name, text in meanings.items() if name in used}, {
        name: OpenConstant(value=values[name], meaning=text, basis="assumed", given=bool(settings.given(name)))
        for name, text in OPEN_CONSTANTS.items()
        if name in used
    }
