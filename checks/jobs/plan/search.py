"""Branch and bound over methods and their rounds. What was found so far sets every later run's deadline."""

import heapq
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from itertools import count, pairwise
from typing import NamedTuple

from checks.core.certificates.schedule import link_costs
from checks.core.tuning import FIRST_DEADLINE, LONG, PER_OCTAVE, Tuned, Tuner, Work
from solvers import solve

_FINE, _COARSE = 1.04, 1.2
"""The ratios of K that are no longer told apart: for the cheapest schedule, and for the rest of the front."""

_SLACK = 0.85
"""More rounds seldom hurt, but fewer are given the benefit of this share of the iterations."""

_PILOT = 12
_LAG = 16
"""Until a leader arrives, the other variants get this many times fewer iterations."""


@dataclass(frozen=True, eq=False)
class Variant:
    """A method on a problem, as `tuner` has them, with K left open."""

    tuner: Tuner
    most_rounds: int
    mixes: float
    """The mixing steps of an iteration. That only steers the search: each find is counted by itself."""
    warm_up: float = 0
    """It is not tried with fewer iterations to spend than this."""
    tuners: dict[int, Tuner] = field(default_factory=dict)

    @classmethod
    def of(cls, tuner: Tuner, most_rounds: int, warm_up: float = 0) -> "Variant":
        """A generator need not mix alike in each iteration, so a few are run and counted."""
        mixes: float | None = tuner.method.mixes
        if mixes is None:
            pilot = solve(tuner.problem, tuner.method, step=1e-6 * tuner.lattice.unit, iterations=_PILOT)
            mixes = pilot.mixes[-1] / _PILOT
        return cls(tuner, most_rounds, mixes, warm_up)

    def at(self, rounds: int) -> Tuner:
        """The runs with this K."""
        if rounds not in self.tuners:
            self.tuners[rounds] = replace(self.tuner, problem=self.tuner.problem.with_rounds(rounds))
        return self.tuners[rounds]

    def found(self, rounds: int, step: float, iterations: int) -> "Found":
        """The schedule, with what the mixer counts in its run."""
        tuner = self.at(rounds)
        trace = solve(tuner.problem, tuner.method, step=step, iterations=iterations)
        tuner.work.charge(tuner.seconds(iterations))
        return Found(self, rounds, step, iterations, *link_costs(tuner.problem, trace))


class Found(NamedTuple):
    """A schedule that is inside the tolerance from `iterations` on."""

    variant: Variant
    rounds: int
    step: float
    iterations: int
    communication_rounds: int
    bytes: int
    """Sent over one link in one direction."""

    @property
    def tuner(self) -> Tuner:
        """That of its runs."""
        return self.variant.at(self.rounds)


class Costs(NamedTuple):
    """What a communication round and an iteration cost."""

    round: float = 1.0
    iteration: float = 0.0

    def of(self, rounds: float, iterations: int) -> tuple[float, float, int]:
        """The total, and then what breaks a tie."""
        return self.round * rounds + self.iteration * iterations, rounds, iterations

    def rank(self, found: Found) -> tuple[float, float, int]:
        """Lower is better."""
        return self.of(found.communication_rounds, found.iterations)


def front_of(found: Iterable[Found]) -> list[Found]:
    """Those that no other beats in both iterations and communication rounds, by rising rounds."""
    front: list[Found] = []
    for each in sorted(found, key=lambda each: (each.communication_rounds, each.iterations)):
        if not front or each.iterations < front[-1].iterations:
            front.append(each)
    return front


