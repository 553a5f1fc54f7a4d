"""A stored result in the hands of `verify`: what it was made from, and what the verifier of its kind must bring."""

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from checks.core.certificates.arithmetic import Arithmetic
from checks.core.certificates.claim import TOLERANCE, Claim
from checks.core.certificates.fingerprint import require_same
from checks.core.progress import Progress
from checks.core.result import Result, versions
from checks.inputs.build import load_problem, names_a_file
from checks.inputs.files import fingerprint, tables_in
from checks.inputs.plugins import Catalog
from checks.inputs.problem_settings import ProblemSettings
from checks.inputs.settings import INPUT_FILES, CommandSettings
from reports.records.problem import ProblemRecord
from solvers import InputError, Problem

_CONSTRAINT = {"radius", "penalty"}
"""Either sets the ball, so one that is given replaces both."""


@dataclass(frozen=True)
class Kind:
    """How a kind of result is verified. Paths are those of its JSON, as in `bounds.cone.premises.0.left`."""

    claims: Callable[["Received"], Iterator[Claim]]
    """Checks of its certificates, which share no code with the search. They must accept any true one."""
    rebuild: Callable[["Received"], Result]
    """Makes it again. Every field is then compared, so a new key needs no code here."""
    subject: Callable[[Any], tuple[str, str]]
    """From its record: what it is about, and its verdict."""
    searched: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Patterns of the paths that another build may fill otherwise, each with those that may then differ too."""
    allowances: Callable[["Received"], Mapping[str, Any]] = lambda _: {}
    """By pattern, how far rounding may move a number that may lie near 0."""
    from_settings: tuple[str, ...] = ()
    """Patterns of the paths that only settings can fill, and a ready problem cannot."""


@dataclass(frozen=True, eq=False)
class Received:
    """A stored result, with what the user gave beside it."""

    kind: Kind
    stored: dict[str, Any]
    """Its JSON, as it was written."""
    record: Any
    """The same as the model of its kind."""
    catalog: Catalog
    own_problem: Problem | None
    overrides: Mapping[str, Any]
    folder: Path
    repeat: bool
    arithmetic: Arithmetic
    progress: Progress

    @cached_property
    def arguments(self) -> dict[str, Any]:
        """The settings that made it from its problem. It never says which code to run or where to write."""
        stated = self.record.arguments if self.record.options is None else self.record.options
        dropped = {*CommandSettings.model_fields, *ProblemSettings.model_fields} - {"rounds"}
        return {name: value for name, value in stated.items() if name not in dropped}

    @cached_property
    def settings(self) -> dict[str, Any]:
        """Those of its problem: the stated ones, with their files found, and over them the user's."""
        if self.record.options is None and not self.overrides:
            raise InputError("this result came from a Python call: give its problem, or the options that build it")
        replaced = self.overrides.keys() | (_CONSTRAINT if self.overrides.keys() & _CONSTRAINT else set())
        names = ProblemSettings.model_fields.keys() - replaced
        stated = {name: value for name, value in (self.record.options or {}).items() if name in names}
        return {name: self._located(name, value) for name, value in stated.items()} | dict(self.overrides)

    @cached_property
    def problem(self) -> Problem:
        """The problem with the result's rounds. Any other than the result's own is refused."""
        if not isinstance(described := self.record.problem, ProblemRecord):
            raise InputError("this result was made from no data, so it holds nothing to verify")
        problem = self.own_problem
        if problem is None:
            chosen = getattr(self.record, "cross_validation", None) and "penalty" not in self.overrides
            settings: dict[str, Any] = {"radius": described.radius} if chosen else {}
            settings |= self.settings
            problem = load_problem(**settings)
            # A radius that a solver found differs in its last digits, and the certificates are for the stored one.
            found = not (settings.get("radius") or problem.penalty)
            if found and 0 < abs(problem.ball.radius - described.radius) <= TOLERANCE * described.radius:
                settings |= {"radius": described.radius, "penalty": None}
                problem = replace(load_problem(**settings), origin=problem.origin)
        if problem.network.rounds not in (1, described.rounds) and self.record.kind == "theorem":
            raise InputError(f"the result was made with {described.rounds} rounds, not {problem.network.rounds}")
        problem = problem.with_rounds(described.rounds)
        require_same(problem, described)
        return problem

    @cached_property
    def rebuilt(self) -> dict[str, Any]:
        """The JSON that the same call gives here."""
        return self.kind.rebuild(self).record

    @cached_property
    def elsewhere(self) -> str | None:
        """Why its searches and its wording may differ from those here. None if nothing excuses a difference."""
        if (stated := self.record.versions) != versions():
            return f"It states another version or machine (dgd2 {stated.get('dgd2', 'of no version')})"
        ours, theirs = (each.get("problem") or {} for each in (self.rebuilt, self.stored))
        if ours.get("fingerprint") != theirs.get("fingerprint"):
            return "Its data differs from that here in the last digits"
        return None

    @property
    def restated(self) -> list[str]:
        """Patterns of the paths that may differ because the user gave the problem in another way than it states."""
        found = ["*.command"] if self.catalog.plugins else []
        if self.own_problem is not None:
            bare = not self.own_problem.origin and self.stored["problem"].keys() & {"model", "response"}
            return [*found, *self.kind.from_settings, *(["problem.*"] if bare else [])]
        if (options := self.record.options) is None:
            return found
        changed = {name for name, each in self.settings.items() if str(options.get(name)) != str(each)}
        if changed - {*INPUT_FILES}:
            return ["problem.*", "*.command"]
        # A file that was found has the stated name and hash. One that the user gave may have others.
        found += ["*.command", "problem.notes*"] if changed else []
        if changed & self.overrides.keys():
            found += ["problem.*_file*", "problem.graph", "problem.covariance"]
        return found

    def _located(self, name: str, value: Any) -> Any:
        """Whoever wrote the result chose its paths, so they lead only into its own folder or the current one."""
        if isinstance(value, list) and name in INPUT_FILES:
            return [self._located(name, each) for each in value]
        if value is None or not names_a_file(name, str(value)):
            return value
        path, roots, hashes = Path(value), (Path.cwd().resolve(), self.folder.resolve()), set(_hashes(self.stored))

        def inside(file: Path) -> bool:
            real = Path(os.path.realpath(file))
            return any(map(real.is_relative_to, roots)) and (os.path.isfile(real) or os.path.isdir(real))

        # The readers expand a leading ~, so what is hashed must be expanded too.
        places = (path, self.folder / path, self.folder / path.name, Path(path.name))
        for place in filter(inside, (Path(os.path.expanduser(each)) for each in places)):
            files = tables_in(place)[0] if place.is_dir() else [place]
            if not (files and all(map(inside, files))):
                continue
            if {fingerprint(file)["sha256"] for file in files} <= hashes or fingerprint(place)["sha256"] in hashes:
                return str(place)
        raise InputError(
            f"neither the result's folder nor the current one holds {value} with the SHA-256 that the result states; "
            f"say where it is with --{name}"
        )


def _hashes(part: Any) -> Iterator[str]:
    if isinstance(part, dict) and isinstance(part.get("sha256"), str):
        yield part["sha256"]
    for each in part.values() if isinstance(part, dict) else part if isinstance(part, list) else ():
        if isinstance(each, dict | list):
            yield from _hashes(each)
