"""What the cone bound asks of a method and of a network."""

from solvers.methods import METHODS, Method, Scheme, as_method
from solvers.problem import EPSILON, InputError, Network


def safe_rho(network: Network) -> float:
    """ρ, raised for the rounding in one round's eigenvalues."""
    return float((network.base_rho + 4 * network.agents * EPSILON) ** network.rounds)


def uncovered_method(method: Method) -> str | None:
    """Why the method is none of the three whose linear part is known, or None."""
    known = {name: each.scheme for name, each in METHODS.items() if each.scheme}
    covered = method.scheme in known.values()
    return None if covered else f"the cone bound covers {', '.join(known)}, not {method.name!r}"


def iteration_of(given: str | Method) -> Scheme:
    """The method's, or an error that lists those that have one."""
    method = as_method(given)
    if (reason := uncovered_method(method)) or not method.scheme:
        raise InputError(reason)
    return method.scheme


def iteration_mixes(iteration: Scheme) -> int:
    """The mixing steps of one iteration."""
    return iteration.before + iteration.beside + iteration.after