@dataclass(eq=False)
class Search:
    """Among `variants`, with steps up to `ceiling(variant, K)`. Each call goes on while its stage has `work` left."""

    variants: list[Variant]
    work: Work
    costs: Costs
    least_rounds: int
    most_iterations: int
    ceiling: Callable[[Variant, int], float] = lambda variant, rounds: math.inf
    found: list[Found] = field(default_factory=list)
    tried: dict[Variant, dict[int, Tuned]] = field(default_factory=dict)
    complete: bool = True
    """Whether it ended by itself, and not for lack of time."""
    ruled_out: int = 0

    @property
    def ranked(self) -> list[Found]:
        """What was found, cheapest first."""
        return sorted(self.found, key=self.costs.rank)

    def cheapest(self, soonest: int = 0) -> None:
        """Look for the cheapest schedule. None is expected before `soonest`."""
        # On a perfect network most methods are the same, so one for each momentum leads the way.
        leaders = {variant.warm_up: variant for variant in reversed(self.variants)}
        deadline = max(FIRST_DEADLINE, 2 * soonest)
        while True:
            self._try_most_rounds(reversed(leaders.values()), deadline)
            if not self.found and deadline >= _LAG * FIRST_DEADLINE:
                self._try_most_rounds(self.variants, deadline // _LAG)
            if self.found or deadline >= self.most_iterations or not self.work.left:
                break
            deadline *= 4
        if self.found:
            # A first pass, which keeps the leaders' steps, gets a good answer early.
            led = ((variant, self.tried.get(leaders[variant.warm_up])) for variant in self.variants)
            guesses = {variant: {variant.most_rounds: tried[max(tried)]} for variant, tried in led if tried}
            replace(self, tried=guesses)._branch(self._cheaper, _COARSE, 1.0, stride=0)
        self._try_most_rounds(self.variants, deadline)
        if self.found:
            self._branch(self._cheaper, _FINE, _SLACK)
        self.complete = self.work.left

    def front(self) -> None:
        """Look for schedules that take more communication and fewer iterations."""
        for variant, tried in self.tried.items():
            for rounds, tuned in sorted(tried.items(), reverse=True):
                if tuned.arrival is None and tuned.least <= (deadline := self._on_front(variant, rounds)):
                    self._try(variant, rounds, deadline)
        self._branch(self._on_front, _COARSE, 1.0)

    def _try_most_rounds(self, variants: Iterable[Variant], deadline: int) -> None:
        for variant in variants:
            rounds = variant.most_rounds
            due = min(deadline, self.most_iterations, max(self._on_front(variant, rounds), 1))
            known = self.tried.get(variant, {}).get(rounds)
            if due >= variant.warm_up and not (known and known.arrival is not None):
                self._try(variant, rounds, due)

    def _cheaper(self, variant: Variant, rounds: int) -> int:
        """The most iterations at which this would be the cheapest so far."""
        each, best = variant.mixes * rounds, min(map(self.costs.rank, self.found))
        most = int(best[0] / self.costs.of(each, 1)[0] + 1e-9)
        return min(most - (self.costs.of(most * each, most) >= best), self.most_iterations)

    def _on_front(self, variant: Variant, rounds: int) -> int:
        """The most iterations at which nothing so far would beat this. Saving under 3% of them does not count."""
        each = variant.mixes * rounds
        beaten = (math.ceil(max(0.97 * found.iterations, found.communication_rounds / each)) for found in self.found)
        return min([self.most_iterations + 1, *beaten]) - 1

    def _branch(
        self, deadline: Callable[[Variant, int], int], resolution: float, slack: float, stride: int | None = None
    ) -> None:
        """Split the most promising range of K between two that were tried, unless its upper end is too slow."""
        ranges: list[tuple[float, int, Variant, int, int, int]] = []
        order = count()

        def soonest(variant: Variant, high: int) -> int:
            return int(slack * max(tuned.least for rounds, tuned in self.tried[variant].items() if rounds >= high))

        def push(variant: Variant, low: int, high: int) -> None:
            if high > max(low + 1, resolution * low):
                middle, least = (
                    min(max(round(math.sqrt(max(low, 1) * high)), low + 1), high - 1),
                    soonest(variant, high),
                )
                hope = self.costs.of(variant.mixes * middle * least, least)[0]
                heapq.heappush(ranges, (hope, next(order), variant, low, middle, high))

        for variant, tried in self.tried.items():
            for low, high in pairwise([self.least_rounds - 1, *sorted(tried)]):
                push(variant, low, high)
        while ranges and self.work.left:
            *_, variant, low, middle, high = heapq.heappop(ranges)
            least = soonest(variant, high)
            if deadline(variant, low + 1) < least:
                self.ruled_out += 1
                continue
            if deadline(variant, middle) >= least:
                self._try(variant, middle, deadline(variant, middle), stride)
                push(variant, middle, high)
            push(variant, low, middle)

    def _try(self, variant: Variant, rounds: int, deadline: int, stride: int | None = None) -> None:
        """Tune one K, from the best step of the nearest K or else of another variant."""
        if deadline < 1 or (self.tried and not self.work.left):
            return
        own = [(abs(math.log(k / rounds)), tuned.place) for k, tuned in self.tried.get(variant, {}).items()]
        other = next((tuned.place for tried in self.tried.values() for tuned in tried.values()), 0)
        distance, place = min(own, default=(math.inf, other))
        if stride is None:  # Long runs are dear, and their best step moves little. A stride that is too short doubles.
            stride = PER_OCTAVE // (8 if self.found and deadline > LONG else 4 if distance < 0.5 else 2)
        tuned = variant.at(rounds).tune(place, stride, deadline, self.ceiling(variant, rounds))
        self.tried.setdefault(variant, {})[rounds] = tuned
        if tuned.arrival is not None:
            self.found.append(variant.found(rounds, tuned.step, tuned.arrival))
