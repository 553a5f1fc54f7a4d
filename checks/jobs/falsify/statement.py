"""What is put to the test, and what it claims of one case."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import sympy

from bounds import Bound, Condition, Prediction, Theorem
from bounds.formula import evaluate
from bounds.lemmas import LEMMAS, PRINTED, REPAIRS, Case, Instance, Lemma, quantities
from bounds.prediction import objection
from bounds.statement import MEASURABLE
from checks.core.running import instance_for
from checks.inputs.plugins import Catalog
from checks.jobs.errata import ERRATA
from solvers import InputError, Method
from solvers.methods import as_method
from solvers.needs import FIXED_NETWORK, NONNEGATIVE_W, Need, unmet

_ALIASES = {"lemma4": "lemma4-cross", "lemma7": "lemma7-cross"}


@dataclass(frozen=True, eq=False)
class Claim:
    """An inequality, on an instance that meets its premises."""

    lemma: Lemma
    instance: Instance
    premises: list[str]


@dataclass(frozen=True, eq=False)
class Statement:
    """A lemma, which a theorem becomes too. Any other bound is asked for a prediction on each of `methods`."""

    source: Lemma | Bound
    lemma: Lemma | None
    methods: tuple[Method, ...]

    @classmethod
    def of(
        cls, given: str | Lemma | Bound, catalog: Catalog, repaired: bool, method: str | Method | None
    ) -> "Statement":
        """What a name or an object stands for."""
        source = _named(given, catalog, repaired) if isinstance(given, str) else given
        if not isinstance(source, Lemma | Bound):
            raise InputError(f"the statement must be a name, a Bound, a Lemma or a Theorem, not {type(given).__name__}")
        if not isinstance(source, Lemma | Theorem):
            return cls(source, None, (catalog.method(method),) if method else tuple(catalog.methods.values()))
        if method:
            raise InputError(f"--method does not go with {source.name}, which says for itself what is run")
        lemma = source if isinstance(source, Lemma) else Lemma.of(source)
        own = catalog.method(lemma.method) if lemma.method else None
        return cls(source, replace(lemma, method=own), (own,) if own else ())

    @property
    def premises(self) -> tuple[Condition, ...]:
        """Those that a case can be built to meet."""
        return self.lemma.premises if self.lemma else ()

    @property
    def negative(self) -> bool:
        """Whether it claims to hold for a W with negative entries."""
        return bool(self.lemma and NONNEGATIVE_W not in self.lemma.needs)

    @property
    def filters(self) -> list[Need]:
        """Its needs that a case is not built to meet. They are tested on the case's problem."""
        built = (*MEASURABLE, FIXED_NETWORK, NONNEGATIVE_W)
        return [need for need in (self.lemma.needs if self.lemma else ()) if need not in built]

    @cached_property
    def denominators(self) -> list[sympy.Expr]:
        """The sums that its sides divide by."""
        sides = (self.lemma.left, self.lemma.right) if self.lemma else ()
        powers = (power for side in sides if isinstance(side, sympy.Expr) for power in side.atoms(sympy.Pow))
        return sorted({power.base for power in powers if power.exp.is_negative and power.base.is_Add}, key=str)

    def signs(self, instance: Instance) -> tuple[bool, ...]:
        """Whether each denominator is positive throughout."""
        return tuple(bool(np.all(evaluate(each, instance) > 0)) for each in self.denominators)

    def on(self, case: Case) -> Iterator[Claim | str]:
        """Each claim on the case or, in its place, why there is none."""
        if self.lemma:
            if self.filters or (case.chebyshev and not self.negative):
                subject = as_method(self.lemma.method or "dgd2")
                if reason := unmet(self.lemma.name, self.lemma.needs, case.problem, subject):
                    yield reason
                    return
            instance = instance_for(self.lemma, case)
            failing, stated = self.lemma.unmet(instance), [premise.statement for premise in self.premises]
            yield failing[0].statement if failing else Claim(self.lemma, instance, stated)
        elif not isinstance(bound := self.source, Lemma):
            for method in self.methods:
                refusal = objection(bound, case.problem, method)
                yield refusal or _envelope(bound, bound.predict(case.problem, method, case.step), method, case)


def _envelope(bound: Bound, found: Prediction, method: Method, case: Case) -> Claim | str:
    if not found.applies:
        return next((p.statement for p in found.premises if p.status != "certified"), "a rate below 1")

    def right(instance: Instance) -> object:
        return found.envelope(float(instance["start_error"]), case.iterations)[1:]

    lemma = Lemma(bound.name, bound.title, quantities.error_next, right, method=method)
    instance = instance_for(lemma, case).knowing({"rate": found.rate, "floor": found.floor})
    return Claim(lemma, instance, [premise.statement for premise in found.premises])


def _named(name: str, catalog: Catalog, repaired: bool) -> Lemma | Bound:
    true: dict[str, Lemma | Bound] = {**LEMMAS, **catalog.bounds}
    if name in true:
        return true[name]
    if name in PRINTED:
        return LEMMAS[REPAIRS[name]] if repaired else PRINTED[name]
    if name in _ALIASES:
        return LEMMAS[_ALIASES[name]]
    if name in [erratum.id for erratum in ERRATA]:
        raise InputError(f"{name} is about a probability, which no one instance can break: see `dgd2 errata`")
    known = f"False as printed: {', '.join(PRINTED)}. Claimed to hold: {', '.join(true)}"
    raise InputError(f"unknown statement {name!r}; one of your own needs its --plugin. {known}")
