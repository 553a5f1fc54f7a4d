"""What `falsify` does: name a statement, search or replay, and describe what came of it."""

import math
import re
from dataclasses import fields, replace
from pathlib import Path
from typing import Unpack

import numpy as np

from bounds import Bound, Theorem
from bounds.catalog import BOUNDS, THEOREMS
from bounds.lemmas import LEMMAS, PRINTED, PROOFS, REPAIRS, Case, Lemma
from checks.core.progress import Progress, silent
from checks.core.result import Result
from checks.falsify import FalsifySettings, SearchSettings
from checks.inputs.plugins import Catalog, blaming
from checks.jobs.falsify import saved
from checks.jobs.falsify.cases import NORMS, PLAIN_NORMS, Space
from checks.jobs.falsify.search import Claim, Search, Statement
from checks.options import SearchOptions
from reports.records.falsify import CaseRecord, DroppedRecord, FalsifyRecord, SearchRecord
from solvers import InputError, Method
from solvers.methods import as_method

_EXAMPLE = "lemma2-penalty"


def find_counterexample(
    statement: str | Lemma | Bound | None = None,
    *,
    method: str | Method | None = None,
    progress: Progress = silent,
    **settings: Unpack[SearchOptions],
) -> Result:
    """Search small cases for one that breaks a named statement, or a `Lemma`, `Theorem` or `Bound` of your own.

    The keywords are the command's options, but a counterexample is written only if `save` is given.
    The result has `failed` if one is `found`.

    Parameters
    ----------
    statement
        The name of a lemma, a bound or an erratum, or the statement itself. A `replay` knows its own.
    method
        For a bound on several methods, the only one to run.
    progress
        Is told each stage, the work done and the work in all.
    **settings
        Such as `trials`, `min_agents`, `drop="each"` or `tightness=True`.

    Examples
    --------
    >>> import checks
    >>> checks.find_counterexample("lemma2-penalty").found
    True
    """
    chosen = SearchSettings.gather(settings)
    catalog = Catalog.of(chosen.plugin)
    with blaming(catalog.plugins):
        return _falsify(statement, method, chosen, catalog, progress).made_with(catalog.plugins)


def run_command(settings: FalsifySettings, progress: Progress) -> Result:
    """The command. The built-in example is a known erratum, so finding it is no failure."""
    catalog = Catalog.of(settings.plugin)
    if settings.name and not (settings.save or settings.replay):
        name = Statement.of(settings.name, catalog, settings.repaired, settings.method).source.name
        settings = settings.model_copy(update={"save": Path("results") / f"{name}.npz"})
    result = _falsify(settings.name, settings.method, settings, catalog, progress)
    return result if settings.name or settings.replay else replace(result, failed=False)


def _falsify(
    given: str | Lemma | Bound | None,
    method: str | Method | None,
    settings: SearchSettings,
    catalog: Catalog,
    progress: Progress,
) -> Result:
    case, name = saved.load(settings.replay) if settings.replay else (None, _EXAMPLE)
    whole = Statement.of(name if given is None else given, catalog, settings.repaired, method)
    in_turn = settings.drop == ["each"]
    statement = whole.without([] if in_turn else settings.drop)
    rows = [_without(whole, name, settings, progress) for name in _droppable(whole)] if in_turn else None
    case, search = (case, None) if case else _search(statement, settings, progress)
    source, outcomes = statement.source, list(statement.on(case))
    compared = [(each.lemma.compare(each.instance), each) for each in outcomes if isinstance(each, Claim)]
    if not compared:
        raise InputError(f"{settings.replay} does not meet this premise of {source.name}: {outcomes[0]}")
    found, claim = max(compared, key=lambda pair: pair[0].margin)
    lemma, instance = claim.lemma, claim.instance
    if not found.defined and found.margin <= 0:
        raise InputError(f"a side of {lemma.name} is NaN on the case: state the premise that it needs")
    written = None if found.holds else settings.save
    if written:
        saved.save(case, lemma.name, written)
    used = lemma.symbols and lemma.symbols.union(*(premise.constants for premise in lemma.premises))
    unused, ran = "theta1" if lemma.method else "iterations", as_method(lemma.method).name if lemma.method else None
    parts = {field.name: getattr(case, field.name) for field in fields(case) if field.name != unused}
    parts |= {"hessians": case.hessians, "gradients": instance.gradients}
    built_in = any(source is table.get(source.name) for table in (LEMMAS, PRINTED, BOUNDS))
    plugged_in = not built_in and source is catalog.bounds.get(source.name)
    own = [name for name in PROOFS if lemma.name.startswith(name) and built_in]
    proofs = (
        theorem
        for theorem in (*own[::-1], *PROOFS)
        if lemma.method and THEOREMS[theorem].is_about(as_method(lemma.method))
    )
    record = FalsifyRecord(
        name=lemma.name,
        title=lemma.title,
        method=ran,
        relation=lemma.relation,
        found=not found.holds,
        left=found.left,
        right=found.right,
        ratio=found.ratio,
        iteration=found.iteration,
        premises=claim.premises,
        repair=REPAIRS[lemma.name] if source is PRINTED.get(lemma.name) else None,
        built_in=built_in,
        needs_plugins=[plugin.path for plugin in catalog.plugins if plugged_in],
        follow=source.name if plugged_in and isinstance(source, Theorem) else next(proofs, None),
        constants={name: value for name, value in instance.constants.items() if not used or name in used},
        own_symbols=list(lemma.measure(case.problem)) if lemma.measure else [],
        case=CaseRecord(agents=len(case.W), dim=len(case.theta_star), radius=instance["radius"], **parts),
        search=search,
        dropped=[] if in_turn else settings.drop,
        without_each=rows,
        tightness=found.ratio if settings.tightness else None,
        saved=str(written) if written else None,
        **({"replayed": str(settings.replay)} if settings.replay else {}),
    )
    return Result.holding(record, record.found)


