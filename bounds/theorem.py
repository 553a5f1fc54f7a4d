"""A theorem as a `Bound`: what it covers, what it predicts, and what would mend a premise that fails."""

import math
from dataclasses import dataclass, replace

from bounds.assessment import Assessment, assess_forms
from bounds.formula import ON_BOUNDARY, PREMISE_TOLERANCE, Condition
from bounds.prediction import Prediction, Premise
from bounds.rounds import rounds_needed
from bounds.statement import (
    Statement,
)
from solvers.methods import Method, as_method
from solvers.needs import unmet
from solvers.problem import Problem


@dataclass(frozen=True)
class Theorem(Statement):
    """Under `premises`, `method` obeys r_t² ≤ prefactor · rateᵗ r₀² + floor, or its `measure` obeys its `envelope`.

    The expressions are SymPy's, in the symbols of `bounds.symbols` and in any of its own.

    Parameters
    ----------
    name, title
        Its key among a result's `bounds`, and what reports call it.
    method
        The name of a built-in method, or a `Method`.
    premises
        Its `Condition`s.
    rate, floor, prefactor
        The expressions of the bound.
    terms
        Named parts that reports show.
    remarks
        Conditions of the paper that the proof does without. No verdict depends on them.
    symbols
        For each of its own symbols, a function that measures it on a problem. A plain number counts as exact; a
        `Constant` states its basis, and one that is not proved leaves the theorem at best `consistent`.
    changing_networks
        Whether it is proved for mixing steps that differ or are not symmetric, with ρ, ω and h the largest over them.
    needs
        What it covers, from `solvers.needs`. Leave out `NONNEGATIVE_W` if its proof allows Chebyshev gossip.
    measure
        What is bounded: the mean squared distance from θ* ("truth"), from θ̂ ("solution") or from the agents' mean
        ("consensus"), the loss at that mean less its least value ("gap"), or a function of the problem and an iterate.
    envelope
        In place of `rate` and `floor`: any formula in `bounds.symbols.t`, `r0` and the constants.

    Examples
    --------
    >>> from bounds.symbols import radius, t
    >>> Theorem("agree", "Agreement", "pgd", (), measure="consensus", envelope=radius**2 / t).linear
    False
    """

    def refuses(self, problem: Problem, method: Method) -> str | None:
        """Why it does not cover this method, or the first of its `needs` that is unmet. None if it does."""
        given, own = as_method(method), as_method(self.method)
        if not self.is_about(given):
            return f"{self.title} is about the update of {own.label}, and {given.label} has another."
        return unmet(self.title, self.needs, problem, given)

    def predict(self, problem: Problem, method: Method, step: float) -> Prediction:
        """Measure its constants, and evaluate it."""
        return advised(assess_forms(problem, (self,), step=step))[self.name]


def advised(assessment: Assessment, tightened: bool = False) -> dict[str, Prediction]:
    """Each form's prediction, with a sentence for each premise that is not certified and for a rate of 1 or more."""
    return {
        form.name: replace(assessment.predictions[form.name], advice=_advice(assessment, form, tightened))
        for form in assessment.forms
    }


def _advice(assessment: Assessment, form: Statement, tightened: bool) -> tuple[str, ...]:
    prediction, conditions = assessment.predictions[form.name], {each.name: each for each in form.premises}
    if prediction.advice:
        return prediction.advice
    advice = []
    for premise in prediction.premises:
        if premise.status != "certified":
            condition = conditions.get(premise.name)
            remedy = _remedy(assessment, form, condition, premise, tightened) if condition else ""
            advice.append(f"{finding(premise)} {remedy}".rstrip())
    if prediction.status == "refuted" or prediction.has_envelope:
        return tuple(advice)
    if math.isnan(prediction.rate):
        advice.append("Its rate, floor or prefactor is negative or undefined here, so there is no envelope.")
    else:
        advice.append(f"The rate {prediction.rate:.6g} is not below 1. {_more_rounds(assessment, form)}")
    return tuple(advice)


def finding(premise: Premise) -> str:
    """How a premise that is not certified stands, in a sentence."""
    subject = f"The premise {premise.name}, {premise.statement},"
    if premise.status == "undecided":
        return f"{subject} is undecided: no witness refutes it and no certificate proves it."
    small, large = sorted((premise.left, premise.right))
    if small < 0 or math.isclose(small, large, rel_tol=PREMISE_TOLERANCE):
        return f"{subject} fails: its sides are {premise.left:.3g} and {premise.right:.3g}."
    factor = large / small if small > 0 else math.inf
    return f"{subject} fails by a factor of {f'{factor:.3g}' if factor > 1.01 else f'1 + {factor - 1:.2g}'}."


def _remedy(assessment: Assessment, form: Statement, condition: Condition, premise: Premise, tightened: bool) -> str:
    """It follows from the constants in the condition, so that a user's premises get one too."""
    used, limits = condition.constants, assessment.predictions[form.name].terms
    if "step" in used and 0 < limits["step_limit"] < assessment.step:
        # Rounded down, so that the printed step is itself admissible.
        return f"Use --step {limits['step_limit'] * (1 - 1e-5):.6g} or less."
    if "tau_g" in used:
        return _smaller_tau(assessment, form, premise, tightened)
    if used & {"rho", "omega", "w_min"}:
        return _more_rounds(assessment, form)
    if used == ON_BOUNDARY.constants:
        where = "The centralized solution is interior" if assessment.problem.reference else "θ* is off the boundary"
        return f"{where}: use --radius {assessment.constants['reference_norm'].value!r}."
    return "Project the start on the ball." if "start_norm" in used else ""


def _more_rounds(assessment: Assessment, form: Statement) -> str:
    network = assessment.problem.network
    rounds = rounds_needed(form, assessment.constants, network, assessment.problem)
    if not (rounds and rounds > network.rounds):
        return "No larger number of rounds was found to mend it."
    return f"Use --rounds {rounds} or more." if network.fixed and network.nonnegative else f"Try --rounds {rounds}."


def _smaller_tau(assessment: Assessment, form: Statement, premise: Premise, tightened: bool) -> str:
    tau, limit = assessment.brackets["tau_g"], assessment.predictions[form.name].terms["tau_g_limit"]
    if math.isinf(tau.upper) and premise.status == "undecided":
        return f"Use --certificate-dim {assessment.problem.dim} to look for a certificate."
    if not tau.upper > limit:
        return _more_rounds(assessment, form)
    known = f"at least {tau.lower:.3g}" if math.isinf(tau.upper) else f"between {tau.lower:.3g} and {tau.upper:.3g}"
    text = f"τ_g is {known} and may be at most {limit:.3g}. It falls with more rows or fewer features"
    text += ", and here with a smaller step." if tau.witness and tau.witness.form.side == "upper" else "."
    return f"{text} --tighten searches longer." if premise.status == "undecided" and not tightened else text
