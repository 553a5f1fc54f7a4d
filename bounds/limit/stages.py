"""The search for stages that carry the bound from the start to the limit."""

import math

from bounds.limit.budget import Report
from bounds.limit.curved import CurvedGrowth
from bounds.limit.descent import speed
from bounds.limit.growth import Growth, Stage

MOST_STAGES = 24

CLOSING_MARGIN = 100
"""A stage counts only if it gains this many times the residual in an iteration."""

ACCURACY = 1e-6
"""The run must be proved to end within this share of the size of the fixed point."""

_RATIO = 4
_FINEST = 1e-8


def find_stages(
    growth: Growth | CurvedGrowth, height: float, size: float, residual: float, report: Report | None
) -> list[Stage]:
    """Stages by rising weight, of which the last closes; or none. `size` is the norm of the fixed point."""
    finest = max(_FINEST * size, CLOSING_MARGIN * residual)
    last = growth.stage(1 / finest**2)
    gain = 1 - last.q
    if not gain > 0:
        return []
    # A stage of weight w has its full rate below the height 1/√(wλ), so no smaller weight than this is of use.
    weight = min(1 / (gain * max(height, finest) ** 2), last.weight)
    found, guess = [last], gain
    while weight < last.weight and len(found) < MOST_STAGES:
        if report:
            report(len(found), MOST_STAGES)
        found.append(stage := growth.stage(weight, guess))
        if 1 - stage.q >= gain - 0.01 * min(gain, max(last.q, 0.01)):
            found.remove(last)
            break
        level = 1 / math.sqrt(weight * (1 - stage.q)) if stage.q < 1 else 0.0
        ratio = max(_RATIO, level / max(height, finest))
        weight, guess = weight * ratio, min(math.sqrt(ratio) * (1 - stage.q), gain) or gain
    usable = sorted((each for each in found if speed(each) >= CLOSING_MARGIN * residual), key=lambda each: each.weight)
    while len(usable) > 1 and usable[-1].q >= usable[-2].q:
        usable.pop()
    return usable if usable and 2 * residual <= ACCURACY * size * (1 - usable[-1].q) else []
