"""What theory predicts, from plain constants or from a problem's data. It never sees a run."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bounds.assessment import Assessment, assess
from bounds.catalog import THEOREMS, predict
from bounds.cone import ConeBound, LocalRate, cone_bound, local_rate
from bounds.constants import Constant
from bounds.formula import Condition, Theorem
from bounds.lemmas import Lemma
from bounds.prediction import Prediction, Premise

if TYPE_CHECKING:
    from bounds.forecasts import Forecast, forecast

__all__ = [
    "THEOREMS",
    "Assessment",
    "Condition",
    "ConeBound",
    "Constant",
    "Forecast",
    "Lemma",
    "LocalRate",
    "Prediction",
    "Premise",
    "Theorem",
    "assess",
    "cone_bound",
    "forecast",
    "local_rate",
    "predict",
]


def __getattr__(name: str) -> Any:
    """The corollaries load on first use: building their formulas would slow the start of every command."""
    if name not in ("Forecast", "forecast"):
        raise AttributeError(f"module 'bounds' has no attribute {name!r}")
    return getattr(import_module("bounds.forecasts"), name)
