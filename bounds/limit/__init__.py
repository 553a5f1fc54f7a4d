"""The limit bound, which is this project's own: where a run ends on one instance, and how soon.

docs/theory/limit-bound.md proves every step.
"""

from bounds.limit.bound import LIMIT_SECONDS, Limit, LimitBound, Report, limit_bound

__all__ = ["LIMIT_SECONDS", "Limit", "LimitBound", "Report", "limit_bound"]
