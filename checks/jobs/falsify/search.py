"""A search for a case on which a statement fails: random starts, poles, climbs, then shrinking. It knows no answers."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import cycle
from typing import Any

import numpy as np
import sympy

from bounds import Bound, Condition, Prediction, Theorem
from bounds.formula import evaluate
from bounds.lemmas import LEMMAS, PRINTED, REPAIRS, Case, Instance, Lemma, quantities
from bounds.lemmas.relaxed import as_lemma
from bounds.prediction import objection
from bounds.statement import MEASURABLE
from checks.core.progress import Progress, silent
from checks.core.running import instance_for
from checks.inputs.plugins import Catalog
from checks.jobs.errata import ERRATA
from checks.jobs.falsify.cases import Genes, Space, draw_gene
from solvers import InputError, Method
from solvers.methods import as_method
from solvers.needs import FIXED_NETWORK, NONNEGATIVE_W, Need, unmet

_STARTS = 40
_PATIENCE = 40
_HALVINGS = 30
_CONVINCING = 0.02
"""A violation is pushed to this margin if it can be, so that its first digits show it."""

_AT_TARGET = {"distance0": 0.0, "disagreement0": 0.0}
_ONE_CLEAN_STEP = {"step": 0.0, "iterations": 0.0, "noise": 0.0, "net_noise": 0.0, "kept": 1.0}
"""From afar a tiny step makes any envelope tight. So, in turn with free climbs, runs start at θ*, which tests the
floor alone, or take one step of the greatest length with no noise or misfit, which tests the rate alone."""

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
        lemma = source if isinstance(source, Lemma) else as_lemma(source)
        own = catalog.method(lemma.method) if lemma.method else None
        return cls(source, replace(lemma, method=own), (own,) if own else ())

    def without(self, dropped: Sequence[str]) -> "Statement":
        """The statement with the named premises left out."""
        if dropped and not self.lemma:
            raise InputError(f"{self.source.name} is no Theorem or Lemma, so its premises cannot be dropped")
        known = [premise.name for premise in self.premises]
        if unknown := [name for name in dropped if name not in known]:
            raise InputError(f"{self.source.name} has no premise {unknown[0]!r}: use {', '.join([*known, 'each'])}")
        kept = tuple(premise for premise in self.premises if premise.name not in dropped)
        return replace(self, lemma=replace(self.lemma, premises=kept)) if self.lemma else self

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


@dataclass(frozen=True, eq=False)
class Trial:
    """A case that meets the premises."""

    genes: Genes
    case: Case
    margin: float
    """Above 0 for a violation."""
    signs: tuple[bool, ...]
    """Those of the statement's denominators."""