def _droppable(statement: Statement) -> list[str]:
    if not statement.premises:
        raise InputError(f"{statement.source.name} has no premise that --drop could leave out")
    return list(dict.fromkeys(premise.name for premise in statement.premises))


def _without(whole: Statement, name: str, settings: SearchSettings, progress: Progress) -> DroppedRecord:
    """A premise is needed if a case that fails only that one breaks the statement."""
    save = settings.save and settings.save.with_stem(
        f"{settings.save.stem}-without-{re.sub(r'[^A-Za-z0-9]', '_', name)}"
    )
    statement = whole.without([name])
    case, search = _search(statement, settings.model_copy(update={"save": save, "tightness": False}), progress)
    (claim,) = statement.on(case)
    assert isinstance(claim, Claim)
    found = claim.lemma.compare(claim.instance)
    if (broken := found.margin > 0) and save:
        saved.save(case, claim.lemma.name, save)
    premises = [premise for premise in whole.premises if premise.name == name]
    fails = not all(np.all(premise.holds(claim.instance)) for premise in premises)
    return DroppedRecord(
        premise=name,
        statement="; ".join(premise.statement for premise in premises),
        found=broken,
        needed=True if broken and fails else None,
        ratio=found.ratio,
        admissible=search.admissible,
        saved=str(save) if broken and save else None,
    )


def _search(statement: Statement, settings: SearchSettings, progress: Progress) -> tuple[Case, SearchRecord]:
    """A violation, shrunk, or else the tightest case."""
    if settings.save:
        saved.require_replaceable(settings.save)
    # What is measured on a problem cannot know of a scaled norm or a repeated feature.
    every = tuple(NORMS) if statement.lemma and not (statement.lemma.measure or statement.filters) else PLAIN_NORMS
    norms = every if settings.norm == "any" else (settings.norm,)
    space = Space(
        max(settings.max_agents, settings.min_agents), settings.max_dim, norms, statement.negative, settings.min_agents
    )
    search = Search(statement, space, np.random.default_rng(settings.seed), math.inf if settings.tightness else 0.0)
    name = statement.source.name
    best = search.explore(settings.trials, progress)
    if best is None:
        raise InputError(f"none of {settings.trials} cases met the premises of {name}, so nothing was tested")
    if best.margin <= 0 and search.undefined == search.admissible:
        raise InputError(f"a side of {name} was NaN on every case, so nothing was tested")
    counts = SearchRecord(
        trials=search.tried,
        admissible=search.admissible,
        undefined=search.undefined,
        seed=settings.seed,
        min_agents=space.least_agents,
        max_agents=space.agents,
        max_dim=space.dim,
        norms=list(space.norms),
        from_target=search.from_target if settings.tightness else None,
    )
    if best.margin > 0 and not settings.tightness:
        progress("Shrinking", 0, None)
        best = search.shrink(best)
    return best.case, counts
