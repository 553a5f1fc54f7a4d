"""What theory predicts, from plain constants or from a problem's data. It never sees a run."""

from bounds.assessment import Assessment, assess
from bounds.catalog import THEOREMS, predict
from bounds.cone import ConeBound, LocalRate, cone_bound, local_rate
from bounds.constants import Constant
from bounds.forecasts import Forecast, forecast
from bounds.formula import Condition, Theorem
from bounds.lemmas import Lemma
from bounds.prediction import Prediction, Premise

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