@dataclass
class Search:
    """One search, with its counts."""

    statement: Statement
    space: Space
    rng: np.random.Generator
    goal: float = 0.0
    """The margin at which it stops."""
    from_target: float = math.nan
    """The largest ratio on a run that starts at θ*, which tests a floor alone."""
    tried: int = 0
    admissible: int = 0
    undefined: int = 0

    def attempt(self, genes: Genes, to_beat: float = -math.inf) -> Trial | None:
        """The trial of these genes, if it meets the premises and has a margin above `to_beat`."""
        self.tried += 1
        case = self.space.build(genes, self.statement.premises)
        claims = [claim for claim in self.statement.on(case) if isinstance(claim, Claim)]
        if not claims:
            return None
        self.admissible += 1
        # The allowance for rounding triples the cost and only lowers a margin, so most trials can skip it.
        rough = [claim.lemma.compare(claim.instance, rounding=False) for claim in claims]
        self.undefined += not any(each.defined for each in rough)
        if max(each.margin for each in rough) <= to_beat:
            return None
        found = max((claim.lemma.compare(claim.instance) for claim in claims), key=lambda each: each.margin)
        if self.statement.methods and (case.theta0 == case.theta_star).all():
            self.from_target = float(np.fmax(self.from_target, found.ratio))
        trial = Trial(genes, case, found.margin, self.statement.signs(claims[0].instance))
        return trial if trial.margin > to_beat else None

    def explore(self, trials: int, progress: Progress = silent) -> Trial | None:
        """The first trial above the `goal` or, after `trials` cases, the tightest. None if no case met the premises."""
        best: Trial | None = None
        pins = cycle(({}, _AT_TARGET, _ONE_CLEAN_STEP) if self.statement.methods else ({},))
        while self.tried < trials and not (best and best.margin > self.goal):
            progress("Searching", self.tried, trials)
            starts, pinned = [], next(pins)
            for _ in range(min(_STARTS, trials - self.tried)):
                if found := self.attempt(self.space.draw(self.rng) | pinned):
                    starts.append(found)
                    if found.margin > self.goal:
                        return found
            if starts:
                if not self.goal and (found := self.bisect(starts, trials)):
                    return found
                found = self.climb(self._choose(starts), trials, self.goal, pinned)
                best = max([best or found, found, *starts], key=lambda trial: trial.margin)
        return best

    def bisect(self, starts: list[Trial], trials: int) -> Trial | None:
        """A violation beside a pole. Two cases on which a denominator differs in sign have one between them.

        The side is unbounded there, but in a band so thin that no draw would hit it and no climb would feel it.
        """
        one = starts[0]
        if not (other := next((each for each in starts if each.signs != one.signs), None)):
            return None
        for _ in range(min(_HALVINGS, trials - self.tried)):
            middle = self.attempt({name: (gene + other.genes[name]) / 2 for name, gene in one.genes.items()})
            # Rounding grows near a pole too, so a slight violation does not count.
            if middle is None or middle.margin > _CONVINCING:
                return middle
            one, other = (middle, other) if middle.signs == one.signs else (one, middle)
        return None

    def _choose(self, starts: list[Trial]) -> Trial:
        """The tightest start that has room to move. An exact equality is mostly a degenerate case."""
        return max(starts, key=lambda trial: (trial.margin < -1e-3, trial.margin))

    def climb(self, trial: Trial, trials: int, goal: float, pinned: Genes) -> Trial:
        """Change a few genes at a time, until the margin passes `goal` or stops growing."""
        idle = 0
        while self.tried < trials and idle < _PATIENCE and trial.margin <= goal:
            better = self.attempt({**self._mutate(trial.genes), **pinned}, trial.margin - 1e-12)
            idle = 0 if better and better.margin > trial.margin + 1e-3 else idle + 1
            trial = better or trial
        return trial

    def _mutate(self, genes: Genes) -> Genes:
        changed, names = dict(genes), list(genes)
        for index in self.rng.choice(len(names), self.rng.integers(2, 9), replace=False):
            old = genes[names[index]]
            shape = np.shape(old)
            nudged = np.clip(old + 10 ** self.rng.uniform(-1.5, 0) * self.rng.standard_normal(shape), -1, 1)
            new = nudged if self.rng.random() < 0.7 else draw_gene(self.rng, shape)
            changed[names[index]] = np.where(self.rng.random(shape) < 0.5, new, old) if shape else float(new)
        return changed

    def shrink(self, trial: Trial) -> Trial:
        """A plainer case that still fails clearly: fewer agents and features, more zeros, rounder genes."""
        trial = self.climb(trial, self.tried + 200, _CONVINCING, {})
        least = min(trial.margin, _CONVINCING) / 2
        trial = self._smaller(trial, "dim", self.space.dim, least)
        trial = self._smaller(trial, "agents", self.space.agents - self.space.least_agents + 1, least)
        for _ in range(3):
            before = trial
            for name in self.space.shapes:
                for index in self._parts(trial.genes, name):
                    for genes in _plainer(trial.genes, name, index):
                        if smaller := self.attempt(genes, least):
                            trial = smaller
                            break
            if trial is before:
                break
        return trial

    def _smaller(self, trial: Trial, size: str, most: int, least: float) -> Trial:
        """The violation at the least size at which a short climb finds it again. Cutting alone often loses it."""
        for gene in (np.arange(int(abs(trial.genes[size]) * most)) + 0.5) / most:
            pinned = {"agents": trial.genes["agents"], "dim": trial.genes["dim"], size: gene}
            start = self.attempt({**trial.genes, **pinned})
            if start and (found := self.climb(start, self.tried + 200, least, pinned)).margin > least:
                return found
        return trial

    def _parts(self, genes: Genes, name: str) -> list[Any]:
        """A whole gene, then each entry that the case uses."""
        shape = np.shape(self.space.trim(genes)[0][name])
        return [..., *np.ndindex(shape)] if shape else [...]


def _plainer(genes: Genes, name: str, index: Any) -> Iterator[Genes]:
    """The genes with one part at 0, or nearer to it, or rounder."""
    part = np.asarray(genes[name])[index]
    sizes = [value for value in np.arange(1, 16) / 16 if value < abs(part)] if name in ("agents", "dim") else []
    for value in (0 * part, *sizes, *([] if sizes else [np.round(part), np.round(2 * part) / 2, np.round(part, 1)])):
        if np.array_equal(value, part):
            return
        gene = np.array(genes[name])
        gene[index] = value
        yield {**genes, name: gene if gene.ndim else float(gene)}
