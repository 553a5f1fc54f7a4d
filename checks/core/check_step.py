"""Which theorem chooses the step and the rounds of a run, where the user does not."""

import numpy as np

from bounds import Bound, Theorem
from bounds.catalog import FORMS, forms_of
from solvers import Method, Problem


def default_theorem(method: Method) -> Theorem:
    """The paper's theorem on this method or, if there is none, the first."""
    papers = [forms[0] for forms in FORMS.values()]
    return next((theorem for theorem in papers if theorem.is_about(method)), papers[0])


def leading_forms(bound: Bound, method: Method) -> tuple[Theorem, ...]:
    """The forms whose constants stand at the top of a check of `bound`."""
    return forms_of(bound if isinstance(bound, Theorem) else default_theorem(method))


def plain_step(problem: Problem, method: Method) -> float:
    """1/L, with L the largest curvature of any agent's loss, for a problem that no theorem covers.

    That suits a method that mixes its whole gradient step. Any other gets (1 + λ_min(W))/2 of it, which is half of
    what DGD-CTA can bear.
    """
    network, largest = problem.network, 0.0
    for X, _ in problem.shards:
        gram = X @ X.T if X.shape[0] < X.shape[1] and not problem.sparse else X.T @ X
        largest = max(largest, float((gram.diagonal() if problem.sparse else np.linalg.eigvalsh(gram)).max()))
    whole = method.centralized or (method.scheme and method.scheme.after)
    share = 1.0 if whole else (1 + (float(network.eigenvalues[0]) if network.fixed else 0.0)) / 2
    return share / (problem.datafit.curvature[1] * problem.weight * largest or 1.0)
