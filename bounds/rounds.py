"""The gossip rounds that a theorem needs, and what stands in for a network whose steps are not yet known."""

import math

import numpy as np

from bounds.estimation import measured
from bounds.formula import evaluate, names
from bounds.prediction import Constant, Constants, exact, judge
from bounds.statement import (
    Statement,
    default_step,
    working_values,
)
from solvers.problem import Network, Problem

_GRADIENT_TERMS = {"dual_gradient", "net_gradient", "net_gradient_squared", "gradient_energy"}

_UNLUCKY = 1e-3
"""The chance that a drawn mixing step is worse than the default rounds allow for."""

_STEP_WORK = 2 * 10**7
"""The most of K·m³ that a mixing step under loss may cost by default."""


def rounds_needed(
    theorem: Statement, constants: Constants, network: Network, problem: Problem | None = None
) -> int | None:
    """The fewest rounds that lose no premise and no contraction which a perfect network would give.

    Without a step among the constants, each candidate gets its largest admissible one. With a `problem`,
    the theorem's own symbols are measured on each candidate.
    """

    def standing(mixing: Constants) -> list[bool]:
        trial = {**constants, **mixing}
        trial.setdefault("step", Constant(default_step(theorem, trial), "exact"))
        values = working_values(theorem, trial)
        held = [judge(condition, trial).status for condition in theorem.premises]
        contracts = bool(0 <= evaluate(theorem.rate, values) < 1)
        return [
            contracts,
            *(status == "certified" for status in held),
            *(status != "refuted" for status in held),
        ]

    def others(rounds: int) -> Constants:
        moved = theorem.symbols or _deciding(theorem) & {"w_min", *_GRADIENT_TERMS}
        return on_network(theorem, problem.with_rounds(rounds)) if problem and moved else {}

    def mixing(trial: Network) -> Constants:
        if not trial.loss:
            return measured.mixing(trial)
        # No fewer rounds are expected to do better than those that were drawn.
        drawn = network.horizon and trial.rounds <= network.rounds
        return measured.mixing(network) if drawn else _likely_mixing(trial)

    ideal = np.array(standing({**others(network.most_rounds), **exact(rho=0, omega=0)}))

    def enough(trial: Network, **changed: float) -> bool:
        return bool(np.all(standing({**others(trial.rounds), **mixing(trial), **exact(**changed)}) >= ideal))

    rounds = network.fewest_rounds(enough)
    if rounds is None or network.nonnegative:
        return rounds
    # Under Chebyshev gossip ω can rise with K, so a bisection may miss the least. ρ falls, and ω is at least ρ.
    least = network.fewest_rounds(lambda trial: enough(trial, omega=trial.rho)) or rounds
    return next((each for each in range(least, rounds) if enough(network.with_rounds(each))), rounds)


def on_network(theorem: Statement, problem: Problem) -> dict[str, Constant]:
    """The constants besides ρ and ω that the rounds may change, as far as the premises or the rate read them."""
    needed, found = _deciding(theorem), theorem.own_constants(problem)
    if needed & _GRADIENT_TERMS:
        found |= measured.gradient_terms(problem)
    return found | (measured.least_weight(problem.network) if "w_min" in needed else {})


def _deciding(theorem: Statement) -> set[str]:
    return names(theorem.rate).union(*(premise.constants for premise in theorem.premises))


def stand_in(network: Network) -> Network:
    """A fixed network with ρ = ρ̄. It serves to choose a step and rounds, and nothing is claimed from it."""
    rate = network.mean_square_rate if network.mean_square_rate < 1 - 1e-12 else 0.99
    W = rate * np.eye(network.agents) + (1 - rate) / network.agents
    return Network.from_matrix(W).with_rounds(network.rounds)


def _likely_mixing(network: Network) -> dict[str, Constant]:
    """ρ and ω that a step under loss seldom exceeds: Markov's inequality on E‖A − J‖_F² ≤ (m − 1)ρ̄²ᴷ."""
    others, whole = network.agents - 1, max(network.rounds - 2 * (network.period - 1), 0)
    rho = min(math.sqrt(others / _UNLUCKY) * network.mean_square_rate**whole, 1.0)
    return exact(rho=rho, omega=rho * math.sqrt(others))


def affordable(network: Network, rounds: int) -> int:
    """A default for K, lowered where drawing that many rounds for each step would dwarf the run."""
    return min(rounds, network.most_rounds, max(_STEP_WORK // network.agents**3, 1)) if network.loss else rounds
