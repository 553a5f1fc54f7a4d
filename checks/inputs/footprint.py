"""The memory that a check needs at its peak, estimated from sizes alone."""

from typing import Literal

from solvers.problem.memory import require_memory

Design = Literal["dense", "sparse", "data"]
"""A data set is also standardized and decomposed, which takes copies of X that a synthetic problem does not."""

_FLOAT = 8


def network_bytes(agents: int) -> int:
    """W, its powers and their eigenvalues are dense."""
    return _FLOAT * 6 * agents**2


def problem_bytes(rows: int, dim: int, agents: int, design: Design) -> int:
    """The design, the Gram matrices of its shorter side, the iterates, every agent's residuals, and the network."""
    gram = min(rows, dim) ** 2
    held = {
        "sparse": 8 * rows,
        "dense": (rows + 2 * rows // agents) * dim + 4 * gram,
        "data": 5 * rows * dim + 6 * gram,
    }
    return _FLOAT * (held[design] + 12 * agents * dim + 2 * agents * rows) + network_bytes(agents)


def require_network(agents: int) -> None:
    """Refuse a network that cannot fit."""
    require_memory(network_bytes(agents), f"a network of {agents} agents", "use fewer agents")


def require_problem(rows: int, dim: int, agents: int, design: Design) -> None:
    """Refuse a problem that cannot fit."""
    require_network(agents)
    what = f"a {'dense ' * (design != 'sparse')}problem of {rows} rows × {dim} features"
    remedy = "use fewer rows or features" if design == "data" else "use fewer features, rows or agents"
    require_memory(problem_bytes(rows, dim, agents, design), what, remedy)
