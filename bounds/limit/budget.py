"""How much the limit bound may work."""

from collections.abc import Callable
from dataclasses import dataclass

Report = Callable[[int, int], None]
"""Is told the stages done, and the most that there will be."""

OPERATIONS_PER_SECOND = 5e9
"""Work is planned at this speed, so that what is attempted does not depend on the machine."""


@dataclass
class Budget:
    """Seconds of planned work. No clock is read, so a slow or paused process gets the same bound."""

    seconds: float
    used: float = 0.0

    @property
    def spent(self) -> bool:
        """Whether more has been used than there is."""
        return self.used > self.seconds
