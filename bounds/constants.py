"""A number together with the reason to believe it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

Basis = Literal["exact", "certified", "estimated", "assumed"]


@dataclass(frozen=True)
class Constant:
    """A value and its basis. A bracketed constant also has `lower` and `upper`, which may be infinite."""

    value: float
    basis: Basis
    lower: float | None = None
    upper: float | None = None

    @classmethod
    def between(cls, lower: float, upper: float) -> "Constant":
        """A constant known to lie in a bracket: its certified upper end if it has one, or else its witness."""
        if math.isinf(upper):
            return cls(lower, "estimated", lower, upper)
        return cls(upper, "exact" if lower == upper else "certified", lower, upper)

    @property
    def low(self) -> float:
        """The end most favourable to a bound."""
        return self.value if self.lower is None else self.lower

    @property
    def high(self) -> float:
        """The end least favourable to a bound."""
        return self.value if self.upper is None else self.upper

    @property
    def proved(self) -> bool:
        """Whether `high` is a proved upper bound."""
        return self.basis != "assumed" and (self.basis != "estimated" or self.upper is not None)


Constants = Mapping[str, Constant]


def exact(**values: float) -> dict[str, Constant]:
    """Constants computed from the data to working precision."""
    return {name: Constant(float(value), "exact") for name, value in values.items()}
