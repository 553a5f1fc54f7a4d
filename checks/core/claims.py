"""How a stored result states the inputs that a claim rests on."""

from collections.abc import Iterable

from sympy import Expr

from bounds import Forecast
from bounds.corollaries import OPEN_CONSTANTS, SIZES
from bounds.formula import names
from bounds.symbols import MEANINGS
from checks.inputs.problem_settings import ClaimSettings
from reports.records.claims import OpenConstant, Size


def describe_inputs(
    forecast: Forecast, formulas: Iterable[Expr], settings: ClaimSettings
) -> tuple[dict[str, Size], dict[str, OpenConstant]]:
    """The sizes and the open constants that stand in `formulas`."""
    used, values = names(*formulas), forecast.values
    meanings = SIZES | {name: MEANINGS[name] for name in ("agents", "mu", "L", "rho", "step")}
    return {name: Size(value=values[name], meaning=text) for name, text in meanings.items() if name in used}, {
        name: OpenConstant(value=values[name], meaning=text, basis="assumed", given=bool(settings.given(name)))
        for name, text in OPEN_CONSTANTS.items()
        if name in used
    }
